"""The poles that best trade error against states, each of which costs simulation time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pabehav.dataset import Array
from pabehav.rational.aims import Target
from pabehav.rational.bounded import Bound, Rational, fit_residues, least_squares_error, worst_error
from pabehav.rational.poles import distinct, first_guess, guards, order_of, relocate

ORDERS = (0, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 17, 20, 24, 30, 36, 44, 54, 66, 80, 100, 128, 160)
RELOCATIONS = 6


@dataclass(frozen=True)
class FitTask:
    target: Target
    bound: Callable[[Array], Bound]  # given the poles
    importance: float = 1.0
    is_gain: bool = False  # then its magnitude matters most, and must not suffer from what is missed elsewhere


@dataclass(frozen=True)
class Candidate:
    fits: list[Rational]  # one for each task, on the same poles
    error: float  # the worst, in tolerances
    cost: float

    @property
    def poles_hz(self) -> Array:
        return self.fits[0].poles_hz


def price(order: int) -> float:
    """What these states must save in error, in tolerances: little for the few that clean data needs."""
    return 0.004 * order + (order / 125) ** 2


def most_order(target: Target) -> int:
    """Each state has a pole and a residue to find, and each frequency gives two numbers."""
    return max(3 * len(target.freq_hz) // 4, 2)


def place_poles(targets: Sequence[Target], order: int) -> Array:
    """Poles for targets that share one frequency grid."""
    if order == 0:
        return np.zeros(0, complex)
    first = targets[0]
    poles_hz = first_guess(first.freq_hz[first.in_band], order)
    groups = [(1 / target.tolerance, target.values @ target.temp_basis[:, :3]) for target in targets]
    for _ in range(RELOCATIONS):
        poles_hz = relocate(first.freq_hz, groups, poles_hz)
    choices = poles_hz, distinct(poles_hz)
    if np.array_equal(*choices):
        return poles_hz
    return min(choices, key=lambda own_hz: sum(least_squares_error(target, own_hz) for target in targets))


def best_fit(tasks: Sequence[FitTask], max_order: int, known_poles_hz: Sequence[Array] = ()) -> Candidate:
    """The cheapest fits on shared poles: of each order in turn, with and without guards, or on poles that are known."""
    target, guards_hz = tasks[0].target, guards(tasks[0].target.freq_hz)
    bare = [candidate(tasks, poles_hz) for poles_hz in known_poles_hz]
    guarded: list[Candidate] = []
    for order in (order for order in ORDERS if order <= min(max_order, most_order(target))):
        if guarded and price(order) > cheapest(bare + guarded).cost:
            break
        poles_hz = place_poles([task.target for task in tasks], order)
        guarded.append(candidate(tasks, np.concatenate([poles_hz, guards_hz])))
        bare.append(candidate(tasks, poles_hz) if order or not target.zero_at_infinity else guarded[-1])
    return cheapest([*bare, _pruned(tasks, cheapest(guarded), guards_hz)])


def fit_on(task: FitTask, poles_hz: Array) -> Candidate:
    """A fit on the given poles, and on the guards that earn their price."""
    guards_hz = np.setdiff1d(guards(task.target.freq_hz), poles_hz)
    guarded = candidate([task], np.concatenate([poles_hz, guards_hz]))
    return cheapest([candidate([task], poles_hz), _pruned([task], guarded, guards_hz)])


def candidate(tasks: Sequence[FitTask], poles_hz: Array) -> Candidate:
    fits = [fit_residues(task.target, poles_hz, task.bound(poles_hz)) for task in tasks]
    errors = [worst_error(fit, task.target) for task, fit in zip(tasks, fits, strict=True)]
    # The square makes an error near its limit worth many states.
    harm = sum(task.importance * error + 2 * min(error, 1.5) ** 2 for task, error in zip(tasks, errors, strict=True))
    return Candidate(fits, max(errors), harm + price(order_of(poles_hz)))


def cheapest(candidates: Sequence[Candidate]) -> Candidate:
    return min(candidates, key=lambda each: each.cost)


def _pruned(tasks: Sequence[FitTask], best: Candidate, spare_hz: Array) -> Candidate:
    for pole_hz in spare_hz[::-1]:
        rest_hz = best.poles_hz[best.poles_hz != pole_hz]
        if order_of(rest_hz) > 1:
            best = cheapest([best, candidate(tasks, rest_hz)])
    return best
