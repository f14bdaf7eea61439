"""The small-signal circuit: S(s, T) = D(T) + sum R(T) / (s - p), with stable poles that all temperatures share."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from pabehav import tolerances
from pabehav.circuit.bounds import Bounds
from pabehav.circuit.sampling import inside, small_signal_grid, widened
from pabehav.circuit.temperature import TemperatureBasis
from pabehav.dataset import S_INDEX, Array
from pabehav.progress import track
from pabehav.rational.bounded import OUT_OF_BAND_SLACK, Rational, Target, worst_error
from pabehav.rational.poles import basis, order_of
from pabehav.rational.search import Task, fit_on, smallest_fit
from pabehav.surrogates import Model

# Goals, as shares of the validator's limits. Following a model much more closely than it follows the data buys nothing.
CLOSEST_GOAL = 0.015
LOOSEST_GOAL = 0.12
INTERPOLATED_SLACK = 4.0
MOST_SHARED_ORDER = 24


@dataclass(frozen=True)
class LinearCircuit:
    temps: TemperatureBasis
    fits: dict[str, Rational]  # by S-parameter
    gain_level: Array  # S21 is its fit times this level, which carries most of the drift

    def s(self, freq_hz: ArrayLike, temp_c: ArrayLike) -> Array:
        """Arguments broadcast; shape (..., 2, 2)."""
        temp_basis = self.temps.orthonormal(temp_c)
        s = np.zeros((*np.broadcast_shapes(np.shape(freq_hz), np.shape(temp_c)), 2, 2), complex)
        for name, fit in self.fits.items():
            by_term = basis(np.asarray(freq_hz), fit.poles_hz) @ fit.residues
            s[(..., *S_INDEX[name])] = np.sum(by_term * temp_basis[..., : by_term.shape[-1]], axis=-1)
        s[..., 1, 0] *= self.temps.level(self.gain_level, temp_c)
        return s


def fit_linear(model: Model) -> LinearCircuit:
    temps = TemperatureBasis(model.temp_range_c)
    freq_hz, measured = small_signal_grid(model)
    in_band = inside(freq_hz, widened(model.band_hz))
    s = model.s(freq_hz[:, None], temps.samples_c())
    gain_level = temps.fit_level(np.sqrt(np.mean(abs(s[in_band, :, 1, 0]) ** 2, axis=0)) + 1e-12, degree=2)
    reach_c = temps.reach_c
    bounds = Bounds(
        freq_hz, model.s(freq_hz[:, None], reach_c), temps.orthonormal(reach_c), inside(reach_c, model.temp_range_c)
    )
    level = temps.level(gain_level, temps.samples_c())
    slack = np.where(in_band, np.where(measured, 1.0, INTERPOLATED_SLACK), OUT_OF_BAND_SLACK)
    goals = _goals(model)

    def target(name: str, values: Array, tolerance: Array | float, **zeros: bool) -> Target:
        whole = Target(freq_hz, values, temps.orthonormal(temps.samples_c()), tolerance * slack, in_band, **zeros)
        return _with_lowest_degree(whole, goals[name])

    gain, gain_size = s[..., 1, 0] / level, abs(s[..., 1, 0] / level)
    # Relative error, but a notch or a stop band far below the pass band is not chased.
    gain_scale = np.maximum(gain_size.min(axis=1), np.where(in_band, 1e-4 * gain_size.max(), gain_size[in_band].min()))
    s21 = target("s21", gain, tolerances.GAIN_RELATIVE * gain_scale, zero_at_dc=freq_hz[0] > 0, zero_at_infinity=True)
    s12 = target("s12", s[..., 0, 1], tolerances.LOOP_GAIN / np.maximum(abs(s[..., 1, 0]).max(axis=1), 1))
    tasks = {
        "s21": Task(s21, bounds.transmission(bounds.s[..., 1, 0] / temps.level(gain_level, reach_c)), goals["s21"]),
        "s11": Task(target("s11", s[..., 0, 0], tolerances.REFLECTION), bounds.reflection(0), goals["s11"]),
        "s22": Task(target("s22", s[..., 1, 1], tolerances.REFLECTION), bounds.reflection(1), goals["s22"]),
        "s12": Task(s12, bounds.transmission(np.maximum(abs(bounds.s[..., 0, 1]), s12.tolerance.min())), goals["s12"]),
    }
    fits = {name: smallest_fit([task]).fits[0] for name, task in track(tasks.items(), "Fitting the circuit")}
    for same_input in (("s21", "s11"), ("s22", "s12")):
        fits |= _sharing_states({name: (tasks[name], fits[name]) for name in same_input})
    return _stabilised(LinearCircuit(temps, fits, gain_level), tasks["s12"], bounds)


def _goals(model: Model) -> dict[str, float]:
    worst = dict.fromkeys(S_INDEX, 0.0)
    for block in model.data.delayed(model.port_delay_s).sparams:
        block = block.take(inside(block.freq_hz, model.band_hz))
        s = model.s(block.freq_hz, block.temp_c)
        for name, share in tolerances.shares(s if block.has_phase else abs(s), block.s).items():
            worst[name] = np.nanmax(share, initial=worst[name])
    return {name: float(np.clip(0.3 * share, CLOSEST_GOAL, LOOSEST_GOAL)) for name, share in worst.items()}


def _with_lowest_degree(target: Target, goal: float) -> Target:
    """Keep only as many functions of temperature as the traces need."""
    for terms in range(1, target.temp_basis.shape[1] + 1):
        kept = target.temp_basis[:, :terms]
        left = abs(target.values - target.values @ kept @ kept.T).max(axis=1) / target.tolerance
        if left[target.judged].max() <= goal / 2:
            break
    return replace(target, temp_basis=kept)


def _sharing_states(separate: dict[str, tuple[Task, Rational]]) -> dict[str, Rational]:
    """Clean data has the same poles in every S-parameter; measured data loses accuracy on shared ones."""
    order = sum(order_of(fit.poles_hz) for _, fit in separate.values())
    tasks = [replace(task, goal=max(task.goal, worst_error(fit, task.target))) for task, fit in separate.values()]
    if order > 2 * MOST_SHARED_ORDER:
        return {}
    shared = smallest_fit(tasks, max_order=order - 1)
    if shared.shortfall > 1 or order_of(shared.poles_hz) >= order:
        return {}
    return dict(zip(separate, shared.fits, strict=True))


def _stabilised(circuit: LinearCircuit, s12: Task, bounds: Bounds) -> LinearCircuit:
    """Fit S12 again, last, so that the whole is as stable as its data."""
    poles_hz = np.concatenate([fit.poles_hz for name, fit in circuit.fits.items() if name != "s12"])
    free = circuit.fits["s12"]
    task = Task(
        s12.target,
        bounds.stability(lambda grid_hz: circuit.s(grid_hz[:, None], circuit.temps.reach_c), poles_hz),
        max(2 * s12.goal, 1.1 * worst_error(free, s12.target)),
    )
    best = fit_on(task, free.poles_hz)
    if best.shortfall > 1:
        best = min(best, smallest_fit([task]), key=lambda candidate: candidate.shortfall)
    return replace(circuit, fits=circuit.fits | {"s12": best.fits[0]})
