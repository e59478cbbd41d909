"""Reading manifest entries into clips whose audio decodes, and splitting them by speaker."""

import hashlib
from collections.abc import Iterator, Sequence

from seqwright.shared.data.examples import Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.records import Source
from seqwright.shared.data.splitting import fingerprint, split_by_hash, split_of
from seqwright.shared.errors import UserError
from seqwright.tasks.speech import audio
from seqwright.tasks.speech.config import SpeechData
from seqwright.tasks.speech.layouts import read_entries
from seqwright.tasks.speech.records import Clip
from seqwright.tasks.speech.scoring import mean_log_mel
from seqwright.tasks.speech.spelling import normalise, without_remarks

MIN_SPEAKERS = 10


def read_clips(source: Source, config: SpeechData, findings: Findings) -> Iterator[Clip]:
    for entry in read_entries(source, config, findings):
        if config.group_column and not entry.speaker:
            cause = f"{entry.name} has nothing in a column {config.group_column!r}."
            raise UserError(cause, "Fill it in, or leave out --group-column.", entry.origin)
        if not entry.transcript.strip() or not entry.source:
            findings.warn("left out: no transcript or no path", entry.origin, entry.name)
            continue
        try:
            samples, rate = audio.load(entry.source)
            if not len(samples):
                raise audio.UnusableAudio("it is empty")
        except audio.UnusableAudio as reason:
            findings.warn(f"left out, as {reason}", entry.origin, entry.name)
            continue
        yield Clip(
            entry.name,
            entry.origin,
            normalise(entry.transcript),
            entry.speaker,
            entry.source,
            len(samples),
            rate,
            hashlib.sha256(audio.as_pcm16(samples).tobytes()).hexdigest(),
            mean_log_mel(samples),
            written=" ".join(without_remarks(entry.transcript).split()),
            group=entry.group,
        )


def split_by_speaker(clips: Split[Clip], missing: Sequence[str]) -> Iterator[tuple[str, Clip]]:
    """Make speaker-disjoint splits if there are enough speakers. They are assigned by hash, like
    any group, but their number per split is bounded: of a few, a hash could pick none or half."""
    speakers = sorted({clip.speaker for clip in clips if clip.speaker}, key=fingerprint)
    if len(speakers) < MIN_SPEAKERS:
        yield from split_by_hash(clips, missing)
        return
    chosen: dict[str, str] = {}
    for split in sorted(missing, reverse=True):
        hashed = [speaker for speaker in speakers if split_of(speaker) == split]
        spare = [s for s in speakers if s not in chosen and split_of(s) not in missing]
        chosen |= dict.fromkeys(hashed[: len(speakers) // 7] or spare[:1], split)
    for split, clip in split_by_hash(clips, missing):
        yield chosen.get(clip.speaker, "train") if clip.speaker else split, clip
