"""Token ids and logits against those of transformers, on tiny random models."""

from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import softmax

from seqwright import UserError
from seqwright.api.job import Job
from seqwright.shared.config.recipes import adjust
from seqwright.shared.export.runtime import Export
from seqwright.shared.tokenizers.base import make_tokenizer
from seqwright.tasks.ner.config import NerModel
from seqwright.tasks.ner.tags import to_spans
from seqwright.tasks.translation.features import Tokenizer
from seqwright.tasks.translation.serving import shift_right

ENCODERS = ["bert", "distilbert", "xlm-r", "roberta", "mpnet", "modernbert"]


def shifted(rows):
    """transformers' ids as `SlidingWindows` takes them."""
    return tf.ragged.constant([[each + 1 for each in row[1:-1]] for row in rows]).to_tensor()


@pytest.mark.parametrize("name", ENCODERS)
def test_a_classifier_from_raw_text(name, tiny, expected, converted):
    theirs, (spec, learner) = (
        expected(f"sentiment-{name}"),
        converted("sentiment", tiny(f"sentiment-{name}")),
    )
    ids = make_tokenizer(spec.backbone.tokenizer)(tf.constant(theirs["texts"])).to_list()
    assert ids == [row[1:-1] for row in theirs["ids"]]
    outputs = Export(learner.serving().signatures).call("serving_default", text=theirs["texts"])
    np.testing.assert_allclose(outputs["scores"][:3], softmax(theirs["logits"], axis=1), atol=2e-5)
    assert outputs["labels"][0].tolist() == [b"POSITIVE", b"NEGATIVE", b"mixed"]


@pytest.mark.parametrize("name", ENCODERS)
def test_a_tagger_finds_the_entities_that_the_likeliest_tags_spell(name, tiny, expected, converted):
    theirs, (spec, learner) = expected(f"ner-{name}"), converted("ner", tiny(f"ner-{name}"))
    ids = make_tokenizer(spec.backbone.tokenizer)(tf.constant(theirs["texts"])).to_list()
    assert ids == [row[1:-1] for row in theirs["ids"]]
    model, pieces = learner.model, shifted(theirs["ids"][:3])
    ours = model.piece_logits(pieces)
    places = [
        spec.vocabulary.tag_set.tags.index(t) for t in ["O", "B-PER", "I-PER", "I-LOC", "B-LOC"]
    ]
    for row, logits in zip(ours.numpy(), theirs["logits"], strict=True):
        np.testing.assert_allclose(row[: len(logits) - 2, places], logits[1:-1], atol=1e-4)

    # With the head's rows in any order, there are stray I tags to be read as conlleval does.
    for seed in range(4):
        logits = np.random.default_rng(seed).normal(size=(1, 30, 5)).astype("float32")
        emissions = model._let_insides_open(logits[:, :, [0, 1, 2, 2, 1, 4, 3, 3, 4]])
        path = [
            spec.vocabulary.tag_set.tags[tag] for tag in model.crf(emissions, np.array([30]))[0]
        ]
        likeliest = np.array(["O", "B-PER", "I-PER", "I-LOC", "B-LOC"])[logits[0].argmax(axis=1)]
        assert to_spans(path) == to_spans(likeliest.tolist())


@pytest.mark.parametrize("name", ENCODERS)
def test_training_sees_the_network_that_the_export_runs(name, tiny, expected, converted):
    spec, packed = converted("ner", tiny(f"ner-{name}"))
    without_dropout = spec.config.model_copy(update={"model": NerModel(dropout=0)})
    padded = replace(spec, config=without_dropout).learner()
    padded.model.set_weights(packed.model.get_weights())
    pieces = shifted(expected(f"ner-{name}")["ids"])
    ours, theirs = padded.model.piece_logits(pieces, True), packed.model.piece_logits(pieces)
    np.testing.assert_allclose(ours[pieces > 0], theirs[pieces > 0], atol=1e-4)


def test_a_long_row_is_read_in_windows_as_each_would_be_alone(tiny, converted):
    encoder = converted("ner", tiny("ner-bert"))[1].model.encoder  # 48 pieces, 12 of them shared
    pieces = np.random.default_rng(0).integers(6, 90, (2, 100)).astype("int32")
    pieces[1, 50:] = 0

    def read(method, rows):
        size = [16] if method == encoder.per_piece else []
        return method(
            tf.constant(rows), lambda hidden, _: hidden if size else hidden[:, 0], *size
        ).numpy()

    windows = [pieces[:1, start : start + 48] for start in (0, 36, 72)]
    one, two, three = (read(encoder.per_piece, window)[0] for window in windows)
    whole = read(encoder.per_piece, pieces)
    np.testing.assert_allclose(whole[0], [*one[:42], *two[6:42], *three[6:]], atol=1e-5)
    np.testing.assert_allclose(
        whole[1, :50], read(encoder.per_piece, pieces[1:, :50])[0], atol=1e-5
    )
    mean = np.average([read(encoder.per_text, w)[0] for w in windows], 0, [48, 48, 28])
    np.testing.assert_allclose(read(encoder.per_text, pieces)[0], mean, atol=1e-5)


