"""`--from`: converting, fine-tuning, and what is refused."""

import json
import re
import shutil
from unittest.mock import Mock

import huggingface_hub
import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import seqwright
from seqwright.shared.errors import Origin
from seqwright.shared.runs.folder import RunFolder
from seqwright.shared.training.step import TrainStep
from seqwright.tasks import TASKS
from seqwright.tasks.sentiment.pretrained import PretrainedLearner
from seqwright.tasks.sentiment.records import Labelled

QUICK = {"checks": 1, "xla": "off", "shapes": 1, "dev_examples": 4, "patience": 0}
DECODING = {"translation": {"length_limit": 0, "beam_width": 1}, "speech": {"beam_width": 1}}


@pytest.fixture
def altered(tiny, tmp_path):
    """A copy of a checkpoint with its weights changed by a function, and other config values."""

    def alter(name, change=None, **config):
        folder = shutil.copytree(tiny(name), tmp_path / name)
        if change:
            save_file(change(load_file(folder / "model.safetensors")), folder / "model.safetensors")
        stated = json.loads((folder / "config.json").read_bytes())
        (folder / "config.json").write_text(json.dumps(stated | config))
        return folder

    return alter


@pytest.fixture
def hub(tiny, tmp_path, monkeypatch):
    """Serves the tiny checkpoints as hf://tiny/NAME, and gives the cache of converted runs."""

    def download(name, **options):
        if not tiny(name.removeprefix("tiny/")).exists():
            raise ConnectionError
        return shutil.copytree(
            tiny(name.removeprefix("tiny/")), tmp_path / "abc123", dirs_exist_ok=True
        )

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "seqwright/converted-2"


@pytest.mark.slow
def test_predict_converts_a_hub_model_once_and_a_crash_leaves_nothing(cli, hub, monkeypatch):
    text, model = "Zoë 🙂 flew to 東京 " * 40, "hf://tiny/ner-bert"
    with monkeypatch.context() as patch:
        patch.setattr(RunFolder, "publish", Mock(side_effect=KeyboardInterrupt))
        assert cli("predict", model, text).exit_code == 130
    assert {entry.name for entry in hub.iterdir()} <= {".lock"}
    first, second = (cli("predict", model, text, "--json") for _ in range(2))
    assert "Exporting" in first.stderr and not second.stderr and first.stdout == second.stdout
    entities = json.loads(first.stdout)["entities"]
    assert entities[-1]["start"] > 600 and all(
        text[e["start"] : e["end"]] == e["text"] for e in entities
    )
    assert seqwright.load(model).manifest.start == f"{model}@abc123"
    assert "--data" in cli("evaluate", model).stderr
    assert seqwright.evaluate(model, "sample").baseline == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["ner-modernbert", "sentiment-roberta", "translation-flan", "speech-base"]
)
def test_fine_tuning_gives_an_ordinary_run_and_leaves_frozen_layers_alone(
    name, tiny, converted, unservable, tmp_path
):
    task = TASKS[name.partition("-")[0]]
    settings = QUICK | DECODING.get(task.name, {}) | {"frozen_layers": 1, "learning_rate": 0.01}
    run = seqwright.train(
        task.name,
        "sample",
        start_from=tiny(name),
        settings=settings,
        max_steps=30,
        out=tmp_path / "run",
    )
    losses = [point.loss for point in run.history.curve]
    assert np.mean(losses[-8:]) < np.mean(losses[:8])
    before, after = converted(task.name, tiny(name))[1].model, run.keras_model()
    shared = zip(after.weights, before.weights, strict=False)  # a classifier has gained a bag
    pairs = [(a, b) for a, b in shared if a.ndim > 1]
    assert all(np.array_equal(a, b) != a.trainable for a, b in pairs if a.shape == b.shape)
    assert sum(not a.trainable for a, _ in pairs) > 4
    if task.name == "speech":
        assert not after.encoder.features.trainable_weights
    assert unservable(run.export_path) == set()

    examples = run.split("train").sample(6)
    inputs = [e.path if task.name == "speech" else e.text for e in examples] + [""]
    together = [str(answer) for answer in run.answers(inputs)]
    assert together == [str(next(run.answers([each]))) for each in inputs]


