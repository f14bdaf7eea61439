"""Our trainers and their peers on the five-output task, at the same fixed sizes."""

import json
import os
import subprocess
import venv
from collections.abc import Iterator
from functools import cache
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np

from benchmarks.common import REFERENCE_PA, ROOT, Row
from pabehav import read
from pabehav.comparison.halves import Halves, amplifier_rows, halves
from pabehav.surrogates.kinds import MAX_STEPS, Trainer
from pabehav.surrogates.levenberg import descend
from pabehav.surrogates.task import Task, read_out

SEEDS = range(3)  # the median is reported
NEURONS = 12
TOLERANCE = 1e-3  # of outputs that run from 0 to 1
# kind, its label, the peer, how many times sooner it must reach the peer's MSE, and the MSE to end at
CONTESTS = [("pso-elm", "PSO-ELM, 12 neurons", "intelelm", 10, 3e-4), ("bpnn", "BPNN 12-12", "MLPRegressor", 3, 1e-5)]


def rows() -> Iterator[Row]:
    data = halves(*amplifier_rows(read(REFERENCE_PA / "train")), np.random.default_rng(0))
    peers = [_run_peers(data, seed) for seed in SEEDS]
    for kind, label, peer, sooner, goal in CONTESTS:
        peer_mse, peer_s = np.median([results[peer] for results in peers], axis=0)
        runs = [list(_progress(data, kind, seed)) for seed in SEEDS]
        level_s = np.median([next((seconds for mse, seconds in run if mse <= peer_mse), np.inf) for run in runs])
        final_mse, final_s = np.median([run[-1] for run in runs], axis=0)
        yield Row(
            f"{label}, five-output task",
            f"{peer}: MSE {peer_mse:.1e} in {peer_s:.1f} s",
            f"that MSE in {level_s:.3f} s, {peer_s / level_s:.0f} times sooner; {final_mse:.1e} in {final_s:.2f} s",
            f"{sooner} times sooner; {goal:.0e} at the end",
            peer_s / level_s >= sooner and final_mse <= goal,
        )


@cache
def peer_python() -> Path:
    """The interpreter of the peers' environment, which the first run makes."""
    folder = ROOT / ".venv-peers"
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
    install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r"]
    subprocess.run([python, *install, Path(__file__).with_name("peer-requirements.txt")], check=True)
    return python


def _run_peers(data: Halves, seed: int) -> dict[str, list[float]]:
    with TemporaryDirectory() as folder:
        np.savez(task_path := Path(folder, "task.npz"), **vars(data))
        script = Path(__file__).with_name("peers.py")
        return json.loads(subprocess.check_output([peer_python(), script, task_path, str(seed)]))


def _progress(data: Halves, kind: str, seed: int) -> Iterator[tuple[float, float]]:
    """The test MSE and the seconds so far, after growth and after each step of descent."""
    start = process_time()
    task = Task(data.train_inputs, data.train_targets / TOLERANCE, np.ones((len(data.train_inputs), 1)))
    grown = read_out(task, Trainer(task, kind, seed, NEURONS).start(1, NEURONS))
    for state in chain([grown], islice(descend(task, grown), MAX_STEPS)):
        errors = state.network(data.test_inputs) * TOLERANCE - data.test_targets
        yield float(np.mean(errors**2)), process_time() - start
