"""From the export's outputs to answers."""

from collections.abc import Sequence
from typing import ClassVar

from seqwright.shared.contract import Predictor
from seqwright.tasks.lm.config import LmConfig
from seqwright.tasks.lm.records import Continuation, LmVocabulary, Passage, PassageLoss


class LmPredictor(Predictor[LmConfig, Passage, LmVocabulary, PassageLoss]):
    answer_type = Continuation
    request_bounds: ClassVar = {"length": (0, 2000), "samples": (1, 10), "count": (1, 100)}

    def predict(self, texts: Sequence[str]) -> list[Continuation]:
        count, first_seed = self.config.decoding.samples, self.config.decoding.seed
        samples = self.export.rows(
            "generate",
            text=[text for text in texts for _ in range(count)],
            seed=[*range(first_seed, first_seed + count)] * len(texts),
            **self.config.decoding.model_dump(exclude={"samples", "seed"}),
        )
        answers = []
        for index, scored in enumerate(self.export.rows("score", text=list(texts))):
            first, *more = (r["continuation"].decode() for r in samples[index * count :][:count])
            answers.append(
                Continuation(texts[index], first, more, round(float(scored["log_prob"]), 4))
            )
        return answers

    def predict_examples(self, examples: Sequence[Passage]) -> list[PassageLoss]:
        texts, contexts = [p.text for p in examples], [p.context for p in examples]
        rows = self.export.rows("score_after", text=texts, context=contexts)
        return [
            PassageLoss(text, -float(row["log_prob"]), int(row["length"]))
            for text, row in zip(texts, rows, strict=True)
        ]

    def example_inputs(self, examples: Sequence[Passage]) -> list[str]:
        if self.vocabulary.is_list:
            return [item.text[:2] for item in examples]
        lines = (line for passage in examples for line in passage.text.splitlines()[1:4])
        return [" ".join(words[:4]) for line in lines if len(words := line.split()) > 4]
