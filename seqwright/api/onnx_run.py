"""An ONNX folder, opened as a run that has neither data nor Keras weights."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

from pydantic import BaseModel, TypeAdapter

from seqwright.api.run import Run
from seqwright.shared.atomic import write_file
from seqwright.shared.config.sections import Config
from seqwright.shared.contract import AnySpec, ModelSpec, Predictor
from seqwright.shared.data.examples import Split
from seqwright.shared.errors import UserError
from seqwright.shared.models.registry import Backbone
from seqwright.shared.onnx.runtime import OnnxExport
from seqwright.shared.runs.manifest import Manifest
from seqwright.shared.runs.parts import read_part
from seqwright.shared.training.history import History

RECORD_FILE = "seqwright.json"


class OnnxRecord(BaseModel):
    """What `predict`, `evaluate` and `serve` need of the run that the folder was made from."""

    manifest: Manifest
    model_type: str
    vocabulary: dict[str, Any]
    history: History


def write_record(run: Run, config: Config, folder: Path) -> None:
    """Without the findings, which quote the data."""
    changes = {"config": config.model_dump(mode="json"), "data": {}, "findings": []}
    adapter = TypeAdapter(run.task.builder.vocabulary_type)
    assert run.spec.backbone
    record = OnnxRecord(
        manifest=run.manifest.model_copy(update=changes),
        model_type=run.spec.backbone.model_type,
        vocabulary=adapter.dump_python(run.spec.vocabulary, mode="json"),
        history=run.history,
    )
    write_file(folder / RECORD_FILE, record.model_dump_json())


class OnnxRun(Run):
    has_data = False

    def read_manifest(self) -> Manifest:
        self._record = read_part(self.path / RECORD_FILE, OnnxRecord)
        return self._record.manifest

    @cached_property
    def spec(self) -> AnySpec:
        adapter = TypeAdapter(self.task.builder.vocabulary_type)
        backbone = Backbone(model_type=self._record.model_type, config={})
        vocabulary = adapter.validate_python(self._record.vocabulary)
        return ModelSpec(self.task, self.config, vocabulary, backbone)

    @property
    def history(self) -> History:
        return self._record.history

    @property
    def export_versions(self) -> dict[int, Path]:
        return {1: self.path}

    @cached_property
    def export(self) -> OnnxExport:
        return OnnxExport(self.path)

    def exported_decoding(self) -> dict[str, Any]:
        return {}

    def split(self, name: str) -> Split[Any]:
        return Split(Path(os.devnull), self.task.reader.example_type)

    def predictor(self, config: Config | None = None) -> Predictor[Any, Any, Any, Any]:
        assert self.task.onnx_predictor
        config = config or self.configured({})
        return self.task.onnx_predictor(self.export, config, self.spec.vocabulary)

    def learner(self, config: Config | None = None) -> NoReturn:
        remedy = "Give the run that it was exported from."
        raise UserError("An ONNX folder has no Keras weights.", remedy, self.path)
