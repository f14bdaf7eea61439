"""A quiescent current and a supply voltage at every set of conditions, and a current under drive.

Where the current under drive was not measured, it is that of class AB:

    idd^2 = idq^2 + (isat^2 - idq^2) Pout / Psat

This is class A where isat = idq, and class B, whose current follows the amplitude, where idq = 0.
"""

from dataclasses import dataclass, replace

import numpy as np

from pabehav.axes import BIAS, condition_columns
from pabehav.completion.conditions import at_conditions, places_of
from pabehav.completion.stated import at_point, states
from pabehav.dataset import Array, Dataset, Datasheet, PowerSweep, Quiescent
from pabehav.errors import InputError
from pabehav.metrics import low_power_value, watts
from pabehav.sweep_start import START_DB
from pabehav.units import format_span

CLASS_A_EFFICIENCY = 0.5  # the most that a constant current can give
LEAST_ADDED = 0.75  # of Pout. Under 6 dB of gain, as at the edge of the band, a datasheet's PAE does not hold.
SETTLED = 0.02  # of the current: a curve that has moved less is still at its low-power end
MAX_CURRENT_A, MAX_VOLTS = 1000.0, 50_000.0
STATED_IDQ = "The quiescent current is the stated"  # opens the note by which the validator knows of it
STATED_PAE = "the stated PAE"  # likewise for `verify`. Saved models hold both, so neither may change.
Rows = dict[tuple[float, ...], float]  # by the values of the conditions


@dataclass(frozen=True)
class StatedSupply:
    """From a datasheet."""

    idq_a: float | None = None
    pae_pct: float | None = None  # at Psat
    vdd_v: float | None = None

    def __post_init__(self) -> None:
        if self.idq_a is not None and not 0 <= self.idq_a <= MAX_CURRENT_A:
            raise InputError(f"--idq {self.idq_a:g} cannot be right. Give it in ampere, from 0 to {MAX_CURRENT_A:g}.")
        if self.pae_pct is not None and not 1 <= self.pae_pct < 100:
            raise InputError(f"--pae {self.pae_pct:g} cannot be right. Give it in percent, from 1 to under 100.")
        if self.vdd_v is not None and not 0 < self.vdd_v <= MAX_VOLTS:
            raise InputError(f"--vdd {self.vdd_v:g} cannot be right. Give the supply in volts, above 0.")


def with_supply(data: Dataset, stated: StatedSupply) -> Dataset:
    """`quiescent` is whole, or None if there is no current. With it, a sweep has `idd_a`."""
    is_measured = data.sweep is not None and data.sweep.idd_a is not None and np.isfinite(data.sweep.idd_a).any()
    if is_measured and (stated.idq_a, stated.pae_pct) != (None, None):
        raise InputError("--idq and --pae are for data without a current, and this sweep has one. Leave them out.")
    idq_a = _by_conditions(data.quiescent, "idd_a")
    if data.sweep is not None and is_measured:
        idq_a = _swept_idq_a(data.sweep, idq_a)
    elif stated.idq_a is not None:
        if data.bias and data.bias.unit.endswith("A"):
            raise InputError(f"--idq gives one current, but the data is at several of {data.bias.name}. Leave it out.")
        idq_a = {tuple(block.conditions.values()): stated.idq_a for block in data.sparams}
        data = data.noting(f"{STATED_IDQ} {stated.idq_a:g} A under all conditions.")
    elif (sheet := _table_with(data, "idq_a")) and not (data.bias and data.bias.unit.endswith("A")):
        middle_hz = float(np.mean(data.freq_range_hz))
        conditions = [dict(block.conditions) for block in data.sparams]
        idq_a = {tuple(place.values()): at_point(sheet, "idq_a", place, middle_hz) for place in conditions}
        for each_a in idq_a.values():
            if not 0 <= each_a <= MAX_CURRENT_A:
                raise InputError(f"The table's current of {each_a:g} A cannot be right. Check its unit and sign.")
        data = data.noting(f"{STATED_IDQ} {format_span(idq_a.values(), '.3g')} A, from the datasheet's table.")
    if not idq_a:
        if _table_with(data, "pae_pct"):
            data = data.noting("The table's PAE is not used without a quiescent current. Give that with --idq.")
        if stated != StatedSupply():
            raise InputError("--pae and --vdd need a quiescent current, and the data has none. Give it with --idq.")
        return replace(data, quiescent=None)

    places = _places(data, idq_a)
    if (vdd_v := _volts(data, places, stated.vdd_v)) is None:
        if stated != StatedSupply():
            raise InputError("The data states no supply voltage. Give it with --vdd.")
        note = "The data has a current but no supply voltage, so the model has no supply. Give it with --vdd."
        return replace(data, quiescent=None).noting(note)
    idle = Quiescent(**condition_columns(places), vdd_v=vdd_v, idd_a=[idq_a[key] for key in sorted(idq_a)])
    data = replace(data, quiescent=idle)
    if data.sweep is None and stated.pae_pct is not None:
        raise InputError("--pae is the efficiency at Psat, which the data lacks. Add a power sweep, or give --psat.")
    return data if is_measured or data.sweep is None else _with_assumed_current(data, data.sweep, idle, stated.pae_pct)


def _table_with(data: Dataset, name: str) -> Datasheet | None:
    return data.datasheet if data.datasheet and states(data.datasheet, name) else None


