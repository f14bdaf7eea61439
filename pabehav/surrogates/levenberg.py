"""Levenberg-Marquardt training of one or two hidden layers, with derivatives by back-propagation.

    (J'J + damping D) step = J'r

r holds the weighted residuals, J their derivatives by the hidden weights, and D what a step's length is measured in
(Hagan and Menhaj, "Training feedforward networks with the Marquardt algorithm", 1994). The output layer is solved
exactly at every step, and J is projected off what that layer can reach (Kaufman, "A variable projection method for
solving separable nonlinear least squares problems", 1975). That takes several times fewer steps than moving all the
weights alike. The weights are ordered by layer, then by neuron, with each neuron's bias last.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve

from pabehav.dataset import Array
from pabehav.surrogates.network import Layer, Network, with_ones
from pabehav.surrogates.task import Readout, Task, read_out

FIRST_DAMPING, MIN_DAMPING, MAX_DAMPING = 1e-2, 1e-9, 1e4
DAMPING_FALL, DAMPING_RISE = 3, 5  # after a step that helped, and one that did not
CONVERGED_STEPS, CONVERGED_FALL = 5, 0.01  # so many steps that together lower the cost by less than this fraction
MAX_CHANGE = 0.6  # of a neuron's signal, at any row, in one step
OVERHEAD_WEIGHTS = 150  # the rest of a step costs about as much as this many more weights
IDLE_DAMPING = 0.01  # a weight that has no effect is damped by this fraction of a typical one's damping
CANCELLING_DAMPING = 3e-5  # likewise, second-layer weights whose effects cancel


def converge(task: Task, unseen: Task, hidden: tuple[Layer, ...]) -> Iterator[tuple[Network, float]]:
    """The start, then each network that fits the task and the `unseen` rows better than any before, with that cost.

    It ends when training has converged or over-learns: when the last steps gained no more than following noise would,
    or lost on the unseen rows what they gained on the task. A spike at an unseen row is then trained away.
    """
    best = start = read_out(task, hidden)
    lowest = [np.inf] * CONVERGED_STEPS  # the least cost so far, step by step
    for state in chain([start], descend(task, start)):
        cost = (state.cost + np.sum(unseen.residuals(state.network) ** 2)) / 2
        if cost < lowest[-1]:
            best = state
            yield best.network, cost
        lowest.append(min(cost, lowest[-1]))
        least_fall = max(task.significant_gain, CONVERGED_FALL * max(lowest[-1], task.targets.size))
        if lowest[-1 - CONVERGED_STEPS] - lowest[-1] < least_fall:
            break
    if wider := task.with_spikes(unseen, best.network):  # once they are the task's own rows they cannot be spikes again
        yield from converge(wider, unseen, best.network.hidden)


def descend(task: Task, state: Readout) -> Iterator[Readout]:
    """Ever better networks, until no step helps."""
    damping = FIRST_DAMPING
    while damping < MAX_DAMPING:
        curvature, gradient, metric = _normal_equations(task, state)
        while damping < MAX_DAMPING:
            with suppress(np.linalg.LinAlgError):  # rounding outweighs the damping
                factors = cho_factor((curvature + damping * metric).T, lower=True, overwrite_a=True, check_finite=False)
                trial = read_out(task, _moved(state.network.hidden, cho_solve(factors, gradient, check_finite=False)))
                if trial.cost < state.cost and _is_near(trial, state):
                    state, damping = trial, max(damping / DAMPING_FALL, MIN_DAMPING)
                    yield state
                    break
            damping *= DAMPING_RISE


def _is_near(trial: Readout, state: Readout) -> bool:
    """Two layers start far off, where almost any step lowers the cost, even one that saturates neurons for good."""
    changes = (abs(new - old).max() for new, old in zip(trial.signals, state.signals, strict=True))
    return len(state.network.hidden) == 1 or max(changes) < MAX_CHANGE


def step_cost(task: Task, layer: Layer) -> float:
    """About how many multiplications one step takes, with one hidden layer."""
    weights = layer.weights.size + layer.bias.size
    return len(task.inputs) * (weights + OVERHEAD_WEIGHTS) ** 2 + weights**3


def _normal_equations(task: Task, state: Readout) -> tuple[Array, Array, Array]:
    """J'J, J'r and D.

    The last hidden layer acts on every output through the same columns, so its part of J'J is built once and
    scaled by the output weights, not once for each output.
    """
    output = state.network.output.weights  # (neurons, outputs)
    slopes = (1 - state.signals[-1] ** 2) * task.weights  # (rows, neurons)
    columns = _projected(_columns(slopes, state.signals[-2]), state.basis)
    per_weight = np.repeat(output, columns.shape[1] // len(output), axis=0)
    curvature = (columns.T @ columns) * (per_weight @ per_weight.T)
    gradient = np.sum((columns.T @ state.residuals) * per_weight, axis=1)
    if len(state.network.hidden) == 1:
        return curvature, gradient, _first_layer_metric(curvature)

    inputs, first, _ = state.signals
    second_weights, first_slopes = state.network.hidden[1].weights, 1 - first**2

    def back_propagated(mix: Array) -> Array:
        """The first layer's columns of J, for an output that is this mix of the second layer's neurons."""
        return _columns((second_weights @ (slopes * mix).T).T * first_slopes, inputs)

    first_curvature, first_gradient = np.zeros(()), np.zeros(())
    for mix, residual in zip(output.T, state.residuals.T, strict=True):
        first_columns = _projected(back_propagated(mix), state.basis)
        first_curvature = first_curvature + first_columns.T @ first_columns
        first_gradient = first_gradient + first_columns.T @ residual
    # Projecting one factor of a product is enough.
    by_neuron = zip(output @ output.T, np.hsplit(columns[: len(inputs)], len(output)), strict=True)
    cross = np.hstack([back_propagated(mix).T @ own_columns for mix, own_columns in by_neuron])
    metric = block_diag(
        _first_layer_metric(first_curvature), _second_layer_metric(with_ones(first) * task.weights, output)
    )
    return np.block([[first_curvature, cross], [cross.T, curvature]]), np.append(first_gradient, gradient), metric


def _first_layer_metric(curvature: Array) -> Array:
    """Marquardt's: the diagonal of J'J, kept clear of zero."""
    diagonal = curvature.diagonal()
    return np.diag(diagonal + IDLE_DAMPING * np.median(diagonal) + MIN_DAMPING * diagonal.max() + 1e-30)


def _second_layer_metric(signals: Array, output: Array) -> Array:
    """How far a step moves each neuron's sum, times that neuron's effect on the outputs.

    The first layer's signals are much alike, so damping each weight alone would forbid the differences between
    them that hold all the detail (Martens and Grosse, "Optimizing neural networks with Kronecker-factored
    approximate curvature", 2015).
    """
    overlaps, effects = signals.T @ signals, np.sum(output**2, axis=1)
    overlaps += CANCELLING_DAMPING * overlaps.diagonal().mean() * np.eye(len(overlaps))
    return np.kron(np.diag(effects + IDLE_DAMPING * effects.mean()), overlaps)


def _columns(deltas: Array, inputs: Array) -> Array:
    """A layer's columns of J, (rows, weights): each neuron's delta times each of its inputs."""
    by_weight = np.multiply(deltas.T[:, None], with_ones(inputs).T.copy(), order="C")  # (neurons, inputs + 1, rows)
    return by_weight.reshape(-1, len(inputs)).T


def _projected(columns: Array, basis: Array) -> Array:
    """The columns less what `basis` spans. They gain its rows for the ridge."""
    projected = (-columns.T @ basis[: len(columns)]) @ basis.T
    projected[:, : len(columns)] += columns.T
    return projected.T


def _moved(hidden: tuple[Layer, ...], step: Array) -> tuple[Layer, ...]:
    layers = []
    for layer in hidden:
        change, step = np.split(step, [layer.weights.size + layer.bias.size])
        change = change.reshape(layer.bias.size, -1).T
        layers.append(Layer(layer.weights + change[:-1], layer.bias + change[-1]))
    return tuple(layers)
