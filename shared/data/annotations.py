"""Flattening annotation tools' exports into records of a text and its labels or spans.

doccano's exports are already flat. Label Studio's full export is nested, and Prodigy's includes
rejected examples.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from seqwright.shared.data.records import Record
from seqwright.shared.errors import UserError

BOOKKEEPING = (
    *("annotation id", "annotator", "created at", "updated at", "lead time", "agreement"),
    *("input hash", "task hash", "view id", "timestamp", "annotator id", "session id"),
)
"""Metadata columns that Label Studio and Prodigy add, normalised by `normalise_name`."""
SPANS = "spans"

_PRODIGY_ANSWERS = ("accept", "reject", "ignore")
_PRODIGY_QUESTIONS = {"label", "options", "accept", "spans", "tokens"}
_SAMPLE_SIZE = 500


def flattened(records: Iterable[Record]) -> Iterator[Record]:
    records, ahead = itertools.tee(records)
    sample = [record.fields for record in itertools.islice(ahead, _SAMPLE_SIZE) if record.fields]
    del ahead
    if sample and all(isinstance(fields.get("data"), dict) for fields in sample):
        return map(_label_studio, records)
    answered = [fields for fields in sample if fields.get("answer") in _PRODIGY_ANSWERS]
    if answered == sample and any(_PRODIGY_QUESTIONS & fields.keys() for fields in sample):
        is_binary = _is_binary_task(sample)
        return (_prodigy(record, is_binary) for record in records)
    return (replace(record, fields=_unwrap_choices(record.fields)) for record in records)


def with_task_data(records: Iterable[Record], is_name: Callable[[str], bool]) -> Iterator[Record]:
    """For `predict`: a Label Studio task keeps its fields, and gains those of its `data` that
    have a wanted name."""
    for record in records:
        fields, data = record.fields, record.fields.get("data")
        if isinstance(data, dict) and not any(is_name(key) for key in fields.keys() - {"data"}):
            fields = {**fields, **{key: value for key, value in data.items() if is_name(key)}}
        yield replace(record, fields=fields)


def _label_studio(task: Record) -> Record:
    """The task's data, its spans, and a field for each control that labels the whole text."""
    if task.error:
        return task
    try:
        done = [
            each for each in task.fields.get("annotations", []) if not each.get("was_cancelled")
        ]
        fields: dict[str, Any] = dict(task.fields["data"])
        answers: dict[str, Any] = {SPANS: []} if done else {}
        for result in done[-1]["result"] if done else []:
            value = result.get("value", {})
            if "labels" in value and "start" in value:
                answers[SPANS].append(value)
            elif "start" not in value and (choice := value.get("choices") or value.get("rating")):
                answers[result.get("from_name", "label")] = choice
    except (AttributeError, KeyError, TypeError):
        cause = "The annotations are not in Label Studio's form."
        return replace(task, error=UserError(cause, "Export it as JSON again.", task.origin))
    return Record(
        task.origin,
        fields | answers,
        left_out="" if done else "nobody has labelled it",
        warning="there are several annotations, and only the last is used" if done[1:] else "",
        answers=tuple(name for name in answers if name != SPANS),
    )


def _is_binary_task(sample: Sequence[Mapping[str, Any]]) -> bool:
    """Whether Prodigy showed one label with every text, so that a rejection means the negative."""
    labels = {str(fields.get("label")) for fields in sample}
    return len(labels) == 1 and all("label" in f and not f.get(SPANS) for f in sample)


def _prodigy(task: Record, is_binary: bool) -> Record:
    fields = {key: value for key, value in task.fields.items() if key not in ("options", "config")}
    answer = fields.pop("answer", None)
    if is_binary and answer == "reject":
        return replace(task, fields=fields | {"label": f"not {fields.get('label')}"})
    if "accept" in fields:
        fields["label"] = fields.pop("accept")
    fields.setdefault(SPANS, [])  # a text without entities may have no such field
    is_partial = fields.get("_view_id") == "ner"
    return replace(
        task,
        fields=fields,
        left_out="" if answer == "accept" else "it was not accepted in Prodigy",
        warning="Prodigy asked about one span, and the rest counts as none" if is_partial else "",
    )


def _unwrap_choices(fields: Mapping[str, Any]) -> Mapping[str, Any]:
    """Label Studio's short export writes several choices as {"choices": [...]}."""
    if "annotation_id" not in fields:
        return fields
    return {
        key: value.get("choices", value) if isinstance(value, dict) else value
        for key, value in fields.items()
    }
