import json
import zipfile

import pytest
from PIL import Image

import seqwright
from seqwright.api.job import configure
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.locating import find_files
from seqwright.tasks import TASKS

TASK = TASKS["captions"]
EXPECTED = {"a é.jpg": ("A dog.", "A pup, wet"), "b.PNG": ("A cat",)}
ROWS = [("a é.jpg", "A dog."), ("b.PNG", "A cat"), ("a é.jpg", "A pup, wet")]
TOKENS = "".join(f"{name}#{n}\t{caption}\n" for n, (name, caption) in enumerate(ROWS))
COCO = {
    "info": {},
    "images": [{"id": n, "file_name": name} for n, name in enumerate(EXPECTED)],
    "annotations": [{"image_id": [*EXPECTED].index(name), "caption": text} for name, text in ROWS],
}


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for name, colour in zip(EXPECTED, ("red", "blue"), strict=True):
        Image.new("RGB", (9, 9), colour).save(tmp_path / "photos" / name)
    return tmp_path / "photos"


def read(path):
    config = configure(TASK, None, None, {})
    return {
        split: {
            example.text: example.captions for example in TASK.reader.read(file, config, Findings())
        }
        for split, (file,) in find_files(TASK, [path], config, Findings()).items()
    }


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("captions.txt", "image,caption\n" + "".join(f'{a},"{b}"\n' for a, b in ROWS)),
        ("list.tsv", "".join(f"{b}\t{a}\n" for a, b in ROWS)),
        (
            "a.jsonl",
            "\n".join(json.dumps({"file_name": k, "text": v}) for k, v in EXPECTED.items()),
        ),
        ("Flickr8k.token.txt", TOKENS),
        ("annotations/captions_train2017.json", json.dumps(COCO)),
        ("coco.json", json.dumps(COCO, indent=2)),
    ],
)
def test_each_format_gathers_an_images_captions(name, content, photos, write, tmp_path):
    assert read(write(name, content)) == read(tmp_path) == {"train": EXPECTED}


def test_flickr8k_with_its_lists_and_zipped_images(photos, write, tmp_path):
    with zipfile.ZipFile(tmp_path / "images.zip", "w") as archive:
        for photo in list(photos.iterdir()):
            archive.write(photo, f"all/{photo.name}")
            photo.unlink()
    write("Flickr8k_text/Flickr8k.token.txt", TOKENS + "gone.jpg#0\tIn no split.")
    for split, name in zip(("train", "test"), EXPECTED, strict=True):
        write(f"Flickr8k_text/Flickr_8k.{split}Images.txt", f"{name}\r\n")
    assert read(tmp_path) == {
        "train": {"a é.jpg": EXPECTED["a é.jpg"]},
        "test": {"b.PNG": ("A cat",)},
    }


def test_each_unusable_image_is_named_with_its_cause(photos, write):
    write("photos/cut.jpg", (photos / "a é.jpg").read_bytes()[:300])
    write("other/b.PNG", (photos / "b.PNG").read_bytes())
    Image.new("1", (9000, 9000)).save(photos / "huge.png")
    causes = {
        "gone.jpg": "no such file",
        "cut.jpg": "damaged",
        "b.PNG": "could be",
        "huge.png": "64 mega",
    }
    path = write("a.csv", "image,caption\n" + "".join(f"{name},A cat\n" for name in causes))
    failures = [finding for finding in seqwright.check("captions", path) if finding.grade == "fail"]
    for line, (finding, (name, cause)) in enumerate(zip(failures, causes.items(), strict=True), 2):
        assert finding.message.startswith(name) and cause in finding.message
        assert finding.places == ((line, ""),)
