"""What the commands share: error handling, the setting options, and the table of scores."""

import functools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import click

from seqwright.api.evaluation import Scores, cautions
from seqwright.api.run import Run
from seqwright.shared.config import TABLE_FORMATS, DataConfig
from seqwright.shared.console import warn
from seqwright.shared.contract import AnyTask
from seqwright.shared.errors import UserError
from seqwright.shared.training.signals import interrupt, on_stop_request

INTERRUPTED = 130


class Command(click.Command):
    """Turns a user's mistake into one message and exit code 1."""

    def invoke(self, context: click.Context) -> Any:
        try:
            with on_stop_request(interrupt):  # so that SIGTERM, too, leaves no drafts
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


def field_options(
    sections: Iterable[type[DataConfig]], but: Collection[str] = ()
) -> Callable[[Any], Any]:
    """An option for each field of the data settings: `--text-column` and so on."""
    fields: dict[str, Any] = {}
    repeatable, formats = set(), dict.fromkeys(TABLE_FORMATS)
    for section in sections:
        fields |= {name: field for name, field in section.model_fields.items() if name not in but}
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


def data_options(tasks: Iterable[AnyTask]) -> Callable[[Any], Any]:
    return field_options(task.config_type.model_fields["data"].annotation for task in tasks)


def job_options(task: AnyTask) -> Callable[[Any], Any]:
    """The options that `train` and `check` share."""
    recipes = ", ".join(sorted(path.stem for path in task.folder.glob("recipes/*.toml")))
    named = ", ".join(task.named_sets)
    data = f"A file, a folder, or one of: {named}. May be repeated."
    start = "hf://ORG/MODEL, a model's folder, a run, or a file of word vectors."
    options = [
        click.option("--data", metavar="NAME|PATH", multiple=True, help=data),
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
    """Those that were typed. A repeatable one that was typed once is its value."""
    typed = {name: value for name, value in options.items() if value not in (None, ())}
    return {k: v[0] if isinstance(v, tuple) and len(v) == 1 else v for k, v in typed.items()}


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