@pytest.fixture
def at_first_step(monkeypatch, tmp_path):
    """The vocabulary and the model with which a training would begin."""

    class Stop(Exception):
        pass

    def stop(step, *rest):
        raise Stop(step._learner)

    def begin(task, data, start):
        monkeypatch.setattr(TrainStep, "__call__", stop)
        monkeypatch.setattr(PretrainedLearner, "fit_head", lambda *_: None)
        with pytest.raises(Stop) as stopped:
            seqwright.train(task, data, start_from=start, out=tmp_path / "run")
        return seqwright.load(tmp_path / "run").spec.vocabulary, stopped.value.args[0].model

    return begin


def test_old_labels_keep_their_weights_when_labels_are_added(at_first_step, tiny):
    vocabulary, model = at_first_step("sentiment", "sample", tiny("sentiment-bert"))
    assert vocabulary.labels[:3] == ("positive", "negative", "mixed")
    stored = load_file(tiny("sentiment-bert") / "model.safetensors")["classifier.weight"]
    np.testing.assert_array_equal(model.classify.kernel.numpy()[:, :3], stored.T)


def test_old_letters_keep_their_weights(at_first_step, tiny):
    vocabulary, model = at_first_step("speech", "sample", tiny("speech-large"))
    assert "".join(vocabulary.alphabet) == " otsgpdefhilnruwy"
    stored = load_file(tiny("speech-large") / "model.safetensors")["lm_head.weight"]
    np.testing.assert_array_equal(model.emit.kernel.numpy()[:, 1:7], stored[4:].T)


def test_an_earlier_tagger_keeps_its_words_tags_and_transitions(at_first_step, trained, write):
    rows = (f"Qux{n} B-AAA\nmet O\nAda B-PER\n\n" for n in range(80))
    earlier = trained("ner")
    vocabulary, model = at_first_step("ner", write("new.conll", "".join(rows)), earlier.path)
    old, tags = earlier.keras_model(), len(earlier.spec.vocabulary.tag_set.tags)
    assert vocabulary.tag_set.labels == (*earlier.spec.vocabulary.tag_set.labels, "AAA")
    words = old.words.embeddings.numpy()
    assert len(vocabulary.words) > len(words)
    np.testing.assert_array_equal(model.words.embeddings.numpy()[: len(words)], words)
    np.testing.assert_array_equal(model.emit.kernel.numpy()[:, :tags], old.emit.kernel)
    np.testing.assert_array_equal(model.crf.transitions[-1, :tags], old.crf.transitions[-1, :tags])


@pytest.mark.parametrize("task", ["sentiment", "lm", "dates", "translation", "speech"])
def test_a_run_on_the_same_data_starts_where_the_earlier_one_ended(at_first_step, trained, task):
    _, model = at_first_step(task, "sample", trained(task))
    for new, old in zip(
        model.trainable_weights, trained(task).keras_model().trainable_weights, strict=True
    ):
        np.testing.assert_array_equal(new, old)


