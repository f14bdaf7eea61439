"""The basis that a circuit's coefficients drift on: where to sample it, and an orthonormal form to fit with."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pabehav.axes import Axis, Conditions
from pabehav.basis import Basis
from pabehav.dataset import Array

MAX_DEGREE = 6
BOUND_POINTS = 9  # within the range of each axis


@dataclass(frozen=True)
class DriftBasis(Basis):
    @classmethod
    def over(cls, *axes: Axis) -> Self:
        return cls.up_to(MAX_DEGREE, axes)

    def samples(self, count: int = MAX_DEGREE + 3) -> dict[str, Array]:
        """Conditions to fit at: Chebyshev points, which crowd near the ends, where a polynomial strays first."""
        nodes = np.cos(np.linspace(0, np.pi, count))
        return self._grid([axis.centre - axis.half_span * nodes for axis in self.axes])

    @property
    def extremes(self) -> dict[str, Array]:
        """Conditions to hold bounds at: the range, and the ends of its continuation."""
        reaches = [axis.reach * np.array([-1, 1]) if axis.half_span else np.zeros(2) for axis in self.axes]
        pairs = zip(self.axes, reaches, strict=True)
        return self._grid([np.r_[np.linspace(*axis.range, BOUND_POINTS), axis.range + reach] for axis, reach in pairs])

    def orthonormal(self, conditions: Conditions) -> Array:
        """Polynomials of rising degree that are orthonormal over `samples()`; shape (..., terms)."""
        return self(conditions) @ self._orthonormalising

    def in_powers(self, coefficients: Array) -> Array:
        """Coefficients of the first orthonormal polynomials (last axis), as coefficients of the plain terms."""
        terms = coefficients.shape[-1]
        return coefficients @ self._orthonormalising[:terms, :terms].T

    def scale(self, log_coefficients: Array, conditions: Conditions) -> Array:
        """exp(sum_k c_k term_k): a factor that stays positive, and continues straight in dB."""
        return np.exp(self(conditions)[..., : len(log_coefficients)] @ log_coefficients)

    def fit_scale(self, values: Array, degree: int) -> Array:
        """The c_k of `scale`, from positive values at `samples()`."""
        return np.linalg.lstsq(Basis.up_to(degree, self.axes)(self.samples()), np.log(values))[0]

    @cached_property
    def _orthonormalising(self) -> Array:
        """R^-1, where the terms at the samples are Q R."""
        return np.linalg.inv(np.linalg.qr(self(self.samples()), mode="r"))

    def _grid(self, values: list[Array]) -> dict[str, Array]:
        """Every combination of each axis's values; each column has the shape (points,)."""
        columns = np.meshgrid(*map(np.unique, values), indexing="ij")
        return {axis.name: column.ravel() for axis, column in zip(self.axes, columns, strict=True)}
