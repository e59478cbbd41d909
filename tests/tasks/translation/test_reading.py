import gzip
import json

import pytest

from seqwright import UserError
from seqwright.api.job import configure
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.locating import find_files
from seqwright.tasks import TASKS

TASK = TASKS["translation"]
EN, DE = ["A cat, asleep.", 'He said "no".'], ["Eine Katze, schlafend.", "Er sagte „nein“."]
CLEAN = [(en, (de,)) for en, de in zip(EN, DE, strict=True)]
LANGUAGES = {"source_lang": "en", "target_lang": "de"}


def config(**settings):
    return configure(TASK, None, None, settings)


def read(path, **settings):
    ((train,),) = find_files(TASK, [path], config(**settings), Findings()).values()
    return [(s.text, s.references) for s in TASK.reader.read(train, config(**settings), Findings())]


def lines(texts):
    return "".join(text + "\n" for text in texts)


@pytest.mark.parametrize(
    ("source", "target", "prefix"),
    [
        ("news.en", "news.de", "news"),
        ("news.de-en.en", "news.de-en.de", "news.de-en"),
        ("news_EN.txt", "news_DE.txt", "news"),
        ("en.txt", "de.txt", "."),
        ("src-news.txt", "tgt-news.txt", "news"),
    ],
)
def test_aligned_files_by_folder_by_prefix_and_by_either_file(write, source, target, prefix):
    folder = write(source, lines(EN)).parent
    write(target, lines(DE) + "\n\n")
    for name in (".", prefix, source, target):
        assert read(folder / name, **LANGUAGES) == CLEAN


def test_a_folder_of_gzipped_splits_in_three_languages(write, tmp_path):
    for split in ("train", "val", "test_2016"):
        for language in ("en", "de", "fr"):
            write(f"{split}.{language}.gz", gzip.compress(f"{split} {language}\n".encode()))
    settings = config(source_lang="fr", target_lang="en")
    files = find_files(TASK, [tmp_path], settings, Findings())
    found = {
        split: next(TASK.reader.read(path, settings, Findings()))
        for split, (path,) in files.items()
    }
    assert {split: (s.text, *s.references) for split, s in found.items()} == {
        "train": ("train fr", "train en"),
        "dev": ("val fr", "val en"),
        "test": ("test_2016 fr", "test_2016 en"),
    }
    with pytest.raises(UserError, match="give --source-lang en --target-lang de"):
        find_files(TASK, [tmp_path], config(), Findings())


@pytest.mark.parametrize("stray", ["\u2028", "\x85", "\r", "\x0c"])
def test_only_a_line_feed_ends_a_line(write, tmp_path, stray):
    write("a.en", f"one{stray}two\r\nthree\r\n")
    write("a.de", "eins zwei\rdrei\r")
    assert read(tmp_path, **LANGUAGES) == [("one two", ("eins zwei",)), ("three", ("drei",))]


def test_files_of_unequal_length_are_refused_with_both_counts(write, tmp_path):
    write("a.en", lines(EN * 2))
    write("a.de", lines([*DE, "x"]))
    with pytest.raises(UserError, match=r"a\.en has 4 and a\.de has 3"):
        read(tmp_path, **LANGUAGES)


@pytest.mark.parametrize(
    ("name", "content", "settings"),
    [
        ("fra.txt", "{0}\t{1}\n", {}),
        ("fra.txt", "{0}\t{1}\tCC-BY 2.0 (France) Attribution: tatoeba.org\n", {}),
        ("a.tsv", "English\tGerman\n|{0}\t{1}\n", {}),
        ("a.tsv", "id\tGerman\tFrench\tEnglish\n|7\t{1}\tx\t{0}\n", LANGUAGES),
        ("a.csv", "Target;Source\n|{1};{0}\n", {}),
        ("a.csv", "b;a;c\n|{1};{0};x\n", {"text_column": "a", "label_column": "b"}),
    ],
)
def test_tables(write, name, content, settings):
    header, _, row = content.rpartition("|")
    assert read(write(name, header + "".join(map(row.format, EN, DE))), **settings) == CLEAN


