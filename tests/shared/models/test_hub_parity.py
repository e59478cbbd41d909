"""The same on real checkpoints. This downloads 4 GB, and needs the `peers` extra."""

import numpy as np
import pytest
import tensorflow as tf

from seqwright.shared.export.runtime import Export
from seqwright.shared.models.checkpoint import Checkpoint
from seqwright.shared.tokenizers.base import make_tokenizer
from seqwright.shared.tokenizers.reading import read_tokenizer
from seqwright.tasks import TASKS
from seqwright.tasks.speech import audio
from seqwright.tasks.translation.features import Tokenizer
from seqwright.tasks.translation.serving import shift_right

pytestmark = pytest.mark.hub

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


@pytest.fixture
def hf():
    torch = pytest.importorskip("torch")
    with torch.no_grad():
        yield pytest.importorskip("transformers")


@pytest.fixture
def texts(expected):
    # A run of one letter has equally likely cuts, among which rounding chooses.
    return [text.replace("x" * 101, "Lisbon" * 17) for text in expected("ner-bert")["texts"]]


@pytest.mark.parametrize(
    "name",
    [
        SST2,
        "dslim/bert-base-NER",
        "FacebookAI/xlm-roberta-base",
        "FacebookAI/roberta-base",
        "answerdotai/ModernBERT-base",
        "openai-community/gpt2",
        "HuggingFaceTB/SmolLM2-135M",
        "sentence-transformers/all-mpnet-base-v2",
        "sentence-transformers/all-MiniLM-L6-v2",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    ],
)
def test_token_ids(hf, texts, name):
    checkpoint = Checkpoint.find(f"hf://{name}")
    checkpoint.fetch()
    # The class that transformers 5 picks for SmolLM2 ignores the file's rule for digits.
    kind = hf.PreTrainedTokenizerFast if "SmolLM2" in name else hf.AutoTokenizer
    theirs = kind.from_pretrained(checkpoint.folder)(texts, add_special_tokens=False)
    assert (
        make_tokenizer(read_tokenizer(checkpoint))(tf.constant(texts)).to_list() == theirs.input_ids
    )


@pytest.mark.parametrize(("task", "name"), [("sentiment", SST2), ("ner", "dslim/bert-base-NER")])
def test_an_encoders_logits(hf, texts, converted, task, name):
    spec, learner = converted(task, f"hf://{name}")
    folder, model = Checkpoint.find(f"hf://{name}").folder, learner.model
    peer = getattr(hf, f"AutoModelFor{TASKS[task].heads[0].class_suffix}").from_pretrained(folder)
    for text in texts:
        inputs = hf.AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")
        pieces, theirs = (
            tf.constant(inputs.input_ids.numpy()[:, 1:-1] + 1, tf.int32),
            peer(**inputs).logits,
        )
        if task == "ner":
            places = list(map(spec.vocabulary.tag_set.tags.index, peer.config.id2label.values()))
            ours = model.piece_logits(pieces).numpy()[:, :, places]
        np.testing.assert_allclose(
            *((ours, theirs[:, 1:-1]) if task == "ner" else (model(pieces), theirs)), atol=1e-3
        )


@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small"])
def test_t5(hf, texts, converted, name):
    spec, learner = converted("translation", f"hf://{name}")
    folder = Checkpoint.find(f"hf://{name}").folder
    tokenizer, pieces = hf.AutoTokenizer.from_pretrained(folder), Tokenizer(spec.vocabulary)
    assert pieces.encode(tf.constant(texts)).to_list() == tokenizer(texts).input_ids
    source, target = (tokenizer(text, return_tensors="pt").input_ids.int() for text in texts[:2])
    theirs = hf.AutoModelForSeq2SeqLM.from_pretrained(folder)(source, labels=target.long()).logits
    ours, _ = learner.model(source.numpy(), shift_right(target.numpy(), 0))
    np.testing.assert_allclose(ours, theirs, atol=2e-3)


@pytest.mark.parametrize("name", ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M"])
def test_a_language_models_loss(hf, texts, converted, name):
    export = Export(converted("lm", f"hf://{name}")[1].serving().signatures)
    tokenizer = hf.AutoTokenizer.from_pretrained(name)
    texts = texts[:3]
    peer = hf.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    for text, row in zip(texts, export.rows("score", text=texts), strict=True):
        ids = tokenizer(tokenizer.eos_token + text, return_tensors="pt").input_ids
        assert -row["log_prob"] / row["length"] == pytest.approx(
            peer(ids, labels=ids).loss.item(), abs=1e-3
        )


def test_whisper(hf, converted):
    name, samples = "openai/whisper-tiny", audio.load(TASKS["speech"].example_input)[0]
    model, processor = (
        converted("speech", f"hf://{name}")[1].model,
        hf.AutoProcessor.from_pretrained(name),
    )
    ids = processor.tokenizer(" Hello there", return_tensors="pt").input_ids
    inputs = processor(samples, sampling_rate=16000, return_tensors="pt")
    theirs = hf.AutoModelForSpeechSeq2Seq.from_pretrained(name)(**inputs, decoder_input_ids=ids)
    memories = model.memories(model.encode(samples[None]))
    hidden, *_ = model.decode(ids.int().numpy(), [each.emptied() for each in memories], memories)
    np.testing.assert_allclose(model.logits(hidden[0]), theirs.logits[0], atol=5e-3)


def test_wav2vec2(hf, converted):
    name = "hf://facebook/wav2vec2-base-960h"
    samples, folder = audio.load(TASKS["speech"].example_input)[0], Checkpoint.find(name).folder
    ours, frames = converted("speech", name)[1].model(
        np.pad(samples, (0, 9000))[None], np.array([len(samples)])
    )
    inputs = hf.AutoFeatureExtractor.from_pretrained(folder)(
        samples, sampling_rate=16000, return_tensors="pt"
    )
    theirs = hf.AutoModelForCTC.from_pretrained(folder)(**inputs).logits[0].numpy()
    np.testing.assert_allclose(ours[0, : frames[0]], theirs[:, [0, *range(4, 32)]], atol=5e-3)
