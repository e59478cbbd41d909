"""A trained run, ready to answer."""

import dataclasses
import json
import os
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from seqwright.api.inputs import InputOptions, Inputs
from seqwright.shared.config import Config
from seqwright.shared.console import say
from seqwright.shared.contract import Answer, AnyTask, Learner, Refusal, Serving
from seqwright.shared.data.files import NOT_TEXT
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.records import Records
from seqwright.shared.errors import UserError
from seqwright.shared.export.calling import DECODING_FILE, Export, versions
from seqwright.shared.pretrained.vectors import WordVectors
from seqwright.shared.recipes import Settings, adjust
from seqwright.shared.run_folder import RunFolder, read_part
from seqwright.shared.runtime import start_keras
from seqwright.shared.training.history import History
from seqwright.tasks import TASKS

MAX_CHARACTERS = 1_000_000
"""In one input to `predict`."""
FIRST_PORTION, LARGEST_PORTION = 16, 2048
_ARRAY_WEIGHT = MAX_CHARACTERS // 32
"""What counts against a portion for an input that is no text, and may be large."""
PROBES = 16
"""How many development examples an export is tried on."""


class Run:
    """A run folder. Answers come from its newest export."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.folder = RunFolder(self.path, TASKS)
        self.task = self.folder.task

    def predict(
        self, inputs: Iterable[Any], settings: Settings | None = None, *, column: Any = None
    ) -> list[dict[str, Any]]:
        """An answer for each input, as `predict --json` prints it.

        Args:
            inputs: texts; for audio and images, paths, the bytes of files, or arrays. Or a
                DataFrame or a list of dicts, whose answers have a `row`.
            settings: changes to the decoding.
            column: the name of the column that holds the inputs, or a list of names.
        """
        is_waveform = (
            isinstance(inputs, np.ndarray) and inputs.dtype.kind == "f" and inputs.ndim < 2
        )
        if isinstance(inputs, str | bytes | Path | Mapping) or is_waveform:
            raise TypeError(f"predict takes a list of {self.task.input_name}s, not one")
        settings = dict(settings or {})
        column = settings.pop("text_column", column)
        config = self.configured(settings, ["decoding"])
        items = inputs if hasattr(inputs, "columns") else list(inputs)
        if isinstance(items, list) and not (items and all(isinstance(x, Mapping) for x in items)):
            return list(map(self.record, self.answers(items, config)))
        if not (records := Records.of(items)).rows:
            return []
        columns = [] if column is None else list(map(str, np.atleast_1d(column)))
        table = Inputs.of_source(records, self.task, config, InputOptions(), columns, Findings())
        entries = list(table.entries)
        answers = self.answers([entry.input for entry in entries], config)
        return [self.record(a) | entry.context() for entry, a in zip(entries, answers, strict=True)]

    def record(self, answer: Any) -> dict[str, Any]:
        """An answer's fields, with the input under the task's name for it."""
        fields = dataclasses.asdict(answer)
        return {self.task.input_name if k == "text" else k: v for k, v in fields.items()}

    def answers(
        self, inputs: Iterable[Any], config: Config, is_waiting: Callable[[], bool] = bool
    ) -> Iterator[Answer]:
        """The answers as the task's own records, streamed in order.

        While `is_waiting()`, the next input has yet to arrive, so those before it are answered.
        """
        for chunk in _portions(inputs, is_waiting):
            checked = [_checked(self.task, item) for item in chunk]
            accepted = [item for item in checked if not isinstance(item, Refusal)]
            answers = iter(self.task.predict(self.export, accepted, config))
            for item in checked:
                answer = item if isinstance(item, Refusal) else next(answers)
                yield dataclasses.replace(answer, text="") if isinstance(item, bytes) else answer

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
        start_keras()
        learner = self.task.learner(config, self.folder.vocabulary)
        try:
            learner.model.load_weights(self.folder.best_weights)
        except (OSError, ValueError, KeyError) as error:
            cause, remedy = "The weights are missing or damaged.", "Restore them, or train again."
            raise UserError(cause, remedy, self.folder.best_weights) from error
        return learner


def _portions(texts: Iterable[Any], is_waiting: Callable[[], bool]) -> Iterator[list[Any]]:
    """Large enough to be sorted by length, but for a stream small at first, for an early answer."""
    portion, characters = [], 0
    size = LARGEST_PORTION if isinstance(texts, list) else FIRST_PORTION
    for text in texts:
        portion.append(text)
        characters += len(text) if isinstance(text, str) else _ARRAY_WEIGHT
        if len(portion) == size or characters > MAX_CHARACTERS or is_waiting():
            yield portion
            portion, characters, size = [], 0, min(8 * size, LARGEST_PORTION)
    if portion:
        yield portion


def _checked(task: AnyTask, item: object) -> str | bytes | Refusal:
    """An input as the task takes it, or the reason why it cannot."""
    if isinstance(item, Refusal):
        return item
    if isinstance(item, os.PathLike):
        item = os.fspath(item)
    if task.input_name == "file" and not isinstance(item, str):
        try:
            return bytes(item) if isinstance(item, bytes | bytearray) else task.as_file(item)
        except ValueError as reason:
            return Refusal("", str(reason))
    if not isinstance(item, str):  # such as a gap in a column of a data frame
        return Refusal("", f"{reprlib.repr(item)} is not text")
    text = NOT_TEXT.sub("\ufffd", item)
    if len(text) > MAX_CHARACTERS:
        return Refusal(text, f"{len(text):,} characters, but the limit is {MAX_CHARACTERS:,}")
    return text if text == item else Refusal(text, "it holds bytes that are not text")
