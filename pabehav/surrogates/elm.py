"""Extreme learning machines that grow a neuron at a time, for as long as the data supports another.

Each neuron is the best of a random draw (ELM), or of a swarm that starts from that draw (PSO-ELM).
"""

import numpy as np

from pabehav.dataset import Array
from pabehav.surrogates import swarm
from pabehav.surrogates.network import Layer, activations
from pabehav.surrogates.task import Task

PARTICLES = 25
MAX_NEURONS = 400
PRICE_DOUBLES_AT = 75  # neurons; a large network must gain more from another, or it would chase every ripple
PATIENCE = 8  # fruitless searches in a row that end the growth


def grow(
    task: Task, swarm_iterations: int, rng: np.random.Generator, max_neurons: int = MAX_NEURONS
) -> tuple[Layer, list[float]]:
    """A hidden layer, its neurons in the order found, and the cost after each."""
    space, span = _NeuronSpace(task.inputs), _Span(task, max_neurons)
    found: list[Array] = []
    costs: list[float] = []
    failures = 0
    while len(found) < max_neurons and failures < PATIENCE:
        start = space.draw(span.misfit(), rng)
        best = swarm.minimise(lambda places: -span.gains(space.layer(places)), start, swarm_iterations, rng)
        neuron = space.layer(best[None])
        if found and span.gains(neuron)[0] < task.significant_gain * (1 + (len(found) / PRICE_DOUBLES_AT) ** 2):
            failures += 1
            continue
        span.add(neuron)
        found.append(best)
        costs.append(float(span.misfit().sum()))
        failures = 0
    return space.layer(np.array(found)), costs


class _NeuronSpace:
    """Maps the unit cube to neurons: for each input, where the neuron switches and how steeply.

    No neuron is steeper than the rows around it are close, so none can act unseen between two rows.
    """

    def __init__(self, inputs: Array) -> None:
        self.axes = [np.unique(column) for column in inputs.T]
        self.ranks = [np.linspace(0, 1, len(axis)) for axis in self.axes]
        self.steps = [np.gradient(axis) if len(axis) > 1 else [np.inf] for axis in self.axes]
        self.row_places = np.column_stack(list(map(np.interp, inputs.T, self.axes, self.ranks)))

    def draw(self, misfit: Array, rng: np.random.Generator) -> Array:
        """Places of random steepness, most often where the misfit is."""
        shares = np.cumsum(misfit)
        centres = self.row_places[np.searchsorted(shares, shares[-1] * rng.random(PARTICLES))]
        return np.hstack([centres, rng.random(centres.shape)])

    def layer(self, places: Array) -> Layer:
        slopes, bias = [], np.zeros(len(places))
        for index, (axis, ranks, steps) in enumerate(zip(self.axes, self.ranks, self.steps, strict=True)):
            rank, steepness = places[:, index], places[:, len(self.axes) + index]
            span = axis[-1] - axis[0] or 1.0
            # One neuron's sign is free, so only the later inputs need both signs.
            signed = 2 * steepness - 1 if index else steepness
            if len(self.axes) > 1 and not index:
                signed = signed**2  # favour neurons that hold for all frequencies
            slopes.append(np.sinh(signed * np.arcsinh(span / np.interp(rank, ranks, steps))) / span)
            bias -= slopes[-1] * np.interp(rank, ranks, axis)
        return Layer(np.array(slopes), bias)


class _Span:
    """What the neurons so far can reach, kept orthonormal so that scoring one more needs no new solution."""

    def __init__(self, task: Task, max_neurons: int) -> None:
        self.task = task
        self.rows = len(task.inputs)
        self.size = 0
        # Each neuron has a further row, for the ridge on its output weights.
        self.basis = np.zeros((max_neurons + 1, self.rows + max_neurons))
        self.residuals = np.vstack([task.targets * task.weights, np.zeros((max_neurons, task.targets.shape[1]))])
        self._extend(np.append(task.weights, np.zeros(max_neurons)))

    def misfit(self) -> Array:
        residuals = self.residuals[: self.rows]
        return np.einsum("rk,rk->r", residuals, residuals)

    def gains(self, neurons: Layer) -> Array:
        """How far each neuron, added alone, would lower the cost."""
        columns = self._columns(neurons)
        lengths = np.einsum("nr,nr->n", columns, columns)
        known = np.sum((columns @ self.basis[: self.size, : self.rows].T) ** 2, axis=1)
        novelty = np.maximum(lengths - known, 1e-13 * lengths) + self.task.ridge**2
        return np.sum((columns @ self.residuals[: self.rows]) ** 2, axis=1) / novelty

    def add(self, neuron: Layer) -> None:
        column = np.zeros(len(self.residuals))
        column[: self.rows] = self._columns(neuron)[0]
        column[self.rows + self.size - 1] = self.task.ridge
        self._extend(column)

    def _columns(self, neurons: Layer) -> Array:
        columns = activations((neurons,), self.task.inputs)[-1].T
        columns *= self.task.weights.T
        return columns

    def _extend(self, column: Array) -> None:
        basis = self.basis[: self.size]
        for _ in range(2):  # once leaves rounding errors as large as what is new in a neuron
            column = column - (basis @ column) @ basis
        self.basis[self.size] = direction = column / np.linalg.norm(column)
        self.residuals -= np.outer(direction, direction @ self.residuals)
        self.size += 1
