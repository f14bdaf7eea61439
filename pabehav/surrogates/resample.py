"""Moving traces from one grid to another."""

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator
from scipy.ndimage import minimum_filter1d

from pabehav.dataset import Array


def interpolate(x: Array, values: Array, new_x: Array) -> Array:
    """Along the first axis, holding the ends: a cubic spline where the trace is smooth, with no ringing at a jump.

    The spline is kept within curvature step^2 / 8, the sag of a chord, of the monotone cubic of Fritsch and Butland
    (1984). The curvature is the least nearby, so a jump does not count as one.
    """
    new_x = np.clip(new_x, x[0], x[-1])
    if len(x) == 1:
        return np.repeat(values, len(new_x), axis=0)
    monotone = PchipInterpolator(x, values)(new_x)
    if len(x) == 2:
        return monotone
    steps = np.diff(x).reshape(-1, *[1] * (values.ndim - 1))
    curvature = abs(np.diff(np.diff(values, axis=0) / steps, axis=0)) / (steps[1:] + steps[:-1]) * 2
    least = minimum_filter1d(np.concatenate([curvature, curvature[-1:]]), 4, axis=0, mode="nearest")
    # A slope seen over a short step says little about a long one beside it.
    allowance = (least * minimum_filter1d(steps, 3, axis=0) ** 2 / 8)[
        np.clip(np.searchsorted(x, new_x) - 1, 0, len(x) - 2)
    ]
    return np.clip(CubicSpline(x, values)(new_x), monotone - allowance, monotone + allowance)


def bin_means(cells: Array, *columns: Array) -> list[Array]:
    """Average each run of rows that share a cell number."""
    starts = np.flatnonzero(np.diff(cells, prepend=-np.inf))
    counts = np.diff(starts, append=len(cells))
    return [(np.add.reduceat(column, starts).T / counts).T for column in columns]
