"""A thermometer's or a counter's readings, which wander from point to point, as the settings that they are."""

import numpy as np
from scipy import ndimage

from pabehav.dataset import Array
from pabehav.readers.conditions import group_codes

_GAPS_C = (3.0, 1.0)  # between the readings of one setting; the wider is for a case that warms with the drive
_MOST_WANDER_C = 10.0
_COUNTER_SHARE = 1e-6
_FULL_GRID = 0.8  # close values that each have this share of all the points are a fine sweep, not readings


def settle_readings(values: dict[str, Array]) -> tuple[str, ...]:
    """Changes `values`, and says how."""
    notes = []
    if "pin_dbm" in values and "freq_hz" in values:
        gap_hz = _COUNTER_SHARE * np.fmax(values["freq_hz"].min(), 1)
        if wander_hz := _settle(values, "freq_hz", gap_hz, 10 * gap_hz, step=10 ** np.ceil(np.log10(gap_hz))):
            notes.append(f"Frequency readings that wander by up to {wander_hz:.0f} Hz were taken as their settings.")
    for gap_c in _GAPS_C if "temp_c" in values else ():
        if wander_c := _settle(values, "temp_c", gap_c, _MOST_WANDER_C, step=1):
            notes.append(f"Temperature readings that wander by up to {wander_c:.1f} C were taken as their settings.")
    return tuple(notes)


def _settle(values: dict[str, Array], name: str, gap: float, most: float, step: float) -> float:
    """Replace each run of close readings by its median, rounded to `step`. Gives the largest change."""
    readings = np.unique(values[name])
    starts = readings[1:][~(np.diff(readings) <= gap)]
    if len(starts) + 1 >= len(readings):
        return 0
    cells = values[name]
    run = np.searchsorted(starts, cells, side="right")
    others = [values[axis] for axis in ("temp_c", "freq_hz", "pin_dbm") if axis in values and axis != name]
    points = group_codes([run, *others], len(run))
    pairs = group_codes([points, cells], len(run))
    n_readings, n_points, n_pairs = (
        np.bincount(run[np.unique(codes, return_index=True)[1]]) for codes in (cells, points, pairs)
    )
    wanders = n_pairs < _FULL_GRID * n_readings * n_points
    medians = np.asarray(ndimage.median(cells, run, np.arange(len(n_pairs))))
    settings = np.where(wanders[run], np.round(medians / step)[run] * step + 0.0, cells)
    wander = float(np.nanmax(abs(cells - settings)))
    if wander > most:
        return 0
    values[name] = settings
    return wander
