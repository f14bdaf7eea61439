"""Compression that is right at every frequency at once.

With y = S21 a1 in units of a knee voltage, the outgoing wave is tanh(y) + sum G_m(s, T) bump(y / x_m). The limiter has
slope 1 at zero and the bumps none, so small signal stays exact; the bumps fade at high drive, so overdrive stays
bounded. Causality ties the AM/PM of such branches to their AM/AM. More bumps behind a low-pass or a resonator loosen
that, because they also answer to the magnitude of that filter.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.interpolate import CubicSpline

from pabehav.axes import Conditions
from pabehav.circuit.drift import DriftBasis
from pabehav.dataset import Array
from pabehav.rational.poles import basis

LOG_AMPLITUDES = np.linspace(np.log(1e-4), np.log(1e3), 500)


@dataclass(frozen=True)
class Nonlinearity:
    """An odd function f, as Python and as the text of a `Formula` in `z`.

    It turns A sin(a) into odd harmonics. Over A, harmonic n has the amplitude

        N_n(A) = 4 / (pi A) * integral from 0 to pi/2 of f(A sin a) sin(n a) da

    N_1 is the describing function (A. Gelb and W. Vander Velde, Multiple-Input Describing Functions, 1968, chapter 2).
    """

    function: Callable[[Array], Array]
    expression: str

    def gain(self, amplitude: Array, harmonic: int = 1) -> Array:
        """The describing function: an odd harmonic of the output over the amplitude of the sine put in."""
        amplitude = np.maximum(amplitude, 1e-30)
        tabulated = _table(self, harmonic)(np.clip(np.log(amplitude), LOG_AMPLITUDES[0], LOG_AMPLITUDES[-1]))
        return tabulated * self.function(amplitude) / amplitude


@cache
def _table(nonlinearity: Nonlinearity, harmonic: int) -> CubicSpline:
    """N_n(A) A / f(A) over ln A, which is flat at both ends and so can be held beyond them."""
    angle = (np.arange(2048) + 0.5) * np.pi / 4096  # a quarter period; the rest follows by symmetry
    amplitude = np.exp(LOG_AMPLITUDES)
    output = nonlinearity.function(amplitude[:, None] * np.sin(angle))
    return CubicSpline(
        LOG_AMPLITUDES, 2 * output @ np.sin(harmonic * angle) / len(angle) / nonlinearity.function(amplitude)
    )


LIMITER = Nonlinearity(np.tanh, "tanh(z)")
# Flat at zero and gone again at high drive. Scaled copies overlap little, so their weights stay near 1; differences
# of tanh with other knees needed weights in the hundreds that cancel, and still missed where clipping sets in.
BUMP = Nonlinearity(lambda z: z * z * z / (1 + (z * z) ** 2), "z * z * z / (1.0 + z * z * z * z)")
# Flat at zero too, but it stays: it sets the output and the phase of deep saturation.
RISE = Nonlinearity(lambda z: z * z * z / (1 + z * z) ** 1.5, "z * z * z / ((1.0 + z * z) * sqrt(1.0 + z * z))")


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
