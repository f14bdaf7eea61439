"""Loads scattered over the Smith chart: the region that they cover, and smooth values between them.

Loads are complex reflections. Values between them are the mean of a Gaussian process (Rasmussen and Williams,
"Gaussian Processes for Machine Learning", 2006), which needs no grid and does not swing as a polynomial would.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull

from pabehav.dataset import Array, LoadPull
from pabehav.metrics import RELATIVE_PHASE_DEG, wrap_deg

REACH = 0.15  # beyond the region, a slope dies away over this distance
EDGE = 0.02  # this near the region counts as in it: a ring of loads stands for its circle
SAME_LOAD = 0.002  # a tuner repeats no better
MOST_DRIFT = 0.05  # of a load from one drive to the next, as when it is worked out from measured waves
SAME_PIN_DB = 0.05
MAX_LOADS = 400  # at one frequency and set of conditions; of more, so many that are spread evenly are used
FEW_LOADS = 10  # with fewer, noise cannot be told from shape
LEAST_RADIUS = 0.1
NOISE_RATIOS = np.geomspace(1e-9, 1e-1, 9)  # of variances, noise over signal


@dataclass(frozen=True, eq=False)
class Region:
    """The convex hull of some loads."""

    corners: Array  # anticlockwise

    @classmethod
    def around(cls, loads: ArrayLike) -> Self:
        points = np.add.outer(np.unique(loads), [0, 1e-9, 1e-9j]).ravel()  # so that loads on one line have an area
        return cls(points[ConvexHull(np.column_stack([points.real, points.imag])).vertices])

    @property
    def radius(self) -> float:
        return max(float(abs(self.corners[:, None] - self.corners).max()) / 2, LEAST_RADIUS)

    def nearest(self, load: ArrayLike) -> Array:
        """Each load itself, or the nearest point of the edge if it lies outside."""
        load, sides = np.asarray(load)[..., None], np.roll(self.corners, -1) - self.corners
        along = (load - self.corners) / sides  # its imaginary part is positive to the left of a side
        feet = self.corners + sides * along.real.clip(0, 1)
        foot = np.take_along_axis(feet, abs(feet - load).argmin(axis=-1, keepdims=True), axis=-1)
        return np.where((along.imag >= 0).all(axis=-1), load[..., 0], foot[..., 0])

    def contains(self, load: ArrayLike) -> Array:
        return np.asarray(abs(load - self.nearest(load)) <= EDGE)

    def held(self, load: ArrayLike) -> Array:
        """Each load, drawn smoothly to within `REACH` of the region."""
        beyond = load - (edge := self.nearest(load))
        return np.asarray(edge + beyond / np.hypot(1, abs(beyond) / REACH))


def covariance(first: Array, second: Array, length: float, from_50_ohm: bool) -> Array:
    """Shape (..., first, second), from (..., first) and (..., 1, second): Matern's (1 + r + r^2 / 3) exp(-r).

    r is the distance over `length`. With `from_50_ohm`, the values are known to be zero at the centre of the chart.
    """

    def matern(difference: Array) -> Array:
        r = abs(difference) / length
        return (1 + r + r**2 / 3) * np.exp(-r)

    first = first[..., None]
    return matern(first - second) - from_50_ohm * matern(first) * matern(second)


def smoothed(loads: Array, values: Array, wanted: Array, from_50_ohm: bool) -> tuple[Array, Array]:
    """Values (drives, loads, quantities) at the wanted loads, and the error of each if it is left out.

    `loads` is (drives, loads). With C = covariance + noise ratio, that error is (C^-1 y)_i / (C^-1)_ii. Each quantity
    takes the ratio that makes it least, so clean data is followed and noisy data averaged. A load where a quantity is
    NaN does not count for it.
    """
    result, left_out = np.zeros((len(values), len(wanted), values.shape[2])), np.zeros(values.shape)
    loads = loads if abs(loads - loads[0]).max() > SAME_LOAD else loads.mean(axis=0, keepdims=True)
    is_known = np.isfinite(values).all(axis=0).T
    for known in filter(np.any, np.unique(is_known, axis=0)):
        own, ratios = loads[:, known], NOISE_RATIOS if known.sum() >= FEW_LOADS else NOISE_RATIOS[2:3]
        region = Region.around(np.append(own, [0j] * from_50_ohm))
        variances, modes = np.linalg.eigh(covariance(own, own[:, None], region.radius, from_50_ohm))
        inverses = 1 / (abs(variances)[..., None] + ratios)  # (drives, modes, ratios)
        diagonals = modes**2 @ inverses
        to_wanted = covariance(region.held(wanted), own[:, None], region.radius, from_50_ohm)
        for quantity in np.flatnonzero((is_known == known).all(axis=1)):
            y = values[:, known, quantity, None]
            mean = np.zeros((1, 1, 1)) if from_50_ohm else y.mean(axis=1, keepdims=True)
            weights = modes @ (inverses * (modes.swapaxes(1, 2) @ (y - mean)))  # (drives, loads, ratios)
            best = abs(weights / diagonals).sum(axis=(0, 1)).argmin()
            result[..., quantity] = (mean + to_wanted @ weights)[..., best]
            left_out[:, known, quantity] = (weights / diagonals)[..., best]
    return result, left_out


def spread_out(loads: Array, most: int) -> Array:
    """The indices of distinct loads that stand for all: the one nearest 50 ohm, then always the furthest from those."""
    taken = [abs(loads).argmin()]
    distances = abs(loads - loads[taken[0]])
    while len(taken) < most and distances.max() > SAME_LOAD:
        taken.append(distances.argmax())
        distances = np.minimum(distances, abs(loads - loads[taken[-1]]))
    return np.array(taken)


@dataclass(frozen=True, eq=False)
class Chart:
    """The rows of a load-pull at one frequency and set of conditions."""

    conditions: dict[str, float]
    freq_hz: float
    loads: Array  # the mean of each curve; the one nearest 50 ohm first
    curves: list[Array]  # for each load, its row numbers by rising Pin


@lru_cache(maxsize=2)
def charts_of(pull: LoadPull) -> list[Chart]:
    """In the order of their conditions, and then of frequency."""
    keys, which = np.unique(np.column_stack([*pull.conditions.values(), pull.freq_hz]), axis=0, return_inverse=True)
    charts, all_loads, by_pin = [], pull.load, np.argsort(pull.pin_dbm, kind="stable")
    for index, (*conditions, freq_hz) in enumerate(keys.tolist()):
        rows = by_pin[which.ravel()[by_pin] == index]
        curves = [rows[own] for own in _linked(all_loads[rows], pull.pin_dbm[rows])]
        loads = np.array([all_loads[own].mean() for own in curves])
        kept = spread_out(loads, MAX_LOADS) if len(loads) > MAX_LOADS else np.argsort(abs(loads), kind="stable")
        place = dict(zip(pull.conditions, conditions, strict=True))
        charts.append(Chart(place, freq_hz, loads[kept], [curves[own] for own in kept]))
    return charts


def _linked(loads: Array, pin_dbm: Array) -> list[list[int]]:
    """Rows by rising Pin, as curves. Each row continues the curve whose last load is nearest, or starts one."""
    curves: list[list[int]] = []
    last = np.empty(0, dtype=int)
    for row, load in enumerate(loads):
        distances = np.where(pin_dbm[last] < pin_dbm[row] - SAME_PIN_DB, abs(loads[last] - load), np.inf)
        if distances.min(initial=np.inf) <= MOST_DRIFT:
            curves[distances.argmin()].append(row)
            last[distances.argmin()] = row
        else:
            curves.append([row])
            last = np.append(last, row)
    return curves


def phase_is_absolute(pull: LoadPull) -> bool:
    """Whether its phase is the angle of b2 / a1, and not a change that starts from zero at each load."""
    if pull.phase_deg is None:
        return False
    starts = [rows[0] for chart in charts_of(pull) for rows in chart.curves]
    return bool((abs(wrap_deg(pull.phase_deg[starts])) > RELATIVE_PHASE_DEG).any())
