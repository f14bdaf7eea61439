"""How far a measured column under drive, the current or a harmonic, can lie from the model's.

Errors are of its size: ampere, or the harmonic's amplitude over the fundamental's, since a null is no error in dB.
"""

from collections.abc import Sequence

import numpy as np

from pabehav.dataset import Array, LoadPull, PowerSweep
from pabehav.interpolation import interpolate
from pabehav.verification.bends import Readings
from pabehav.verification.between import around, at_each_point
from pabehav.verification.parts import Export, bias_of

LEAST_SHARE = {"idd_a": 0.005, "h2_dbc": 0.06, "h3_dbc": 0.06}  # of the value: no reading repeats better
SHARE_PER_BIAS = 0.2  # as `DB_PER_BIAS`
UNDER_SWEEP_SHARE = 0.5  # of the change that the model assumes under the sweep's first drive
LEVELS = 5  # of drive, at which the curves are compared
NEAR_DRIVE_DB = 3.0
BETWEEN_LOADS = 2.0  # times the misfit at the pulled loads


def column_error(export: Export, column: str, case_c: Array, freq_hz: Array, pin_dbm: Array) -> Array:
    """(temperatures, frequencies), as `case_c` and `pin_dbm` are; into 50 ohm.

    It is the model's misfit at the curves around, plus the curves' bend between them, at each point's own drive.
    """
    curves = export.source.curves(column)
    temp_c, at_hz, bias, near = curves_around(export, curves, case_c, freq_hz)
    misfits = [(curves[index].pin_dbm, _misfit(export, curves[index], column)) for index in near]

    first_dbm = max(drives_dbm[0] for drives_dbm, _ in misfits)
    swept_dbm = np.maximum(pin_dbm, first_dbm)
    levels_dbm, errors = np.unique(np.linspace(swept_dbm.min(), swept_dbm.max(), LEVELS).round(1)), []
    for level_dbm in levels_dbm:
        values = np.array([np.interp(level_dbm, curve.pin_dbm, _size(curve, column)) for curve in curves])
        misfit = max(np.interp(level_dbm, *each) for each in misfits)
        errors.append(misfit + bend(Readings(export, temp_c, at_hz, bias, values), case_c, freq_hz))
    rows, columns = np.indices(case_c.shape)
    error = interpolate([levels_dbm], lambda level: np.array(errors)[level, rows, columns], [swept_dbm])
    value, swept = (_modelled(export.evaluate(freq_hz, case_c, each), column) for each in (pin_dbm, swept_dbm))
    fallen = np.minimum(value / np.maximum(swept, 1e-30), 1)
    return error * fallen + LEAST_SHARE[column] * value + UNDER_SWEEP_SHARE * abs(value - swept)


def curves_around(export: Export, curves: Sequence[PowerSweep], case_c: Array, freq_hz: Array) -> tuple[Array, ...]:
    """The temperature, frequency and bias of each curve, and the numbers of those among the conditions or next."""
    temp_c, at_hz, bias = np.transpose([(curve.temp_c[0], curve.freq_hz[0], bias_of(curve)[0]) for curve in curves])
    near = np.flatnonzero(around(at_hz, (freq_hz.min(), freq_hz.max())))
    near = near[around(temp_c[near], (case_c.min(), case_c.max()))]
    near = near[around(bias[near], (export.bias or 0.0,) * 2)]
    return temp_c, at_hz, bias, near


def bend(readings: Readings, case_c: Array, freq_hz: Array) -> Array:
    least = SHARE_PER_BIAS * float(np.median(readings.values))
    return at_each_point(
        lambda own_c: readings.by_bend(own_c, freq_hz) + readings.by_bias(own_c, freq_hz, least), case_c
    )


def load_error(export: Export, pull: LoadPull, column: str, pin_dbm: Array) -> float:
    """Among the pulled loads, near these drives."""
    distance_db = abs(pull.pin_dbm - np.clip(pull.pin_dbm, pin_dbm.min(), pin_dbm.max()))
    near = pull.take(distance_db <= distance_db.min() + NEAR_DRIVE_DB)
    return BETWEEN_LOADS * float(_misfit(export, near, column).max())


def _misfit(export: Export, rows: PowerSweep, column: str) -> Array:
    load = rows.load if isinstance(rows, LoadPull) else None
    found = export.model.evaluate(rows.freq_hz, pin_dbm=rows.pin_dbm, load=load, **rows.conditions)
    return abs(_modelled(found, column) - _size(rows, column))


def _modelled(found: dict[str, Array], column: str) -> Array:
    return abs(found[column.removesuffix("_dbc")])


def _size(rows: PowerSweep, column: str) -> Array:
    return 10 ** (rows.columns[column] / 20) if column.endswith("_dbc") else rows.columns[column]
