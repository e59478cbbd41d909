"""A run as the start of a student: its labels for the text, its tokenizer and its vectors."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from rich.progress import track

from seqwright.api.run import Run
from seqwright.api.warm_start import Start
from seqwright.shared.atomic import write_file
from seqwright.shared.config.sections import Config, EncoderConfig
from seqwright.shared.console import console, say
from seqwright.shared.contract import AnySpec, Learner, Unlabelled
from seqwright.shared.data.examples import Split, chunks
from seqwright.shared.data.recurrence import distinct
from seqwright.shared.errors import UserError
from seqwright.shared.export.runtime import Export
from seqwright.shared.models.registry import STUDENT, Backbone
from seqwright.shared.runs.start_scores import save_start_metrics
from seqwright.shared.runs.teacher_cost import FILE, Cost, timed_predictions
from seqwright.shared.tokenizers.specs import TokenizerSpec
from seqwright.tasks import working_tasks

MAX_PIECES = 64_000
"""A tokenizer with more is for many languages, and would make the student's table large."""
FITTED_PIECES = 12_000


class FromTeacher(Start):
    recipe = "student"
    _tokenizer: TokenizerSpec
    _learner: Any

    def __init__(self, run: Run) -> None:
        if not run.task.distiller:
            names = " and ".join(task.name for task in working_tasks() if task.distiller)
            raise UserError(f"A {run.task.name} run cannot teach.", f"{names} can.", run.path)
        if not run.has_data:
            remedy = "Give the run that it was exported from."
            raise UserError("An ONNX folder cannot teach.", remedy, run.path)
        self.run, self.distiller = run, run.task.distiller
        self.name = run.path.resolve().name.partition("@")[0]
        kept = run.configured({}).model_dump(include={"data": True, "decoding": True})
        self.settings = {f"{s}.{k}": v for s, values in kept.items() for k, v in values.items()}

    def spec(self, config: Config) -> None:
        """The student is a new network."""

    def load(self, spec: AnySpec | None) -> None:
        self._learner = self.run.learner()
        self._predictor = self.run.spec.predictor(Export(self._learner.serving().signatures))

    def score(self, run: Run) -> None:
        say("Scoring the test split with the teacher.")
        test = list(run.split("test"))
        predictions, per_second = timed_predictions(self._predictor, test)
        save_start_metrics(run.path, run.task.scorer.score(test, predictions))
        cost = Cost(megabytes=self.run.export_bytes / 1e6, per_second=per_second)
        write_file(run.path / FILE, cost.model_dump_json())

    def label(self, texts: Sequence[Unlabelled]) -> Iterator[Any]:
        say(f"The teacher labels {len(texts):,} texts.")
        parts: Iterable[list[Unlabelled]] = list(chunks(texts, 1024))
        for part in track(parts, "", console=console, transient=True):
            yield from self.distiller.label(self._learner, self._predictor, part)

    def backbone(self, train: Split[Any], config: Config) -> Backbone:
        from seqwright.shared.tokenizers.fitting import fit_wordpiece

        theirs, model = self.run.spec.backbone, config.model.model_dump()
        if theirs and theirs.tokenizer and theirs.config["vocab_size"] <= MAX_PIECES:
            self._tokenizer, size = theirs.tokenizer, theirs.config["vocab_size"]
        else:
            texts = (example.text for example in distinct(train))
            self._tokenizer = fit_wordpiece(texts, FITTED_PIECES, not self.distiller.is_cased)
            size = len(self._tokenizer.pieces)
        sizes = {
            "vocab_size": size,
            "word_size": model["word_size"],
            "word_dropout": model["word_dropout"],
            "unk_token_id": self._tokenizer.special_ids.unk,
            "trains_table": not theirs,
            "encoder": {name: model[name] for name in EncoderConfig.model_fields},
        }
        return Backbone(model_type=STUDENT, config=sizes, tokenizer=self._tokenizer)

    def initialize(self, learner: Learner[Any]) -> None:
        from seqwright.shared.models.student import piece_vectors

        if self.run.spec.backbone:
            table = learner.model.encoder.network.tokens.embeddings
            say(f"The teacher gives a vector for each of {table.shape[0]:,} pieces.")
            pieces = self._in_own_ids(table.shape[0])
            table.assign(piece_vectors(self._learner.model.encoder, pieces, table.shape[1]))
        del self._learner, self._predictor  # training needs their memory

    def _in_own_ids(self, count: int) -> Sequence[np.ndarray]:
        """Each piece of the student, as the teacher reads it."""
        import tensorflow as tf

        from seqwright.shared.text import text_ops
        from seqwright.shared.tokenizers.base import make_tokenizer

        assert self.run.spec.backbone
        if (own := self.run.spec.backbone.tokenizer) is self._tokenizer:
            return list(np.arange(count, dtype=np.int32)[:, None])
        assert self._tokenizer.kind == "wordpiece"
        words = tf.constant([piece.removeprefix("##") for piece in self._tokenizer.pieces])
        tokenizer = make_tokenizer(own)
        unknown = np.array([tokenizer.special_ids.unk], np.int32)
        return [
            ids if len(ids) else unknown for ids in text_ops.rows(tokenizer.tokenize_words(words))
        ]
