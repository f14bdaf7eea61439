"""A weighted least-squares problem for a network, and the output layer that solves it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import qr, solve_triangular
from scipy.special import chdtri

from pabehav.dataset import Array
from pabehav.surrogates.network import Layer, Network, activations, with_ones

# An output weight of this many times the signal costs as much as one row that is off by its tolerance.
# That keeps pairs of huge, cancelling neurons from hiding a spike between two rows.
LARGE_WEIGHT = 10.0


@dataclass(frozen=True, eq=False)
class Task:
    """Weights are set so that a weighted residual of 1 is what noise and tolerance allow."""

    inputs: Array  # (rows, inputs)
    targets: Array  # (rows, outputs)
    weights: Array  # (rows, 1)

    @cached_property
    def ridge(self) -> float:
        return 1 / (LARGE_WEIGHT * max(float(self.targets.std(axis=0).max()), 1.0))

    @cached_property
    def significant_gain(self) -> float:
        """The fall in cost that the best of many neurons would reach on noise alone."""
        rows, outputs = self.targets.shape
        return float(chdtri(outputs, 1 / max(rows / 4, 20)))

    def residuals(self, network: Network) -> Array:
        return (self.targets - network(self.inputs)) * self.weights


@dataclass(frozen=True, eq=False)
class Readout:
    """Hidden layers with the best output layer for them. Below the task's rows come those of the ridge."""

    network: Network
    signals: list[Array]  # the inputs and each hidden layer's activations
    basis: Array  # orthonormal columns that span what the output layer can reach
    residuals: Array
    cost: float


def read_out(task: Task, hidden: tuple[Layer, ...]) -> Readout:
    signals = activations(hidden, task.inputs)
    neurons = signals[-1].shape[1]
    design = np.vstack([with_ones(signals[-1]) * task.weights, task.ridge * np.eye(neurons, neurons + 1)])
    basis, triangle = qr(design, mode="economic", check_finite=False)
    weighted = np.pad(task.targets * task.weights, [(0, neurons), (0, 0)])
    projection = basis.T @ weighted
    solution = solve_triangular(triangle, projection, check_finite=False)
    residuals = weighted - basis @ projection
    network = Network(hidden, Layer(solution[:-1], solution[-1]))
    return Readout(network, signals, basis, residuals, float(np.sum(residuals**2)))
