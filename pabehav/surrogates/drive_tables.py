"""Curves of change, brought to one axis of drive and continued beyond their ends."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from pabehav.axes import condition_columns
from pabehav.bands import Bands
from pabehav.dataset import Array
from pabehav.scatter import scatter
from pabehav.surrogates.compression import gate
from pabehav.surrogates.curves import Curve
from pabehav.surrogates.resample import interpolate
from pabehav.surrogates.surface import Surface
from pabehav.surrogates.table import Table, Trace, allowing_noise, credible_noise, tabulate

KNEE_DB = (0.3, 1.5)  # curves are aligned at the deepest compression in this range that nearly all of them reach
ONSET_CHANGE_DB = 0.2
ONSET_TOLERANCE_DB = 0.02
TOP_TOLERANCE_DB = 0.05
TOLERANCE = {"s21": np.array([0.01, 0.1]), "s11": np.array([0.01, 0.01]), "s22": np.array([0.01, 0.01])}
UNMEASURED_TOLERANCE = 4.0  # times that where a curve was measured
SATURATION_DB = 2.5  # past the sweep a slope dies away over this much drive, so output rises by this at most
MAX_FREQUENCIES = 60  # the onset follows the fine detail in frequency


def onset_table(curves: list[Curve], bands_hz: Bands) -> Table:
    """Each curve's knee, less the distance that is typical from there back to the first clear change."""
    deepest_db = np.quantile([-curve.change[-1, 0] for curve in curves], 0.1)
    knees_dbm = np.array([curve.knee_dbm(np.clip(0.9 * deepest_db, *KNEE_DB)) for curve in curves])
    if np.isnan(knees_dbm).all():
        knees_dbm[:] = max(curve.uncompressed_dbm[-1] for curve in curves)
    leads_db = knees_dbm - [_first_change_dbm(curve) for curve in curves]
    onsets_dbm = knees_dbm - max(np.nanquantile(leads_db, 0.8), 0)
    return allowing_noise(tabulate(_traces(curves, onsets_dbm[:, None]), bands_hz, ONSET_TOLERANCE_DB))


def top_table(curves: list[Curve]) -> Table:
    tops_dbm = np.array([[curve.top_pin_dbm] for curve in curves])
    return allowing_noise(tabulate(_traces(curves, tops_dbm), [(0, np.inf)], TOP_TOLERANCE_DB))


def drives_db(curves: list[Curve], onset: Surface) -> list[Array]:
    onsets_dbm = onset([curve.freq_hz for curve in curves], condition_columns([curve.conditions for curve in curves]))
    return [curve.uncompressed_dbm - onset_dbm for curve, onset_dbm in zip(curves, onsets_dbm, strict=True)]


def drive_grid_db(drives: list[Array]) -> Array:
    """Coarse below the onset, then fine to the top of the sweep and on into saturation."""
    top_db = max(*(drive_db[-1] for drive_db in drives), 1.0)
    fine_db = np.linspace(0, top_db, int(np.clip(top_db / 0.6, 4, 36)))
    return np.concatenate([[-16, -12, -9, -6.5, -4.5, -3, -1.8, -0.8], fine_db, top_db + np.linspace(0.75, 9, 12)])


def change_table(name: str, curves: list[Curve], onset: Surface, grid_db: Array, bands_hz: Bands) -> Table:
    drives = drives_db(curves, onset)
    changes = [curve.change for curve in curves]
    course = np.zeros((len(grid_db), changes[0].shape[1]))
    if name == "s21":
        course[:, 0] = _typical_gain_change_db(drives, changes, grid_db)
    gated = np.array([_on_grid(*curve, grid_db, course) for curve in zip(drives, changes, strict=True)])
    tolerance = TOLERANCE[name][: course.shape[1]]
    table = tabulate(_traces(curves, gated), bands_hz, tolerance, MAX_FREQUENCIES)

    tops = _traces(curves, np.array([drive_db[-1:] for drive_db in drives]))
    top_db = np.max([np.interp(table.freq_hz, top.freq_hz, top.values[:, 0]) for top in tops], axis=0)
    measured = grid_db <= top_db[:, None] + 0.5
    gates = gate(grid_db)[:, None]
    allowed = np.hypot(table.allowed * np.maximum(gates, 0.05), _noise(drives, changes, grid_db, tolerance)) / gates
    allowed *= np.where(measured, 1, UNMEASURED_TOLERANCE)[..., None]
    judged = measured & table.judged
    return replace(table, allowed=allowed, judged=judged, drive_db=grid_db)


