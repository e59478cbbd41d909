import re

from seqwright.shared.report.blocks import (
    Chart,
    Heatmap,
    Highlight,
    HighlightedText,
    Line,
    ReportTable,
    Section,
)
from seqwright.shared.report.page import render

EVIL = '"><script>alert(1)</script>{{ 7 * 7 }}'


def test_users_text_stays_text_in_every_kind_of_block():
    marked = HighlightedText(
        [Highlight(EVIL), Highlight(EVIL, "bad", EVIL), Highlight(EVIL, "heat", EVIL, 0.5)]
    )
    blocks = [
        marked,
        ReportTable([EVIL], [[EVIL], [marked]]),
        Heatmap(EVIL, [EVIL], [EVIL], [[1]], [[EVIL]]),
    ]
    page = render(EVIL, EVIL, [EVIL], [Section(EVIL, EVIL, blocks)])
    assert "<script" not in page
    assert page.count("&lt;script&gt;alert(1)&lt;/script&gt;{{ 7 * 7 }}") == 23


def test_a_page_refers_to_nothing_outside_itself():
    page = render("", "", [], [Section("", "", [Chart("x", "y", [Line("", [1, 2], [3, 4])])])])
    assert {link[:3] for link in re.findall(r'(?:src|href)="([^"]*)', page)} == {"dat", "#s1"}
