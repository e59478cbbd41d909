"""The `seqwright` command. Each subcommand is a thin shell over `seqwright.api`."""

import atexit
import gc

import click

from seqwright.cli.check import check
from seqwright.cli.debias import debias
from seqwright.cli.evaluate import evaluate
from seqwright.cli.export import export
from seqwright.cli.predict import predict
from seqwright.cli.train import train


@click.group(commands=[check, train, evaluate, predict, export, debias])
@click.version_option(package_name="seqwright")
def main() -> None:
    """From a labelled file to a Keras model, a SavedModel that takes raw input, and a report."""
    # On leaving, Python would search all objects for garbage: a second, once TensorFlow is loaded.
    atexit.register(gc.freeze)
