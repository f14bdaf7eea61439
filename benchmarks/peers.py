"""Runs in the peers' own environment: `peers.py TASK.npz SEED` prints each one's test MSE and processor seconds.

Both get centred inputs. intelelm gets the falling inertia and wider bounds, which beat its plain swarm.
"""

import json
import sys
import warnings
from time import process_time

import numpy as np
from intelelm import MhaElmRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from threadpoolctl import threadpool_limits


def main(task_path: str, seed: int) -> None:
    task = np.load(task_path)
    swarm = {"epoch": 150, "pop_size": 25, "c1": 1.5, "c2": 1.5, "w_min": 0.4, "w_max": 0.9}
    peers = {
        "intelelm": MhaElmRegressor((12,), "sigmoid", "MSE", "LDW_PSO", swarm, seed=seed, lb=-2.0, ub=2.0),
        "MLPRegressor": MLPRegressor(
            hidden_layer_sizes=(12, 12),
            activation="tanh",
            solver="lbfgs",
            alpha=1e-6,
            max_iter=5000,
            max_fun=100_000,
            tol=1e-10,
            random_state=seed,
        ),
    }
    mean, spread = task["train_targets"].mean(axis=0), task["train_targets"].std()
    results = {}
    for name, peer in peers.items():
        offset = 0 if name == "intelelm" else mean  # intelelm does worse on centred targets
        start = process_time()
        peer.fit(2 * task["train_inputs"] - 1, (task["train_targets"] - offset) / spread)
        seconds = process_time() - start
        errors = peer.predict(2 * task["test_inputs"] - 1) * spread + offset - task["test_targets"]
        results[name] = float(np.mean(errors**2)), seconds
    print(json.dumps(results))


with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
    main(sys.argv[1], int(sys.argv[2]))
