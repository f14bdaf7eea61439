"""Each limit of a specification, with the values that were swept against it."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from pabehav.report.banners import limit_in_words
from pabehav.report.plots import MOST_TEMPERATURES, FrequencyScale, LimitLine, Plot, PlotGroup, PlotTrace, spread
from pabehav.report.summary import TextTable
from pabehav.units import format_band, format_freq, format_span
from pabehav.verification import Outcome, Verification

MOST_LIMITS = 40


def verification_table(result: Verification) -> TextTable:
    titles = ["Limit", "Worst", "At", "Measured", "Margin", "Model error", "Step", "Verdict"]
    return titles, list(map(_row, result.outcomes))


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
    return [_section(sides) for sides in limits if sides in shown]


def _section(sides: list[Outcome]) -> PlotGroup:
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
    return PlotGroup(
        limit.figure.title, caption, plots, verdicts=[(side.verdict, limit_in_words(side)) for side in sides]
    )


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
    return PlotTrace("worst", f"{side.worst:.4g} at {side.temp_c:.4g} °C{place}", np.array([x]), np.array([side.worst]))
