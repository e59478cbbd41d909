"""Audio decoding: any supported format to mono at the model's sample rate."""

import base64
import functools
import io
import itertools
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from seqwright.tasks.speech.records import SAMPLE_RATE, Clip

SUFFIXES = (
    *(".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".aac", ".m4a", ".mp4", ".webm"),
    *(".mkv", ".mov", ".aif", ".aiff", ".sph"),
)
MAX_HOURS, MAX_CLIP_MINUTES = 24, 60
_TOO_LONG = f"it is longer than the limit of {MAX_HOURS} hours"
# Other formats include playlists, which would have the decoder open further files or URLs.
_FORMATS = "wav,w64,flac,mp3,ogg,aac,mov,matroska,aiff,nistsphere"


class UnusableAudio(Exception):
    """Audio that cannot be used. The message is the reason, as a phrase."""


def media_fragment(path: str | Path, start: float | None, end: float | None) -> str:
    """The path with a W3C media fragment (`#t=START,END`, in seconds), if either time is given."""
    if start is None and end is None:
        return str(path)
    return f"{path}#t={start or 0:.3f}" + ("" if end is None else f",{end:.3f}")


def stream(source: str | bytes) -> Iterator[np.ndarray]:
    """Yield the samples of a file, a media fragment or encoded bytes, a second at a time."""
    if isinstance(source, bytes):
        yield from _decode(source)
        return
    path, first, last = _parse_fragment(source)
    if first or last:
        samples, _ = _load_segment(source)
        yield from (samples[i : i + SAMPLE_RATE] for i in range(0, len(samples), SAMPLE_RATE))
    else:
        yield from _decode(path)


def seconds(content: bytes, limit: float) -> float:
    """The length of as much as decodes, counted until it passes `limit`. A header may lie."""
    total = 0.0
    with suppress(UnusableAudio):
        with _opened(content) as container:
            if (stated := (container.duration or 0) / 1e6) > limit:
                return stated
        for samples in _decode(content):
            if (total := total + len(samples) / SAMPLE_RATE) > limit:
                break
    return total


def load(source: str) -> tuple[np.ndarray, int]:
    """All the samples of a labelled clip, and the file's own rate."""
    samples, rate = _load_segment(source)
    if len(samples) > MAX_CLIP_MINUTES * 60 * SAMPLE_RATE:
        raise UnusableAudio(f"it is longer than the limit of {MAX_CLIP_MINUTES} minutes for a clip")
    return samples.copy(), rate


def samples_of(clip: Clip) -> np.ndarray:
    import soundfile

    if clip.flac:
        return soundfile.read(io.BytesIO(base64.b64decode(clip.flac)), dtype="float32")[0]
    return load(clip.path)[0]


def as_flac(samples: np.ndarray) -> bytes:
    import soundfile

    file = io.BytesIO()
    soundfile.write(file, as_pcm16(samples), SAMPLE_RATE, format="FLAC")
    return file.getvalue()


def as_wav(item: object) -> bytes:
    """Encode as WAV an array at 16 kHz, or a (samples, rate) pair as soundfile and librosa return
    it. Either axis may hold the channels."""
    import soundfile

    samples, rate = item if isinstance(item, tuple) and len(item) == 2 else (item, SAMPLE_RATE)
    samples = np.asarray(samples)
    is_audio = samples.dtype.kind == "f" or samples.dtype in (np.int16, np.int32)
    if not is_audio or samples.ndim not in (1, 2) or not isinstance(rate, Real) or rate < 1:
        raise ValueError("it is no path, bytes, array of samples, or pair of that and a rate")
    if samples.dtype.kind == "i":
        samples = samples / -np.iinfo(samples.dtype).min
    if samples.ndim == 2 and samples.size:
        samples = samples.mean(axis=int(np.argmin(samples.shape)))
    file = io.BytesIO()
    soundfile.write(file, samples.astype(np.float32).ravel(), round(rate), "FLOAT", format="WAV")
    return file.getvalue()


def as_pcm16(samples: np.ndarray) -> np.ndarray:
    """Convert to 16-bit PCM. Audio that exceeds full scale is scaled down, not clipped."""
    scaled = samples * (2**15 / max(1.0, np.abs(samples).max(initial=0)))
    return np.round(scaled).clip(max=2**15 - 1).astype(np.int16)


def _parse_fragment(source: str) -> tuple[Path, int, int | None]:
    if not (parts := re.fullmatch(r"(.+)#t=(\d+\.?\d*)(?:,(\d+\.?\d*))?", source)):
        return Path(source).expanduser(), 0, None
    first, last = round(float(parts[2]) * SAMPLE_RATE), None
    if parts[3] and (last := round(float(parts[3]) * SAMPLE_RATE)) <= first:
        raise UnusableAudio("its end is not after its start")
    return Path(parts[1]).expanduser(), first, last


def _load_segment(source: str) -> tuple[np.ndarray, int]:
    """Memory-mapped samples and the file's rate. Consecutive segments share one decoding."""
    path, first, last = _parse_fragment(source)
    with _audio_errors():
        status = path.stat()
    samples, rate = _decode_to_memmap(path, status.st_mtime_ns, status.st_size)
    # An end may lie a little beyond the file's, as times are often rounded.
    if (first and len(samples) <= first) or len(samples) + SAMPLE_RATE < (last or 0):
        raise UnusableAudio("its times, taken as seconds, lie beyond the end of the file")
    return samples[first:last], rate


@functools.lru_cache(maxsize=1)
def _decode_to_memmap(path: Path, *version: int) -> tuple[np.ndarray, int]:
    with _opened(path) as container:
        rate = container.streams.audio[0].rate
    with tempfile.TemporaryFile() as file:
        for samples in _decode(path):
            file.write(samples.tobytes())
        file.flush()
        mapped = np.memmap(file, np.float32, "r") if file.tell() else np.zeros(0, np.float32)
    return np.asarray(mapped), rate


def _decode(path: Path | bytes) -> Iterator[np.ndarray]:
    import av

    with _opened(path) as container:
        resampler, total = av.AudioResampler("flt", rate=SAMPLE_RATE, frame_size=SAMPLE_RATE), 0
        frames = itertools.chain(container.decode(audio=0), [None])  # None flushes the resampler
        for frame in (resampled for each in frames for resampled in resampler.resample(each)):
            samples = frame.to_ndarray().reshape(frame.samples, -1).mean(axis=1)
            if not np.isfinite(samples).all():
                raise UnusableAudio("it holds samples that are not numbers")
            if (total := total + len(samples)) > MAX_HOURS * 3600 * SAMPLE_RATE:
                raise UnusableAudio(_TOO_LONG)
            yield samples


@contextmanager
def _opened(path: Path | bytes) -> Iterator[Any]:
    import av

    options = {"format_whitelist": _FORMATS}
    with (
        _audio_errors(),
        io.BytesIO(path) if isinstance(path, bytes) else path.open("rb") as file,
        av.open(file, "r", options=options, metadata_errors="ignore") as container,
    ):
        if not container.streams.audio:
            raise UnusableAudio("it has no sound track")
        if (container.duration or 0) > MAX_HOURS * 3600 * av.time_base:
            raise UnusableAudio(_TOO_LONG)
        yield container


@contextmanager
def _audio_errors() -> Iterator[None]:
    import av

    try:
        yield
    except (av.FFmpegError, ValueError) as error:
        raise UnusableAudio("it is damaged, or not audio") from error
    except FileNotFoundError as error:
        raise UnusableAudio("there is no such file") from error
    except OSError as error:
        raise UnusableAudio(f"it cannot be read ({error.strerror})") from error