def _traces(curves: list[Curve], values: Array) -> list[Trace]:
    freq_hz = np.array([curve.freq_hz for curve in curves])
    runs = [list(rows) for _, rows in groupby(range(len(curves)), lambda row: curves[row].conditions)]
    return [Trace(curves[rows[0]].conditions, freq_hz[rows], values[rows]) for rows in runs]


def _first_change_dbm(curve: Curve) -> float:
    """Where gain first stays clearly off its small-signal value; a single noisy point does not count."""
    changed = abs(curve.change[:, 0]) > ONSET_CHANGE_DB
    lasting = np.append(changed[:-2] & changed[1:-1] & changed[2:], [True] * min(len(changed), 2))
    return float(curve.uncompressed_dbm[lasting.argmax()])


def _typical_gain_change_db(drives: list[Array], changes: list[Array], grid_db: Array) -> Array:
    """The course of the curves that go furthest, and beyond them a slope that tends to constant output."""
    sampled = [
        np.interp(grid_db, *each, np.nan, np.nan) for each in zip(drives, (c[:, 0] for c in changes), strict=True)
    ]
    steps_db, slope, last_step_db, course_db = np.diff(grid_db), 0.0, 0.0, [0.0]
    top_db = max(drive_db[-1] for drive_db in drives)
    for end_db, step_db, rises_db in zip(grid_db[1:], steps_db, np.diff(sampled).T, strict=True):
        if np.isfinite(rises_db).any():
            slope = np.nanmedian(rises_db) / step_db
        elif end_db > top_db:
            slope = -1 + (1 + slope) * np.exp(-(step_db + last_step_db) / 2 / SATURATION_DB)
        course_db.append(course_db[-1] + slope * step_db)
        last_step_db = step_db
    return np.array(course_db)


def _on_grid(drive_db: Array, change: Array, grid_db: Array, course: Array) -> Array:
    """The change over the gate. Below the curve that is constant; above, the curve's slope turns into the course's."""
    anchors_db = np.array([max(drive_db[-1] - 1.5, drive_db[0]), drive_db[-1]])
    past_db = grid_db[grid_db > drive_db[-1] + 0.2]
    own = _linear(drive_db, change, anchors_db) - _linear(grid_db, course, anchors_db)
    own_slope = (own[1] - own[0]) / max(anchors_db[1] - anchors_db[0], 1e-9)
    fading_db = -SATURATION_DB * np.expm1((drive_db[-1] - past_db) / SATURATION_DB)
    continued = course[len(grid_db) - len(past_db) :] + own[1] + np.outer(fading_db, own_slope)
    held_db = np.maximum(grid_db, drive_db[0])
    return interpolate(np.append(drive_db, past_db), np.vstack([change, continued]), held_db) / gate(held_db)[:, None]


def _linear(x: Array, columns: Array, new_x: Array) -> Array:
    return np.column_stack([np.interp(new_x, x, column) for column in columns.T])


def _noise(drives: list[Array], changes: list[Array], grid_db: Array, tolerance: Array) -> Array:
    """The typical scatter along drive. It does not rise with power, so what seems to is the knee."""
    sample = slice(None, None, len(drives) // 40 + 1)
    levels = [
        _linear(drive_db, np.column_stack([scatter(drive_db, column) for column in change.T]), grid_db)
        for drive_db, change in zip(drives[sample], changes[sample], strict=True)
    ]
    step_db = np.median([np.ptp(drive_db) / max(len(drive_db) - 1, 1) for drive_db in drives])
    rows_per_point = np.maximum(step_db / np.gradient(grid_db), 1)  # rows that share a point share its noise
    noise = np.minimum.accumulate(np.median(levels, axis=0))
    return credible_noise(noise, tolerance, np.median(list(map(len, drives)))) * np.sqrt(rows_per_point)[:, None]
