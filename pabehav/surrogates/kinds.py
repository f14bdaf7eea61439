"""The kinds of surrogate, each as a recipe over the same parts."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from pabehav.surrogates import bpnn, elm, levenberg
from pabehav.surrogates.network import Layer, Network
from pabehav.surrogates.task import Task, read_out


@dataclass(frozen=True)
class Kind:
    label: str
    swarm_iterations: int  # for each neuron of the first layer
    hidden_layers: int
    descends: bool  # by Levenberg-Marquardt


KINDS = {
    "elm": Kind("ELM", swarm_iterations=0, hidden_layers=1, descends=False),
    "pso-elm": Kind("PSO-ELM", swarm_iterations=10, hidden_layers=1, descends=False),
    "pso-lm": Kind("PSO-LM", swarm_iterations=4, hidden_layers=1, descends=True),
    "bpnn": Kind("BPNN", swarm_iterations=0, hidden_layers=2, descends=True),
}
SPARE_NEURONS = 3  # in a second layer, beyond one for each output
MAX_STEPS = 40
DESCENT_BUDGET = 6e9  # multiplications; a count, not a time, so that every machine trains alike


@dataclass(frozen=True, eq=False)
class Trained:
    network: Network
    costs: list[float]  # after each neuron, then after each step of descent


class Trainer:
    """Grows a first layer once, then trains networks on any share of it."""

    def __init__(self, task: Task, kind: str, seed: int, max_neurons: int = elm.MAX_NEURONS) -> None:
        self.task, self.kind, self.seed = task, KINDS[kind], seed
        self.grown, self.costs = elm.grow(task, self.kind.swarm_iterations, np.random.default_rng(seed), max_neurons)

    def start(self, share: float, second_neurons: int | None = None) -> tuple[Layer, ...]:
        count = int(np.ceil(share * self.grown.bias.size))
        first = Layer(self.grown.weights[:, :count], self.grown.bias[:count])
        if self.kind.hidden_layers == 1:
            return (first,)
        neurons = second_neurons or self.task.targets.shape[1] + SPARE_NEURONS
        return first, bpnn.second_layer(self.task, first, neurons, np.random.default_rng(self.seed))

    def steps(self, hidden: tuple[Layer, ...]) -> int:
        affordable = int(DESCENT_BUDGET / levenberg.step_cost(self.task, hidden))
        return min(max(affordable, 1), MAX_STEPS) if self.kind.descends else 0

    def train(self, hidden: tuple[Layer, ...], steps: int) -> Trained:
        """Descend until the steps run out, or gain no more than following the noise would."""
        state = read_out(self.task, hidden)
        costs = [state.cost]
        for state in islice(levenberg.descend(self.task, state), steps):  # noqa: B020
            costs.append(state.cost)
            if len(costs) > 3 and costs[-4] - costs[-1] < self.task.significant_gain / 2:
                break
        return Trained(state.network, self.costs[: hidden[0].bias.size - 1] + costs)
