"""Choosing a surface's temperature law, kind and size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from pabehav.dataset import Array
from pabehav.surrogates.expansion import Expansion, highest_degree, interpolation_matrix
from pabehav.surrogates.kinds import Trained, Trainer
from pabehav.surrogates.surface import Surface
from pabehav.surrogates.table import Table
from pabehav.surrogates.task import read_out

SHARES = (0.4, 0.7)  # of the neurons that growth alone needed
MAX_SHRINKABLE = 50  # neurons
TIE = 1.1  # left-out errors within this ratio, or both within the allowed error, are equal


@dataclass(frozen=True, eq=False)
class Fit:
    surface: Surface
    history: Array  # the mean squared error, in units of the allowed error, as training went on


def fit_surface(table: Table, kind: str, seed: int) -> Fit:
    """The candidate that best predicts data left out, trained again on everything.

    A candidate that then misses measured points, which a full-grown network meets, gives way to the next.
    """
    expansion = Expansion(table, _smoothest_degree(table, seed))
    task, kinds = expansion.task, ["elm", "pso-lm"] if kind == "auto" else [kind]
    trainer = cache(lambda kind: Trainer(task, kind, seed))
    no_choice = len(kinds) == 1 and _shares(trainer(kinds[0])) == [1]
    for kind, share in [(kinds[0], 1)] if no_choice else _ranking(expansion, kinds, seed):
        trained = _train(trainer(kind), share)
        if share == 1 or _reproduces_data(trainer(kind), trained):
            break
    return Fit(expansion.surface(kind, trained.network), np.array(trained.costs) / task.targets.size)


def errors(table: Table, surface: Surface) -> Array:
    """The surface less the table, in the table's shape."""
    drive_db = [] if table.drive_db is None else [table.drive_db[:, None]]
    return surface(table.freq_hz[:, None, None], table.conditions, *drive_db) - table.values


def can_spare_a_temperature(table: Table) -> bool:
    """It takes four to leave one out and still see a curve, and two that lie close together count as one."""
    return highest_degree(table.temps_c) >= 3


def unseen_temperature_errors(table: Table, surface: Surface) -> Array | None:
    """A bound on the error between temperatures, shape (frequencies, drives, quantities); None with too few.

    Each inner temperature is predicted from the others, across a gap twice as wide as any that the surface
    bridges. The surface's own misfit comes on top.
    """
    if not can_spare_a_temperature(table):
        return None
    worst = abs(left_out_errors(table.temps_c, table.values, surface.degree)).max(axis=2)
    return np.hypot(worst, abs(errors(table, surface)).max(axis=2))


def left_out_errors(temps_c: Array, values: Array, degree: int) -> Array:
    """The error at each inner temperature of a polynomial through the others. Values are (..., temps, quantities)."""
    misses = -np.eye(len(temps_c))[1:-1]
    for row, temp_c in zip(misses, temps_c[1:-1], strict=True):
        rest = temps_c != temp_c
        row[rest] = interpolation_matrix(temps_c[rest], temp_c, min(degree, highest_degree(temps_c[rest])))
    return misses @ values


def _smoothest_degree(table: Table, seed: int) -> int:
    """The highest degree whose coefficient holds more signal than learning it would let in noise (Mallows' Cp)."""
    expansion = Expansion(table, highest_degree(table.temps_c))
    if expansion.degree < 2:
        return expansion.degree
    task = expansion.task
    basis = read_out(task, (Trainer(task, "elm", seed).grown,)).basis[: len(task.inputs)]
    energies = np.sum((basis.T @ (task.targets * task.weights)) ** 2, axis=0).reshape(expansion.basis.size, -1)
    from_noise = basis.shape[1] * energies.shape[1]
    return int(np.flatnonzero(energies.sum(axis=1) > 2 * from_noise + task.significant_gain).max(initial=1))


def _ranking(expansion: Expansion, kinds: Sequence[str], seed: int) -> list[tuple[str, float]]:
    """(kind, share) by error on the data left out, the fewer weights first in a tie."""
    kept, left_out = trial_split(expansion.table)
    trial = Expansion(kept, min(expansion.degree, highest_degree(kept.temps_c)))
    scores = {}
    for kind in kinds:
        for share, trained in _candidates(Trainer(trial.task, kind, seed)):
            misses = errors(left_out, trial.surface(kind, trained.network)) / left_out.allowed[:, :, None]
            scores[kind, share] = float(np.sqrt(np.mean(misses**2))), trained.network.weight_count
    tied = max(TIE * min(error for error, _ in scores.values()), 1.0)
    ranked = sorted(scores, key=lambda candidate: (max(scores[candidate][0], tied), scores[candidate][1]))
    return [*ranked, (ranked[0][0], 1.0)]


def trial_split(table: Table) -> tuple[Table, Table]:
    """The table without its middle temperature, or else without every fifth frequency; and what was taken."""
    temps, rows = np.arange(len(table.temps_c)), np.arange(len(table.freq_hz))
    if can_spare_a_temperature(table):
        taken = temps == len(temps) // 2
        return table.with_temperatures(~taken), table.with_temperatures(taken)
    taken = (rows % 5 == 2) & (rows < rows[-1])
    if not taken.any() or not table.in_band[~taken].any():
        return table, table  # three frequencies at most, which any candidate meets: a tie
    return table.with_frequencies(~taken), table.with_frequencies(taken)


def _candidates(trainer: Trainer) -> Iterator[tuple[float, Trained]]:
    for share in _shares(trainer):
        trained = _train(trainer, share)
        yield share, trained
        if _reproduces_data(trainer, trained):
            return  # a larger one has nothing left to learn but noise


def _shares(trainer: Trainer) -> list[float]:
    """Descent can stand in for neurons only in a network that is small enough for many steps."""
    return [*(SHARES if trainer.grown.bias.size <= MAX_SHRINKABLE and trainer.kind.descends else ()), 1]


def _train(trainer: Trainer, share: float) -> Trained:
    hidden = trainer.start(share)
    return trainer.train(hidden, trainer.steps(hidden))


def _reproduces_data(trainer: Trainer, trained: Trained) -> bool:
    task = trainer.task
    full, own = map(task.residuals, (read_out(task, (trainer.grown,)).network, trained.network))
    spared = (trainer.grown.bias.size - trained.network.neurons[0]) * task.targets.shape[1]
    return bool(np.sum(own**2) <= np.sum(full**2) + 2 * spared and abs(own).max() <= max(abs(full).max(), 3))
