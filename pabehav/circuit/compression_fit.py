"""Fits the compression branches to a model's gain over drive.

For a sine of amplitude x, in knees, the circuit's complex gain over its small-signal gain is

    r(f, T, x) = N(x) + sum_m B_m(f, x) G_m(f, T),        G_m(f, T) = sum_n,k c_mnk P_n(f) Q_k(T)

N and B_m are the describing functions of the limiter and of branch m, P_n the poles' partial fractions and Q_k the
polynomials in temperature. Once the poles, the centres and the prefilters are chosen, r is linear in the real residues
c. Each point gives two equations, for the errors of magnitude and of phase in units of their tolerances:

    Re((r - wanted) / wanted) / tolerance = 0,        Im((r - wanted) / wanted) / phase tolerance = 0

Least squares is repeated with more weight on the worst of them, which leads towards the minimax fit. This is Lawson's
iteration (J. Rice and K. Usow, Math. Comp. 22, 118, 1968), damped by a square root.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from pabehav.circuit.compression import LIMITER, CompressionCircuit, Shape
from pabehav.circuit.drift import DriftBasis
from pabehav.circuit.drive_samples import DriveSamples, sample_drive
from pabehav.circuit.sampling import widened
from pabehav.dataset import Array
from pabehav.progress import track
from pabehav.rational.poles import basis, order_of, spread
from pabehav.surrogates import Model

# The ratio of neighbouring centres. Few bumps are enough to choose a shape, but leave a ripple that shows in IM3.
SEARCH_CENTRE_RATIO, FINAL_CENTRE_RATIO = 1.6, 1.27
FINAL_OVER_SEARCH_ERROR = 0.8  # roughly
MOST_CENTRES = 18
MOVED = 0.02  # the change of gain at which the centres start
LOWEST_CENTRE, HIGHEST_CENTRE, PAST_TOP = (
    (0.05, 0.25),
    (4, 40),
    1.3,
)  # two ranges in knees, and a factor on the top drive
MOST_TEMPERATURE_TERMS = 3
STATE_PRICE = 0.085  # in tolerances of error, since each state slows the simulation
REWEIGHTINGS = 16
LEAST_MINIMAX_WEIGHT = 0.3  # where their rms is 1
# A point that is not minimax starts with the first weight. It is then steered to this fraction of its tolerance.
LOOSE_WEIGHT, LOOSE_AIM = 0.5, 0.8
LEAST_LOOSE_WEIGHT, MOST_GUESSED_WEIGHT, MOST_BOUNDED_WEIGHT = 0.15, 0.3, 10
RIDGE = 0.3  # keeps the residues near 1, so that no branches cancel
FOLDED_HARMONICS = (13, 21, 33, 47)
FOLDING_WEIGHT, LEAST_FOLDING_TOLERANCE = 2.0, 0.01


def fit_compression(model: Model, drift: DriftBasis) -> CompressionCircuit:
    """The shape with the least sum of error and price of its states, fitted again with finer centres."""
    samples = sample_drive(model, drift)
    minimax_hz = samples.freq_hz[samples.minimax[:, 0]]
    band_hz = widened((minimax_hz.min(), minimax_hz.max()))
    poles_hz, prefilters = _pole_choices(band_hz), _prefilter_choices(band_hz)
    centres = _centres(samples, SEARCH_CENTRE_RATIO)

    @cache
    def attempt(step: int, choice: int) -> tuple[float, Shape]:
        shape = Shape(centres, poles_hz[step], prefilters[choice], min(MOST_TEMPERATURE_TERMS, drift.size))
        error = FINAL_OVER_SEARCH_ERROR * fit_shape(samples, drift, shape)[1]
        # Each prefilter feeds every state, so it makes all of them dearer.
        order = order_of(shape.poles_hz)
        states = order + sum(1 + order / 2 + bool(pole_hz.imag) for pole_hz, _ in shape.prefilters)
        return error + max(error - 1, 0) + STATE_PRICE * states, shape  # error over the tolerance counts twice

    def cheapest(choices: Iterable[tuple[int, int]]) -> tuple[int, int]:
        return min(track(list(choices), "Fitting compression"), key=lambda pair: attempt(*pair)[0])

    # Change the prefilters and the order in turn, until neither helps.
    previous, best = (0, 0), cheapest([(0, 0), (2, 0), (2, 2)])
    while best != previous:
        previous = best
        step, choice = cheapest((best[0], choice) for choice in range(len(prefilters)))
        best = cheapest((near, choice) for near in range(max(step - 1, 0), min(step + 3, len(poles_hz))))
    shape = replace(attempt(*best)[1], centres=_centres(samples, FINAL_CENTRE_RATIO))
    return CompressionCircuit(drift, samples.log_knee, shape, fit_shape(samples, drift, shape, 3 * REWEIGHTINGS)[0])


def _centres(samples: DriveSamples, ratio: float) -> Array:
    """From where the gain starts to move to past the top of the sweep."""
    drive = samples.drive[samples.minimax]
    moving = abs(samples.ratio[samples.minimax] - 1) > MOVED
    lowest = np.clip(drive[moving].min(initial=1), LOWEST_CENTRE[0] / np.sqrt(samples.expansion), LOWEST_CENTRE[1])
    highest = np.clip(PAST_TOP * drive.max(), *HIGHEST_CENTRE)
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
    """The residues (branches, states + 1, temperature terms), and their worst error in tolerances."""
    temp_terms = drift.orthonormal({"temp_c": samples.temp_c})[:, : shape.temp_terms]  # Q: (curves, terms)
    states = basis(samples.freq_hz, shape.poles_hz)  # P: (curves, states + 1)
    solver = _Solver((states[:, :, None] * temp_terms[:, None, :]).reshape(len(states), -1), RIDGE / samples.expansion)
    branches = shape.branches(samples.freq_hz[:, None], samples.drive)  # B: (curves, points, branches)
    missing = samples.ratio - LIMITER.gain(samples.drive)  # what the branches must add: (curves, points)
    scales = 1 / samples.ratio / samples.tolerance, -1j / samples.ratio / samples.phase_tolerance_rad
    rows, wanted = _real_equations(branches, missing, scales)

    # IM3 and the folded harmonics are met in least squares only, so their part of the normal equations stays.
    im3_rows, im3_wanted = _real_equations(samples.im3 @ branches, (samples.im3 @ missing[..., None])[..., 0], (1, -1j))
    fixed_gram = im3_rows.mT @ im3_rows + _folding_gram(samples, shape)
    fixed_right = im3_rows.mT @ im3_wanted[..., None]

    minimax, bounded = np.tile(samples.minimax, 2), np.tile(samples.bounded, 2)  # by equation: (curves, 2 points)
    weights = np.where(minimax, 1.0, LOOSE_WEIGHT)
    best_error, best = np.inf, np.zeros(0)
    for _ in range(rounds):
        weighted = (rows * weights[..., None] ** 2).mT
        residues, filters = solver.solve(weighted @ rows + fixed_gram, weighted @ wanted[..., None] + fixed_right)
        error = abs((rows @ filters)[..., 0] - wanted)
        over_bounds = error[bounded].max(initial=1) - 1
        if (worst := error[minimax].max() + over_bounds / 2) < best_error:
            best_error, best = worst, residues
        lawson = weights * np.sqrt(error + 1e-9)
        lawson = np.maximum(lawson / np.sqrt(np.mean(lawson[minimax] ** 2)), LEAST_MINIMAX_WEIGHT)
        most = np.where(bounded, MOST_BOUNDED_WEIGHT, MOST_GUESSED_WEIGHT)
        weights = np.where(minimax, lawson, np.clip(weights * error / LOOSE_AIM, LEAST_LOOSE_WEIGHT, most))
    return best.reshape(len(best), -1, shape.temp_terms), float(best_error)


class _Solver:
    """Joins each curve's normal equations in its own G_m into those of the residues, which is far cheaper than
    forming them from every point.

    On a curve, G_m = sum_a c_ma F_a with the features F = P Q. With i and j for a real or an imaginary part, a curve's
    equations A G = b give

        sum_curves,i,j,n,b  A_imjn F_ia F_jb c_nb + ridge^2 c_ma = sum_curves,i  b_im F_ia
    """

    def __init__(self, features: Array, ridge: float) -> None:
        self.ridge = ridge
        self.parts = np.stack([features.real, features.imag], axis=1)  # (curve, real or imaginary, feature)
        self.pairs = np.einsum("cia,cjb->cijab", self.parts, self.parts).reshape(-1, features.shape[1] ** 2)

    def solve(self, gram: Array, right: Array) -> tuple[Array, Array]:
        """From A (curves, 2 branches, 2 branches) and b (curves, 2 branches, 1), to c (branches, features) and the G
        that it gives, in the shape of b."""
        curves, _, features = self.parts.shape
        branches = gram.shape[-1] // 2
        by_pair = gram.reshape(curves, 2, branches, 2, branches).transpose(2, 4, 0, 1, 3).reshape(branches**2, -1)
        normal = (by_pair @ self.pairs).reshape(branches, branches, features, features).swapaxes(1, 2)
        normal = normal.reshape(branches * features, -1) + self.ridge**2 * np.eye(branches * features)
        joined = right.reshape(-1, branches).T @ self.parts.reshape(-1, features)
        residues = cho_solve(cho_factor(normal), joined.ravel()).reshape(branches, features)
        return residues, (self.parts @ residues.T).reshape(curves, -1, 1)


def _real_equations(branches: Array, wanted: Array, scales: tuple[Array | complex, ...]) -> tuple[Array, Array]:
    """The real part of scale * (branches . G = wanted) for each scale, in the real and imaginary parts of G.

    The rows are (curves, scales * points, 2 branches), and their right-hand sides (curves, scales * points).
    """
    rows = np.concatenate([branches * np.asarray(scale)[..., None] for scale in scales], axis=1)
    return np.concatenate([rows.real, -rows.imag], axis=-1), np.hstack([wanted * scale for scale in scales]).real


def _folding_gram(samples: DriveSamples, shape: Shape) -> Array:
    """A penalty on the power in high harmonics, which harmonic balance folds onto the fundamental.

    Sets of branches are taken apart: behind different filters, their harmonics do not cancel. The shape is that of
    `_Solver`'s A.
    """
    scale = FOLDING_WEIGHT / abs(samples.ratio) / np.maximum(samples.tolerance, LEAST_FOLDING_TOLERANCE)
    harmonics = [shape.branches(samples.freq_hz[:, None], samples.drive, harmonic) for harmonic in FOLDED_HARMONICS]
    rows = np.concatenate([scale[..., None] * harmonic for harmonic in harmonics], axis=1)
    same_set = np.kron(np.eye(1 + len(shape.prefilters)), np.ones(2 * [len(shape.branch_set)]))
    gram = (rows.conj().mT @ rows).real * same_set
    return np.block([[gram, 0 * gram], [0 * gram, gram]])
