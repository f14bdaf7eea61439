"""Reads a table between its rows, and picks fewer rows.

A law gives the value at the fraction t of the way from one row's value, a, to the next row's, b. scipy's grid
interpolators have only the first of these laws, and let an unknown value spoil the rows beside it.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from pabehav.dataset import Array
from pabehav.metrics import db

Law = Callable[[Array, Array, Array | float], Array]


def rectangular(below: Array, above: Array, fraction: Array | float = 0.5) -> Array:
    """a + t (b - a): straight in the real and imaginary parts."""
    return below + fraction * (above - below)


def polar(below: Array, above: Array, fraction: Array | float = 0.5) -> Array:
    """Straight in magnitude, and in angle the short way round."""
    return rectangular(abs(below), abs(above), fraction) * _phasor(below, above, fraction)


def decibel(below: Array, above: Array, fraction: Array | float = 0.5) -> Array:
    """Straight in dB, and in angle the short way round."""
    return 10 ** (rectangular(db(below), db(above), fraction) / 20) * _phasor(below, above, fraction)


def _phasor(below: Array, above: Array, fraction: Array | float) -> Array:
    turn = (np.angle(above) - np.angle(below) + np.pi) % (2 * np.pi) - np.pi
    angle = np.angle(below) + fraction * turn
    return np.cos(angle) + 1j * np.sin(angle)  # exp would warn of a NaN


def interpolate(
    axes: Sequence[ArrayLike],
    table: Array | Callable[..., Array],
    at: Sequence[ArrayLike],
    law: Law = rectangular,
    extend: bool = False,
) -> Array:
    """By `law` along each ascending axis, the last one first. The ends are held, or with `extend` continued.

    `table` has the shape (*axes, ...), or is a function from a row number for each axis to the values there. `at` has
    an array for each axis, all of one shape, and the result is (*that shape, ...). On a row, only that row counts.
    """
    values = table if callable(table) else lambda *rows: table[rows]
    if not axes:
        return values()
    axis, place = np.asarray(axes[0]), np.asarray(at[0])
    lower = np.clip(np.searchsorted(axis, place, "right") - 1, 0, max(len(axis) - 2, 0))
    upper = np.minimum(lower + 1, len(axis) - 1)
    fraction = (place - axis[lower]) / np.where(upper > lower, axis[upper] - axis[lower], np.inf)
    fraction = fraction if extend else np.clip(fraction, 0, 1)

    def at_row(row: Array) -> Array:
        return interpolate(axes[1:], lambda *rows: values(row, *rows), at[1:], law, extend)

    below, above = at_row(np.where(fraction == 1, upper, lower)), at_row(np.where(fraction == 0, lower, upper))
    return law(below, above, np.reshape(fraction, place.shape + (1,) * (below.ndim - place.ndim)))


def thinned(values: Array, most: int, favour_low: bool = False) -> Array:
    """At most `most`, evenly spread from the first to the last.

    With `favour_low` a tenth of them are spread geometrically, since a frequency grid is coarsest at its low end.
    """
    if len(values) <= most:
        return values
    even, geometric = (most * 9 // 10, most // 10) if favour_low else (most, 0)
    rows = np.union1d(
        np.linspace(0, len(values) - 1, even).round(), np.geomspace(1, len(values), geometric).round() - 1
    )
    return values[rows.astype(int)]
