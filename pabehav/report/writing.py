"""Fills the page's template, with as much detail as its size allows."""

from collections import Counter
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from pabehav import __version__, health
from pabehav.output.ownership import VALIDATION_PAGE, VERIFY_PAGE
from pabehav.output.staging import write_file
from pabehav.report import accuracy, large_signal, small_signal, summary
from pabehav.report.limits import limit_sections, verification_table
from pabehav.report.overlay import overlay
from pabehav.report.packing import pack
from pabehav.report.plots import PlotGroup
from pabehav.units import format_band
from pabehav.validation import Validation
from pabehav.verification import Verification

MAX_BYTES = 5_900_000
POINTS_PER_TRACE = (500, 250, 120, 60, 30, 12, 4)  # the first that fits


def write_validation(result: Validation, path: str | PathLike[str]) -> None:
    """The verdict on an export, and its plots."""
    sections, findings = [], []
    if model := result.model:
        shown = overlay(result, model)
        sections = [
            small_signal.gain_section(shown),
            large_signal.compression_section(shown, result.rows),
            small_signal.match_section(shown),
            small_signal.noise_section(shown),
            accuracy.error_section(shown),
            accuracy.training_section(model),
        ]
        findings = health.assess(model.data.delayed(model.port_delay_s), model.bands_hz)
    context = {
        "table": summary.validation_table(result),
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

    sections = [section for section in map(_without_empty_plots, sections) if section.plots]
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


def _without_empty_plots(section: PlotGroup) -> PlotGroup:
    return replace(section, plots=[plot for plot in section.plots if any(trace.is_drawn for trace in plot.traces)])
