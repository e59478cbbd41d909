"""Streaming the texts in a tar or zip file. Nothing is extracted, so paths cannot escape."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

from seqwright.shared.data.files import checked_lines, decode_lines
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.formats import PROSE, other_kind
from seqwright.shared.data.sources import is_data_name
from seqwright.shared.data.unpacking import check_size, unpacking
from seqwright.shared.errors import Origin, UserError

_OPENERS = {".tar": nullcontext, ".tgz": gzip.open, ".gz": gzip.open}
_OPENERS |= {".bz2": bz2.open, ".xz": lzma.open}
_READ_ERRORS = (OSError, EOFError, RuntimeError, tarfile.TarError, zipfile.BadZipFile)


def is_archive(path: Path) -> bool:
    return bool(re.search(r"(?i)\.(zip|tgz|tar(\.(gz|bz2|xz))?)$", path.name))


def read_members(
    path: Path, encoding: str, findings: Findings
) -> Iterator[Iterator[tuple[Origin, str]]]:
    """Yield a line iterator per member. Consume each one before advancing to the next."""

    def lines(name: str, file: IO[bytes]) -> Iterator[tuple[Origin, str]]:
        with _read_errors(path):
            yield from checked_lines(decode_lines(file, f"{path}/{name}", encoding))

    with _read_errors(path):
        for name, file in _read_zip(path) if path.suffix.lower() == ".zip" else _read_tar(path):
            *folders, last = name.split("/")
            if is_data_name(last) and all(x in ".." or is_data_name(x, True) for x in folders):
                if other_kind(Path(last), PROSE):
                    findings.unused(path, "files of other kinds", name)
                else:
                    yield lines(name, file)


def _read_zip(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        check_size(sum(member.file_size for member in members), path)
        yield from ((member.filename, archive.open(member)) for member in members)


def _read_tar(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """Regular files only: skips links, and sparse files, which would evade the size limit."""
    with (
        unpacking(path, _OPENERS[path.suffix.lower()]) as stream,
        tarfile.open(fileobj=stream, mode="r|") as archive,
    ):
        for member in archive:
            if member.isfile() and not member.issparse() and (file := archive.extractfile(member)):
                yield member.name, file


@contextmanager
def _read_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (*_READ_ERRORS, zlib.error, lzma.LZMAError) as error:
        cause = f"The archive cannot be read ({error})."
        raise UserError(cause, "Give a whole archive without a password.", path) from error
