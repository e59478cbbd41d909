"""An open run folder. Nothing in it refers to its own location, so it can be moved or copied."""

import json
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from seqwright.shared.config.recipes import Settings, adjust
from seqwright.shared.config.sections import Config
from seqwright.shared.console import say
from seqwright.shared.contract import AnySpec, AnyTask, Learner, ModelSpec, Predictor, Serving
from seqwright.shared.data.examples import Split
from seqwright.shared.errors import UserError
from seqwright.shared.export.runtime import DECODING_FILE, Export, versions
from seqwright.shared.models.registry import Backbone
from seqwright.shared.runs import migration
from seqwright.shared.runs.manifest import Manifest
from seqwright.shared.runs.parts import broken_part, read_part
from seqwright.shared.training.checkpoints import Checkpoints
from seqwright.shared.training.history import History

VOCABULARY_FILE, BACKBONE_FILE = Path("data", "vocabulary.json"), Path("data", "backbone.json")
EXPORT_TEST_EXAMPLES = 16


class RunFolder:
    """`find_task` looks up the task that the manifest names."""

    has_data = True
    """Whether the splits that made the model are there."""

    def __init__(self, path: Path, find_task: Callable[[str], AnyTask]) -> None:
        self.path, self.exports, self.report = path, path / "export", path / "report"
        self.checkpoints = Checkpoints(path / "checkpoints")
        self.manifest = self.read_manifest()
        self.task = find_task(self.manifest.task)
        stored = json.dumps(self.manifest.config)
        self.config: Config = read_part(path / "run.json", self.task.config_type, stored)

    def read_manifest(self) -> Manifest:
        return Manifest.read(self.path)

    @cached_property
    def spec(self) -> AnySpec:
        file, backbone_file = self.path / VOCABULARY_FILE, self.path / BACKBONE_FILE
        try:
            fields, backbone = migration.split_vocabulary(read_part(file, dict[str, Any]))
        except (KeyError, TypeError, ValueError) as error:
            raise broken_part(file, "is damaged") from error
        if backbone_file.exists():
            backbone = read_part(backbone_file, Backbone)
        if backbone and not self.task.head_for(backbone.model_type):
            cause = f"The run has a {backbone.model_type} model, which this version lacks."
            raise UserError(cause, "Upgrade Seqwright.", self.path)
        vocabulary = read_part(file, self.task.builder.vocabulary_type, json.dumps(fields))
        return ModelSpec(self.task, self.config, vocabulary, backbone)

    @property
    def history(self) -> History:
        return self.checkpoints.history

    @property
    def is_finished(self) -> bool:
        is_published = self.checkpoints.history_file.exists() and self.history.published
        return is_published and bool(versions(self.exports))

    @property
    def export_versions(self) -> dict[int, Path]:
        """Oldest first."""
        return {number: self.exports / str(number) for number in versions(self.exports)}

    @cached_property
    def export_path(self) -> Path:
        if not (found := self.export_versions):
            remedy = "Finish its training with --resume, or write one with `seqwright export`."
            raise UserError("The run has no export.", remedy, self.path)
        return found[max(found)]

    @property
    def export_bytes(self) -> int:
        return sum(file.stat().st_size for file in self.export_path.rglob("*") if file.is_file())

    def exported_decoding(self) -> dict[str, Any]:
        return read_part(self.export_path / DECODING_FILE, dict[str, Any])

    @cached_property
    def export(self) -> Export:
        return Export.load(self.export_path)

    def split(self, name: str) -> Split[Any]:
        path = self.path / "data" / f"{name}.jsonl"
        if not path.is_file():
            raise broken_part(path, "is missing")
        return Split(path, self.task.reader.example_type)

    def configured(self, settings: Settings, sections: Collection[str] = ("decoding",)) -> Config:
        """The run's config with the export's decoding, then `settings` from `sections`."""
        usual = type(self.config.data)()
        reset = usual.model_dump(include=set(usual.file_specific))
        config = adjust(self.config, self.exported_decoding() | reset, ["data", "decoding"])
        return adjust(config, settings, sections)

    def predictor(self, config: Config | None = None) -> Predictor[Any, Any, Any, Any]:
        """On the newest export, by default with the decoding that it was written with."""
        config = config or self.configured({})
        predictor = self.task.predictor(self.export, config, self.spec.vocabulary)
        predictor.split = self.split
        return predictor

    def learner(self, config: Config | None = None) -> Learner[Any]:
        """With the best weights."""
        learner = replace(self.spec, config=config or self.config).learner()
        self.checkpoints.load_best(learner.model)
        return learner

    def publish(self, learner: Learner[Any], serving: Serving, config: Config, base: Path) -> Path:
        """Write the next version of the SavedModel under `base`."""
        from seqwright.shared.export.writing import publish

        examples = self.split("dev").sample(EXPORT_TEST_EXAMPLES)
        inputs = self.spec.predictor(Export(serving.signatures)).export_test_inputs(examples)
        return publish(learner.model, serving, config.decoding, inputs, base)

    def finish(self, learner: Learner[Any], serving: Serving, history: History) -> None:
        """Export the final model into the run, and only then record that the run is complete."""
        say("Exporting, and trying the export in a fresh process.")
        self.publish(learner, serving, self.config, self.exports)
        self.checkpoints.record(history.model_copy(update={"published": True}))

    def adopt(self, learner: Learner[Any]) -> None:
        """Finish the run with weights that it did not train."""
        self.checkpoints.save_best(learner.model)
        history = History(steps=0, parameters=learner.model.count_params())
        self.finish(learner, learner.serving(), history)
