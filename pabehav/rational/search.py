"""The fewest poles that meet a goal, or that come as close to it as any number does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pabehav.dataset import Array
from pabehav.rational.bounded import Bound, Rational, Target, fit_residues, worst_error
from pabehav.rational.poles import first_guess, guards, order_of, relocate

ORDERS = (0, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 20, 24, 30, 36, 44, 54, 66, 80, 100, 128)
RELOCATIONS = 6
WORTH_MORE_POLES = 0.92  # the share of the error that must be left at most
HOPELESS = 4.0  # tolerances; above it the error stays flat until there are poles enough, so a plateau means nothing
PLATEAU_FROM = 12


@dataclass(frozen=True)
class Task:
    target: Target
    bound: Callable[[Array], Bound]  # given the poles
    goal: float  # the worst error that is good enough, in tolerances

    def fit(self, poles_hz: Array) -> Rational:
        return fit_residues(self.target, poles_hz, self.bound(poles_hz))

    def shortfall(self, fit: Rational) -> float:
        """1 or less when the goal is met."""
        return worst_error(fit, self.target) / self.goal


@dataclass(frozen=True)
class Candidate:
    fits: list[Rational]
    shortfall: float

    @property
    def poles_hz(self) -> Array:
        return self.fits[0].poles_hz


def place_poles(targets: Sequence[Target], order: int) -> Array:
    """Poles for targets that share one frequency grid."""
    if order == 0:
        return np.zeros(0, complex)
    first = targets[0]
    poles_hz = first_guess(first.freq_hz[first.judged], order)
    groups = [(1 / target.tolerance, target.values @ target.temp_basis[:, :3]) for target in targets]
    for _ in range(RELOCATIONS):
        poles_hz = relocate(first.freq_hz, groups, poles_hz)
    return poles_hz


def smallest_fit(tasks: Sequence[Task], max_order: int = ORDERS[-1]) -> Candidate:
    """Fits on shared poles."""
    freq_hz = tasks[0].target.freq_hz
    guards_hz = guards(freq_hz)
    tried: list[Candidate] = []
    for order in (order for order in ORDERS if order <= min(max_order, len(freq_hz) // 2)):
        poles_hz = np.concatenate([place_poles([task.target for task in tasks], order), guards_hz])
        tried.append(_candidate(tasks, poles_hz))
        if tried[-1].shortfall <= 1 or _has_levelled(tried, tasks[0].goal):
            break
    enough = max(1.0, min(candidate.shortfall for candidate in tried) / WORTH_MORE_POLES**0.5)
    best = _pruned(tasks, next(each for each in tried if each.shortfall <= enough), guards_hz, enough)
    # More poles in the right places often make the guards, and more than the guards, unnecessary.
    for order in range(order_of(tried[-1].poles_hz) - order_of(guards_hz) + 1, order_of(best.poles_hz)):
        if order > 1 and (lean := _candidate(tasks, place_poles([t.target for t in tasks], order))).shortfall <= enough:
            return lean
    return best


def fit_on(task: Task, poles_hz: Array) -> Candidate:
    """A fit on the given poles and on as few guards as it needs."""
    if (bare := _candidate([task], poles_hz)).shortfall <= 1:
        return bare
    guards_hz = np.setdiff1d(guards(task.target.freq_hz), poles_hz)
    return _pruned([task], _candidate([task], np.concatenate([poles_hz, guards_hz])), guards_hz, enough=1.0)


def _candidate(tasks: Sequence[Task], poles_hz: Array) -> Candidate:
    fits = [task.fit(poles_hz) for task in tasks]
    return Candidate(fits, max(task.shortfall(fit) for task, fit in zip(tasks, fits, strict=True)))


def _has_levelled(tried: list[Candidate], goal: float) -> bool:
    if len(tried) <= ORDERS.index(PLATEAU_FROM) + 3:
        return False
    before = min(candidate.shortfall for candidate in tried[:-3])
    return before * goal < HOPELESS and min(each.shortfall for each in tried[-3:]) > WORTH_MORE_POLES * before


def _pruned(tasks: Sequence[Task], best: Candidate, spare_hz: Array, enough: float) -> Candidate:
    for pole_hz in spare_hz[::-1]:
        rest_hz = best.poles_hz[best.poles_hz != pole_hz]
        if order_of(rest_hz) > 1 and (smaller := _candidate(tasks, rest_hz)).shortfall <= enough:
            best = smaller
    return best
