"""The noise of a trace, from the trace alone."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import median_filter

from pabehav.dataset import Array

PEAK_PER_RMS = 3.0  # about the worst of a few hundred noisy points

_MIN_POINTS = 10
_WINDOW = 31  # a notch spoils seven differences, which a median over this many passes by
_MEDIAN_PER_RMS = {False: 0.6745, True: 0.8326}  # of the magnitude of real and of complex Gaussian noise


def scatter(freq_hz: Array, values: Array) -> Array:
    """The local rms noise at each point of a real or complex trace on any ascending grid.

    NaN values are passed over. Under ten points noise cannot be told from shape, and the answer is zero.
    """
    known = np.isfinite(values)
    if known.sum() < _MIN_POINTS:
        return np.zeros(len(values))
    grid, trace = freq_hz[known], values[known]
    noise = _noise(grid, trace)
    if np.iscomplexobj(trace):  # a long delay on a coarse grid is not noise
        turn_per_hz = np.median(np.angle(trace[1:] * trace[:-1].conj()) / np.diff(grid))
        unwound = _noise(grid, trace * np.exp(-1j * turn_per_hz * grid))
        noise = np.where(unwound < noise / 2, unwound, noise)
    return np.interp(freq_hz, grid, noise)


def relative_scatter(freq_hz: Array, gain: Array) -> Array:
    """The rms noise of a complex gain as a share of its size. A filter's skirt is smooth only on a log scale."""
    size = np.maximum(abs(gain), 1e-20)
    logarithmic = np.hypot(scatter(freq_hz, np.log(size)), scatter(freq_hz, np.unwrap(np.angle(gain))))
    return np.fmin(scatter(freq_hz, gain) / size, logarithmic)


def _noise(grid: Array, trace: Array) -> Array:
    """Noise gives the same level at every order of difference, while a smooth shape keeps falling."""
    fourth, sixth = (_difference_level(grid, trace, order) for order in (4, 6))
    falling = np.minimum(1, 1.6 * sixth / np.maximum(fourth, 1e-300))
    return sixth * falling**2


def _difference_level(grid: Array, trace: Array, order: int) -> Array:
    """The running level of divided differences, scaled so that white noise of rms 1 gives 1."""
    weights = _weights(grid.astype(float).tobytes(), order)
    sizes = abs(np.einsum("ij,ij->i", weights, sliding_window_view(trace, order + 1)))
    if len(sizes) > _WINDOW:
        level = median_filter(sizes, _WINDOW, mode="reflect")
    else:
        level = np.full(len(sizes), np.median(sizes))
    return np.pad(level, order // 2, mode="edge") / _MEDIAN_PER_RMS[np.iscomplexobj(trace)]


@lru_cache(maxsize=4)  # most traces share one grid
def _weights(grid: bytes, order: int) -> Array:
    stencils = sliding_window_view(np.frombuffer(grid), order + 1)
    stencils = (stencils - stencils[:, :1]) / (stencils[:, -1:] - stencils[:, :1])
    weights = 1 / np.prod(stencils[:, :, None] - stencils[:, None, :] + np.eye(order + 1), axis=2)
    return weights / np.linalg.norm(weights, axis=1, keepdims=True)
