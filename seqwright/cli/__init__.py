"""The `seqwright` command. Each subcommand is a thin shell over `seqwright.api`."""

import atexit
import gc
import pkgutil
from typing import Any

import click

from seqwright.shared.errors import UserError
from seqwright.shared.training.signals import interrupt, on_stop_request
from seqwright.tasks import working_tasks

COMMANDS = ("check", "train", "evaluate", "predict", "export", "audit", "distill", "align", "serve")
"""Each is in the module of its name."""
INTERRUPTED = 130


class Main(click.Group):
    """Imports a command when it is named, and turns a user's mistake into one message."""

    def list_commands(self, context: click.Context) -> list[str]:
        return sorted({*COMMANDS, *_task_commands()})

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        reference = (
            f"seqwright.cli.{name}:{name}" if name in COMMANDS else _task_commands().get(name)
        )
        return pkgutil.resolve_name(reference) if reference else None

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


def _task_commands() -> dict[str, str]:
    return {name: where for task in working_tasks() for name, where in task.commands.items()}


@click.group(cls=Main)
@click.version_option(package_name="seqwright")
def main() -> None:
    """From a labelled file to a Keras model, a SavedModel that takes raw input, and a report."""
    # On leaving, Python would search all objects for garbage: a second, once TensorFlow is loaded.
    atexit.register(gc.freeze)
