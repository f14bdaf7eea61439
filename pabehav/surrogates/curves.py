"""A power sweep as curves of change from small signal."""

from dataclasses import dataclass

import numpy as np

from pabehav.dataset import Array, PowerSweep
from pabehav.metrics import from_db, low_power_value, phase_is_relative, wrap_deg
from pabehav.surrogates.resample import bin_means
from pabehav.surrogates.small_signal import SmallSignal, as_pairs
from pabehav.sweep_start import gain_gap_db, other_gap, starts_flat

FINEST_STEP_DB = 0.45  # closer points are averaged
SETTLED = {"s21": 1.0, "s11": 0.01, "s22": 0.01}  # still the low-power end, in degrees and as a reflection


@dataclass(frozen=True, eq=False)
class Curve:
    conditions: dict[str, float]
    freq_hz: float
    top_pin_dbm: float
    uncompressed_dbm: Array  # Pin plus the small-signal gain, ascending
    change: Array  # (points, quantities), from the curve's own low-power end
    gap: Array  # (quantities,): how far that end lies from the S-parameters

    def knee_dbm(self, compression_db: float) -> float:
        """The uncompressed output from which gain stays this far down; NaN if it never gets there."""
        down_db = -self.change[:, 0]
        if down_db[-1] < compression_db:
            return np.nan
        under = np.flatnonzero(down_db < compression_db)
        if not under.size:
            return float(self.uncompressed_dbm[0] - down_db[0] + compression_db)
        step = slice(under[-1], under[-1] + 2)
        return float(np.interp(compression_db, down_db[step], self.uncompressed_dbm[step]))


def curves_of(sweep: PowerSweep, small_signal: SmallSignal) -> dict[str, list[Curve]]:
    """The curves of S21, S11 and S22, by temperature and then frequency; none if the sweep lacks that parameter."""
    gains = _curves("s21", sweep, small_signal, {})
    shifts_db = {(*curve.conditions.values(), curve.freq_hz): curve.gap[0] for curve in gains}
    return {"s21": gains, **{name: _curves(name, sweep, small_signal, shifts_db) for name in ("s11", "s22")}}


def _curves(
    name: str, sweep: PowerSweep, small_signal: SmallSignal, shifts_db: dict[tuple[float, ...], float]
) -> list[Curve]:
    if name != "s21" and getattr(sweep, f"{name}_db") is None:
        return []
    all_rows = sweep.curve_rows()
    firsts = [rows[0] for rows in all_rows]
    freq_hz, conditions = sweep.freq_hz[firsts], sweep.take(np.array(firsts)).conditions
    linear = small_signal.evaluate({"freq_hz": freq_hz, **conditions})
    gain_db, phase_deg = linear["gain_db"], linear["phase_deg"]
    if sweep.from_datasheet:  # it states outputs only, and they must not inherit the misfit of the gain
        gain_db = np.array([low_power_value(curve.pin_dbm, curve.gain_db, 0.01) for curve in sweep.curves()])
    if name == "s21":
        values, references = _gains(sweep, gain_db, phase_deg)
    else:
        values, references = _reflections(name, sweep, linear[name])

    curves = []
    known = np.isfinite(values.sum(axis=1))
    for index, rows in enumerate(all_rows):
        rows = rows[known[rows]]
        if not rows.size:
            continue
        offsets = values[rows] - references[index]
        if name == "s21":
            offsets[:, 1:] = np.unwrap(wrap_deg(offsets[:, 1:]), period=360, axis=0)
        cells = np.rint((sweep.pin_dbm[rows] - sweep.pin_dbm[rows[-1]]) / FINEST_STEP_DB)
        pin_dbm, offsets = bin_means(cells, sweep.pin_dbm[rows], offsets)
        is_flat = starts_flat(*bin_means(cells, sweep.pin_dbm[rows], sweep.gain_db[rows]))
        gap = np.array([other_gap(pin_dbm, column, SETTLED[name], is_flat) for column in offsets.T])
        if name == "s21":
            gap[0] = gain_gap_db(pin_dbm, offsets[:, 0])
        # A gap in gain shifts the curve's Pin, so that P1dB, Psat and IM3 stay the sweep's own.
        own = {axis: values[index] for axis, values in conditions.items()}
        shift_db = gap[0] if name == "s21" else shifts_db.get((*own.values(), freq_hz[index]), 0.0)
        top_dbm, uncompressed_dbm = sweep.pin_dbm[rows[-1]] + shift_db, pin_dbm + shift_db + gain_db[index]
        curves.append(Curve(own, freq_hz[index], top_dbm, uncompressed_dbm, offsets - gap, gap))
    return curves


def _reflections(name: str, sweep: PowerSweep, small_signal: Array) -> tuple[Array, Array]:
    magnitude_db, angle_deg = getattr(sweep, f"{name}_db"), getattr(sweep, f"{name}_deg")
    if angle_deg is None:
        return abs(from_db(magnitude_db))[:, None], abs(small_signal)[:, None]
    return as_pairs(from_db(magnitude_db, angle_deg)), as_pairs(small_signal)


def _gains(sweep: PowerSweep, gain_db: Array, phase_deg: Array) -> tuple[Array, Array]:
    if sweep.phase_deg is None:
        return sweep.gain_db[:, None], gain_db[:, None]
    reference_deg = np.zeros_like(phase_deg) if phase_is_relative(sweep, phase_deg) else phase_deg
    return np.column_stack([sweep.gain_db, sweep.phase_deg]), np.column_stack([gain_db, reference_deg])
