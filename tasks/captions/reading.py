"""Reading captions: Flickr8k's layout, COCO's JSON, and tables of path and caption."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from seqwright.shared.data.files import first_lines, read_lines, suffix
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.formats import TABLE_SUFFIXES, format_of, known_format
from seqwright.shared.data.opening import TableHints, open_tables
from seqwright.shared.data.records import Records, Source, folder_of, read_json
from seqwright.shared.data.sources import data_entries, splits_in
from seqwright.shared.data.split_names import Splits, splits_among
from seqwright.shared.data.tables import Table
from seqwright.shared.errors import Origin, UserError, quoted
from seqwright.tasks.captions import images
from seqwright.tasks.captions.config import CaptionsData
from seqwright.tasks.captions.records import ImageExample, words_of

IMAGE_NAMES = (
    *("image", "path", "file", "file name", "filename", "image path", "image name", "image file"),
    *("img", "photo", "picture"),
)
_CAPTION_NAMES = ("caption", "text", "description", "comment", "sentence", "alt", "label")
_LIST_FOLDER = re.compile(r"(?i)annotations|.*_text")
_SPLIT_LIST = re.compile(r"(?i).*\.(train|dev|test)Images\.txt")


class Annotation(NamedTuple):
    name: str
    caption: str
    origin: Origin
    group: str | None = None


def locate(path: Path, findings: Findings) -> Splits:
    if not path.is_dir():
        return splits_in(path, findings)
    below = [e for e in data_entries(path) if e.is_dir() and _LIST_FOLDER.fullmatch(e.name)]
    files = [file for folder in (path, *below) for file in data_entries(folder) if file.is_file()]
    if splits := {
        m[1].lower(): [file] for file in files if (m := _SPLIT_LIST.fullmatch(file.name))
    }:
        return splits
    lists = [file for file in files if suffix(file) in {*TABLE_SUFFIXES, ".txt"}]
    if named := [file for file in lists if re.search("(?i)caption|8k.token", file.name)]:
        for file in {*lists} - {*named}:
            findings.unused(path, "files that are not named as captions", file.name)
        lists = named
    if found := splits_among(lists, path, findings) or (
        {"train": lists} if len(lists) == 1 else {}
    ):
        return found
    cause = f"Any of {len(lists):,} files could hold" if lists else "No file here holds"
    remedy = "Give a table of paths and captions, COCO's JSON, or Flickr8k's folder."
    raise UserError(f"{cause} the captions.", remedy, path)


def read_examples(
    source: Source, config: CaptionsData, findings: Findings
) -> Iterator[ImageExample]:
    """All captions of an image make one example, so they cannot end up in different splits."""
    by_image: dict[str, list[Annotation]] = defaultdict(list)
    for entry in _entries(source, config, findings):
        if entry.name and words_of(entry.caption):
            by_image[entry.name].append(entry)
        else:
            findings.warn("left out: no image or no caption", entry.origin, entry.name)
    find = image_finder(source, config.images)
    for name, entries in by_image.items():
        _, _, origin, group = entries[0]
        try:
            digest = hashlib.sha256(images.load(path := find(name))).hexdigest()
        except images.UnusableImage as reason:
            remedy = "Mend it or remove its captions; if the images are elsewhere, give --images."
            findings.fail(UserError(f"{name} cannot be used: {reason}.", remedy, origin))
            continue
        captions = tuple(" ".join(entry.caption.split()) for entry in entries)
        yield ImageExample(name, origin, captions, path, digest, group=group)


def image_finder(listing: Source, given: str | None = None) -> images.ImageFinder:
    folder = folder_of(listing).absolute()
    above = [folder.parent] if _LIST_FOLDER.fullmatch(folder.name) else []
    return images.ImageFinder([Path(given).expanduser()] if given else [folder, *above])


def _entries(source: Source, config: CaptionsData, findings: Findings) -> Iterable[Annotation]:
    format = known_format(source, config)
    if isinstance(source, Records):
        return _tables(source, config, findings)
    if _SPLIT_LIST.fullmatch(source.name):
        read = _listed_images
    elif format and format.value == "json" and _is_coco(source, config):
        read = _coco
    elif not format and _has_numbered_lines(source, config):
        read = _numbered_lines
    else:
        return _tables(source, config, findings)
    if config.group_column:
        raise UserError("Only tables have groups.", "Leave out --group-column.", source)
    corpus = "COCO" if read is _coco else "Flickr8k"
    findings.decide(source, format_of(corpus.lower(), "", f"{corpus} writes captions"))
    return read(source, config)


def _has_numbered_lines(path: Path, config: CaptionsData) -> bool:
    return bool(re.match(r"[^\t]+#\d+\s", first_lines(path, config.encoding, 1)[0]))


def _numbered_lines(path: Path, config: CaptionsData) -> Iterator[Annotation]:
    """Lines of `NAME#NUMBER CAPTION`."""
    for origin, line in read_lines(path, config.encoding):
        if parts := re.fullmatch(r"(.+?)#\d+(\s.*)?", line.strip()):
            yield Annotation(parts[1], parts[2] or "", origin)
        elif line.strip():
            remedy = "Write NAME#0, a tab and a caption."
            raise UserError("The line names no image.", remedy, origin)


def _listed_images(path: Path, config: CaptionsData) -> Iterator[Annotation]:
    """Read a Flickr8k split list: one image name per line, with captions from the token file."""
    tokens = [file for file in data_entries(path.parent) if "8k.token." in file.name.lower()]
    if not tokens:
        raise UserError("There are no captions beside it.", "Add Flickr8k.token.txt.", path)
    names = {line.strip(): origin for origin, line in read_lines(path, config.encoding)}
    uncaptioned = names.keys() - {""}
    for entry in _numbered_lines(tokens[0], config):
        if entry.name in names:
            uncaptioned.discard(entry.name)
            yield entry
    yield from (Annotation(name, "", names[name]) for name in sorted(uncaptioned))


def _is_coco(path: Path, config: CaptionsData) -> bool:
    start = "".join(first_lines(path, config.encoding, 3))
    return bool(re.match(r'\s*\{\s*"(info|images|licenses|annotations|type|categories)"', start))


def _coco(path: Path, config: CaptionsData) -> Iterator[Annotation]:
    document, origin = read_json(path, config.encoding), Origin(str(path))
    try:
        names = {image["id"]: str(image["file_name"]) for image in document["images"]}
        for entry in document["annotations"]:
            yield Annotation(names[entry["image_id"]], str(entry["caption"] or ""), origin)
    except (KeyError, TypeError) as error:
        cause = f"A field or an image is missing, or has the wrong form: {quoted(str(error))}."
        remedy = "Give images an id and a file_name, and annotations an image_id and a caption."
        raise UserError(cause, remedy, path) from error


def _tables(source: Source, config: CaptionsData, findings: Findings) -> Iterator[Annotation]:
    asked = [config.image_column, config.text_column, config.group_column]
    expected = TableHints([*IMAGE_NAMES, *_CAPTION_NAMES], asked)
    for table in open_tables(source, config, findings, expected):
        yield from _table(table, config) if table.sample else ()


def _table(table: Table, config: CaptionsData) -> Iterator[Annotation]:
    group = table.find("--group-column", config.group_column)
    image = table.find("--image-column", config.image_column, IMAGE_NAMES)
    text = table.find("--text-column", config.text_column, _CAPTION_NAMES)
    free = table.free_columns(image, text, group)
    evidence = "by their values" if None in (image, text) else "by name"
    if image is None:
        cells = ((c, row[c].strip().lower()) for row in table.sample[:5] for c in free)
        image = next((c for c, cell in cells if cell.endswith(images.SUFFIXES)), None)
    if text is None and len(free := [column for column in free if column != image]) == 1:
        text = free[0]
    if image is None or text is None or image == text:
        cause = "It is not clear which columns hold the image's path and the caption."
        raise table.column_error("--image-column and --text-column", cause)
    table.use({"image": [image], "caption": [text], "group": [group]}, evidence)
    table.report_unused(image, text, group)
    for row in table.examples():
        key = None if group is None else row[group].strip() or None
        for caption in table.texts_in(row, text):
            yield Annotation(row[image].strip(), caption, row.origin, key)
