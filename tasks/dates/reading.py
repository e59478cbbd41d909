"""Reading a user's table of written dates and their ISO forms."""

import datetime
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from seqwright.shared.config.sections import TableConfig
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.formats import each_file
from seqwright.shared.data.pairs import LabelledRow, read_pairs
from seqwright.shared.data.records import Source
from seqwright.shared.errors import UserError, quoted
from seqwright.tasks.dates.records import FIRST_YEAR, LAST_YEAR, MAX_LENGTH, WrittenDate
from seqwright.tasks.dates.transcripts import candidate_dates, transcribe

_LABEL_NAMES = ("iso", "iso date", "target", "label", "output", "normalized", "normalised")
_ISO = r"\d{4}-\d\d-\d\d"


def read_dates(source: Source, config: TableConfig, findings: Findings) -> Iterator[WrittenDate]:
    files = each_file(source, config, findings)
    for pair in (p for f in files for p in read_pairs(f, config, _LABEL_NAMES, findings, _ISO)):
        if not pair.text.strip():
            findings.warn("left out: no text", pair.origin)
            continue
        date = None
        with findings.catching():
            date = _date(pair)
        if len(pair.text) > MAX_LENGTH or (date and not candidate_dates(date)):
            limits = f"{MAX_LENGTH} characters or the years {FIRST_YEAR} to {LAST_YEAR}"
            findings.warn(f"beyond {limits}, so the answer will be null", pair.origin)
        transcript = transcribe(pair.text, date)
        form = _form(pair.text, date, transcript)
        yield WrittenDate(pair.text, pair.origin, date, transcript, form=form, group=pair.group)


def infer_date_order(examples: Iterable[WrittenDate]) -> str:
    """The date order that 95% of the ambiguous examples (at least five) follow, or "none"."""
    votes, voters = Counter[str](), 0
    for example in examples:
        candidates = candidate_dates(example.transcript)
        if len(set(candidates.values())) > 1:
            votes.update(order for order, date in candidates.items() if date == example.date)
            voters += 1
    order, count = votes.most_common(1)[0] if votes else ("none", 0)
    return order if count >= max(5, 0.95 * voters) else "none"


def _date(pair: LabelledRow) -> str | None:
    label = " ".join(pair.labels or ())
    if label.lower() in ("", "null", "none"):
        return None
    try:
        if re.match(_ISO, label):
            return str(datetime.datetime.fromisoformat(label).date())
    except ValueError:
        pass
    raise UserError(
        f"{quoted(label)} is not a real date in the form YYYY-MM-DD.",
        "Correct it, leave it empty if the text is no date, or check --label-column.",
        pair.origin,
    )


def _form(text: str, date: str | None, transcript: str) -> str:
    if date is None:
        return "not a date"
    if transcript.startswith("__"):
        return "two-digit year"
    if "/" in transcript:
        return "numbers, year last"
    return "numbers, year first" if re.search(rf"{date[:4]}\W?\d", text) else "month name"
