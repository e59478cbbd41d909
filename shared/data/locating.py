"""Resolving `--data`, `--dev` and `--test` to the sources of each split."""

import difflib
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from seqwright.shared.config.sections import Config
from seqwright.shared.contract import AnyTask
from seqwright.shared.data.decisions import Decision
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.records import Records, Source
from seqwright.shared.data.split_names import SPLITS, held_out_as, split_mentioned
from seqwright.shared.errors import UserError

DataArgument: TypeAlias = Any
"""A named set's name, a path, records (a list of dicts, or a DataFrame), or a list of those."""
Given = str | Path | Records
Files = Mapping[str, Sequence[Source]]


def as_given(data: DataArgument) -> list[Given]:
    if data is None or (isinstance(data, str) and not data):
        return []
    if isinstance(data, str | Records):
        return [data]
    if isinstance(data, os.PathLike):
        return [Path(data)]
    if isinstance(data, Mapping):
        cause = "The data is one dict."
        raise UserError(cause, "Give a list with a dict for each example, or a DataFrame.")
    if not hasattr(data, "columns") and not hasattr(data, "features"):
        data = list(data)
        if all(isinstance(x, str | os.PathLike | Records) or hasattr(x, "columns") for x in data):
            return [given for each in data for given in as_given(each)]
    return [Records.of(data)]


def find_files(task: AnyTask, data: Sequence[Given], config: Config, findings: Findings) -> Files:
    """The sources of each split in `data`. A file named as dev or test is never trained on."""
    files: dict[str, list[Source]] = defaultdict(list)
    for given in data:
        located = _locate(task, given, config, findings)
        if list(located) == ["train"] and isinstance(given, Path | str):
            path = Path(given).expanduser()
            if given not in task.reader.named_sets and (
                split := _held_out(path, len(data), findings)
            ):
                located = {split: located["train"]}
        for split, sources in located.items():
            files[split] += [source for source in sources if source not in files[split]]
    return {split: files[split] for split in SPLITS if split in files}


def find_split(
    task: AnyTask, data: Sequence[Given], config: Config, split: str, findings: Findings
) -> list[Source]:
    """The sources of `split` in each item of `data`; an item without splits is used whole."""
    sources: list[Source] = []
    for given in data:
        located = _locate(task, given, config, findings)
        if split not in located and len(located) > 1:
            raise UserError(f"{given} has no {split} split.", "Name the file itself.")
        sources += located.get(split) or next(iter(located.values()))
    return sources


def with_held_out(files: Files, held_out: Files, findings: Findings) -> Files:
    """Override `files` with the `--dev` and `--test` sources, and remove those from training."""
    named = [source for sources in held_out.values() for source in sources]
    for split in held_out:
        for source in files.get(split, ()):
            if source not in named:
                findings.unused(source, f"--{split} takes its place", "")
    paths = [source.resolve() for source in named if isinstance(source, Path)]
    train = []
    for source in files.get("train", ()):
        resolved = source.resolve() if isinstance(source, Path) else None
        if inside := [path for path in paths if resolved in path.parents]:
            cause = f"It lies inside {source}, so it would be trained on."
            raise UserError(cause, "Move it, or give --data the training files.", inside[0])
        if resolved not in paths:
            train.append(source)
    return {**files, **({"train": train} if train else {}), **held_out}


def _locate(task: AnyTask, given: Given, config: Config, findings: Findings) -> Files:
    if isinstance(given, Records):
        return {"train": [given]}
    if isinstance(given, str) and given in task.reader.named_sets:
        files = task.reader.named_sets[given].fetch()
        is_whole = list(files) == ["train"]
        return task.reader.locate(files["train"][0], config, findings) if is_whole else files
    path = Path(given).expanduser()
    if not (files := task.reader.locate(path, config, findings)):
        nearest = difflib.get_close_matches(str(given), task.reader.named_sets, n=1)
        named = f"Named sets: {', '.join(task.reader.named_sets)}."
        hint = f"Did you mean {nearest[0]}?" if nearest else named
        raise UserError("There is no such file, folder or named data set.", hint, path)
    if list(files) != ["train"]:
        parts = (f"{split} is {', '.join(p.name for p in paths)}" for split, paths in files.items())
        findings.decide(path, Decision("splits", files, ", ".join(parts), "by their names"))
    return files


def _held_out(path: Path, num_sources: int, findings: Findings) -> str | None:
    """The held-out split that a path names. Among several sources, a mere mention is enough."""
    split = held_out_as(path) or (split_mentioned(path.name) if num_sources > 1 else None)
    if split in SPLITS[1:]:
        findings.decide(path, Decision("splits", split, f"the {split} split", "by its name"))
        return split
    if path.is_file() and (mentioned := split_mentioned(path.name)) in SPLITS[1:]:
        findings.note(f"{path}: trained on, though it mentions {mentioned}: it is the only file.")
    return None
