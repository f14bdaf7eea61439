"""Trains a network of filters and static neurons on sines, by Levenberg-Marquardt.

A curve is a set of points at one frequency and one set of conditions. On it each filter is one complex number, the sum
of the filter's real weights times the curve's features. So each curve's normal equations are formed in those few
numbers and then carried over to the weights, which is far cheaper than forming them from every point:

    N[m a, n b] = sum_curves,i,j  A[i m, j n] F[i, a] F'[j, b]        i, j: real or imaginary part; m, n: neurons
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from pabehav.circuit.describing import Sines, activation
from pabehav.dataset import Array

Weights = dict[str, Array]  # by bank: (neurons, features)

# An error r, in tolerances, costs r^2 (SMALL^2 + r^2) / (1 + (r / LARGE)^2). The fourth power between the two leads
# towards the minimax fit, and the square beyond keeps a point that cannot be met from spoiling the rest.
SMALL, LARGE = 0.4, 2.0
FIRST_DAMPING, LEAST_DAMPING, MOST_DAMPING = 1e-2, 1e-7, 1e3
DAMPING_FALL, DAMPING_RISE = 4, 5  # after a step that helped, and one that did not
OUTPUT_DAMPING = 1e-3  # of the hidden layer's: the outputs are linear in their weights


@dataclass(frozen=True, eq=False)
class Aim:
    """One harmonic of one output, at the first curves and some of their points. Its errors, in tolerances, are

    Re(scale (fixed + sum_m filter_m F_n(z_m) - wanted)),    for each scale
    """

    bank: str  # of the output's filters
    features: Array  # (curves, features), complex
    harmonic: int
    points: slice
    wanted: Array  # (curves, points)
    scales: Array  # (curves, scales, points); or, with `mix`, rows in place of points
    judged: Array  # (curves, points): how much each error counts when networks are compared
    fixed: Array | float = 0.0
    importance: Array | float = 1.0  # (curves, 1, points)
    mix: Array | None = None  # (curves, rows, points): errors are those of these sums over the points
    magnitude_only: bool = False

    def errors(self, value: Array) -> Array:
        value = abs(value) if self.magnitude_only else value
        return self._scaled((value - self.wanted)[..., None])[..., 0]

    def slopes(self, value: Array, changes: Array) -> Array:
        """Of `errors`, from those of the value (curves, points, n); shape (curves, scales, points, n)."""
        if self.magnitude_only:
            changes = (changes * np.exp(-1j * np.angle(value))[..., None]).real
        return self._scaled(changes)

    def _scaled(self, values: Array) -> Array:
        if self.mix is not None:
            values = self.mix @ values.real + 1j * (self.mix @ values.imag)
        return (self.scales[..., None] * values[:, None]).real


@dataclass(frozen=True, eq=False)
class Problem:
    inputs: Mapping[str, tuple[Array, Array]]  # by hidden bank: features (curves, features), signal (curves, points)
    sizes: Array  # (neurons,): z_m = size_m * sum_banks filter_m signal
    aims: Sequence[Aim]
    ridges: Mapping[str, float]  # by bank


class Trial:
    """A set of weights, and how well they do."""

    def __init__(self, problem: Problem, weights: Weights) -> None:
        self.problem, self.weights = problem, weights
        self._sines: dict[tuple[int, int, int], Sines] = {}
        self._neurons: dict[tuple[Sines, int], Array] = {}
        self.values = [aim.fixed + (self._outputs(aim) @ self._filters(aim).mT)[..., 0] for aim in problem.aims]
        self.errors = [aim.errors(value) for aim, value in zip(problem.aims, self.values, strict=True)]
        pairs = zip(problem.aims, self.errors, strict=True)
        self.cost = sum(np.sum((aim.importance * _stretched(errors)[0]) ** 2) for aim, errors in pairs)
        self.cost += sum(problem.ridges[bank] ** 2 * np.sum(own**2) for bank, own in weights.items())

    @cached_property
    def _z(self) -> Array:
        """(curves, points, neurons)"""
        sized = {bank: self.weights[bank].T * self.problem.sizes for bank in self.problem.inputs}
        parts = (
            signal[..., None] * (features @ sized[bank])[:, None]
            for bank, (features, signal) in self.problem.inputs.items()
        )
        return sum(parts, np.zeros(()))

    def _sines_at(self, aim: Aim) -> Sines:
        place = len(aim.features), aim.points.start, aim.points.stop
        if place not in self._sines:
            self._sines[place] = Sines(self._z[: len(aim.features), aim.points])
        return self._sines[place]

    def _outputs(self, aim: Aim) -> Array:
        if (key := (self._sines_at(aim), aim.harmonic)) not in self._neurons:
            self._neurons[key] = key[0].harmonic(activation(aim.harmonic), aim.harmonic)
        return self._neurons[key]

    def _filters(self, aim: Aim) -> Array:
        return (aim.features @ self.weights[aim.bank].T)[:, None]

    def normal_equations(self, banks: Sequence[str], squares_only: bool = False) -> tuple[Array, Array]:
        """J'J (its upper triangle) and J'r, in the weights of these banks, in order."""
        ends = np.cumsum([self.weights[bank].size for bank in banks])
        spans = {bank: slice(end - self.weights[bank].size, end) for bank, end in zip(banks, ends, strict=True)}
        ridge = np.concatenate([np.full(self.weights[bank].size, self.problem.ridges[bank] ** 2) for bank in banks])
        gram, gradient = np.diag(ridge), ridge * np.concatenate([self.weights[bank].ravel() for bank in banks])
        for aim, value, errors in zip(self.problem.aims, self.values, self.errors, strict=True):
            residuals, stretch = (errors, np.ones_like(errors)) if squares_only else _stretched(errors)
            residuals = (aim.importance * residuals).reshape(len(errors), 1, -1)
            rows, parts = {}, {}
            for bank, features, changes in self._changes(aim, banks):
                slopes = aim.slopes(value, changes) * (aim.importance * stretch)[..., None]
                rows[bank] = slopes.reshape(len(errors), -1, changes.shape[-1])
                parts[bank] = np.stack([features.real, features.imag], axis=1)
                by_neuron = (residuals @ rows[bank]).reshape(2 * len(errors), -1)
                gradient[spans[bank]] += (by_neuron.T @ parts[bank].reshape(len(by_neuron), -1)).ravel()
            for first, second in combinations_with_replacement(rows, 2):
                gram[spans[first], spans[second]] += _joined(rows[first].mT @ rows[second], parts[first], parts[second])
        return gram, gradient

    def _changes(self, aim: Aim, banks: Sequence[str]) -> Iterator[tuple[str, Array, Array]]:
        """By bank, how the value moves with the real and then the imaginary part of each neuron's filter."""
        if hidden := [bank for bank in banks if bank in self.problem.inputs]:
            filters = self._filters(aim) * self.problem.sizes
            by_real, by_imag = (
                filters * each for each in self._sines_at(aim).slopes(activation(aim.harmonic), aim.harmonic)
            )
            for bank in hidden:
                features, signal = (each[: len(aim.features)] for each in self.problem.inputs[bank])
                real, imag = signal.real[:, aim.points, None], signal.imag[:, aim.points, None]
                yield bank, features, np.dstack([by_real * real + by_imag * imag, by_imag * real - by_real * imag])
        outputs = self._outputs(aim)
        yield aim.bank, aim.features, np.dstack([outputs, 1j * outputs])

    def stepped(self, banks: Sequence[str], step: Array) -> "Trial":
        steps = np.split(step, np.cumsum([self.weights[bank].size for bank in banks])[:-1])
        moved = {
            bank: self.weights[bank] - own.reshape(self.weights[bank].shape)
            for bank, own in zip(banks, steps, strict=True)
        }
        return Trial(self.problem, self.weights | moved)


