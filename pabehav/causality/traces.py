"""A two-port's S-parameters as four things to fit, each with its tolerance and its bound."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pabehav import tolerances
from pabehav.causality.bounds import Bounds
from pabehav.dataset import S_INDEX, Array
from pabehav.rational.aims import Target
from pabehav.rational.bounded import Bound
from pabehav.rational.search import FitTask
from pabehav.scatter import scatter, strays

# Times the tolerance:
OUT_OF_BAND_SLACK = 10.0
INTERPOLATED_SLACK = 4.0  # between measured frequencies a model only interpolates, and not causally
MOST_NOISE_SLACK = 2.0
STRAY_SLACK = 100.0  # times a stray point's own error, so that it pulls on nothing
ISOLATION_IMPORTANCE = 0.3
STOP_BAND = 1e-3  # of the peak gain


@dataclass(frozen=True)
class Traces:
    freq_hz: Array
    s: Array  # (frequencies, temperatures, 2, 2)
    temp_basis: Array  # (temperatures, terms)
    in_band: Array  # by frequency
    measured: Array  # by frequency
    bounds: Bounds
    gain_scale: Array  # by temperature; S21 is fitted over this

    def task(self, name: str) -> FitTask:
        values, bound = self.s[..., *S_INDEX[name]], self.bound(name)
        if name == "s21":
            gain = values / self.gain_scale
            target = self._target(gain, self._gain_limit(gain), zero_at_dc=self.freq_hz[0] > 0, zero_at_infinity=True)
            return FitTask(target, bound, is_gain=True)
        if name == "s12":
            return FitTask(self._target(values, self._isolation_limit()), bound, ISOLATION_IMPORTANCE)
        return FitTask(self._target(values, tolerances.REFLECTION), bound)

    def bound(self, name: str) -> Callable[[Array], Bound]:
        if name in ("s11", "s22"):
            return self.bounds.reflection(S_INDEX[name][0])
        return self.bounds.gain() if name == "s21" else self.bounds.isolation()

    def _gain_limit(self, gain: Array) -> Array:
        """Relative, but a stop band or the bottom of a notch is not chased."""
        size = abs(gain)
        least = np.maximum(np.where(self.in_band, 0, size[self.in_band].min()), STOP_BAND * size.max())
        return tolerances.GAIN_RELATIVE * np.maximum(size.min(axis=1), least)

    def _isolation_limit(self) -> Array:
        """S12 acts through the loop gain, but should also look like itself where that alone would let it go."""
        size = abs(self.s[..., 0, 1]).max(axis=1)
        own_scale = 3 * np.maximum(size, 0.1 * size[self.in_band].max() + 1e-5)
        return np.minimum(tolerances.LOOP_GAIN / (abs(self.s[..., 1, 0]).max(axis=1) + 1e-9), own_scale)

    def _target(self, values: Array, limit: Array | float, **zeros: bool) -> Target:
        """The validator's limit is the tolerance, widened where the trace itself is uncertain."""
        slack = np.where(self.in_band, np.where(self.measured, 1.0, INTERPOLATED_SLACK), OUT_OF_BAND_SLACK)
        measured_hz, traces = self.freq_hz[self.measured], values[self.measured].T
        noise = np.mean([scatter(measured_hz, trace) for trace in traces], axis=0)
        stray = np.max([strays(measured_hz, trace) for trace in traces], axis=0)
        stray[0] = 0  # a DC block's roll-off may show in the first point alone
        noise, stray = (np.interp(self.freq_hz, measured_hz, sizes) for sizes in (noise, stray))
        plain = np.hypot(limit * slack, np.minimum(noise, MOST_NOISE_SLACK * limit * slack))
        stray_slack = 1 + STRAY_SLACK * stray / plain
        return Target(self.freq_hz, values, self.temp_basis, plain * stray_slack, self.in_band, stray_slack, **zeros)
