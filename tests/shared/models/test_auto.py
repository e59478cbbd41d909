"""`--from auto`, and what any pretrained start does for the classifier."""

import json
import shutil

import huggingface_hub
import numpy as np
import pytest
from scipy.special import expit

import seqwright
from seqwright.shared.export.runtime import Export
from seqwright.shared.models.candidates import english_share, shortlist
from seqwright.shared.models.checkpoint import Checkpoint
from seqwright.shared.models.sentence_embedding import SentenceEmbedding, read_sentence_embedding


def test_the_language_and_the_time_narrow_the_candidates():
    english = [
        "My card has not arrived yet, where is it?",
        "ok",
        "Why was I charged twice for this?",
    ]
    assert english_share(english) == 1
    assert (
        0.2 < english_share([*english, "Meine Karte ist noch nicht angekommen, wo ist sie?"]) < 0.8
    )
    assert shortlist("token", True, 1e6, 30)[0].name.endswith("xlm-roberta-base")
    (only,) = shortlist("sentence", False, 1e9, 1)
    assert only.name.endswith("all-MiniLM-L6-v2")


@pytest.mark.slow
def test_auto_takes_the_winner_of_a_trial_and_keeps_it_for_resume(
    tiny, tmp_path, monkeypatch, cli, unservable
):
    """The larger candidate reads nothing but unknown tokens, and so has to lose."""
    asked = []

    def download(name, **options):
        asked.append(name)
        folder = shutil.copytree(tiny("ner-mpnet"), tmp_path / name / "abc123", dirs_exist_ok=True)
        if "mpnet" in name:
            whole = json.loads((folder / "tokenizer.json").read_bytes())
            vocab = whole["model"]["vocab"]
            whole["model"]["vocab"] = {p if p[0] in "<[" else f"ж{i}": i for p, i in vocab.items()}
            (folder / "tokenizer.json").write_text(json.dumps(whole))
        return folder

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    words = [
        "train",
        "sentiment",
        "--data=sample",
        "--from=auto",
        f"--out={tmp_path / 'run'}",
        "--resume",
    ]
    words += ["--set=xla=off", "--set=learning_rate=1e-9"]
    first = cli(*words)
    assert "440 MB" in first.stderr and "lowest held-out loss" in first.stderr

    run = seqwright.load(tmp_path / "run")
    assert run.manifest.start == "hf://sentence-transformers/all-MiniLM-L6-v2@abc123"
    history = run.history  # training gained nothing, so it ended at its first check
    assert (history.best.step, len(history.checks), history.steps) == (0, 2, history.checks[1].step)
    assert history.cross_validation.value > 50 and run.metrics["metrics"]["accuracy"]["value"] > 50
    assert 0 < history.trained_parameters < history.parameters and not run.metrics["start"]
    assert unservable(run.export_path) == set()

    asked.clear()
    assert "trained already" in cli(*words).stderr
    assert set(asked) == {"sentence-transformers/all-MiniLM-L6-v2"}


@pytest.fixture
def with_files(tiny, tmp_path):
    def add(name, files):
        folder = shutil.copytree(tiny(name), tmp_path / name)
        for file, fields in files.items():
            (path := folder / file).parent.mkdir(exist_ok=True)
            path.write_text(
                json.dumps((json.loads(path.read_bytes()) if path.exists() else {}) | fields)
            )
        return folder

    return add


def test_a_sentence_transformers_pooling_and_prompt_are_applied(with_files, expected, converted):
    folder = with_files(
        "ner-bert",
        {
            "1_Pooling/config.json": {
                "pooling_mode_cls_token": True,
                "pooling_mode_mean_tokens": False,
            },
            "config_sentence_transformers.json": {"prompts": {"query": "Ada ", "passage": "no"}},
            "sentence_bert_config.json": {"max_seq_length": 40},
        },
    )
    assert read_sentence_embedding(Checkpoint.find(folder)) == SentenceEmbedding(
        "cls", "Ada ", 40, True
    )
    job = seqwright.api.job.Job.of("sentiment", "sample", start_from=folder)
    learner, ids = job.start.learner(job.start_spec), expected("ner-bert")["ids"][0]
    hidden = learner.model.encoder.network(np.array([ids]), np.array([len(ids)]))[0, 0]
    ours = learner._embed.call("embed", text=["Okafor flew to Lisbon."])["embedding"][0]
    np.testing.assert_allclose(ours, hidden / np.linalg.norm(hidden), atol=1e-5)


def test_a_multi_label_checkpoint_gives_the_sigmoids_of_its_logits(with_files, expected, converted):
    folder = with_files(
        "sentiment-roberta", {"config.json": {"problem_type": "multi_label_classification"}}
    )
    (spec, learner), theirs = converted("sentiment", folder), expected("sentiment-roberta")
    answers = spec.predictor(Export(learner.serving().signatures)).predict(theirs["texts"][:3])
    np.testing.assert_allclose(
        [[*a.scores.values()] for a in answers], expit(theirs["logits"]), atol=2e-5
    )
    assert [len(a.labels) for a in answers] == np.sum(np.array(theirs["logits"]) > 0, 1).tolist()
