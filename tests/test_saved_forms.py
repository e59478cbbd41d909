"""Every task's sample, saved in other ways, is read as the sample is."""

import csv
import gzip
import io
import shutil
import unicodedata

import pytest

import seqwright
from seqwright.api.job import configure
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.locating import find_split
from seqwright.shared.data.splitting import fingerprint
from seqwright.tasks import TASKS


def resaved(text, delimiter=",", header=str, above=(), gap=()):
    rows = list(csv.reader(io.StringIO(text), "excel-tab" if "\t" in text[:40] else "excel"))
    file = io.StringIO()
    spaced = [each for row in rows[1:] for each in (row, *gap)]
    csv.writer(file, delimiter=delimiter).writerows([*above, map(header, rows[0]), *spaced])
    return file.getvalue().encode()


ANY_FILE = {
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-le": lambda text: text.encode("utf-16-le"),
    "nfd": lambda text: unicodedata.normalize("NFD", text).encode(),
}
TABLES = {
    "semicolons": lambda text: resaved(text, ";"),
    "tabs": lambda text: resaved(text, "\t"),
    "loud header": lambda text: resaved(text, header=lambda name: f" {name.upper()} "),
    "title and empty rows": lambda text: resaved(text, above=[["Export, May"], []], gap=[["", ""]]),
}


def sample_of(task):
    return TASKS[task].reader.named_sets["sample"].fetch()["train"][0]


def read(name, path, **settings):
    task = TASKS[name]
    config = configure(task, None, None, settings)
    (source,) = find_split(task, [path], config, "train", Findings())
    examples = task.reader.read(source, config, Findings())
    return [(fingerprint(e.dedup_key), fingerprint(e.gold_text())) for e in examples]


@pytest.mark.parametrize(
    ("task", "form"),
    [
        (task, form)
        for task in TASKS
        for form in ANY_FILE | (TABLES if sample_of(task).suffix in (".csv", ".tsv") else {})
        if (task, form) != ("ner", "nfd")  # its spans count characters
    ],
)
def test_another_way_to_save_a_file_gives_the_same_examples(task, form, tmp_path):
    sample, folder = sample_of(task), tmp_path / "mes données"
    shutil.copytree(sample.parent, folder, ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    path = folder / f"Résumé 1{sample.suffix.upper()}{'.GZ' * (form == 'gzip')}"
    path.write_bytes((ANY_FILE | TABLES)[form](sample.read_text()))
    settings = {"encoding": form} if form == "utf-16-le" else {}
    assert read(task, path, **settings) == read(task, sample)
    if settings:
        with pytest.raises(seqwright.UserError, match="--encoding"):
            read(task, path)
