"""What a circuit draws from its supply pin without drive, and how it turns off."""

from dataclasses import dataclass

import numpy as np

from pabehav.axes import Conditions
from pabehav.circuit.drift import DriftBasis
from pabehav.circuit.sampling import widened
from pabehav.dataset import Array
from pabehav.surrogates import Model
from pabehav.surrogates.prediction import LEAST_SUPPLY_SHARE

MOST_DEGREE, CLOSE_ENOUGH = 4, 0.002  # of the quiescent current's polynomial; the second is relative
SMOOTHING_RATIO = 4  # the band's lowest frequency over the corner of the current's low-pass


@dataclass(frozen=True)
class SupplyCircuit:
    """With x = min(V / on_v, 1), the current is scaled by x (2 - x), and the waves that it makes by the square of that.

    The current is concave in V, so Newton's method finds it from 0 V behind any resistor.
    """

    drift: DriftBasis
    idle_coefficients_a: Array
    on_v: float
    is_bias: bool  # the pin's voltage is the bias axis
    smoothing_hz: float

    def idle_a(self, conditions: Conditions) -> Array:
        return self.drift(conditions) @ self.idle_coefficients_a


def fit_supply(model: Model) -> SupplyCircuit:
    conditions = DriftBasis.up_to(MOST_DEGREE, model.axes).samples()
    idle = model.evaluate(model.band_hz[0], **conditions)
    for degree in range(MOST_DEGREE + 1):
        drift = DriftBasis.up_to(degree, model.axes)
        coefficients_a = np.linalg.lstsq(drift(conditions), idle["idd_a"])[0]
        if np.allclose(drift(conditions) @ coefficients_a, idle["idd_a"], rtol=CLOSE_ENOUGH):
            break
    lowest_v = idle["vdd_v"][np.argmin(abs(idle["vdd_v"]))]
    low_hz, high_hz = widened(model.sweep_range_hz or model.band_hz)
    is_bias = model.data.bias is not None and model.data.bias.is_supply
    return SupplyCircuit(
        drift, coefficients_a, LEAST_SUPPLY_SHARE * lowest_v, is_bias, max(low_hz, high_hz / 100) / SMOOTHING_RATIO
    )
