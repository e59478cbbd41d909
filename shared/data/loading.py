"""Reading a task's files into the three splits, and checking them before anything is trained."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seqwright.shared.config import Config
from seqwright.shared.console import say, warn
from seqwright.shared.contract import AnyTask
from seqwright.shared.data.examples import Example, Findings, Split
from seqwright.shared.data.splitting import fingerprint
from seqwright.shared.errors import UserError

SPLITS = ("train", "dev", "test")


@dataclass(frozen=True)
class Data:
    splits: Mapping[str, Split[Any]]
    vocabulary: Any
    findings: Findings


def find_files(task: AnyTask, data: str | Path, config: Config) -> dict[str, Path]:
    """From what the user typed after `--data` to what is read for each split that it provides."""
    if isinstance(data, str) and data in task.named_sets:
        files = task.named_sets[data].fetch()
        return task.locate(files["train"], config) if list(files) == ["train"] else files
    path = Path(data).expanduser()
    if files := task.locate(path, config):
        return files
    nearest = difflib.get_close_matches(str(data), task.named_sets, n=1)
    hint = (
        f"Did you mean {nearest[0]}?" if nearest else f"Named sets: {', '.join(task.named_sets)}."
    )
    raise UserError("There is no such file, folder or named data set.", hint, path)


def find_split(task: AnyTask, data: str | Path, config: Config, split: str) -> Path:
    """One split of `data` or, if it is not divided, all of it."""
    files = find_files(task, data, config)
    if split not in files and len(files) > 1:
        raise UserError(f"{data} has no {split} split.", "Name the file itself.")
    return files.get(split) or next(iter(files.values()))


def load_data(
    task: AnyTask, files: Mapping[str, Path], config: Config, folder: Path, earlier: Any = None
) -> Data:
    """Read `files` into `folder`, and cut the splits that they lack from the training data.

    `earlier` is the vocabulary of the model that the run starts from. A run that only converts
    that model keeps it as it is, and needs no data.
    """
    converts = not config.training.max_steps
    findings = Findings()
    splits = {
        name: read_split(task, path, config, findings, folder / f"{name}.jsonl")
        for name, path in files.items()
    }
    if "train" not in splits and converts:
        for name in {*SPLITS} - {*splits}:
            splits[name] = Split(folder / f"{name}.jsonl", task.example_type).write([])
    elif "train" not in splits:
        splits["train"] = Split(folder / "train.jsonl", task.example_type).write(task.generate())
    if missing := [name for name in SPLITS if name not in splits]:
        whole = Split(splits["train"].path.rename(folder / "whole.jsonl"), task.example_type)
        for name in ["train", *missing]:
            part = (example for to, example in task.cut(whole, missing, config) if to == name)
            splits[name] = Split(folder / f"{name}.jsonl", task.example_type).write(part)
            if not len(splits[name]):
                raise UserError(
                    f"There is too little data to cut a {name} split from it.",
                    "Give more examples (or more groups), or name files with --dev and --test.",
                    files.get("train"),
                )
        whole.path.unlink()
        findings.note(f"Cut from the training data: {' and '.join(missing)}.")

    for name in ("dev", "test"):
        kept = Split(folder / f"{name}.packed.jsonl", task.example_type)
        splits[name] = kept.write(task.packed(example, config) for example in splits[name])

    if earlier is None:
        vocabulary = task.vocabulary(splits["train"], config)
    else:
        vocabulary = earlier if converts else task.adapted(earlier, splits["train"], config)
    for name in SPLITS:
        task.check(splits[name], vocabulary, findings)
    if seen := count_shared(splits["test"], splits["train"]):
        findings.note(
            f"{seen:,} of {len(splits['test']):,} test {task.input_name}s also occur in training."
        )
    return Data({name: splits[name] for name in SPLITS}, vocabulary, findings)


def read_split(
    task: AnyTask, path: Path, config: Config, findings: Findings, to: Path
) -> Split[Any]:
    split = Split(to, task.example_type).write(task.read(path, config, findings))
    if not len(split):
        cause = " ".join(["It holds no usable examples.", *findings.warnings[-1:]])
        raise UserError(cause, f"docs/{task.name}.md shows the formats.", path)
    return split


def count_shared(examples: Iterable[Example], others: Iterable[Example]) -> int:
    """How many of `examples` have an input that is also among `others`."""
    ours = [fingerprint(example.content) for example in examples]
    unseen = set(ours)
    unseen.difference_update(fingerprint(example.content) for example in others)
    return sum(mark not in unseen for mark in ours)


def announce(findings: Findings) -> None:
    for note in findings.notes:
        say(note)
    for warning in findings.warnings:
        warn(warning)
