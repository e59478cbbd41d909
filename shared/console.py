"""Progress and warnings, on stderr so that stdout holds results alone."""

from rich.console import Console

# Messages quote users' text, so nothing in them may be taken for markup.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(message: str) -> None:
    console.print(message)


def warn(message: str) -> None:
    console.print(f"Warning: {message}", style="yellow")