@pytest.mark.parametrize(
    "header",
    ["de-DE\ten-US", "text_de\ttext_en", "Deutsch\tEnglish (UK)", "deu_Latn\teng_Latn", ""],
)
def test_the_direction_follows_the_language_options(write, header):
    path = write("a.tsv", lines([header, *map("{}\t{}".format, DE, EN)]))
    assert read(path, **LANGUAGES) == read(path, target_lang="de") == CLEAN
    assert read(path, source_lang="de", target_lang="en") == [(de, (en,)) for en, (de,) in CLEAN]


def test_names_against_the_options_and_unknown_languages_are_asked_about(write, tmp_path):
    pairs = lines(map("{}\t{}".format, DE, EN))
    with pytest.raises(UserError, match="more than one way to read its direction"):
        read(write("a.tsv", "source\ttarget\n" + pairs), **LANGUAGES)
    with pytest.raises(UserError, match="--text-column '1' --label-column '2' or"):
        read(write("a.tsv", pairs), source_lang="formal", target_lang="casual")
    write("b/news.tgt", lines(EN))
    with pytest.raises(UserError, match="Swap the language options"):
        read(write("b/news.src", lines(DE)), **LANGUAGES)


def test_a_table_of_other_languages_than_asked_for_is_refused(write):
    with pytest.raises(UserError, match="No column is 'de'"):
        read(write("a.tsv", "en\tfr\nA cat.\tUn chat.\n"), **LANGUAGES)


def test_json_lines_as_hugging_face_nests_them(write):
    records = [{"id": 1, "translation": {"de": d, "en": e}} for e, d in zip(EN, DE, strict=True)]
    assert read(write("a.jsonl", lines(map(json.dumps, records))), **LANGUAGES) == CLEAN


@pytest.mark.parametrize(
    "files",
    [
        {"a.tsv": "Go.\tVa !\nRun.\tCours !\nGo.\tAllez !\nGo.\tVa !\n"},
        {"a.csv": "source,ref 1,ref 2\nGo.,Va !,Allez !\nRun.,Cours !,\n"},
        {
            "a.jsonl": '{"src": "Go.", "refs": ["Va !", "Allez !"]}\n'
            '{"src": "Run.", "refs": "Cours !"}'
        },
        {"a.en": "Go.\nRun.\n", "a.fr.0": "Va !\nCours !\n", "a.fr.1": "Allez !\n\n"},
        {"a.src": "Go.\nRun.\n", "a.ref0": "Va !\nCours !\n", "a.ref1": "Allez !\n\n"},
    ],
)
def test_several_references(write, tmp_path, files):
    for name, content in files.items():
        write(name, content)
    found = dict(read(tmp_path, source_lang="en", target_lang="fr"))
    assert found == {"Go.": ("Va !", "Allez !"), "Run.": ("Cours !",)}


def test_unfit_pairs_are_listed_by_line_and_kept_out_of_training(write, checked):
    rows = [f"sentence {n}\tSatz Nummer {n}" for n in range(60)]
    rows += ["lonely\t", f"{'long ' * 130}\t{'lang ' * 130}", f"sentence 3\t{'viel zu lang ' * 9}"]
    path, test = write("a.tsv", lines(rows)), write("b.tsv", "x\ty\n")
    data, findings = checked("translation", path, test, test)
    warnings = sorted(findings.warnings, key=lambda warning: warning[-3:])
    for warning, word, line in zip(
        warnings, ["empty", "longer", "differ"], [61, 62, 63], strict=True
    ):
        assert word in warning and f"once: line {line}" in warning
    assert len(list(data.vocabulary.lengths.filter_pairs(data.splits["train"]))) == 60
