"""Rendering sections as one HTML file that needs nothing else."""

import base64
import io
import warnings
from collections.abc import Sequence
from pathlib import Path

import jinja2
import matplotlib
from matplotlib.figure import Figure

from seqwright.shared.report.blocks import Chart, Section

_STYLE = {
    "svg.fonttype": "none",  # the browser draws the text, in whatever script
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_COLOURS = ("#2458a6", "#c2571a", "#3d8a5b", "#777777")


def render(title: str, subtitle: str, cautions: Sequence[str], sections: Sequence[Section]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"kind": lambda block: type(block).__name__, "picture": _picture}
    return environment.get_template("page.html").render(
        title=title, subtitle=subtitle, cautions=cautions, sections=sections
    )


def _picture(chart: Chart) -> str:
    """The chart as a data URL."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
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
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
