"""Loads scattered over the Smith chart: the region that they cover, and smooth values between them.

Loads are complex reflections. Values between them are the mean of a Gaussian process (Rasmussen and Williams,
"Gaussian Processes for Machine Learning", 2006), which needs no grid and does not swing as a polynomial would.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull

from pabehav.dataset import Array, LoadPull
from pabehav.metrics import RELATIVE_PHASE_DEG, wrap_deg

REACH = 0.15  # beyond the region, a slope dies away over this distance
EDGE = 0.02  # this near the region counts as in it: a ring of loads stands for its circle
SAME_LOAD = 0.01  # a tuner repeats no better
MAX_LOADS = 400  # at one frequency and set of conditions; more are joined to their neighbours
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
    """Shape (*first, second): Matern's (1 + r + r^2 / 3) exp(-r), with r = distance / length.

    With `from_50_ohm`, it is that of values known to be zero at the centre of the chart.
    """

    def matern(difference: Array) -> Array:
        r = abs(difference) / length
        return (1 + r + r**2 / 3) * np.exp(-r)

    first = first[..., None]
    return matern(first - second) - from_50_ohm * matern(first) * matern(second)


def smoothed(loads: Array, values: Array, wanted: Array, from_50_ohm: bool) -> tuple[Array, Array]:
    """Values (loads, drives, quantities) at the wanted loads, and the error of each if it is left out.

    With C = covariance + noise ratio, that error is (C^-1 y)_i / (C^-1)_ii. Each quantity takes the ratio that makes
    it least, so clean data is followed and noisy data averaged. A load where a quantity is NaN does not count for it.
    """
    result, left_out = np.zeros((len(wanted), *values.shape[1:])), np.zeros(values.shape)
    is_known = np.isfinite(values).all(axis=1)
    for known in filter(np.any, np.unique(is_known.T, axis=0)):
        own = loads[known]
        region = Region.around(np.append(own, [0j] * from_50_ohm))
        variances, modes = np.linalg.eigh(covariance(own, own, region.radius, from_50_ohm))
        inverses = np.array([modes / (abs(variances) + ratio) @ modes.T for ratio in NOISE_RATIOS])
        to_wanted = covariance(region.held(wanted), own, region.radius, from_50_ohm)
        for quantity in np.flatnonzero((known == is_known.T).all(axis=1)):
            mean = 0 if from_50_ohm else values[known, :, quantity].mean(axis=0)
            weights = inverses @ (values[known, :, quantity] - mean)  # (ratios, loads, drives)
            errors = weights / np.diagonal(inverses, axis1=1, axis2=2)[..., None]
            best = abs(errors).sum(axis=(1, 2)).argmin()
            result[..., quantity], left_out[known, :, quantity] = mean + to_wanted @ weights[best], errors[best]
    return result, left_out


def spread_out(loads: Array, most: int) -> Array:
    """Distinct loads that stand for all: first the one nearest 50 ohm, then always the furthest from those taken."""
    loads = np.unique(loads)
    taken = [loads[abs(loads).argmin()]]
    distances = abs(loads - taken[0])
    while len(taken) < most and distances.max() > SAME_LOAD:
        taken.append(loads[distances.argmax()])
        distances = np.minimum(distances, abs(loads - taken[-1]))
    return np.array(taken)


@dataclass(frozen=True, eq=False)
class Chart:
    """The rows of a load-pull at one frequency and set of conditions."""

    conditions: dict[str, float]
    freq_hz: float
    loads: Array  # the one nearest 50 ohm first
    curves: list[Array]  # for each load, its row numbers by rising Pin


def charts_of(pull: LoadPull) -> list[Chart]:
    """In the order of their conditions, and then of frequency."""
    keys, which = np.unique(np.column_stack([*pull.conditions.values(), pull.freq_hz]), axis=0, return_inverse=True)
    charts, all_loads, by_pin = [], pull.load, np.argsort(pull.pin_dbm, kind="stable")
    for index, (*conditions, freq_hz) in enumerate(keys.tolist()):
        rows = by_pin[which.ravel()[by_pin] == index]
        loads = spread_out(all_loads[rows], MAX_LOADS)
        owner = abs(all_loads[rows, None] - loads).argmin(axis=1)
        curves = [rows[owner == load] for load in range(len(loads))]
        charts.append(Chart(dict(zip(pull.conditions, conditions, strict=True)), freq_hz, loads, curves))
    return charts


def phase_is_absolute(pull: LoadPull) -> bool:
    """Whether its phase is the angle of b2 / a1, and not a change that starts from zero at each load."""
    if pull.phase_deg is None:
        return False
    starts = [rows[0] for chart in charts_of(pull) for rows in chart.curves]
    return bool((abs(wrap_deg(pull.phase_deg[starts])) > RELATIVE_PHASE_DEG).any())
