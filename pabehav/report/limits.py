"""Each limit of a specification, with the values that were swept against it."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from pabehav.report import signal_plots
from pabehav.report.banners import cause_in_words, limit_in_words
from pabehav.report.plots import (
    MOST_TEMPERATURES,
    CaptionedTable,
    FrequencyScale,
    LimitLine,
    Plot,
    PlotGroup,
    PlotTrace,
    spread,
)
from pabehav.report.summary import TextTable
from pabehav.units import format_band, format_freq, format_span
from pabehav.verification import Outcome, Verification
from pabehav.verification.tables import highest_output_tables

MOST_LIMITS, MOST_UNITS = 40, 10
TITLES = ("Worst", "At", "Measured", "Margin", "Model error", "Step", "Verdict")
# By the name in a stage's record: the column's title, and its format.
OF_A_STAGE = {
    "pin_dbm": ("In dBm", ".1f"),
    "pout_dbm": ("Out dBm", ".1f"),
    "vdd_v": ("Supply V", ".3g"),
    "idd_a": ("Current A", ".4f"),
    "pdiss_w": ("Pdiss W", ".3f"),
    "case_temp_c": ("Case C", ".1f"),
    "channel_temp_c": ("Channel C", ".1f"),
    "share_pct": ("Share %", ".0f"),
}


def verification_table(result: Verification) -> TextTable:
    return ["Limit", *TITLES], list(map(_row, result.outcomes))


def _row(outcome: Outcome) -> list[str]:
    if outcome.verdict == "not checked":
        return [outcome.label, *"------", outcome.verdict]
    digits = 4 if outcome.limit.name in ("drift_db_per_c", "idd_a") else 2
    worst, measured, margin, error = (
        "-" if value is None else f"{value:.{digits}f}"
        for value in (outcome.worst, outcome.measured, outcome.margin, outcome.model_error)
    )
    guard = f" + {outcome.limit.guard:g} guard" if outcome.limit.guard else ""
    steps = [f"{outcome.step_c:.3g} C"] if outcome.step_c else []
    steps += [format_freq(float(f"{outcome.step_hz:.3g}"))] if outcome.step_hz else []
    step = ", ".join(steps) or "-"
    return [outcome.label, worst, outcome.place, measured, margin, error + guard, step, outcome.verdict]


def limit_sections(result: Verification) -> list[PlotGroup]:
    """In the specification's order. Of very many, those that do not pass come first for a place."""
    checked = [outcome for outcome in result.outcomes if outcome.verdict != "not checked"]
    limits = [list(sides) for _, sides in groupby(checked, key=lambda outcome: id(outcome.sweep))]
    shown = sorted(limits, key=lambda sides: all(side.verdict == "pass" for side in sides))[:MOST_LIMITS]
    return [_section(sides, result) for sides in limits if sides in shown]


def _section(sides: list[Outcome], result: Verification) -> PlotGroup:
    limit, sweep = sides[0].limit, sides[0].sweep
    y_title = limit.figure.title + (f" ({limit.figure.unit})" if limit.figure.unit else "")
    limits = tuple(LimitLine(s.bound, s.model_error + limit.guard, 1 if s.side == "min" else -1) for s in sides)
    views = []
    if len(sweep.freq_hz) > 1:
        axis = FrequencyScale.up_to(sweep.freq_hz[-1])
        views.append(("Over frequency", axis.title, list(_over_frequency(sides, axis))))
    if len(sweep.temps_c) > 1 or not views:
        title = "Over temperature" + ", worst over frequency" * bool(views)
        views.append((title, "Temperature (°C)", list(_over_temperature(sides))))
    worst = ", ".join(filter(None, [f"unit {sides[0].unit}" * bool(sides[0].unit), sides[0].bias_label]))
    remark = worst and f"the worst: {worst}"
    plots = [Plot(title, x, y_title, own, limits=limits, least_span=0.0, remark=remark) for title, x, own in views]
    load = f" Over all phases of a {limit.load_vswr:g}:1 load." if limit.load_vswr > 1 else ""
    caption = f"{format_span(limit.temp_c.span)} °C, {format_band(limit.freq_hz.span)}.{load}"
    if curves := sweep.signal:
        plots += signal_plots.against_output(curves, limit.name, sides[0].bound)
        plots += signal_plots.at_one_level(curves, curves.temp_c)
        caption += " Against output, each temperature is at its worst carrier. The spectrum is at the worst point."
    tables = list(highest_output_tables(sides))
    tables += [table for side in sides for table in (*_stage_table(side), *_unit_table(side))]
    verdicts: list[tuple[str, str]] = [(side.verdict, limit_in_words(side)) for side in sides]
    causes = [cause_in_words(side) for side in sides if side.cause]
    return PlotGroup(limit.figure.title, caption, plots, verdicts=verdicts, findings=causes, tables=tables)