def with_best_outputs(trial: Trial) -> Trial:
    """With the output weights of least squares, as in an ELM."""
    banks = [bank for bank in trial.weights if bank not in trial.problem.inputs]
    gram, gradient = trial.normal_equations(banks, squares_only=True)
    return trial.stepped(banks, cho_solve(cho_factor(gram), gradient))


def descend(trial: Trial) -> Iterator[Trial]:
    """Ever better weights, until no step helps."""
    hidden = trial.problem.inputs
    banks = sorted(trial.weights, key=lambda bank: bank not in hidden)
    shares = [np.full(trial.weights[bank].size, 1.0 if bank in hidden else OUTPUT_DAMPING) for bank in banks]
    damping = FIRST_DAMPING
    while damping < MOST_DAMPING:
        gram, gradient = trial.normal_equations(banks)
        metric = np.concatenate(shares) * (gram.diagonal() + gram.diagonal()[: len(shares[0])].mean() / 10)
        while damping < MOST_DAMPING:
            with suppress(np.linalg.LinAlgError):  # rounding outweighs the damping
                factors = cho_factor(gram + np.diag(damping * metric), overwrite_a=True, check_finite=False)
                moved = trial.stepped(banks, cho_solve(factors, gradient, check_finite=False))
                if moved.cost < trial.cost:
                    trial, damping = moved, max(damping / DAMPING_FALL, LEAST_DAMPING)
                    yield trial
                    break
            damping *= DAMPING_RISE


def _stretched(errors: Array) -> tuple[Array, Array]:
    """The signed root of each error's cost, and its slope."""
    squared = errors * errors
    rise, fall = SMALL**2 + squared, 1 + squared / LARGE**2
    factor = np.sqrt(rise / fall)
    return errors * factor, factor * (1 + squared / rise - squared / LARGE**2 / fall)


def _joined(local: Array, first: Array, second: Array) -> Array:
    """N from A (curves, 2 neurons, 2 neurons) and the parts F and F' (curves, 2, features)."""
    curves, neurons = len(local), local.shape[-1] // 2
    # Over j first, one curve at a time; then over the curves and i together.
    half = local.reshape(curves, 2 * neurons, 2, neurons).swapaxes(2, 3).reshape(curves, -1, 2) @ second
    whole = first.reshape(2 * curves, -1).T @ half.reshape(2 * curves, -1)
    return whole.reshape(first.shape[-1], neurons, -1).swapaxes(0, 1).reshape(neurons * first.shape[-1], -1)
