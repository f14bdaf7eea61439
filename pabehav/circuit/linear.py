"""The small-signal circuit: S(s, T) = D(T) + sum R(T) / (s - p), with stable poles that all temperatures share."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from pabehav import bands, tolerances
from pabehav.circuit.bounds import Bounds
from pabehav.circuit.sampling import circuit_bands, small_signal_grid
from pabehav.circuit.temperature import TemperatureBasis
from pabehav.dataset import S_INDEX, Array
from pabehav.progress import track
from pabehav.rational.bounded import OUT_OF_BAND_SLACK, Rational, Target, worst_error
from pabehav.rational.poles import basis, order_of
from pabehav.rational.search import Task, best_fit, cheapest, fit_on
from pabehav.surrogates import Model

INTERPOLATED_SLACK = 4.0
ISOLATION_IMPORTANCE = 0.3
MOST_ORDER_TO_SHARE = 48
# In tolerances:
TERM_PRICE = 0.002
NOTABLE_LOSS = 0.15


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
    in_band = bands.in_band(freq_hz, circuit_bands(model))
    s = model.s(freq_hz[:, None], temps.samples_c())
    gain_level = temps.fit_level(np.sqrt(np.mean(abs(s[in_band, :, 1, 0]) ** 2, axis=0)) + 1e-12, degree=2)
    reach_c = temps.reach_c
    bounds = Bounds(
        freq_hz,
        model.s(freq_hz[:, None], reach_c),
        temps.orthonormal(reach_c),
        reach_c == reach_c.clip(*model.temp_range_c),
    )
    slack = np.where(in_band, np.where(measured, 1.0, INTERPOLATED_SLACK), OUT_OF_BAND_SLACK)

    def target(values: Array, tolerance: Array | float, **zeros: bool) -> Target:
        whole = Target(freq_hz, values, temps.orthonormal(temps.samples_c()), tolerance * slack, in_band, **zeros)
        return _with_lowest_degree(whole)

    gain = s[..., 1, 0] / temps.level(gain_level, temps.samples_c())
    s21 = target(gain, _gain_tolerance(gain, in_band), zero_at_dc=freq_hz[0] > 0, zero_at_infinity=True)
    s12 = target(s[..., 0, 1], _isolation_tolerance(s, in_band))
    tasks = {
        "s21": Task(s21, bounds.gain(temps.level(gain_level, reach_c))),
        "s11": Task(target(s[..., 0, 0], tolerances.REFLECTION), bounds.reflection(0)),
        "s22": Task(target(s[..., 1, 1], tolerances.REFLECTION), bounds.reflection(1)),
        "s12": Task(s12, bounds.isolation(), ISOLATION_IMPORTANCE),
    }
    fits: dict[str, Rational] = {}
    for same_input in track([("s21", "s11"), ("s22", "s12")], "Fitting the circuit"):
        fits |= dict(zip(same_input, _own_or_shared_poles([tasks[name] for name in same_input]), strict=True))
    return _stabilised(LinearCircuit(temps, fits, gain_level), tasks["s12"], bounds)


def _gain_tolerance(gain: Array, in_band: Array) -> Array:
    """Relative, but a stop band or the bottom of a notch is not chased."""
    size = abs(gain)
    floor = np.where(in_band, 0, size[in_band].min())
    return tolerances.GAIN_RELATIVE * np.maximum(size.min(axis=1), np.maximum(floor, 1e-3 * size.max()))


def _isolation_tolerance(s: Array, in_band: Array) -> Array:
    """S12 acts through the loop gain, but should also look like itself where that alone would let it go."""
    size = abs(s[..., 0, 1]).max(axis=1)
    own_scale = 3 * np.maximum(size, 0.1 * size[in_band].max() + 1e-5)
    return np.minimum(tolerances.LOOP_GAIN / (abs(s[..., 1, 0]).max(axis=1) + 1e-9), own_scale)


def _with_lowest_degree(target: Target) -> Target:
    """Keep only the functions of temperature that earn their price."""

    def cost(kept: Array) -> float:
        left = abs(target.values - target.values @ kept @ kept.T).max(axis=1) / target.tolerance
        return left[target.judged].max() + TERM_PRICE * kept.shape[1] ** 2

    choices = [target.temp_basis[:, : terms + 1] for terms in range(target.temp_basis.shape[1])]
    return replace(target, temp_basis=min(choices, key=cost))


def _own_or_shared_poles(tasks: list[Task]) -> list[Rational]:
    """Clean data has the same poles in every S-parameter; measured data loses accuracy on shared ones."""
    own = [best_fit([task]) for task in tasks]
    order = sum(order_of(each.poles_hz) for each in own)
    if order <= MOST_ORDER_TO_SHARE and (shared := best_fit(tasks, order)).cost < sum(each.cost for each in own):
        return shared.fits
    return [each.fits[0] for each in own]


def _stabilised(circuit: LinearCircuit, s12: Task, bounds: Bounds) -> LinearCircuit:
    """Fit S12 again, last, so that the whole is as stable as its data."""
    poles_hz = np.concatenate([fit.poles_hz for name, fit in circuit.fits.items() if name != "s12"])
    free = circuit.fits["s12"]
    stability = bounds.stability(lambda grid_hz: circuit.s(grid_hz[:, None], circuit.temps.reach_c), poles_hz)
    task = replace(s12, bound=stability)
    best = fit_on(task, free.poles_hz)
    if best.error > worst_error(free, s12.target) + NOTABLE_LOSS:
        best = cheapest([best, best_fit([task])])
    return replace(circuit, fits=circuit.fits | {"s12": best.fits[0]})
