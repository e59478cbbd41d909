"""The export's decoding against Pillow's."""

import io

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image, ImageOps

from seqwright.tasks.captions import headers
from seqwright.tasks.captions.features import pixels_of

NOISE = Image.fromarray(np.random.default_rng(0).integers(256, size=(3, 2, 4), dtype="u1"))
PICTURE = NOISE.resize((40, 60), Image.Resampling.BILINEAR)


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, quality=100, **options)
    return file.getvalue()


def flaws(*contents):
    return [flaw.decode() for flaw in pixels_of(tf.constant(contents), 4)[1].numpy()]


def assert_read_as_pillow_does(image, kind, **options):
    content = saved(image, kind, **options)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGBA")
    shown = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
    expected = np.array(shown.resize((16, 16), Image.Resampling.BILINEAR)) / 255
    np.testing.assert_allclose(pixels_of(tf.constant([content]), 16)[0][0], expected, atol=0.02)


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


def test_an_animation_gives_its_first_frame():
    later = [PICTURE.rotate(180)]
    assert_read_as_pillow_does(PICTURE, "WEBP", save_all=True, append_images=later, lossless=True)


THUMBNAIL = saved(Image.new("L", (1, 1)), "JPEG")
FILES = {
    "JPEG": saved(PICTURE.convert("RGB"), "JPEG", comment=THUMBNAIL),
    "progressive JPEG": saved(PICTURE.convert("RGB"), "JPEG", progressive=True),
    "PNG": saved(PICTURE, "PNG"),
    "lossy WebP": saved(PICTURE.convert("RGB"), "WEBP"),
    "lossless WebP": saved(PICTURE, "WEBP", lossless=True),
    "extended WebP": saved(PICTURE, "WEBP"),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_file_that_is_cut_short_costs_only_its_own_row(kind):
    whole = FILES[kind]
    cut = [whole[:size] for size in (13, 25, len(whole) // 2, len(whole) - 1)]
    assert flaws(*cut, whole, whole + b"trailer") == ["damaged"] * 4 + ["", ""]


@pytest.mark.parametrize("kind", FILES)
def test_the_limit_on_pixels_is_exact(kind, monkeypatch):
    for limit, flaw in ((40 * 60, ""), (40 * 60 - 1, "too large")):
        monkeypatch.setattr(headers, "MAX_PIXELS", limit)
        assert flaws(FILES[kind]) == [flaw]


def test_a_png_that_claims_the_greatest_size_is_not_decoded():
    assert flaws(FILES["PNG"][:16] + b"\xff" * 8 + FILES["PNG"][24:]) == ["too large"]


def test_stray_bytes_between_the_segments_of_a_jpeg_are_skipped():
    assert flaws(FILES["JPEG"].replace(b"\xff\xfe", b"\0stray\xff\xff\xff\xfe", 1)) == [""]


def test_other_files_are_no_images():
    wav, avi = (b"RIFF\x24\0\0\0" + kind + bytes(32) for kind in (b"WAVEfmt ", b"AVI LIST"))
    assert set(flaws(wav, avi, b"RIFF", b"GIF89a", b"")) == {"not a JPEG, PNG or WebP image"}
