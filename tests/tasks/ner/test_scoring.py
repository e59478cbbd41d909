from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval import metrics as seqeval

from seqwright.shared.errors import Origin
from seqwright.tasks.ner.records import TaggedAnswer, TaggedExample
from seqwright.tasks.ner.scoring import entity_at, errors, most_frequent_tags, score
from seqwright.tasks.ner.tags import Span, TagSet, to_spans
from seqwright.tasks.ner.token_rules import TokenRules

TAGS = ["O", "O", "B-A", "I-A", "B-B", "I-B"]


def tagged(tags, words=None):
    return TaggedExample.of_tokens(words or ["w"] * len(tags), to_spans(tags), False, Origin(""))


def test_scores_agree_with_seqeval():
    random = Random(0)
    gold = [random.choices(TAGS, k=random.randint(1, 9)) for _ in range(300)]
    ours = [[random.choice([tag] * 20 + TAGS) for tag in tags] for tags in gold]
    taggings = [
        TaggedAnswer(e.text, [entity_at(e.text, *s, 1) for s in e.spans]) for e in map(tagged, ours)
    ]
    for name, metric in score([*map(tagged, gold)], taggings).items():
        assert metric.value == pytest.approx(100 * getattr(seqeval, f"{name}_score")(gold, ours))


@given(st.lists(st.sampled_from(TAGS), min_size=1, max_size=12))
def test_spans_survive_the_networks_tags_which_are_legal(tags):
    tag_set, spans = TagSet(("A", "B"), plain=False), to_spans(tags)
    ids = tag_set.encode(spans, len(tags))
    assert to_spans([tag_set.tags[i] for i in ids]) == spans
    assert to_spans([tag_set.in_iob2()[i] for i in ids]) == spans
    legal = tag_set.legal_transitions()
    assert all(legal[a][b] for a, b in zip([-1, *ids], [*ids, -1], strict=True))


@pytest.mark.parametrize(
    ("found", "kinds"),
    [
        (Span(0, 2, "A"), []),
        (Span(0, 2, "B"), ["right boundaries, wrong label"]),
        (Span(1, 3, "A"), ["right label, wrong boundaries"]),
        (Span(1, 3, "B"), ["wrong label and boundaries"]),
        (Span(2, 3, "A"), ["missed altogether", "found where there is none"]),
    ],
)
def test_kinds_of_error(found, kinds):
    assert list(errors([Span(0, 2, "A")], [found])) == kinds


def test_the_baseline_gives_each_word_its_commonest_tag():
    train = [tagged(["B-A", "O", "O", "B-A", "B-B", "O"], ["x", "y", "y", "x", "x", "y"])]
    (tagging,) = most_frequent_tags(train, [tagged(["O"] * 3, ["new", "x", "y"])], TokenRules())
    assert str(tagging) == "new [x](A) y"
