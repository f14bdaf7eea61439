"""Which of the data's points are simulated, where all would take too long."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pabehav import tolerances
from pabehav.bands import Bands, in_band
from pabehav.dataset import Array, LoadPull, PowerSweep, SParameters
from pabehav.interpolation import thinned
from pabehav.metrics import wrap_deg
from pabehav.validation.against_data import knee_points, mid_band_curves
from pabehav.validation.differences import points

WORST_CURVES = 4
GOLDEN = (5**0.5 - 1) / 2  # steps by this fraction never line up with a grid
WEAK_WITH_CURRENT = 8  # see `Effort.weak_points`
UNJUDGED_SHARE = 0.25  # of the loads, beside those of each zone that is judged


@dataclass(frozen=True)
class Effort:
    mid_band_curves: int  # one a temperature
    other_curves: int
    per_curve: int
    loads: int = 0  # curves up to 2:1, and as many up to 3:1
    weak_points: int = 4  # of the circuit's worst: two each in Pout, phase, S11, current and the harmonics


BALANCE_EFFORT = Effort(mid_band_curves=7, other_curves=26, per_curve=8, loads=16, weak_points=12)
TRANSIENT_EFFORT = Effort(mid_band_curves=0, other_curves=16, per_curve=1, loads=5)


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
        _nearest_rows(sweep, weak_points[: effort.weak_points]),
        *(rows[knee_points(sweep.take(rows))] for rows in mid_band_curves(sweep)),
    ]
    whole = mid_band_curves(sweep, effort.mid_band_curves)
    for temp_c in (sweep.temp_c.min(), sweep.temp_c.max()):
        at_temp = [rows for rows in curves if sweep.temp_c[rows[0]] == temp_c]
        whole += [at_temp[0], at_temp[-1]]
    chosen += [thinned(rows[::-1], effort.per_curve) for rows in whole]
    return np.unique(np.concatenate([*chosen, spread_rows(curves, effort.other_curves, effort.per_curve)]))


def supply_rows(sweep: PowerSweep, weak_points: Array, effort: Effort) -> Array:
    """The circuit's worst points, the least and the most current, and a spread."""
    ends = np.zeros(0, int) if sweep.idd_a is None else np.argsort(np.nan_to_num(sweep.idd_a))[[0, -1]]
    spread = spread_rows(sweep.curve_rows(), effort.other_curves, effort.per_curve)
    return np.unique(np.concatenate([_nearest_rows(sweep, weak_points[: effort.weak_points]), ends, spread]))


def harmonic_rows(sweep: PowerSweep, names: Sequence[str]) -> Array:
    """For each of these columns, where it is strongest, and midway between there and where it is weak."""
    rows = []
    for name in names:
        size_dbc = np.nan_to_num(sweep.columns[name], nan=-np.inf)
        midway_dbc = (size_dbc.max() + tolerances.WEAK_HARMONIC_DBC) / 2
        rows += [np.argmax(size_dbc), np.argmin(abs(size_dbc - midway_dbc))]
    return np.unique(rows)


def spread_rows(curves: list[Array], count: int, per_curve: int) -> Array:
    """A few rows each of `count` curves, denser towards the top."""
    chosen = [np.zeros(0, int)]
    for step in range(1, count + 1 if curves else 0):
        rows = curves[int(step * GOLDEN % 1 * len(curves))]
        fractions = (np.arange(per_curve) + step * 2**0.5 % 1) / per_curve
        chosen.append(rows[(np.sqrt(fractions) * len(rows)).astype(int)])
    return np.unique(np.concatenate(chosen))


def pulled_rows(pull: LoadPull, weak_points: Array, effort: Effort) -> Array:
    """The circuit's worst points, and a spread of the loads up to 2:1, up to 3:1 and beyond."""
    curves = pull.curve_rows()
    zones = np.searchsorted([tolerances.NEAR_LOAD_MAG, tolerances.FAR_LOAD_MAG], pull.load_mag)
    counts = effort.loads, effort.loads, int(np.ceil(UNJUDGED_SHARE * effort.loads))
    chosen = [
        spread_rows([rows for rows in curves if zones[rows[0]] == zone], count, -(-effort.per_curve // 2))
        for zone, count in enumerate(counts)
    ]
    return np.unique(np.concatenate([_nearest_rows(pull, weak_points), *chosen]))


def _worst_rows(sweep: PowerSweep, modelled: PowerSweep, curves: list[Array]) -> Array:
    miss = abs(modelled.pout_dbm - sweep.pout_dbm) / tolerances.POUT_DB
    if sweep.phase_deg is not None and modelled.phase_deg is not None:
        miss = np.maximum(miss, abs(wrap_deg(modelled.phase_deg - sweep.phase_deg)) / tolerances.POUT_DEG)
    worst = np.array([rows[np.argmax(miss[rows])] for rows in curves])
    return worst[np.argsort(-miss[worst])[:WORST_CURVES]]


def _nearest_rows(sweep: PowerSweep, wanted: Array) -> Array:
    """`wanted` has the first few columns of `points`."""
    own, wanted = np.nan_to_num(points(sweep)[:, : wanted.shape[-1]]), np.nan_to_num(wanted)
    spans = np.ptp(own, axis=0) + 1e-9
    return np.array([np.argmin((abs(own - point) / spans).sum(axis=1)) for point in wanted], dtype=int)
