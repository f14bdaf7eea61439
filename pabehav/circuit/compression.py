"""Compression that is right at every frequency at once.

With y = S21 a1 in units of a knee voltage, the outgoing wave is tanh(y) + sum G_m(s, T) bump(y / x_m). The limiter has
slope 1 at zero and the bumps none, so small signal stays exact; the bumps fade at high drive, so overdrive stays
bounded. Causality ties the AM/PM of such branches to their AM/AM. More bumps behind a low-pass or a resonator loosen
that, because they also answer to the magnitude of that filter.
"""

from dataclasses import dataclass

import numpy as np

from pabehav.axes import Conditions
from pabehav.circuit.describing import BUMP, LIMITER, RISE, Nonlinearity
from pabehav.circuit.drift import DriftBasis
from pabehav.dataset import Array
from pabehav.rational.poles import basis


@dataclass(frozen=True)
class Shape:
    """The choices that are made before the fit."""

    centres: Array  # each x_m, in knees
    poles_hz: Array  # of every G_m
    prefilters: tuple[tuple[complex, float], ...]  # (pole in Hz, gain on its first state) before each further set
    temp_terms: int

    @property
    def branch_set(self) -> list[tuple[Nonlinearity, float]]:
        """Each branch that one signal drives, with its centre."""
        return [*((BUMP, centre) for centre in self.centres), (RISE, 1.0)]

    def branches(self, freq_hz: Array, drive: Array, harmonic: int = 1) -> Array:
        """Each branch's output over y, for a sine y of amplitude `drive`; shape (..., branches)."""
        filters = [np.ones_like(freq_hz)]
        filters += [gain * basis(freq_hz, np.array([pole_hz]))[..., 0] for pole_hz, gain in self.prefilters]
        scaled = [(kind, response / centre) for response in filters for kind, centre in self.branch_set]
        return np.stack([scale * kind.gain(abs(scale) * drive, harmonic) for kind, scale in scaled], axis=-1)


@dataclass(frozen=True)
class CompressionCircuit:
    drift: DriftBasis
    log_knee: Array  # `drift.scale` of these is the knee in volts
    shape: Shape
    residues: Array  # (branches, states + 1, temperature terms)

    def ratio(self, freq_hz: Array, conditions: Conditions, linear_volts: Array) -> Array:
        """The complex gain over the small-signal gain, where that would give an amplitude of `linear_volts`."""
        drive = linear_volts / self.drift.scale(self.log_knee, conditions)
        temp_basis = self.drift.orthonormal(conditions)[..., : self.shape.temp_terms]
        filters = np.einsum("mnk,...n,...k->...m", self.residues, basis(freq_hz, self.shape.poles_hz), temp_basis)
        return LIMITER.gain(drive) + np.sum(filters * self.shape.branches(freq_hz, drive), axis=-1)
