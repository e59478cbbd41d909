"""From image files to captions through the export, holding only a few images at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

from seqwright.shared.contract import Answer, Refusal
from seqwright.shared.data.examples import chunks
from seqwright.shared.export.calling import Export, Outputs
from seqwright.tasks.captions import images
from seqwright.tasks.captions.config import CaptionsDecoding
from seqwright.tasks.captions.records import Captioned, Described

AT_ONCE = 16


def caption_files(
    export: Export, files: Sequence[str], decoding: CaptionsDecoding
) -> Iterator[Answer]:
    for names in chunks(files, AT_ONCE):
        contents, reasons = zip(*map(_opened, names), strict=True)
        rows = call_on_each(export, "describe", contents, **decoding.model_dump())
        for name, reason, row in zip(names, reasons, rows, strict=True):
            if reason or row is None:
                yield Refusal(name, reason or "TensorFlow cannot decode it")
            else:
                yield _answer(name, row)


def caption_examples(
    export: Export, examples: Sequence[Described], decoding: CaptionsDecoding
) -> Iterator[Captioned]:
    for chunk in chunks(examples, AT_ONCE):
        contents = list(map(images.content_of, chunk))
        rows = call_on_each(export, "describe", contents, **decoding.model_dump())
        for example, row in zip(chunk, rows, strict=True):
            yield _answer(example.text, row) if row else Captioned(example.text, "")


def call_on_each(
    export: Export, signature: str, contents: Sequence[bytes], **settings: Any
) -> list[Outputs | None]:
    """None for a file that Pillow takes and TensorFlow does not, which may fail its batch."""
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


def _opened(name: str) -> tuple[bytes, str]:
    try:
        return (images.load(name) if name.strip() else b""), ""
    except images.UnusableImage as reason:
        return b"", str(reason)


def _answer(name: str, row: Outputs) -> Captioned:
    return Captioned(name, row["caption"].decode(), round(float(row["score"]), 6))
