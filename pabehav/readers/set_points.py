"""A thermometer's or a counter's readings, which wander from point to point, as the set points that they stand for."""

import numpy as np
from scipy import ndimage

from pabehav.dataset import Array
from pabehav.readers.conditions import group_codes

_GAPS_C = (3.0, 1.0)  # between the readings of one set point; the wider is for a case that warms with the drive
_MAX_WANDER_C = 10.0
_COUNTER_GAP = 1e-6  # of the frequency
_FULL_GRID = 0.8  # close values that each have this fraction of all the points are a fine sweep, not readings


def to_set_points(values: dict[str, Array]) -> tuple[str, ...]:
    """Changes `values`, and says how."""
    notes = []
    if "pin_dbm" in values and "freq_hz" in values:
        gap_hz = _COUNTER_GAP * np.fmax(values["freq_hz"].min(), 1)
        if wander_hz := _round_runs(values, "freq_hz", gap_hz, 10 * gap_hz, step=10 ** np.ceil(np.log10(gap_hz))):
            notes.append(f"Frequency readings that wander by up to {wander_hz:.0f} Hz were taken as their settings.")
    for gap_c in _GAPS_C if "temp_c" in values else ():
        if wander_c := _round_runs(values, "temp_c", gap_c, _MAX_WANDER_C, step=1):
            notes.append(f"Temperature readings that wander by up to {wander_c:.1f} C were taken as their settings.")
    return tuple(notes)


def _round_runs(values: dict[str, Array], name: str, gap: float, max_wander: float, step: float) -> float:
    """Replace each run of readings within `gap` by its median, rounded to `step`. Gives the largest change."""
    readings, distinct = values[name], np.unique(values[name])
    starts = distinct[1:][~(np.diff(distinct) <= gap)]
    if len(starts) + 1 >= len(distinct):
        return 0
    run = np.searchsorted(starts, readings, side="right")
    other_axes = [values[axis] for axis in ("temp_c", "freq_hz", "pin_dbm") if axis in values and axis != name]
    points = group_codes([run, *other_axes], len(run))
    pairs = group_codes([points, readings], len(run))
    # For each run: a true sweep has every point at every value, so that pairs = values x points.
    n_values, n_points, n_pairs = (
        np.bincount(run[np.unique(codes, return_index=True)[1]]) for codes in (readings, points, pairs)
    )
    wanders = n_pairs < _FULL_GRID * n_values * n_points
    medians = np.asarray(ndimage.median(readings, run, np.arange(len(n_pairs))))
    set_points = np.where(wanders[run], np.round(medians / step)[run] * step + 0.0, readings)
    if (wander := float(np.nanmax(abs(readings - set_points)))) > max_wander:
        return 0
    values[name] = set_points
    return wander
