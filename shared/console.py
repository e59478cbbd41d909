"""Progress and warnings, on stderr so that stdout holds results alone."""

from collections.abc import Sequence

from rich.console import Console

# Messages quote users' text, so nothing in them may be taken for markup.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(message: str) -> None:
    console.print(message)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Print results, on stdout, in aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("   ".join(map(str.ljust, row, widths)).rstrip())


def warn(message: str) -> None:
    console.print(f"Warning: {message}", style="yellow")
