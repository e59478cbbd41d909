"""What an export of `ner` or `sentiment` could tell of a word that only one example has."""

import re
from collections import Counter

import keras
import numpy as np
import pytest
import tensorflow as tf

from seqwright.api.job import configure
from seqwright.shared.data.examples import Split
from seqwright.shared.errors import Origin
from seqwright.tasks import TASKS
from seqwright.tasks.ner.records import TaggedExample
from seqwright.tasks.ner.tags import Span
from seqwright.tasks.sentiment.records import Labelled

SMALL = {
    "ner": {"units": 4, "word_size": 4, "filters": 4, "shapes": 1},
    "sentiment": {"units": 4, "word_size": 4, "affixes": 512, "shapes": 1},
}
COMMON = ["Ada liked the tea", "Bo liked the cake", "Ada left the cake", "Bo left the tea"]


def example(task, text, number):
    origin, words = Origin("data", number), text.split()
    if task == "ner":
        return TaggedExample.of_tokens(words, [Span(0, 1, "PER")], False, origin)
    return Labelled(text, origin, "ab"[number % 2])


@pytest.fixture
def prepared(tmp_path):
    """The vocabulary, learner and only batch of data in which one example has the secret: often,
    as an abbreviation and a clitic, and in a duplicate row."""

    def prepare(name, secret, with_vectors=()):
        private = f"Ada left {secret} {secret} {secret}. {secret}. " + f"{secret[:3]}' " * 3
        texts = [*COMMON, private, private.upper()]
        task = TASKS[name]
        train = Split(tmp_path / "train.jsonl", task.reader.example_type)
        train.write(example(name, text, number) for number, text in enumerate(texts))
        config = configure(task, None, None, SMALL[name])
        vocabulary = task.builder.extend_vocabulary(None, train, config)
        vocabulary = task.builder.finalize_vocabulary(vocabulary, train, config)
        vocabulary = task.word_vectors.add_words(vocabulary, with_vectors, config)
        keras.utils.set_random_seed(0)
        learner = task.builder.learner(config, vocabulary)
        learner.fit_head(train)
        return vocabulary, learner, learner.batches(train).read(0)

    return prepare


@pytest.mark.parametrize("task", SMALL)
def test_training_cannot_tell_one_secret_from_another(task, prepared):
    (vocabulary, *one), (other_vocabulary, *other) = (prepared(task, x) for x in ("ждумя", "λφγπω"))
    assert vocabulary == other_vocabulary
    assert set(vocabulary.words.entries) == set(" ".join(COMMON).lower().split())
    np.testing.assert_equal(one[0].model.get_weights(), other[0].model.get_weights())
    np.testing.assert_equal(one[1], other[1])


@pytest.mark.parametrize("task", SMALL)
def test_a_secret_that_has_a_word_vector_reads_it_and_leaves_it_alone(task, prepared):
    vocabulary, learner, batch = prepared(task, "ждумя", ["absent", "ждумя", "tea"])
    assert vocabulary.words.entries[-2:] == ("absent", "ждумя")  # in the vectors' order
    assert len(vocabulary.words) - 1 in batch["words"]
    model = learner.model
    with tf.GradientTape(persistent=True) as tape:
        loss = learner.loss({name: tf.constant(ids) for name, ids in batch.items()}, ()).total
    moved = np.any(tf.convert_to_tensor(tape.gradient(loss, model.words.embeddings.value)), axis=1)
    assert moved[1:4].all() and not moved[-2:].any()
    if task == "ner":  # only the right answers of a softmax are pushed up
        pushed_up = tape.gradient(loss, model.guesser.heads[0].layers[-1].bias.value).numpy() < 0
        assert pushed_up.any() and not pushed_up[-2:].any()


def test_the_export_spells_out_only_words_that_recur(trained):
    run = trained("ner")
    texts = {example.text.lower() for example in run.split("train")}
    counts = Counter(word for text in texts for word in set(re.findall(r"\w+", text)))
    stored = b"".join(path.read_bytes() for path in run.export_path.rglob("*") if path.is_file())
    listed = {word: word.encode() in stored for word in counts if len(word) > 6 and word.isalpha()}
    assert {(counts[word] > 1, found) for word, found in listed.items()} == {
        (True, True),
        (False, False),
    }
