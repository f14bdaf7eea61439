"""Readings of a power sweep that cannot be the amplifier's: single bad ones, and those near the meter's floor."""

from dataclasses import replace

import numpy as np

from pabehav.dataset import Array, Dataset
from pabehav.health.finding import listed
from pabehav.health.sweeps import curve_place
from pabehav.scatter import scatter, strays
from pabehav.sweep_start import starts_flat

LEAST_POINTS = 8  # on a curve, to tell a bad reading from its shape
NOTABLE_DB = 0.15
NOTABLE_DEG = 2.0
CLEAR_OF_NOISE = 5.0  # times the rms
FLAT_SPAN_DB = 3.0  # of drive
FLOOR_RISE_DB = 1.0
FLOOR_FADES_DB = 10.0  # of drive past the first flat stretch, over which a floor still adds to the readings
STEEPEST_FALL = -1.2  # dB of gain for each dB of drive


def without_bad_readings(data: Dataset) -> Dataset:
    """The data without them, and with a note that names them."""
    return _without_bad_readings(_without_bad_readings(data, "sweep"), "load_pull")


def _without_bad_readings(data: Dataset, table: str) -> Dataset:
    sweep = getattr(data, table)
    if sweep is None or sweep.from_datasheet:
        return data
    gain_db, is_bad = sweep.gain_db, np.zeros(len(sweep.pin_dbm), bool)
    near_floor, single = [], []
    for rows in sweep.curve_rows():
        if len(rows) < LEAST_POINTS or not np.diff(sweep.pin_dbm[rows]).all():
            continue
        place = curve_place(sweep.take(rows[:1]), data.bias)
        if count := _count_near_floor(sweep.pin_dbm[rows], gain_db[rows]):
            near_floor.append(f"up to {sweep.pin_dbm[rows[count - 1]]:g} dBm in at {place}")
            is_bad[rows[:count]], rows = True, rows[count:]
        phase_deg = None if sweep.phase_deg is None else sweep.phase_deg[rows]
        for row in rows[_single(sweep.pin_dbm[rows], gain_db[rows], phase_deg)]:
            single.append(f"{sweep.pout_dbm[row]:g} dBm out for {sweep.pin_dbm[row]:g} dBm in at {place}")
            is_bad[row] = True
    if single:
        data = data.noting(f"Readings that lie off their neighbours in the sweep are left out: {listed(single)}.")
    if near_floor:
        data = data.noting(f"Erratic readings near the meter's floor are left out: {listed(near_floor)}.")
    return replace(data, **{table: sweep.take(~is_bad)}) if is_bad.any() else data


def _single(pin_dbm: Array, gain_db: Array, phase_deg: Array | None) -> Array:
    """Which readings lie off a curve that their neighbours agree on, in gain or in phase."""
    is_off = strays(pin_dbm, gain_db) > NOTABLE_DB
    if phase_deg is not None:
        is_off |= strays(pin_dbm, np.unwrap(phase_deg, period=360)) > NOTABLE_DEG
    # Compression may set in at the last step alone. But then gain falls faster than before, and output does not fall.
    before, last = np.diff(gain_db[-3:]) / np.diff(pin_dbm[-3:])
    is_off[-1] &= not STEEPEST_FALL < last < before
    return is_off


def _count_near_floor(pin_dbm: Array, gain_db: Array) -> int:
    """How many readings come before the curve first lies flat, if no amplifier can have given them.

    Toward low drive an amplifier's gain settles. Near a meter's floor it jumps up and down, or rises ever faster.
    """
    if np.ptp(gain_db[pin_dbm <= max(pin_dbm[0] + FLAT_SPAN_DB, pin_dbm[3])]) <= NOTABLE_DB:  # as most curves start
        return 0
    upper = slice(len(pin_dbm) // 2, None)
    notable_db = max(NOTABLE_DB, CLEAR_OF_NOISE * float(np.median(scatter(pin_dbm[upper], gain_db[upper]))))
    for first in range(len(pin_dbm) - LEAST_POINTS // 2):
        last = max(int(np.searchsorted(pin_dbm, pin_dbm[first] + FLAT_SPAN_DB)), first + 3)
        if last < len(pin_dbm) and np.ptp(gain_db[first : last + 1]) <= notable_db:
            break
    else:
        return 0
    if first < 2:  # one alone is a single bad reading
        return 0
    steps_db = np.diff(gain_db[: first + 1])
    large_db = steps_db[abs(steps_db) > notable_db]
    is_erratic = np.sum(large_db[1:] * large_db[:-1] < 0) >= 2 and len(large_db) > first / 3
    steepens = np.median(steps_db[:3]) < 2 * min(np.median(steps_db[-3:]), 0)
    rises = steepens and gain_db[0] - gain_db[first] > FLOOR_RISE_DB
    if not (is_erratic or rises):
        return 0
    clear = min(int(np.searchsorted(pin_dbm, pin_dbm[first] + FLOOR_FADES_DB)), len(pin_dbm) - LEAST_POINTS)
    return next((row for row in range(clear, first, -1) if starts_flat(pin_dbm[row:], gain_db[row:])), first)
