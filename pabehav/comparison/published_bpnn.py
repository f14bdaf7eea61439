"""The published BPNN beside an SVM: one of each for an S-parameter, from frequency and temperature."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from time import process_time

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from pabehav.comparison.baselines import support_vector_regressor, unit_scaler
from pabehav.comparison.halves import MIN_ROWS, halves
from pabehav.comparison.samples import small_signal_samples
from pabehav.dataset import S_INDEX, Array, Dataset
from pabehav.metrics import db
from pabehav.progress import track

# Sizes, rates and the goal were not published.
SIZES = (6, 12, 18)
EPOCHS = 600
GOAL = 2e-4


@dataclass(frozen=True)
class Result:
    parameter: str
    method: str
    temp_c: float
    train_mse: float
    test_mse: float
    seconds: float  # for all temperatures


def bpnn_against_svm(completed: Dataset, rng: np.random.Generator) -> Iterator[Result]:
    for name in track(S_INDEX, "BPNN and SVM"):
        samples = small_signal_samples(completed.sparams, name)
        if len(samples.values) < MIN_ROWS or not np.ptp(abs(samples.values)):
            continue  # too few points, or not measured
        data = halves(samples.points, db(samples.values), rng)
        sides = (data.train_inputs, data.train_targets), (data.test_inputs, data.test_targets)
        for train in (_bpnn, support_vector_regressor):
            start = process_time()
            regressor = train(2 * data.train_inputs - 1, data.train_targets, rng)
            seconds = process_time() - start
            method = "BPNN {}-{}".format(*regressor.hidden_layer_sizes) if train is _bpnn else "SVM"
            squares = [((regressor.predict(2 * inputs - 1) - targets) ** 2, inputs[:, 0]) for inputs, targets in sides]
            temps_c = np.unique(samples.points[:, 0])
            for temp_c, scaled in zip(temps_c, unit_scaler(temps_c)(temps_c), strict=True):
                train_mse, test_mse = (_mean(errors[temps == scaled]) for errors, temps in squares)
                yield Result(name.upper(), method, float(temp_c), train_mse, test_mse, seconds)


def _bpnn(inputs: Array, targets: Array, rng: np.random.Generator) -> MLPRegressor:
    """Grow and retrain until the goal is met, or until a fifth that is held back shows over-learning."""
    held = np.arange(len(inputs)) % 5 == 0
    best, best_mse = None, np.inf
    for size in SIZES:
        network = MLPRegressor(
            hidden_layer_sizes=(size, size),
            activation="tanh",
            solver="sgd",
            learning_rate_init=0.1,
            batch_size=-(-int(np.sum(~held)) // 4),
            max_iter=EPOCHS,
            n_iter_no_change=EPOCHS,
            random_state=rng.integers(2**31),
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(inputs[~held], targets[~held])
        mse = _mean((network.predict(inputs[held]) - targets[held]) ** 2)
        if mse >= best_mse:
            break
        best, best_mse = network, mse
        if mse < GOAL:
            break
    return best


def _mean(values: Array) -> float:
    return float(values.mean()) if values.size else np.nan
