"""What was set during a measurement, as against what was only read.

A thermometer's or a counter's readings, which wander from point to point, are taken as the set points that they stand
for.

Of a table's other columns, some are conditions that tell data sets apart, such as a supply voltage. A column is one if
it is named as one, or if the sweep is run again for each of its values. A reading that only rises or flickers along the
sweep, such as a drain current, is not one.

Every array here has one entry for each row of the table. A `codes` array numbers a column's different values from 0.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.ndimage import maximum_filter1d

from pabehav.dataset import Array
from pabehav.readers import cells
from pabehav.readers.raw_table import Column, to_floats
from pabehav.readers.spellings import CONDITION_TITLES, any_of
from pabehav.readers.titles import compact, quantity_named

_AXES = ("temp_c", "freq_hz", "load_mag", "load_deg", "pin_dbm")
_GAPS_C = (3.0, 1.0)  # between the readings of one set point; the wider is for a case that warms with the drive
_MAX_WANDER_C = 10.0
_COUNTER_GAP, _TUNED_GAP = 1e-6, 2e-5  # of the frequency; a tuner is calibrated at a few, far apart
_FULL_GRID = 0.8  # close values that each have this fraction of all the points are a fine sweep, not readings
_NAMED_AS_CONDITION = re.compile(rf"{any_of(CONDITION_TITLES)}\d?(v|ma|a|volts?|id|no|number|name)?")
_MAX_PASSES = 64  # of a column that is not named as a condition
_MAX_NAMED_VALUES = 10_000
_METER_SCATTER = 0.03  # readings of one set point lie closer together than this fraction of the largest
_SAME_POINT = 0.15  # of the largest step nearby, by which a measured Pin may differ between passes
_NEARBY_STEPS = 9
_MIN_REPEATED_ROWS, _MIN_EXPLAINED_POINTS = 0.25, 0.9  # fractions
_MIN_ROWS_PER_RUN, _MIN_CROSSINGS_PER_RUN = 4, 3


def to_set_points(values: dict[str, Array]) -> tuple[str, ...]:
    """Changes `values`, and says how."""
    notes = []
    if "pin_dbm" in values and "freq_hz" in values:
        gap_hz = (_TUNED_GAP if "load_mag" in values else _COUNTER_GAP) * np.fmax(values["freq_hz"].min(), 1)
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
    other_axes = [values[axis] for axis in _AXES if axis in values and axis != name]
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


class _Values(NamedTuple):
    codes: Array
    names: list[str]  # by code


def same_name(typed: str, title: str) -> bool:
    """A user may leave out the unit of a title."""
    return compact(typed) in (compact(title), compact(re.sub(r"[(\[].*|_(v|ma|a)$", "", title.lower())))


def split_by_conditions(
    columns: list[Column], values: dict[str, Array], count: int, where_names: Collection[str]
) -> Iterator[tuple[dict[str, str], Array | slice]]:
    """The labels and the rows of each data set in a table of `count` rows. `where_names` are those given to --where."""
    axes = [values[name] for name in _AXES if name in values] or [np.zeros(count)]
    candidates = [column for column in columns if not np.iscomplexobj(column.cells)]
    curves = group_codes(axes[:-1] if candidates else [], count)
    conditions: dict[str, _Values] = {}
    named = {column for column in candidates if _NAMED_AS_CONDITION.fullmatch(compact(column.title))}
    # Named columns come first, so that a current which follows the supply finds no repeat left to explain.
    for column in sorted(candidates, key=lambda column: (not (column.swept or column in named), _is_current(column))):
        if column.swept and "load_mag" in values and _counts_points(column):
            continue
        is_declared = column.swept or any(same_name(name, column.title) for name in where_names)
        set_points, *finer = _set_points_and_readings(column)
        counts_rows = len(set_points.names) >= max(count, 2)  # as a column "Sample" may
        if counts_rows and "pin_dbm" not in values and _is_bias(column):  # a datasheet may have one row for each
            counts_rows = group_codes(axes, count).max() + 1 == count
        is_named = is_declared or (column in named and not counts_rows)
        for own in (set_points, *finer):
            if (is_named and own is set_points) or _marks_passes(own, curves, swept=axes[-1]):
                conditions[column.title] = own
                curves = group_codes([curves, own.codes], count)

    data_sets = group_codes([own.codes for own in conditions.values()], count)
    order = np.argsort(data_sets, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(data_sets[order])) + 1):
        labels = {title: own.names[own.codes[rows[0]]] for title, own in conditions.items()}
        yield labels, slice(None) if len(rows) == count else rows


def _counts_points(column: Column) -> bool:
    """A variable that only numbers the loads or the drives of a load-pull."""
    return bool(
        re.fullmatch(r"i(gamma(l1?)?|power)|(load|gamma|point)?(index|idx|point|no|id)?", compact(column.title))
    )


def _is_bias(column: Column) -> bool:
    return compact(column.title) == "bias" or quantity_named(column.title) in ("vdd_v", "idq_a")


def _is_current(column: Column) -> bool:
    return quantity_named(column.title) == "idd_a"


def group_codes(columns: list[Array], count: int) -> Array:
    """One whole number for each distinct combination, rising with the first column, then the second."""
    codes = np.zeros(count, dtype=int)
    if columns:
        order = np.lexsort(columns[::-1])
        ordered = [np.nan_to_num(column[order], nan=np.inf, posinf=np.inf) for column in columns]
        codes[order[1:]] = np.cumsum(np.any([column[1:] != column[:-1] for column in ordered], axis=0))
    return codes


def _set_points_and_readings(column: Column) -> list[_Values]:
    """A column's values. For a meter's readings, first with close ones taken as one, and then each by itself."""
    distinct, codes = cells.distinct(column.cells)
    if distinct.dtype == object:
        numbers = to_floats([text.replace(",", ".") for text in distinct])
        if not np.isfinite(numbers).all():
            return [_Values(codes, [text or "none" for text in distinct])]
        distinct, codes = np.unique(numbers[codes], return_inverse=True)
    exact = _Values(codes, [f"{value:.12g}" for value in distinct[: None if column.swept else _MAX_NAMED_VALUES]])
    if column.swept or (len(distinct) <= _MAX_NAMED_VALUES and (distinct == distinct.round()).all()):
        return [exact]
    starts_set_point = np.diff(distinct, prepend=distinct[0]) > _METER_SCATTER * abs(distinct).max()
    set_points = np.cumsum(starts_set_point)[codes]
    means = np.bincount(set_points, distinct[codes]) / np.bincount(set_points)
    return [_Values(set_points, [f"{mean:.3g}" for mean in means]), exact]


def _marks_passes(column: _Values, curves: Array, swept: Array) -> bool:
    """Whether the column's values mark several passes over the sweep. `curves` are the codes of the other axes."""
    if not 1 < len(column.names) <= min(_MAX_PASSES, len(swept) / 2):
        return False
    # Each array below has one entry for each pair of neighbouring rows, once the rows are sorted by curve.
    in_sweep_order, in_file_order = np.lexsort((swept, curves)), np.argsort(curves, kind="stable")
    curve, same_curve = curves[in_file_order][1:], np.diff(curves[in_file_order]) == 0
    crossings = same_curve & (np.diff(column.codes[in_sweep_order]) != 0)

    # Passes over the same points: many rows repeat a point, and nearly always with another value of the column.
    steps = np.diff(swept[in_sweep_order]) * same_curve
    repeats = same_curve & (steps <= _SAME_POINT * maximum_filter1d(steps, _NEARBY_STEPS))
    point = np.cumsum(~repeats)
    repeated, explained = len(set(point[repeats])), len(set(point[repeats & crossings]))
    if repeats.sum() >= _MIN_REPEATED_ROWS * len(swept) and explained > _MIN_EXPLAINED_POINTS * repeated:
        return True

    # Passes over different points: the file has the values in a few long runs, which interleave along the sweep.
    runs = np.bincount(curve, same_curve & (np.diff(column.codes[in_file_order]) != 0))
    are_long = (runs > 0) & (np.bincount(curve) >= _MIN_ROWS_PER_RUN * runs)
    return bool((are_long & (np.bincount(curve, crossings) >= _MIN_CROSSINGS_PER_RUN * runs)).any())
