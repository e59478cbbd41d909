"""A review's decisions, as a JSON Lines file. In training, each replaces the row it corrects."""

import fcntl
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from seqwright.shared.atomic import write_file
from seqwright.shared.contract.reviewer import Annotation, Reviewer
from seqwright.shared.data.examples import Split
from seqwright.shared.data.files import first_lines, read_lines, suffix
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.formats import format_of
from seqwright.shared.data.records import Source
from seqwright.shared.data.splitting import fingerprint
from seqwright.shared.errors import Origin, UserError


class _Review(BaseModel, frozen=True):
    text: str
    seqwright_review: datetime
    """When it was decided. The name marks the file as one of corrections."""


class Correction(Annotation, _Review, frozen=True):
    @classmethod
    def of(cls, text: str, annotation: Annotation) -> Self:
        now = datetime.now(UTC).replace(microsecond=0)
        return cls(text=text, seqwright_review=now, **annotation.model_dump())


def holds_corrections(source: Source) -> bool:
    if not (isinstance(source, Path) and suffix(source) == ".jsonl" and source.is_file()):
        return False
    return any('"seqwright_review":' in line for line in first_lines(source, "latin1", 1))


def read_corrections(path: Path) -> Iterator[tuple[Origin, Correction]]:
    for origin, line in read_lines(path, "utf-8"):
        if line.strip():
            try:
                yield origin, Correction.model_validate_json(line)
            except ValidationError as error:
                remedy = "Keep the decisions of `seqwright serve --review` in a file of their own."
                raise UserError("This line is not a correction.", remedy, origin) from error


def corrected_examples(
    path: Path, reviewer: Reviewer[Any, Any], findings: Findings
) -> Iterator[Any]:
    """The reading options do not apply here, as they describe the file that was corrected."""
    findings.decide(path, format_of("corrections", "by its fields"))
    for origin, correction in read_corrections(path):
        try:
            yield reviewer.example(correction.text, correction, origin)
        except ValueError as reason:
            remedy = "Keep each task's corrections in a file of their own."
            findings.fail(UserError(f"This does not fit the task: {reason}.", remedy, origin))


@contextmanager
def editing(path: Path) -> Iterator[list[Correction]]:
    """The file's corrections, as a list to change. They are on disk when the block has ended.

    The folder is locked, since the file itself is replaced.
    """
    folder = os.open(path.resolve().parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        corrections = [each for _, each in read_corrections(path)] if path.exists() else []
        yield corrections
        lines = (each.model_dump_json(exclude_none=True) + "\n" for each in corrections)
        write_file(path, "".join(lines))
        os.fsync(folder)
    finally:
        os.close(folder)


def with_corrections(
    splits: Mapping[str, Split[Any]], files: Sequence[Source], findings: Findings
) -> dict[str, Split[Any]]:
    """Put each example of `files` in the place of the rows that have its text.

    It takes their split and their group, so a corrected test row is never trained on. A correction
    of no row stays where it is. Of two for one text, the later counts.
    """
    names = {*map(str, files)}
    latest, corrected = {}, set()
    for example in (example for split in splits.values() for example in split):
        if example.origin.file in names:
            latest[fingerprint(example.dedup_key)] = example
    for example in (example for split in splits.values() for example in split):
        if example.origin.file not in names and (key := fingerprint(example.dedup_key)) in latest:
            corrected.add(key)

    def examples(split: Split[Any]) -> Iterator[Any]:
        for example in split:
            key = fingerprint(example.dedup_key)
            if example.origin.file in names:
                if key not in corrected and example == latest[key]:
                    yield example
            elif key in corrected:
                yield replace(latest[key], origin=example.origin, group=example.group)
            else:
                yield example

    new = len(latest) - len(corrected)
    findings.note(
        f"Corrections: {len(corrected):,} replace the rows they correct, {new:,} are new."
    )
    return {name: split.sibling("fixed").write(examples(split)) for name, split in splits.items()}
