"""Where data lies: named sets, and folders with an entry for each split."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from seqwright.shared.console import say
from seqwright.shared.errors import UserError

GITHUB = "https://raw.githubusercontent.com"

_ABOUT_THE_DATA = re.compile(r"(readme|licen[cs]e)(\..*)?|source\.md|desktop\.ini|thumbs\.db", re.I)
_MOST_STRAY_FILES = 10
_SPLIT_WORDS = {
    "train": "train",
    **dict.fromkeys(["dev", "devel", "eval", "val", "valid", "validation", "testa"], "dev"),
    **dict.fromkeys(["test", "testb"], "test"),
}


@dataclass(frozen=True)
class NamedSet:
    """A data set that `--data` knows by name."""

    folder: str | Path
    """Its folder under SEQWRIGHT_DATA or the cache; for a shipped set, a full path."""
    files: Mapping[str, str]
    """What the task reads for each split: a file, a folder or a prefix of file names."""
    home: str = ""
    """Where to get it. If `sha256` is given, the URL that the file names are appended to."""
    sha256: Mapping[str, str] = field(default_factory=dict)
    """The files to download, with their checksums."""
    recipe: str | None = None
    settings: Mapping[str, object] = field(default_factory=dict)

    def fetch(self) -> dict[str, Path]:
        import pooch

        root = os.environ.get("SEQWRIGHT_DATA")
        folder = Path(root or pooch.os_cache("seqwright")).expanduser() / self.folder
        for name in self.sha256 or self.files.values():
            if (folder / name).exists():
                continue
            by_hand = f"Get it from {self.home}, or set SEQWRIGHT_DATA to a folder that holds it."
            if root or not self.sha256:
                raise UserError("This file of the data set is missing.", by_hand, folder / name)
            try:
                pooch.retrieve(self.home + name, self.sha256[name], name, folder)
            except (OSError, ValueError) as error:
                cause = f"The download failed ({type(error).__name__})."
                raise UserError(cause, by_hand, folder / name) from error
        return {split: folder / name for split, name in self.files.items()}


def data_entries(folder: Path) -> list[Path]:
    """A folder's entries in order, but for hidden ones, office lock files, READMEs and licences."""
    return sorted(e for e in folder.iterdir() if is_data_name(e.name, e.is_dir()))


def is_data_name(name: str, is_folder: bool = False) -> bool:
    is_hidden = name.startswith((".", "~$", "__MACOSX"))
    return not is_hidden and (is_folder or not _ABOUT_THE_DATA.fullmatch(name))


def data_files(folder: Path) -> Iterator[Path]:
    for entry in data_entries(folder):
        yield from data_files(entry) if entry.is_dir() else [entry]


def splits_in(path: Path) -> dict[str, Path]:
    """The entry of each split in a folder that is laid out that way. Else all is `train`."""
    if not path.is_dir():
        return {"train": path} if path.exists() else {}
    return splits_among(data_entries(path), path) or {"train": path}


def splits_among(entries: Sequence[Path], folder: Path) -> dict[str, Path]:
    """The entries that are named after splits, if the folder is laid out that way.

    A story called "The Train" is no split, and nor is the label "train" beside "bus".
    """
    found = defaultdict(list)
    for entry in entries:
        words = re.findall(r"[a-z]+", entry.name.lower())
        for split in {_SPLIT_WORDS[word] for word in words if word in _SPLIT_WORDS}:
            found[split].append(entry)
    unused = [e.name for e in entries if not any(e in named for named in found.values())]
    if "train" not in found or (unused and (len(found) == 1 or len(unused) > _MOST_STRAY_FILES)):
        return {}
    remedy = "Name the files with --data, --dev and --test."
    if unused and not any(entry.name.lower().partition(".")[0] == "train" for entry in entries):
        cause = f"{found['train'][0].name} looks like a split, but {unused[0]} does not."
        raise UserError(cause, f"{remedy} If all are training data, rename the first.", folder)
    if unused:
        say(f"{folder}: not read, as they are named after no split: {', '.join(unused)}.")
    for split, named in found.items():
        if len(named) > 1:
            raise UserError(
                f"Any of {', '.join(entry.name for entry in named)} could be the {split} split.",
                remedy,
                folder,
            )
    return {split: found[split][0] for split in ("train", "dev", "test") if split in found}
