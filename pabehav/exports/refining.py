"""Adds points to an axis until S can be interpolated along it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pabehav.dataset import Array
from pabehav.metrics import db

DEG_PER_DB = 10.0
STOP_BAND_DB = 12.0  # further than this under the least gain in band, an error in dB counts for less
MAX_HALVINGS = 10


@dataclass(frozen=True)
class Tolerance:
    gain_db: float
    reflection: float
    midpoints: tuple[Callable[[Array, Array], Array], ...]  # how a simulator may interpolate


@dataclass(frozen=True)
class Refiner:
    least_gain: float
    slack: float = 1.0  # multiplies every tolerance

    def __call__(self, knots: Array, sample: Callable[[Array], Array], tolerance: Tolerance, most: int) -> Array:
        """Halves every step whose middle is interpolated too poorly; the worst first, once `most` knots are near."""
        for _ in range(MAX_HALVINGS if len(knots) > 1 else 0):
            middles = (knots[:-1] + knots[1:]) / 2
            s, true_s = sample(knots), sample(middles)
            fractions = [
                self._error_over_tolerance(midpoint(s[:-1], s[1:]), true_s, tolerance)
                for midpoint in tolerance.midpoints
            ]
            worst = np.stack(fractions, axis=-1).reshape(len(middles), -1).max(axis=1)
            coarse = np.argsort(-worst)[: min(np.sum(worst > self.slack), max(most - len(knots), 0))]
            if not coarse.size:
                break
            knots = distinct(knots, middles[coarse])
        return knots

    def _error_over_tolerance(self, s: Array, true_s: Array, tolerance: Tolerance) -> Array:
        ratio = s[..., 1, 0] / true_s[..., 1, 0]
        gain_db = np.maximum(abs(db(ratio)), abs(np.angle(ratio, deg=True)) / DEG_PER_DB)
        weight = np.minimum(10 ** (STOP_BAND_DB / 20) * abs(true_s[..., 1, 0]) / self.least_gain, 1)
        reflection = abs(np.diagonal(s - true_s, axis1=-2, axis2=-1)).max(axis=-1)
        return np.maximum(weight * gain_db / tolerance.gain_db, reflection / tolerance.reflection)


def distinct(*groups: ArrayLike) -> Array:
    """Ascending, and rounded so that no two are printed alike."""
    values = np.unique(np.concatenate([np.empty(0), *map(np.ravel, groups)]))
    return np.unique([float(f"{round(value, 6):.12g}") + 0.0 for value in values.tolist()])
