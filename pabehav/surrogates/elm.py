"""Extreme learning machines: hidden neurons are searched for one at a time, and least squares gives the rest.

With Q an orthonormal basis of the weighted activations so far and R the residuals, a further neuron whose weighted
activations are h lowers the cost by

    gain(h) = |h'R|^2 / (|h|^2 - |Q'h|^2 + ridge^2)

(Chen, Cowan and Grant, "Orthogonal least squares learning algorithm for radial basis function networks", 1991).
ELM takes the best of a random draw (Huang and Chen, "Enhanced random search based incremental extreme learning
machine", 2008). In PSO-ELM that draw is the start of a swarm. No derivative is taken anywhere in this module.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import qr_delete

from pabehav.dataset import Array
from pabehav.surrogates import swarm
from pabehav.surrogates.network import Layer, Network, activations
from pabehav.surrogates.task import Task, read_out

PARTICLES = 25
MAX_NEURONS = 400
PRICE_DOUBLES_AT = 75  # neurons; a large network must gain more from another, or it would chase every ripple
PATIENCE = 8  # fruitless searches in a row that end the growth
NEARBY = np.append(0, np.geomspace(3e-4, 0.2, 16))  # how far particles start from a neuron that is searched again
SETTLED = 0.1  # of the gain that a further neuron must bring
LEAST_NOVELTY = 1e-13  # of |h|^2; less is rounding


class Search:
    """A hidden layer in the making. Each neuron is a particle's position, which `NeuronSpace` turns into weights."""

    def __init__(self, task: Task, iterations: int, rng: np.random.Generator, max_neurons: int = MAX_NEURONS) -> None:
        self.task, self.iterations, self.rng, self.max_neurons = task, iterations, rng, max_neurons
        self.space, self.span = NeuronSpace(task.inputs), _Span(task, max_neurons)
        self.positions: list[Array] = []
        self.costs: list[float] = []  # after each neuron that was added or searched again

    def grown(self) -> Layer:
        """Add neurons for as long as they gain more than they would on noise."""
        failures = 0
        while len(self.positions) < self.max_neurons and failures < PATIENCE:
            failures = 0 if self._add_best(self._draw()) else failures + 1
        return self.space.layer(np.array(self.positions))

    def improved(self, unseen: Task, rounds: int) -> Iterator[Network]:
        """The network once it is grown, then after each round of revisits, until a round changes next to nothing.

        A swarm finds neurons that cancel on the task's rows and not between them. So the `unseen` rows where a round
        leaves a spike join the task.
        """
        yield read_out(self.task, (self.grown(),)).network
        for _ in range(rounds):
            cost, neurons = self.costs[-1], len(self.positions)
            self._revisit()
            hidden = (self.grown(),)
            if wider := self.task.with_spikes(unseen, read_out(self.task, hidden).network):
                self.task, self.span = wider, _Span(wider, self.max_neurons)
                for position in self.positions:
                    self.span.add(self.space.layer(position[None]))
            yield read_out(self.task, hidden).network
            cost_changed = abs(cost - self.costs[-1]) > SETTLED * self.task.significant_gain
            if not (cost_changed or wider or len(self.positions) != neurons):
                return

    def _revisit(self) -> None:
        """Take out each neuron in turn and search for a better, given all the others. Drop it if none is needed."""
        for _ in range(len(self.positions)):
            old = self.positions.pop(0)
            self.span.remove_oldest()
            particles = self._draw()
            particles[: len(NEARBY)] = old + NEARBY[:, None] * self.rng.normal(size=(len(NEARBY), len(old)))
            self._add_best(particles.clip(0, 1))

    def _draw(self) -> Array:
        """Positions (particles, 2 x inputs) of random steepness, centred most often on the rows that fit worst."""
        cumulative = np.cumsum(self.span.misfit())
        rows = self.task.inputs[np.searchsorted(cumulative, cumulative[-1] * self.rng.random(PARTICLES))]
        centres = map(np.interp, rows.T, self.space.axes, self.space.ranks)
        return np.column_stack([*centres, self.rng.random(rows.shape)])

    def _add_best(self, particles: Array) -> bool:
        best = swarm.minimise(
            lambda each: -self.span.gains(self.space.layer(each)), particles, self.iterations, self.rng
        )
        neuron = self.space.layer(best[None])
        price = self.task.significant_gain * (1 + (len(self.positions) / PRICE_DOUBLES_AT) ** 2)
        if self.positions and self.span.gains(neuron)[0] < price:
            return False
        self.span.add(neuron)
        self.positions.append(best)
        self.costs.append(float(self.span.misfit().sum()))
        return True


