"""From a file's bytes to the pixels that the encoder reads, in TensorFlow ops."""

import tensorflow as tf

from seqwright.shared.contract import Tensor
from seqwright.tasks.captions.headers import is_jpeg, rejection_reason

# EXIF's entry for the orientation, up to its value, in either byte order: tag, type and count.
_ORIENTATION = ([1, 18, 0, 3, 0, 0, 0, 1, 0], [18, 1, 3, 0, 1, 0, 0, 0])


def pixels_of(contents: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Decode files [batch] to pixels [batch, size, size, 3] in [0, 1], and error reasons [batch].

    A file that cannot be decoded becomes a white image.
    """

    def decode(content: Tensor) -> tuple[Tensor, Tensor]:
        reason = rejection_reason(content)
        is_valid = tf.equal(reason, "")
        return tf.cond(is_valid, lambda: _pixels(content, size), lambda: tf.ones(shape)), reason

    shape = [size, size, 3]
    padded = tf.pad(contents, [[0, 1]])  # map_fn fails on an empty batch
    specs = tf.TensorSpec(shape), tf.TensorSpec([], tf.string)
    pixels, reasons = tf.map_fn(decode, padded, fn_output_signature=specs, parallel_iterations=1)
    return pixels[:-1], reasons[:-1]


def _pixels(content: Tensor, size: int) -> Tensor:
    decoded = tf.cond(
        is_jpeg(content),
        lambda: tf.io.decode_jpeg(content, channels=3, dct_method="INTEGER_ACCURATE"),
        # Asked for 4 channels, it would make a PNG of under 8 bits all but transparent. With
        # `decode_webp` in it, the export would not load in TensorFlow Serving 2.19.
        lambda: tf.io.decode_image(content, channels=0, expand_animations=False),
    )
    decoded = tf.ensure_shape(decoded, [None, None, None])
    has_alpha = tf.equal(tf.shape(decoded)[2] % 2, 0)
    colours = tf.cond(has_alpha, lambda: _on_white(decoded), lambda: decoded)
    small = tf.broadcast_to(tf.image.resize(colours, [size, size], antialias=True), [size, size, 3])
    return _apply_orientation(small / 255, _orientation(content))


def _on_white(pixels: Tensor) -> Tensor:
    ink = tf.cast(255 - pixels[:, :, :-1], tf.int32) * tf.cast(pixels[:, :, -1:], tf.int32) // 255
    return 255 - tf.cast(ink, tf.uint8)


def _orientation(content: Tensor) -> Tensor:
    """The first EXIF orientation found in the file, or 1. TensorFlow's decoders ignore EXIF."""
    codes = tf.io.decode_raw(content + bytes([*_ORIENTATION[1], 1, 0]), tf.uint8)
    tags = tf.cast(tf.where(tf.equal(codes[1:-9], 18))[:, 0] + 1, tf.int32)
    around = tf.gather(codes, tags[:, None] + tf.range(-1, 9))  # [candidates, 10]
    matches = tf.reduce_all(tf.equal(around[:, :9], _ORIENTATION[0]), axis=1)
    matches |= tf.reduce_all(tf.equal(around[:, 1:9], _ORIENTATION[1]), axis=1)
    return tf.cast(tf.boolean_mask(around[:, 9], matches)[0], tf.int32)


def _apply_orientation(pixels: Tensor, orientation: Tensor) -> Tensor:
    def is_one_of(*values: int) -> Tensor:
        return tf.reduce_any(tf.equal(orientation, values))

    pixels = tf.where(is_one_of(5, 6, 7, 8), tf.transpose(pixels, [1, 0, 2]), pixels)
    pixels = tf.where(is_one_of(2, 3, 6, 7), pixels[:, ::-1], pixels)
    return tf.where(is_one_of(3, 4, 7, 8), pixels[::-1], pixels)
