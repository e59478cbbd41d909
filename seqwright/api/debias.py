"""The Python form of the command that the `embeddings` task brings."""

from pathlib import Path

from seqwright.api.load import load
from seqwright.api.run import Run


def debias(
    run: str | Path | Run,
    pairs: str | Path,
    out: str | Path,
    *,
    equalize: str | Path | None = None,
    keep: str | Path | None = None,
    probe: str | Path | None = None,
) -> Run:
    """Remove one direction, such as he-she, from a run's word vectors.

    Args:
        run: An `embeddings` run.
        pairs: A file of the word pairs that define the direction.
        out: The new run folder.
        equalize: A file of further pairs that are to differ only along the direction.
        keep: A file of words that rightly have the direction, and stay as they are.
        probe: A file of the words on which bias is measured.

    Returns:
        The new run, whose report compares it with `run`.

    Raises:
        UserError: If `run` is of another task, `out` exists, or a file cannot be read.
    """
    from seqwright.tasks.embeddings.commands import debias_run

    return Run(debias_run(load(run), pairs, out, equalize, keep, probe).path)
