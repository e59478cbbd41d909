"""`predict` on documents that are answered in their own format, as a PO file is translated."""

from collections.abc import Iterator
from pathlib import Path

from seqwright.api.predict import require_writable
from seqwright.api.run import Run
from seqwright.shared.atomic import write_file
from seqwright.shared.config.sections import Config
from seqwright.shared.console import say, warn
from seqwright.shared.data.files import suffix
from seqwright.shared.data.findings import WARNINGS_SHOWN
from seqwright.shared.errors import UserError

_SAME_FORMAT = {".pot": ".po", ".xliff": ".xlf", ".markdown": ".md"}


def documents_at(run: Run, source: Path) -> list[Path]:
    """The file, or those in the folder, that the run's task can rewrite."""
    if not (suffixes := run.task.predictor.rewrites):
        return []
    if not source.is_dir():
        return [source] if suffix(source) in suffixes else []
    return [
        file
        for file in sorted(source.rglob("*"))
        if suffix(file) in suffixes and file.is_file()
        if not any(part.startswith(".") for part in file.relative_to(source).parts)
    ]


def rewritten(run: Run, path: Path, config: Config, encoding: str) -> str:
    content, summary, doubts = run.predictor(config).rewrite(path, encoding)
    for doubt in doubts[:WARNINGS_SHOWN]:
        warn(f"{doubt}.")
    say(f"{path}: {summary}" + (f"; {len(doubts):,} with warnings." if doubts else "."))
    return content


def write_documents(
    run: Run,
    source: Path,
    config: Config,
    encoding: str,
    output: Path,
    is_folder: bool,
    overwrite: bool,
) -> None:
    """A folder of documents gives a folder of the same layout."""
    files = documents_at(run, source)
    targets = list(_targets(source, files, output) if is_folder or source.is_dir() else [output])
    for file, target in zip(files, targets, strict=True):
        if target.suffix and _format(target) != _format(file):
            cause = f"A {file.suffix} file is written in its own format."
            raise UserError(cause, f"End the output's name in {file.suffix}.", target)
        require_writable(target, [file], overwrite)
    for file, target in zip(files, targets, strict=True):
        write_file(target, rewritten(run, file, config, encoding).encode())


def _targets(source: Path, files: list[Path], folder: Path) -> Iterator[Path]:
    for file in files:
        name = file.relative_to(source) if source.is_dir() else Path(file.name)
        is_template = file.suffix == ".pot" and file.with_suffix(".po") not in files
        yield folder / (name.with_suffix(".po") if is_template else name)


def _format(path: Path) -> str:
    return _SAME_FORMAT.get(suffix(path), suffix(path))
