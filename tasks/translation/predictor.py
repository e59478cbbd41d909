"""From the export's outputs to answers, which are checked; and the translation memory."""

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from seqwright.shared.contract import Predictor
from seqwright.shared.contract.predictor import Rewritten
from seqwright.shared.data.examples import Split
from seqwright.shared.data.split_names import SPLITS
from seqwright.shared.errors import UserError, quoted
from seqwright.shared.export.runtime import Export
from seqwright.tasks.translation.config import TranslationConfig, TranslationDecoding
from seqwright.tasks.translation.documents import READERS, translate_document
from seqwright.tasks.translation.doubts import doubts
from seqwright.tasks.translation.languages import language_of
from seqwright.tasks.translation.literals import KEEP_START, apply_rules, term_rules, unmarked
from seqwright.tasks.translation.reading import normalise
from seqwright.tasks.translation.records import (
    Alternative,
    Sentence,
    Translated,
    TranslationVocabulary,
)

IN_PARTS = "it was translated in parts, around what had to be kept"


def translate(
    export: Export,
    texts: Sequence[str],
    decoding: TranslationDecoding,
    vocabulary: TranslationVocabulary,
) -> list[Translated]:
    rules, answers = term_rules(decoding.keep), []
    sources = [apply_rules(text, rules) for text in texts]
    settings = decoding.model_dump(exclude={"keep", "memory"})
    rows = export.rows("translate", text=sources, **settings)
    for text, source, row in zip(texts, sources, rows, strict=True):
        in_parts = row.get("in_parts")
        if in_parts is None and KEEP_START in source:
            cause = "This export is of an earlier version, and cannot keep terms or markup."
            raise UserError(cause, "Write a new one with `seqwright export`.")
        distinct: dict[str, Alternative] = {}  # different pieces can spell the same text
        for output, score in zip(row["translation"], row["score"].tolist(), strict=True):
            distinct.setdefault(output, Alternative(output.decode(), round(score, 6)))
        best, *_ = ranked = list(distinct.values())
        warnings = list(doubts(source, best.translation, vocabulary.lengths.ratio))
        for word in filter(vocabulary.pieces.is_guessed, re.findall(r"\w+", best.translation)):
            if word not in text:
                warnings.append(f"the first letter of {quoted(word)} is a guess")
        if in_parts is not None and in_parts[0]:
            warnings.append(IN_PARTS)
        if "⁇" in best.translation and "⁇" not in text:
            warnings.append("it lacks characters, which a new `seqwright export` would keep")
            ranked = [
                replace(a, translation=re.sub(" ?⁇ ?", "\ufffd", a.translation)) for a in ranked
            ]
        n_best, truncated = ranked if decoding.n_best > 1 else [], bool(row["truncated"][0])
        answers.append(
            Translated(text, ranked[0].translation, best.score, truncated, n_best, warnings)
        )
    return answers


class TranslationPredictor(
    Predictor[TranslationConfig, Sentence, TranslationVocabulary, Translated]
):
    answer_type = Translated
    request_bounds: ClassVar = {"beam_width": (1, 16), "n_best": (1, 16), "length_limit": (0, 5)}
    owner_settings = ("keep", "memory")
    rewrites = tuple(READERS)

    def predict(self, texts: Sequence[str]) -> list[Translated]:
        return self._recall_or_translate(texts, SPLITS)

    def predict_examples(self, examples: Sequence[Sentence]) -> list[Translated]:
        """The memory must not hold the examples that are scored."""
        return self._recall_or_translate([example.text for example in examples], ["train"])

    def rewrite(self, path: Path, encoding: str) -> Rewritten:
        language = (
            language_of(self.config.data.target_lang or "") or self.vocabulary.target_language
        )
        return translate_document(path, encoding, self.predict, language)

    def _recall_or_translate(self, texts: Sequence[str], splits: Sequence[str]) -> list[Translated]:
        decoding = self.config.decoding
        if not (decoding.memory and self.split):
            return translate(self.export, texts, decoding, self.vocabulary)
        files = [self.split(name).path for name in splits]
        memory = _memory(*((file, file.stat().st_mtime_ns) for file in files))
        recalled = [memory.get(normalise(unmarked(text))) for text in texts]
        new = [text for text, known in zip(texts, recalled, strict=True) if not known]
        translated = iter(translate(self.export, new, decoding, self.vocabulary))
        return [
            Translated(text, known, from_memory=True)
            if known
            else replace(next(translated), from_memory=False)
            for text, known in zip(texts, recalled, strict=True)
        ]


@functools.lru_cache(maxsize=4)
def _memory(*files: tuple[Path, int]) -> Mapping[str, str]:
    """The first translation of each source. The files' times only keep the cache fresh."""
    return {each.text: each.references[0] for path, _ in files for each in Split(path, Sentence)}
