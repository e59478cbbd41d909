"""Data sources: named data sets, and folders with an entry for each split."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from seqwright.shared.data.findings import Findings
from seqwright.shared.data.split_names import Splits, split_mentioned, splits_among
from seqwright.shared.errors import UserError

GITHUB = "https://raw.githubusercontent.com"

_METADATA_FILE = re.compile(
    r"(readme|licen[cs]e)(\..*)?|source\.md|desktop\.ini|thumbs\.db|dataset_infos?\.json", re.I
)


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

    def fetch(self) -> Splits:
        import pooch

        root = os.environ.get("SEQWRIGHT_DATA")
        folder = Path(root or pooch.os_cache("seqwright")).expanduser() / self.folder
        for name in self.sha256 or self.files.values():
            if (folder / name).exists():
                continue
            remedy = f"Get it from {self.home}, or set SEQWRIGHT_DATA to a folder that holds it."
            if root or not self.sha256:
                raise UserError("This file of the data set is missing.", remedy, folder / name)
            try:
                pooch.retrieve(self.home + name, self.sha256[name], name, folder)
            except (OSError, ValueError) as error:
                cause = f"The download failed ({type(error).__name__})."
                raise UserError(cause, remedy, folder / name) from error
        return {split: [folder / name] for split, name in self.files.items()}


def data_entries(folder: Path) -> list[Path]:
    """A folder's sorted entries, without hidden files, office lock files, READMEs and licences."""
    return sorted(e for e in folder.iterdir() if is_data_name(e.name, e.is_dir()))


def is_data_name(name: str, is_folder: bool = False) -> bool:
    is_hidden = name.startswith((".", "~$", "__MACOSX"))
    return not is_hidden and (is_folder or not _METADATA_FILE.fullmatch(name))


def data_files(folder: Path) -> Iterator[Path]:
    for entry in data_entries(folder):
        yield from data_files(entry) if entry.is_dir() else [entry]


def splits_in(path: Path, findings: Findings) -> Splits:
    """Map each split to its entries in a folder. Without named splits, everything is `train`."""
    if not path.is_dir():
        return {"train": [path]} if path.exists() else {}
    entries = data_entries(path)
    if len(entries) == 1 and entries[0].is_dir() and not split_mentioned(entries[0].name):
        below = splits_in(entries[0], findings)  # such as the data/ of a Hugging Face data set
        return below if below != {"train": entries} else {"train": [path]}
    if len(entries) == 1 and split_mentioned(entries[0].name) == "train":
        return {"train": entries}
    return splits_among(entries, path, findings) or {"train": [path]}
