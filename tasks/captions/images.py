"""Reading image files, also inside zip files, and resolving image names to paths."""

import base64
import functools
import io
import math
import os
import unicodedata
import warnings
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from seqwright.shared.data.sources import data_entries
from seqwright.tasks.captions.records import ImageExample

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
_FORMATS = ["JPEG", "PNG", "WEBP"]
MAX_BYTES, MAX_PIXELS = 100_000_000, 64_000_000
STORED_BYTES, STORED_PIXELS = 100_000, 512
"""A test image above `STORED_BYTES` is stored as a JPEG of at most `STORED_PIXELS` a side."""


class UnusableImage(Exception):
    """An image cannot be read or decoded. The message is the reason, as a phrase."""


def load(source: str | bytes) -> bytes:
    """The file's bytes, once they are known to decode."""
    content = source if isinstance(source, bytes) else read(source)
    _decoded(content, 1)
    return content


def read(source: str) -> bytes:
    """Read a file's bytes. `source` may point into a zip file, as in `photos.zip/cat.jpg`."""
    path = Path(source).expanduser()
    try:
        archive = next(
            (p for p in path.parents if p.suffix.lower() == ".zip" and p.is_file()), None
        )
        if archive:
            opened = _zip(archive, archive.stat().st_mtime_ns).open(
                path.relative_to(archive).as_posix()
            )
        with opened if archive else path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (FileNotFoundError, KeyError) as error:
        raise UnusableImage("there is no such file") from error
    except (OSError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise UnusableImage(f"it cannot be read ({getattr(error, 'strerror', error)})") from error
    if len(content) > MAX_BYTES:
        raise UnusableImage(f"it is larger than the limit of {MAX_BYTES // 10**6} MB")
    return content


def count_pixels(content: bytes) -> float:
    """By the header alone; 0 if it is no image."""
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"):
            return _pixels(Image.open(io.BytesIO(content), formats=_FORMATS))
    except Image.DecompressionBombError:
        return math.inf
    except (OSError, ValueError, SyntaxError):
        return 0


def content_of(example: ImageExample) -> bytes:
    return base64.b64decode(example.packed) if example.packed else read(example.path)


def upright(content: bytes, size: int) -> Any:
    """A Pillow thumbnail of at most `size` a side, EXIF-rotated and composited on white."""
    from PIL import Image, ImageOps

    image = ImageOps.exif_transpose(_decoded(content, size))
    if image.mode.startswith("I"):  # 16 bits of grey
        image = image.point(lambda value: value / 256)
    image = image.convert("RGBA")
    image.thumbnail((size, size))
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")


def as_jpeg(image: Any, quality: int = 85) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return file.getvalue()


def as_png(item: object) -> bytes:
    """Encode a Pillow image, or an array [height, width(, channels)], as PNG.

    An array must be uint8, or floats from 0 to 1.
    """
    from PIL import Image, ImageOps

    if isinstance(item, Image.Image):
        item = ImageOps.exif_transpose(item).convert("RGBA")
    pixels = np.asarray(item)
    if pixels.dtype.kind == "f" and pixels.size and 0 <= pixels.min() <= pixels.max() <= 1:
        pixels = np.round(255 * pixels).astype(np.uint8)
    has_shape = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4))
    if pixels.dtype != np.uint8 or not has_shape or not pixels.size:
        raise ValueError("it is no path, bytes, or array of pixels from 0 to 1 or of uint8")
    file = io.BytesIO()
    image = Image.fromarray(pixels[:, :, 0] if pixels.shape[2:] == (1,) else pixels)
    image.save(file, "PNG", compress_level=0)
    return file.getvalue()


def shrink_for_storage(content: bytes) -> bytes:
    return content if len(content) <= STORED_BYTES else as_jpeg(upright(content, STORED_PIXELS), 92)


class ImageFinder:
    """Resolves a name as a path under one of `roots`, or else by searching folders and zips."""

    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots = roots

    def __call__(self, name: str) -> str:
        posix_name = name.replace("\\", "/")
        for path in (root / posix_name for root in self._roots):
            if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises if the name is too long)
                return str(path.absolute())
        found = self._by_name.get(_key(PurePosixPath(posix_name).name), [])
        found = [path for path in found if _key(path).endswith(_key(f"/{posix_name}"))] or found
        if found[1:]:
            raise UnusableImage(f"it could be {found[0]} or {found[1]}")
        return found[0] if found else str((self._roots[0] / posix_name).absolute())

    @functools.cached_property
    def _by_name(self) -> dict[str, list[str]]:
        """Paths by file name. Loose files win over a zip file, often left beside its contents."""
        loose, zipped = defaultdict(list), defaultdict(list)
        for path in dict.fromkeys(p for root in self._roots for p in _files(root.absolute(), 2)):
            if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
                for member in _zip(path, path.stat().st_mtime_ns).namelist():
                    zipped[_key(PurePosixPath(member).name)].append(f"{path}/{member}")
            else:
                loose[_key(path.name)].append(str(path))
        return {**zipped, **loose}


def _files(path: Path, depth: int) -> Iterator[Path]:
    if not path.is_dir():
        if path.suffix.lower() in (*SUFFIXES, ".zip"):
            yield path
    elif depth >= 0 and os.access(path, os.R_OK):
        yield from (file for entry in data_entries(path) for file in _files(entry, depth - 1))


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


@functools.lru_cache(maxsize=4)
def _zip(path: Path, mtime: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


def _pixels(image: Any) -> int:
    return image.width * image.height * getattr(image, "n_frames", 1)


def _decoded(content: bytes, size: int) -> Any:
    from PIL import Image

    too_large = UnusableImage(f"it has more than the limit of {MAX_PIXELS // 10**6} megapixels")
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(content), formats=_FORMATS)
            if _pixels(image) > MAX_PIXELS:
                raise too_large
            image.draft("RGB", (size, size))  # a JPEG can be decoded at a fraction of its size
            image.load()
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, ValueError, SyntaxError) as error:
        raise UnusableImage("it is damaged, or not a JPEG, PNG or WebP image") from error
    return image
