"""The models that `--from auto` chooses among. Imports no TensorFlow."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

Level: TypeAlias = Literal["sentence", "token", "speech"]
"""Whether a task reads one vector for each text, one for each token, or audio."""

FLOPS = 200e9
"""What two cores reach in a transformer's dense layers."""
CHARACTERS_PER_TOKEN = 4


class Candidate(NamedTuple):
    name: str
    level: Level
    multilingual: bool
    """Else it knows only English."""
    parameters: float
    """Without the embeddings, which cost no time."""
    megabytes: int

    def minutes(self, characters: float) -> float:
        """An estimate for the forward pass."""
        return 2 * self.parameters * characters / CHARACTERS_PER_TOKEN / FLOPS / 60


CANDIDATES = (  # the largest first
    Candidate("sentence-transformers/all-mpnet-base-v2", "sentence", False, 85e6, 440),
    Candidate("sentence-transformers/all-MiniLM-L6-v2", "sentence", False, 11e6, 90),
    Candidate(
        "sentence-transformers/paraphrase-multilingual-mpnet-base-v2", "sentence", True, 85e6, 1130
    ),
    Candidate(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "sentence", True, 21e6, 490
    ),
    Candidate("FacebookAI/roberta-base", "token", False, 85e6, 500),
    Candidate("distilbert/distilroberta-base", "token", False, 43e6, 330),
    Candidate("sentence-transformers/all-MiniLM-L6-v2", "token", False, 11e6, 90),
    Candidate("FacebookAI/xlm-roberta-base", "token", True, 85e6, 1130),
    Candidate(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "token", True, 21e6, 490
    ),
    Candidate("facebook/wav2vec2-base-960h", "speech", False, 95e6, 380),
    Candidate("openai/whisper-base", "speech", False, 45e6, 290),
    Candidate("openai/whisper-base", "speech", True, 45e6, 290),
)


def shortlist(
    level: Level, multilingual: bool, characters: float, minutes: float
) -> list[Candidate]:
    """Those whose forward pass over so many characters fits the time; at least the smallest."""
    fitting = [c for c in CANDIDATES if (c.level, c.multilingual) == (level, multilingual)]
    return [c for c in fitting if c.minutes(characters) <= minutes] or fitting[-1:]


def english_share(texts: Sequence[str]) -> float:
    """Of the characters, in texts whose language can be told. A short one seldom can."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    english = total = 0
    for text in texts:
        language, probability = identifier.classify(text)
        if probability > 0.9:
            total += len(text)
            english += len(text) * (language == "en")
    return english / total if total else float(identifier.classify(" ".join(texts))[0] == "en")
