"""Pieces of regular expressions that mean the same to RE2 (in an export) and to `regex`.

Each is the inside of a character class.
"""

SPACE = "\\s\\p{Z}\x0b\x1c-\x1f\x85\u200b\ufeff"

UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese, Khmer
    "\u3005\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"  # kana, Han
)
"""Scripts that put no spaces between words. Each of their characters is a token."""

LETTER = (
    # RE2 cannot subtract classes, so this is "neither space, punctuation, symbol nor UNSPACED".
    f"^{SPACE}\\p{{P}}\\p{{S}}\\p{{Cc}}{UNSPACED}"
)
"""Letters, digits and accents of the scripts that do use spaces."""


def from_re2(pattern: str) -> str:
    """The pattern that means the same to `regex`. RE2's digits and word boundaries are ASCII."""
    boundary = "(?-i:(?<={0})(?!{0})|(?<!{0})(?={0}))".format("[0-9A-Za-z_]")
    ascii_only = pattern.replace(r"\d", "[0-9]").replace(r"\b", boundary)
    return ascii_only.replace("$", r"\Z")  # else it would match before a last line break too
