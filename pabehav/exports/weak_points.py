"""Where the circuit is furthest from the sweep, so that the validator's few simulated points include those."""

import numpy as np

from pabehav.bands import in_band
from pabehav.circuit import Circuit
from pabehav.dataset import Array
from pabehav.interpolation import thinned
from pabehav.metrics import db
from pabehav.surrogates import Model

COUNT = 4
MOST_SEARCHED = 20_000


def weak_points(model: Model, circuit: Circuit | None) -> Array:
    """Rows of temp_c, freq_hz and pin_dbm: the worst in gain, and as many in phase."""
    sweep = model.data.sweep
    if sweep is None or circuit is None or not circuit.compresses:
        return np.empty(0)
    sweep = sweep.take(thinned(np.flatnonzero(in_band(sweep.freq_hz, model.bands_hz)), MOST_SEARCHED))
    at = sweep.freq_hz, sweep.temp_c, sweep.pin_dbm
    gain = circuit.undelayed_gain(*at)
    misses = abs(db(gain) - sweep.gain_db), abs(np.angle(gain / model.s(*at)[:, 1, 0]))
    rows = np.unique([np.argsort(-miss)[: COUNT // 2] for miss in misses])
    return np.column_stack([sweep.temp_c, sweep.freq_hz, sweep.pin_dbm])[rows]
