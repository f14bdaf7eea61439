"""How rough a trace is, and how much of that is noise, from the trace alone.

Differences of high order take a smooth shape away, and leave what the grid does not resolve: the roughness. Part of
that may be ripple with only a few points to a period. Ripple is a sum of sinusoids, which some short filter cancels
(Prony's method), while white noise passes every filter of unit norm alike. What that filter leaves is the noise.
"""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import maximum_filter1d, median_filter

from pabehav.dataset import Array

PEAK_PER_RMS = 3.0  # about the worst of a few hundred noisy points

_MIN_POINTS = 10
_WINDOW = 31  # a notch spoils seven differences, which a median over this many passes by
_MEDIAN_PER_RMS = {False: 0.6745, True: 0.8326}  # of the magnitude of real and of complex Gaussian noise
_MOST_TAPS = 21  # enough to cancel the trend and some six echoes
_POINTS_PER_TAP = 6  # with fewer, a filter could cancel noise too
_CANCELLED = 0.1  # a filter that typically leaves less than this of the roughness has found ripple
_EXPLAINED = 0.96  # a sharp corner in a curve gives 20/21
_SURELY_SMOOTH = 100.0  # noise hardly ever gives two differences this many times under its rms
_STANDS_CLEAR = 6.0  # times the rms


def scatter(axis: Array, values: Array) -> Array:
    """The local rms noise at each point of a real or complex trace on any ascending grid.

    NaN values are passed over. Under ten points noise cannot be told from shape, and the answer is zero.
    """
    known = np.isfinite(values)
    if known.sum() < _MIN_POINTS:
        return np.zeros(len(values))
    rough = roughness(axis[known], values[known])
    unpredictable = _prediction_error(values[known], rough)
    is_ripple = np.mean(unpredictable < _CANCELLED * rough) > 0.5
    return np.interp(axis, axis[known], np.minimum(unpredictable, rough) if is_ripple else rough)


def roughness(axis: Array, values: Array) -> Array:
    """The local rms of noise and of ripple that the grid barely resolves. Arguments as for `scatter`."""
    known = np.isfinite(values)
    if known.sum() < _MIN_POINTS:
        return np.zeros(len(values))
    grid, trace = axis[known], values[known]
    rough = _rms_by_differences(grid, trace)
    if np.iscomplexobj(trace):
        unwound = _rms_by_differences(grid, _unwound(grid, trace))
        rough = np.where(unwound < rough / 2, unwound, rough)
    return np.interp(axis, grid, rough)


def strays(axis: Array, values: Array) -> Array:
    """How far each point lies off a curve that its neighbours agree on; zero for all but such single points.

    An error e in one point adds e times a known pattern to the five fourth differences that hold that point. It is a
    stray if the best e accounts for nearly all of the differences around it, and stands clear of the roughness.
    """
    known, sizes = np.isfinite(values), np.zeros(len(values))
    if known.sum() < _MIN_POINTS:
        return sizes
    grid, trace = axis[known], values[known]
    trace = _unwound(grid, trace) if np.iscomplexobj(trace) else trace
    differences = _differences(grid, trace, order=4)
    weights = _difference_weights(grid.astype(float).tobytes(), 4)  # (differences, 5)
    holds = np.arange(len(differences))[:, None] + np.arange(5)  # the point that each weight is for
    overlap, pattern_energy = np.zeros(len(trace), trace.dtype), np.zeros(len(trace))
    np.add.at(overlap, holds, weights * differences[:, None])
    np.add.at(pattern_energy, holds, weights**2)
    explained = abs(overlap) ** 2 / pattern_energy
    nearby_energy = np.convolve(abs(differences) ** 2, np.ones(9))[2:-2]
    is_stray = (explained > _EXPLAINED * nearby_energy) & (explained == maximum_filter1d(explained, 5))
    is_stray &= np.sqrt(explained) > _STANDS_CLEAR * _running_rms(differences, taps=5)
    sizes[known] = is_stray * abs(overlap) / pattern_energy
    return sizes


def relative_scatter(freq_hz: Array, gain: Array) -> Array:
    """The rms noise of a complex gain as a share of its size. A filter's skirt is smooth only on a log scale."""
    size = np.maximum(abs(gain), 1e-20)
    logarithmic = np.hypot(scatter(freq_hz, np.log(size)), scatter(freq_hz, np.unwrap(np.angle(gain))))
    return np.fmin(scatter(freq_hz, gain) / size, logarithmic)


def _unwound(freq_hz: Array, trace: Array) -> Array:
    """Without its median delay, which on a coarse grid would look rough."""
    rad_per_hz = np.median(np.angle(trace[1:] * trace[:-1].conj()) / np.diff(freq_hz))
    return trace * np.exp(-1j * rad_per_hz * freq_hz)


def _prediction_error(trace: Array, rough: Array) -> Array:
    """The local rms of X h, for the filter h of unit norm that makes it least. X is (places, taps)."""
    taps = min(len(trace) // _POINTS_PER_TAP, _MOST_TAPS) | 1
    if taps < 5 or not rough.all():
        return rough
    windows = sliding_window_view(trace, taps)
    weighted = windows / sliding_window_view(rough, taps).max(axis=1, keepdims=True)  # so that every stretch counts
    quietest = np.linalg.svd(np.linalg.qr(weighted, mode="r"))[2][-1].conj()
    return _running_rms(windows @ quietest, taps)


def _rms_by_differences(grid: Array, trace: Array) -> Array:
    """Noise gives the same rms at every order of difference, while a smooth shape keeps falling."""
    fourth, sixth = (_running_rms(_differences(grid, trace, order), order + 1) for order in (4, 6))
    falling = np.minimum(1, 1.6 * sixth / np.maximum(fourth, 1e-300))
    # A running median reaches a few points past the end of a rough stretch. Each of those lies among some eight points
    # whose two sixth differences are both tiny.
    sizes = abs(_differences(grid, trace, 6))
    of_eight = np.pad(np.maximum(sizes[1:], sizes[:-1]), 7, constant_values=np.inf)
    smallest = sliding_window_view(of_eight, 8).min(axis=1)
    return np.minimum(sixth * falling**2, _SURELY_SMOOTH * smallest)


def _differences(grid: Array, trace: Array, order: int) -> Array:
    """Divided differences, scaled so that white noise of rms 1 gives rms 1."""
    weights = _difference_weights(grid.astype(float).tobytes(), order)
    return np.einsum("ij,ij->i", weights, sliding_window_view(trace, order + 1))


def _running_rms(filtered: Array, taps: int) -> Array:
    """From a running median, and padded to the length that the trace had before a filter of so many taps."""
    sizes = abs(filtered)
    if len(sizes) > _WINDOW:
        median = median_filter(sizes, _WINDOW, mode="reflect")
    else:
        median = np.full(len(sizes), np.median(sizes))
    return np.pad(median, taps // 2, mode="edge") / _MEDIAN_PER_RMS[np.iscomplexobj(filtered)]


@lru_cache(maxsize=4)  # most traces share one grid
def _difference_weights(grid: bytes, order: int) -> Array:
    stencils = sliding_window_view(np.frombuffer(grid), order + 1)
    stencils = (stencils - stencils[:, :1]) / (stencils[:, -1:] - stencils[:, :1])
    weights = 1 / np.prod(stencils[:, :, None] - stencils[:, None, :] + np.eye(order + 1), axis=2)
    return weights / np.linalg.norm(weights, axis=1, keepdims=True)
