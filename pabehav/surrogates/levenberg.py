"""Levenberg-Marquardt training of one or two hidden layers.

The output layer is solved exactly at every step, and the Jacobian is projected off what that layer can reach
(variable projection, in Kaufman's form). That takes several times fewer steps than moving all the weights alike.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from pabehav.dataset import Array
from pabehav.surrogates.network import Layer, with_ones
from pabehav.surrogates.task import Readout, Task, read_out

FIRST_DAMPING, MIN_DAMPING, MAX_DAMPING = 1e-2, 1e-9, 1e4


def descend(task: Task, state: Readout) -> Iterator[Readout]:
    """Ever better networks, until no step helps."""
    damping = FIRST_DAMPING
    while damping < MAX_DAMPING:
        curvature, gradient = _normal_equations(task, state)
        diagonal = curvature.diagonal()
        scale = np.diag(diagonal + 0.01 * np.median(diagonal) + 1e-9 * diagonal.max() + 1e-30)
        while damping < MAX_DAMPING:
            step = cho_solve(cho_factor(curvature + damping * scale, check_finite=False), gradient, check_finite=False)
            trial = read_out(task, _moved(state.network.hidden, step))
            if trial.cost < state.cost:
                state, damping = trial, max(damping / 3, MIN_DAMPING)
                yield state
                break
            damping *= 5


def step_cost(task: Task, hidden: tuple[Layer, ...]) -> float:
    """About how many multiplications one step takes."""
    weights = sum(layer.weights.size + layer.bias.size for layer in hidden)
    return len(task.inputs) * (weights + 150) ** 2 + weights**3


def _normal_equations(task: Task, state: Readout) -> tuple[Array, Array]:
    """J'J and J'r by back-propagation, with each neuron's weights and bias side by side.

    The last hidden layer acts on every output through the same columns, so its part of J'J is built once and
    scaled by the output weights, not once for each output.
    """
    output = state.network.output.weights
    slopes = (1 - state.signals[-1] ** 2) * task.weights
    columns = _columns(slopes, state.signals[-2], state.basis)
    per_neuron = np.repeat(output, columns.shape[1] // len(output), axis=0)
    curvature = (columns.T @ columns) * (per_neuron @ per_neuron.T)
    gradient = np.sum((columns.T @ state.residuals) * per_neuron, axis=1)
    if len(state.network.hidden) == 1:
        return curvature, gradient

    inputs, first, _ = state.signals
    second_weights, first_slopes = state.network.hidden[1].weights, 1 - first**2
    first_curvature, first_gradient, cross = 0.0, 0.0, 0.0
    for index, residual in enumerate(state.residuals.T):
        deltas = ((slopes * output[:, index]) @ second_weights.T) * first_slopes
        first_columns = _columns(deltas, inputs, state.basis)
        first_curvature += first_columns.T @ first_columns
        first_gradient += first_columns.T @ residual
        cross += (first_columns.T @ columns) * per_neuron[:, index]
    return np.block([[first_curvature, cross], [np.transpose(cross), curvature]]), np.append(first_gradient, gradient)


def _columns(deltas: Array, inputs: Array, basis: Array) -> Array:
    columns = np.einsum("rn,ri->rni", deltas, with_ones(inputs)).reshape(len(inputs), -1)
    projected = basis @ (-basis[: len(columns)].T @ columns)
    projected[: len(columns)] += columns
    return projected


def _moved(hidden: tuple[Layer, ...], step: Array) -> tuple[Layer, ...]:
    layers = []
    for layer in hidden:
        change, step = np.split(step, [layer.weights.size + layer.bias.size])
        change = change.reshape(layer.bias.size, -1).T
        layers.append(Layer(layer.weights + change[:-1], layer.bias + change[-1]))
    return tuple(layers)
