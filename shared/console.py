"""Progress and warnings, on stderr so that stdout holds results alone."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console

# Messages quote users' text, so nothing in them may be taken for markup.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
_collected: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


def say(message: str) -> None:
    console.print(message)


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """A table as lines of text."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Print results, on stdout."""
    print(aligned(rows))


def warn(message: str) -> None:
    if (collected := _collected.get()) is None:
        console.print(f"Warning: {message}", style="yellow")
    else:
        collected.append(message)


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """Keep this thread's warnings from the terminal, as a server must: they can quote its users."""
    collected: list[str] = []
    _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.set(None)