def _by_conditions(table: PowerSweep | Quiescent | None, column: str) -> Rows:
    """The median of what a column states."""
    if table is None or (values := getattr(table, column)) is None or not (known := np.isfinite(values)).any():
        return {}
    places, which = places_of(table.take(known).conditions)
    return {tuple(place.values()): float(np.median(values[known][which == n])) for n, place in enumerate(places)}


def _places(data: Dataset, rows: Rows) -> list[dict[str, float]]:
    return [dict(zip(data.conditions, key, strict=True)) for key in sorted(rows)]


def _swept_idq_a(sweep: PowerSweep, header_a: Rows) -> Rows:
    """Where the curves tend at zero drive. A header's current stands in where none starts low enough to show it.

    Under other conditions the headers' currents count too, scaled to agree with the sweep where both are known.
    """
    starts: dict[tuple[float, ...], list[tuple[float, bool]]] = {}
    for curve in sweep.take(np.isfinite(sweep.idd_a)).curves():
        first_a, span_db = curve.idd_a[0], curve.pin_dbm - curve.pin_dbm[0]
        moved_a = abs(curve.idd_a[span_db <= START_DB] - first_a).max()
        idle_a = max(low_power_value(curve.pin_dbm, curve.idd_a, max(moved_a, SETTLED * first_a)), 0)
        is_settled = np.sum(span_db <= START_DB) > 1 and moved_a <= SETTLED * first_a
        starts.setdefault(tuple(column[0] for column in curve.conditions.values()), []).append((idle_a, is_settled))
    swept_a = {}
    for key, found in starts.items():
        currents_a, settled = map(np.array, zip(*found, strict=True))
        swept_a[key] = float(np.median(currents_a[settled])) if settled.any() else header_a.get(key, currents_a.min())
    ratios = [swept_a[key] / header_a[key] for key in swept_a if header_a.get(key)]
    return {key: value * float(np.median(ratios)) for key, value in header_a.items() if ratios} | swept_a


def _volts(data: Dataset, places: list[dict[str, float]], stated_v: float | None) -> list[float] | None:
    if data.bias and data.bias.is_supply:
        if stated_v is not None:
            raise InputError("--vdd gives one supply voltage, but the data is at several. Leave it out.")
        return [place[BIAS.name] for place in places]
    if stated_v is not None:
        return [stated_v] * len(places)
    if not (known := _by_conditions(data.quiescent, "vdd_v") | _by_conditions(data.sweep, "vdd_v")):
        sheet = _table_with(data, "vdd_v")
        return [float(np.nanmedian(sheet.vdd_v))] * len(places) if sheet else None
    volts = np.array([known[key] for key in sorted(known)])
    return [float(at_conditions(_places(data, known), volts, place, extend=False)) for place in places]


def _with_assumed_current(data: Dataset, sweep: PowerSweep, idle: Quiescent, pae_pct: float | None) -> Dataset:
    places, _ = places_of(idle.conditions)
    idd_a, pout_w, pin_w = np.empty(len(sweep.pin_dbm)), watts(sweep.pout_dbm), watts(sweep.pin_dbm)
    curves, sheet, used_pct = sweep.curve_rows(), _table_with(data, "pae_pct") if pae_pct is None else None, []
    for rows in curves:
        place = {name: column[rows[0]] for name, column in sweep.conditions.items()}
        idq_a, vdd_v = at_conditions(places, np.column_stack([idle.idd_a, idle.vdd_v]), place, extend=False)
        if data.bias and data.bias.is_supply:
            vdd_v = place[BIAS.name]
        least_a = pout_w[rows] / abs(vdd_v)  # at a drain efficiency of 100%
        if sheet and (pae_pct := at_point(sheet, "pae_pct", place, sweep.freq_hz[rows[0]])) < 1:
            raise InputError(f"The table's PAE of {pae_pct:g} cannot be right. Give it in percent.")
        if pae_pct is None:
            needed_a = np.maximum(least_a / CLASS_A_EFFICIENCY, idq_a)
        else:
            used_pct.append(pae_pct)
            added = np.maximum(1 - pin_w[rows] / pout_w[rows], LEAST_ADDED)
            needed_a = least_a * np.maximum(added / (pae_pct / 100), 1)
        idd_a[rows] = _class_ab_a(pout_w[rows], idq_a, needed_a)
    top_a = format_span([idd_a[rows[-1]] for rows in curves], ".3g")
    if pae_pct is None:
        law = f"it rises only as far as a drain efficiency of {CLASS_A_EFFICIENCY:.0%} needs, and is {top_a} A at full "
        law += "drive. Give the PAE at Psat with --pae for a truer one"
    else:
        pae = format_span(used_pct, ".4g")
        law = f"it moves as in class AB to {top_a} A, which gives {STATED_PAE} of {pae}% in saturation"
    note = f"The current under drive is assumed: from the quiescent {format_span(idle.idd_a, '.3g')} A {law}."
    return replace(data, sweep=sweep.with_columns(idd_a=idd_a)).noting(note)


def _class_ab_a(pout_w: Array, idq_a: float, needed_a: Array) -> Array:
    """The lowest curve of the law above that gives each point the current that it needs."""
    return np.sqrt(idq_a**2 + pout_w * np.max((needed_a**2 - idq_a**2) / pout_w))
