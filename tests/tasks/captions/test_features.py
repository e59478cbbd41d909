"""The export's decoding against Pillow's."""

import io

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image, ImageOps

from seqwright.tasks.captions.features import pixels_of

NOISE = Image.fromarray(np.random.default_rng(0).integers(256, size=(3, 2, 4), dtype="u1"))
PICTURE = NOISE.resize((40, 60), Image.Resampling.BILINEAR)


def assert_read_as_pillow_does(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, quality=100, **options)
    upright = ImageOps.exif_transpose(Image.open(file)).convert("RGBA")
    shown = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
    expected = np.array(shown.resize((16, 16), Image.Resampling.BILINEAR)) / 255
    np.testing.assert_allclose(
        pixels_of(tf.constant([file.getvalue()]), 16)[0], expected, atol=0.02
    )


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        *(("JPEG", mode) for mode in ("RGB", "L", "CMYK")),
        *(("PNG", mode) for mode in ("RGB", "RGBA", "L", "LA", "P", "1")),
        *(("WEBP", mode) for mode in ("RGB", "RGBA")),
    ],
)
def test_each_format_and_mode(kind, mode):
    assert_read_as_pillow_does(PICTURE.convert(mode), kind)


def test_a_png_of_few_colours():
    assert_read_as_pillow_does(PICTURE.convert("RGB").quantize(4), "PNG")


@pytest.mark.parametrize(("kind", "endian"), [("JPEG", "<"), ("JPEG", ">"), ("WEBP", ">")])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_exif_orientation(orientation, kind, endian):
    exif = Image.Exif()
    exif[0x0112], exif.endian = orientation, endian
    assert_read_as_pillow_does(PICTURE.convert("RGB"), kind, exif=exif.tobytes())
