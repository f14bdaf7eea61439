"""A model's circuit: its fitted parts, and their values worked out in Python."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pabehav.causality.delay import transmission_factor
from pabehav.circuit.compression import CompressionCircuit
from pabehav.circuit.linear import LinearCircuit
from pabehav.circuit.linear_fit import LinearFit
from pabehav.circuit.noise import NoiseCircuit
from pabehav.dataset import Array
from pabehav.metrics import peak_volts
from pabehav.surrogates import Model


@dataclass(frozen=True)
class FittedParts:
    linear_fit: LinearFit
    compression: CompressionCircuit | None
    noise: NoiseCircuit | None
    model: Model

    @property
    def linear(self) -> LinearCircuit:
        return self.linear_fit.circuit

    def s(self, freq_hz: ArrayLike, temp_c: ArrayLike, **others: ArrayLike) -> Array:
        return self.linear.s(freq_hz, {"temp_c": temp_c, **others})

    def gain(self, freq_hz: ArrayLike, temp_c: ArrayLike, pin_dbm: ArrayLike, **others: ArrayLike) -> Array:
        """S21 under one tone, between 50 ohm ends."""
        freq_hz, temp_c, pin_dbm = np.broadcast_arrays(freq_hz, temp_c, pin_dbm)
        small = self.s(freq_hz, temp_c, **others)[..., 1, 0]
        if self.compression is None:
            return small
        return small * self.compression.ratio(freq_hz, {"temp_c": temp_c, **others}, abs(small) * peak_volts(pin_dbm))

    def undelayed_s(self, freq_hz: Array, temp_c: ArrayLike, **others: ArrayLike) -> Array:
        """Without the delay that the circuit adds to transmission, and so comparable with the model."""
        return self.s(freq_hz, temp_c, **others) / transmission_factor(freq_hz, self.linear.delay_s)

    def undelayed_gain(self, freq_hz: Array, temp_c: ArrayLike, pin_dbm: ArrayLike, **others: ArrayLike) -> Array:
        return (
            self.gain(freq_hz, temp_c, pin_dbm, **others) / transmission_factor(freq_hz, self.linear.delay_s)[..., 1, 0]
        )
