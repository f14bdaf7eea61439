"""The targets of `Supply` and `Harmonics`, on the drive axis of `Compression`.

Below its own start a curve fades as the gate does, to some power. Past its end, its slope dies away.
"""

from dataclasses import replace

import numpy as np

from pabehav.axes import BIAS, condition_columns
from pabehav.bands import Bands
from pabehav.dataset import Array, Quiescent
from pabehav.surrogates.compression import gate
from pabehav.surrogates.curves import DriveCurve
from pabehav.surrogates.drive_tables import (
    MAX_FREQUENCIES,
    UNMEASURED_TOLERANCE,
    continued,
    curve_noise,
    drives_db,
    measured_drives,
    traces_of,
)
from pabehav.surrogates.small_signal import as_complex
from pabehav.surrogates.surface import Surface
from pabehav.surrogates.table import Table, Trace, tabulate

EVERYWHERE = [(0, np.inf)]
QUIESCENT_TOLERANCE = 2e-4  # of the largest value
CURRENT_TOLERANCE = 1e-3  # of the current
LEAST_CURRENT = 0.02  # of the largest: class C starts from none
HARMONIC_TOLERANCE = 0.02  # of its size
MOST_TURN_DEG = 50.0  # from one frequency to the next, for a spline of the two parts to keep the size
WEAKEST_HARMONIC = 0.003  # -50 dBc; a weaker one need be no more exact than that
DEEPEST_DB, BACKED_OFF_STEP_DB = -40.0, 3.0  # the grid of drive under that of the compression


def quiescent_table(idle: Quiescent, bias_is_supply: bool) -> Table:
    values = np.column_stack([idle.idd_a] if bias_is_supply and BIAS.name in idle.columns else [idle.idd_a, idle.vdd_v])
    places = [dict(zip(idle.conditions, row, strict=True)) for row in zip(*idle.conditions.values(), strict=True)]
    traces = [Trace(place, np.zeros(1), row[None]) for place, row in zip(places, values, strict=True)]
    return tabulate(traces, EVERYWHERE, QUIESCENT_TOLERANCE * abs(values).max(axis=0) + 1e-9)


def level_grid_db(curves: list[DriveCurve], onset: Surface, grid_db: Array) -> Array:
    """The grid of the compression, from where the curves start: in class AB, current moves long before gain does."""
    start_db = max(np.median([drive_db[0] for drive_db in drives_db(curves, onset)]), DEEPEST_DB)
    under_db = np.arange(grid_db[0], start_db, -BACKED_OFF_STEP_DB)[:0:-1]
    grid_db = np.concatenate([under_db, grid_db])
    return np.append(start_db, grid_db[grid_db > start_db + 0.5])


def current_table(curves: list[DriveCurve], idle: Surface, onset: Surface, grid_db: Array, bands_hz: Bands) -> Table:
    """The rise over the quiescent current."""
    idle_a = idle(0.0, condition_columns([curve.conditions for curve in curves]))[:, 0]
    rises = [replace(curve, change=curve.change - own_a) for curve, own_a in zip(curves, idle_a, strict=True)]
    table = _table(rises, onset, grid_db, bands_hz, 1.0)
    current_a = table.values.mean(axis=2) + idle_a.mean()
    tolerance_a = CURRENT_TOLERANCE * np.maximum(current_a, LEAST_CURRENT * current_a.max() + 1e-9)
    return _allowing(table, rises, onset, tolerance_a)


def harmonic_table(order: int, curves: list[DriveCurve], onset: Surface, grid_db: Array, bands_hz: Bands) -> Table:
    table = _table(curves, onset, grid_db, bands_hz, (order - 1) / 2)
    size = np.maximum(table.values[..., :1].mean(axis=2), WEAKEST_HARMONIC)
    if table.values.shape[-1] > 1:
        harmonic = as_complex(table.values[..., 1:])
        turns_deg = np.angle(np.sum(harmonic[1:] * harmonic[:-1].conj(), axis=(1, 2)), deg=True)
        if (abs(turns_deg) <= MOST_TURN_DEG).all():
            table = replace(table, values=table.values[..., 1:], allowed=table.allowed[..., 1:])
            curves = [replace(curve, change=curve.change[:, 1:]) for curve in curves]
    return _allowing(table, curves, onset, size * HARMONIC_TOLERANCE)


def on_grid(drive_db: Array, values: Array, grid_db: Array, power: Array | float = 1.0) -> Array:
    """One curve, shape (drives, quantities)."""
    fade = np.minimum(gate(grid_db) / gate(drive_db[0]), 1)[:, None]
    return continued(drive_db, values, grid_db, np.zeros((len(grid_db), values.shape[1]))) * fade**power


def _table(curves: list[DriveCurve], onset: Surface, grid_db: Array, bands_hz: Bands, power: float) -> Table:
    pairs = zip(drives_db(curves, onset), curves, strict=True)
    targets = np.array([on_grid(drive_db, curve.change, grid_db, power) for drive_db, curve in pairs])
    return replace(tabulate(traces_of(curves, targets), bands_hz, 1.0, MAX_FREQUENCIES), drive_db=grid_db)


def _allowing(table: Table, curves: list[DriveCurve], onset: Surface, tolerance: Array) -> Table:
    """`tolerance` is (frequencies, drives, quantities)."""
    assert table.drive_db is not None
    drives, changes = drives_db(curves, onset), [curve.change for curve in curves]
    noise = curve_noise(drives, changes, table.drive_db, np.median(tolerance, axis=(0, 1)))
    measured = measured_drives(curves, drives, table.freq_hz, table.drive_db)
    allowed = np.hypot(table.allowed * tolerance, noise) * np.where(measured, 1, UNMEASURED_TOLERANCE)[..., None]
    return replace(table, allowed=allowed, in_band=measured & table.in_band)
