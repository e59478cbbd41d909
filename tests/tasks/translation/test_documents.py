"""Localisation files, in and out. The model is replaced by one that writes capitals."""

import gettext
import re
import shutil
import subprocess

import pytest
from lxml import etree

from seqwright import UserError
from seqwright.tasks.translation import literals
from seqwright.tasks.translation.documents import translate_document
from seqwright.tasks.translation.records import Translated

HEADER = """msgid ""
msgstr ""
"Content-Type: text/plain; charset={}\\n"
"Language: {}\\n"
"Plural-Forms: {}\\n"

"""
GERMAN = HEADER.format("UTF-8", "de", "nplurals=2; plural=(n != 1);")
ENTRIES = """#. a comment
#: main.c:4
#, c-format
msgid "%s has % d files\\n"
msgstr ""

msgctxt "menu"
msgid "Save _As"
msgstr ""

#, c-format
msgid "one file"
msgid_plural "%d files"
msgstr[0] ""
msgstr[1] ""

msgid ""
"close the "
"window"
msgstr "Fenster schließen"

#, fuzzy
msgid "open"
msgstr "offen"

#~ msgid "gone"
#~ msgstr ""
"""
XLIFF_1 = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file source-language="en-US" target-language="de-DE" original="a"><body>
<trans-unit id="1"><source>a <g id="b">bold <x id="n"/></g> &amp; <ph id="p">&lt;br&gt;</ph>c</source><note>n</note></trans-unit>
<trans-unit id="2"><source>dog</source><target state="final">Hund</target></trans-unit>
<group translate="no"><trans-unit id="3"><source>brand</source></trans-unit></group>
<trans-unit id="4"><source>cat</source><target state="new">cat</target></trans-unit>
</body></file></xliff>"""  # noqa: E501
XLIFF_2 = """<xliff version="2.0" srcLang="en" xmlns="urn:oasis:names:tc:xliff:document:2.0">
<file id="f"><unit id="1"><segment><source>a <pc id="1">b</pc></source></segment>
<segment state="final"><source>dog</source><target>Hund</target></segment></unit></file></xliff>"""
TMX = """<tmx version="1.4"><header srclang="en-US"/><body><tu>
<tuv xml:lang="de-DE"><seg>Ein <bpt i="1">&lt;b&gt;</bpt>Hund<ept i="1">&lt;/b&gt;</ept></seg></tuv>
<tuv xml:lang="en-US"><seg>A <bpt i="1">&lt;b&gt;</bpt>dog<ept i="1">&lt;/b&gt;</ept></seg></tuv>
{}</tu></body></tmx>"""


def shout(texts):
    def loud(text):
        opened = literals.apply_rules(text, literals.literal_rules())
        parts = re.split(f"[{literals.OPEN}{literals.CLOSE}]", opened)
        return "".join(part if index % 2 else part.upper() for index, part in enumerate(parts))

    return [Translated(text, loud(text)) for text in texts]


@pytest.fixture
def translated(write):
    def translated(name, content, language="de", model=shout):
        return translate_document(write(name, content), "utf-8", model, language).content

    return translated


@pytest.fixture
def pairs(write, checked):
    def pairs(name, content, **settings):
        data, _ = checked("translation", write(name, content), settings=settings, is_whole=True)
        return [(each.text, *each.references) for each in data.splits["train"]]

    return pairs


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_po_file_gains_only_fuzzy_translations(translated, newline):
    wanted = ENTRIES.replace("#, c-format", "#, fuzzy, c-format").replace(
        "msgctxt", "#, fuzzy\nmsgctxt"
    )
    for translation in ('"%s HAS % d FILES\\n"', '"_SAVE AS"', '"ONE FILE"', '"%d FILES"'):
        wanted = re.sub(
            r'(?m)(?<=\n)(msgstr\S*) ""', lambda m, t=translation: f"{m[1]} {t}", wanted, count=1
        )
    given = (GERMAN + ENTRIES).replace("\n", newline)
    assert translated("a.po", given) == (GERMAN + wanted).replace("\n", newline)


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext")
@pytest.mark.parametrize(
    ("language", "one"), [("de", "ONE FILE"), ("ru", "%d FILES"), ("ja", "%d FILES")]
)
def test_a_template_becomes_a_catalogue_that_gettext_accepts(translated, tmp_path, language, one):
    template = HEADER.format("CHARSET", "", "nplurals=INTEGER; plural=EXPRESSION;") + ENTRIES
    reviewed = re.sub("#, fuzzy\n| fuzzy,", "", translated("a.pot", template, language))
    command = ["msgfmt", "-c", "-", "-o", tmp_path / "a.mo"]
    subprocess.run(command, input=reviewed.encode(), check=True)
    with (tmp_path / "a.mo").open("rb") as file:
        catalogue = gettext.GNUTranslations(file)
    assert [catalogue.ngettext("one file", "%d files", n) for n in (1, 5)] == [one, "%d FILES"]


def test_a_po_file_is_read_in_the_encoding_that_it_states(translated):
    content = (GERMAN + ENTRIES).replace("UTF-8", "ISO-8859-1").encode("latin-1")
    assert translated("a.po", content) == translated("b.po", GERMAN + ENTRIES)


def test_a_translation_that_would_crash_a_program_is_not_written(write):
    def careless(texts):
        return [Translated(text, text and "100 %d") for text in texts]

    content = GERMAN + 'msgid "%s is full"\nmsgstr ""\n'
    result = translate_document(write("a.po", content), "utf-8", careless, "de")
    assert result.content == content and "line 7: left untranslated" in result.doubts[0]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.po", GERMAN.replace(": de", ": fr_CA") + ENTRIES, "is for fr_CA, and the model"),
        ("a.po", GERMAN + "what is this\n", "not a whole PO file"),
        ("a.xlf", XLIFF_1[:-20], "cannot be read as XML"),
        ("a.srt", "Hello\n", "no cues"),
    ],
)
def test_an_unfit_document_is_refused(translated, name, content, cause):
    with pytest.raises(UserError, match=cause):
        translated(name, content)


def test_xliff_keeps_its_inline_codes_and_marks_new_targets(translated):
    def same(one, other):
        return etree.canonicalize(one.partition("?>")[2]) == etree.canonicalize(other)

    new = '<target state="needs-review-translation" state-qualifier="mt-suggestion">'
    first = 'A <g id="b">BOLD <x id="n"/></g> &amp; <ph id="p">&lt;br&gt;</ph>C'
    wanted = XLIFF_1.replace("<note>", f"{new}{first}</target><note>")
    assert same(
        translated("a.xlf", XLIFF_1), wanted.replace('<target state="new">cat', f"{new}CAT")
    )
    wanted = XLIFF_2.replace("</pc></source>", '</pc></source><target>A <pc id="1">B</pc></target>')
    marked = '<segment state="translated" subState="seqwright:machine-translated">'
    wanted = wanted.replace("<segment>", marked).replace('"en"', '"en" trgLang="de"')
    assert same(translated("a.xliff", XLIFF_2), wanted)


def test_xml_cannot_read_other_files(translated, write):
    secret = write("secret.txt", "password")
    doctype = f'<!DOCTYPE xliff [<!ENTITY s SYSTEM "{secret.as_uri()}">]>'
    assert "password" not in translated("a.xlf", doctype + XLIFF_2.replace(">a ", ">a &s;")).lower()


def test_subtitles_keep_their_numbers_times_and_speakers(translated):
    layout = (
        "WEBVTT\n\nNOTE by hand\n\n17\n00:02.680 --> 00:05.880 line:0\n{}\n\n"
        "00:06.000 --> 00:07.000\n\n00:08.000 --> 00:09.000\n{{\\an8}}- <i>{}</i>\n- {}\n"
    )
    given = layout.format("if you\nknow your party's extension, dial it now.", "who?", "me.")
    wanted = layout.format("IF YOU KNOW YOUR PARTY'S\nEXTENSION, DIAL IT NOW.", "WHO?", "ME.")
    assert translated("a.vtt", given) == wanted


def test_markdown_keeps_all_but_its_prose(translated):
    layout = """---
