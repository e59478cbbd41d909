"""Literals: the parts of a text that a translation must leave as they are.

The rules here put `OPEN` and `CLOSE` around each. They mean the same to RE2, which runs them in the
export, and to `regex`, which runs them on training pairs and to check answers.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import TypeAlias

import regex

from seqwright.shared.text.patterns import LETTER, SPACE, UNSPACED

Rules: TypeAlias = Sequence[tuple[str, str]]
"""Patterns with their replacements, to be applied in turn."""

# Unicode sets these code points aside for a program's internal use.
KEEP_START, KEEP_END = "\ufdd2", "\ufdd3"
"""A caller puts these around anything else that is to be kept."""
OPEN, CLOSE = "\ufdd4", "\ufdd5"

PLAIN_PUNCTUATION = {"'": "‘’‚", '"': "“”„«»", "-": "‐‑–—−", "...": "…", "": "\xad"}
"""What a model reads in place of the typographic marks that it lacks."""

_W, _MARKS = "A-Za-z0-9_", KEEP_START + KEEP_END
_WIDTH = r"(?:[0-9]+|\*(?:[0-9]+\$)?)"
PRINTF = (
    rf"%(?:[0-9]+\$|\([{_W}.]+\))?[-+#0'_^]*{_WIDTH}?(?:\.{_WIDTH}?)?"
    rf"(?:(?:hh|ll|[hlLqjzt])?[A-Za-z]|[@%]|<[{_W}]+>)"
)
BRACES = r"\{(?:[^{}\n]|\{[^{}\n]*\})*\}"
TAG = r"</?[A-Za-z0-9!?%][^<>\n]*>"
_EMOJI = "[\U0001f000-\U0001faff\u2600-\u27bf\u2b00-\u2bff][\ufe0f\u200d]*"
_NOT_IN_URL = f'{SPACE}<>"()，。、）」'
_IN_BRACKETS = rf"\([^{SPACE}()]*\)"
_KINDS = {
    "marked": f"{KEEP_START}(?:[^{_MARKS}]|{KEEP_START}[^{_MARKS}]*{KEEP_END})*{KEEP_END}",
    "code span": r"``[^\n]+?``|`[^` \n]+`|`[^`' \n]+'|`[^`\n]+`",  # also GNU's `quotes'
    "URL": rf"\b(?:[A-Za-z]{{2,10}}://|www\.|mailto:)(?:[^{_NOT_IN_URL}]|{_IN_BRACKETS})*"
    rf"(?:[^{_NOT_IN_URL}.,;:!?'’”»“«\]]|{_IN_BRACKETS})",
    "e-mail": rf"[{_W}{_MARKS}À-ɏ.+-]{{1,64}}@[{_W}{_MARKS}À-ɏ-]+(?:\.[{_W}{_MARKS}-]+)+",
    "braces": f"[$#%]?{BRACES}",
    "printf": f"%[A-Z_]{{3,}}%|{PRINTF}|%L?[0-9]+",
    "variable": rf"\$[A-Za-z_][{_W}]*|\$\([{_W}]+\)|\\[a-z]",
    "code element": "|".join(
        rf"<{tag}\b[^<>\n]*>[^\n]{{0,300}}?</{tag}>" for tag in ("code", "kbd", "samp", "tt")
    ),
    "tag": TAG,
    "terminal colour": r"\x1b\[[0-9;]*m",
    "entity": f"&#?[{_W}]{{2,10}};|&&",
    "option": rf"\B--[A-Za-z][{_W}-]*|\B-[A-Za-z]\b",
    "path": rf"\B(?:~|\.\.?)?(?:/[{_W}.-]*[{_W}])+/?",
    "Windows path": rf'\b[A-Z]:\\(?:[^\\\n:*?"<>|,]{{1,40}}\\)*(?:[{_W}.-]*[{_W}])?',
    "file or host": rf"\b[{_W}][{_W}-]{{1,64}}(?:\.[a-z][a-z0-9]+)+\b",
    "identifier": r"\b(?:[a-z][a-z0-9]*|[A-Z]{{2}}[A-Z0-9]*)(?:_[A-Za-z0-9]+)+(?:\(\))?",
    "call": rf"\b[{_W}]+\(\)",
    "emoji": _EMOJI,
}
QUOTES = "'\"‘’“”„«»"
_MERGE = (rf"{CLOSE}([ ,;/=-]*|[.:]){OPEN}", r"\1")
_ENCLOSE = (
    rf"([{QUOTES}(\[]){OPEN}([^{CLOSE}]*){CLOSE}([{QUOTES})\]])",
    rf"{OPEN}\1\2\3{CLOSE}",
)


def literal_rules(alphabet: Collection[str] = ()) -> Rules:
    """With the `alphabet` of a model, any word that has other characters is a literal too.

    Neighbours become one literal, along with the quotes around it, as a model keeps one stand-in
    more reliably than several.
    """
    kinds = list(_KINDS.values())
    if alphabet:
        known = re.escape("".join(sorted({*alphabet, *"".join(PLAIN_PUNCTUATION.values())})))
        kinds += [f"[{LETTER}]*[{LETTER}{known}{_MARKS}][{LETTER}]*", f"[^{SPACE}{known}]"]
    return [
        (f"[{OPEN}{CLOSE}]", "\ufffd"),
        (f"({'|'.join(kinds)})", rf"{OPEN}\1{CLOSE}"),
        (f"[{_MARKS}]", ""),
        (OPEN + CLOSE, ""),
        *2 * [_MERGE, _ENCLOSE],
    ]


def term_rules(terms: Iterable[str]) -> Rules:
    """Mark each of a user's terms where it stands as a whole word."""
    if not (longest_first := sorted(terms, key=len, reverse=True)):
        return []
    term, edge = "|".join(map(re.escape, longest_first)), rf"[{SPACE}\p{{P}}\p{{S}}{UNSPACED}]"
    # Matches cannot overlap, so terms that share an edge are taken together.
    pattern = f"(^|{edge})((?:{term})(?:{edge}(?:{term}))*)($|{edge})"
    return [(pattern, rf"\1{KEEP_START}\2{KEEP_END}\3")]


def apply_rules(text: str, rules: Rules) -> str:
    for pattern, replacement in rules:
        text = regex.sub(pattern, replacement, text)
    return text


def marked(text: str) -> str:
    return f"{KEEP_START}{text}{KEEP_END}"


def unmarked(text: str) -> str:
    return text.replace(KEEP_START, "").replace(KEEP_END, "")


_SINGLE = regex.compile("|".join(_KINDS.values()))


def find_literals(text: str) -> list[str]:
    """Those that any model keeps, one by one."""
    return list(map(unmarked, _SINGLE.findall(text)))


def without_literals(text: str) -> str:
    return _SINGLE.sub(" ", text)
