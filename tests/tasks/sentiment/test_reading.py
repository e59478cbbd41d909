import pytest

from seqwright.api.job import configure
from seqwright.shared.data.examples import Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.errors import UserError
from seqwright.tasks import TASKS
from seqwright.tasks.sentiment.config import SentimentData
from seqwright.tasks.sentiment.reading import read_labelled
from seqwright.tasks.sentiment.records import Labelled, with_phrases

ROWS = [(f"text {n}, really", ["neg", "pos"][n // 5]) for n in range(10)]


def read(path, findings=None, **options):
    return list(read_labelled(path, SentimentData(**options), findings or Findings()))


@pytest.mark.parametrize(
    "line",
    [
        "{y} {text}",
        "__label__{y} {text}",
        "{text} __label__{y}",
        "{text}\t{y}",
        "{y}\t{text}",
        '{y},"{text}"',
    ],
)
def test_a_text_per_line(write, line):
    path = write("data.txt", "".join(line.format(text=text, y=y) + "\n" for text, y in ROWS))
    assert [(e.text, e.label) for e in read(path)] == ROWS


def test_a_folder_per_label(write, tmp_path):
    for number, (text, label) in enumerate([*ROWS, ("unlabelled", "unsup")]):
        write(f"{label}/{number}.txt", text)
    write("pos/.DS_Store", b"\0")
    write("urls_pos.txt", "not a review")
    assert [(e.text, e.label) for e in read(tmp_path)] == ROWS


def test_trees_train_on_their_phrases_and_two_classes_drop_the_neutral(write):
    path = write("trees", "(1 (2 not) (3 (4 fun) (2 -LRB-)))\n(2 (2 a) (3 b))\n(4 (4 fun) (2 !))\n")
    assert [e.label for e in read(path)] == ["negative", "neutral", "very positive"]
    assert [(e.text, e.label) for e in with_phrases(read(path, tree_labels="two"))] == [
        ("not fun (", "negative"),
        ("fun", "positive"),
        ("fun (", "positive"),
        ("fun !", "positive"),
    ]


def test_rows_without_text_or_label_are_counted_and_listed(write):
    findings = Findings()
    assert len(read(write("a.csv", "text,label\nok,a\n,a\nno label,\n ,b\n"), findings)) == 1
    assert [warning.partition(": ")[2] for warning in findings.warnings] == [
        "left out: no text (2 times: lines 3, 5)",
        "left out: no label (once: line 4)",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("(1 (2 a))\n(1 (2 a))\n(1 (2 a)) (2 b)\n", "line 3: The brackets"),
    ],
)
def test_a_bad_line_is_refused(write, content, message):
    with pytest.raises(UserError, match=message):
        read(write("a.txt", content))


def labels_of(write, labels):
    path = write("a.csv", "text,label\n" + "".join(f't{n},"{y}"\n' for n, y in enumerate(labels)))
    split = Split(path.with_suffix(".jsonl"), Labelled).write(read(path))
    task = TASKS["sentiment"]
    return task.builder.extend_vocabulary(None, split, configure(task, None, None, {})).labels


def test_spellings_of_a_label_are_one_label_as_it_is_mostly_typed(write):
    assert labels_of(write, ["Très bon", " très bon", "Très bon ", "007", "1", "1.0", "1"]) == (
        "007",
        "1",
        "Très bon",
    )


def test_spellings_of_a_number_are_one_label_but_codes_stay_apart(write):
    labels = ["2", "2", "2,0", "2.00", "4.5", "4.5", "4,50", "1.1", "1.10", "2,000"]
    assert set(labels_of(write, labels)) == {"2", "4.5", "1.1", "1.10", "2,000"}


@pytest.mark.parametrize(
    ("labels", "message"), [(["a", "A"], "Every training text"), (range(30), "30 labels for 30")]
)
def test_unusable_labels_are_refused(write, labels, message):
    with pytest.raises(UserError, match=message):
        labels_of(write, labels)


def test_labels_that_seem_joined_suggest_their_separator(checked):
    labels = ["pos", "neg", "pos#price", "yes, mostly"]
    records = [{"text": f"text {n}", "label": labels[n % 4]} for n in range(80)]
    hints = [w for w in checked("sentiment", records)[1].warnings if "--label-separator" in w]
    assert len(hints) == 1 and "'#'" in hints[0] and "20 times" in hints[0]
