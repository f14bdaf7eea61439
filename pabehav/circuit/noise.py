"""Noise as two correlated waves at the input: one joins the incident wave, one leaves toward the source.

Both are filtered from two white sources. Only their powers and their correlation matter, so the filters are fitted to
the noise figure from a spread of source impedances.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import least_squares

from pabehav import tolerances
from pabehav.circuit.drift import DriftBasis
from pabehav.circuit.sampling import each_point, overlap, widened
from pabehav.dataset import Z0_OHM, Array, NoiseParameters
from pabehav.metrics import noise_figure_db
from pabehav.rational.poles import basis, root_spaced, spread
from pabehav.surrogates import Model

SOURCES = np.concatenate([[0, 0], 0.5 * np.exp(2j * np.pi * np.arange(5) / 5)])  # 50 ohm counts twice
GOAL_DB = tolerances.NOISE_FIGURE_DB / 8
RIDGE_DB = 1e-3
POINTS = 45
MOST_DEGREE = 3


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
    best_db, best = np.inf, None
    for poles_hz in _pole_choices(band_hz):
        residues, error_db = _fit(basis(freq_hz, poles_hz), temp_basis, wanted_db)
        if better := error_db < 0.9 * best_db:
            best_db, best = error_db, NoiseCircuit(drift, poles_hz, residues)
        if best_db <= (1 if better else 3) * GOAL_DB:
            break
    assert best is not None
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


def _fit(states: Array, temp_basis: Array, figures_db: Array) -> tuple[Array, float]:
    """Residues and their worst error in dB. `figures_db` is by (temperature, source impedance, frequency)."""
    reach = np.stack([np.ones_like(SOURCES), SOURCES], axis=1) / np.sqrt(1 - abs(SOURCES[:, None]) ** 2)
    design = np.einsum("gw,fn,tk->tgfwnk", reach, states, temp_basis).reshape(figures_db.size, -1)
    size = np.sqrt(np.mean(10 ** (figures_db / 10) - 1) + 1e-9) / abs(temp_basis[0, 0])
    ridge = RIDGE_DB / size

    def factor(weights: Array) -> tuple[Array, Array]:
        waves = design @ weights.reshape(2, -1).T
        return 1 + np.sum(abs(waves) ** 2, axis=1), waves

    def residuals(weights: Array) -> Array:
        return np.concatenate([10 * np.log10(factor(weights)[0]) - figures_db.ravel(), ridge * weights])

    def jacobian(weights: Array) -> Array:
        total, waves = factor(weights)
        slopes = (20 / np.log(10) * waves.conj() / total[:, None])[:, :, None] * design[:, None, :]
        return np.vstack([slopes.real.reshape(len(total), -1), ridge * np.eye(weights.size)])

    # Start from two uncorrelated flat waves, nudged off the saddle where the states have no effect.
    start = 0.02 * size * np.random.default_rng(0).standard_normal((2, 2, states.shape[1], temp_basis.shape[1]))
    start[..., -1, 0] += size * np.eye(2)
    result = least_squares(residuals, start.ravel(), jacobian, max_nfev=80, ftol=1e-3)
    return result.x.reshape(start.shape).swapaxes(0, 1), float(abs(result.fun[: figures_db.size]).max())
