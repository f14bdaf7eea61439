"""Figures under drive, with each export's error found by driving it alone where it was measured."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np

from pabehav import metrics
from pabehav.dataset import Array, PowerSweep
from pabehav.errors import InputError
from pabehav.simulators.running import in_parallel
from pabehav.verification.curves import BELOW_DRIVE_DB, TWO_TONE_PEAK_DB, Curve
from pabehav.verification.design import Design
from pabehav.verification.linear import Response
from pabehav.verification.parts import Export
from pabehav.verification.results import Sweep
from pabehav.verification.spec import Limit

TEMPERATURES = 5  # in a range
FREQUENCIES = 5  # in a range, besides those at which the data is worst and the gain is lowest or highest
OIP3_ERROR_DB = 1.5  # no model is trained on two tones; see docs/verify.md


@dataclass(frozen=True)
class Reference:
    """A figure of one curve of an export's data."""

    temp_c: float
    freq_hz: float
    pin_dbm: float
    value: float


class LargeSignal:
    """Holds the curves of one design, which its limits share."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._curve: Callable[[Export | None, float, float], Curve] = cache(self._new_curve)

    def sweep(self, limit: Limit, response: Response) -> Sweep:
        design = self._design
        references = {e: _references(e, limit, design) for e in design.exports if not e.model.linear_only}
        extremes_hz = [r.freq_hz for found in references.values() for r in _extremes(found, limit)]
        s, s_error = response.cascaded()
        gain = np.maximum(abs(s[..., 1, 0]), 1e-20)
        picks = [gain.min(axis=0).argmin() if side == "min" else gain.max(axis=0).argmax() for side in limit.bounds]
        extremes_hz += response.freq_hz[picks].tolist()  # a filter's dip, say
        temps_c, freq_hz = limit.temp_c.points(TEMPERATURES), limit.freq_hz.points(FREQUENCIES, extremes_hz)
        curves = [self._curve(None, *point) for point in product(temps_c.tolist(), freq_hz.tolist())]
        try:
            if limit.figure.at_drive:
                peak_dbm = limit.pin_dbm + TWO_TONE_PEAK_DB * (limit.name == "oip3_dbm")
                in_parallel(lambda curve: curve.check_drive(peak_dbm), curves, "Checking the drive")
            values = in_parallel(lambda curve: _simulated(curve, limit, limit.pin_dbm), curves, limit.figure.title)
            notes = _saturation_notes(curves, limit)
            error = sum(self._error(export, limit, found) for export, found in references.items())
        except InputError as refusal:
            raise InputError(f"{limit.name} cannot be verified: {refusal}") from None
        if not design.alone and limit.name != "am_pm_deg":  # the gain around a stage moves its output too
            error += float(metrics.db(1 + s_error[..., 1, 0] / gain).max())
        table = np.reshape(values, (temps_c.size, freq_hz.size))
        measured = _measured(design.alone, limit, references[design.alone]) if design.alone else np.empty(0)
        return Sweep(temps_c, freq_hz, table, table, np.full(table.shape, error), measured, notes)

    def _new_curve(self, export: Export | None, temp_c: float, freq_hz: float) -> Curve:
        """Of the whole design, or of one export alone with `temp_c` as its own temperature."""
        if export is None:
            return Curve(self._design, temp_c, freq_hz)
        if self._design.alone:
            return self._curve(None, temp_c - export.trise_c, freq_hz)
        return Curve(Design((replace(export, trise_c=0.0),), self._design.simulator), temp_c, freq_hz)

    def _error(self, export: Export, limit: Limit, references: list[Reference]) -> float:
        """Where the data is worst, and at its corners; plus what is expected between temperatures."""
        expected = export.model.expected_error
        between = (expected.phase_deg if limit.name == "am_pm_deg" else expected.pout_db or expected.gain_db) or 0.0
        if limit.name == "oip3_dbm":
            return between + OIP3_ERROR_DB
        signs = product((1, -1), repeat=2) if references else ()
        corners = [max(references, key=lambda r: (hot * r.temp_c, high * r.freq_hz)) for hot, high in signs]

        def distance(reference: Reference) -> float:
            curve = self._curve(export, reference.temp_c, reference.freq_hz)
            return abs(_simulated(curve, limit, reference.pin_dbm) - reference.value)

        chosen = list({*corners, *_extremes(references, limit)})
        return between + max(in_parallel(distance, chosen, "Comparing with the data"), default=0.0)


def _simulated(curve: Curve, limit: Limit, pin_dbm: float) -> float:
    match limit.name:
        case "p1db_dbm":
            return curve.p1db_dbm()
        case "psat_dbm":
            return curve.psat_dbm()[0]
        case "pout_dbm":
            return curve.pout_dbm(pin_dbm)
        case "am_pm_deg":
            return curve.am_pm_deg(pin_dbm)
        case _:
            return curve.oip3_dbm(pin_dbm, limit.spacing_hz)


def _from_data(curve: PowerSweep, name: str, pin_dbm: float) -> float:
    match name:
        case "p1db_dbm":
            return metrics.p1db_dbm(curve)
        case "psat_dbm":
            return float(curve.pout_dbm.max())
        case "pout_dbm":
            return pin_dbm + float(np.interp(pin_dbm, curve.pin_dbm, curve.gain_db, right=np.nan))
        case "am_pm_deg" if curve.phase_deg is not None:
            phase_deg = np.unwrap(curve.phase_deg, period=360)
            shifts_deg = phase_deg - metrics.low_power_value(curve.pin_dbm, phase_deg, tolerance=1.0)
            return float(abs(np.interp(pin_dbm - BELOW_DRIVE_DB, curve.pin_dbm, shifts_deg, right=np.nan)).max())
    return np.nan


def _references(export: Export, limit: Limit, design: Design) -> list[Reference]:
    """The figure of each curve among the conditions or next to them: measured, or else made from the datasheet."""
    sweep = export.data.sweep or export.completed.sweep
    assert sweep
    near = _near(sweep.freq_hz, limit.freq_hz.span) & np.isfinite(sweep.pout_dbm)
    if design.netlist is None:
        near &= _near(sweep.temp_c - export.trise_c, limit.temp_c.span)
    found = []
    for curve in sweep.take(near).curves():
        # Inside a design the export's own drive is not the limit's, so it is compared well into compression.
        is_first = design.netlist is None and design.parts[0] is export
        pin_dbm = limit.pin_dbm if is_first or not limit.figure.at_drive else curve.pin_dbm[-1] - TWO_TONE_PEAK_DB
        found.append(Reference(curve.temp_c[0], curve.freq_hz[0], pin_dbm, _from_data(curve, limit.name, pin_dbm)))
    return [reference for reference in found if np.isfinite(reference.value)]


def _near(values: Array, span: tuple[float, float]) -> Array:
    """Those within the span, and the next beyond an end that none falls on."""
    low = values[values <= span[0]].max(initial=-np.inf)
    return (values >= low) & (values <= values[values >= span[1]].min(initial=np.inf))


def _extremes(references: list[Reference], limit: Limit) -> list[Reference]:
    picks = [{"min": min, "max": max}[side] for side in limit.bounds] if references else []
    inside = [reference for reference in references if limit.freq_hz.holds(np.array(reference.freq_hz))]
    return [pick(inside or references, key=lambda reference: reference.value) for pick in picks]


def _measured(export: Export, limit: Limit, references: list[Reference]) -> Array:
    if export.data.sweep is None:
        return np.empty(0)
    temp_c, freq_hz, values = np.reshape([(r.temp_c, r.freq_hz, r.value) for r in references], (-1, 3)).T
    return values[limit.temp_c.holds(temp_c - export.trise_c) & limit.freq_hz.holds(freq_hz)]


def _saturation_notes(curves: list[Curve], limit: Limit) -> tuple[str, ...]:
    rising = sum(not curve.psat_dbm()[1] for curve in curves) if limit.name == "psat_dbm" else 0
    fact = f"the output still rises where the power data ends, at {rising} of {len(curves)} points"
    if rising and "max" in limit.bounds:
        raise InputError(f"{fact}, so no max can be confirmed. Sweep further, or limit pout_dbm instead.")
    return (f"Psat is a lower bound: {fact}.",) if rising else ()
