"""What the networks are compared with. Neither is ever exported."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pabehav.comparison.samples import Samples
from pabehav.dataset import Array
from pabehav.interpolation import Law
from pabehav.metrics import db, from_db, wrap_deg

SVM_ROWS = 1500  # its training time grows with the square of this
SVM_WIDTHS = (1.0, 10.0, 100.0)  # gamma, for inputs that run from 0 to 1


def interpolate(known: Samples, points: Array, blend: Law) -> Array:
    """Linear along each axis in turn, as a simulator reads a table; each line of it may have its own grid."""
    grid, firsts = np.unique(known.points[:, 0], return_index=True)
    place = np.interp(points[:, 0], grid, np.arange(len(grid)))
    sides = np.array([np.floor(place), np.ceil(place)], dtype=int)
    values = known.values[firsts][sides]
    if points.shape[1] > 1:
        for index in np.unique(sides):
            rows = known.points[:, 0] == grid[index]
            line = Samples(known.points[rows, 1:], known.values[rows], known.has_phase)
            values[sides == index] = interpolate(line, points[np.nonzero(sides == index)[1], 1:], blend)
    return blend(values[0], values[1], place - sides[0])


def unit_scaler(columns: Array) -> Callable[[Array], Array]:
    """What takes each of these columns to the range 0 to 1."""
    low, span = columns.min(axis=0), np.ptp(columns, axis=0)
    return lambda values: (values - low) / np.where(span > 0, span, 1)


def support_vector_regressor(inputs: Array, targets: Array, rng: np.random.Generator) -> Any:
    """A Gaussian-kernel SVM for inputs and targets of order 1, with its width chosen on a quarter held back."""
    from sklearn.svm import SVR

    rows = rng.permutation(len(inputs))[:SVM_ROWS]
    held, rest = rows[::4], np.delete(rows, np.s_[::4]) if len(rows) > 1 else rows

    def fitted(gamma: float, rows: Array) -> Any:
        return SVR(gamma=gamma, C=10, epsilon=0.002).fit(inputs[rows], targets[rows])

    return fitted(
        min(SVM_WIDTHS, key=lambda g: np.sum((fitted(g, rest).predict(inputs[held]) - targets[held]) ** 2)), rows
    )


def svm(known: Samples, points: Array, rng: np.random.Generator) -> tuple[Array, int]:
    """Predictions from one SVM for dB and one for phase less its mean delay; and the numbers that they keep."""
    freq_hz, firsts, columns = np.unique(known.points[:, 1], return_index=True, return_inverse=True)
    phase_deg = np.angle(known.values, deg=True)
    unwrapped_deg = np.unwrap(phase_deg[firsts], period=360)
    delay = np.polynomial.Polynomial.fit(freq_hz, unwrapped_deg, 1) if len(freq_hz) > 1 else np.zeros_like
    phase_deg = unwrapped_deg[columns] + wrap_deg(phase_deg - unwrapped_deg[columns]) - delay(known.points[:, 1])

    # Temperature is squeezed, or the kernel would fall to nothing between the few that there are.
    scale, squeeze = unit_scaler(known.points), np.array([0.2, 1, 1])[: points.shape[1]]
    predictions, size = [], 0
    for targets in (db(known.values), phase_deg):
        low, span = targets.min(), np.ptp(targets) or 1.0
        regressor = support_vector_regressor(scale(known.points) * squeeze, (targets - low) / span, rng)
        predictions.append(low + span * regressor.predict(scale(points) * squeeze))
        size += regressor.support_vectors_.size + regressor.dual_coef_.size + 1
    return from_db(predictions[0], predictions[1] + delay(points[:, 1])), size
