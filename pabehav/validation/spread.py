"""Which of the data's points to simulate, when all would take too long."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pabehav import tolerances
from pabehav.bands import Bands, in_band
from pabehav.dataset import Array, PowerSweep, SParameters
from pabehav.interpolation import thinned
from pabehav.metrics import wrap_deg
from pabehav.validation.differences import points
from pabehav.validation.figures import knee_points, mid_band_curves

WORST_CURVES = 4
GOLDEN = (5**0.5 - 1) / 2  # steps by this fraction never line up with a grid


@dataclass(frozen=True)
class Effort:
    mid_band_curves: int  # one a temperature
    other_curves: int
    per_curve: int


def spread_hz(blocks: Sequence[SParameters], bands_hz: Bands, most: int) -> Array:
    """Up to `most` of their frequencies in band, and a quarter as many outside it."""
    every_hz = np.unique(np.concatenate([[], *(block.freq_hz for block in blocks)]))
    inside = in_band(every_hz, bands_hz)
    return np.union1d(thinned(every_hz[inside], most), thinned(every_hz[~inside], max(most // 4, 1)))


def driven_rows(sweep: PowerSweep, modelled: PowerSweep, weak_points: Array, effort: Effort) -> Array:
    """The four corners, the worst points of the model and the circuit, those for P1dB and Psat, and a spread."""
    curves = sweep.curve_rows()
    chosen = [
        _worst_rows(sweep, modelled, curves),
        _nearest_rows(sweep, weak_points),
        *(rows[knee_points(sweep.take(rows))] for rows in mid_band_curves(sweep)),
    ]
    whole = mid_band_curves(sweep, effort.mid_band_curves)
    for temp_c in (sweep.temp_c.min(), sweep.temp_c.max()):
        at_temp = [rows for rows in curves if sweep.temp_c[rows[0]] == temp_c]
        whole += [at_temp[0], at_temp[-1]]
    chosen += [thinned(rows[::-1], effort.per_curve) for rows in whole]
    for step in range(1, effort.other_curves + 1):
        rows = curves[int(step * GOLDEN % 1 * len(curves))]
        fractions = (np.arange(effort.per_curve) + step * 2**0.5 % 1) / effort.per_curve
        chosen.append(rows[(np.sqrt(fractions) * len(rows)).astype(int)])  # denser towards the top
    return np.unique(np.concatenate(chosen))


def _worst_rows(sweep: PowerSweep, modelled: PowerSweep, curves: list[Array]) -> Array:
    miss = abs(modelled.pout_dbm - sweep.pout_dbm) / tolerances.POUT_DB
    if sweep.phase_deg is not None and modelled.phase_deg is not None:
        miss = np.maximum(miss, abs(wrap_deg(modelled.phase_deg - sweep.phase_deg)) / tolerances.POUT_DEG)
    worst = np.array([rows[np.argmax(miss[rows])] for rows in curves])
    return worst[np.argsort(-miss[worst])[:WORST_CURVES]]


def _nearest_rows(sweep: PowerSweep, wanted: Array) -> Array:
    own = points(sweep)
    spans = np.ptp(own, axis=0) + 1e-9
    return np.array([np.argmin((abs(own - point) / spans).sum(axis=1)) for point in wanted], dtype=int)
