"""BLEU and chrF from sacrebleu, as metrics that can be bootstrapped."""

import itertools
from collections.abc import Sequence

import numpy as np
import regex

from seqwright.shared.errors import require_attributes
from seqwright.shared.metrics.bootstrap import Metric
from seqwright.shared.text.patterns import UNSPACED


def bleu_and_chrf(
    hypotheses: Sequence[str], references_of_each: Sequence[Sequence[str]]
) -> dict[str, Metric]:
    from sacrebleu import BLEU, CHRF

    references = list(itertools.zip_longest(*references_of_each))
    bleu = BLEU(tokenize=tokenizer_for(references[0]), force=True)
    descriptions = {
        "bleu": (bleu, "overlap with the references in runs of up to four words"),
        "chrf": (CHRF(), "overlap in runs of up to six characters"),
    }
    # These two methods are what sacrebleu's own bootstrap uses; it has no public ones for chrF.
    require_attributes(bleu, "_extract_corpus_statistics", "_compute_score_from_stats")
    return {
        name: Metric(
            np.array(scorer._extract_corpus_statistics(hypotheses, references)),
            lambda sums, scorer=scorer: scorer._compute_score_from_stats(sums.tolist()).score,  # type: ignore[misc]
            f"{description} (sacrebleu {scorer.get_signature()})",
        )
        for name, (scorer, description) in descriptions.items()
    }


def tokenizer_for(references: Sequence[str]) -> str:
    """The sacrebleu tokenizer that suits the script, among those that need no download."""
    letters = "".join(regex.findall(r"\p{L}", "".join(references)))

    def fraction(characters: str) -> float:
        return len(regex.findall(f"[{characters}]", letters)) / max(len(letters), 1)

    if fraction(UNSPACED) > 0.3:
        return "zh" if fraction(r"\p{Han}") > 0.95 * fraction(UNSPACED) else "char"
    return "13a" if fraction(r"\p{Latin}\p{Cyrillic}\p{Greek}") > 0.5 else "intl"
