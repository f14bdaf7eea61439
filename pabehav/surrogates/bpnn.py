"""The random start of a back-propagation network's second hidden layer. It knows nothing of the targets."""

from dataclasses import replace

import numpy as np

from pabehav.surrogates.network import Layer
from pabehav.surrogates.task import Task, read_out

SPARE_NEURONS = 3  # beyond one for each output
NOISE = 3.0  # in allowed errors; through the ridge, it sets how large the first weights may be
SWING = (
    0.3  # rms of a neuron's sum once it has turned to the targets; from much more, tanh saturates and learns nothing
)
MAX_BIAS = 0.5


def second_layer(task: Task, first: Layer, rng: np.random.Generator, neurons: int | None = None) -> Layer:
    """Each neuron starts as the first layer's fit to white noise.

    The first layer's signals are much alike. Independent random weights would give every neuron nearly the same
    smooth sum, whereas these sums hold fine and coarse detail equally (LeCun et al., "Efficient BackProp", 1998).
    Training makes them about sqrt(first layer / second layer) times larger.
    """
    neurons = neurons or task.targets.shape[1] + SPARE_NEURONS
    noise = NOISE * rng.standard_normal((len(task.inputs), neurons)) / task.weights
    fit = read_out(replace(task, targets=noise), (first,))
    weights = fit.network.output.weights
    sums = fit.signals[-1] @ weights  # (rows, neurons)
    scale = SWING * min(np.sqrt(neurons / first.bias.size), 1) / np.maximum(sums.std(axis=0), 1e-3)
    return Layer(weights * scale, rng.uniform(-MAX_BIAS, MAX_BIAS, neurons) - sums.mean(axis=0) * scale)
