"""Fits the compression branches. Through the describing function, complex gain is linear in their residues."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from pabehav.circuit.compression import CompressionCircuit, Shape
from pabehav.circuit.describing import LIMITER
from pabehav.circuit.drift import DriftBasis
from pabehav.circuit.drive_samples import DriveSamples, sample_drive
from pabehav.circuit.sampling import widened
from pabehav.dataset import Array
from pabehav.progress import track
from pabehav.rational.poles import basis, order_of, spread
from pabehav.surrogates import Model

# Few bumps are enough to choose a shape. They leave a ripple over drive, though, which shows in IM3.
SEARCH_CENTRE_RATIO = 1.6
CENTRE_RATIO = 1.27
MOST_CENTRES = 18
LEFT_WITH_ALL_CENTRES = 0.8  # about this share of the error
STATE_PRICE = 0.085
LOOSE_AIM = 0.8  # of their tolerance, for points that need only be within it
REWEIGHTINGS = 16
RIDGE = 0.3
FOLDED_HARMONICS = (13, 21, 33, 47)
FOLDING_WEIGHT = 2.0


def fit_compression(model: Model, drift: DriftBasis) -> CompressionCircuit:
    samples = sample_drive(model, drift)
    judged_hz = samples.freq_hz[samples.judged[:, 0]]
    band_hz = widened((judged_hz.min(), judged_hz.max()))
    poles_hz, prefilters = _pole_choices(band_hz), _prefilter_choices(band_hz)
    centres = _centres(samples, SEARCH_CENTRE_RATIO)

    @cache
    def attempt(step: int, choice: int) -> tuple[float, Shape]:
        shape = Shape(centres, poles_hz[step], prefilters[choice], min(3, drift.size))
        error = LEFT_WITH_ALL_CENTRES * fit_shape(samples, drift, shape)[1]
        # Each prefilter feeds every state, so it makes all of them dearer.
        order = order_of(shape.poles_hz)
        states = order + sum(1 + order / 2 + bool(pole_hz.imag) for pole_hz, _ in shape.prefilters)
        return error + max(error - 1, 0) + STATE_PRICE * states, shape

    def cheapest(choices: Iterable[tuple[int, int]]) -> tuple[int, int]:
        return min(track(list(choices), "Fitting compression"), key=lambda pair: attempt(*pair)[0])

    # Change the prefilters and the order in turn, until neither helps.
    previous, best = (0, 0), cheapest([(0, 0), (2, 0), (2, 2)])
    while best != previous:
        previous = best
        step, choice = cheapest((best[0], choice) for choice in range(len(prefilters)))
        best = cheapest((near, choice) for near in range(max(step - 1, 0), min(step + 3, len(poles_hz))))
    shape = replace(attempt(*best)[1], centres=_centres(samples, CENTRE_RATIO))
    return CompressionCircuit(drift, samples.log_knee, shape, fit_shape(samples, drift, shape, 3 * REWEIGHTINGS)[0])


def _centres(samples: DriveSamples, ratio: float) -> Array:
    """From where the gain starts to move to past the top of the sweep."""
    drive = samples.drive[samples.judged]
    moving = abs(samples.ratio[samples.judged] - 1) > 0.02
    lowest = np.clip(drive[moving].min(initial=1), 0.05 / np.sqrt(samples.expansion), 0.25)
    highest = np.clip(1.3 * drive.max(), 4, 40)
    return np.geomspace(lowest, highest, min(round(np.log(highest / lowest) / np.log(ratio)) + 1, MOST_CENTRES))


def _pole_choices(band_hz: tuple[float, float]) -> list[Array]:
    """From few to many. A pair beyond each edge lets the filters turn there, as causality may ask of them."""
    low_hz, high_hz = band_hz
    below_hz, above_hz = min(high_hz - low_hz, low_hz), high_hz - low_hz
    outer_hz = np.array([1j * low_hz - (0.3 + 0.4j) * below_hz, 1j * high_hz - (0.4 - 0.4j) * above_hz])
    inner = [spread(band_hz, order) for order in (0, 2, 4, 6)]
    return inner + [np.concatenate([spread(band_hz, order), outer_hz]) for order in (2, 4, 8, 12)]


def _prefilter_choices(band_hz: tuple[float, float]) -> list[tuple[tuple[complex, float], ...]]:
    """None, a low-pass, a resonator in mid-band, or one at each edge; all with a gain of about 1 in the band."""
    low_hz, high_hz = band_hz
    middle_hz, width_hz = (low_hz + high_hz) / 2, high_hz - low_hz
    return [
        (),
        ((complex(-middle_hz / 2), 2.2),),
        ((complex(-width_hz / 3, middle_hz), 1.0),),
        ((complex(-width_hz / 2, low_hz), 1.0), (complex(-width_hz / 2, high_hz), 1.0)),
    ]


def fit_shape(
    samples: DriveSamples, drift: DriftBasis, shape: Shape, rounds: int = REWEIGHTINGS
) -> tuple[Array, float]:
    """Residues, and their worst error in tolerances."""
    temp_basis = drift.orthonormal({"temp_c": samples.temp_c})[:, : shape.temp_terms]
    states = basis(samples.freq_hz, shape.poles_hz)
    solver = _Solver((states[:, :, None] * temp_basis[:, None, :]).reshape(len(states), -1), RIDGE / samples.expansion)
    branches = shape.branches(samples.freq_hz[:, None], samples.drive)
    missing = samples.ratio - LIMITER.gain(samples.drive)
    scales = 1 / samples.ratio / samples.tolerance, -1j / samples.ratio / samples.phase_tolerance_rad
    rows, wanted = _real_equations(branches, missing, scales)
    # These are met in least squares only, with weights that stay.
    im3_rows, im3_wanted = _real_equations(samples.im3 @ branches, (samples.im3 @ missing[..., None])[..., 0], (1, -1j))
    gram = im3_rows.swapaxes(1, 2) @ im3_rows + _folding_gram(samples, shape)
    right = im3_rows.swapaxes(1, 2) @ im3_wanted[..., None]
    judged, bounded = np.tile(samples.judged, 2), np.tile(samples.bounded, 2)
    emphasis = np.where(judged, 1.0, 0.5)
    best_error, best = np.inf, np.zeros(0)
    for _ in range(rounds):
        weighted = (rows * emphasis[..., None] ** 2).swapaxes(1, 2)
        weights, filters = solver.solve(weighted @ rows + gram, weighted @ wanted[..., None] + right)
        error = abs((rows @ filters)[..., 0] - wanted)
        if (worst := error[judged].max() + (error[bounded].max(initial=1) - 1) / 2) < best_error:
            best_error, best = worst, weights
        raised = emphasis * np.sqrt(error + 1e-9)
        toward_worst = np.maximum(raised / np.sqrt(np.mean(raised[judged] ** 2)), 0.3)
        emphasis = np.where(
            judged, toward_worst, np.clip(emphasis * error / LOOSE_AIM, 0.15, np.where(bounded, 10, 0.3))
        )
    return best.reshape(len(best), -1, shape.temp_terms), float(best_error)


class _Solver:
    """Joins each curve's normal equations in its own G_m into those of the residues, which is far cheaper than
    forming them from every point."""

    def __init__(self, features: Array, ridge: float) -> None:
        self.ridge = ridge
        self.parts = np.stack([features.real, features.imag], axis=1)  # (curve, real or imaginary, feature)
        self.pairs = np.einsum("cia,cjb->cijab", self.parts, self.parts).reshape(-1, features.shape[1] ** 2)

    def solve(self, gram: Array, right: Array) -> tuple[Array, Array]:
        """Weights by (branch, feature), and the G_m of each curve that they give."""
        curves, _, features = self.parts.shape
        branches = gram.shape[-1] // 2
        by_pair = gram.reshape(curves, 2, branches, 2, branches).transpose(2, 4, 0, 1, 3).reshape(branches**2, -1)
        normal = (by_pair @ self.pairs).reshape(branches, branches, features, features).swapaxes(1, 2)
        normal = normal.reshape(branches * features, -1) + self.ridge**2 * np.eye(branches * features)
        joined = right.reshape(-1, branches).T @ self.parts.reshape(-1, features)
        weights = cho_solve(cho_factor(normal), joined.ravel()).reshape(branches, features)
        return weights, (self.parts @ weights.T).reshape(curves, -1, 1)


def _real_equations(branches: Array, wanted: Array, scales: tuple[Array | complex, ...]) -> tuple[Array, Array]:
    """The real part of scale * (branches . G = wanted) for each scale, in the real and imaginary parts of G."""
    rows = np.concatenate([branches * np.asarray(scale)[..., None] for scale in scales], axis=1)
    return np.concatenate([rows.real, -rows.imag], axis=-1), np.hstack([wanted * scale for scale in scales]).real


def _folding_gram(samples: DriveSamples, shape: Shape) -> Array:
    """A penalty on the power in high harmonics, which harmonic balance folds onto the fundamental.

    Sets of branches are taken apart: behind different filters, their harmonics do not cancel.
    """
    scale = FOLDING_WEIGHT / abs(samples.ratio) / np.maximum(samples.tolerance, 0.01)
    harmonics = [shape.branches(samples.freq_hz[:, None], samples.drive, harmonic) for harmonic in FOLDED_HARMONICS]
    rows = np.concatenate([scale[..., None] * harmonic for harmonic in harmonics], axis=1)
    same_set = np.kron(np.eye(1 + len(shape.prefilters)), np.ones(2 * [len(shape.branch_set)]))
    gram = (rows.conj().swapaxes(1, 2) @ rows).real * same_set
    return np.block([[gram, 0 * gram], [0 * gram, gram]])
