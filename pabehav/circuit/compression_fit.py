"""Fits the compression branches. Through the describing function, complex gain is linear in their residues."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from pabehav.circuit.compression import CompressionCircuit, Shape
from pabehav.circuit.describing import LIMITER
from pabehav.circuit.drive_samples import DriveSamples, sample_drive
from pabehav.circuit.sampling import widened
from pabehav.circuit.temperature import TemperatureBasis
from pabehav.dataset import Array
from pabehav.progress import track
from pabehav.rational.poles import basis, spread
from pabehav.surrogates import Model

CENTRES = np.geomspace(0.2, 7, 9)
ORDERS = (0, 2, 4, 6, 8, 12, 16)
GOAL = 1.0  # of the tolerance
REWEIGHTINGS = 14
RIDGE = 0.3
# Harmonic balance folds the harmonics that it leaves out onto the fundamental, so sharp branches have a price.
FOLDED_HARMONIC = 21


def fit_compression(model: Model, temps: TemperatureBasis) -> CompressionCircuit:
    samples = sample_drive(model, temps)
    tried: list[tuple[float, CompressionCircuit]] = []
    for shape in track(list(_shapes(samples, temps)), "Fitting compression"):
        residues, error = fit_shape(samples, temps, shape)
        tried.append((error, CompressionCircuit(temps, samples.knee_level, shape, residues)))
        if error <= GOAL:
            break
    enough = max(GOAL, 1.08 * min(error for error, _ in tried))
    return next(circuit for error, circuit in tried if error <= enough)


def _shapes(samples: DriveSamples, temps: TemperatureBasis) -> Iterator[Shape]:
    """From the cheapest to simulate."""
    judged_hz = samples.freq_hz[samples.judged[:, 0]]
    band_hz = widened((judged_hz.min(), judged_hz.max()))
    temp_terms = 3 if temps.half_span_c else 1
    for order in ORDERS:
        for corners in ((), (0.5,), (0.25, 1.5)):  # over the middle of the band, where each gets a gain of 1
            lowpasses = tuple((corner * sum(band_hz) / 2, float(np.hypot(1, 1 / corner))) for corner in corners)
            yield Shape(CENTRES, spread(band_hz, order), lowpasses, temp_terms)


def fit_shape(samples: DriveSamples, temps: TemperatureBasis, shape: Shape) -> tuple[Array, float]:
    """Residues, and their worst error in tolerances."""
    temp_basis = temps.orthonormal(samples.temp_c)[:, : shape.temp_terms]
    features = (basis(samples.freq_hz, shape.poles_hz)[:, :, None] * temp_basis[:, None, :]).reshape(
        len(temp_basis), -1
    )
    parts = np.stack([features.real, features.imag], axis=1)
    pairs = np.einsum("cia,cjb->cijab", parts, parts).reshape(-1, features.shape[1] ** 2)
    rows, wanted = _equations(samples, shape)
    count = rows.shape[-1] // 2
    judged = np.tile(samples.judged, 4)
    emphasis = np.ones(wanted.shape)
    best_error, best = np.inf, np.zeros(0)
    for _ in range(REWEIGHTINGS):
        # Normal equations, first in each curve's own G_m, which is far cheaper than in all residues at once.
        weighted = (rows * emphasis[..., None] ** 2).swapaxes(1, 2)
        gram = (weighted @ rows).reshape(-1, 2, count, 2, count).transpose(2, 4, 0, 1, 3).reshape(count**2, -1)
        normal = (gram @ pairs).reshape(count, count, *2 * features.shape[1:]).swapaxes(1, 2)
        normal = normal.reshape(2 * [count * features.shape[1]])
        right = np.einsum("cim,cia->ma", (weighted @ wanted[..., None]).reshape(-1, 2, count), parts)
        weights = cho_solve(cho_factor(normal + RIDGE**2 * np.eye(len(normal))), right.ravel()).reshape(count, -1)
        error = abs((rows @ (parts @ weights.T).reshape(len(rows), -1, 1))[..., 0] - wanted)
        if (worst := error[judged].max()) < best_error:
            best_error, best = worst, weights
        raised = emphasis * np.sqrt(error + 1e-9)
        emphasis = np.maximum(raised / np.sqrt(np.mean(raised[judged] ** 2)), 0.3)
        emphasis = np.where(judged, emphasis, 0.5)
    return best.reshape(count, -1, shape.temp_terms), float(best_error)


def _equations(samples: DriveSamples, shape: Shape) -> tuple[Array, Array]:
    """For each curve, real equations in the real and imaginary parts of its G_m, in units of the tolerance."""
    freq_hz, drive, ratio = samples.freq_hz[:, None], samples.drive, samples.ratio
    branches = shape.branches(freq_hz, drive) / ratio[..., None]
    missing = 1 - LIMITER.gain(drive) / ratio
    folded = shape.branches(freq_hz, drive, FOLDED_HARMONIC) / ratio[..., None]
    folded_missing = -LIMITER.gain(drive, FOLDED_HARMONIC) / ratio
    equations = [
        (branches, missing, 1 / samples.tolerance),
        (branches, missing, -1j / samples.phase_tolerance_rad),
        (folded, folded_missing, 2 / samples.tolerance),
        (folded, folded_missing, -2j / samples.tolerance),
    ]
    rows = np.concatenate([row * scale[..., None] for row, _, scale in equations], axis=1)
    wanted = np.concatenate([(value * scale).real for _, value, scale in equations], axis=1)
    return np.concatenate([rows.real, -rows.imag], axis=-1), wanted
