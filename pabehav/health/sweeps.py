"""Findings about a power sweep."""

from collections.abc import Iterator

import numpy as np

from pabehav import tolerances
from pabehav.dataset import Dataset, PowerSweep
from pabehav.health.finding import Finding
from pabehav.metrics import db
from pabehav.scatter import PEAK_PER_RMS, scatter
from pabehav.sweep_start import gain_gap_db, starts_flat
from pabehav.units import format_freq

_MOST_CURVES = 300
_NOTABLE_GAP_DB = 0.15


def gap_db(data: Dataset, curve: PowerSweep) -> float:
    """A curve's calibration offset: its low-power gain less S21 there. NaN where the S-parameters do not reach."""
    gains_db = [
        np.interp(curve.freq_hz[0], block.freq_hz, db(block.s[:, 1, 0]), np.nan, np.nan) for block in data.sparams
    ]
    temps_c = [block.temp_c for block in data.sparams]
    s21_db = np.interp(curve.temp_c[0], temps_c, gains_db, np.nan, np.nan) if gains_db else np.nan
    return np.nan if np.isnan(s21_db) else gain_gap_db(curve.pin_dbm, curve.gain_db - s21_db)


def sweep_findings(data: Dataset) -> Iterator[Finding]:
    if data.sweep is None or data.sweep.from_datasheet:
        return
    rows = data.sweep.curve_rows()
    curves = [data.sweep.take(own) for own in rows[:: 1 + len(rows) // _MOST_CURVES]]
    yield from _noise(curves)
    yield from _reach(curves)


def disagreement(data: Dataset) -> Iterator[Finding]:
    curves = [] if data.sweep is None else list(data.sweep.curves())
    gaps_db = np.array([gap_db(data, curve) for curve in curves])
    if (abs(gaps_db) > _NOTABLE_GAP_DB).any():
        worst = int(np.nanargmax(abs(gaps_db)))
        yield Finding(
            "sweep",
            f"The sweep disagrees with the S-parameters: the gap from S21 to its low-power gain is "
            f"{np.nanmean(gaps_db):+.2f} dB on average, {gaps_db[worst]:+.2f} dB at worst "
            f"({curve_place(curves[worst])}).",
            "If cables or pads are the cause, give --input-loss and --output-loss.",
        )


def _noise(curves: list[PowerSweep]) -> Iterator[Finding]:
    rms_db = float(np.median([np.median(scatter(curve.pin_dbm, curve.gain_db)) for curve in curves]))
    if rms_db > 1e-3:
        is_limiting = PEAK_PER_RMS * rms_db > tolerances.POUT_DB
        remedy = "The model smooths it, so it may miss single points. Average more." if is_limiting else ""
        yield Finding("noise", f"The sweep's gain scatters by {rms_db:.2g} dB rms.", remedy, is_limiting)


def _reach(curves: list[PowerSweep]) -> Iterator[Finding]:
    if late := [curve for curve in curves if len(curve.pin_dbm) > 1 and not starts_flat(curve.pin_dbm, curve.gain_db)]:
        cause = (
            f"{len(late) / len(curves):.0%} of curves start already compressed or expanded ({curve_place(late[0])})."
        )
        yield Finding("sweep", cause, "P1dB is uncertain there. Start the sweep at a lower Pin.")
    if short := [curve for curve in curves if len(curve.pin_dbm) > 1 and curve.gain_db.max() - curve.gain_db[-1] < 1]:
        cause = f"{len(short) / len(curves):.0%} of curves never compress by 1 dB ({curve_place(short[0])})."
        yield Finding("sweep", cause, "Above its top, saturation is assumed. Sweep to a higher Pin.")


def curve_place(curve: PowerSweep) -> str:
    return format_freq(curve.freq_hz[0]) + (f", {curve.temp_c[0]:g} C" if np.isfinite(curve.temp_c[0]) else "")
