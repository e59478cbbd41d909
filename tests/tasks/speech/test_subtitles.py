"""Cues, the files that they are written to, and those files read back as training data."""

import itertools

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import seqwright
from seqwright.shared.data.findings import Findings
from seqwright.tasks.speech.config import SpeechData
from seqwright.tasks.speech.documents import WRITERS
from seqwright.tasks.speech.layouts import read_entries
from seqwright.tasks.speech.recording import Recording
from seqwright.tasks.speech.records import Transcript, Word
from seqwright.tasks.speech.subtitles import cues


def spoken(parts):
    """From (word, seconds, pause after it) to timed words."""
    starts = itertools.accumulate((length + pause for _, length, pause in parts), initial=0.5)
    return [
        Word(w, round(t, 3), round(t + n, 3)) for (w, n, _), t in zip(parts, starts, strict=False)
    ]


WORDS = st.sampled_from(["a", "the", "harbour,", "Lisbon.", "extraordinarily", "Mr.", "why?"])
PARTS = st.tuples(WORDS, st.sampled_from([0.1, 0.3, 1.2]), st.sampled_from([0, 0, 0, 0.2, 0.9, 8]))


@given(parts=st.lists(PARTS, max_size=60))
def test_cues_keep_every_word_and_the_rules(parts):
    words = spoken(parts)
    found, rest = cues(words), iter(words)
    for before, cue, after in zip([None, *found], found, [*found[1:], None], strict=False):
        assert 1 <= len(cue.lines) <= 2 and max(map(len, cue.lines)) <= 42
        text = " ".join(cue.lines)
        own = list(itertools.islice(rest, len(text.split())))
        assert text.split() == [word.word for word in own]
        assert cue.start <= own[0].start and own[-1].end <= cue.end <= cue.start + 7.001
        assert all(b.start - a.end < 2 for a, b in itertools.pairwise(own))
        assert not after or cue.end <= after.start
        is_hemmed_in = (after and cue.end == after.start) or cue.end > own[-1].end + 0.99
        assert len(text) / (cue.end - cue.start) <= 20 or is_hemmed_in
        assert not before or before.end <= cue.start
    assert next(rest, None) is None


def test_cues_and_lines_break_at_punctuation():
    text = "When the ship came in at last, nobody was waiting on the pier. The captain said that "
    text += "he had expected as much, and went to look for his dinner."
    assert [cue.lines for cue in cues(spoken([(w, 0.3, 0) for w in text.split()]))] == [
        ["When the ship came in at last,", "nobody was waiting on the pier."],
        ["The captain said that he had expected", "as much, and went to look for his dinner."],
    ]


def test_subtitles_worked_by_hand():
    words = [Word("r&d", 0.5, 1), Word("<b>", 1.2, 1.5), Word("東", 3661, 3661.5)]
    answer = Transcript("", "", [*words, Word("京", 3661.5, 3662)])
    assert WRITERS[".srt"](answer) == (
        "1\n00:00:00,500 --> 00:00:01,800\nr&d <\u2060b>\n\n"
        "2\n01:01:01,000 --> 01:01:02,300\n東京\n\n"
    )
    assert "00:00:00.500 --> 00:00:01.800\nr&amp;d &lt;b&gt;\n" in WRITERS[".vtt"](answer)


def test_no_word_spans_a_silence():
    sound = np.random.default_rng(0).normal(0, 0.1, 8000).astype("f")
    recording = Recording(np.concatenate([sound, np.zeros(128_000, "f"), sound[:1600]]))
    list(recording)
    words = [Word("a", 0.05, 0.2), Word("cut", 0.2, 8.6)]
    assert recording.without_pauses(words, False) == [words[0], Word("cut", 0.2, 0.5)]


@pytest.fixture
def entries(tmp_path):
    soundfile.write(tmp_path / "my.talk.wav", np.zeros(16_000), 16_000)

    def read(source, **options):
        found = read_entries(source, SpeechData(**options), Findings())
        return [(e.name.partition("#t=")[2], e.transcript, e.speaker) for e in found]

    return read


@pytest.mark.parametrize("ending", [".srt", ".vtt", ".TextGrid", ".eaf", ".en.srt"])
def test_what_is_written_is_read_back_as_a_clip_for_each_cue(entries, write, tmp_path, ending):
    words = [Word('"Zoë"', 0.5, 1), Word("&", 1, 1), Word("I.", 1, 1.5), Word("Yes.", 9, 10)]
    text = WRITERS["." + ending.lower().rpartition(".")[2]](Transcript("my.talk.wav", "", words))
    path = write(f"my.talk{ending}", text)
    expected = [("0.500,1.800", '"Zoë" & I.', None), ("9.000,10.300", "Yes.", None)]
    assert entries(path) == entries(tmp_path) == expected


@pytest.mark.parametrize("ending", WRITERS)
def test_a_recording_without_words_is_written_too(ending):
    assert "-->" not in WRITERS[ending](Transcript("a.wav", "", []))


def test_webvtt_as_people_write_it(entries, write):
    text = (
        "WEBVTT\n\nNOTE by hand\n\nintro\n00:01.000 --> 00:02.000 line:0\n"
        "<v Ann>R&amp;D, <i>yes</i>\n"
        "- <00:01.500>two\n\nNOTE more\n\nmusic\n00:03.000 --> 00:04.000\n♪ [music] ♪\n"
    )
    path = write("my.talk.vtt", text.replace("\n", "\r\n").encode("utf-16"))
    assert entries(path) == [("1.000,2.000", "R&D, yes two", "Ann")]


def test_of_several_tiers_one_is_asked_for(entries, write):
    text = WRITERS[".textgrid"](Transcript("", "", [Word("one", 0, 1), Word("two", 1, 2)]))
    path = write("my.talk.TextGrid", text.replace('"utterances"', '"English"'))
    with pytest.raises(seqwright.UserError, match="--text-column 'English'"):
        entries(path)
    assert [text for _, text, _ in entries(path, text_column="words")] == ["one", "two"]


@pytest.mark.parametrize(
    ("name", "message"), [("my.talk.eaf", "not a whole"), ("b.srt", "missing")]
)
def test_a_bad_file_is_named(entries, write, name, message):
    with pytest.raises(seqwright.UserError, match=message):
        entries(write(name, "<ANNOTATION_DOC"))
