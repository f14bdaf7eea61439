"""Where a two-hidden-layer network starts from. From random weights it needs hundreds of steps to draw level."""

from dataclasses import replace

import numpy as np

from pabehav.surrogates.network import Layer
from pabehav.surrogates.task import Task, read_out

SWING = 0.2  # of a neuron that carries an output, which keeps it in the nearly straight part of tanh


def second_layer(task: Task, first: Layer, neurons: int, rng: np.random.Generator) -> Layer:
    """A layer that hands on the first layer's own best fit, with random neurons beside it to improve on that."""
    centred = task.targets - task.targets.mean(axis=0)
    directions = np.linalg.svd(centred * task.weights, full_matrices=False)[2]
    components = centred @ directions[:neurons].T
    reach = (abs(components).max(axis=0) + 1) / SWING
    solved = read_out(replace(task, targets=reach * np.arctanh(components / reach)), (first,))
    carriers, features = solved.network.output, solved.signals[-1]

    spare = rng.standard_normal((first.bias.size, neurons - len(reach)))
    spare *= 0.5 / ((features @ spare).std(axis=0) + 1e-3)
    spare_bias = rng.uniform(-0.5, 0.5, spare.shape[1]) - features.mean(axis=0) @ spare
    return Layer(np.hstack([carriers.weights / reach, spare]), np.append(carriers.bias / reach, spare_bias))
