"""Reading tagged text from JSON: tokens and tags, or text and spans, doccano and Label Studio."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from seqwright.shared.data.files import read_records
from seqwright.shared.data.findings import Findings
from seqwright.shared.errors import Origin, UserError, quoted
from seqwright.tasks.ner.config import NerData
from seqwright.tasks.ner.records import Tagged
from seqwright.tasks.ner.schemes import SchemeCheck
from seqwright.tasks.ner.tags import Span, are_span_tags, require_span_tag, token_spans

Record = dict[str, Any]

_TOKEN_FIELDS = ("tokens", "words")
_TAG_FIELDS = ("tags", "ner_tags", "labels", "ner", "label", "upos", "pos_tags")
_SPAN_FIELDS = ("spans", "entities", "label", "labels", "annotations")
_SHAPES = 'Write {"tokens": [...], "tags": [...]} or {"text": ..., "spans": [[start, end, label]]}.'


def read_json(path: Path, config: NerData, findings: Findings) -> Iterator[Tagged]:
    records = (record for _, record in read_records(path, config.encoding))
    plain = not are_span_tags(Counter(str(t) for record in records for t in _tags(record, config)))
    scheme = SchemeCheck()
    for origin, record in read_records(path, config.encoding):
        group = _group(record, config.group_column, origin)
        with findings.catching():
            if tags := [str(tag) for tag in _tags(record, config)]:
                yield _from_tokens(record, tags, plain, origin, group)
                scheme.add([] if plain else tags, [origin] * len(tags))
            elif _first(record, _TOKEN_FIELDS) == []:
                findings.warn("left out: no tokens", origin)
            elif example := _from_spans(record, config, origin, group, findings):
                yield example
    scheme.report(findings)


def _first(record: Record, names: Sequence[str]) -> Any:
    return next((record[name] for name in names if record.get(name) is not None), None)


def _tags(record: Record, config: NerData) -> list[Any]:
    """The record's tags, if it is of the kind that has one for each token."""
    tags = _first(record, [config.tag_column] if config.tag_column else _TAG_FIELDS)
    is_flat = isinstance(tags, list) and all(isinstance(tag, str | int) for tag in tags)
    return tags if is_flat and _first(record, _TOKEN_FIELDS) is not None else []


def _group(record: Record, name: str | None, origin: Origin) -> str | None:
    if name is None:
        return None
    for fields in (record, record.get("data"), record.get("meta")):
        if isinstance(fields, dict) and name in fields:
            return str(fields[name])
    raise UserError(f"There is no field {name!r}.", "Correct --group-column.", origin)


def _from_tokens(
    record: Record, tags: list[str], plain: bool, origin: Origin, group: str | None
) -> Tagged:
    words = _first(record, _TOKEN_FIELDS)
    if not isinstance(words, list) or not all(isinstance(word, str) and word for word in words):
        raise UserError("The tokens are not a list of non-empty strings.", _SHAPES, origin)
    if len(words) != len(tags):
        cause = f"There are {len(words)} tokens but {len(tags)} tags."
        raise UserError(cause, "Give each token one tag.", origin)
    for tag in [] if plain else tags:
        require_span_tag(tag, origin)
    text = record["text"] if isinstance(record.get("text"), str) else None
    return Tagged.of_tokens(words, token_spans(tags, plain), plain, origin, text, group)


def _from_spans(
    record: Record, config: NerData, origin: Origin, group: str | None, findings: Findings
) -> Tagged | None:
    if isinstance(record.get("data"), dict):
        text, marks = _label_studio(record, origin, findings)
    else:
        text = _first(record, ["text", "data"])
        fields = [config.tag_column] if config.tag_column else _SPAN_FIELDS
        present = [record[name] for name in fields if record.get(name) is not None]
        marks = next(filter(None, present), present[0] if present else None)
        if marks is None and "annotation_id" in record:
            # Label Studio's short export may give the field any name, and omits an empty one.
            lists = [value for value in record.values() if isinstance(value, list)]
            marks = [x for items in lists for x in items if isinstance(x, dict) and "start" in x]
    if not isinstance(text, str) or not isinstance(marks, list | None):
        raise UserError(
            "The record has neither tokens and tags nor text and spans.", _SHAPES, origin
        )
    if marks is None or not text.strip():
        findings.warn("left out: no text, or nobody has labelled it", origin)
        return None

    kept: list[Span] = []
    spans = {_span(mark, text, origin) for mark in marks}
    for span in sorted(spans, key=lambda span: (span.start - span.end, span)):
        if any(span.start < other.end and other.start < span.end for other in kept):
            findings.warn("spans overlap, and only the longest is kept", origin)
        else:
            kept.append(span)
    return Tagged(text, origin, tuple(sorted(kept)), group=group)


def _label_studio(record: Record, origin: Origin, findings: Findings) -> tuple[Any, Any]:
    texts = [value for value in record["data"].values() if isinstance(value, str)]
    text = record["data"].get("text", texts[0] if len(texts) == 1 else None)
    try:
        done = [each for each in record.get("annotations", []) if not each.get("was_cancelled")]
        results = done[-1]["result"] if done else []
        marks = [result["value"] for result in results if "start" in result.get("value", ())]
    except (AttributeError, KeyError, TypeError) as error:
        cause = "The annotations are not in Label Studio's form."
        raise UserError(cause, "Export the project as JSON again.", origin) from error
    if len(done) > 1:
        findings.warn("there are several annotations, and only the last is used", origin)
    return text, marks if done else None


def _span(mark: Any, text: str, origin: Origin) -> Span:
    """One span, checked against the text and without the spaces at its edges."""
    quote = None
    if isinstance(mark, dict):
        quote, label = mark.get("text"), _first(mark, ["label", "labels", "type"])
        label = label[0] if isinstance(label, list) and len(label) == 1 else label
        mark = [_first(mark, ["start", "start_offset"]), _first(mark, ["end", "end_offset"]), label]
    match mark:
        case [int(start), int(end), str(label) | int(label)] if str(label).strip():
            pass
        case _:
            cause = f"{quoted(str(mark))} is not a span with a start, an end and one label."
            raise UserError(cause, _SHAPES, origin)

    if isinstance(quote, str) and text[start:end].strip() != quote.strip():
        # Labelling tools that run in a browser may count an emoji as two characters.
        units = text.encode("utf-16-le")
        before, found = (units[a * 2 : b * 2] for a, b in [(0, start), (start, end)])
        if found != quote.encode("utf-16-le"):
            cause = f"The span {start}-{end} is {quoted(text[start:end])}, not {quoted(quote)}."
            raise UserError(cause, "Correct its offsets, which count characters from 0.", origin)
        start = len(before.decode("utf-16-le"))
        end = start + len(quote)
    covered = text[start:end]
    if not (0 <= start < end <= len(text) and covered.strip()):
        cause = f"The span {start}-{end} is empty or outside the text of {len(text)} characters."
        raise UserError(cause, "Correct its offsets, which count characters from 0.", origin)
    start += len(covered) - len(covered.lstrip())
    return Span(start, start + len(covered.strip()), str(label).strip())
