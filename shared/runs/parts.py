"""Reading the JSON files of a run."""

from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from seqwright.shared.errors import UserError

T = TypeVar("T")


def read_part(path: Path, kind: type[T], content: str | None = None) -> T:
    """Validate one of a run's JSON files, or `content` that came from it."""
    try:
        return TypeAdapter(kind).validate_json(content or path.read_bytes())
    except FileNotFoundError as error:
        raise broken_part(path, "is missing") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        detail = f"{place}: {first['msg']}" if place else first["msg"]
        raise broken_part(path, f"is damaged ({detail})") from error


def broken_part(path: Path, problem: str) -> UserError:
    remedy = "Restore it from a copy or, if training was cut short, train on with --resume."
    return UserError(f"This part of the run {problem}.", remedy, path)
