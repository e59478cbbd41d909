"""Rendering sections as one self-contained HTML file."""

import base64
import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np
from matplotlib.figure import Figure

from seqwright.shared.report.blocks import Chart, ReportTable, ScatterPlot, Section, Spectrogram

_STYLE = {
    "svg.fonttype": "none",  # the browser draws the text, in whatever script
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_COLOURS = ("#2458a6", "#c2571a", "#3d8a5b", "#777777")


def render(
    title: str,
    subtitle: str,
    cautions: Sequence[str],
    sections: Sequence[Section],
    summary: Sequence[str] = (),
    is_behind: bool = False,
) -> str:
    """Render the report as HTML. `is_behind` styles the summary as a warning."""
    return (
        environment()
        .get_template("page.html")
        .render(
            title=title,
            subtitle=subtitle,
            cautions=cautions,
            sections=sections,
            summary=summary,
            is_behind=is_behind,
        )
    )


def render_fragment(sentences: Sequence[str], table: ReportTable) -> str:
    """A paragraph and a table, for a notebook, which has its own styles."""
    source = (
        '{% from "blocks.html" import table %}<p>{{ sentences | join(" ") }}</p>{{ table(block) }}'
    )
    return environment().from_string(source).render(sentences=sentences, block=table)


def environment(*folders: Path) -> jinja2.Environment:
    """The report's templates, and those in `folders`, which may use its blocks and its style."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader([Path(__file__).parent, *folders]),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {
        "kind": lambda block: type(block).__name__,
        "picture": _picture,
        "base64": lambda content: base64.b64encode(content).decode(),
    }
    return templates


def _picture(block: Chart | Spectrogram | ScatterPlot) -> bytes:
    """The block as SVG."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        draw: Any = {Chart: _chart, Spectrogram: _spectrogram, ScatterPlot: _map}[type(block)]
        figure = draw(block)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()


def _chart(chart: Chart) -> Figure:
    figure = Figure(figsize=(3.3, 2.5), layout="constrained")
    axes = figure.subplots()
    for line, colour in zip(chart.lines, _COLOURS, strict=False):
        axes.plot(line.x, line.y, line.style, label=line.name, color=colour, markersize=4)
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.set_yscale("log" if chart.log_y else "linear")
    axes.locator_params(axis="x", nbins=5)
    axes.grid(alpha=0.25)
    if len(chart.lines) > 1:
        axes.legend(frameon=False)
    return figure


def _spectrogram(block: Spectrogram) -> Figure:
    figure = Figure(figsize=(10, 2.3), layout="constrained")
    axes, curve = figure.subplots(), block.curve
    extent = (0, block.seconds, 0, 1)
    axes.imshow(np.transpose(block.levels), "Blues", origin="lower", aspect="auto", extent=extent)
    axes.plot(curve.x, curve.y, color=_COLOURS[1], linewidth=1, clip_on=False)
    for time, text in block.marks:
        axes.text(time, 1.05, text, ha="center", fontsize=11, parse_math=False)
    axes.set(xlabel="seconds", ylabel=curve.name, xlim=extent[:2], ylim=extent[2:])
    return figure


def _map(block: ScatterPlot) -> Figure:
    size = np.array([10, 7])  # inches, also the unit of the coordinates
    places = np.array(block.places) - np.min(block.places, axis=0)
    places = places / np.maximum(places.max(axis=0), 1e-9) * (size - [1, 0.4]) + [0.5, 0.2]
    halves = np.array([[0.036 * len(text), 0.065] for text in block.texts])
    figure = Figure(figsize=tuple(size))
    axes, shown = figure.add_axes((0, 0, 1, 1), xlim=(0, size[0]), ylim=(0, size[1])), list[int]()
    for index, (text, (x, y)) in enumerate(zip(block.texts, places, strict=True)):
        if (np.abs(places[shown] - [x, y]) > halves[shown] + halves[index]).any(axis=1).all():
            axes.text(x, y, text, ha="center", va="center", parse_math=False)
            shown.append(index)
    axes.plot(*np.delete(places, shown, axis=0).T, ".", color=_COLOURS[0], alpha=0.25, zorder=0)
    axes.set_axis_off()
    return figure
