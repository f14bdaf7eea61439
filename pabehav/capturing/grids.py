"""Frequencies and drives that the user did not give, found by probing the circuit."""

import numpy as np

from pabehav import metrics
from pabehav.dataset import Array, Dataset
from pabehav.errors import InputError, SimulationError
from pabehav.simulators import ConvergenceError, Drive, SmallSignal, TwoPort, measure

SEARCH_HZ = np.geomspace(1e5, 3e11, 391)
BAND_DB, BAND_POINTS = 15.0, 300  # by default S-parameters reach this far down from the peak gain
SWEEP_BAND_DB, SWEEP_POINTS = 3.0, 20  # and power sweeps this far
LINEAR_DB, COMPRESSED_DB = 0.02, 8.0  # where a default sweep starts and ends
WEAK_OUTPUT_DBM, PROBE_STEP_DB, PROBE_SPAN_DB = -45, 3, 126  # of the search for those ends


def band_hz(two_port: TwoPort, temps_c: Array) -> Array:
    low_hz, high_hz = _within_hz(measure(two_port, SmallSignal(SEARCH_HZ, np.median(temps_c))), BAND_DB)
    if high_hz == SEARCH_HZ[-1]:
        raise InputError(f"The gain of {two_port.name} does not fall off with frequency. Give --freq.")
    grid_hz = _round_grid_hz(low_hz, high_hz, BAND_POINTS)
    # A wide band's low edge lies under the first step.
    return np.union1d(grid_hz, [float(f"{f:.2g}") for f in SEARCH_HZ[::4] if low_hz <= f < 4 * grid_hz[0]])


def sweep_hz(data: Dataset) -> Array:
    return _round_grid_hz(*_within_hz(data, SWEEP_BAND_DB), SWEEP_POINTS)


def _within_hz(data: Dataset, drop_db: float) -> tuple[float, float]:
    """From the first to the last frequency with gain this near its peak, and the point beyond each."""
    freq_hz, gain_db = data.sparams[0].freq_hz, np.max([metrics.db(b.s[:, 1, 0]) for b in data.sparams], axis=0)
    near = np.flatnonzero(gain_db >= gain_db.max() - drop_db).tolist()
    return freq_hz[max(near[0] - 1, int(freq_hz[0] == 0))], freq_hz[min(near[-1] + 1, freq_hz.size - 1)]


def _round_grid_hz(low_hz: float, high_hz: float, points: int) -> Array:
    """At most about `points`, on multiples of 1, 2 or 5 times a power of ten."""
    if low_hz == high_hz:
        return np.array([low_hz])
    least_hz = (high_hz - low_hz) / points
    step_hz = min(s for s in 10 ** np.floor(np.log10(least_hz)) * np.array([1, 2, 5, 10]) if s >= least_hz)
    return np.arange(np.ceil(low_hz / step_hz), np.floor(high_hz / step_hz) + 1) * step_hz


def pins_dbm(two_port: TwoPort, data: Dataset, freq_hz: float, settle_s: float) -> Array:
    """In 1 dB steps, from where the coldest and the hottest are linear to where they are well compressed on average."""
    temps_c = [data.temps_c[0], data.temps_c[-1]]
    gain_db = np.array([metrics.db(b.s[0, 1, 0]) for b in measure(two_port, SmallSignal(freq_hz, temps_c)).sparams])
    start_dbm = first_dbm = PROBE_STEP_DB * round((WEAK_OUTPUT_DBM - gain_db.max()) / PROBE_STEP_DB)
    for pin_dbm in range(start_dbm, start_dbm + PROBE_SPAN_DB, PROBE_STEP_DB):
        try:
            sweep = measure(two_port, Drive(np.unique(temps_c), freq_hz, pin_dbm, settle_s, find_slow_modes=True)).sweep
        except ConvergenceError as error:
            raise SimulationError(f"{error} Give --pin to sweep the rest, or --no-power.") from error
        assert sweep
        if first_dbm == pin_dbm - PROBE_STEP_DB and abs(sweep.gain_db - gain_db).max() < LINEAR_DB:
            first_dbm = pin_dbm
        if np.mean(gain_db - sweep.gain_db) >= COMPRESSED_DB:
            return np.arange(first_dbm - PROBE_STEP_DB, pin_dbm + 1.0)
    return np.empty(0)