def _stage_table(side: Outcome) -> Iterator[CaptionedTable]:
    """Left out for one amplifier without a current, at the ambient temperature: the limit's row says it all."""
    stages = [{name: float(stage.values.get(name, np.nan)) for name in OF_A_STAGE} for stage in side.stages]
    is_plain = all(np.isnan(own["idd_a"]) and np.isclose(own["case_temp_c"], side.temp_c) for own in stages)
    if len(stages) < 2 and is_plain:
        return
    shown = [name for name in OF_A_STAGE if any(np.isfinite(own[name]) for own in stages)]
    shown = [name for name in shown if name != "share_pct" or len(stages) > 1]
    rows = [
        [f"{stage.number} {stage.label}"]
        + [format(own[name], f"z{OF_A_STAGE[name][1]}") if np.isfinite(own[name]) else "-" for name in shown]
        for stage, own in zip(side.stages, stages, strict=True)
    ]
    caption = f"At the worst point of {side.label}: {side.place}"
    yield caption, ["Amplifier", *(OF_A_STAGE[name][0] for name in shown)], rows


def _unit_table(side: Outcome) -> Iterator[CaptionedTable]:
    if side.by_unit:
        units = sorted(side.by_unit, key=lambda own: np.nan_to_num(own.margin, nan=-np.inf))[:MOST_UNITS]
        rest = f", of {len(side.by_unit)}" * (len(side.by_unit) > len(units))
        rows = [[own.unit, *_row(own)[1:]] for own in units]
        yield f"The units against {side.label}, the worst first{rest}", ["Unit", *TITLES], rows


def _name(side: Outcome) -> str:
    if np.array_equal(side.sweep.lowest, side.sweep.highest):
        return side.limit.figure.title
    return "Lowest" if side.side == "min" else "Highest"


def _over_frequency(sides: list[Outcome], axis: FrequencyScale) -> Iterator[PlotTrace]:
    sweep = sides[0].sweep
    shown_c = spread(sweep.temps_c, MOST_TEMPERATURES - 2, [side.temp_c for side in sides])
    for side in {_name(side): side for side in sides}.values():
        for temp_c, values in zip(sweep.temps_c.tolist(), side.values, strict=True):
            if temp_c in shown_c:
                yield PlotTrace("simulated", _name(side), axis(sweep.freq_hz), values, temp_c)
    for side in sides:
        yield _worst(side, float(axis([side.freq_hz or 0.0])[0]))


def _over_temperature(sides: list[Outcome]) -> Iterator[PlotTrace]:
    for side in sides:
        values = side.values.min(axis=1) if side.side == "min" else side.values.max(axis=1)
        yield PlotTrace("simulated", _name(side), side.sweep.temps_c, values)
        yield _worst(side, side.temp_c)


def _worst(side: Outcome, x: float) -> PlotTrace:
    place = "" if side.freq_hz is None else f", {format_freq(side.freq_hz)}"
    place += "" if side.load_deg is None else f", load at {side.load_deg:.0f}°"
    return PlotTrace("worst", f"{side.worst:.4g} at {side.temp_c:.4g} °C{place}", np.array([x]), np.array([side.worst]))
