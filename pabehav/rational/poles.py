"""Stable poles, the states that they make, and vector fitting to place them.

Poles are in hertz, so s = j * freq_hz. A pole with a positive imaginary part stands for its conjugate too.
scikit-rf's vector fitting takes no weights, and gain needs relative ones, hence the relocation step here
(Gustavsen's relaxed form).
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lstsq, qr

from pabehav.dataset import Array

OUTSIDE_DAMPING = 0.15  # of a pole beyond the data, relative to its distance from it
WIDEST, NEIGHBOURS = 2.0, 6  # a pair's damping, over the mean spacing of so many pairs on each side


def order_of(poles_hz: Array) -> int:
    return len(poles_hz) + int(np.count_nonzero(poles_hz.imag))


def state_space(poles_hz: Array) -> tuple[Array, Array]:
    """A and b of s x = A x + b u, scaled so that every state peaks near 1."""
    paired = poles_hz.imag > 0
    first = np.cumsum(1 + paired) - 1 - paired  # each pole's first state
    a, b = np.diag(np.repeat(poles_hz.real, 1 + paired)), np.zeros(order_of(poles_hz))
    a[first[paired], first[paired] + 1] = poles_hz.imag[paired]
    a[first[paired] + 1, first[paired]] = -poles_hz.imag[paired]
    b[first] = -poles_hz.real * (1 + paired)
    return a, b


def basis(freq_hz: Array, poles_hz: Array) -> Array:
    """The response of each state of `state_space`, then a column of ones for the direct path."""
    s = 1j * np.asarray(freq_hz)[..., None]
    upper, lower = -poles_hz.real / (s - poles_hz), -poles_hz.real / (s - poles_hz.conj())
    paired = poles_hz.imag > 0
    columns = np.stack([np.where(paired, upper + lower, upper), 1j * (upper - lower)], axis=-1)
    exists = np.stack([np.ones_like(paired), paired], axis=-1)
    return np.concatenate([columns[..., exists], np.ones_like(s)], axis=-1)


def real_rows(rows: Array) -> Array:
    return np.concatenate([rows.real, rows.imag])


def root_spaced(band_hz: tuple[float, float], count: int) -> Array:
    """Between linear and logarithmic spacing, which suits narrow and wide bands alike."""
    return np.linspace(band_hz[0] ** 0.5, band_hz[1] ** 0.5, count) ** 2


def spread(band_hz: tuple[float, float], order: int) -> Array:
    """Fixed, well damped poles that cover a band, for responses that are smooth across it."""
    if order == 0:
        return np.zeros(0, complex)
    edges_hz = root_spaced(band_hz, order // 2 + 1)
    centres_hz = (edges_hz[1:] + edges_hz[:-1]) / 2
    return -np.maximum(np.diff(edges_hz), 0.02 * centres_hz) + 1j * centres_hz


def first_guess(freq_hz: Array, order: int) -> Array:
    """Pairs where the samples are, and a real pole if the order is odd."""
    freq_hz = freq_hz[freq_hz > 0]
    centres_hz = np.quantile(freq_hz, (np.arange(order // 2) + 0.5) / (order // 2))
    return np.concatenate([centres_hz * (1j - 0.02), -freq_hz[: order % 2]])


def relocate(freq_hz: Array, groups: Sequence[tuple[Array, Array]], poles_hz: Array) -> Array:
    """One step of vector fitting. Each group is (weights by frequency, traces by frequency and column)."""
    states = basis(freq_hz, poles_hz)
    rows = []
    for weight, traces in groups:
        weighted = weight[:, None] * states
        span = qr(real_rows(weighted), mode="economic", check_finite=False)[0]
        for trace in traces.T:
            block = real_rows(trace[:, None] * weighted)
            rows.append(block - span @ (span.T @ block))
    scale = np.sqrt(sum(np.sum(abs(weight[:, None] * traces) ** 2) for weight, traces in groups)) or 1.0
    # The last row holds the mean of the denominator at 1; the ridge leaves a pole in place if nothing moves it.
    ridge = 1e-9 * np.eye(states.shape[1])[:-1]
    system = np.vstack([np.vstack(rows) / scale, ridge, states.real.mean(axis=0)])
    denominator = lstsq(system, np.eye(1, len(system), len(system) - 1)[0], lapack_driver="gelsy")[0]
    a, b = state_space(poles_hz)
    direct = denominator[-1] if abs(denominator[-1]) > 1e-8 else 1e-8
    zeros_hz = np.linalg.eigvals(a - np.outer(b, denominator[:-1]) / direct).astype(complex)
    return _tamed(zeros_hz[zeros_hz.imag >= 0], freq_hz)


def _tamed(poles_hz: Array, freq_hz: Array) -> Array:
    """Stable, not far from the data, and no sharper than the samples can show."""
    low_hz, high_hz = freq_hz[freq_hz > 0][0], freq_hz[-1]
    size_hz = np.maximum(abs(poles_hz), 1e-30)
    poles_hz = poles_hz * np.clip(size_hz, low_hz / 100, 10 * high_hz) / size_hz
    spacing_hz = np.interp(poles_hz.imag, freq_hz, np.gradient(freq_hz))
    outside_hz = np.maximum(low_hz - poles_hz.imag, poles_hz.imag - high_hz)
    least_hz = np.maximum(np.minimum(spacing_hz, low_hz + poles_hz.imag) / 4, OUTSIDE_DAMPING * outside_hz)
    damping_hz = np.maximum(abs(poles_hz.real), np.where(poles_hz.imag > 0, least_hz, 0))
    return np.sort_complex(-damping_hz + 1j * poles_hz.imag)


def distinct(poles_hz: Array) -> Array:
    """No pair is much wider than its neighbours are far apart. Such states are so alike that their residues cancel."""
    paired = np.flatnonzero(poles_hz.imag > 0)
    paired = paired[np.argsort(poles_hz.imag[paired])]
    if len(paired) <= 2 * NEIGHBOURS:
        return poles_hz
    centres_hz = poles_hz.imag[paired]
    spacing_hz = (
        np.pad(centres_hz[2 * NEIGHBOURS :] - centres_hz[: -2 * NEIGHBOURS], NEIGHBOURS, "edge") / 2 / NEIGHBOURS
    )
    poles_hz = poles_hz.copy()
    poles_hz.real[paired] = np.maximum(poles_hz.real[paired], -WIDEST * spacing_hz)
    return np.sort_complex(poles_hz)


def guards(freq_hz: Array) -> Array:
    """Poles beyond both ends of the data, which let a fit turn there without bending inside it."""
    low_hz, high_hz = freq_hz[freq_hz > 0][0], freq_hz[-1]
    below = np.array([-0.004, -0.04, -0.25, -0.25 + 0.5j]) * low_hz
    above = np.array([-0.2 + 1.25j, -0.8 + 2j, -300]) * high_hz
    return np.concatenate([below, above]) if freq_hz[0] > 0 else above
