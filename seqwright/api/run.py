"""A trained run, ready to answer."""

import dataclasses
import json
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from seqwright.shared.config import Config
from seqwright.shared.console import say
from seqwright.shared.contract import Answer, Learner, Refusal, Serving
from seqwright.shared.data.files import NOT_TEXT
from seqwright.shared.errors import UserError
from seqwright.shared.export.calling import DECODING_FILE, Export, versions
from seqwright.shared.pretrained.vectors import WordVectors
from seqwright.shared.recipes import Settings, adjust
from seqwright.shared.run_folder import RunFolder, read_part
from seqwright.shared.runtime import start_tensorflow
from seqwright.shared.training.history import History
from seqwright.tasks import TASKS

MAX_CHARACTERS = 1_000_000
"""In one input to `predict`."""
FIRST_PORTION, LARGEST_PORTION = 16, 2048
PROBES = 16
"""How many development examples an export is tried on."""


class Run:
    """A run folder. Answers come from its newest export."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.folder = RunFolder(self.path, TASKS)
        self.task = self.folder.task

    def predict(
        self, inputs: Iterable[str | Path], settings: Settings | None = None
    ) -> list[dict[str, Any]]:
        """An answer per text or file, as `predict --json` prints it. `settings` change decoding."""
        if isinstance(inputs, str | Path):
            raise TypeError(f"predict takes a list of {self.task.input_name}s, not one")
        texts = [str(item) if isinstance(item, Path) else item for item in inputs]
        answers = self.answers(texts, self.configured(settings or {}, ["decoding"]))
        return list(map(self.record, answers))

    def record(self, answer: Any) -> dict[str, Any]:
        """An answer's fields, with the input under the task's name for it."""
        fields = dataclasses.asdict(answer)
        return {self.task.input_name if k == "text" else k: v for k, v in fields.items()}

    def answers(
        self, texts: Iterable[str], config: Config, is_waiting: Callable[[], bool] = bool
    ) -> Iterator[Answer]:
        """The answers as the task's own records, streamed in order.

        While `is_waiting()`, the next text has yet to arrive, so those before it are answered.
        """
        for chunk in _portions(texts, is_waiting):
            refusals = [_refusal(text) for text in chunk]
            accepted = [text for text, refusal in zip(chunk, refusals, strict=True) if not refusal]
            answers = iter(self.task.predict(self.export, accepted, config))
            yield from (refusal or next(answers) for refusal in refusals)

    def configured(self, settings: Settings, sections: list[str]) -> Config:
        """The run's config with the export's decoding, then `settings` from `sections`."""
        exported = read_part(self.export_path / DECODING_FILE, dict[str, Any])
        usual = type(self.folder.config.data)()
        reset = usual.model_dump(include=set(usual.of_the_files))
        config = adjust(self.folder.config, exported | reset, ["data", "decoding"])
        return adjust(config, settings, sections)

    @property
    def is_pretrained(self) -> bool:
        return getattr(self.folder.vocabulary, "base", None) is not None

    @property
    def metrics(self) -> dict[str, Any]:
        """The content of `report/metrics.json`."""
        return json.loads((self.folder.report / "metrics.json").read_bytes())

    @cached_property
    def export_path(self) -> Path:
        if not (found := versions(self.folder.exports)):
            remedy = "Finish its training with --resume, or write one with `seqwright export`."
            raise UserError("The run has no export.", remedy, self.path)
        return self.folder.exports / str(found[-1])

    @cached_property
    def export(self) -> Export:
        return Export.load(self.export_path, self.folder.vocabulary)

    def publish(self, learner: Learner[Any], serving: Serving, config: Config, base: Path) -> Path:
        """Write the next version of the SavedModel under `base`."""
        from seqwright.shared.export.writing import publish

        probes = self.task.probes(self.folder.split("dev").sample(PROBES), config)
        return publish(learner.model, serving, config.decoding, probes, base)

    def finish(self, learner: Learner[Any], serving: Serving, history: History) -> None:
        """Export the final model into the run, and only then record that the run is complete."""
        say("Exporting, and trying the export in a fresh process.")
        self.publish(learner, serving, self.folder.config, self.folder.exports)
        self.folder.record(history.model_copy(update={"published": True}))

    def keras_model(self) -> Any:
        """The best model as a `keras.Model`, to inspect or to build on."""
        return self.learner(self.folder.config).model

    def word_vectors(self) -> WordVectors:
        """The words of the model's word table, and an array with a row for each."""
        if not (table := self.learner(self.folder.config).word_table()):
            raise UserError("This model has no table of words.", "", self.path)
        return table.vectors()

    def learner(self, config: Config) -> Learner[Any]:
        start_tensorflow()
        learner = self.task.learner(config, self.folder.vocabulary)
        try:
            learner.model.load_weights(self.folder.best_weights)
        except (OSError, ValueError, KeyError) as error:
            cause, remedy = "The weights are missing or damaged.", "Restore them, or train again."
            raise UserError(cause, remedy, self.folder.best_weights) from error
        return learner


def _portions(texts: Iterable[str], is_waiting: Callable[[], bool]) -> Iterator[list[str]]:
    """Large enough to be sorted by length, but for a stream small at first, for an early answer."""
    portion, characters = [], 0
    size = LARGEST_PORTION if isinstance(texts, list) else FIRST_PORTION
    for text in texts:
        portion.append(text)
        characters += len(str(text))
        if len(portion) == size or characters > MAX_CHARACTERS or is_waiting():
            yield portion
            portion, characters, size = [], 0, min(8 * size, LARGEST_PORTION)
    if portion:
        yield portion


def _refusal(text: object) -> Refusal | None:
    if not isinstance(text, str):  # such as a gap in a column of a data frame
        return Refusal("", f"{text!r} is not text")
    if len(text) > MAX_CHARACTERS:
        return Refusal(text, f"{len(text):,} characters, but the limit is {MAX_CHARACTERS:,}")
    if NOT_TEXT.search(text):
        return Refusal(NOT_TEXT.sub("\ufffd", text), "it holds bytes that are not text")
    return None
