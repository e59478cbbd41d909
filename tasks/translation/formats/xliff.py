"""XLIFF 1.2 and 2, and TMX, which writes inline codes as XLIFF does."""

import copy
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from seqwright.shared.data.files import open_bytes
from seqwright.shared.errors import UserError
from seqwright.tasks.translation.formats.base import Document, Segments, Unit

_XML = "{http://www.w3.org/XML/1998/namespace}"
_AROUND_TEXT = ("g", "mrk", "pc", "hi")
"""The inline elements that hold text. Any other is a code, and is copied whole."""
_PLACEHOLDERS = ("x", "ph")
_CODE = re.compile("[<{](/?)([0-9]+)\ue000/?[>}]")
"""An inline element in the text for the model, which keeps it as a tag or a placeholder."""
_UNREVIEWED = ("new", "needs-", "initial")
_OUR_STATE = "seqwright:machine-translated"


def read_tmx(path: Path, encoding: str) -> Iterator[Segments]:
    root = _parse(path, "tmx").getroot()
    header = root.find("{*}header")
    source = "" if header is None else header.get("srclang", "").lower()
    for unit in root.iter("{*}tu"):
        variants = [
            (variant.get(f"{_XML}lang") or variant.get("lang") or "", _plain(segment))
            for variant in unit.iterfind("{*}tuv")
            for segment in variant.iterfind("{*}seg")
        ]
        yield Segments(
            unit.sourceline, dict(sorted(variants, key=lambda v: v[0].lower() != source))
        )


def read_segments(path: Path, encoding: str) -> Iterator[Segments]:
    for unit, source, target in _units(_parse(path, "xliff")):
        state = "" if target is None else target.get("state") or unit.get("state", "")
        is_reviewed = not state.startswith(_UNREVIEWED) and unit.get("subState") != _OUR_STATE
        holder, names = _language_holder(unit)
        first, second = holder.get(names[0]) or "source", holder.get(names[1]) or "target"
        yield Segments(
            unit.sourceline,
            {first: _plain(source), second: "" if target is None else _plain(target)},
            is_reviewed,
        )


def read_document(path: Path, encoding: str) -> Document:
    from lxml import etree

    tree = _parse(path, "xliff")
    units = [unit for unit in _units(tree) if _needs_translation(*unit)]
    codes: list[list[Any]] = [[] for _ in units]
    texts = [
        Unit(unit.sourceline, _unwrapped(_encode(source, own), source))
        for (unit, source, _), own in zip(units, codes, strict=True)
    ]

    def render(translations: Sequence[str | None], language: str | None) -> str:
        for (unit, source, target), own, text in zip(units, codes, translations, strict=True):
            if text is None:
                continue
            if target is None:
                target = _add_target(unit, source)
            _decode(text, own, target)
            if _name(unit) == "segment":
                unit.attrib.update({"state": "translated", "subState": _OUR_STATE})
            else:
                target.set("state", "needs-review-translation")
                target.set("state-qualifier", "mt-suggestion")
            holder, (_, name) = _language_holder(unit)
            if language and not holder.get(name):
                holder.set(name, language)
        return etree.tostring(tree, encoding="UTF-8", xml_declaration=True).decode() + "\n"

    named = {holder.get(names[1]) for holder, names in map(_language_holder, (u[0] for u in units))}
    if len(named - {None}) > 1:
        raise UserError("It has several target languages.", "Make a file for each.", path)
    return Document(texts, render, next(filter(None, named), None))


def _parse(path: Path, root: str) -> Any:
    from lxml import etree

    try:
        with open_bytes(path) as file:
            tree = etree.parse(file, etree.XMLParser(resolve_entities=False, strip_cdata=False))
    except (OSError, etree.XMLSyntaxError) as error:
        cause = f"It cannot be read as XML: {getattr(error, 'strerror', None) or error}."
        raise UserError(cause, "Export it again.", path) from error
    if _name(tree.getroot()) != root:
        raise UserError(f"This is XML, but not {root.upper()}.", "Export it again.", path)
    return tree


def _name(element: Any) -> str:
    """Empty for a comment or an entity."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def _units(tree: Any) -> Iterator[tuple[Any, Any, Any]]:
    for unit in tree.iter("{*}trans-unit", "{*}segment"):
        if (source := unit.find("{*}source")) is not None:
            yield unit, source, unit.find("{*}target")


def _inherited(element: Any, attribute: str) -> str | None:
    return next(filter(None, (e.get(attribute) for e in (element, *element.iterancestors()))), None)


def _language_holder(unit: Any) -> tuple[Any, tuple[str, str]]:
    """The element that names the two languages, and its attributes for them."""
    if _name(unit) == "segment":
        return unit.getroottree().getroot(), ("srcLang", "trgLang")
    return next(unit.iterancestors("{*}file"), unit), ("source-language", "target-language")


def _needs_translation(unit: Any, source: Any, target: Any) -> bool:
    if _inherited(unit, "translate") == "no" or not _plain(source).strip():
        return False
    if target is None or not _plain(target).strip():
        return True
    state = target.get("state") or unit.get("state")  # some tools fill in a copy of the source
    return state in ("new", "needs-translation", "initial") and _plain(target) == _plain(source)


def _plain(element: Any) -> str:
    """The text, with each inline code as the original document had it."""
    parts = [element.text or ""]
    for child in element:
        inner = _plain(child) if _name(child) else ""
        if not inner and _name(child) in _PLACEHOLDERS:
            inner = "{" + (child.get("id") or child.get("x") or "") + "}"
        parts += [inner, child.tail or ""]
    return "".join(parts)


def _unwrapped(text: str, source: Any) -> str:
    is_layout = _inherited(source, f"{_XML}space") == "preserve"
    return text if is_layout else re.sub(r"(?<=\S)[ \t]*\n[ \t]+(?=\S)", " ", text)


def _holds_text(element: Any) -> bool:
    is_protected = element.get("translate") == "no" or element.get("mtype") == "protected"
    return _name(element) in _AROUND_TEXT and not is_protected


def _encode(element: Any, codes: list[Any]) -> str:
    """Its text, with a `_CODE` for each inline element, which is added to `codes`."""
    parts = [element.text or ""]
    for child in element:
        number = f"{len(codes)}\ue000"
        codes.append(child)
        if _holds_text(child):
            parts.append(f"<{number}>{_encode(child, codes)}</{number}>")
        else:
            is_word = _name(child) in (*_PLACEHOLDERS, *_AROUND_TEXT)
            parts.append(f"{{{number}}}" if is_word else f"<{number}/>")
        parts.append(child.tail or "")
    return "".join(parts)


def _decode(text: str, codes: Sequence[Any], target: Any) -> None:
    text = re.sub("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "", text)  # which XML cannot hold
    first, *rest = _CODE.split(text)
    target[:], target.text, inside = [], first, [target]
    for closes, number, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        if closes:
            inside.pop().tail = after
            continue
        inside[-1].append(element := copy.deepcopy(codes[int(number)]))
        element.tail = after
        if _holds_text(element):
            element[:], element.text, element.tail = [], after, None
            inside.append(element)


def _add_target(unit: Any, source: Any) -> Any:
    target = unit.makeelement(source.tag.removesuffix("source") + "target")
    last = [source, *unit.iterfind("{*}seg-source")][-1]
    after, last.tail = last.tail, None
    last.addnext(target)
    last.tail, target.tail = unit.text, after  # for the same indentation
    return target
