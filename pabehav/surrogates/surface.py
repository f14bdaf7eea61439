"""A few real quantities over frequency, temperature and perhaps drive: a network times a polynomial in temperature.

With three to five temperatures, a network that takes temperature as an input is free to do anything between them.
So the network takes the other inputs, and its outputs are the coefficients of a polynomial.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pabehav.dataset import Array
from pabehav.surrogates.network import Network, one_blas_thread
from pabehav.temperature_law import split_temp

BLOCK_ROWS = 1024  # keeps a layer's activations in the processor's cache


@dataclass(frozen=True)
class FrequencyAxis:
    """A logarithmic axis that starts at 0 and holds beyond its range. The offset admits 0 Hz."""

    range_hz: tuple[float, float]
    offset_hz: float

    def __call__(self, freq_hz: ArrayLike) -> Array:
        return np.log((np.clip(freq_hz, *self.range_hz) + self.offset_hz) / (self.range_hz[0] + self.offset_hz))


@dataclass(frozen=True, eq=False)
class Surface:
    kind: str
    network: Network  # inputs: the frequency axis, then drive; output `power * quantities + quantity`
    freq_axis: FrequencyAxis
    temp_range_c: tuple[float, float]
    degree: int

    @property
    def quantities(self) -> int:
        return self.network.output.bias.size // (self.degree + 1)

    def __call__(self, freq_hz: ArrayLike, temp_c: ArrayLike, *drive_db: Array) -> Array:
        """The arguments broadcast; shape (..., quantities)."""
        inputs = np.stack(np.broadcast_arrays(self.freq_axis(freq_hz), *drive_db), axis=-1)
        rows = inputs.reshape(-1, inputs.shape[-1])
        outputs = np.empty((self.network.output.bias.size, len(rows)))
        with one_blas_thread():
            for start in range(0, len(rows), BLOCK_ROWS):
                outputs[:, start : start + BLOCK_ROWS] = self.network(rows[start : start + BLOCK_ROWS]).T
        coefficients = outputs.reshape(self.degree + 1, self.quantities, *inputs.shape[:-1])
        return np.einsum("...p,pq...->...q", temperature_terms(temp_c, self.temp_range_c, self.degree), coefficients)


def temperature_terms(temp_c: ArrayLike, range_c: tuple[float, float], degree: int) -> Array:
    """Powers of a t that is -1 to 1 over the range, each continued along its tangent; shape (..., degree + 1)."""
    edge_c, beyond_c = split_temp(np.asarray(temp_c, dtype=float), range_c)
    half_span_c = (range_c[1] - range_c[0]) / 2 or 1.0
    t, beyond = (edge_c - sum(range_c) / 2) / half_span_c, beyond_c / half_span_c
    terms, lower_power = np.ones((degree + 1, *t.shape)), np.ones_like(t)
    for power in range(1, degree + 1):
        terms[power] = lower_power * (t + power * beyond)
        lower_power = lower_power * t
    return np.moveaxis(terms, 0, -1)
