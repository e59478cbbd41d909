"""Opening recordings: any format in, one channel at the model's rate out."""

import base64
import functools
import io
import itertools
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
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
    """Its message is the reason, as a phrase."""


def part_of(path: str | Path, start: float | None, end: float | None) -> str:
    """The name of a stretch of a file, in seconds, as a W3C media fragment."""
    if start is None and end is None:
        return str(path)
    return f"{path}#t={start or 0:.3f}" + ("" if end is None else f",{end:.3f}")


def stream(source: str | bytes) -> Iterator[np.ndarray]:
    """The samples of a file, of a part of it or of its bytes, a second at a time."""
    if isinstance(source, bytes):
        yield from _decode(source)
        return
    path, first, last = _split(source)
    if first or last:
        samples, _ = _on_disk(source)
        yield from (samples[i : i + SAMPLE_RATE] for i in range(0, len(samples), SAMPLE_RATE))
    else:
        yield from _decode(path)


def load(source: str) -> tuple[np.ndarray, int]:
    """All the samples of a labelled clip, and the file's own rate."""
    samples, rate = _on_disk(source)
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
    soundfile.write(file, as_integers(samples), SAMPLE_RATE, format="FLAC")
    return file.getvalue()


def as_wav(item: object) -> bytes:
    """A file of samples at 16 kHz, or of a pair of samples and their rate, as soundfile and librosa
    return it. Either axis may hold the channels."""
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


def as_integers(samples: np.ndarray) -> np.ndarray:
    """16-bit samples. Decoded audio can overshoot, and is then turned down and not clipped."""
    scaled = samples * (2**15 / max(1.0, np.abs(samples).max(initial=0)))
    return np.round(scaled).clip(max=2**15 - 1).astype(np.int16)


def _split(source: str) -> tuple[Path, int, int | None]:
    if not (parts := re.fullmatch(r"(.+)#t=(\d+\.?\d*)(?:,(\d+\.?\d*))?", source)):
        return Path(source).expanduser(), 0, None
    first, last = round(float(parts[2]) * SAMPLE_RATE), None
    if parts[3] and (last := round(float(parts[3]) * SAMPLE_RATE)) <= first:
        raise UnusableAudio("its end is not after its start")
    return Path(parts[1]).expanduser(), first, last


def _on_disk(source: str) -> tuple[np.ndarray, int]:
    """Parts of one file in a row decode it once."""
    path, first, last = _split(source)
    with _failures():
        status = path.stat()
    samples, rate = _whole(path, status.st_mtime_ns, status.st_size)
    # An end may lie a little beyond the file's, as times are often rounded.
    if (first and len(samples) <= first) or len(samples) + SAMPLE_RATE < (last or 0):
        raise UnusableAudio("its times, taken as seconds, lie beyond the end of the file")
    return samples[first:last], rate


@functools.lru_cache(maxsize=1)
def _whole(path: Path, *version: int) -> tuple[np.ndarray, int]:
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
        frames = itertools.chain(container.decode(audio=0), [None])  # None empties the resampler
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
        _failures(),
        io.BytesIO(path) if isinstance(path, bytes) else path.open("rb") as file,
        av.open(file, "r", options=options, metadata_errors="ignore") as container,
    ):
        if not container.streams.audio:
            raise UnusableAudio("it has no sound track")
        if (container.duration or 0) > MAX_HOURS * 3600 * av.time_base:
            raise UnusableAudio(_TOO_LONG)
        yield container


@contextmanager
def _failures() -> Iterator[None]:
    import av

    try:
        yield
    except (av.FFmpegError, ValueError) as error:
        raise UnusableAudio("it is damaged, or not audio") from error
    except FileNotFoundError as error:
        raise UnusableAudio("there is no such file") from error
    except OSError as error:
        raise UnusableAudio(f"it cannot be read ({error.strerror})") from error
