"""The one layered form that every kind of surrogate trains."""

from dataclasses import dataclass

import numpy as np

from pabehav.dataset import Array


@dataclass(frozen=True, eq=False)
class Layer:
    weights: Array  # (inputs, neurons)
    bias: Array  # (neurons,)

    def __call__(self, inputs: Array) -> Array:
        sums = np.dot(inputs, self.weights)
        sums += self.bias
        return sums


@dataclass(frozen=True, eq=False)
class Network:
    """Hidden layers of tanh neurons, then a linear layer. A sigmoid is a shifted tanh, so it adds nothing."""

    hidden: tuple[Layer, ...]
    output: Layer

    def __call__(self, inputs: Array) -> Array:
        """(rows, inputs) to (rows, outputs)."""
        return self.output(activations(self.hidden, inputs)[-1])

    @property
    def neurons(self) -> tuple[int, ...]:
        return tuple(layer.bias.size for layer in self.hidden)

    @property
    def weight_count(self) -> int:
        return sum(layer.weights.size + layer.bias.size for layer in (*self.hidden, self.output))


def activations(hidden: tuple[Layer, ...], inputs: Array) -> list[Array]:
    """The inputs, then what each hidden layer puts out."""
    signals = [inputs]
    for layer in hidden:
        sums = layer(signals[-1])
        signals.append(np.tanh(sums, out=sums))
    return signals


def with_ones(columns: Array) -> Array:
    """Append the constant input that a bias multiplies."""
    return np.concatenate([columns, np.ones((*columns.shape[:-1], 1))], axis=-1)
