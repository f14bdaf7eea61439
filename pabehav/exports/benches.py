"""The conditions of the test benches, and the numbers that they should give."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from pabehav.bands import into_band
from pabehav.circuit.synthesis import Circuit
from pabehav.exports.grids import Grids
from pabehav.metrics import db
from pabehav.surrogates import Model

LINEAR_PIN_DBM = -30.0


@dataclass(frozen=True)
class Expected:
    """Gain in dB if `pin_dbm` is None, and else Pout in dBm."""

    temp_c: float
    freq_hz: float
    pin_dbm: float | None
    circuit: float
    tables: float


@dataclass(frozen=True)
class Bench:
    temps_c: list[float]
    freq_hz: list[float]  # evenly spaced
    carrier_hz: float  # on the power tables' grid, because ADS reads an S2D file nowhere else
    pins_dbm: list[float]
    small_signal: list[Expected]
    driven: list[Expected]
    vdd_v: float | None  # at the default bias, like all the rest


def bench(model: Model, circuit: Circuit, grids: Grids) -> Bench:
    temps_c = np.unique(np.linspace(*model.temp_range_c, 3).round(6)).tolist()
    low_hz, high_hz = max(model.bands_hz, key=np.ptp)
    freq_hz = np.unique(low_hz + (high_hz - low_hz) * np.array([0.25, 0.5, 0.75])).tolist()
    carriers_hz = grids.freq_hz if model.linear_only else grids.power_freq_hz
    middle_hz = into_band(np.mean(np.clip(model.band_hz, *carriers_hz[[0, -1]])), [(low_hz, high_hz)])
    carrier_hz = float(carriers_hz[np.argmin(abs(carriers_hz - middle_hz))])
    pins_dbm = [LINEAR_PIN_DBM] if model.linear_only else (np.floor(grids.pins_dbm[-1]) - [30, 12, 6, 0]).tolist()

    def expected(temp_c: float, at_hz: float, pin_dbm: float | None = None) -> Expected:
        hz = np.array([at_hz])
        if pin_dbm is None or not circuit.compression:
            gain = circuit.s(hz, temp_c)[..., 1, 0]
        else:
            gain = circuit.gain(hz, temp_c, pin_dbm)
        gains = gain.item(), model.s(hz, temp_c, None if model.linear_only else pin_dbm)[0, 1, 0]
        return Expected(temp_c, at_hz, pin_dbm, *(db(gains) + (pin_dbm or 0.0)).tolist())

    return Bench(
        temps_c,
        freq_hz,
        carrier_hz,
        pins_dbm,
        [expected(*point) for point in product(temps_c, freq_hz)],
        [expected(temp_c, carrier_hz, pin_dbm) for temp_c, pin_dbm in product(temps_c, pins_dbm)],
        round(float(model.evaluate(carrier_hz, model.temp_axis.centre)["vdd_v"]), 3) if model.has_current else None,
    )
