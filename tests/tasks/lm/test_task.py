import math

import pytest

from seqwright.shared.contract import Evaluation
from seqwright.shared.errors import Origin
from seqwright.tasks.lm.records import Passage, PassageLoss
from seqwright.tasks.lm.report import copied_percentages
from seqwright.tasks.lm.scoring import score


@pytest.fixture
def run(trained):
    return trained("lm")


def test_evaluation_scores_every_token_of_the_split_exactly_once(run):
    text = (run.task.folder / "sample.txt").read_text()
    passages = list(run.split("test"))
    surprises = run.predictor().predict_examples(passages)
    assert sum(surprise.tokens for surprise in surprises) == len(text) - int(0.9 * len(text))

    whole = run.export.call("score", text=[text])["token_log_probs"][0]
    expected = -whole[int(0.9 * len(text)) :].mean()
    assert run.metrics["metrics"]["loss"]["value"] == pytest.approx(expected, rel=1e-3)


def test_the_three_scores_worked_by_hand():
    metrics = score([Passage("two word", Origin(""))], [PassageLoss("", 2 * math.log(16), 2)])
    assert [metric.value for metric in metrics.values()] == pytest.approx([math.log(16), 1, 16])


def test_sampling_obeys_its_settings(run):
    def sampled(**settings):
        return run.predict(["☃ One"], settings)[0]

    several = sampled(samples=3, seed=5, length=40)
    assert len(several["continuation"]) == 40
    assert several["more"] == [sampled(seed=seed, length=40)["continuation"] for seed in (6, 7)]
    assert len({several["continuation"], *several["more"]}) == 3
    assert sampled(top_k=1, seed=1) == sampled(top_p=1e-6, seed=2) == sampled(temperature=0)
    assert sampled(length=0)["continuation"] == ""


def test_next_tokens_agree_with_the_score(run):
    ranked = run.export.call("next_tokens", text=["the mil"], count=999)
    best = ranked["tokens"][0, 0].decode()
    scored = run.export.call("score", text=["the mil" + best])["token_log_probs"][0, -1]
    assert ranked["probabilities"][0, 0] == pytest.approx(math.exp(scored), rel=1e-4)
    assert ranked["probabilities"].sum() == pytest.approx(1, abs=1e-4)


def test_the_copied_share_counts_characters_in_long_matches(run):
    train = [Passage("abcdefghijklmnopqrstuvwxyz", Origin(""))]
    evaluation = Evaluation(run.predictor(), train, [], [], False, None)
    groups = [["bcdefghijklmnopqrstuv" + "0" * 21], ["abcdefghij" * 3]]
    assert copied_percentages(evaluation, groups) == [50, 0]


def test_the_stream_joins_to_the_continuation_from_python_and_in_the_terminal(run, cli):
    settings = {"length": 90, "seed": 3}
    pieces, (answer,) = list(run.stream("The", settings)), run.predict(["The"], settings)
    assert "".join(pieces) == answer["continuation"] and len(pieces) > 2
    printed = cli("predict", run.path, "The", "--set=length=90", "--set=seed=3").stdout
    assert printed == f"The{answer['continuation']}\n"
