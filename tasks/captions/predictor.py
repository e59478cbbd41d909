"""From image files to captions through the export, holding only a few images at a time."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from seqwright.shared.contract import Answer, FilePredictor, Refusal
from seqwright.shared.data.examples import chunks
from seqwright.shared.data.records import folder_of
from seqwright.shared.data.rows import Row
from seqwright.shared.data.tables import Table
from seqwright.shared.export.runtime import Export, Outputs
from seqwright.tasks.captions import images, reading
from seqwright.tasks.captions.config import CaptionsConfig
from seqwright.tasks.captions.records import Caption, CaptionsVocabulary, ImageExample

SAMPLE_IMAGE = str(Path(__file__).with_name("sample.png"))
BATCH_SIZE = 16


class CaptionsPredictor(FilePredictor[CaptionsConfig, ImageExample, CaptionsVocabulary, Caption]):
    answer_type = Caption
    input_columns = reading.IMAGE_NAMES
    suffixes = images.SUFFIXES
    size_unit = "megapixels"
    request_bounds: ClassVar = {"beam_width": (1, 16)}

    def predict(self, files: Sequence[str | bytes]) -> list[Answer]:
        answers: list[Answer] = []
        for chunk in chunks(files, BATCH_SIZE):
            contents, reasons = zip(*map(_try_load, chunk), strict=True)
            for file, reason, row in zip(chunk, reasons, self._describe(contents), strict=True):
                name = file if isinstance(file, str) else ""
                if reason or row is None:
                    answers.append(Refusal(name, reason or "TensorFlow cannot decode it"))
                else:
                    answers.append(_answer(name, row))
        return answers

    def predict_examples(self, examples: Sequence[ImageExample]) -> list[Caption]:
        answers = []
        for chunk in chunks(examples, BATCH_SIZE):
            rows = self._describe(list(map(images.content_of, chunk)))
            for example, row in zip(chunk, rows, strict=True):
                answers.append(_answer(example.text, row) if row else Caption(example.text, ""))
        return answers

    def export_test_inputs(self, examples: Sequence[ImageExample]) -> Mapping[str, Any]:
        return {"image": [*map(images.content_of, examples), images.read(SAMPLE_IMAGE), b""]}

    def encode_array(self, array: object) -> bytes:
        return images.as_png(array)

    @classmethod
    def input_size(cls, given: str | bytes | np.ndarray, limit: float) -> float:
        return images.count_pixels(given) / 1e6 if isinstance(given, bytes) else 0

    @classmethod
    def cell_reader(cls, table: Table, column: int) -> Callable[[Row], str]:
        find = reading.image_finder(table.source)

        def source(row: Row) -> str:
            try:
                return (name := row[column].strip()) and find(name)
            except images.UnusableImage:  # it is then refused as missing
                return str(folder_of(table.source) / name)

        return source

    def _describe(self, contents: Sequence[bytes]) -> list[Outputs | None]:
        return call_on_each(self.export, "describe", contents, **self.config.decoding.model_dump())


def call_on_each(
    export: Export, signature: str, contents: Sequence[bytes], **settings: Any
) -> list[Outputs | None]:
    """Call a signature on a batch of images, with None for each that TensorFlow cannot decode.

    Such a file may fail its whole batch, which is then retried one image at a time.
    """
    import tensorflow as tf

    try:
        outputs = export.call(signature, image=contents, **settings)
    except tf.errors.InvalidArgumentError:
        if len(contents) == 1:
            return [None]
        return [call_on_each(export, signature, [each], **settings)[0] for each in contents]
    rows = [{name: values[row] for name, values in outputs.items()} for row in range(len(contents))]
    pairs = zip(contents, rows, strict=True)
    return [None if content and row.get("reason") else row for content, row in pairs]


def _try_load(file: str | bytes) -> tuple[bytes, str]:
    try:
        return (images.load(file) if file.strip() else b""), ""
    except images.UnusableImage as reason:
        return b"", str(reason)


def _answer(name: str, row: Outputs) -> Caption:
    return Caption(name, row["caption"].decode(), round(float(row["score"]), 6))
