import pytest
import sacrebleu

from seqwright.shared.errors import Origin
from seqwright.tasks.captions.records import Caption, ImageExample
from seqwright.tasks.captions.scoring import score


def test_bleu_uses_all_references_without_case_or_punctuation():
    references = ("A dog runs on the grass.", "The brown dog runs fast!")
    example = ImageExample("a", Origin(""), references, "", "")
    ours = score([example], [Caption("a", "the brown dog runs on the road")])["bleu"].value
    plain = ["a dog runs on the grass", "the brown dog runs fast"]
    assert ours == pytest.approx(
        sacrebleu.sentence_bleu("the brown dog runs on the road", plain).score
    )


def test_a_bad_image_is_refused_and_the_others_are_answered(trained, write):
    run = trained("captions")
    good, cut = run.task.example_input, write("cut.png", b"\x89PNG\r\n\x1a\n broken")
    first, refused, last = run.predict([good, cut, good])
    assert "red" in first["caption"] and first == last and "damaged" in refused["error"]


def test_each_word_attends_to_the_whole_grid_and_no_more(trained):
    run = trained("captions")
    probes = run.predictor().export_test_inputs([])
    outputs = run.export.call("describe", beam_width=2, length_penalty=1.0, **probes)
    assert outputs["attention"].shape[2] == run.keras_model().side ** 2
    assert outputs["attention"].sum(axis=2) == pytest.approx(1, abs=1e-5)
    assert outputs["caption"][1] == b""
