"""Noise as two correlated waves at the input: one joins the incident wave, one leaves toward the source.

Both are filtered from two white sources. Only their powers and their correlation matter, so the filters are fitted to
the noise figure from a spread of source impedances.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pabehav import tolerances
from pabehav.circuit.descent import DAMPING_FALL, DAMPING_RISE, FIRST_DAMPING
from pabehav.circuit.drift import DriftBasis
from pabehav.circuit.sampling import each_point, overlap, widened
from pabehav.dataset import Z0_OHM, Array, NoiseParameters
from pabehav.metrics import noise_figure_db
from pabehav.rational.poles import basis, root_spaced, spread
from pabehav.surrogates import Model

SOURCES = np.concatenate([[0, 0], 0.5 * np.exp(2j * np.pi * np.arange(5) / 5)])  # 50 ohm counts twice
GOAL_DB, CLOSE_ENOUGH_DB = tolerances.NOISE_FIGURE_DB / 8, tolerances.NOISE_FIGURE_DB / 2
RIDGE_DB = 1e-3
POINTS = 45
MOST_DEGREE = 3
MOST_STEPS, CONVERGED_FALL = 80, 1e-3
WORTHWHILE = 0.9  # of the error, for more states
MOST_RESONANCES, RESONANCE_DAMPING = 4, 0.15


@dataclass(frozen=True)
class NoiseCircuit:
    drift: DriftBasis
    poles_hz: Array
    residues: Array  # (wave, source, states + 1, terms of the drift); waves in units of the noise of 290 K

    def parameters(self, freq_hz: ArrayLike, temp_c: float, **others: float) -> NoiseParameters:
        temp_basis = self.drift.orthonormal({"temp_c": temp_c, **others})[: self.residues.shape[-1]]
        inward, outward = self.residues @ temp_basis @ basis(np.asarray(freq_hz), self.poles_hz).T
        power_in, power_out = np.sum(abs(inward) ** 2, axis=0), np.sum(abs(outward) ** 2, axis=0)
        cross = np.sum(inward * outward.conj(), axis=0)
        # (F - 1)(1 - |G|^2) = |inward + G outward|^2 = (Fmin - 1)(1 - |G|^2) + steepness |G - Gopt|^2
        total = power_in + power_out
        steepness = (total + np.sqrt(np.maximum(total**2 - 4 * abs(cross) ** 2, 0))) / 2 + 1e-30
        gamma_opt = -cross / steepness
        rn_ohm = steepness * abs(1 + gamma_opt) ** 2 * Z0_OHM / 4
        nfmin_db = 10 * np.log10(1 + steepness - power_out)
        return NoiseParameters(temp_c, np.asarray(freq_hz), nfmin_db, gamma_opt, rn_ohm, other_conditions=others)


def fit_noise(model: Model) -> NoiseCircuit:
    drift = DriftBasis.over(*model.axes)
    assert model.noise_range_hz is not None
    band_hz = widened(overlap(model.band_hz, model.noise_range_hz))
    freq_hz = np.union1d(root_spaced(band_hz, POINTS), np.geomspace(*band_hz, POINTS // 3))

    def figures_db(conditions: dict[str, Array]) -> Array:
        noises = (model.noise(freq_hz, **point) for point in each_point(conditions))
        return np.array([noise_figure_db(noise, SOURCES[:, None]) for noise in noises])

    terms = _needed_terms(drift, figures_db(drift.samples()))
    # The fit is iterative, so it takes no more samples than settle those terms.
    has_one_axis = drift.terms_up_to(1) <= 2
    samples = drift.samples(MOST_DEGREE + 2 if has_one_axis else max(sum(drift.exponents[terms - 1]), 1) + 1)
    temp_basis, wanted_db = drift.orthonormal(samples)[:, :terms], figures_db(samples)

    def fitted(poles_hz: Array) -> tuple[NoiseCircuit, Array]:
        residues, errors_db = _fit(basis(freq_hz, poles_hz), temp_basis, wanted_db)
        return NoiseCircuit(drift, poles_hz, residues), errors_db

    choices = map(fitted, _pole_choices(band_hz))
    best, best_db = next(choices)
    while best_db.max() > GOAL_DB and (choice := next(choices, None)):
        if choice[1].max() < WORTHWHILE * best_db.max():
            best, best_db = choice
        elif best_db.max() <= 3 * GOAL_DB:
            break
    # A resonance that is sharper than those poles gets a pair of its own, where the error is worst.
    latest, latest_db = best, best_db
    for _ in range(MOST_RESONANCES):
        if best_db.max() <= CLOSE_ENOUGH_DB:
            break
        latest, latest_db = fitted(np.r_[latest.poles_hz, freq_hz[latest_db.argmax()] * (1j - RESONANCE_DAMPING)])
        if latest_db.max() < WORTHWHILE * best_db.max():
            best, best_db = latest, latest_db
    return best


def _pole_choices(band_hz: tuple[float, float]) -> Iterator[Array]:
    """From few to many: pairs across the band, real poles for gentle skirts, then pairs at its edges for a filter's."""
    low_hz, high_hz = band_hz
    for paired, real in ((0, 0), (2, 0), (0, 2), (2, 2), (4, 3), (4, 6), (8, 6)):
        yield np.concatenate([spread(band_hz, paired), -np.geomspace(low_hz / 3, 3 * high_hz, real)])
    beyond_hz = (high_hz - low_hz) * np.array([0.04, 0.15])
    edges_hz = np.concatenate([1j * abs(low_hz - beyond_hz) - beyond_hz, 1j * (high_hz + beyond_hz) - beyond_hz])
    for paired in (4, 12):
        yield np.concatenate([spread(band_hz, paired), edges_hz])


