"""What the commands share: their options, and the table of scores."""

import functools
import shlex
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import click

from seqwright.api.inputs import InputOptions
from seqwright.api.run import Run
from seqwright.shared.config.sections import TABLE_FORMATS, DataConfig
from seqwright.shared.console import print_table, warn
from seqwright.shared.contract import AnyTask
from seqwright.shared.report.sections import score_table
from seqwright.shared.runs.evaluation import Scores, cautions
from seqwright.shared.runs.teacher_cost import read_teacher_cost
from seqwright.tasks import TASKS, working_tasks


class TaskGroup(click.Group):
    """A subcommand for each task, which is imported only when it is named."""

    def __init__(
        self,
        name: str,
        help: str,
        make: Callable[[AnyTask], click.Command],
        applies: Callable[[AnyTask], bool] = bool,
    ) -> None:
        super().__init__(name, help=help, subcommand_metavar="TASK [OPTIONS]")
        self._make, self._applies = make, applies

    def list_commands(self, context: click.Context) -> list[str]:
        return sorted(task.name for task in working_tasks() if self._applies(task))

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return self._make(TASKS[name]) if name in TASKS and self._applies(TASKS[name]) else None


def _parse_settings(context: object, option: object, pairs: tuple[str, ...]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE.")
    return {key.strip(): value for key, _, value in (pair.partition("=") for pair in pairs)}


def set_option(text: str) -> Callable[[Any], Any]:
    return click.option(
        "--set", "settings", multiple=True, metavar="KEY=VALUE", callback=_parse_settings, help=text
    )


def field_options(
    sections: Iterable[type[DataConfig]], skip: Collection[str] = ()
) -> Callable[[Any], Any]:
    """An option for each field of the data settings: `--text-column` and so on."""
    fields: dict[str, Any] = {}
    repeatable, formats = set(), dict.fromkeys(TABLE_FORMATS)
    for section in sections:
        fields |= {name: field for name, field in section.model_fields.items() if name not in skip}
        repeatable |= {name for name, field in fields.items() if field.default == ()}
        formats |= dict.fromkeys(section.formats)

    def decorate(command: Any) -> Any:
        for name, field in reversed(fields.items()):
            choices = f" One of: {', '.join(formats)}." if name == "format" else ""
            command = click.option(
                f"--{name.replace('_', '-')}",
                name,
                metavar="VALUE",
                multiple=name in repeatable,
                help=f"{field.description}{choices}",
            )(command)
        return command

    return decorate


def input_options(command: Any) -> Any:
    """How to read a file of unlabelled inputs."""
    columns = click.option(
        "--text-column",
        "columns",
        metavar="NAME",
        multiple=True,
        help="The column of a table that holds the inputs. Several are joined.",
    )
    return columns(field_options([InputOptions], skip=["group_column"])(command))


def language_options(command: Any) -> Any:
    """For a translator from the hub that knows several languages."""
    return _together(
        [
            click.option("--source-lang", metavar="CODE", help="For a hub translator: from which."),
            click.option("--target-lang", metavar="CODE", help="For a hub translator: into which."),
        ]
    )(command)


def data_options(tasks: Iterable[AnyTask]) -> Callable[[Any], Any]:
    return field_options(type(task.config_type().data) for task in tasks)


def job_options(task: AnyTask, held_out: bool = True) -> Callable[[Any], Any]:
    """The options that `train`, `check` and `audit` share."""
    recipes = ", ".join(sorted(path.stem for path in task.folder.glob("recipes/*.toml")))
    named = ", ".join(task.reader.named_sets)
    data = f"A file, a folder, or one of: {named}. May be repeated."
    start = "hf://ORG/MODEL, a model's folder, a run, or a file of word vectors."
    if task.auto_start:
        start = f"auto, which chooses a pretrained model; or {start}"
    splits = [
        click.option("--dev", metavar="PATH", help="Data that selects the best checkpoint."),
        click.option("--test", metavar="PATH", help="Data for the report."),
    ]
    options = [
        click.option("--data", metavar="NAME|PATH", multiple=True, help=data),
        *(splits if held_out else []),
        data_options([task]),
        click.option("--recipe", metavar="NAME|FILE", help=f"A TOML file, or one of: {recipes}."),
        set_option("Change a setting of the recipe."),
        click.option("--from", "start_from", metavar="MODEL", help=start),
    ]
    return _together(options)


def training_options(out: str) -> Callable[[Any], Any]:
    """The options that `train` and `distill` share."""
    steps = "Shorten the run to this many steps; 0 only converts."
    return _together(
        [
            click.option("--max-minutes", type=float, help="Shorten the run to fit this time."),
            click.option("--max-steps", type=int, help=steps),
            click.option("--seed", type=int, help="Seed of all that is random."),
            click.option("--out", metavar="RUN", help=out),
            click.option("--resume", is_flag=True, help="Continue the run of the same command."),
        ]
    )


def _together(options: Sequence[Callable[[Any], Any]]) -> Callable[[Any], Any]:
    return lambda command: functools.reduce(lambda f, add: add(f), reversed(options), command)


def job_settings(task: AnyTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options as arguments for the API, where those of the data are settings."""
    reading = {name: options[name] for name in task.config_type().data.model_dump()}
    others = {name: value for name, value in options.items() if name not in reading}
    return others | {"settings": options["settings"] | given(reading)}


def given(options: Mapping[str, object]) -> dict[str, object]:
    """Those that were typed. A repeatable one that was typed once is its value."""
    typed = {name: value for name, value in options.items() if value not in (None, ())}
    return {k: v[0] if isinstance(v, tuple) and len(v) == 1 else v for k, v in typed.items()}


def print_scores(run: Run, scores: Scores) -> None:
    if scores.is_behind:
        warn(scores.summary[0])
    rows = score_table(scores.metrics, scores.baseline, scores.start).rows
    header = [
        f"{scores.split}, {scores.examples:,} examples",
        "model (95% interval)",
        "baseline",
        "teacher" if read_teacher_cost(run.path) else "start",
    ]
    print_table([header[: len(rows[0])], *([str(cell) for cell in row] for row in rows)])
    click.echo("\n" + textwrap.fill(" ".join(scores.summary), 100, break_on_hyphens=False))
    for caution in cautions(run, scores):
        warn(caution)
    click.echo(f"\nReport:  {scores.folder / 'index.html'}")


def print_trained(run: Run) -> None:
    if len(run.split("test")):
        print_scores(run, Scores.read(run.report))
    click.echo(f"Export:  {run.export_path}")
    next_command = ["seqwright", "predict", str(run.path), run.task.example_input]
    click.echo(f"Next:    {shlex.join(next_command)}")
