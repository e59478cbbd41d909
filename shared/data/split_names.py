"""Inferring splits from the names of files, folders and sheets."""

import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import regex

from seqwright.shared.data.findings import Findings
from seqwright.shared.errors import UserError

SPLITS = ("train", "dev", "test")

Splits = dict[str, list[Path]]

_WORDS = {
    "train": "train training",
    "dev": "dev devel development eval evaluation val valid validation testa",
    "test": "test testing testb devtest holdout heldout",
}
_FILLERS = ("set", "data", "dataset", "split", "file", "of")
_SPLIT_OF = {
    word + filler: split
    for split, words in _WORDS.items()
    for word in words.split()
    for filler in ("", *_FILLERS)
}
_MAX_UNNAMED_FILES = 10
_REMEDY = "Name the files with --data, --dev and --test."


@functools.lru_cache(maxsize=1024)
def split_named(name: str) -> str | None:
    """The split that a name, or one of its dot-separated parts, consists of.

    Matches `TestData.csv`, `test-00001-of-00002.parquet` and `ptb.test.txt`, but not
    `blood_test.csv`.
    """
    for part in name.split("."):
        words = [word for word in _words(part) if word not in _FILLERS]
        if len(words) == 1 and words[0] in _SPLIT_OF and split_mentioned(name):
            return _SPLIT_OF[words[0]]
    return None


def split_mentioned(name: str) -> str | None:
    """The split that is one of the name's words. `train_test.csv` holds both, and so is neither."""
    splits = {_SPLIT_OF[word] for word in _words(name) if word in _SPLIT_OF}
    if "train" in splits and len(splits) > 1:
        return None
    return max(splits - {"train"} or splits, default=None)


def held_out_as(path: Path) -> str | None:
    """The held-out split that a single file is, or None.

    The file must be named as that split, or mention it and have a matching training file beside it.
    """
    split = split_mentioned(path.name)
    if split in (None, "train"):
        return None
    siblings = path.parent.iterdir() if path.parent.is_dir() else ()
    has_counterpart = any(
        split_mentioned(other.name) == "train" and _stem(other.name) == _stem(path.name)
        for other in siblings
    )
    return split if has_counterpart or split_named(path.name) else None


def splits_among(entries: Sequence[Path], folder: Path, findings: Findings) -> Splits:
    """Assign a folder's entries to splits; empty if none is named as dev or test.

    A story called "The Test" among many documents is not a split, nor is a class folder "train"
    beside "bus".
    """
    named = {entry: split_mentioned(entry.name) for entry in entries}
    if sum(split is None for split in named.values()) > _MAX_UNNAMED_FILES:
        named = {
            entry: split if split_named(entry.name) or not re.search(r"\s", entry.name) else None
            for entry, split in named.items()
        }
    found: Splits = defaultdict(list)
    for entry, split in named.items():
        found[split or ""].append(entry)
    unnamed = found.pop("", [])
    if not found.keys() - {"train"}:
        return {}

    example = next(parts[0].name for split, parts in found.items() if split != "train")
    cause = f"{example} looks like a split, but {unnamed[0].name if unnamed else ''} does not."
    if "train" not in found and any(entry.is_dir() for entry in unnamed):
        raise UserError(cause, f"{_REMEDY} If they are labels, give --format folders.", folder)
    if "train" not in found:
        found["train"], unnamed = unnamed, []
    elif unnamed and not any(split_named(entry.name) for entry in found["train"]):
        raise UserError(cause, f"{_REMEDY} If all are training data, rename the first.", folder)
    for entry in unnamed:
        findings.unused(folder, "what is named after no split", entry.name)
    for split, parts in found.items():
        is_sharded = len({re.sub(r"[-_ ]?\d+", "", entry.name) for entry in parts}) <= 1
        if not is_sharded and any(named[entry] for entry in parts):
            names = ", ".join(entry.name for entry in parts)
            raise UserError(f"Any of {names} could be the {split} split.", _REMEDY, folder)
    return {split: found[split] for split in SPLITS if found.get(split)}


def _words(name: str) -> list[str]:
    joined = regex.sub(r"(?i)(hold|held)[-_ ]?out", "heldout", name)
    return [
        word.lower() for word in regex.findall(r"\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}]+", joined)
    ]


def _stem(name: str) -> list[str]:
    return [word for word in _words(name) if word not in _SPLIT_OF]
