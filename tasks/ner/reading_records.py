"""Reading tagged text from records: tokens and their tags, or a text and its spans."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from seqwright.shared.data.decisions import Decision
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.records import Record
from seqwright.shared.errors import Origin, UserError, quoted
from seqwright.tasks.ner.config import NerData
from seqwright.tasks.ner.offsets import CHARACTERS, Convention, RawSpan, align_spans, conventions_in
from seqwright.tasks.ner.records import TaggedExample
from seqwright.tasks.ner.schemes import TagReader
from seqwright.tasks.ner.tags import Span

Fields = Mapping[str, Any]

TOKEN_FIELDS = ("tokens", "words")
TAG_FIELDS = ("tags", "ner_tags", "labels", "ner", "label", "upos", "pos_tags")
SPAN_FIELDS = ("spans", "entities", "label", "labels", "annotations")
_TEXT_FIELDS = ("text", "data", "sentence", "content")
_SHAPES = 'Write {"tokens": [...], "tags": [...]} or {"text": ..., "spans": [[start, end, label]]}.'


def read_tagged_records(
    records: Callable[[], Iterable[Record]], place: str, config: NerData, findings: Findings
) -> Iterator[TaggedExample]:
    """Read in two passes. The first detects the tag scheme and the offset convention."""
    tags = Counter[str]()

    def annotated_texts() -> Iterator[tuple[str, list[RawSpan]]]:
        for record in records():
            tags.update(map(str, own := _tags(record.fields, config)))
            with suppress(UserError):  # the second pass reports it
                if not (own or record.error) and (found := _text_and_spans(record, config)):
                    yield found

    conventions = conventions_in(annotated_texts())
    reader = TagReader(tags, config.tag_names, Origin(place))
    for record in records():
        if record.left_out:
            findings.warn(f"left out: {record.left_out}", record.origin)
            continue
        if record.warning:
            findings.warn(record.warning, record.origin)
        with findings.catching():
            if record.error:
                raise record.error
            if _tags(record.fields, config):
                yield _from_tokens(record, config, reader, place, findings)
            elif _tokens(record.fields, config) == []:
                findings.warn("left out: no tokens", record.origin)
            elif found := _text_and_spans(record, config):
                yield _from_spans(record, *found, conventions, config, findings)
            else:
                findings.warn("left out: no text, or nobody has labelled it", record.origin)
    reader.report(findings)


def _key(fields: Fields, asked: str | None, usual: Sequence[str]) -> str | None:
    return next((n for n in ([asked] if asked else usual) if fields.get(n) is not None), None)


def _first(fields: Fields, names: Sequence[str], asked: str | None = None) -> Any:
    return fields.get(_key(fields, asked, names) or "")


def _tokens(fields: Fields, config: NerData) -> Any:
    return _first(fields, TOKEN_FIELDS, config.word_column)


def _tags(fields: Fields, config: NerData) -> list[Any]:
    """The record's per-token tags, or [] if it has none."""
    tags = _first(fields, TAG_FIELDS, config.tag_column)
    is_flat = isinstance(tags, list) and all(isinstance(tag, str | int) for tag in tags)
    return tags if is_flat and _tokens(fields, config) is not None else []


def _group(record: Record, name: str | None) -> str | None:
    if name is None:
        return None
    for fields in (record.fields, record.fields.get("meta")):
        if isinstance(fields, Mapping) and name in fields:
            return str(fields[name])
    raise UserError(f"There is no field {name!r}.", "Correct --group-column.", record.origin)