def _needed_terms(drift: DriftBasis, figures_db: Array) -> int:
    temp_basis = drift.orthonormal(drift.samples())
    amplitude = np.sqrt(10 ** (figures_db.reshape(len(temp_basis), -1) / 10) - 1 + 1e-12)
    for terms in range(1, drift.terms_up_to(MOST_DEGREE) + 1):
        kept = temp_basis[:, :terms]
        fitted = kept @ kept.T @ amplitude
        if abs(10 * np.log10((1 + fitted**2) / (1 + amplitude**2))).max() <= GOAL_DB / 2:
            break
    return terms


def _fit(states: Array, temp_basis: Array, figures_db: Array) -> tuple[Array, Array]:
    """Residues, and their worst dB of error by frequency. `figures_db` is by (conditions, source, frequency).

    By Levenberg-Marquardt. Each row of the Jacobian is its conditions' terms times a row that has none, so the normal
    equations are formed for each set of conditions and then joined. scipy's solvers take minutes over two axes.
    """
    reach = np.stack([np.ones_like(SOURCES), SOURCES], axis=1) / np.sqrt(1 - abs(SOURCES[:, None]) ** 2)
    design = np.einsum("gw,fn->gfwn", reach, states).reshape(SOURCES.size * len(states), -1)
    wanted_db = figures_db.reshape(len(temp_basis), -1)
    size = np.sqrt(np.mean(10 ** (figures_db / 10) - 1) + 1e-9) / abs(temp_basis[0, 0])
    ridge = RIDGE_DB / size

    def tried(weights: Array) -> tuple[float, Array, Array]:
        """For weights (terms, white sources, waves * states): the cost, the errors, and their slopes by the waves."""
        waves = np.tensordot(temp_basis, weights, 1) @ design.T
        factor = 1 + np.sum(abs(waves) ** 2, axis=1)
        errors_db = 10 * np.log10(factor) - wanted_db
        slopes = 20 / np.log(10) * waves.conj() / factor[:, None]
        return np.sum(errors_db**2) + ridge**2 * np.sum(weights**2), errors_db, slopes

    # Start from two uncorrelated flat waves, nudged off the saddle where the states have no effect.
    start = 0.02 * size * np.random.default_rng(0).standard_normal((temp_basis.shape[1], 2, 2, states.shape[1]))
    start[0, ..., -1] += size * np.eye(2)
    weights, damping = start.reshape(len(start), 2, -1), FIRST_DAMPING
    cost, errors_db, slopes = tried(weights)
    for _ in range(MOST_STEPS):
        rows = (slopes.mT[..., None] * design[:, None]).real.reshape(*errors_db.shape, -1)
        pairs = temp_basis[:, :, None] * temp_basis[:, None]
        gram = np.tensordot(pairs, rows.mT @ rows, (0, 0)).swapaxes(1, 2).reshape(weights.size, -1)
        gradient = (temp_basis.T @ (errors_db[:, None] @ rows)[:, 0]).ravel() + ridge**2 * weights.ravel()
        gram[np.diag_indices_from(gram)] += ridge**2 + damping * gram.diagonal().mean()
        moved = weights - np.linalg.solve(gram, gradient).reshape(weights.shape)
        if (trial := tried(moved))[0] >= cost:
            damping *= DAMPING_RISE
            continue
        has_converged = trial[0] > (1 - CONVERGED_FALL) * cost
        weights, damping, (cost, errors_db, slopes) = moved, damping / DAMPING_FALL, trial
        if has_converged:
            break
    return weights.reshape(start.shape).transpose(2, 1, 3, 0), abs(errors_db).reshape(-1, len(states)).max(axis=0)
