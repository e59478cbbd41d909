"""Hard debiasing (Bolukbasi et al. 2016): removing one direction, such as he-she."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from seqwright.shared.data.files import read_lines, suffix
from seqwright.shared.data.records import read_json
from seqwright.shared.data.vocabulary import RESERVED, UNKNOWN
from seqwright.shared.errors import UserError, quoted
from seqwright.tasks.embeddings.records import Bias, EmbeddingsVocabulary
from seqwright.tasks.embeddings.scoring import normalised

PROBED_WORDS = 10_000
"""Without a list, bias is measured on this many of the commonest words that are neutralised."""
EXTREMES, NEIGHBOURS = 500, 10


def read_ids(path: Path, vocabulary: EmbeddingsVocabulary, width: int) -> np.ndarray:
    """[entries, width]: the known entries of a JSON list, or of a file with one on each line."""
    if suffix(path) == ".json":
        entries = read_json(path, "utf-8")
        entries = entries if isinstance(entries, list) else [entries]
    else:
        lines = (line.replace(",", " ").replace(";", " ") for _, line in read_lines(path, "utf-8"))
        entries = [line.split() for line in lines if line.strip()]
    ids = []
    for entry in entries:
        words = [x for x in (entry if isinstance(entry, list) else [entry]) if isinstance(x, str)]
        if len(words) != width:
            shape = "a pair of words" if width == 2 else "one word"
            cause = f"{quoted(json.dumps(entry, ensure_ascii=False))} is not {shape}."
            raise UserError(cause, f"Give {shape} on each line, or a JSON list of such.", path)
        ids.append(list(map(vocabulary.find, words)))
    if not (known := [each for each in ids if UNKNOWN not in each and len({*each}) == width]):
        raise UserError("The run knows none of these entries.", "Give commoner words.", path)
    return np.array(list(dict.fromkeys(map(tuple, known))))


def find_direction(units: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The first principal component of the pairs' differences, pointing to their first words."""
    differences = units[pairs[:, 0]] - units[pairs[:, 1]]
    direction = np.linalg.svd(differences, full_matrices=False)[2][0]
    return direction * np.sign(differences[0] @ direction)


def neutralised(units: np.ndarray, direction: np.ndarray) -> np.ndarray:
    return normalised(units - np.outer(units @ direction, direction))


def equalised(one: np.ndarray, other: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """Make a pair differ only along `direction`, so neutral words are equidistant from both."""
    middle = (one + other) / 2
    middle -= (middle @ direction) * direction
    offset = np.sqrt(max(1 - middle @ middle, 0)) * np.sign((one - other) @ direction) * direction
    return np.stack([middle + offset, middle - offset])


def debias(
    vectors: np.ndarray,
    words: Sequence[str],
    defining: np.ndarray,
    equal: np.ndarray,
    kept: np.ndarray,
    probes: np.ndarray | None,
) -> tuple[np.ndarray, Bias]:
    """Debiased unit vectors by id, and bias statistics. `kept` and the pairs are not
    neutralised."""
    units = normalised(vectors.astype(np.float64))
    direction, pairs = find_direction(units, defining), np.concatenate([defining, equal])
    neutral = np.setdiff1d(np.arange(RESERVED, len(units)), [*kept.ravel(), *pairs.ravel()])
    debiased = units.copy()
    debiased[neutral] = neutralised(units[neutral], direction)
    for pair in pairs:
        debiased[pair] = equalised(units[pair[0]], units[pair[1]], direction)

    common = neutral[:PROBED_WORDS]
    probed = common if probes is None else probes.ravel()
    order = common[np.argsort(units[common] @ direction)]
    count = min(EXTREMES, len(order) // 4)
    extremes = np.concatenate([order[:count], order[len(order) - count :]])
    return debiased, Bias(
        (words[defining[0, 0] - RESERVED], words[defining[0, 1] - RESERVED]),
        tuple(words[index - RESERVED] for index in probed),
        tuple((units[probed] @ direction).round(4).tolist()),
        tuple((debiased[probed] @ direction).round(4).tolist()),
        (_same_side_percent(units[extremes]), _same_side_percent(debiased[extremes])),
    )


def _same_side_percent(units: np.ndarray) -> float:
    """Percent of nearest neighbours from a row's own half of `units` (Gonen and Goldberg 2019)."""
    if not len(units):
        return 0.0
    side = np.arange(len(units)) < len(units) / 2
    nearest = np.argsort(-units @ units.T, axis=1)[:, 1 : 1 + min(NEIGHBOURS, len(units) // 2)]
    return 100 * float(np.mean(side[nearest] == side[:, None]))
