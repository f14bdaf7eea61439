"""The basis that a circuit's coefficients drift on: where to sample it, and an orthonormal form to fit with."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pabehav.axes import Axis, Conditions
from pabehav.basis import Basis
from pabehav.dataset import Array


@dataclass(frozen=True)
class Detail:
    degree: int
    samples: int  # on each axis
    bound_points: int  # within the range of each axis
    stability_points: int  # likewise. Stability has almost no margin, and only the last fit is held to it.


# Terms and points multiply with a second axis, so each gets fewer.
ONE_AXIS = Detail(degree=6, samples=9, bound_points=9, stability_points=9)
SEVERAL_AXES = Detail(degree=4, samples=6, bound_points=6, stability_points=16)


def _detail(axes: Sequence[Axis]) -> Detail:
    return SEVERAL_AXES if sum(axis.half_span > 0 for axis in axes) > 1 else ONE_AXIS


@dataclass(frozen=True)
class DriftBasis(Basis):
    @classmethod
    def over(cls, *axes: Axis) -> Self:
        return cls.up_to(_detail(axes).degree, axes)

    def terms_up_to(self, degree: int) -> int:
        """How many of the first terms make up this total degree."""
        return sum(sum(term) <= degree for term in self.exponents)

    def samples(self, count: int | None = None) -> dict[str, Array]:
        """Conditions to fit at: Chebyshev points, which crowd near the ends, where a polynomial strays first."""
        nodes = np.cos(np.linspace(0, np.pi, count or _detail(self.axes).samples))
        return self._grid([axis.centre - axis.half_span * nodes for axis in self.axes])

    @property
    def extremes(self) -> dict[str, Array]:
        """Conditions to hold bounds at: the range, and the ends of its continuation, which is straight."""
        return self._with_continuation(_detail(self.axes).bound_points)

    @property
    def close_extremes(self) -> dict[str, Array]:
        """Likewise, and close enough together for stability to hold between them."""
        return self._with_continuation(_detail(self.axes).stability_points)

    def _with_continuation(self, count: int) -> dict[str, Array]:
        reaches = [axis.reach * np.array([-1, 1]) if axis.half_span else np.zeros(2) for axis in self.axes]
        pairs = zip(self.axes, reaches, strict=True)
        return self._grid([np.r_[np.linspace(*axis.range, count), axis.range + reach] for axis, reach in pairs])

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