title: kept
---
# «start» #

> «run» `pip install` «and»~[«the guide»](a/b c "title")«,» ![«a dog»][pic] «or» [«pic»]=.

::: tip
«see» [«this»](#start)
:::

!!! note "a"
    «body» <code>make all</code>

1. [x] **«never»** _«delete»_ snake_case\\*  \n   «next line»

    ```python
    print("open")
    ```

| «a» | «a» \\| «b» |
| --- | --- |
| «a» | $1,299.50 |

<div>html</div>

[pic]: dog.png
"""
    given = re.sub("[«»]", "", layout).replace("~", "\n> ").replace("]=", "]")
    wanted = (
        re.sub("«(.*?)»", lambda match: match[1].upper(), layout)
        .replace("~", " ")
        .replace("]=", "][pic]")
    )
    assert translated("a.md", given) == wanted


def test_a_link_follows_its_translated_heading(translated):
    def longer(texts):
        return [Translated(t, re.sub("^Set up$", "Öl: wie?", literals.unmarked(t))) for t in texts]

    wanted = "# Öl: wie?\n\n[a](#öl-wie) [b](#other)\n"
    assert translated("a.md", "# Set up\n\n[a](#set-up) [b](#other)\n", model=longer) == wanted


def test_an_ampersand_is_not_always_an_access_key(translated):
    content = translated(
        "a.po",
        GERMAN + "".join(f'msgid "{x}"\nmsgstr ""\n\n' for x in ["Q&A now", "a && b", "E&xit"]),
    )
    assert re.findall('msgstr "(.+)"', content) == ["Q&A NOW", "A && B", "&EXIT"]


def test_training_takes_only_reviewed_translations(pairs, translated):
    machine = translated("new.po", GERMAN + ENTRIES)
    assert pairs("a.po", machine) == [("close the window", "Fenster schließen")]
    assert pairs("a.po", machine, source_lang="de", target_lang="en") == [
        ("Fenster schließen", "close the window")
    ]
    for content in (XLIFF_1, XLIFF_2):
        assert pairs("a.xlf", translated("new.xlf", content)) == [("dog", "Hund")]


def test_a_tmx_file_of_several_languages_needs_them_named(pairs):
    assert pairs("a.tmx", TMX.format("").encode("utf-16")) == [("A <b>dog</b>", "Ein <b>Hund</b>")]
    three = TMX.format('<tuv xml:lang="fr"><seg>Un chien</seg></tuv>')
    assert pairs("a.tmx", three, target_lang="French") == [("A <b>dog</b>", "Un chien")]
    with pytest.raises(UserError, match="en-US, de-DE, fr"):
        pairs("a.tmx", three)


def test_predict_writes_a_folder_of_documents_and_overwrites_nothing(trained, cli, write, tmp_path):
    run, text = trained("translation"), "The dog sees a ball."
    source = write("in/guide/README.md", f"# {text}\n")
    wanted = f"# {run.predict([text])[0]['translation']}\n"
    assert cli("predict", run.path, "--input", source).stdout == wanted
    command = ["predict", run.path, "--input", tmp_path / "in", "--output", tmp_path / "out"]
    assert cli(*command).exit_code == 0 and (tmp_path / "out/guide/README.md").read_text() == wanted
    assert "already exists" in cli(*command).stderr
    assert "replace the input" in cli(*command[:-1], tmp_path / "in", "--overwrite").stderr
