"""The published experiments, run on the user's data."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pabehav.comparison import published_bpnn
from pabehav.comparison.halves import MIN_ROWS, Halves, amplifier_rows, halves
from pabehav.comparison.published_elm import (
    ACTIVATIONS,
    Result,
    elm,
    mean_of_runs,
    pso_elm,
    redrawn_elm,
    sized_elm,
)
from pabehav.comparison.samples import at_one_bias
from pabehav.completion import complete
from pabehav.dataset import Dataset
from pabehav.progress import track
from pabehav.surrogates.network import one_blas_thread

NEURON_COUNTS = range(2, 15)
PUBLISHED_NEURONS = 12
PUBLISHED_PIN_DBM = 29.0


@dataclass(frozen=True)
class Published:
    outputs: int
    by_size: dict[str, list[Result]]  # for each activation
    procedures: dict[str, Result]
    bpnn_against_svm: list[published_bpnn.Result]


def run_published(data: Dataset, seed: int = 0) -> Published:
    completed, rng = complete(at_one_bias(data)[0]), np.random.default_rng(seed)
    inputs, targets = amplifier_rows(completed)
    whole = halves(inputs, targets, rng)
    cases: dict[str, Halves] = {"all the data": whole}
    if completed.sweep is not None:
        pin_dbm = np.rint(inputs[:, 2])
        held_dbm = pin_dbm[abs(pin_dbm - PUBLISHED_PIN_DBM).argmin()]
        if (rows := pin_dbm == held_dbm).sum() >= 4 * MIN_ROWS:
            cases[f"Pin at {held_dbm:g} dBm"] = halves(inputs[rows, :2], targets[rows], rng)

    with one_blas_thread():
        by_size = {
            name: [mean_of_runs(partial(elm, whole, neurons, rng, name)) for neurons in NEURON_COUNTS]
            for name in ACTIVATIONS
        }
        procedures = {"ELM, sized by the rule": (sized := sized_elm(whole, rng))}
        procedures["ELM, redrawn and resized"] = redrawn_elm(whole, sized.neurons, rng)
        for words, case in track(cases.items(), "ELM and PSO-ELM"):
            for name, method in (("ELM", elm), ("PSO-ELM", pso_elm)):
                procedures[f"{name}, {words}"] = mean_of_runs(partial(method, case, PUBLISHED_NEURONS, rng))
        return Published(targets.shape[1], by_size, procedures, list(published_bpnn.bpnn_against_svm(completed, rng)))
