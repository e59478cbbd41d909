"""Line-aligned files: finding those that belong together, and reading them side by side.

A file's name is a prefix and a side, as in `train.en.gz`, `news_de.txt` or `src-val.txt`. Further
references are numbered, as in `test.de.2` or `test.ref2.de`.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from seqwright.shared.data.files import read_lines, suffix
from seqwright.shared.data.formats import TABLE_SUFFIXES, other_kind
from seqwright.shared.data.sources import data_entries
from seqwright.shared.errors import Origin, UserError
from seqwright.tasks.translation.config import TranslationData

_SOURCE_WORDS, _TARGET_WORDS = ("src", "source"), ("tgt", "trg", "target", "ref", "reference")


@dataclass(frozen=True)
class Corpus:
    prefix: Path
    source: Path
    targets: Sequence[Path]

    @property
    def files(self) -> list[Path]:
        return [self.source, *self.targets]


def corpora_at(path: Path, config: TranslationData) -> list[Corpus]:
    """The parallel corpora in a folder, or the one named by a prefix or by one of its files."""
    if path.is_dir():
        return _corpora_in(path, config)
    if not path.parent.is_dir():
        return []
    prefix = path.parent / path.name.strip("._- ")
    return _corpora_in(path.parent, config, {path, prefix})


def read_corpus(corpus: Corpus, encoding: str) -> Iterator[tuple[Origin, str, list[str]]]:
    """Yield each source line with its target lines, ignoring trailing blank lines."""
    files = corpus.files
    counts = [_count(file, encoding) for file in files]
    lines = max(filled for _, filled in counts)
    if lines > min(total for total, _ in counts):
        sizes = (f"{file.name} has {n:,}" for file, (_, n) in zip(files, counts, strict=True))
        cause = f"The files differ in their number of lines: {' and '.join(sizes)}."
        raise UserError(cause, "Line N of each must be the same sentence.", corpus.source.parent)
    sides = [itertools.islice(_lines(file, encoding), lines) for file in files]
    for (origin, source), *targets in zip(*sides, strict=True):
        yield origin, source, [target for _, target in targets]


def _lines(path: Path, encoding: str) -> Iterator[tuple[Origin, str]]:
    """Split at line feeds only, if there are any, so a stray CR cannot break the alignment."""
    has_line_feeds = len(list(itertools.islice(read_lines(path, encoding, "\n"), 2))) > 1
    return read_lines(path, encoding, "\n" if has_line_feeds else None)


def _count(path: Path, encoding: str) -> tuple[int, int]:
    """The number of lines, and the line number of the last non-blank one."""
    total = filled = 0
    for origin, line in _lines(path, encoding):
        total, filled = origin.line, origin.line if line.strip() else filled
    return total, filled


def _corpora_in(
    folder: Path, config: TranslationData, requested: set[Path] | None = None
) -> list[Corpus]:
    sides: dict[Path, tuple[list[Path], list[Path]]] = defaultdict(lambda: ([], []))
    for file in data_entries(folder):
        if (
            file.is_file()
            and suffix(file) not in TABLE_SUFFIXES
            and not other_kind(file)
            and (parts := _parse(file, config))
        ):
            stem, is_target = parts
            sides[folder / stem][is_target].append(file)

    corpora = []
    for prefix, (sources, targets) in sides.items():
        if requested and not requested & {prefix, *sources, *targets}:
            continue
        if len(sources) > 1:
            cause = f"Any of {', '.join(file.name for file in sources)} could be the source."
            raise UserError(cause, "Keep one of them in this folder.", folder)
        if sources and targets:
            corpora.append(Corpus(prefix, sources[0], targets))
    return corpora


def _parse(file: Path, config: TranslationData) -> tuple[str, bool] | None:
    """A file's prefix, and whether it is a target; None if its name has no side."""
    name = re.sub(r"(?i)(\.txt)?(\.gz)?$", "", file.name, count=1)
    for sources, targets in [
        ([config.source_lang], [config.target_lang]),
        (_SOURCE_WORDS, _TARGET_WORDS),
    ]:
        source, target = ("|".join(re.escape(w or "\0") for w in ws) for ws in (sources, targets))
        side = (
            rf"(?:{source})|(?P<target>(?:ref[._-]?\d*[._-])?(?:{target})(?:[._-]?(?:ref)?\d\d?)?)"
        )
        if matches := list(re.finditer(rf"(?i)(?<![^\W_])(?:{side})(?![^\W_])", name)):
            last = matches[-1]  # as in train.de-en.en
            prefix = (name[: last.start()] + name[last.end() + 1 :]).strip("._- ")
            return prefix or "corpus", bool(last["target"])
    return None
