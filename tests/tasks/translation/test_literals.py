"""What must come through a translation unchanged, and the warnings when something does not."""

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import seqwright
from seqwright.shared.errors import Origin
from seqwright.shared.text.text_ops import replace_all
from seqwright.tasks.translation import literals, masking
from seqwright.tasks.translation.copying import learn_lexicon, with_copies, with_stand_ins
from seqwright.tasks.translation.doubts import doubts
from seqwright.tasks.translation.predictor import IN_PARTS
from seqwright.tasks.translation.records import SentencePair

ALPHABET = {*map(chr, range(33, 127)), *"äöüß"} - {*"{}<"}
KEPT = {
    "Hello {name}, you have {count:>3} new messages.": ["{name}", "{count:>3}"],
    "%1$d files in '%2$s', 50% done, 100%%": ["%1$d", "'%2$s'", "%%"],
    "Hi %(user)s and {{ a.b }} and ${HOME} or $PATH": ["%(user)s", "{{ a.b }}", "${HOME}", "$PATH"],
    'Click <a href="a. B">Save</a> now &amp; go': ['<a href="a. B">', "</a>", "&amp;"],
    "See https://a.org/x_(y)?lang=en, or (www.b.de).": [
        "https://a.org/x_(y)?lang=en",
        "(www.b.de)",
    ],
    "Cannot open %s: %m at %s:%d": ["%s", "%m", "%s:%d"],
    "Write to jörg.m+x@mail.example.org.": ["jörg.m+x@mail.example.org"],
    "Run `pip  install x` with --no-deps in ~/src": ["`pip  install x`", "--no-deps", "~/src"],
    "`%s' is not `max_size' and/or app.toml": ["`%s'", "`max_size'", "app.toml"],
    r"Open C:\Program Files\a.exe or D:\b.": [r"C:\Program Files\a.exe", r"D:\b"],
    "Mr Dvořák lives in Łódź 👍🏽 and 👩‍👩‍👧": ["Dvořák", "Łódź 👍🏽", "👩‍👩‍👧"],
    "Don’t pay “more” – it's 3 < 4, e.g. a well-known x-ray": ["<"],
}


@pytest.fixture
def run(trained):
    return trained("translation")


def test_literals_are_found_alike_in_the_graph_and_in_python():
    for text, wanted in KEPT.items():
        found = masking.mask(tf.constant([text]), ALPHABET).literals.numpy()
        assert [each.decode() for each in found] == wanted
        opened = literals.apply_rules(text, literals.literal_rules(ALPHABET))
        assert opened.replace(literals.CLOSE, literals.OPEN).split(literals.OPEN)[1::2] == wanted


@given(st.text("a %s{}<b>`.'é🙂\0\n\ufdd0\ufdd6\ufdd7", max_size=30))
def test_filling_the_slots_gives_the_text_back(text):
    masked, found = masking.mask(tf.constant([text]), ALPHABET)
    assert masking.fill_slots(masked, tf.RaggedTensor.from_tensor(found[None]))[0] == text


def test_a_sentence_may_start_in_lower_case_but_not_after_an_abbreviation():
    wanted = ["the dog sleeps.", "is it max. five?", "Dr. Who said 'no!' and left, etc. and so on."]
    found = masking.sentences_of(tf.constant([" ".join(wanted)]), 200).flat_values
    assert [each.decode() for each in found.numpy()] == wanted


def test_the_bare_export_keeps_every_literal(run):
    texts = [*KEPT, " and the dog ".join(["%s", "%d"] * 10), "%s: %s", "\0"]
    outputs = run.export.call("serving_default", text=texts)
    for text, output in zip(texts, outputs["translation"], strict=True):
        wanted = literals.find_literals(text)
        assert all(output.decode().count(each) >= wanted.count(each) for each in wanted), output
    *_, many, only_code, nul = (each.decode() for each in outputs["translation"])
    assert literals.find_literals(many) == ["%s", "%d"] * 10
    assert (only_code, nul) == ("%s: %s", "\0")
    assert IN_PARTS in run.predict(texts[-3:-2])[0]["warnings"]


