"""Training pairs from TMX, XLIFF and PO files: which of their languages is which side."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from seqwright.shared.data.decisions import Decision
from seqwright.shared.data.files import suffix
from seqwright.shared.data.findings import Findings
from seqwright.shared.errors import Origin, UserError
from seqwright.tasks.translation.config import TranslationData
from seqwright.tasks.translation.formats import po, xliff
from seqwright.tasks.translation.languages import is_same_language

_READERS = {
    ".tmx": xliff.read_tmx,
    ".xlf": xliff.read_segments,
    ".xliff": xliff.read_segments,
    ".sdlxliff": xliff.read_segments,
    ".po": po.read_segments,
}
_UNNAMED = ("source", "target")


def is_bilingual(path: Path) -> bool:
    return suffix(path) in _READERS and not path.is_dir()


def read_bilingual(
    path: Path, config: TranslationData, findings: Findings
) -> Iterator[tuple[Origin, str, list[str], None]]:
    units = list(_READERS[suffix(path)](path, config.encoding))
    if not (languages := list(dict.fromkeys(name for unit in units for name in unit.by_language))):
        return
    sources, targets = _direction(languages, config, path)
    first, second = (
        f"the {side[0]}" if side[0] in _UNNAMED else side[0] for side in (sources, targets)
    )
    reading = f"from {first} to {second}"
    findings.decide(path, Decision("direction", reading, reading, "as the file names them"))
    for line, texts, is_reviewed in units:
        source = next((texts[name] for name in sources if name in texts), "")
        if is_reviewed:
            yield Origin(str(path), line), source, [texts[n] for n in targets if n in texts], None
        else:
            findings.warn(
                "left out: the translation has not been reviewed", Origin(str(path), line)
            )


def _direction(
    languages: Sequence[str], config: TranslationData, path: Path
) -> tuple[list[str], list[str]]:
    """The names for each side. `de` finds `de-DE` and `de-AT`, unless the file has `de` itself."""

    def named(option: str | None) -> list[str]:
        exact = [name for name in languages if option and name.lower() == option.lower()]
        return exact or [name for name in languages if option and is_same_language(name, option)]

    sources, targets = named(config.source_lang), named(config.target_lang)
    free = [name for name in languages if name not in (*sources, *targets)]
    for side, option in ((sources, config.source_lang), (targets, config.target_lang)):
        fitting = [name for name in free if not option or name in _UNNAMED]
        if option and not (side or fitting):
            cause = f"It has no {option}, only {', '.join(languages)}."
            raise UserError(cause, "Name its languages, or leave it out.", path)
        if not side and fitting and (side is sources or not fitting[1:]):
            side.append(fitting[0])
            free.remove(fitting[0])
    if not (sources and targets) or {*sources} & {*targets}:
        cause = f"It is not clear which of its languages to use: {', '.join(languages)}."
        raise UserError(cause, "Name two of them with --source-lang and --target-lang.", path)
    return sources, targets
