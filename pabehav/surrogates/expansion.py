"""A table as polynomials in its conditions, whose coefficients are the targets that a network learns.

With B the basis at the table's conditions, shape (traces, terms), and B = Q R:

    targets = Q^T values / units        for each frequency, drive and quantity
    values  = B R^-1 targets units      so R^-1 and the units fold into the network's output layer
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from pabehav.axes import TEMPERATURE, axes_over
from pabehav.basis import Basis
from pabehav.dataset import Array
from pabehav.surrogates.network import Layer, Network
from pabehav.surrogates.surface import Surface
from pabehav.surrogates.table import Table, interpolate
from pabehav.surrogates.task import Task

MAX_DEGREE = 6
MAX_AMPLIFICATION = 6.0  # of an error in the data, anywhere between the temperatures
MAX_JOINT_AMPLIFICATION = 16.0  # over several axes, where it is largest in a corner that was not measured
MIN_ROWS = 25  # along frequency
MAX_STEP_RATIO = 2.5  # from one row to the next
SAGS_THAT_HALVE = (1.5, 60.0)  # in allowed errors; past each, the rows around are twice as dense


def highest_degree(values: Array) -> int:
    """Of a polynomial through these values of one axis, such that its Lebesgue constant stays small.

    Many temperatures, or two close together, make a polynomial through them all swing in between.
    """
    values = np.unique(values)
    for degree in range(min(len(values) - 1, MAX_DEGREE), 0, -1):
        influence = interpolation_matrix(values, np.linspace(values[0], values[-1], 101), degree)
        if abs(influence).sum(axis=1).max() <= MAX_AMPLIFICATION:
            return degree
    return 0


def determined_basis(conditions: dict[str, Array]) -> Basis:
    """The terms that values at these conditions determine, on any grid: a full one gives every product of powers.

    Terms of one axis are tried first, and then their products, the lower first. One is taken if those under it were,
    and if the fit still amplifies an error in the data but little, anywhere in the ranges.
    """
    axes = axes_over(conditions)
    highest = [highest_degree(conditions[axis.name]) for axis in axes]
    full = Basis.up_to(sum(highest), axes, highest)
    grids = np.meshgrid(*(np.linspace(*axis.range, 21) for axis in axes))
    measured, dense = full(conditions), full({axis.name: grid.ravel() for axis, grid in zip(axes, grids, strict=True)})
    taken = [0]
    for term in sorted(range(1, full.size), key=lambda term: np.count_nonzero(full.exponents[term])):
        trial = [*taken, term]
        if set(full.under([term])) <= set(trial) and np.linalg.matrix_rank(measured[:, trial]) == len(trial):
            influence = dense[:, trial] @ np.linalg.pinv(measured[:, trial])
            if len(axes) == 1 or abs(influence).sum(axis=1).max() <= MAX_JOINT_AMPLIFICATION:
                taken = trial
    return full.only(taken)


def interpolation_matrix(temps_c: Array, at_c: Array, degree: int) -> Array:
    """What takes values at `temps_c` to their least-squares polynomial at `at_c`; shape (at, temperatures)."""
    basis = Basis.up_to(degree, [TEMPERATURE.over(temps_c)])
    return basis({"temp_c": at_c}) @ np.linalg.pinv(basis({"temp_c": temps_c}))


@dataclass(frozen=True, eq=False)
class Expansion:
    """The polynomials are orthonormal over the measured conditions, so each coefficient has the data's own noise."""

    table: Table
    basis: Basis

    @cached_property
    def task(self) -> Task:
        """Rows between the measured frequencies, from a spline, keep the network in order there."""
        table = self.table
        x = table.freq_axis(table.freq_hz)
        coefficients = np.einsum("fdtq,tp->fdpq", table.values / self._units, self._polynomials[0])
        allowed = np.sqrt(np.mean((table.allowed / self._units) ** 2, axis=-1))
        fine_x = _rows(x, coefficients.reshape(*allowed.shape, -1), allowed)
        places = np.interp(fine_x, x, np.arange(len(x)))
        targets = interpolate(x, coefficients, fine_x).reshape(-1, self.basis.size * len(self._units))
        row_weights = np.gradient(places) if len(x) > 1 else np.ones(1)  # added rows must not add weight
        allowed = np.column_stack([np.interp(fine_x, x, column) / np.sqrt(row_weights) for column in allowed.T])
        axes = [fine_x] if table.drive_db is None else [fine_x, table.drive_db]
        inputs = np.column_stack([grid.ravel() for grid in np.meshgrid(*axes, indexing="ij")])
        return Task(inputs, targets, 1 / allowed.reshape(-1, 1))

    def surface(self, kind: str, network: Network) -> Surface:
        """Fold the units and the change to plain powers into the output layer."""
        change = np.kron(np.linalg.inv(self._polynomials[1]).T, np.diag(self._units))
        output = Layer(network.output.weights @ change, network.output.bias @ change)
        return Surface(kind, Network(network.hidden, output), self.table.freq_axis, self.basis)

    @cached_property
    def _units(self) -> Array:
        return np.median(self.table.allowed[self.table.in_band], axis=0)

    @cached_property
    def _polynomials(self) -> tuple[Array, Array]:
        return np.linalg.qr(self.basis(self.table.conditions))  # Q and R


def _rows(x: Array, values: Array, allowed: Array) -> Array:
    """The measured frequencies, and more where they are few, unevenly spaced, or the data bends sharply."""
    if len(x) == 1:
        return x
    parts = np.full(len(x) - 1, -(-MIN_ROWS // len(x)))
    if len(x) > 2:
        sag = (abs(np.diff(values, 2, axis=0)).max(axis=-1) / 8 / allowed[1:-1]).max(axis=-1)  # of a straight line
        sag = maximum_filter1d(np.append(sag, 0), 6)
        parts = np.maximum(parts, 2 ** np.digitize(sag, SAGS_THAT_HALVE))
    places = np.cumsum([0, *parts])
    rows = np.interp(np.arange(places[-1] + 1), places, x)
    while (coarse := np.diff(rows) > MAX_STEP_RATIO * minimum_filter1d(np.diff(rows), 3)).any():
        rows = np.union1d(rows, (rows[1:] + rows[:-1])[coarse] / 2)
    return rows