def test_half_precision_shards_are_read(altered, converted, tiny):
    folder = altered("ner-bert")
    tensors = load_file(folder / "model.safetensors")
    (folder / "model.safetensors").unlink()
    shards = {name: f"part-{index % 2}.safetensors" for index, name in enumerate(tensors)}
    for shard in set(shards.values()):
        part = {
            name: tensors[name].astype(ml_dtypes.bfloat16)
            for name in tensors
            if shards[name] == shard
        }
        save_file(part, folder / shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    halved, whole = (converted("ner", source)[1].model for source in (folder, tiny("ner-bert")))
    np.testing.assert_allclose(halved.emit.kernel, whole.emit.kernel, rtol=0.01)


def without(name):
    return lambda tensors: {key: value for key, value in tensors.items() if name not in key}


@pytest.mark.parametrize(
    ("task", "change", "config", "message"),
    [
        ("ner", without("layer.1.output.dense.bias"), {}, "layer.1.output.dense.bias is missing"),
        ("ner", without("classifier"), {}, "classifier.weight is missing"),
        ("ner", lambda t: t | {"crf.weight": np.ones(1)}, {}, "no place, such as crf.weight"),
        ("ner", None, {"num_hidden_layers": 1}, "no place, such as encoder.layer.1"),
        ("ner", None, {"intermediate_size": 12}, "has not the size"),
        ("ner", None, {"hidden_act": "relu"}, "Supported: 'gelu'"),
        ("ner", None, {"model_type": "gpt2"}, "gpt2 model. ner starts from BERT, MiniLM"),
        ("speech", None, {}, "bert model. speech starts from wav2vec2"),
        ("sentiment", None, {}, "BertForTokenClassification, so it has no head for sentiment"),
    ],
)
def test_an_unfit_model_gives_one_message_and_no_run(
    cli, altered, tmp_path, task, change, config, message
):
    source, out = altered("ner-bert", change, **config), tmp_path / "run"
    result = cli("train", task, "--from", source, "--max-steps", 0, "--out", out)
    assert result.exit_code == 1 and message in result.stderr and not out.exists()


def test_pickles_no_network_and_other_mistakes(cli, altered, hub, trained, tmp_path):
    folder = altered("ner-bert")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    for options, message in [
        (["--from", folder], "no weights in safetensors form"),
        (["--from", "hf://tiny/none"], "Check the network"),
        (["--from", tmp_path / "none"], "no model here"),
        (["--from", trained("lm").path], "This is a lm run"),
        (["--from", trained("ner").path, "--set", "units=7"], "units is part of"),
        (["--max-steps", 0], "Name one with --from"),
    ]:
        assert (
            message
            in cli("train", "ner", "--data", "sample", *options, "--out", tmp_path / "r").stderr
        )


def test_a_long_text_is_learnt_whole_in_parts_that_share_its_weight(tiny, converted):
    learner = converted("sentiment", tiny("sentiment-bert"))[1]  # windows of 48 pieces
    batches = learner.batches([Labelled("a " * 1000, Origin(""), "mixed")])
    read = [batches.read(index) for index in range(batches.per_epoch)]
    assert max(batch["pieces"].shape[1] for batch in read) <= 2 * 48
    assert sum(np.count_nonzero(batch["pieces"]) for batch in read) == 1000
    assert sum(batch["weight"].sum() for batch in read) == pytest.approx(1)


@pytest.mark.slow
def test_a_language_model_is_fine_tuned_at_its_top_and_compared_in_bits(
    tiny, trained, tmp_path, unservable
):
    settings = {"frozen_layers": 1, "learning_rate": 0.01, "length": 8, "checks": 1, "xla": "off"}
    start = tiny("lm-llama")
    run = seqwright.train(
        "lm", "sample", start_from=start, settings=settings, max_steps=20, out=tmp_path / "run"
    )
    scores = {name: run.metrics[name]["bits_per_char"]["value"] for name in ("metrics", "start")}
    assert next(iter(run.metrics["metrics"])) == "bits_per_char"
    assert scores["metrics"] < scores["start"] and unservable(run.export_path) == set()
    stored, blocks = load_file(start / "model.safetensors"), run.keras_model().blocks
    kept = [
        np.array_equal(
            block.up.kernel.numpy().T, stored[f"model.layers.{depth}.mlp.up_proj.weight"]
        )
        for depth, block in enumerate(blocks)
    ]
    assert kept == [True, False]
    page = (
        seqwright.evaluate(trained("lm"), against=[run], out=tmp_path / "both").folder
        / "index.html"
    )
    assert f"{scores['metrics']:.2f}"[:-1] in page.read_text().partition("Against other runs")[2]


@pytest.mark.slow
def test_marian_is_fine_tuned_and_keeps_literals(tiny, tmp_path, unservable):
    settings = {
        "target_lang": "de",
        "checks": 1,
        "length_limit": 0,
        "xla": "off",
        "dev_examples": 4,
    }
    start, text = tiny("translation-marian"), "The old man sees %s in Łódź."
    run = seqwright.train(
        "translation",
        "sample",
        start_from=start,
        settings=settings,
        max_steps=20,
        out=tmp_path / "run",
    )
    assert run.history.curve[-1].loss < run.history.curve[0].loss
    assert re.findall("%s|Łódź", run.predict([text])[0]["translation"]) == ["%s", "Łódź"]
    assert unservable(run.export_path) == set()
