"""The circuits' nonlinearities, and what a sine becomes in them.

An odd function f turns A sin(a) into odd harmonics. Over A, harmonic n has the amplitude

    N_n(A) = 4 / (pi A) * integral from 0 to pi/2 of f(A sin a) sin(n a) da

N_1 is the describing function (A. Gelb and W. Vander Velde, Multiple-Input Describing Functions, 1968, chapter 2).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.interpolate import CubicSpline

from pabehav.dataset import Array

LOG_AMPLITUDES = np.linspace(np.log(1e-4), np.log(1e3), 500)


@dataclass(frozen=True)
class Nonlinearity:
    """An odd function, as Python and as the text of a `Formula` in `z`."""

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
