"""The model's values on the grids, in the shape that the templates print."""

from dataclasses import dataclass

import numpy as np

from pabehav.dataset import S_INDEX, Array, NoiseParameters
from pabehav.exports.grids import Grids
from pabehav.metrics import db
from pabehav.surrogates import Model

PORT_2_STEP_DB = 0.001


@dataclass(frozen=True)
class SParameterTable:
    """S-parameters over frequency at one temperature."""

    temp_c: float
    freq_hz: Array
    s11: Array
    s21: Array
    s12: Array
    s22: Array
    noise: NoiseParameters | None  # on its own frequencies
    row_noise: NoiseParameters | None  # at `freq_hz`, held at its edges


@dataclass(frozen=True)
class PowerCurve:
    """S-parameters over drive at one temperature and frequency. Each is two columns: dB and unwrapped degrees."""

    freq_hz: float
    pin_dbm: Array
    pout_dbm: Array
    rising_pout_dbm: Array  # as P2D wants it: strictly ascending, also where the output folds back
    compression: Array  # the change of S21 from small signal
    s11: Array
    s21: Array
    s12: Array
    s22: Array


@dataclass(frozen=True)
class PowerTable:
    temp_c: float
    small_signal: SParameterTable
    curves: tuple[PowerCurve, ...]


def table(model: Model, grids: Grids, temp_c: float, pin_dbm: float | None = None) -> SParameterTable:
    s = model.s(grids.freq_hz, temp_c, pin_dbm)
    noisy = model.has_noise and pin_dbm is None
    return SParameterTable(
        float(temp_c),
        grids.freq_hz,
        **{name: s[:, row, column] for name, (row, column) in S_INDEX.items()},
        noise=model.noise(grids.noise_freq_hz, temp_c) if noisy else None,
        row_noise=model.noise(grids.freq_hz, temp_c) if noisy else None,
    )


def power_tables(model: Model, grids: Grids) -> list[PowerTable]:
    if model.linear_only:
        return []
    temps_c, freq_hz, pins_dbm = grids.power_temps_c, grids.power_freq_hz, grids.pins_dbm
    s = np.stack([model.s(freq_hz[:, None], temp_c, pins_dbm) for temp_c in temps_c])
    small_signal = model.s(freq_hz[:, None], temps_c[:, None, None])
    columns = {name: _db_deg(s[..., row, column]) for name, (row, column) in S_INDEX.items()}
    columns["compression"] = _db_deg(s[..., 1, 0] / small_signal[..., 1, 0])
    columns["pout_dbm"] = pins_dbm + columns["s21"][..., 0]
    columns["rising_pout_dbm"] = rising(columns["pout_dbm"])
    return [
        PowerTable(
            float(temp_c),
            table(model, grids, temp_c),
            tuple(
                PowerCurve(float(at_hz), pins_dbm, **{name: values[block, row] for name, values in columns.items()})
                for row, at_hz in enumerate(freq_hz)
            ),
        )
        for block, temp_c in enumerate(temps_c)
    ]


def rising(pout_dbm: Array) -> Array:
    """The lowest strictly ascending curve, along the last axis, that is nowhere below this one."""
    ramp_db = PORT_2_STEP_DB * np.arange(pout_dbm.shape[-1])
    return np.maximum.accumulate(pout_dbm - ramp_db, axis=-1) + ramp_db


def _db_deg(values: Array) -> Array:
    """Phase is unwrapped over temperature, frequency and drive, so that a table can be interpolated along each."""
    angle = np.unwrap(np.unwrap(np.unwrap(np.angle(values), axis=0), axis=1), axis=2)
    return np.stack([db(values), np.degrees(angle)], axis=-1)
