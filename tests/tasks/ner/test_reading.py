import json

import pyarrow.parquet
import pytest

from seqwright.shared.data.findings import Findings
from seqwright.shared.errors import UserError
from seqwright.tasks.ner.config import NerData
from seqwright.tasks.ner.reading import read_tagged

TEXT = "Ada Okafor left Oslo"
WORDS = TEXT.split()
IOB2 = ["B-PER", "I-PER", "O", "B-LOC"]
SPANS = [[0, 10, "PER"], [16, 20, "LOC"]]


def read(path, findings=None, **options):
    return [e.gold_text() for e in read_tagged(path, NerData(**options), findings or Findings())]


def columns(layout, tags=IOB2):
    pairs = enumerate(zip(WORDS, tags, strict=True), 1)
    return "".join(layout.format(n=n, word=word, tag=tag) + "\n" for n, (word, tag) in pairs)


def label_studio(text, *spans):
    values = [{"start": s, "end": e, "text": quote, "labels": [y]} for s, e, quote, y in spans]
    result = [{"type": "labels", "value": value} for value in values]
    return json.dumps([{"data": {"text": text}, "annotations": [{"result": result}]}], indent=1)


FORMS = {
    "iob1.train": "-DOCSTART- -X- O O\n\n"
    + columns("{word} NN I-NP {tag}", ["I-PER", "I-PER", "O", "I-LOC"]),
    "bioes.txt": columns("{word}\t{tag}\r", ["B-PER", "E-PER", "O", "S-LOC"]) + " \t\n",
    "bilou": columns("{word}  {tag}", ["B-PER", "L-PER", "O", "U-LOC"]),
    "numbered.iob2": f"# sent_id = 1\n# text = {TEXT}\n"
    + columns("{n}\t{word}\t{tag}\t{tag}#O\ts"),
    "headed.tsv": "\ufefftoken\ttag\n" + columns("{word}\t{tag}"),
    "bmes": columns("{word} {tag}", ["B-PER", "M-PER", "O", "S-LOC"]),
    "tag first": columns("{tag} {word}"),
    "named sentence.tsv": columns("doc-7\t{word}\t{tag}"),
    "two ids.tsv": columns("4\t{n}\t{word}\t{tag}"),
    "blank token": columns("{word}\t{tag}") + "\tO\n\xa0\tO\n",
    "sheet.csv": "Sentence #,Word,POS,Tag\nSentence: 1" + columns(",{word},NN,{tag}"),
    "studio.csv": 'text,label\n{},"{}"\n'.format(TEXT, json.dumps(SPANS).replace('"', '""')),
    "prodigy.jsonl": "\n".join(
        json.dumps({"text": TEXT, "spans": spans, "answer": answer})
        for spans, answer in [(SPANS[:1], "reject"), (SPANS, "accept"), ([], "ignore")]
    ),
    "underscores": columns("{word} {tag}", ["b_PER", "i_PER", "O", "B_LOC"]),
    "studio-min.json": json.dumps(
        [
            {
                "text": TEXT,
                "annotation_id": 1,
                "ner": [{"start": s, "end": e, "labels": [y]} for s, e, y in SPANS],
            }
        ]
    ),
    "tokens.jsonl": json.dumps({"tokens": WORDS, "ner_tags": IOB2}),
    "doccano.jsonl": json.dumps({"id": 1, "text": TEXT, "label": SPANS}),
    "relations.jsonl": json.dumps(
        {
            "text": TEXT,
            "entities": [{"start_offset": s, "end_offset": e, "label": y} for s, e, y in SPANS],
        }
    ),
    "sloppy.txt": json.dumps({"text": TEXT, "spans": [[15, 20, "LOC"], [0, 11, "PER"]]}),
    "studio.json": label_studio(TEXT, (0, 10, "Ada Okafor", "PER"), (16, 20, "Oslo", "LOC")),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_format_gives_the_same_entities(write, name):
    assert read(write(name, FORMS[name])) == ["[Ada Okafor](PER) left [Oslo](LOC)"]


def test_the_column_is_named_and_can_be_chosen(write):
    path, findings = write("a", FORMS["iob1.train"]), Findings()
    assert read(path, findings, tag_column="2") == ["[Ada](NN) [Okafor](NN) [left](NN) [Oslo](NN)"]
    assert findings.notes[0].endswith("words from column 1, plain tags from column 2.")
    assert findings.notes[1].endswith("columns not used: 3, 4.")


def test_conllu_gives_parts_of_speech_and_keeps_the_raw_text(write):
    rows = [
        "1-2 don't _ _ _",
        "1 do do AUX VB",
        "2 n't not PART RB",
        "2.1 go go VERB VB",
        "3 ! ! PUNCT .",
    ]
    path = write(
        "a.conllu",
        "# text = don't!\n" + "".join("\t".join(r.split() + ["_"] * 5) + "\n" for r in rows),
    )
    assert read(path) == ["[do](AUX)[n't](PART)[!](PUNCT)"]
    assert read(path, tag_column="xpos") == ["[do](VB)[n't](RB)[!](.)"]


def test_a_column_of_sentence_numbers_separates_sentences(write):
    assert read(write("a", "1 a O\n1 b B-X\n2 c O\n2 d O\n")) == ["a [b](X)", "c d"]


def test_zero_and_one_are_plain_tags(write):
    assert read(write("a", "Ada 1\nleft 0\n")) == ["[Ada](1) [left](0)"]


def test_a_hashtag_is_a_token_and_not_a_comment(write):
    assert read(write("a", "#\tO\n#oslo\tB-LOC\n\n#a=b\tO\n")) == ["# [#oslo](LOC)", "#a=b"]


def test_offsets_that_count_an_emoji_twice_are_mended_by_their_quote(write):
    assert read(write("a.json", label_studio("🙂 Oslo", (3, 7, "Oslo", "LOC")))) == [
        "🙂 [Oslo](LOC)"
    ]


@pytest.mark.parametrize(
    ("text", "start", "end", "counting"),
    [
        ("🎉🎉 Ada left", 5, 8, "an emoji as two"),
        ("To:\r\n\r\nAda\r\nleft", 5, 8, "CRLF as one"),
        ("🎉🎉🎉\r\nAda left", 7, 10, "an emoji as two characters and CRLF"),
        ("Für Ada left", 5, 8, "bytes"),
        ("Dear Ada left", 5, 7, "up to the last character"),
    ],
)
def test_offsets_that_fit_only_another_way_of_counting_are_mended(
    write, text, start, end, counting
):
    path, findings = (
        write("a.jsonl", json.dumps({"text": text, "label": [[start, end, "X"]]})),
        Findings(),
    )
    assert read(path, findings) == [text.replace("Ada", "[Ada](X)")]
    assert counting in findings.warnings[0]


def test_a_span_inside_a_word_is_not_mended_against_the_rest_of_the_file(write):
    records = [{"text": "Ada left", "spans": [[0, 3, "X"]]}] * 2
    records.append({"text": "Adas left", "spans": [[0, 3, "X"]]})
    assert read(write("a.jsonl", "\n".join(map(json.dumps, records))))[2] == "[Ada](X)s left"


@pytest.mark.parametrize("quote", ["Ada\\nOkafor", "AdaOkafor", "Ada Okafor"])
def test_label_studios_spellings_of_a_quoted_line_break(write, quote):
    path = write("a.json", label_studio("Ada\nOkafor left", (0, 10, quote, "PER")))
    assert read(path) == ["[Ada\nOkafor](PER) left"]


def test_numbered_tags_need_names_from_the_option_or_the_file(write, tmp_path):
    names, record = ["O", "B-PER", "I-PER", "B-LOC"], {"tokens": WORDS, "ner_tags": [1, 2, 0, 3]}
    path, expected = write("a.jsonl", json.dumps(record)), read(write("b", FORMS["bilou"]))
    with pytest.raises(UserError, match="--tag-names"):
        read(path)
    with pytest.raises(UserError, match="'3' has no name"):
        read(path, tag_names="O,B-PER,I-PER")
    assert read(path, tag_names=",".join(names)) == expected
    features = {"ner_tags": {"feature": {"names": names, "_type": "ClassLabel"}, "_type": "List"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pyarrow.parquet.write_table(
        pyarrow.Table.from_pylist([record], metadata=metadata), tmp_path / "a.parquet"
    )
    assert read(tmp_path / "a.parquet") == expected


def test_a_multiword_token_is_tagged_as_it_is_written(write):
    rows = ["1 Vient _ VERB", "2-3 du _ _", "2 de _ ADP", "3 le _ DET", "4 port _ NOUN"]
    lines = "".join("\t".join(row.split() + ["_"] * 6) + "\n" for row in rows)
    assert read(write("a.conllu", lines)) == ["[Vient](VERB) [du](ADP+DET) [port](NOUN)"]


def test_a_score_is_no_multiword_token(write):
    assert read(write("a", "1-2 CD O\n1 CD B-X\nwon VB O\n")) == ["1-2 [1](X) won"]


def test_a_file_without_empty_lines_is_cut_at_full_stops_outside_entities(write):
    path = write("a", "Yahoo B-X\n! I-X\nInc I-X\n. O\nGo O\n! O\n")
    assert read(path) == ["[Yahoo ! Inc](X) .", "Go !"]


def test_of_overlapping_spans_the_longest_is_kept_and_the_line_named(write):
    line, findings = json.dumps({"text": TEXT, "spans": [[4, 10, "ORG"], *SPANS]}), Findings()
    assert read(write("a.jsonl", "\n" + line), findings) == ["[Ada Okafor](PER) left [Oslo](LOC)"]
    assert "overlap" in findings.warnings[0] and "line 2" in findings.warnings[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("Ada B-PER\nleft\nOslo B-LOC\n", "line 2: The line has no tag"),
        ("Ada B-PER\nNew York B-LOC\nleft O\n", "line 2: The line has 3 columns"),
        (columns("{word} {tag}") * 2 + "Bo BPER\n", "line 9: 'BPER' is not a span tag"),
        ('{"tokens": ["a", "b"], "tags": ["O"]}', "line 1: There are 2 tokens but 1 tags"),
        ('{"text": "ab", "spans": [[1, 5, "X"]]}', "line 1: The span 1-5 is empty or outside"),
        ('{"text": "ab", "spans": [[1, "X"]]}', "line 1: .* is not a span"),
        ('{"phrase": "ab"}', "line 1: The record has neither"),
        (label_studio(TEXT, (2, 5, "Ada", "PER")), "line 2: The span 2-5 is 'a O', not 'Ada'"),
    ],
)
def test_a_bad_file_is_refused_by_line(write, content, message):
    with pytest.raises(UserError, match=message):
        read(write("bad.txt", content))
