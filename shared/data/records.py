"""Records with named, typed fields: from JSON, from Parquet, or from a caller's memory."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np

from seqwright.shared.data.files import TextLine, first_lines, read_lines, scan_lines
from seqwright.shared.data.unpacking import check_size
from seqwright.shared.errors import Origin, UserError

MAX_NESTING = 100


@dataclass(frozen=True)
class Record:
    origin: Origin
    fields: Mapping[str, Any]
    error: UserError | None = None
    left_out: str = ""
    """Why the file excludes this record from training, or ""."""
    warning: str = ""
    answers: tuple[str, ...] = ()
    """The fields that an annotation tool marks as labels."""


@dataclass(frozen=True, eq=False)
class Records:
    """In-memory data, accepted wherever a file is. Rows are numbered from 1, like lines."""

    name: str
    rows: Sequence[Mapping[str, Any]]

    @classmethod
    def of(cls, data: Any) -> "Records":
        """From a DataFrame of pandas or Polars, a Hugging Face Dataset, or dicts or tuples."""
        if hasattr(data, "itertuples"):
            names = unique_names(map(str, data.columns))
            rows = data.astype(object).where(data.notna(), None).itertuples(index=False, name=None)
            return cls("DataFrame", [dict(zip(names, row, strict=True)) for row in rows])
        if hasattr(data, "to_dicts"):
            return cls("DataFrame", data.to_dicts())
        features = data.features.to_dict() if hasattr(data, "features") else {}
        return cls("records", [_with_class_names(_as_mapping(row), features) for row in data])

    def __str__(self) -> str:
        return self.name


Source = Path | Records


def folder_of(source: Source) -> Path:
    """The folder against which the source's relative paths are resolved."""
    return source.parent if isinstance(source, Path) else Path()


def read_records(source: Source, format: str, encoding: str) -> Iterator[Record]:
    """Yield the records. An invalid one carries its `error` instead of raising it."""
    if isinstance(source, Records):
        return _numbered(source.rows, source.name)
    if format == "parquet":
        return _numbered(_parquet_rows(source), str(source))
    lines = scan_lines(source, encoding)
    start = "".join(first_lines(source, encoding, 2)).lstrip()
    if re.match(r"\[\s*\{" if format == "jsonl" else r"\[", start):
        return _array_items(list(lines), str(source))
    return (_json_line(line) for line in lines if line.text.strip())


def read_json(path: Path, encoding: str) -> Any:
    """Parse a file that is one JSON document."""
    text, origin = "\n".join(line for _, line in read_lines(path, encoding)), Origin(str(path), 1)
    value = _parse(text, origin)
    if error := _surrogate_error(value, origin):
        raise error
    return value


def unique_names(names: Iterable[str]) -> list[str]:
    """Deduplicate names by numbering the repeats: `note`, `note (2)`."""
    taken: dict[str, None] = {}
    for name in names:
        unique, number = name, 1
        while unique in taken:
            unique = f"{name} ({(number := number + 1)})"
        taken[unique] = None
    return list(taken)


def _as_mapping(row: Any) -> Mapping[str, Any]:
    if hasattr(row, "_asdict"):
        return row._asdict()
    if isinstance(row, Mapping):
        return row
    if isinstance(row, tuple | list):
        return {str(number): cell for number, cell in enumerate(row, start=1)}
    cause = f"The data holds a {type(row).__name__}, which is not a record."
    raise UserError(cause, 'Give paths, or dicts such as {"text": ..., "label": ...}.')


def _numbered(rows: Iterable[Mapping[str, Any]], name: str) -> Iterator[Record]:
    for number, row in enumerate(rows, start=1):
        origin, fields = Origin(name, number), _to_json_types(row)
        yield Record(origin, fields, _surrogate_error(fields, origin))


