"""Teaching a model to copy: training pairs with stand-ins, and with made-up names and numbers."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from random import Random

import numpy as np
import regex

from seqwright.shared.text.patterns import LETTER
from seqwright.tasks.translation.literals import CLOSE, OPEN, QUOTES, apply_rules, literal_rules
from seqwright.tasks.translation.pieces import Pieces
from seqwright.tasks.translation.records import SentencePair

LEXICON_PAIRS = 30_000
_WORD = regex.compile(f"[{LETTER}]+")
_LITERAL = regex.compile(f"{OPEN}([^{CLOSE}]*){CLOSE}")


def with_stand_ins(pairs: Iterable[SentencePair], pieces: Pieces) -> Iterator[SentencePair]:
    """Replace each literal that both sides have by a stand-in, as the export will."""
    marking, *tidying = literal_rules(pieces.alphabet)[1:]
    has_literal = regex.compile(marking[0]).search
    for pair in pairs:
        if not has_literal(pair.source):
            yield pair
            continue
        source, target = apply_rules(pair.source, [marking, *tidying]), pair.target
        free = (word for word in pieces.stand_ins if word not in pair.source)
        for literal in _LITERAL.findall(source):
            # The two languages may put other quotes around it.
            quote = f"[{QUOTES}]? ?" if literal[0] in QUOTES else ""
            core = regex.escape(literal.strip(QUOTES) or literal)
            twin = regex.search(f"{quote}{core}(?: ?[{QUOTES}])?" if quote else core, target)
            if twin and (stand_in := next(free, None)):
                before, _, after = source.partition(OPEN + literal + CLOSE)
                source = _around(stand_in, before, after)
                target = _around(stand_in, target[: twin.start()], target[twin.end() :])
        yield SentencePair(_LITERAL.sub(r"\1", source), target, pair.origin)


def _around(stand_in: str, before: str, after: str) -> str:
    return f"{before} {stand_in}{' ' if after[:1].isalnum() else ''}{after}"


def learn_lexicon(pairs: Sequence[SentencePair]) -> dict[str, str]:
    """The words that translate each other, by the Dice coefficient of the pairs that hold them."""
    from sklearn.feature_extraction.text import CountVectorizer

    sides = [CountVectorizer(analyzer=_words, binary=True, dtype=np.float32) for _ in range(2)]
    sources, targets = (side.fit_transform([p[i] for p in pairs]) for i, side in enumerate(sides))
    together = (sources.T @ targets).tocoo()
    counts = [np.ravel(matrix.sum(axis=0)) for matrix in (sources, targets)]
    dice = 2 * together.data / (counts[0][together.row] + counts[1][together.col])
    chosen = np.flatnonzero((dice > 0.5) & (together.data > 1))
    chosen = chosen[np.argsort(dice[chosen], kind="stable")]  # so that a word's best comes last
    source_words, target_words = (side.get_feature_names_out() for side in sides)
    found = zip(source_words[together.row[chosen]], target_words[together.col[chosen]], strict=True)
    return {source: target for source, target in found if min(len(source), len(target)) > 2}


def _words(text: str) -> list[str]:
    return _WORD.findall(text) or [""]


def with_copies(
    pairs: Iterable[SentencePair], stand_ins: Sequence[str], share: float, seed: int
) -> Iterator[SentencePair]:
    """Yield the pairs and, for a `share` of them, another in which something has to be copied."""
    pairs, random = iter(pairs), Random(seed)
    first = list(itertools.islice(pairs, LEXICON_PAIRS))
    lexicon = learn_lexicon(first)
    words = sorted({word.lower() for pair in first for word in _words(pair.source)})
    for pair in itertools.chain(first, pairs):
        yield pair
        if random.random() < share:
            free = [each for each in stand_ins if each not in pair.source]
            yield _copying_pair(pair, lexicon, words, free, random)


def _copying_pair(
    pair: SentencePair,
    lexicon: Mapping[str, str],
    words: Sequence[str],
    free: list[str],
    random: Random,
) -> SentencePair:
    """Words that translate each other give way to a name, a number or a stand-in, or are enclosed
    by two stand-ins, as by tags. A pair without such words gets a stand-in at its start."""
    source, target = _words(pair.source), _words(pair.target)
    aligned = [
        (word, twin)
        for word in source
        if target.count(
            twin := word if word.istitle() and word in target else lexicon.get(word, "?")
        )
        == source.count(word)
        == 1
    ]
    chosen = random.sample(aligned, min(len(aligned), random.choice([1, 1, 2, 2, 3, 5])))
    changes: tuple[dict[str, str], dict[str, str]] = {}, {}
    for twins in sorted(chosen, key=lambda twins: source.index(twins[0])):
        draw = random.random()
        if draw < 0.4 or len(free) < 2:
            template = _made_up_name(words, random)
        elif draw < 0.5:
            template = str(random.randrange(10 ** random.randint(1, 5)))
        else:
            template = free.pop(0) if draw < 0.9 else f"{free.pop(0)} {{}} {free.pop(0)}"
        for side, word in zip(changes, twins, strict=True):
            side[word] = template.format(word)
    start = f"{free[0]} " if free and not chosen else ""
    source_text, target_text = (
        start + _WORD.sub(lambda match, side=side: side.get(match[0], match[0]), text)
        for side, text in zip(changes, pair[:2], strict=True)
    )
    return SentencePair(source_text, target_text, pair.origin)


def _made_up_name(words: Sequence[str], random: Random) -> str:
    """Bits of words, so that it is spelt in many of the vocabulary's pieces."""

    def bit() -> str:
        word = random.choice(words)
        start = random.choice([0, random.randrange(len(word) + 1)])
        return word[start : start + random.randint(2, 4)]

    names = (
        "".join(bit() for _ in range(random.randint(2, 3))) for _ in range(random.choice([1, 1, 2]))
    )
    return " ".join(name.capitalize() or "A" for name in names)
