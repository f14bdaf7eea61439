"""The kinds of network, each as a recipe over the same parts, and the choice of a network's size."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from pabehav.surrogates import bpnn, elm, levenberg
from pabehav.surrogates.network import Layer, Network
from pabehav.surrogates.task import Task


@dataclass(frozen=True)
class Kind:
    swarm_iterations: int = 0  # in each search for a neuron of the first layer
    revisits: int = 0  # the most times that each of those neurons is searched for again
    descends: bool = False  # by Levenberg-Marquardt
    hidden_layers: int = 1


KINDS = {
    "elm": Kind(),
    "pso-elm": Kind(swarm_iterations=5, revisits=8),
    "pso-lm": Kind(swarm_iterations=4, descends=True),
    "bpnn": Kind(descends=True, hidden_layers=2),
}
AUTO = "pso-lm"  # as accurate as the others, and far quicker than PSO-ELM and the BPNN

# One hidden layer fits well before descent, which only refines it. Two start from nothing, and have no such limits.
MAX_STEPS = 40
DESCENT_BUDGET = 9e9  # multiplications; a count, not a time, so that every machine trains alike

MAX_SHRINKABLE = 50  # neurons; more mean ripple or fine detail, which takes them all
SMALLER = {1: (0.4, 0.7), 2: (0.5,)}  # by hidden layers: the fractions of the grown neurons that are tried first


def train_network(task: Task, unseen: Task, kind: Kind, seed: int) -> tuple[Network, list[float]]:
    """The smallest network that fits as well as the grown layer does, and the cost as its training went on."""
    rng = np.random.default_rng(seed)
    search = elm.Search(task, kind.swarm_iterations, rng)
    *_, full = search.improved(unseen, kind.revisits)
    if not kind.descends:
        return full, search.costs
    (grown,) = full.hidden
    # A second layer stands in for many neurons where inputs act together, but not for those that follow a ripple.
    can_shrink = grown.bias.size <= MAX_SHRINKABLE or (kind.hidden_layers == 2 and task.inputs.shape[1] > 1)
    for fraction in (*SMALLER[kind.hidden_layers] * can_shrink, 1):
        neurons = int(np.ceil(fraction * grown.bias.size))
        networks, costs = zip(*_descent(task, unseen, kind, grown.first(neurons), rng), strict=True)
        if _fits_as_well(task, networks[-1], full):
            break
    growth_costs = search.costs[: neurons - 1] if kind.hidden_layers == 1 else []
    return networks[-1], [*growth_costs, *costs]


def _descent(
    task: Task, unseen: Task, kind: Kind, first: Layer, rng: np.random.Generator
) -> Iterator[tuple[Network, float]]:
    if kind.hidden_layers == 2:
        return levenberg.converge(task, unseen, (first, bpnn.second_layer(task, first, rng)))
    steps = min(max(int(DESCENT_BUDGET / levenberg.step_cost(task, first)), 1), MAX_STEPS)
    return islice(levenberg.converge(task, unseen, (first,)), 1 + steps)


def _fits_as_well(task: Task, network: Network, full: Network) -> bool:
    """By Mallows' Cp, cost + 2 x output weights, and with no row that stands out."""
    own_errors, full_errors = task.residuals(network), task.residuals(full)
    spared_weights = (full.neurons[0] - network.neurons[0]) * task.targets.shape[1]
    as_close = np.sum(own_errors**2) <= np.sum(full_errors**2) + 2 * spared_weights
    return bool(as_close and abs(own_errors).max() <= task.outlier_error(full))
