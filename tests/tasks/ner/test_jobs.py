"""Training on from a run, the audit, and the tuning of recall."""

import numpy as np
import pytest

import seqwright
from seqwright.shared.export.runtime import Export


@pytest.mark.slow
def test_a_file_with_only_a_new_label_does_not_unteach_the_old(trained, tiny_settings, tmp_path):
    """Its people are not marked, and so must not be learnt as no entity."""
    earlier = trained("ner")
    people = sorted(
        {e.text[a:b] for e in earlier.split("train") for a, b, y in e.spans if y == "PER"}
    )
    rows = [
        {
            "text": (text := f"{name} bought a {thing}."),
            "spans": [[len(text) - len(thing) - 1, len(text) - 1, "ITEM"]],
        }
        for name in people[:20]
        for thing in ("kettle", "lamp", "bicycle")
    ]
    run = seqwright.train(
        "ner", rows, start_from=earlier, settings=tiny_settings("ner"), out=tmp_path / "run"
    )
    found = run.predict([f"{people[0]} bought a lamp."])[0]["entities"]
    assert [(e["text"], e["label"]) for e in found] == [(people[0], "PER"), ("lamp", "ITEM")]
    old_test, scorer = list(earlier.split("test")), run.task.scorer
    before, after = (
        scorer.score(old_test, x.predictor().predict_examples(old_test))["f1"].value
        for x in (earlier, run)
    )
    assert after > before - 2


@pytest.mark.slow
def test_the_audit_finds_entities_that_were_left_out(trained, tiny_settings):
    examples = [e for e in trained("ner").split("train") if e.spans]
    rows = [
        {"text": e.text, "spans": list(e.spans[number % 60 == 0 :])}
        for number, e in enumerate(examples)
    ]
    spoilt = {row["text"] for row in rows[::60]}
    suspects = seqwright.audit("ner", rows, settings=tiny_settings("ner") | {"min_steps": 300})
    assert len(spoilt & {each["text"] for each in suspects[: 2 * len(spoilt)]}) >= 0.8 * len(spoilt)


def test_a_tagger_that_misses_names_is_made_to_mark_more(trained):
    run = trained("ner")
    learner, dev = run.learner(), list(run.split("dev"))
    predictor, bias = (
        run.spec.predictor(Export(learner.serving().signatures)),
        learner.model.emit.bias,
    )

    def f1():
        return run.task.scorer.score(dev, predictor.predict_examples(dev))["f1"].value

    tuned, best = bias.numpy(), f1()
    learner.on_train_end(dev, is_trained=True)
    assert bias.numpy().tobytes() == tuned.tobytes()  # as a resumed run may do it twice
    while (lowered := f1()) > best / 2:
        bias.assign_add(np.eye(len(tuned))[0])
    learner.on_train_end(dev, is_trained=True)
    assert f1() > lowered
