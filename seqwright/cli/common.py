"""What the commands share: error handling, the setting options, and the table of scores."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import click

from seqwright.api.evaluation import Scores, cautions
from seqwright.api.run import Run
from seqwright.shared.console import warn
from seqwright.shared.contract import AnyTask
from seqwright.shared.errors import UserError

INTERRUPTED = 130


class Command(click.Command):
    """Turns a user's mistake into one message and exit code 1."""

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except UserError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough
        except OSError as error:
            place = f"{error.filename2 or error.filename}: " if error.filename else ""
            remedy = "Check the path, its permissions and the free space."
            raise click.ClickException(f"{place}{error.strerror or error}. {remedy}") from error
        except KeyboardInterrupt:
            context.exit(INTERRUPTED)


def _parse_settings(context: object, option: object, pairs: tuple[str, ...]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE.")
    return {key.strip(): value for key, _, value in (pair.partition("=") for pair in pairs)}


def set_option(text: str) -> Callable[[Any], Any]:
    return click.option(
        "--set", "settings", multiple=True, metavar="KEY=VALUE", callback=_parse_settings, help=text
    )


def data_options(tasks: Iterable[AnyTask]) -> Callable[[Any], Any]:
    """An option for each field of the tasks' data settings: `--text-column` and so on."""
    fields: dict[str, Any] = {}
    for task in tasks:
        section: Any = task.config_type.model_fields["data"].annotation
        fields |= section.model_fields

    def decorate(command: Any) -> Any:
        for name, field in reversed(fields.items()):
            flag = f"--{name.replace('_', '-')}"
            command = click.option(flag, name, metavar="VALUE", help=field.description)(command)
        return command

    return decorate


def job_options(task: AnyTask) -> Callable[[Any], Any]:
    """The options that `train` and `check` share."""
    recipes = ", ".join(sorted(path.stem for path in task.folder.glob("recipes/*.toml")))
    named = ", ".join(task.named_sets)
    start = "hf://ORG/MODEL, a model's folder, a run, or a file of word vectors."
    options = [
        click.option("--data", metavar="NAME|PATH", help=f"A file, a folder, or one of: {named}."),
        click.option("--dev", metavar="PATH", help="Data that chooses the best model."),
        click.option("--test", metavar="PATH", help="Data for the report."),
        data_options([task]),
        click.option("--recipe", metavar="NAME|FILE", help=f"A TOML file, or one of: {recipes}."),
        set_option("Change a setting of the recipe."),
        click.option("--from", "start_from", metavar="MODEL", help=start),
    ]
    return lambda command: functools.reduce(lambda f, add: add(f), reversed(options), command)


def job_settings(task: AnyTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options as arguments for the API, where those of the data are settings."""
    reading = {name: options[name] for name in task.config_type().data.model_dump()}
    others = {name: value for name, value in options.items() if name not in reading}
    return others | {"settings": options["settings"] | given(reading)}


def given(options: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in options.items() if value is not None}


def print_table(rows: Sequence[tuple[str, str, str]]) -> None:
    first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
    for name, one, other in rows:
        click.echo(f"{name:<{first}}   {one:<{second}}   {other}".rstrip())


def print_scores(run: Run, scores: Scores) -> None:
    rows = [(f"{scores.split}, {scores.examples:,} examples", "model (95% interval)", "baseline")]
    for name, estimate in scores.metrics.items():
        rows.append((name, str(estimate), str(scores.baseline.get(name, ""))))
    print_table(rows)
    for caution in cautions(run, scores):
        warn(caution)
    click.echo(f"\nReport:  {scores.folder / 'index.html'}")
