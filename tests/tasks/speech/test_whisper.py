"""Whisper on a tiny random checkpoint. `make test-hub` has the real one."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import seqwright
from seqwright.api.job import Job
from seqwright.shared.decoding.monotonic import first_frames
from seqwright.tasks.speech import whisper_search
from seqwright.tasks.speech.records import timed_words
from seqwright.tasks.speech.whisper_recognition import WhisperRecogniser

CHECKPOINT = Path(__file__).parents[2] / "shared/models/checkpoints/speech-whisper"
RANDOM = np.random.default_rng(0)


@pytest.fixture(scope="module")
def learner():
    job = Job.of("speech", settings={"max_steps": 0}, start_from=CHECKPOINT)
    return job.start.learner(job.start_spec)


def test_the_logits_are_those_of_transformers_with_and_without_the_cache(learner):
    theirs, model = json.loads((CHECKPOINT / "expected.json").read_bytes()), learner.model
    audio = np.float32([np.sin(np.arange(5000) ** 1.5 / 300) / 4 + 0.1])
    memories, ids = model.memories(model.encode(audio)), np.int32([theirs["ids"]])
    hidden, _, caches = model.decode(ids[:, :-1], [m.emptied() for m in memories], memories)
    last = model.decode(ids[:, -1:], caches, memories)[0]
    ours = model.logits(tf.stack([hidden[0, 0], last[0, 0]]))
    np.testing.assert_allclose(ours, theirs["logits"], atol=3e-4)


def test_a_long_recording_is_cut_in_its_pauses_streamed_or_whole(learner):
    samples = RANDOM.normal(0, 0.1, 56 * 16_000).astype("f")
    for second in (22, 50):
        samples[second * 16_000 :][:4000] = 0
    predictor = learner.predictor()
    recogniser = WhisperRecogniser(
        predictor.export, predictor.config.decoding, predictor.vocabulary
    )
    windows = list(recogniser._windows(0, np.array_split(samples, 97)))
    assert [window.start / 16_000 for window in windows] == [0, 22.12, 50.12]
    np.testing.assert_array_equal(np.concatenate([w.samples for w in windows]), samples)

    whole, silent = predictor.export.rows(
        "serving_default", audio=[samples, 0 * samples], lengths=[len(samples)] * 2
    )
    rows = recogniser._call(windows)
    parts = [timed_words(row, w.start / 16_000) for row, w in zip(rows, windows, strict=True)]
    assert timed_words(whole) == [*itertools.chain(*parts)] != []
    assert (silent["transcript"], timed_words(silent)) == (b"", [])


def test_a_wrong_language_and_too_many_hotwords_are_refused(learner):
    predictor = learner.predictor()
    for change, message in [({"language": "xx"}, "de, en"), ({"hotwords": "Zoë " * 300}, "tokens")]:
        decoding = predictor.config.decoding.model_copy(update=change)
        with pytest.raises(seqwright.UserError, match=message):
            WhisperRecogniser(predictor.export, decoding, predictor.vocabulary)


@pytest.mark.parametrize(
    ("tokens", "repeated"),
    [
        ([7] * 12, 0),
        ([7] * 13, 12),
        ([1, 2, 3] * 6, 0),
        ([9, *[1, 2, 3] * 7], 16),
        ([1, 2] * 9 + [3], 0),
    ],
)
def test_a_loop_is_told_from_a_few_repeats(tokens, repeated):
    history = [*range(-1, -300, -1), *tokens][-whisper_search._HISTORY :]
    assert whisper_search._repeated(tf.constant([history])).numpy() == [repeated]


@pytest.mark.parametrize(
    ("no_speech", "language", "log_prob", "tokens", "is_invented"),
    [
        (0.8, 0.1, -1.8, 40, True),  # noise
        (0.13, 0.23, -0.57, 6, True),  # music
        (0.13, 0.77, -0.29, 2, False),  # a lone word
        (0.3, 0.06, -1.1, 17, False),  # speech under noise
    ],
)
def test_text_without_speech_is_told_by_the_scores(
    no_speech, language, log_prob, tokens, is_invented
):
    opening = whisper_search.Opening(None, None, language, no_speech)
    assert whisper_search._is_invented(opening, log_prob, tokens <= 12, False) == is_invented


def test_the_monotonic_path_is_the_best_of_all():
    scores, frames, tokens = RANDOM.normal(size=(4, 8, 4)).astype("f"), [8, 6, 4, 1], [4, 2, 4, 1]
    found = first_frames(scores, tf.constant(frames), tf.constant(tokens)).numpy()
    for row, length, count, ours in zip(scores, frames, tokens, found, strict=True):
        options = [(0, *cuts) for cuts in itertools.combinations(range(1, length), count - 1)]
        totals = [
            row[range(length), np.searchsorted(o, range(length), "right") - 1].sum()
            for o in options
        ]
        assert tuple(ours[:count]) == options[np.argmax(totals)]


@pytest.mark.slow
def test_fine_tuning_lowers_the_loss_and_exports_what_serving_runs(tmp_path, unservable):
    folder = seqwright.tasks.TASKS["speech"].folder
    lines = (folder / "sample.tsv").read_text().splitlines(keepends=True)
    (tmp_path / "sample.tsv").write_text("".join(lines[:4]))
    for file in folder.glob("sample.*"):
        if file.suffix != ".tsv":
            (tmp_path / file.name).symlink_to(file)
    data = tmp_path / "sample.tsv"
    settings = {"learning_rate": 0.02, "checks": 1, "xla": "off", "shapes": 1, "language": "en"}
    run = seqwright.train(
        "speech",
        data,
        dev=data,
        test=data,
        settings=settings,
        start_from=CHECKPOINT,
        max_steps=20,
        out=tmp_path / "run",
    )
    assert run.history.curve[-1].loss < run.history.curve[0].loss - 0.1
    assert "wer" in run.metrics["start"]
    assert not unservable(run.export_path)
    with pytest.raises(seqwright.UserError, match="wav2vec2"):
        seqwright.align(run, run.task.example_input, "go")
