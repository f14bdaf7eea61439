"""Which of a table's other columns are conditions, such as a supply voltage, that tell data sets apart."""

import re
from collections.abc import Collection, Iterator

import numpy as np
from scipy.ndimage import maximum_filter1d

from pabehav.dataset import Array
from pabehav.readers import cells
from pabehav.readers.table import Column, to_floats
from pabehav.readers.titles import compact

_MAX_LEVELS = 64
_READING_GAP = 0.03  # readings of one setting lie closer together than this fraction of their size
_SAME_POINT = 0.15  # of the steps nearby, by which a measured Pin may differ between passes
_SETTING = re.compile(
    r"(v(dd|cc|ds?|ce?|drain|supply)\d?|(drain|supply|collector)voltage|supply|idq|icq|bias)(v|ma|a|volts?)?"
    r"|sn|serial(no|number)?|(unit|dut|part|device|sample)(id|no|number|name)?"
)


def is_setting(title: str) -> bool:
    return bool(_SETTING.fullmatch(compact(title)))


def same_name(typed: str, title: str) -> bool:
    """A user may leave out the unit of a title."""
    return compact(typed) in (compact(title), compact(re.sub(r"[(\[].*|_(v|ma|a)$", "", title.lower())))


def split_by_conditions(
    columns: list[Column], values: dict[str, Array], count: int, asked: Collection[str]
) -> Iterator[tuple[dict[str, str], Array | slice]]:
    """The labels and the rows of each data set in a table. `asked` are the names given to --where."""
    labels: dict[str, tuple[Array, list[str]]] = {}
    axes = [values[name] for name in ("temp_c", "freq_hz", "pin_dbm") if name in values] or [np.zeros(count)]
    candidates = [column for column in columns if not np.iscomplexobj(column.cells)]
    curves = group_codes(axes[:-1], count) if candidates else np.zeros(count)
    for column in sorted(candidates, key=lambda column: not (column.swept or is_setting(column.title))):
        is_wanted = column.swept or any(same_name(name, column.title) for name in asked)
        for is_coarsest, (codes, names) in zip((True, False), reversed(_levels(column)), strict=False):
            is_named = is_wanted or (is_setting(column.title) and len(names) < max(count, 2))  # or a row number
            if (is_named and is_coarsest) or (len(names) <= _MAX_LEVELS and _retraces(curves, axes[-1], codes)):
                labels[column.title] = codes, names
                curves = group_codes([curves, codes], count)
    sets = group_codes([codes for codes, _ in labels.values()], count)
    order = np.argsort(sets, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(sets[order])) + 1):
        named = {title: names[codes[rows[0]]] for title, (codes, names) in labels.items()}
        yield named, slice(None) if len(rows) == count else rows


def group_codes(columns: list[Array], count: int) -> Array:
    """One whole number for each distinct combination, rising with the first column, then the second."""
    if not columns:
        return np.zeros(count, dtype=int)
    order = np.lexsort(columns[::-1])
    is_new = np.zeros(count, dtype=bool)
    for column in columns:
        ordered = np.nan_to_num(column[order], nan=np.inf, posinf=np.inf)
        is_new[1:] |= ordered[1:] != ordered[:-1]
    codes = np.empty(count, dtype=int)
    codes[order] = np.cumsum(is_new)
    return codes


def _levels(column: Column) -> list[tuple[Array, list[str]]]:
    """A column as codes and their names: value by value, then, if that differs, with close readings taken as one."""
    distinct, codes = cells.distinct(column.cells)
    if distinct.dtype == object:
        texts = distinct.tolist()
        numbers = to_floats([text.replace(",", ".") for text in texts])
        if not np.isfinite(numbers).all():
            return [(codes, [text or "none" for text in texts])]
        distinct, codes = np.unique(numbers[codes], return_inverse=True)
    exact = codes, [f"{value:.12g}" for value in distinct[: None if column.swept else 10_000]]
    if column.swept or (len(distinct) <= 10_000 and (distinct == distinct.round()).all()):
        return [exact]
    cluster = np.cumsum(np.diff(distinct, prepend=distinct[0]) > _READING_GAP * abs(distinct).max())
    centres = np.bincount(cluster[codes], distinct[codes]) / np.bincount(cluster[codes])
    return [exact, (cluster[codes], [f"{centre:.3g}" for centre in centres])]


def _retraces(curves: Array, axis: Array, codes: Array) -> bool:
    """Whether the codes mark several passes over one sweep. A reading that only rises or flickers does not."""
    if np.bincount(codes).mean() < 2 or not codes.any():
        return False
    by_axis, by_file = np.lexsort((axis, curves)), np.argsort(curves, kind="stable")
    curve, inside = curves[by_file][1:], np.diff(curves[by_file]) == 0
    changes = inside & (np.diff(codes[by_axis]) != 0)

    # Most points come several times, and each time with different codes.
    steps = np.diff(axis[by_axis]) * inside
    repeats = inside & (steps <= _SAME_POINT * maximum_filter1d(steps, 9))
    point = np.cumsum(~repeats)
    if 4 * repeats.sum() >= len(codes) and len(set(point[repeats & changes])) > 0.9 * len(set(point[repeats])):
        return True
    # Or the file has the codes in a few long runs, which interleave when sorted.
    runs = np.bincount(curve, inside & (np.diff(codes[by_file]) != 0))
    return bool(((runs > 0) & (np.bincount(curve, changes) >= 3 * runs) & (np.bincount(curve) >= 4 * runs)).any())
