"""The functions of temperature that a circuit's coefficients are sums of."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pabehav.dataset import Array
from pabehav.temperature_law import EXTRAPOLATION_C, split_temp

MAX_DEGREE = 6


@dataclass(frozen=True)
class TemperatureBasis:
    """Powers of the temperature scaled to -1..1, which continue along their slope beyond the range."""

    range_c: tuple[float, float]

    @property
    def centre_c(self) -> float:
        return sum(self.range_c) / 2

    @property
    def half_span_c(self) -> float:
        return (self.range_c[1] - self.range_c[0]) / 2

    def samples_c(self, count: int = MAX_DEGREE + 3) -> Array:
        """Temperatures to fit at: both ends, and closer together near them, where a polynomial strays first."""
        return np.unique(self.centre_c - self.half_span_c * np.cos(np.linspace(0, np.pi, count)))

    @property
    def reach_c(self) -> Array:
        """Temperatures to hold bounds at: the range, and the ends of its continuation."""
        low_c, high_c = self.range_c
        if low_c == high_c:
            return np.array([low_c])
        return np.concatenate([[low_c - EXTRAPOLATION_C], np.linspace(low_c, high_c, 9), [high_c + EXTRAPOLATION_C]])

    def powers(self, temp_c: ArrayLike) -> Array:
        """Shape (..., terms)."""
        edge_c, beyond_c = split_temp(np.asarray(temp_c, float)[..., None], self.range_c)
        if not self.half_span_c:
            return np.ones_like(edge_c)
        scaled = (edge_c - self.centre_c) / self.half_span_c
        degree = np.arange(MAX_DEGREE + 1)
        return scaled**degree + degree * scaled ** np.maximum(degree - 1, 0) * beyond_c / self.half_span_c

    @cached_property
    def _orthonormalising(self) -> Array:
        return np.linalg.inv(np.linalg.qr(self.powers(self.samples_c()), mode="r"))

    def orthonormal(self, temp_c: ArrayLike) -> Array:
        """Polynomials of rising degree that are orthonormal over `samples_c()`."""
        return self.powers(temp_c) @ self._orthonormalising

    def in_powers(self, coefficients: Array) -> Array:
        """Coefficients of the first orthonormal polynomials (last axis), as coefficients of `powers`."""
        terms = coefficients.shape[-1]
        return coefficients @ self._orthonormalising[:terms, :terms].T

    def fit_level(self, level: Array, degree: int) -> Array:
        """Coefficients for `level`, from positive values at `samples_c()`."""
        return np.linalg.lstsq(self.powers(self.samples_c())[:, : degree + 1], np.log(level))[0]

    def level(self, coefficients: Array, temp_c: ArrayLike) -> Array:
        """A scale that follows a polynomial in dB, so that it stays positive and continues in dB."""
        return np.exp(self.powers(temp_c)[..., : len(coefficients)] @ coefficients)
