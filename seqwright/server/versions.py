"""One version of a run's export, loaded and warmed."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException

from seqwright.api.run import Run
from seqwright.server.limits import check_bounds
from seqwright.shared.config.recipes import build_section
from seqwright.shared.config.sections import Config, ConfigSection
from seqwright.shared.contract import Answer, Refusal
from seqwright.shared.errors import UserError, quoted


class Version:
    """A request keeps the version that it began with, and the last one to end frees it."""

    def __init__(self, run: Run, number: int) -> None:
        """`run` has been opened at that version."""
        self.number, self.run = number, run
        self.config = run.configured({})
        self.predictor = run.predictor(self.config)
        self.signatures: dict[str, Any] = {}
        """An ONNX folder has none."""
        if "serving_default" in run.export:
            self._open_signatures()
        self._try_example()

    def _open_signatures(self) -> None:
        """The first call of a signature optimises its graph, which takes seconds."""
        from seqwright.shared.export.auditing import read_saved_model

        self.run.export.call("serving_default", **self.predictor.export_test_inputs([]))
        stored = read_saved_model(self.run.export_path).meta_graphs[0].signature_def
        # Copies, which do not keep the whole graph in memory.
        self.signatures = {name: copy.deepcopy(stored[name]) for name in stored}

    def _try_example(self) -> None:
        (answer,) = self.run.answers([self.example], self.config)
        if isinstance(answer, Refusal):
            raise UserError(f"It refuses its example: {answer.error}.", "", self.run.export_path)
        if self.predictor.streams:  # by a signature of its own
            next(self.predictor.stream(answer.text), None)

    @cached_property
    def example(self) -> str | bytes:
        given = self.run.task.example_input
        return Path(given).read_bytes() if self.takes_files else given

    @property
    def takes_files(self) -> bool:
        return self.predictor.input_name == "file"

    def answering(self, settings: Mapping[str, Any]) -> "Answering":
        """Only decoding settings can be given."""
        defaults = self.config.decoding
        if not settings:
            return Answering(self, defaults, self.config)
        if withheld := settings.keys() & {*self.predictor.owner_settings}:
            remedy = "The server's owner sets it, with `seqwright export --set`."
            raise HTTPException(422, f"A request cannot set {min(withheld)}. {remedy}")
        known = [n for n in type(defaults).model_fields if n not in self.predictor.owner_settings]
        if unknown := [name for name in settings if name not in known]:
            choices = f"This model has {', '.join(known) or 'none'}."
            raise HTTPException(422, f"There is no setting {quoted(unknown[0])}. {choices}")
        try:
            decoding = build_section(type(defaults), {**defaults.model_dump(), **settings})
        except UserError as error:
            raise HTTPException(422, error.cause) from error
        check_bounds(self.predictor, decoding.model_dump())
        return Answering(self, decoding, self.config.model_copy(update={"decoding": decoding}))


@dataclass(frozen=True)
class Answering:
    """The batcher's work of answering inputs, with one version and one set of settings."""

    version: Version
    decoding: ConfigSection
    config: Config = field(compare=False)

    def __call__(self, inputs: list[Any]) -> list[Answer]:
        return list(self.version.run.answers(inputs, self.config))