@pytest.mark.parametrize("name", ["translation-t5", "translation-flan"])
def test_t5_at_once_and_step_by_step(name, tiny, expected, converted):
    theirs, (spec, learner) = expected(name), converted("translation", tiny(name))
    ids = Tokenizer(spec.vocabulary).encode(tf.constant(theirs["texts"]))
    # The second text has a combining accent, which real T5s compose and this toy does not.
    assert ids.to_list()[:1] + ids.to_list()[2:] == theirs["ids"][:1] + theirs["ids"][2:]
    source, previous = tf.constant([theirs["ids"][1] + [0, 0]]), shift_right(ids[:1].to_tensor(), 0)
    np.testing.assert_allclose(learner.model(source, previous)[0][0], theirs["logits"], atol=2e-4)
    state, context = learner.model.encode(source)
    for last, wanted in zip(previous[0], theirs["logits"], strict=True):
        logits, state = learner.model.step(last[None], state, context)
        np.testing.assert_allclose(logits[0], wanted, atol=2e-4)


def test_marian_at_once_and_step_by_step(tiny, expected):
    theirs, settings = expected("translation-marian"), {"max_steps": 0, "target_lang": "de"}
    job = Job.of("translation", settings=settings, start_from=tiny("translation-marian"))
    vocabulary, model = job.start_spec.vocabulary, job.start.learner(job.start_spec).model
    swapped = np.array([vocabulary.size - 1, *range(1, vocabulary.size - 1), 0])
    tokenizer, wanted = Tokenizer(vocabulary), np.array(theirs["logits"])[:, swapped]
    source = tokenizer.encode_sources(tf.constant([theirs["source"]])).to_tensor()
    target = tokenizer.encode(tf.constant([theirs["target"]])).to_tensor()
    assert swapped[source[0]].tolist() == theirs["ids"]
    assert swapped[target[0]].tolist() == theirs["labels"]
    assert tokenizer.decode(target).numpy().tolist() == [theirs["target"].encode()]
    source, previous = tf.pad(source, [[0, 0], [0, 2]]), shift_right(target, 0)
    np.testing.assert_allclose(model(source, previous)[0][0], wanted, atol=2e-4)
    state, context = model.encode(source)
    for last, row in zip(previous[0], wanted, strict=True):
        logits, state = model.step(last[None], state, context)
        np.testing.assert_allclose(logits[0], row, atol=2e-4)


def test_a_marian_of_several_languages_needs_to_be_told_one(tiny, converted):
    with pytest.raises(UserError, match=r"deu, nld\. Choose with --target-lang"):
        converted("translation", tiny("translation-marian"))


@pytest.mark.parametrize("name", ["lm-gpt2", "lm-llama"])
def test_a_language_model_from_raw_text_and_past_its_window(name, tiny, expected, converted):
    theirs, (spec, learner) = expected(name), converted("lm", tiny(name))
    texts, export = theirs["texts"], Export(learner.serving().signatures)
    assert make_tokenizer(spec.backbone.tokenizer)(tf.constant(texts)).to_list() == theirs["ids"]
    assert min(map(len, theirs["ids"])) < 4 and max(map(len, theirs["ids"])) > 32
    for ours, wanted in zip(export.rows("score", text=texts), theirs["log_probs"], strict=True):
        np.testing.assert_allclose(ours["token_log_probs"][: len(wanted)], wanted, atol=2e-4)

    def predictor(**settings):
        return replace(spec, config=adjust(spec.config, settings, ["decoding"])).predictor(export)

    greedy = predictor(temperature=0, length=12).predict(texts)
    assert [answer.continuation for answer in greedy] == theirs["greedy"]
    # Random bytes make broken and half-written characters.
    sampling = predictor(temperature=1.5, top_p=0.95, length=70)
    for text, answer in zip(texts[:2], sampling.predict(texts[:2]), strict=True):
        pieces = list(sampling.stream(text))
        assert "".join(pieces) == answer.continuation and len(pieces) > 2


@pytest.mark.parametrize("name", ["speech-base", "speech-large"])
def test_wav2vec2_whatever_its_padding_holds(name, tiny, expected, converted):
    spec, learner = converted("speech", tiny(name))
    audio = (np.sin(np.arange(5000) ** 1.5 / 300) / 4 + 0.1).astype("float32")
    logits, frames = learner.model(
        np.pad(audio, (0, 3000), constant_values=0.9)[None], np.array([5000])
    )
    theirs = np.array(expected(name)["logits"])[:, [0, 4, 5, 6, 7, 8, 9]]
    np.testing.assert_allclose(logits[0, : frames[0]], theirs, atol=2e-4)
    assert spec.vocabulary.alphabet == ("", " ", *"otsgp")
