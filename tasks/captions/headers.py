"""Validating an image file's header before decoding it, in TensorFlow ops.

A graph cannot catch an error, so a file that the decoder refuses would fail its whole batch.
"""

from typing import NamedTuple

import tensorflow as tf

from seqwright.shared.contract import Tensor
from seqwright.tasks.captions.images import MAX_PIXELS

MAX_SIDE = 65_500
"""libjpeg's limit on width and height, the lowest among the decoders."""
_MAX_SEGMENTS = 10_000
_FRAMES = [0xC0, 0xC1, 0xC2, 0xC9, 0xCA]  # the kinds of JPEG frame that libjpeg decodes
_START_OF_SCAN = 0xDA


class Header(NamedTuple):
    width: Tensor
    height: Tensor
    is_intact: Tensor
    """Whether the header is valid and the file is not truncated."""


def rejection_reason(content: Tensor) -> Tensor:
    """Why a file must not be decoded, or ""."""
    return tf.case(
        [
            (is_jpeg(content), lambda: _header_error(_jpeg_header(content))),
            (_has(content, 0, b"\x89PNG"), lambda: _header_error(_png_header(content))),
            (
                _has(content, 0, b"RIFF") & _has(content, 8, b"WEBP"),
                lambda: _header_error(_webp_header(content)),
            ),
        ],
        lambda: tf.constant("not a JPEG, PNG or WebP image"),
    )


def is_jpeg(content: Tensor) -> Tensor:
    return _has(content, 0, b"\xff\xd8\xff")


def _header_error(header: Header) -> Tensor:
    width, height, is_intact = header
    is_large = (width * height > MAX_PIXELS) | (tf.maximum(width, height) > MAX_SIDE)
    is_damaged = ~is_intact | (tf.minimum(width, height) < 1)
    return tf.where(is_damaged, "damaged", tf.where(is_large, "too large", ""))


def _jpeg_header(content: Tensor) -> Header:
    """Walk the segments up to the first scan. A search would find the frame of a thumbnail."""
    size = tf.strings.length(content)

    def goes_on(at: Tensor, _: Tensor) -> Tensor:
        return (at < size) & ~_has(content, at, bytes([0xFF, _START_OF_SCAN]))

    def next_segment(at: Tensor, frame: Tensor) -> tuple[Tensor, Tensor]:
        prefix, marker, high, low = tf.unstack(tf.cast(_bytes(content, at, 4), tf.int32), 4)
        # libjpeg skips stray bytes, fill bytes and restart markers.
        is_restart = (marker >= 0xD0) & (marker <= 0xD7)
        is_segment = tf.equal(prefix, 0xFF) & (marker >= 0xC0) & (marker < 0xFF) & ~is_restart
        is_frame = is_segment & tf.reduce_any(tf.equal(marker, _FRAMES))
        return at + tf.where(is_segment, 2 + 256 * high + low, 1), tf.where(is_frame, at, frame)

    scan, frame = tf.while_loop(goes_on, next_segment, (2, size), maximum_iterations=_MAX_SEGMENTS)
    fields = _bytes(content, frame + 4, 6)  # zeros, if there is no frame
    is_decodable = tf.equal(fields[0], 8) & tf.reduce_any(tf.equal(fields[5], [1, 3, 4]))
    ends = ~goes_on(scan, frame) & _contains(_slice(content, scan, size), b"\xff\xd9")
    return Header(_big_endian(fields[3:5]), _big_endian(fields[1:3]), is_decodable & ends)


def _png_header(content: Tensor) -> Header:
    begins = _has(content, 4, b"\r\n\x1a\n\0\0\0\rIHDR")
    fields = _bytes(content, 16, 8)
    ends = _contains(content, b"IEND\xaeB`\x82")
    return Header(_big_endian(fields[:4]), _big_endian(fields[4:]), begins & ends)


def _webp_header(content: Tensor) -> Header:
    """The first chunk is lossy, lossless or extended, and each has the size in its own way."""

    def number(start: int, count: int) -> Tensor:
        return _big_endian(_bytes(content, start, count)[::-1])

    lossy = tf.stack([number(26, 2), number(28, 2)]) % 2**14
    lossless = tf.stack([number(21, 4), number(21, 4) // 2**14]) % 2**14 + 1
    extended = tf.stack([number(24, 3), number(27, 3)]) + 1
    is_kind = tf.equal(_slice(content, 12, 4), [b"VP8 ", b"VP8L", b"VP8X"])
    size = tf.reduce_sum(tf.where(is_kind[:, None], [lossy, lossless, extended], 0), axis=0)
    ends = number(4, 4) + 8 <= tf.cast(tf.strings.length(content), tf.int64)
    return Header(size[0], size[1], ends)


def _slice(content: Tensor, start: Tensor, count: Tensor) -> Tensor:
    """A substring that, like a Python slice, may reach past the end."""
    return tf.strings.substr(content, tf.minimum(start, tf.strings.length(content)), count)


def _bytes(content: Tensor, start: Tensor, count: int) -> Tensor:
    """`count` byte values from `start`, zero-padded past the end."""
    padded = _slice(content, start, count) + bytes(count)
    return tf.cast(tf.io.decode_raw(padded, tf.uint8)[:count], tf.int64)


def _big_endian(digits: Tensor) -> Tensor:
    return tf.reduce_sum(digits[::-1] * 256 ** tf.range(tf.size(digits, tf.int64)))


def _has(content: Tensor, start: Tensor, expected: bytes) -> Tensor:
    return tf.equal(_slice(content, start, len(expected)), expected)


def _contains(content: Tensor, expected: bytes) -> Tensor:
    return tf.size(tf.strings.split(content, expected, maxsplit=1)) > 1
