"""Opening an ONNX folder, with our own copy of the module that it holds."""

from pathlib import Path
from typing import Any

from seqwright.shared.errors import UserError
from seqwright.shared.export.runtime import Export


class OnnxExport(Export):
    """It has none of a SavedModel's signatures. A task's `onnx_predictor` calls `model`."""

    def __init__(self, folder: Path) -> None:
        super().__init__({})
        from seqwright.shared.onnx import inference

        try:
            self.model: Any = inference.load(folder)
        except Exception as error:  # damage shows as any of a dozen types
            cause = f"The ONNX model cannot be loaded ({type(error).__name__})."
            raise UserError(cause, "Export it from its run again.", folder) from error
