"""From the export's outputs to answers."""

import time
from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np

from seqwright.shared.contract import Predictor
from seqwright.tasks.lm.config import LmConfig
from seqwright.tasks.lm.records import Continuation, LmVocabulary, Passage, PassageLoss

SECONDS_A_PIECE = 0.08


class LmPredictor(Predictor[LmConfig, Passage, LmVocabulary, PassageLoss]):
    answer_type = Continuation
    request_bounds: ClassVar = {"length": (0, 2000), "samples": (1, 10), "count": (1, 100)}
    streams = True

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

    def stream(self, text: str) -> Iterator[str]:
        if "stream" not in self.export:  # one of release 0.1
            yield from filter(None, [self.predict([text])[0].continuation])
            return
        decoding, shown, count = self.config.decoding, "", 1
        settings = decoding.model_dump(include={"temperature", "top_k", "top_p"})
        carried = {"ids": np.zeros((1, 0), np.int32), "state": np.zeros((1, 0, 0), np.float32)}
        left = decoding.length
        while left:
            started = time.monotonic()
            outputs = self.export.call(
                "stream",
                text=[text],
                seed=[decoding.seed],
                count=min(count, left),
                **carried,
                **settings,
            )
            carried = {name: outputs[name] for name in carried}
            left = 0 if outputs["ended"][0] else decoding.length - outputs["ids"].shape[1]
            written = outputs["continuation"][0].decode()
            if left:  # the next token may complete a character
                written = written.rstrip("\ufffd")
            if written != shown:
                yield written[len(shown) :]
            shown = written
            # Handing the state back takes longer as it grows, so it is then done less often.
            if time.monotonic() - started < SECONDS_A_PIECE + outputs["state"].size / 2e7:
                count *= 2

    def predict_examples(self, examples: Sequence[Passage]) -> list[PassageLoss]:
        texts, contexts = [p.text for p in examples], [p.context for p in examples]
        rows = self.export.rows("score_after", text=texts, context=contexts)
        return [
            PassageLoss(
                text, -float(row["log_prob"]), int(row["length"]), self.vocabulary.has_subwords
            )
            for text, row in zip(texts, rows, strict=True)
        ]

    def example_inputs(self, examples: Sequence[Passage]) -> list[str]:
        if self.vocabulary.is_list:
            return [item.text[:2] for item in examples]
        lines = (line for passage in examples for line in passage.text.splitlines()[1:4])
        return [" ".join(words[:4]) for line in lines if len(words := line.split()) > 4]
