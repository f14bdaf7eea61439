"""A signal as the shares of its time that it spends at each level, and the distortion that a gain curve gives it.

With p the power and g the complex gain at each level, and <> the mean over time, the part of the output that follows
the input has the gain G = <p g> / <p>. The rest is distortion (Bussgang's theorem), of the relative size

    D = sqrt(<p |g - G|^2> / <p>) / |G|
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pabehav import metrics
from pabehav.dataset import Array
from pabehav.signals import Waveform
from pabehav.verification.envelope import mean_over_levels

UNDER_PEAK_DB = np.r_[0:12:1.5, 12:30:3, 30, 40]  # the edges between the levels
SILENCE = 1e-8  # of the mean power


@dataclass(frozen=True, eq=False)
class Levels:
    over_mean_db: Array  # ascending
    shares: Array

    @classmethod
    def of(cls, signal: Waveform) -> Self:
        power = (abs(signal.samples) / signal.rms) ** 2 + SILENCE
        bins = np.digitize(power, power.max() * 10 ** (-UNDER_PEAK_DB[:0:-1] / 10))
        counts, sums = np.bincount(bins), np.bincount(bins, power)
        return cls(10 * np.log10(sums[counts > 0] / counts[counts > 0]), counts[counts > 0] / len(power))

    def around(self, mean_dbm: Array) -> Array:
        """With the levels as a first axis."""
        return np.add.outer(self.over_mean_db, mean_dbm)

    def mean(self, values: Array) -> Array:
        """From (cases x levels, ...) to (cases, ...), as all that follow."""
        return mean_over_levels(values, self.shares)

    def mean_dbm(self, power_dbm: Array) -> Array:
        return 30 + 10 * np.log10(self.mean(metrics.watts(power_dbm)))

    def distortion(self, gain: Array, pin_dbm: Array) -> Array:
        power = metrics.watts(pin_dbm)
        linear = self.mean(power * gain) / self.mean(power)
        rest = abs(gain / np.repeat(linear, self.shares.size, axis=0) - 1) ** 2
        return np.sqrt(self.mean(power * rest) / self.mean(power))
