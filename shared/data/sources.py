"""From what the user typed after `--data` to the files of each split."""

import difflib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from seqwright.shared.errors import UserError

GITHUB = "https://raw.githubusercontent.com"

_ABOUT_THE_DATA = {"readme", "license", "licence", "source", "desktop", "thumbs"}
_SPLIT_WORDS = {
    "train": {"train", "training"},
    "dev": {"dev", "devel", "val", "valid", "validation", "testa"},
    "test": {"test", "testing", "testb"},
}


@dataclass(frozen=True)
class NamedSet:
    """A data set that `--data` knows by name."""

    folder: str | Path
    """Its folder under SEQWRIGHT_DATA or the cache; for a shipped set, a full path."""
    files: Mapping[str, str]
    """File name by split."""
    home: str = ""
    """Where to get it. If `sha256` is given, the URL that the file names are appended to."""
    sha256: Mapping[str, str] = field(default_factory=dict)
    """Checksum by split."""
    recipe: str = "default"
    settings: Mapping[str, object] = field(default_factory=dict)

    def fetch(self) -> dict[str, Path]:
        import pooch

        root = os.environ.get("SEQWRIGHT_DATA")
        folder = Path(root or pooch.os_cache("seqwright")).expanduser() / self.folder
        for split, name in self.files.items():
            if (folder / name).exists():
                continue
            by_hand = f"Get it from {self.home}, or set SEQWRIGHT_DATA to a folder that holds it."
            if root or not self.sha256:
                raise UserError("This file of the data set is missing.", by_hand, folder / name)
            try:
                pooch.retrieve(self.home + name, self.sha256[split], name, folder)
            except (OSError, ValueError) as error:
                cause = f"The download failed ({type(error).__name__})."
                raise UserError(cause, by_hand, folder / name) from error
        return {split: folder / name for split, name in self.files.items()}


def find_files(data: str | Path, named_sets: Mapping[str, NamedSet]) -> dict[str, Path]:
    """The file or folder of each split that `data` provides. A lone one counts as `train`."""
    if isinstance(data, str) and data in named_sets:
        return named_sets[data].fetch()
    path = Path(data).expanduser()
    if not path.exists():
        nearest = difflib.get_close_matches(str(data), named_sets, n=1)
        hint = f"Did you mean {nearest[0]}?" if nearest else f"Named sets: {', '.join(named_sets)}."
        raise UserError("There is no such file, folder or named data set.", hint, path)
    return (_splits_in(path) if path.is_dir() else {}) or {"train": path}


def find_split(data: str | Path, named_sets: Mapping[str, NamedSet], split: str) -> Path:
    """One split of `data` or, if it is not divided, all of it."""
    files = find_files(data, named_sets)
    if split not in files and len(files) > 1:
        raise UserError(f"{data} has no {split} split.", "Name the file itself.")
    return files.get(split) or next(iter(files.values()))


def visible_entries(folder: Path) -> list[Path]:
    """A folder's entries in order, without hidden files and the lock files of office programs."""
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "~$")))


def data_files(folder: Path) -> Iterator[Path]:
    """The files in a folder and below it, but for those that only describe the data."""
    for entry in visible_entries(folder):
        if entry.is_dir():
            yield from data_files(entry)
        elif entry.name.lower().partition(".")[0] not in _ABOUT_THE_DATA:
            yield entry


def _splits_in(folder: Path) -> dict[str, Path]:
    """The entries that are named after a split, if one of them is the training split."""
    found: dict[str, list[Path]] = {}
    for entry in visible_entries(folder):
        words = set(re.findall(r"[a-z]+", entry.name.lower()))
        for split, names in _SPLIT_WORDS.items():
            if words & names:
                found.setdefault(split, []).append(entry)
    if "train" not in found:
        return {}
    for split, entries in found.items():
        if len(entries) > 1:
            raise UserError(
                f"Any of {', '.join(entry.name for entry in entries)} could be the {split} split.",
                "Name the files with --data, --dev and --test.",
                folder,
            )
    return {split: entries[0] for split, entries in found.items()}