class NeuronSpace:
    """Maps the unit cube to neurons: for each input, where the neuron switches and how steeply.

        neuron = tanh(sum of slope (x - centre)),    slope = sinh(steepness asinh(span / step)) / span

    `step` is that between the rows at the centre. So no neuron is steeper than the rows around it are close, and none
    alone can act unseen between two rows. Centres are placed by rank, so dense rows get more of them.
    """

    def __init__(self, inputs: Array) -> None:
        self.axes = [np.unique(column) for column in inputs.T]
        self.ranks = [np.linspace(0, 1, len(axis)) for axis in self.axes]
        self.steps = [np.gradient(axis) if len(axis) > 1 else [np.inf] for axis in self.axes]

    def layer(self, positions: Array) -> Layer:
        slopes, bias = [], np.zeros(len(positions))
        for index, (axis, ranks, steps) in enumerate(zip(self.axes, self.ranks, self.steps, strict=True)):
            rank, steepness = positions[:, index], positions[:, len(self.axes) + index]
            span = axis[-1] - axis[0] or 1.0
            # One neuron's sign is free, so only the later inputs need both signs.
            signed = 2 * steepness - 1 if index else steepness
            if len(self.axes) > 1 and not index:
                signed = signed**2  # favour neurons that hold for all frequencies
            slopes.append(np.sinh(signed * np.arcsinh(span / np.interp(rank, ranks, steps))) / span)
            bias -= slopes[-1] * np.interp(rank, ranks, axis)
        return Layer(np.array(slopes), bias)


class _Span:
    """The QR factors of a constant and the neurons so far, so that scoring one more needs no new solution.

    Below the task's rows each neuron has a row of its own, for the ridge on its output weights.
    """

    def __init__(self, task: Task, max_neurons: int) -> None:
        self.task, self.rows, self.size = task, len(task.inputs), 0
        self.basis = np.zeros((max_neurons + 1, self.rows + max_neurons + 1))  # Q'
        self.triangle = np.zeros((max_neurons + 1, max_neurons + 1))
        self.targets = np.pad(task.targets * task.weights, [(0, max_neurons + 1), (0, 0)])
        self.residuals = self.targets.copy()
        self.ridge_rows = np.arange(self.rows, len(self.targets))  # in use, oldest first; then the free ones
        self._extend(np.append(task.weights, np.zeros(max_neurons + 1)))

    def misfit(self) -> Array:
        """The squared residual of each row."""
        return np.sum(self.residuals[: self.rows] ** 2, axis=1)

    def gains(self, neurons: Layer) -> Array:
        """How far each neuron, added alone, would lower the cost."""
        columns = self._columns(neurons)
        lengths = np.einsum("nr,nr->n", columns, columns)
        known = np.sum((columns @ self.basis[: self.size, : self.rows].T) ** 2, axis=1)
        novelty = np.maximum(lengths - known, LEAST_NOVELTY * lengths) + self.task.ridge**2
        return np.sum((columns @ self.residuals[: self.rows]) ** 2, axis=1) / novelty

    def add(self, neuron: Layer) -> None:
        column = np.zeros(len(self.residuals))
        column[: self.rows] = self._columns(neuron)[0]
        column[self.ridge_rows[self.size - 1]] = self.task.ridge
        self._extend(column)

    def remove_oldest(self) -> None:
        factors = self.basis[: self.size].T, self.triangle[: self.size, : self.size]
        basis, triangle = qr_delete(*factors, 1, which="col", check_finite=False)
        self.size -= 1
        self.basis[: self.size], self.triangle[: self.size, : self.size] = basis.T, triangle
        self.residuals = self.targets - basis @ (basis.T @ self.targets)
        self.ridge_rows = np.roll(self.ridge_rows, -1)

    def _columns(self, neurons: Layer) -> Array:
        """h of each neuron, (neurons, rows)."""
        columns = activations((neurons,), self.task.inputs)[-1].T
        columns *= self.task.weights.T
        return columns

    def _extend(self, column: Array) -> None:
        basis, known = self.basis[: self.size], self.basis[: self.size] @ column
        new = column - known @ basis
        new -= (basis @ new) @ basis  # once leaves rounding errors as large as what is new in a neuron
        length = np.linalg.norm(new)
        self.basis[self.size] = direction = new / length
        self.triangle[: self.size + 1, self.size] = np.append(known, length)
        self.residuals -= np.outer(direction, direction @ self.residuals)
        self.size += 1
