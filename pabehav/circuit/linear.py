"""The small-signal circuit: S(s, c) = D(c) + sum R(c) / (s - p), with stable poles that all conditions c share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pabehav.axes import Conditions
from pabehav.circuit.drift import DriftBasis
from pabehav.dataset import S_INDEX, Array
from pabehav.rational.bounded import Rational
from pabehav.rational.poles import basis


@dataclass(frozen=True)
class LinearCircuit:
    drift: DriftBasis
    fits: dict[str, Rational]  # by S-parameter
    log_gain: Array  # S21 is its fit times `drift.scale` of these, which carries most of the drift
    delay_s: tuple[float, float]  # that S21 and S12 have beyond the model's, to be causal

    def s(self, freq_hz: ArrayLike, conditions: Conditions) -> Array:
        """Arguments broadcast; shape (..., 2, 2)."""
        terms = self.drift.orthonormal(conditions)
        s = np.zeros((*np.broadcast_shapes(np.shape(freq_hz), terms.shape[:-1]), 2, 2), complex)
        for name, fit in self.fits.items():
            by_term = basis(np.asarray(freq_hz), fit.poles_hz) @ fit.residues
            s[(..., *S_INDEX[name])] = np.einsum("...k,...k->...", by_term, terms[..., : by_term.shape[-1]])
        s[..., 1, 0] *= self.drift.scale(self.log_gain, conditions)
        return s
