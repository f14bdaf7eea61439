"""A load-pull split by its loads, and linear interpolation of its table."""

import numpy as np
from scipy.interpolate import griddata

from pabehav.comparison.samples import Samples
from pabehav.dataset import Array, LoadPull
from pabehav.interpolation import interpolate
from pabehav.load_plane import Region, charts_of, phase_is_absolute
from pabehav.metrics import delivered_db, from_db

ONE_IN = 4


def left_out_rows(pull: LoadPull) -> Array:
    """A mask of a quarter of the loads, spread over each chart, and never on its edge, which would be extrapolated."""
    mask = np.zeros(len(pull.pin_dbm), dtype=bool)
    for chart in charts_of(pull):
        inner = np.flatnonzero(abs(chart.loads[:, None] - Region.around(chart.loads).corners).min(axis=1) > 1e-6)
        count = min(len(chart.loads) // ONE_IN, len(inner) // 2)
        for index in inner[np.linspace(0, len(inner), count, endpoint=False).astype(int)]:
            mask[chart.curves[index]] = True
    return mask


def load_samples(pull: LoadPull) -> Samples:
    """b2 / a1."""
    has_phase = phase_is_absolute(pull) and bool(np.isfinite(pull.phase_deg).all())
    values = from_db(pull.gain_db - delivered_db(pull.load), pull.phase_deg if has_phase else 0.0)
    return Samples(np.column_stack([pull.temp_c, pull.freq_hz, pull.pin_dbm]), values, has_phase)


def interpolate_loads(known: LoadPull, wanted: LoadPull) -> Array:
    """b2 / a1, linear in dB and phase along Pin, and then over triangles of loads. Each chart must be known."""
    gains, result = load_samples(known).values, np.empty(len(wanted.pin_dbm), dtype=complex)
    for chart in charts_of(known):
        here = np.flatnonzero((wanted.temp_c == chart.conditions["temp_c"]) & (wanted.freq_hz == chart.freq_hz))
        if not here.size:
            continue
        reference, pins_dbm = gains[chart.curves[0][0]], wanted.pin_dbm[here]
        logs = [
            interpolate([known.pin_dbm[rows]], np.log(gains[rows] / reference), [pins_dbm]) for rows in chart.curves
        ]
        own, loads = (chart.loads.real, chart.loads.imag), Region.around(chart.loads).nearest(wanted.load[here])
        loads = loads + 1e-6 * (chart.loads.mean() - loads)  # just inside the triangles
        weights = griddata(own, np.eye(len(chart.loads)), (loads.real, loads.imag))  # (rows, loads)
        result[here] = reference * np.exp(np.einsum("rl,lr->r", weights, np.array(logs)))
    return result
