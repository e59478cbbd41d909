"""Random entities, written in each format and scheme, are read back as they were."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqwright.shared.data.findings import Findings
from seqwright.tasks.ner.config import NerData
from seqwright.tasks.ner.reading import read_tagged

WORDS = st.lists(
    st.sampled_from(["a", "NA", "007", "Zoe\u0308", "🙂", "東京", ",", '"']), min_size=1, max_size=3
)
STRETCHES = st.lists(st.tuples(WORDS, st.sampled_from(["", "PER", "GEO-LOC"])), max_size=6)


def prefixes(scheme, length, follows_its_like):
    if scheme == "iob1":
        return "IB"[follows_its_like] + "I" * (length - 1)
    if scheme == "iob2":
        return "B" + "I" * (length - 1)
    single, last = "SE" if scheme == "bioes" else "UL"
    return single if length == 1 else "B" + "I" * (length - 2) + last


@given(stretches=STRETCHES)
@pytest.mark.parametrize("scheme", ["iob1", "iob2", "bioes", "bilou"])
def test_every_format_gives_the_same_offsets(tmp_path_factory, scheme, stretches):
    words, tags, spans, before = [], [], [], ""
    for stretch, label in [(["Ada"], "PER"), *stretches]:
        start = len(" ".join(words)) + bool(words)
        words += stretch
        tags += [
            f"{p}-{label}" if label else "O"
            for p in prefixes(scheme, len(stretch), label == before)
        ]
        spans += [(start, len(" ".join(words)), label)] * bool(label)
        before = label
    path, text = tmp_path_factory.getbasetemp() / "tagged", " ".join(words)
    for content in (
        "".join(f"{word}\t{tag}\n" for word, tag in zip(words, tags, strict=True)),
        json.dumps({"tokens": words, "tags": tags}),
        json.dumps({"text": text, "spans": spans}),
    ):
        path.write_text(content)
        findings = Findings()
        (example,) = read_tagged(path, NerData(), findings)
        assert (example.text, list(example.spans)) == (text, spans)
        assert scheme == "iob1" or not findings.warnings
