"""The translator's scores, from sacrebleu, and its baseline."""

import itertools
from collections.abc import Sequence

import numpy as np
import regex

from seqwright.shared.data.examples import Split, chunks
from seqwright.shared.metrics import Metric
from seqwright.shared.patterns import UNSPACED
from seqwright.tasks.translation.records import Sentence, Translated

BASELINE_SENTENCES = 200_000


def score(examples: Sequence[Sentence], answers: Sequence[Translated]) -> dict[str, Metric]:
    from sacrebleu import BLEU, CHRF

    outputs = [answer.translation for answer in answers]
    references = list(itertools.zip_longest(*(example.references for example in examples)))
    bleu = BLEU(tokenize=tokenizer_for(references[0]), force=True)
    meanings = {
        "bleu": (bleu, "overlap with the references in runs of up to four words"),
        "chrf": (CHRF(), "overlap in runs of up to six characters"),
    }
    # These two methods are what sacrebleu's own bootstrap uses; it has no public ones for chrF.
    return {
        name: Metric(
            np.array(scorer._extract_corpus_statistics(outputs, references)),
            lambda sums, scorer=scorer: scorer._compute_score_from_stats(sums.tolist()).score,  # type: ignore[misc]
            f"{meaning} (sacrebleu {scorer.get_signature()})",
        )
        for name, (scorer, meaning) in meanings.items()
    }


def tokenizer_for(references: Sequence[str]) -> str:
    """The sacrebleu tokenizer that suits the script, among those that need no download."""
    letters = "".join(regex.findall(r"\p{L}", "".join(references)))

    def share(characters: str) -> float:
        return len(regex.findall(f"[{characters}]", letters)) / max(len(letters), 1)

    if share(UNSPACED) > 0.3:
        return "zh" if share(r"\p{Han}") > 0.95 * share(UNSPACED) else "char"
    return "13a" if share(r"\p{Latin}\p{Cyrillic}\p{Greek}") > 0.5 else "intl"


def nearest_translations(train: Split[Sentence], examples: Sequence[Sentence]) -> list[Translated]:
    """A translation memory: the nearest training source by the TF-IDF of its words and pairs."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    memory = train.sample(BASELINE_SENTENCES)
    words = regex.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+|\S").findall
    weighting = TfidfVectorizer(
        tokenizer=words, token_pattern=None, ngram_range=(1, 2), dtype=np.float32
    )
    known = weighting.fit_transform([sentence.text for sentence in memory]).T.tocsr()
    answers = []
    for chunk in chunks((example.text for example in examples), 128):
        nearest = (weighting.transform(chunk) @ known).toarray().argmax(axis=1)
        answers += [
            Translated(t, memory[i].references[0]) for t, i in zip(chunk, nearest, strict=True)
        ]
    return answers
