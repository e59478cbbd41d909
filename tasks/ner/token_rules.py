"""Rule-based word tokenization, with rules learnt to match the training data's tokens."""

import functools
import itertools
from collections import Counter
from dataclasses import dataclass

import regex

from seqwright.shared.data.recurrence import DocumentFrequencies
from seqwright.shared.text.patterns import LETTER, SPACE, from_re2

_APOSTROPHE = "['’]"


@dataclass(frozen=True)
class TokenRules:
    """Tokenization rules. The defaults are for data with character spans and no gold tokens."""

    abbreviations: tuple[str, ...] = ()
    """Words that keep the full stop after them."""
    suffixes: tuple[str, ...] = ("n't", "'s", "'re", "'ve", "'ll", "'d", "'m")
    prefixes: tuple[str, ...] = ("l'", "d'", "qu'", "dell'", "all'", "nell'")
    keep_hyphens: bool = False

    @classmethod
    def learn(cls, frequencies: DocumentFrequencies) -> "TokenRules":
        """Learn rules from recurring tokens only, since the export reveals the rules' words."""
        tokens, recurring = frequencies.counts, frequencies.recurring

        def frequent(pattern: str) -> tuple[str, ...]:
            plain = Counter[str]()
            for token in filter(regex.compile(pattern).fullmatch, recurring):
                plain[token.lower().replace("’", "'")] += tokens[token]
            return tuple(sorted(token for token, count in plain.items() if count >= 3))

        stems = [token[:-1] for token in recurring if regex.fullmatch(r"\p{L}{1,8}\.", token)]
        hyphenated = sum(count for token, count in tokens.items() if regex.search(r"\w-\w", token))
        return cls(
            tuple(sorted(stem for stem in stems if tokens[stem + "."] > tokens[stem])),
            frequent(rf"(?i)n{_APOSTROPHE}t|{_APOSTROPHE}\p{{L}}{{1,2}}"),
            frequent(rf"\p{{L}}{{1,5}}{_APOSTROPHE}"),
            hyphenated > tokens["-"],
        )

    @property
    def word_pattern(self) -> str:
        """Matches, in turn, every word and every other character but white space."""
        joiner = "[-.&_'’]" if self.keep_hyphens else "[.&_'’]"
        part = rf"(?:\d+(?:[,:/]\d+)+[{LETTER}]*|[{LETTER}]+)"
        word = f"{part}(?:{joiner}{part})*"
        abbreviation = "|".join([r"(?:\p{L}\.){2,}", *(rf"{a}\." for a in self.abbreviations)])
        return "|".join(
            [
                rf"(?:https?://|www\.)[^{SPACE}]*[^{SPACE}.,;:!?)\]\"'”’]",
                rf"(?:{abbreviation})(?:{'-?' if self.keep_hyphens else ''}{word})?",
                *([rf"(?:{_alternation(self.suffixes)})\b"] if self.suffixes else []),
                word,
                r"\.{2,}|-{2,}",
                f"[^{SPACE}][\\p{{M}}\U0001f3fb-\U0001f3ff]*",  # with its accents or skin tone
            ]
        )

    @property
    def clitic_pattern(self) -> str:
        """Matches what is split off a word: the 's of Ada's, the l' of l'Europe."""
        ends = [f"(?:{_alternation(self.suffixes)})$"] if self.suffixes else []
        starts = [f"^(?:{_alternation(self.prefixes)})"] if self.prefixes else []
        return "|".join(ends + starts) or f"[{SPACE}]"

    def offsets(self, text: str) -> list[tuple[int, int]]:
        """Each token's start and end. The export applies the same patterns in TensorFlow."""
        tokens: list[tuple[int, int]] = []
        for word in _compiled(self.word_pattern).finditer(text):
            clitics = _compiled(self.clitic_pattern).finditer(word[0])
            inner = {word.start() + edge for clitic in clitics for edge in clitic.span()}
            edges = sorted({*word.span(), *inner})
            tokens += itertools.pairwise(edges)
        return tokens


def _alternation(clitics: tuple[str, ...]) -> str:
    return "(?i:" + "|".join(clitic.replace("'", _APOSTROPHE) for clitic in clitics) + ")"


@functools.lru_cache(maxsize=8)
def _compiled(pattern: str) -> regex.Pattern[str]:
    return regex.compile(from_re2(pattern))
