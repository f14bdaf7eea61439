"""The temperatures and frequencies at which a small-signal figure is swept."""

from collections.abc import Callable

import numpy as np

from pabehav.dataset import Array
from pabehav.errors import InputError
from pabehav.interpolation import polar, rectangular
from pabehav.verification.design import Design
from pabehav.verification.network import Interconnection
from pabehav.verification.part_errors import scale
from pabehav.verification.parts import known_points
from pabehav.verification.spec import Condition

FREQUENCIES = 101  # in a range, besides the data's own
TEMP_STEP_C = 5.0
STRAIGHT_WITHIN = 2e-3  # of a reflection, or 0.02 dB of gain. A resonance a thousandth of a step wide still shows.
DEEPEST_NOTCH = 1e-4  # of the highest gain: it is not followed further down
MOST_HALVINGS = 14
MOST_ADDED = {"temp_c": 300, "freq": 5000}


def refined_grid(design: Design, temp_c: Condition, freq_hz: Condition) -> tuple[Array, Array]:
    """A range is swept evenly, and through every point at which a part was measured or a number is stated. Each step
    is then halved until the response is straight across it."""

    def s(temps_c: Array, grid_hz: Array) -> Array:
        """From the models, which are quick, in the wiring as simulated."""
        rows = zip(design.wiring(temps_c, grid_hz), temps_c, strict=True)
        return np.array(
            [Interconnection(row, [p.modelled_s(at_c, grid_hz) for p in design.parts]).s for row, at_c in rows]
        )

    known_c, known_hz = np.concatenate([known_points(part) for part in design.parts]).T
    steps = int(np.ceil(np.ptp(temp_c.values) / TEMP_STEP_C))
    temps_c, grid_hz = temp_c.points(steps + 1, known_c), freq_hz.points(FREQUENCIES, known_hz)
    if freq_hz.is_range:
        grid_hz = _refined(grid_hz, lambda at_hz: s(temps_c, at_hz).swapaxes(0, 1), "freq")
    if temp_c.is_range:
        temps_c = _refined(temps_c, lambda at_c: s(at_c, grid_hz), "temp_c")
    return temps_c, grid_hz


def _refined(points: Array, s_at: Callable[[Array], Array], key: str) -> Array:
    """`s_at` gives (points, other axis, 2, 2)."""
    s = s_at(points)
    least_gain = DEEPEST_NOTCH * abs(s[..., 1, 0]).max()
    low, high, s_low, s_high = points[:-1], points[1:], s[:-1], s[1:]
    added = np.empty(0)
    for _ in range(MOST_HALVINGS):
        middle = (low + high) / 2
        s_middle = s_at(middle)
        miss = np.minimum(abs(s_middle - polar(s_low, s_high)), abs(s_middle - rectangular(s_low, s_high)))
        turns = (miss > STRAIGHT_WITHIN * np.maximum(scale(s_middle), least_gain * np.eye(2, k=-1))).any(axis=(1, 2, 3))
        if not turns.any():
            break
        added = np.r_[added, middle[turns]]
        if added.size > MOST_ADDED[key]:
            raise InputError(
                f"the response turns faster than {MOST_ADDED[key]} further points can follow. Narrow {key}."
            )
        low, high = np.r_[low[turns], middle[turns]], np.r_[middle[turns], high[turns]]
        s_low, s_high = np.r_[s_low[turns], s_middle[turns]], np.r_[s_middle[turns], s_high[turns]]
        order = np.argsort(low)
        low, high, s_low, s_high = low[order], high[order], s_low[order], s_high[order]
    return np.union1d(points, added)
