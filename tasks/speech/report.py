"""The recogniser's part of the report."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from seqwright.shared.report.blocks import (
    AudioPlayer,
    Cell,
    Highlight,
    HighlightedText,
    Line,
    ReportTable,
    Section,
    Spectrogram,
    shortened,
)
from seqwright.shared.report.sections import by_group
from seqwright.tasks.speech import audio, scoring
from seqwright.tasks.speech.records import BLANK, SAMPLE_RATE
from seqwright.tasks.speech.scoring import Scored

CLIPS_SHOWN = 10
SPEAKERS_SHOWN = 30
SECONDS_PLAYED, SECONDS_DRAWN = 20, 8
WORDS_SHOWN = 80


def sections(evaluation: Scored) -> Iterator[Section]:
    clips, answers = evaluation.examples, evaluation.predictions
    counts = scoring.error_counts(clips, answers)
    rows: list[list[Cell]] = [
        [f"{unit.capitalize()}s", int(total[3]), *(100 * total[:3] / max(total[3], 1)).tolist()]
        for unit, each in counts.items()
        for total in [each.sum(axis=0)]
    ]
    yield Section(
        "Kinds of error",
        "In percent of the references, which are in lower case and without punctuation. wer and "
        "cer are those of the bare export."
        + (_lm_note(evaluation) if evaluation.vocabulary.transcripts else ""),
        [ReportTable(["", "In the references", "Substitutions", "Deletions", "Insertions"], rows)],
    )
    yield _by_speaker(evaluation)

    errors = counts["word"][:, :3].sum(axis=1)
    worst = np.lexsort((-errors / np.maximum(counts["word"][:, 3], 1), -errors))[:CLIPS_SHOWN]
    if evaluation.vocabulary.is_ctc:
        typical = min(range(len(clips)), key=lambda i: (errors[i] > 0, abs(len(clips[i]) - 3)))
        yield Section(
            "What the model heard",
            "The spectrogram has low frequencies at the bottom. Above it is the likeliest symbol "
            "of each frame, with nothing for a blank and ␣ for a space. The line is the "
            "probability of anything but a blank: CTC learns to speak in brief spikes.",
            [_spectrogram(evaluation, index) for index in dict.fromkeys([typical, int(worst[0])])],
        )
    yield _worst(evaluation, [index for index in worst.tolist() if errors[index]])


def _lm_note(evaluation: Scored) -> str:
    weight, bonus = evaluation.export.call("describe")["lm_weights"]
    return (
        " wer_with_lm also consults an n-gram model of the training transcripts, with a weight of "
        f"{weight:g} and a bonus of {bonus:g} a character, chosen on the development split; "
        "predict does so with --set lm=true."
    )


def _by_speaker(evaluation: Scored) -> Section:
    clips = evaluation.examples
    wer = scoring.score(clips, evaluation.predictions)["wer"]
    speakers = [(clip.speaker or "unknown")[:24] for clip in clips]
    table = by_group("Speaker", speakers, "wer", wer)
    rows = sorted(table.rows, key=lambda row: row[2], reverse=True)  # type: ignore[arg-type,return-value]
    text = speaker_caution(evaluation) or "None of these speakers was heard in this run's training."
    return Section(
        "By speaker",
        f"{text} The table has those with the most errors first.",
        [ReportTable(table.header, rows[:SPEAKERS_SHOWN])],
    )


def speaker_caution(evaluation: Scored) -> str | None:
    tested = {clip.speaker for clip in evaluation.examples}
    outlook = "so expect more errors on new voices."
    if None in tested:
        return f"The speakers are not named, and may have been heard in training, {outlook}"
    if seen := tested & {clip.speaker for clip in evaluation.train}:
        return f"{len(seen)} of the {len(tested)} test speakers were heard in training, {outlook}"
    return None


def _worst(evaluation: Scored, indices: list[int]) -> Section:
    rows: list[list[Cell]] = []
    for index in indices:
        clip, answer = evaluation.examples[index], evaluation.predictions[index]
        player = AudioPlayer(audio.as_flac(audio.samples_of(clip)[: SECONDS_PLAYED * SAMPLE_RATE]))
        spans = list(
            _differences(scoring.word_alignments([clip], [scoring.hypothesis(clip, answer)]))
        )
        shown = HighlightedText(
            spans[:WORDS_SHOWN] + ([Highlight("…")] if spans[WORDS_SHOWN:] else [])
        )
        rows.append([player, shown, clip.text.rpartition("/")[2]])
    return Section(
        "Worst clips",
        "Green is what the reference has and the model missed; red is what the model wrote in its "
        f"place, or added. Listen, as the reference may be at fault. Up to {SECONDS_PLAYED} "
        "seconds of each clip are part of this file.",
        [ReportTable(["Clip", "Differences", "Name"], rows)],
    )


def _differences(aligned: Any) -> Iterator[Highlight]:
    for chunk in aligned.alignments[0]:
        reference = aligned.references[0][chunk.ref_start_idx : chunk.ref_end_idx]
        hypothesis = aligned.hypotheses[0][chunk.hyp_start_idx : chunk.hyp_end_idx]
        for gold, predicted in itertools.zip_longest(reference, hypothesis):
            if chunk.type == "equal":
                yield Highlight(gold)
            else:
                yield from [Highlight(gold, "good")] if gold else []
                yield from [Highlight(predicted, "bad")] if predicted else []
            yield Highlight(" ")


def _spectrogram(evaluation: Scored, index: int) -> Spectrogram:
    from seqwright.shared.layers import LogMel

    clip, vocabulary = evaluation.examples[index], evaluation.vocabulary
    samples = audio.samples_of(clip)[: vocabulary.windows.size]
    (row,) = evaluation.export.rows("log_probs", audio=[samples], lengths=[len(samples)])
    samples = samples[: SECONDS_DRAWN * SAMPLE_RATE]
    log_probs = row["log_probs"][: len(samples) // vocabulary.stride + 1]
    times = (np.arange(len(log_probs)) * vocabulary.stride / SAMPLE_RATE).tolist()
    symbols = [vocabulary.alphabet[symbol].replace(" ", "␣") for symbol in log_probs.argmax(axis=1)]
    power = np.asarray(LogMel(SAMPLE_RATE, 64, vocabulary.top_frequency).power(samples[None]))[0]
    return Spectrogram(
        shortened(f"{clip.text.rpartition('/')[2]}: {clip.transcript}"),
        np.log(power + 1e-6 * power.max() + 1e-20).tolist(),
        len(samples) / SAMPLE_RATE,
        [(time, symbol) for time, symbol in zip(times, symbols, strict=True) if symbol],
        Line("not blank", times, (1 - np.exp(log_probs[:, BLANK])).tolist()),
    )