def _from_tokens(
    record: Record, config: NerData, reader: TagReader, place: str, findings: Findings
) -> TaggedExample:
    fields, origin = record.fields, record.origin
    words, tags = _tokens(fields, config), list(map(str, _tags(fields, config)))
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise UserError("The tokens are not a list of strings.", _SHAPES, origin)
    if len(words) != len(tags):
        cause = f"There are {len(words)} tokens but {len(tags)} tags."
        raise UserError(cause, "Give each token one tag.", origin)
    kept = [(word.strip(), tag) for word, tag in zip(words, tags, strict=True) if word.strip()]
    if not kept:
        raise UserError("The tokens are all blank.", _SHAPES, origin)
    if len(kept) < len(words):
        findings.warn("left out: a blank token", origin)
    key = _key(fields, config.tag_column, TAG_FIELDS)
    findings.decide(place, Decision("columns", key, f"{reader.kind} tags from field {key}"))
    spans = reader.spans([tag for _, tag in kept], [origin] * len(kept))
    text = fields["text"] if isinstance(fields.get("text"), str) else None
    group = _group(record, config.group_column)
    return TaggedExample.of_tokens(
        [word for word, _ in kept], spans, reader.plain, origin, text, group
    )


def _from_spans(
    record: Record,
    text: str,
    raw_spans: Sequence[RawSpan],
    conventions: Sequence[Convention],
    config: NerData,
    findings: Findings,
) -> TaggedExample:
    spans, convention = align_spans(text, raw_spans, conventions, record.origin)
    if convention != CHARACTERS:
        message = f"mended offsets that fit the words only if they count {convention.description}"
        findings.warn(message, record.origin)
    kept: list[Span] = []
    for span in sorted({*spans}, key=lambda span: (span.start - span.end, span)):
        if any(span.start < other.end and other.start < span.end for other in kept):
            findings.warn("spans overlap, and only the longest is kept", record.origin)
        else:
            kept.append(span)
    group = _group(record, config.group_column)
    return TaggedExample(text, record.origin, tuple(sorted(kept)), group=group)


def _text_and_spans(record: Record, config: NerData) -> tuple[str, list[RawSpan]] | None:
    """The text and its raw spans; None if the text is blank or the record is unannotated."""
    fields = record.fields
    names = [config.tag_column] if config.tag_column else SPAN_FIELDS
    present = [fields[name] for name in names if fields.get(name) is not None]
    raw_spans = next(filter(None, present), present[0] if present else None)
    if raw_spans is None and "annotation_id" in fields:
        # Label Studio's short export may give the field any name, and omits an empty one.
        lists = [value for value in fields.values() if isinstance(value, list)]
        raw_spans = [x for items in lists for x in items if isinstance(x, dict) and "start" in x]
    text = _first(fields, _TEXT_FIELDS, config.text_column)
    if text is None and raw_spans is not None and not config.text_column:
        prose = [value for value in fields.values() if isinstance(value, str)]
        prose = [value for value in prose if " " in value.strip()] or prose
        text = prose[0] if len(prose) == 1 else None
    is_labelled = raw_spans is not None or any(name in fields for name in names)
    if text is None and is_labelled and any(name in fields for name in _TEXT_FIELDS):
        return None
    if not isinstance(text, str) or not isinstance(raw_spans, list | None):
        cause = "The record has neither tokens and tags nor text and spans."
        remedy = f"{_SHAPES} --word-column, --text-column and --tag-column name other fields."
        raise UserError(cause, remedy, record.origin)
    if raw_spans is None or not text.strip():
        return None
    return text, [_parse_span(raw, record.origin) for raw in raw_spans]


def _parse_span(raw: Any, origin: Origin) -> RawSpan:
    quote = None
    if isinstance(raw, dict):
        quote = raw["text"] if isinstance(raw.get("text"), str) else None
        label = _first(raw, ["label", "labels", "type"])
        label = label[0] if isinstance(label, list) and len(label) == 1 else label
        raw = [_first(raw, ["start", "start_offset"]), _first(raw, ["end", "end_offset"]), label]
    match raw:
        case [int(start), int(end), str(label) | int(label)] if str(label).strip():
            return RawSpan(start, end, str(label).strip(), quote)
    cause = f"{quoted(str(raw))} is not a span with a start, an end and one label."
    raise UserError(cause, _SHAPES, origin)
