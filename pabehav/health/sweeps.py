"""Findings about a power sweep."""

from collections.abc import Iterator

import numpy as np

from pabehav import tolerances
from pabehav.axes import Bias
from pabehav.dataset import Dataset, LoadPull, PowerSweep, SParameters
from pabehav.health.finding import Finding, at
from pabehav.metrics import db
from pabehav.scatter import PEAK_PER_RMS, scatter
from pabehav.sweep_start import gain_gap_db, starts_flat
from pabehav.units import format_freq

_MOST_CURVES = 300
_NOTABLE_GAP_DB = 0.15


def gap_db(data: Dataset, curve: PowerSweep) -> float:
    """A curve's calibration offset: its low-power gain less S21 there. NaN where the S-parameters do not reach."""
    by_bias: dict[float, list[SParameters]] = {}
    for block in data.sparams:
        by_bias.setdefault(block.other_conditions.get("bias", 0.0), []).append(block)
    gains_db = {bias: _s21_db(by_bias[bias], curve.freq_hz[0], curve.temp_c[0]) for bias in sorted(by_bias)}
    known = {bias: gain_db for bias, gain_db in gains_db.items() if np.isfinite(gain_db)}
    bias = curve.columns["bias"][0] if "bias" in curve.columns else 0.0
    s21_db = np.interp(bias, list(known), list(known.values()), np.nan, np.nan) if known else np.nan
    return np.nan if np.isnan(s21_db) else gain_gap_db(curve.pin_dbm, curve.gain_db - s21_db)


def _s21_db(blocks: list[SParameters], freq_hz: float, temp_c: float) -> float:
    gains_db = [np.interp(freq_hz, block.freq_hz, db(block.s[:, 1, 0]), np.nan, np.nan) for block in blocks]
    return float(np.interp(temp_c, [block.temp_c for block in blocks], gains_db, np.nan, np.nan))


def sweep_findings(data: Dataset) -> Iterator[Finding]:
    if (sweep := data.sweep or data.load_pull) is None or sweep.from_datasheet:
        return
    rows = sweep.curve_rows()
    curves = [sweep.take(own) for own in rows[:: 1 + len(rows) // _MOST_CURVES]]
    yield from _noise(curves)
    yield from _reach(curves, data.bias)


def disagreement(data: Dataset) -> Iterator[Finding]:
    curves = [] if data.sweep is None else list(data.sweep.curves())
    gaps_db = np.array([gap_db(data, curve) for curve in curves])
    if (abs(gaps_db) > _NOTABLE_GAP_DB).any():
        worst = int(np.nanargmax(abs(gaps_db)))
        yield Finding(
            "sweep",
            f"The sweep disagrees with the S-parameters: the gap from S21 to its low-power gain is "
            f"{np.nanmean(gaps_db):+.2f} dB on average, {gaps_db[worst]:+.2f} dB at worst "
            f"({curve_place(curves[worst], data.bias)}).",
            "If cables or pads are the cause, give --input-loss and --output-loss.",
        )


def _noise(curves: list[PowerSweep]) -> Iterator[Finding]:
    rms_db = float(np.median([np.median(scatter(curve.pin_dbm, curve.gain_db)) for curve in curves]))
    if rms_db > 1e-3:
        is_limiting = PEAK_PER_RMS * rms_db > tolerances.POUT_DB
        remedy = "The model smooths it, so it may miss single points. Average more." if is_limiting else ""
        yield Finding("noise", f"The sweep's gain scatters by {rms_db:.2g} dB rms.", remedy, is_limiting)


def _reach(curves: list[PowerSweep], bias: Bias | None) -> Iterator[Finding]:
    if late := [curve for curve in curves if len(curve.pin_dbm) > 1 and not starts_flat(curve.pin_dbm, curve.gain_db)]:
        place = curve_place(late[0], bias)
        cause = f"{len(late) / len(curves):.0%} of curves start already compressed or expanded ({place})."
        yield Finding("sweep", cause, "P1dB is uncertain there. Start the sweep at a lower Pin.")
    if short := [curve for curve in curves if len(curve.pin_dbm) > 1 and curve.gain_db.max() - curve.gain_db[-1] < 1]:
        cause = f"{len(short) / len(curves):.0%} of curves never compress by 1 dB ({curve_place(short[0], bias)})."
        yield Finding("sweep", cause, "Above its top, saturation is assumed. Sweep to a higher Pin.")


def curve_place(curve: PowerSweep, bias: Bias | None) -> str:
    conditions = at({name: column[0] for name, column in curve.conditions.items()}, bias).replace(" at", ",", 1)
    load = f", load {curve.load_mag[0]:.2f}/{curve.load_deg[0]:.0f}" if isinstance(curve, LoadPull) else ""
    return format_freq(curve.freq_hz[0]) + conditions + load