def test_a_model_from_scratch_has_learnt_where_a_stand_in_goes(run):
    texts = ["The dog sees a {thing}.", "<i>The dog sees a ball.</i> 🙂", "The dog sees a ball."]
    placed, framed, plain = run.predict(texts)
    assert placed["translation"].endswith(" {thing}.") and not placed["warnings"]
    assert framed["translation"] == f"<i>{plain['translation']}</i> 🙂"


def test_a_users_terms_are_kept_as_whole_words(run, write):
    terms = write("terms.txt", "\ufeffdog\r\n\r\nold  man \r\nkey\r\n")
    rules = literals.term_rules(run.configured({"keep": terms}).decoding.keep)
    marked = literals.apply_rules("dog key, dogé keys old  man.", rules)
    assert replace_all(tf.constant("dog key, dogé keys old  man."), rules) == marked
    assert marked == f"{literals.marked('dog key')}, dogé keys {literals.marked('old  man')}."
    (answer,) = run.predict(["The dog sees a ball."], {"keep": terms})
    assert "dog" in answer["translation"] and answer["text"] == "The dog sees a ball."
    with pytest.raises(seqwright.UserError, match="cannot be read"):
        run.predict(["a"], {"keep": terms.with_name("missing.txt")})


def test_the_memory_answers_what_the_data_has_but_not_in_its_own_test(run):
    known, held_out = (next(iter(run.split(name))) for name in ("train", "test"))
    texts = [f" {known.text}", held_out.text, "The the the."]
    answers = run.predict(texts, {"memory": True})
    assert [answer["from_memory"] for answer in answers] == [True, True, False]
    assert answers[0]["translation"] == known.references[0]
    predictor = run.predictor(run.configured({"memory": True}))
    assert [a.from_memory for a in predictor.predict_examples([known, held_out])] == [True, False]
    assert "from_memory" not in run.predict(texts[:1])[0]


@pytest.mark.parametrize(
    ("source", "translation", "wanted"),
    [
        ("It costs $1,299.50 on 05 May.", "Es kostet am 5. Mai 1.299,50 $.", []),
        ("Come at 5:30 PM.", "Komm um 17.30 Uhr.", []),
        (
            "Note: this is very important.",
            "Hinweis: this is very important.",
            ["a part of it is untranslated"],
        ),
        ("Mr. Li has 12 dogs.", "李先生有１２只狗。", []),
        ("Hello {name}, hi.", "Hallo name, hi.", ["it lost '{name}'"]),
        ("All files", "Alle %s Dateien", ["it added '%s'"]),
        ("Buy 120 red apples.", "Kaufe 12 rote Äpfel.", ["it lost the number 120"]),
        ("It rains. Go home.", "Es regnet gerade.", ["it has fewer sentences than its source"]),
        ("A man with a big hat.", "Ein Mann mit mit mit Hut.", ["it repeats itself"]),
        ("The old man sees a dog in the park.", "Ein Hund.", ["it is far shorter than its source"]),
        ("Could not open the file", "Could not open the file", ["it is the source, untranslated"]),
    ],
)
def test_doubts(source, translation, wanted):
    assert list(doubts(source, translation, 1.0)) == wanted


def test_training_pairs_get_the_same_stand_ins_and_names_on_both_sides(run):
    pieces, place = run.spec.vocabulary.pieces, Origin("")
    one, two, *_ = pieces.stand_ins
    pair = SentencePair("Take '%s' to {dir}.", "Nach {dir} geht »%s« nun.", place)
    (masked,) = with_stand_ins([pair], pieces)
    assert masked.source.split() == ["Take", one, "to", f"{two}."]
    assert masked.target.split() == ["Nach", two, "geht", one, "nun."]

    nouns = {"dog": "Hund", "cat": "Katze", "fox": "Fuchs", "owl": "Eule", "bee": "Biene"}
    pairs = [
        SentencePair(f"{a} or {b}", f"{nouns[b]} & {nouns[a]}", place) for a in nouns for b in nouns
    ]
    assert learn_lexicon(pairs) == nouns
    copies = list(with_copies(pairs, [one, two], 0.999, 0))[1::2]
    for source, target, _ in copies:
        assert (new := {*source.split()} - {*nouns, "or"}) and new <= {*target.split()}
    assert len(copies) == len(pairs)
