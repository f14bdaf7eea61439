"""Fills the page's template, and packs its plots as JSON with as much detail as the page's size allows."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from pabehav import __version__, health
from pabehav.dataset import Array
from pabehav.output.ownership import VALIDATION_PAGE, VERIFY_PAGE
from pabehav.output.staging import write_file
from pabehav.report import accuracy, large_signal, small_signal, summary
from pabehav.report.limits import limit_sections, verification_table
from pabehav.report.plots import Plot, PlotGroup, PlotTrace, at_middle_bias, overlay
from pabehav.units import format_band
from pabehav.validation import Validation
from pabehav.verification import Verification

MAX_BYTES = 5_900_000
POINTS_PER_TRACE = (500, 250, 120, 60, 30, 12, 4)  # the first that fits
X_DIGITS, Y_DIGITS = 6, 5  # of the span of x, and of the largest y


def write_validation(result: Validation, path: str | PathLike[str]) -> None:
    """The verdict on an export, and its plots."""
    sections, findings = [], []
    if model := result.model:
        drawn = at_middle_bias(result)
        shown = overlay(drawn, drawn.model or model)
        sections = [
            small_signal.gain_section(shown),
            large_signal.compression_section(shown, drawn.rows),
            small_signal.match_section(shown),
            small_signal.noise_section(shown),
            accuracy.error_section(shown),
            accuracy.training_section(model),
        ]
        findings = health.assess(model.data.delayed(model.port_delay_s), model.bands_hz)
    context = {
        "table": summary.validation_table(result),
        "further_table": summary.further_table(result),
        "remarks": list(dict.fromkeys(summary.remarks(result))),
        "counts": Counter(row.verdict for row in result.rows),
        "findings": findings,
    }
    write_file(Path(path), VALIDATION_PAGE, _page("validation", sections, result=result, **context))


def write_verification(result: Verification, path: str | PathLike[str]) -> None:
    """The verdict on each limit of a specification, and the values behind it."""
    counts = Counter(outcome.verdict for outcome in result.outcomes)
    table = verification_table(result)
    page = _page("verification", limit_sections(result), result=result, table=table, counts=counts)
    write_file(Path(path), VERIFY_PAGE, page)


def _page(template: str, sections: list[PlotGroup], **context: Any) -> bytes:
    from plotly.offline import get_plotlyjs

    sections = [
        replace(section, plots=drawn)
        for section in sections
        if (drawn := [plot for plot in section.plots if any(trace.is_drawn for trace in plot.traces)])
    ]
    templates = Environment(
        loader=PackageLoader("pabehav.templates", "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["band"] = format_band
    page = templates.get_template(f"{template}.html.j2")
    context |= {"version": __version__, "sections": sections, "plotly": get_plotlyjs()}
    for points in POINTS_PER_TRACE:
        content = page.render(context, plots=pack(sections, points)).encode(errors="replace")
        if len(content) <= MAX_BYTES:
            break
    return content


def extreme_rows(values: Array, most: int) -> Array:
    """The rows of at most `most` values, with both ends and the lowest and highest of each stretch."""
    known = np.flatnonzero(np.isfinite(values))
    if len(known) <= most:
        return known
    stretches = max(most // 2 - 1, 1)
    rows = np.pad(known, (0, -len(known) % stretches), mode="edge").reshape(stretches, -1)
    sizes = abs(values[rows]) if np.iscomplexobj(values) else values[rows]
    each = np.arange(stretches)
    return np.unique([*known[[0, -1]], *rows[each, sizes.argmin(axis=1)], *rows[each, sizes.argmax(axis=1)]])


def pack(sections: Sequence[PlotGroup], most_points: int) -> str:
    """The plots as JSON, with at most `most_points` in a trace."""
    packer = _Packer(most_points)
    plots = json.dumps([list(map(packer.plot, section.plots)) for section in sections], separators=(",", ":"))
    # Inside a script element, "<" could end it.
    return f'{{"sections":{plots},"columns":[{",".join(packer.columns)}]}}'.replace("<", "\\u003c")


class _Packer:
    """Each column of numbers is stored once, however many traces have it."""

    def __init__(self, most_points: int) -> None:
        self.most_points = most_points
        self.columns: dict[str, int] = {}

    def plot(self, plot: Plot) -> dict[str, Any]:
        traces = [self._trace(trace, plot.kind) for trace in plot.traces if plot.kind == "map" or trace.is_drawn]
        return vars(plot) | {"traces": traces}

    def _trace(self, trace: PlotTrace, kind: str) -> list[Any]:
        rows = np.arange(len(trace.y)) if kind == "map" else extreme_rows(trace.y, self.most_points)
        x, y = trace.x[rows], trace.y[rows]
        columns = [_rounded(x, X_DIGITS, np.ptp(x) or abs(x[0]))]
        if kind == "smith":
            columns += [abs(y).round(4), np.angle(y, deg=True).round(1)]
        elif kind == "map":
            columns.append(y.round(1))
        elif kind == "log":
            columns.append(np.array([float(f"{value:.3g}") for value in y]))
        else:
            columns.append(_rounded(y, Y_DIGITS, 3 * max(abs(y).max(), 0.01)))
        return [trace.role, trace.name, trace.temp_c, *map(self._column, columns)]

    def _column(self, values: Array) -> int:
        text = json.dumps(values.tolist(), separators=(",", ":")).replace("NaN", "null")
        return self.columns.setdefault(text, len(self.columns))


def _rounded(values: Array, digits: int, scale: float) -> Array:
    return values.round(digits - 1 - int(np.floor(np.log10(scale or 1))))
