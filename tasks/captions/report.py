"""The captioner's part of the report."""

from collections.abc import Iterator, Sequence

from seqwright.shared.report.blocks import Cell, Picture, ReportTable, Section
from seqwright.tasks.captions import images
from seqwright.tasks.captions.explain import ATTENTION_TEXT, ATTENTION_TITLE, PIXELS, attention
from seqwright.tasks.captions.records import words_of
from seqwright.tasks.captions.scoring import Scored, score

PICTURES_SHOWN, PICTURES_WITH_ATTENTION = 8, 4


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
        shown = [
            images.content_of(evaluation.examples[i]) for i in spread[:PICTURES_WITH_ATTENTION]
        ]
        maps = [attention(evaluation.export, each, evaluation.config.decoding) for each in shown]
        yield Section(ATTENTION_TITLE, ATTENTION_TEXT, maps)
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
