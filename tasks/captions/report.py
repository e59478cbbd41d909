"""The captioner's part of the report."""

from collections.abc import Iterator, Sequence

import numpy as np

from seqwright.shared.report.blocks import Cell, Gallery, Picture, ReportTable, Section
from seqwright.tasks.captions import images
from seqwright.tasks.captions.records import words_of
from seqwright.tasks.captions.scoring import Scored, score

PICTURES_SHOWN, PICTURES_WITH_ATTENTION, PIXELS = 8, 4, 128


def sections(evaluation: Scored) -> Iterator[Section]:
    answers = evaluation.predictions
    chrf = score(evaluation.examples, answers)["chrf"]
    ranked = sorted(range(len(answers)), key=lambda index: -chrf.subset([index]).value)
    spread = ranked[:: -(-len(ranked) // PICTURES_SHOWN)]
    known = {(*words_of(caption),) for example in evaluation.train for caption in example.captions}
    copied = sum((*words_of(answer.caption),) in known for answer in answers)
    yield Section(
        "Pictures",
        f"An even sample, from the best match to a poor one. The {len(answers):,} captions that "
        f"the model wrote are {len({answer.caption for answer in answers}):,} different ones, and "
        f"{copied:,} of them stand word for word in the training data.",
        [_table(evaluation, spread)],
    )
    if evaluation.config.model.attention_units:
        yield Section(
            "Where each word looked",
            "The bright parts are those that the decoder attended to as it chose the word. A cell "
            "of the grid also knows much of what surrounds it, so this is only a hint.",
            [_attention(evaluation, index) for index in spread[:PICTURES_WITH_ATTENTION]],
        )
    text = "The captions that have least in common with any that people wrote."
    yield Section("Worst captions", text, [_table(evaluation, ranked[::-1][:PICTURES_SHOWN])])


def _table(evaluation: Scored, indices: Sequence[int]) -> ReportTable:
    rows: list[list[Cell]] = []
    for index in indices:
        example = evaluation.examples[index]
        picture = Picture(images.as_jpeg(images.upright(images.content_of(example), PIXELS)))
        rows.append(
            [picture, evaluation.predictions[index].caption, "\n".join(example.captions[:5])]
        )
    return ReportTable(["Image", "The model's caption", "Expected"], rows)


def _attention(evaluation: Scored, index: int) -> Gallery:
    from PIL import Image

    content = images.content_of(evaluation.examples[index])
    settings = evaluation.config.decoding.model_dump()
    outputs = evaluation.export.call("describe", image=[content], **settings)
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
