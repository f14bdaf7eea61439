"""What was read and how healthy it is, as plain values."""

from dataclasses import asdict
from typing import Any

import numpy as np

from pabehav.bands import outer, pass_bands_hz
from pabehav.dataset import Array, Dataset, LoadPull, Measurements, PowerSweep
from pabehav.health import assess, mask_faults
from pabehav.metrics import p1db_dbm, peak_gain_db, psat_dbm


def summarise(data: Dataset, band_hz: tuple[float, float] | None = None) -> dict[str, Any]:
    """Fit for JSON. `frequency_points` is the most at any one temperature."""
    masked = mask_faults(data)
    bands_hz = [band_hz] if band_hz else pass_bands_hz(masked)
    grids = [block.freq_hz for block in data.sparams] or [
        np.unique(sweep.freq_hz) for sweep in (data.sweep, data.load_pull) if sweep
    ]
    return {
        "temperatures_c": [temp_c for temp_c in data.temps_c if np.isfinite(temp_c)],
        "frequency_points": max(map(len, grids)),
        "frequency_range_hz": data.freq_range_hz,
        "band_hz": outer(bands_hz),
        "bands_hz": bands_hz,
        "peak_gain_db": peak_gain_db(data),
        "has_s_parameters": bool(data.sparams),
        "noise_points": max((len(block.freq_hz) for block in data.noise), default=0),
        "sweep": masked.sweep and _sweep(masked.sweep),
        "load_pull": masked.load_pull and _sweep(masked.load_pull) | _loads(masked.load_pull),
        "bias": data.bias and asdict(data.bias) | {"values": data.conditions["bias"].tolist()},
        "quiescent": data.quiescent and _supply(data.quiescent),
        "sources": [asdict(source) for source in data.sources],
        "notes": data.notes,
        "findings": [asdict(finding) for finding in assess(data, bands_hz)],
    }


def _sweep(sweep: PowerSweep) -> dict[str, Any]:
    figures_dbm = np.array([(p1db_dbm(curve), psat_dbm(curve)) for curve in sweep.curves()])
    return {
        "rows": len(sweep.pin_dbm),
        "frequency_points": len(np.unique(sweep.freq_hz)),
        "frequency_range_hz": _range(sweep.freq_hz),
        "pin_range_dbm": _range(sweep.pin_dbm),
        "pout_range_dbm": _range(sweep.pout_dbm),
        "p1db_range_dbm": _range(figures_dbm[:, 0]),
        "psat_range_dbm": _range(figures_dbm[:, 1]),
        "has_phase": sweep.phase_deg is not None,
        "harmonics": [order for order in (2, 3) if f"h{order}_dbc" in sweep.columns],
        **_supply(sweep),
    }


def _supply(table: Measurements) -> dict[str, Any]:
    vdd_v, idd_a = (table.columns.get(name, np.empty(0)) for name in ("vdd_v", "idd_a"))
    return {"vdd_range_v": _range(vdd_v), "idd_range_a": _range(idd_a)}


def _loads(pulled: LoadPull) -> dict[str, Any]:
    return {"loads": len(np.unique(pulled.load)), "vswr_range": _range((1 + pulled.load_mag) / (1 - pulled.load_mag))}


def _range(values: Array) -> tuple[float, float] | None:
    known = values[np.isfinite(values)]
    return (float(known.min()), float(known.max())) if known.size else None