def _to_json_types(value: Any) -> Any:
    """Convert NumPy values and tuples to JSON types, and NaN (a missing value) to None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _to_json_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_to_json_types, value))
    return None if isinstance(value, float) and math.isnan(value) else value


def _parquet_rows(path: Path) -> Iterator[Mapping[str, Any]]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        with path.open("rb") as opened, ParquetFile(opened) as file:
            stated = (file.schema_arrow.metadata or {}).get(b"huggingface", "{}")
            features, size = json.loads(stated).get("info", {}).get("features") or {}, 0
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_size(sum(group.total_byte_size + group.num_rows for group in groups), path)
            for batch in file.iter_batches(256):  # a repeated value is stored only once
                check_size(size := size + batch.nbytes, path)
            for batch in file.iter_batches(256):
                yield from (_with_class_names(row, features) for row in batch.to_pylist())
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        cause = f"It cannot be read as Parquet ({type(error).__name__})."
        raise UserError(cause, "Copy the whole file again, or give --format.", path) from error


def _with_class_names(row: Mapping[str, Any], features: Mapping[str, Any]) -> Mapping[str, Any]:
    """Replace Hugging Face ClassLabel indices by their names, and -1 (unlabelled) by None."""

    def named(value: Any, feature: Any) -> Any:
        if isinstance(value, list) and isinstance(feature, dict | list) and feature:
            inner = feature[0] if isinstance(feature, list) else feature.get("feature")
            return [named(item, inner) for item in value]
        if isinstance(value, int) and isinstance(feature, dict) and feature.get("names"):
            return feature["names"][value] if 0 <= value < len(feature["names"]) else None
        return value

    return {key: named(value, features.get(key)) for key, value in row.items()}


def _json_line(line: TextLine) -> Record:
    try:
        return _record(_parse(line.text, line.origin), line.text, line.origin, line.error)
    except UserError as error:
        return Record(line.origin, {}, line.error or error)


def _array_items(lines: Sequence[TextLine], file: str) -> Iterator[Record]:
    """An item's origin is its line or, if items share lines, its number. No two are the same."""
    if error := next((line.error for line in lines if line.error), None):
        raise error
    text = "\n".join(line.text for line in lines)
    decoder, gap = json.JSONDecoder(), re.compile(r"[\s,]*")
    line, counted, end = 1, 0, text.index("[") + 1
    found = []
    for item in _parse(text, Origin(file, 1)):  # walk the text again, to learn each item's line
        start = cast(re.Match[str], gap.match(text, end)).end()
        line, counted = line + text.count("\n", counted, start), start
        end = decoder.raw_decode(text, start)[1]
        found.append((item, text[start:end], line))
    share_lines = len({line for *_, line in found}) < len(found)
    for number, (item, spelling, line) in enumerate(found, start=1):
        yield _record(item, spelling, Origin(file, number if share_lines else line))


def _record(value: Any, text: str, origin: Origin, error: UserError | None = None) -> Record:
    if not isinstance(value, dict):
        remedy = 'Write {"text": ...}.'
        return Record(origin, {}, UserError("This is not a JSON object.", remedy, origin))
    if not error and re.search(r"\\u[dD]", text):
        error = _surrogate_error(value, origin)
    return Record(origin, value, error)


def _surrogate_error(value: Any, origin: Origin) -> UserError | None:
    try:
        json.dumps(value, ensure_ascii=False, default=lambda other: None).encode()
    except UnicodeError:
        cause = "It holds half of a character, as where an emoji was cut in two."
        return UserError(cause, "Remove the lone \\ud800 to \\udfff.", origin)
    return None


def _parse(text: str, origin: Origin) -> Any:
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        where = Origin(origin.file, origin.line + error.lineno - 1)
        remedy = "Write one whole object on each line, or one array of objects."
        raise UserError(f"This is not JSON: {error.msg}.", remedy, where) from error
    except ValueError as error:
        raise UserError(f"This JSON cannot be read: {error}.", "Correct it.", origin) from error
    except RecursionError as error:
        raise _too_deep(origin) from error
    if text.count("[") + text.count("{") > MAX_NESTING and _depth(value) > MAX_NESTING:
        raise _too_deep(origin)
    return value


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [x.values() if isinstance(x, dict) else x for x in level if _is_container(x)]:
        depth, level = depth + 1, [item for items in level for item in items]
    return depth


def _is_container(value: Any) -> bool:
    return isinstance(value, dict | list)


def _too_deep(origin: Origin) -> UserError:
    cause = f"This JSON is nested deeper than the limit of {MAX_NESTING} levels."
    return UserError(cause, "Write a flat object for each example.", origin)
