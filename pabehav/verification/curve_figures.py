"""The figures of one curve of the data."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pabehav import metrics
from pabehav.axes import BIAS
from pabehav.dataset import PowerSweep
from pabehav.verification.parts import Export
from pabehav.verification.spec import Limit

BELOW_DRIVE_DB = np.array([9.0, 6.0, 3.0, 0.0])  # where the largest shift of phase is looked for


@dataclass(frozen=True)
class CurveFigure:
    """The figure of one curve, at the export's own temperature."""

    temp_c: float
    freq_hz: float
    bias: float | None
    pin_dbm: float
    value: float

    @classmethod
    def of(cls, curve: PowerSweep, pin_dbm: float, value: float) -> Self:
        bias = float(curve.bias[0]) if BIAS.name in curve.columns else None
        return cls(float(curve.temp_c[0]), float(curve.freq_hz[0]), bias, pin_dbm, value)


def from_curve(curve: PowerSweep, name: str, pin_dbm: float) -> float:
    """A figure of its output; NaN if the curve does not show it."""
    match name:
        case "p1db_dbm":
            return metrics.p1db_dbm(curve)
        case "psat_dbm":
            return float(curve.pout_dbm.max())
        case "pout_dbm":
            return pin_dbm + float(np.interp(pin_dbm, curve.pin_dbm, curve.gain_db, right=np.nan))
        case "am_pm_deg" if curve.phase_deg is not None:
            shifts_deg = metrics.am_pm_deg(curve.pin_dbm, curve.phase_deg, tolerance=1.0)
            return float(abs(np.interp(pin_dbm - BELOW_DRIVE_DB, curve.pin_dbm, shifts_deg, right=np.nan)).max())
    return np.nan


def at_limit(curve: PowerSweep, export: Export, limit: Limit) -> float:
    """Any figure, at the limit's drive or output."""
    if not limit.figure.column:
        return from_curve(curve, limit.name, limit.pin_dbm)
    columns = dict(curve.columns)
    if limit.figure.column == "idd_a":
        dc_w = abs(export.quiescent(curve.temp_c[0])["vdd_v"]) * curve.idd_a
        added_w = metrics.watts(curve.pout_dbm) - metrics.watts(curve.pin_dbm)
        rth_c_per_w = sum(export.model.heat.rth_c_per_w) if export.model.heat else np.nan
        columns |= {"pae_pct": 100 * added_w / np.where(dc_w > 0, dc_w, np.nan), "pdiss_w": dc_w - added_w}
        columns["channel_temp_c"] = curve.temp_c + rth_c_per_w * columns["pdiss_w"]
    at, along = limit.pin_dbm, curve.pin_dbm
    if np.isnan(at):
        at, along = limit.pout_dbm, np.maximum.accumulate(curve.pout_dbm)
    return float(np.interp(at, along, columns[limit.name], left=np.nan, right=np.nan))
