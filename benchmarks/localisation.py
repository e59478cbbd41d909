"""How much of real programs' messages a translator keeps intact. It needs gettext's tools.

Usage: python benchmarks/localisation.py strings RUN         1,000 messages with placeholders
       python benchmarks/localisation.py catalogue RUN MO    a whole catalogue, under `msgfmt -c`

The messages are those of the German catalogues that are installed, up to 80 from every other one.
The others were used in development.
"""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

import polib
import sacrebleu

import seqwright
from seqwright.tasks.translation.predictor import IN_PARTS

CATALOGUES = Path("/usr/share/locale/de/LC_MESSAGES")
# Written apart from the product's own patterns, so that it can find their gaps.
CODE = re.compile(
    r"%(?:\d+\$|\(\w+\))?[-+#0-9.*']*(?:[hlzjtL]*[A-Za-z]|<\w+>)|\{\w*\}|</?\w[^<>\n]*>"
)


def _read(path: Path) -> polib.POFile:
    command = ["msgunfmt", path]
    as_found = subprocess.run(command, capture_output=True, check=True).stdout
    as_utf8 = subprocess.run(["msgconv", "-t", "utf-8"], input=as_found, capture_output=True).stdout
    return polib.pofile(as_utf8.decode() + "\n")


def _is_intact(source: str, translation: str) -> bool:
    """All are there, and those that are filled by position are in their order."""
    wanted, found = (CODE.findall(text.replace("%%", "")) for text in (source, translation))
    ordered = [[x for x in side if not re.match(r"%\d+\$|%\(|\{\w", x)] for side in (wanted, found)]
    return Counter(wanted) == Counter(found) and ordered[0] == ordered[1]


def strings(path: str) -> None:
    random, entries = Random(0), []
    for file in sorted(CATALOGUES.glob("*.mo"))[::2]:
        fit = [e for e in _read(file) if e.msgstr and len(e.msgid) < 200 and CODE.search(e.msgid)]
        entries += random.sample(fit, min(len(fit), 80))
    entries = random.sample(entries, 1000)
    answers = seqwright.load(path).predict([entry.msgid for entry in entries])
    broken = [a for a in answers if not _is_intact(a["text"], a["translation"])]
    chrf = sacrebleu.corpus_chrf([a["translation"] for a in answers], [[e.msgstr for e in entries]])
    flagged = sum(bool(answer["warnings"]) for answer in broken)
    print(f"{len(answers) - len(broken)} intact; of the others, {flagged} flagged")
    print(f"{sum(IN_PARTS in a['warnings'] for a in answers)} translated in parts; {chrf}")
    print(Counter(re.sub(r"['\"\d].*", "", w) for a in answers for w in a["warnings"]))
    for answer in broken:
        print(answer)


def catalogue(path: str, name: str) -> None:
    """A compiled catalogue has lost its flags, so `xgettext`'s guess at them is made again."""
    messages = _read(Path(name))
    for entry in messages:
        if "%" in entry.msgid and "c-format" not in entry.flags:
            entry.flags.append("c-format")
        entry.msgstr, entry.msgstr_plural = "", dict.fromkeys(entry.msgstr_plural, "")
    with tempfile.TemporaryDirectory() as folder:
        messages.save(str(file := Path(folder, "de.po")))
        content, summary, doubts = seqwright.load(path).predict_document(file)
        print(f"{summary}; {len(doubts)} with warnings", flush=True)
        file.write_text(re.sub("(?m)^#, fuzzy\n|(?<=^#,) fuzzy,", "", content))
        sys.exit(subprocess.run(["msgfmt", "-c", "--statistics", file], cwd=folder).returncode)


if __name__ == "__main__":
    {"strings": strings, "catalogue": catalogue}[sys.argv[1]](*sys.argv[2:])
