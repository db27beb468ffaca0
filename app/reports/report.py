"""An analysis's charts and tables, as one page or as the files that a paper needs."""

import base64
import io
import json
import re
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import matplotlib as mpl
from matplotlib.figure import Figure

from rascan.core.plain import plain
from rascan.core.tables import csv_text
from rascan.reports.charts import STYLE
from rascan.reports.grid import Grid
from rascan.reports.page import render
from rascan.reports.provenance import Provenance

SYNTHETIC_MARK = "Synthetic data: no real patient"

_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")
_SIGNED_ESTIMATE = re.compile(r"[+-][\d.]+%?( ± [\d.]+| \([\d.%+-]+ to [\d.%+-]+\))?")


@dataclass(frozen=True, eq=False)
class Report:
    """The template finds `charts.NAME` as an image's source, `tables.NAME` and `notices`."""

    name: str
    """Starts each file's name, so that several analyses can share a folder."""
    template: str
    """Empty for an analysis that has files and no page."""
    charts: Mapping[str, Figure]
    tables: Mapping[str, Grid]
    values: Mapping[str, object] = field(default_factory=dict)
    """Whatever else the template needs."""
    notices: tuple[str, ...] = ()
    """The page's cautions, which go with the files too."""
    watermark: str = ""
    """Written on every chart that leaves the page, and so its notices, behind."""

    def page(self, provenance: Provenance) -> str:
        sources = {
            name: "data:image/svg+xml;base64," + base64.b64encode(_saved(figure, "svg")).decode()
            for name, figure in self.charts.items()
        }
        return render(
            self.template,
            charts=sources,
            tables=self.tables,
            notices=self.notices,
            provenance=provenance,
            **self.values,
        )

    def files(self, provenance: Provenance) -> dict[str, bytes]:
        """The files by name: each chart as SVG and PDF, each table as CSV, and their provenance.

        Names come from the program alone, never from a user's columns.
        """
        files: dict[str, bytes] = {}
        for name, figure in self.charts.items():
            mark = figure.text(1, 0, self.watermark, ha="right", va="top", size=7, color="gray")
            files |= {f"{name}.{kind}": _saved(figure, kind) for kind in ("svg", "pdf")}
            mark.remove()
        for name, grid in self.tables.items():
            text = csv_text(grid.header, (_csv_row(row, grid.words) for row in grid.rows))
            # Excel needs the byte-order mark to see UTF-8.
            files[f"{name}.csv"] = text.encode("ascii" if text.isascii() else "utf-8-sig")
        files = {f"{self.name}-{name}".replace("_", "-"): data for name, data in files.items()}
        about = plain(provenance) | {"notices": self.notices, "files": list(files)}
        return files | {f"{self.name}-provenance.json": json.dumps(about, indent=2).encode()}


def wrapped(label: str) -> str:
    """A user's name for a chart's axis, in as many lines as it needs."""
    return textwrap.fill(label, 44)


def label_lines(labels: Sequence[str]) -> int:
    """The lines of text that evenly spaced, `wrapped` labels need so that none overlap."""
    return len(labels) * max((wrapped(label).count("\n") + 1 for label in labels), default=1)


def _saved(figure: Figure, kind: str) -> bytes:
    """The figure with its text as text, and no date, so that equal results give equal files."""
    undated = {"Date" if kind == "svg" else "CreationDate": None, "Creator": None}
    buffer = io.BytesIO()
    with mpl.rc_context(STYLE | {"pdf.fonttype": 42}), warnings.catch_warnings():
        # Whoever shows an SVG finds the glyphs that matplotlib lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        is_marked = any(text.get_text() for text in figure.texts)
        bounds = "tight" if is_marked else None
        figure.savefig(buffer, format=kind, metadata=undated, bbox_inches=bounds)
    return buffer.getvalue()


def _csv_row(row: list[str], words: tuple[int, ...]) -> list[object]:
    return [cell if place in words else _csv_figure(cell) for place, cell in enumerate(row)]


def _csv_figure(cell: str) -> object:
    """A figure in a form that needs no guard against being taken for a formula."""
    if _SIGNED_NUMBER.fullmatch(cell):
        return float(cell)
    if _SIGNED_ESTIMATE.fullmatch(cell):
        return cell.removeprefix("+").replace("-", "−")
    return "" if cell in ("-", "–") else cell
