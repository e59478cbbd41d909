import json
import shutil
from pathlib import Path

import jiwer
import numpy as np
import pytest
import soundfile

import seqwright
from seqwright.tasks.speech import audio
from seqwright.tasks.speech.augmenting import AugmentedBatches
from seqwright.tasks.speech.config import SpeechModel


@pytest.fixture
def run(trained):
    return trained("speech")


def test_wer_and_cer_are_jiwers_of_the_bare_export_even_with_the_lm_on(run, tmp_path):
    clips = list(run.split("test"))
    waveforms = list(map(audio.samples_of, clips))
    rows = run.export.rows("serving_default", audio=waveforms, lengths=list(map(len, waveforms)))
    pair = [c.transcript for c in clips], [row["transcript"].decode() for row in rows]
    scores = seqwright.evaluate(run, settings={"lm": True}, out=tmp_path)
    assert scores.metrics["wer"].value == pytest.approx(100 * jiwer.wer(*pair))
    assert scores.metrics["cer"].value == pytest.approx(100 * jiwer.cer(*pair))
    assert scores.metrics["wer_with_lm"].value < scores.baseline["wer"].value / 2
    page = (tmp_path / "index.html").read_text()
    assert "None of these speakers was heard" in page


def test_a_run_can_be_evaluated_when_its_recordings_are_gone(run, tmp_path):
    data = shutil.copytree(run.task.folder, tmp_path / "data") / "sample.tsv"
    settings = {"units": 8, "layers": 1, "filters": 4, "shapes": 1, "checks": 1, "beam_width": 1}
    own = seqwright.train("speech", data, settings=settings, max_steps=1, out=tmp_path / "run")
    before = own.metrics
    shutil.rmtree(data.parent)
    page = (seqwright.evaluate(own.path).folder / "index.html").read_text()
    assert own.metrics == before and "data:audio/flac;base64,ZkxhQ" in page


def test_silence_and_faint_noise_give_no_words_and_a_bad_file_its_reason(run, tmp_path, write, cli):
    quiet = {"zero": np.zeros(400_000), "empty": np.zeros(0), "offset": np.full(9000, 0.1)}
    quiet["hiss"] = np.random.default_rng(0).normal(0, 0.002, 48_000)
    for name, samples in quiet.items():
        soundfile.write(tmp_path / f"{name}.wav", samples, 16000)
    files = [tmp_path / f"{name}.wav" for name in quiet]
    files += [write("bad.mp3", "junk"), tmp_path / "gone.wav", run.task.example_input]
    answers = list(map(json.loads, cli("predict", run.path, *files, "--json").stdout.splitlines()))
    assert [answer["file"] for answer in answers] == list(map(str, files))
    assert [(a["transcript"], a["words"]) for a in answers[:4]] == [("", [])] * 4
    assert [a["error"] for a in answers[4:6]] == [
        "it is damaged, or not audio",
        "there is no such file",
    ]
    assert [word["word"] for word in answers[6]["words"]] == answers[6]["transcript"].split() != []


def test_a_manifest_is_answered_row_by_row_with_its_times(run, cli, tmp_path):
    cli(
        "predict",
        run.path,
        "--input",
        run.task.folder / "sample.tsv",
        "--output",
        tmp_path / "a.tsv",
    )
    header, *rows = (line.split("\t") for line in (tmp_path / "a.tsv").read_text().splitlines())
    said = [row[header.index("transcript")].lower().rstrip(".") for row in rows]
    assert jiwer.cer(said, [row[header.index("predicted_transcript")] for row in rows]) < 0.3


def test_subtitles_are_for_one_recording_and_never_replace_it(run, cli, tmp_path):
    file = shutil.copy(run.task.example_input, tmp_path / "a.flac")
    assert cli("predict", run.path, file, "--output", tmp_path / "a.srt").exit_code == 0
    assert (tmp_path / "a.srt").read_text().startswith("1\n00:00:00,")
    assert (
        "one input" in cli("predict", run.path, file, file, "--output", tmp_path / "a.vtt").stderr
    )
    recording = file.read_bytes()
    assert cli("predict", run.path, file, "--output", file, "--overwrite").exit_code == 1
    assert file.read_bytes() == recording


def test_a_folder_gives_a_file_for_each_recording(run, cli, tmp_path, write):
    speech = Path(run.task.example_input).read_bytes()
    for name in ("a.flac", "a.wav", "day 2/b.FLAC"):
        write(f"in/{name}", speech)
    write("in/bad.mp3", "junk"), write("in/notes.txt", "")
    command = ["predict", run.path, "--input", tmp_path / "in", "--output", tmp_path / "out"]
    assert "bad.mp3 was refused" in cli(*command).stderr
    written = sorted(str(f.relative_to(tmp_path / "out")) for f in tmp_path.rglob("*.srt"))
    assert written == ["a.flac.srt", "a.wav.srt", "day 2/b.srt"]
    assert "--overwrite" in cli(*command).stderr
    cli(*command, "--output-format", "txt")
    (answer,) = run.predict([speech])
    assert (tmp_path / "out/day 2/b.txt").read_text() == answer["transcript"] + "\n"


def test_each_channel_is_heard_alone(run):
    speech = audio.load(run.task.example_input)[0]
    call = np.stack([np.pad(speech, (48_000, 0)), np.pad(speech, (0, 48_000))], axis=1)
    left, right, each = (run.predict([call], {"channel": c})[0] for c in ("left", 2, "each"))
    assert left["words"][0]["start"] > 3 > right["words"][-1]["end"]
    assert each["transcript"] == f"[2] {right['transcript']} [1] {left['transcript']}"
    assert (each["words"][0]["channel"], each["words"][-1]["channel"]) == (2, 1)
    assert run.predict([call], {"channel": 3})[0]["error"] == "it has no channel 3"


def test_align_keeps_the_spelling_and_marks_what_was_not_spoken(run, cli, write):
    clip = max(run.split("train"), key=lambda clip: len(clip.transcript))
    written = [*clip.transcript.title().split(), "1984,", "Здесь!"]
    transcript = write("t.txt", "\ufeff" + "\r\n".join(written))
    result = cli("align", run.path, clip.path, "--transcript", transcript, "--json")
    answer = json.loads(result.stdout)
    assert [word["word"] for word in answer["words"]] == written
    assert [word.get("placed", True) for word in answer["words"]][-3:] == [True, False, False]
    assert "could not be placed" in answer["warnings"][0]
    assert (
        "replace the input"
        in cli(
            "align", run.path, clip.path, "--transcript", transcript, "--output", transcript
        ).stderr
    )


def test_augmentation_never_leaves_a_clip_too_short_and_repeats_for_a_step():
    class Tight:
        per_epoch = 1

        def read(self, index, shard):
            extent = np.array([[8000, 8000], [9600, 0], [0, 0]])
            return {"audio": np.ones((3, 60, 160), "int16"), "extent": extent, "labels": None}

    batches = AugmentedBatches(Tight(), SpeechModel(speed_change=0.5), seed=0)
    lengths = np.array([batches.read(index)["lengths"][:, 0] for index in range(50)])
    assert lengths[:, 0].min() == 8000 and lengths[:, 1].min() < 6000 and not lengths[:, 2].any()
    np.testing.assert_array_equal(batches.read(3)["audio"], batches.read(3)["audio"])
