"""Reading a task's files into the three splits, and checking them before anything is trained."""

import difflib
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seqwright.shared.config import Config
from seqwright.shared.contract import AnyTask
from seqwright.shared.data.checks import check_splits
from seqwright.shared.data.examples import Split
from seqwright.shared.data.findings import Findings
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


def check_data(
    task: AnyTask,
    files: Mapping[str, Path],
    config: Config,
    folder: Path,
    earlier: Any,
    findings: Findings,
) -> Data:
    """Read `files` into `folder`, cut the splits that they lack, and check all three.

    `earlier` is the vocabulary of the model that the run starts from, or None. A run that only
    converts that model keeps it as it is, and needs no data. Nothing here imports TensorFlow.
    """
    converts, splits = not config.training.max_steps, {}
    for name, path in files.items():
        with findings.catching():
            splits[name] = read_split(task, path, config, findings, folder / f"{name}.jsonl")
    if findings.failures:
        raise findings.failures.pop()
    if "train" not in splits and converts:
        for name in {*SPLITS} - {*splits}:
            splits[name] = Split(folder / f"{name}.jsonl", task.example_type).write([])
    elif "train" not in splits:
        splits["train"] = Split(folder / "train.jsonl", task.example_type).write(task.generate())
    if missing := [name for name in SPLITS if name not in splits]:
        splits |= _cut(task, splits["train"], missing, config, files.get("train"))
        findings.note(f"Cut from the training data: {' and '.join(missing)}.")
    splits = {name: splits[name] for name in SPLITS}

    check_splits(splits, task.length_unit, findings, generated="train" not in files)
    if earlier is None:
        vocabulary = task.vocabulary(splits["train"], config)
    else:
        vocabulary = earlier if converts else task.adapted(earlier, splits["train"], config)
    for split in splits.values():
        task.check(split, vocabulary, findings)
    return Data(splits, vocabulary, findings)


def load_data(
    task: AnyTask,
    files: Mapping[str, Path],
    config: Config,
    folder: Path,
    earlier: Any = None,
    words: Sequence[str] = (),
) -> Data:
    """The data, checked and made ready for a run folder. `words` have vectors to start from."""
    data = check_data(task, files, config, folder, earlier, Findings())
    data.findings.announce()
    splits, vocabulary = dict(data.splits), data.vocabulary
    for name in ("dev", "test"):
        kept = Split(folder / f"{name}.packed.jsonl", task.example_type)
        splits[name] = kept.write(task.packed(example, config) for example in splits[name])
    if config.training.max_steps:
        vocabulary = task.completed(vocabulary, splits["train"], config)
    if words:
        vocabulary = task.with_words(vocabulary, words, config)
    return Data(splits, vocabulary, data.findings)


def read_split(
    task: AnyTask, path: Path, config: Config, findings: Findings, to: Path
) -> Split[Any]:
    split = Split(to, task.example_type).write(task.read(path, config, findings))
    if not (len(split) or findings.failures):
        cause = " ".join(["It holds no usable examples.", *findings.warnings[-1:]])
        raise UserError(cause, f"docs/{task.name}.md shows the formats.", path)
    return split


def _cut(
    task: AnyTask, given: Split[Any], missing: Sequence[str], config: Config, source: Path | None
) -> dict[str, Split[Any]]:
    whole = Split(given.path.rename(given.path.with_name("whole.jsonl")), task.example_type)
    parts = {n: Split(whole.path.with_stem(n), task.example_type) for n in ["train", *missing]}
    with ExitStack() as stack:
        add = {name: stack.enter_context(part.writing()) for name, part in parts.items()}
        for name, example in task.cut(whole, missing, config):
            add[name](example)
    whole.path.unlink()
    for name, part in parts.items():
        if not len(part):
            raise UserError(
                f"There is too little data to cut a {name} split from it.",
                "Give more examples (or more groups), or name files with --dev and --test.",
                source,
            )
    return parts
