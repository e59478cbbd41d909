"""The picture of one answer: the caption, and where each of its words looked."""

from collections.abc import Iterator

import numpy as np

from seqwright.shared.export.runtime import Export
from seqwright.shared.report.blocks import Gallery, Picture, Section
from seqwright.tasks.captions import images
from seqwright.tasks.captions.config import CaptionsDecoding
from seqwright.tasks.captions.predictor import CaptionsPredictor
from seqwright.tasks.captions.records import Caption

PIXELS = 128
ATTENTION_TITLE = "Where each word looked"
ATTENTION_TEXT = (
    "The bright parts are those that the decoder attended to as it chose the word. A cell "
    "of the grid also knows much of what surrounds it, so this is only a hint."
)


def explain(predictor: CaptionsPredictor, content: bytes, answer: Caption) -> Iterator[Section]:
    yield Section(answer.caption, f"It scores {answer.score:.2f}, and higher is better.")
    if predictor.config.model.attention_units:
        gallery = attention(predictor.export, content, predictor.config.decoding)
        yield Section(ATTENTION_TITLE, ATTENTION_TEXT, [gallery])


def attention(export: Export, content: bytes, decoding: CaptionsDecoding) -> Gallery:
    from PIL import Image

    outputs = export.call("describe", image=[content], **decoding.model_dump())
    image, pictures = images.upright(content, PIXELS), []
    for word, weights in zip(outputs["words"][0], outputs["attention"][0], strict=True):
        if word:
            light = (40 + 215 * weights / weights.max()).reshape(round(len(weights) ** 0.5), -1)
            mask = Image.fromarray(light.astype(np.uint8)).resize(
                image.size, Image.Resampling.BICUBIC
            )
            lit = Image.composite(image, Image.new("RGB", image.size), mask)
            pictures.append(Picture(images.as_jpeg(lit), word.decode()))
    return Gallery([Picture(images.as_jpeg(image)), *pictures])
