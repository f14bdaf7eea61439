"""A model's circuit: its fitted parts, and their values worked out in Python."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pabehav.causality.delay import transmission_factor
from pabehav.circuit.compression import CompressionCircuit
from pabehav.circuit.linear import LinearCircuit
from pabehav.circuit.linear_fit import LinearFit
from pabehav.circuit.noise import NoiseCircuit
from pabehav.circuit.supply import SupplyCircuit
from pabehav.dataset import Array
from pabehav.metrics import db, delivered_db, peak_volts
from pabehav.surrogates import Model


@dataclass(frozen=True)
class FittedParts:
    linear_fit: LinearFit
    compression: CompressionCircuit | None
    noise: NoiseCircuit | None
    model: Model
    supply: SupplyCircuit | None = None

    @property
    def linear(self) -> LinearCircuit:
        return self.linear_fit.circuit

    def s(self, freq_hz: ArrayLike, temp_c: ArrayLike, **others: ArrayLike) -> Array:
        return self.linear.s(freq_hz, {"temp_c": temp_c, **others})

    def evaluate(
        self, freq_hz: ArrayLike, temp_c: ArrayLike, pin_dbm: ArrayLike, *, load: ArrayLike = 0, **others: ArrayLike
    ) -> dict[str, Array]:
        """As `Model.evaluate`, under one tone. The load is 50 ohm at the harmonics."""
        freq_hz, load, a1 = (
            np.asarray(freq_hz, dtype=float),
            np.asarray(load, dtype=complex),
            peak_volts(np.asarray(pin_dbm)),
        )
        conditions = {"temp_c": temp_c, **others}
        s = self.linear.s(freq_hz, conditions)
        linear_volts, s22 = s[..., 1, 0] * a1, s[..., 1, 1]
        driven = {"b2": linear_volts / (1 - s22 * load)}
        if self.compression:
            driven = self.compression.evaluate(freq_hz, conditions, linear_volts, load, s22)
        gain = driven["b2"] / a1
        results = {
            "gain": gain,
            "gamma_in": s[..., 0, 0] + s[..., 0, 1] * load * gain + driven.get("back", 0) / a1,
            "pout_dbm": pin_dbm + db(gain) + delivered_db(load),
        }
        results |= {name: driven[name] / abs(driven["b2"]) for name in ("h2", "h3") if name in driven}
        if self.supply:
            results["idd_a"] = np.maximum(self.supply.idle_a(conditions) + driven.get("current", 0), 0) + 0 * gain.real
        return results

    def gain(self, freq_hz: ArrayLike, temp_c: ArrayLike, pin_dbm: ArrayLike, **others: Any) -> Array:
        """b2 / a1 under one tone; the keywords are those of `evaluate`."""
        return self.evaluate(freq_hz, temp_c, pin_dbm, **others)["gain"]

    def undelayed_s(self, freq_hz: Array, temp_c: ArrayLike, **others: ArrayLike) -> Array:
        """Without the delay that the circuit adds to transmission, and so comparable with the model."""
        return self.s(freq_hz, temp_c, **others) / transmission_factor(freq_hz, self.linear.delay_s)
