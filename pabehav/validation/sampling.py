"""A model's or a table's values at the points of another Dataset."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pabehav.dataset import Array, Dataset, NoiseParameters, PowerSweep, SParameters
from pabehav.metrics import db, from_db
from pabehav.surrogates import Model


def model_at(model: Model, wanted: Dataset) -> Dataset:
    sweep = wanted.sweep
    return Dataset(
        tuple(
            SParameters(block.temp_c, block.freq_hz, model.s(block.freq_hz, block.temp_c)) for block in wanted.sparams
        ),
        sweep and model_sweep(model, sweep.temp_c, sweep.freq_hz, sweep.pin_dbm),
        tuple(model.noise(block.freq_hz, block.temp_c) for block in wanted.noise),
    )


def model_sweep(model: Model, temp_c: Array, freq_hz: Array, pin_dbm: Array) -> PowerSweep:
    """The arguments broadcast, and the rows run through them with the last axis fastest."""
    s = model.s(freq_hz, temp_c, pin_dbm).reshape(-1, 2, 2)
    temp_c, freq_hz, pin_dbm = (axis.ravel() for axis in np.broadcast_arrays(temp_c, freq_hz, pin_dbm))
    size_db, deg = db(s), np.angle(s, deg=True)
    reflections = size_db[:, 0, 0], deg[:, 0, 0], size_db[:, 1, 1], deg[:, 1, 1]
    return PowerSweep(temp_c, freq_hz, pin_dbm, pin_dbm + size_db[:, 1, 0], deg[:, 1, 0], *reflections)


def table_at(table: Dataset, wanted: Dataset, between_temps: bool = True) -> Dataset:
    """As a simulator interpolates a full grid: in magnitude and angle. NaN where the table does not reach."""

    def at(blocks: Sequence[SParameters | NoiseParameters], column: str, block: SParameters | NoiseParameters) -> Array:
        temps_c = np.array([own.temp_c for own in blocks])
        temp_c = block.temp_c if between_temps or abs(temps_c - block.temp_c).min() < 1e-5 else np.nan
        values = np.array([getattr(own, column) for own in blocks])
        return interpolate((temps_c, blocks[0].freq_hz), values, np.broadcast_arrays(temp_c, block.freq_hz))

    sparams = [replace(block, s=at(table.sparams, "s", block)) for block in wanted.sparams if table.sparams]
    noise = [
        replace(
            block,
            nfmin_db=at(table.noise, "nfmin_db", block).real,
            gamma_opt=at(table.noise, "gamma_opt", block),
            rn_ohm=at(table.noise, "rn_ohm", block).real,
        )
        for block in wanted.noise
        if table.noise
    ]
    return Dataset(tuple(sparams), table.sweep and wanted.sweep and _sweep_at(table.sweep, wanted.sweep), tuple(noise))


def _sweep_at(table: PowerSweep, wanted: PowerSweep) -> PowerSweep:
    assert table.phase_deg is not None
    axes = [np.unique(axis) for axis in (table.temp_c, table.freq_hz, table.pin_dbm)]
    gains = from_db(table.gain_db, table.phase_deg).reshape([len(axis) for axis in axes])
    at = wanted.temp_c, wanted.freq_hz, wanted.pin_dbm
    gain = interpolate(axes, gains, at)
    return PowerSweep(*at, wanted.pin_dbm + db(gain), np.angle(gain, deg=True))


def interpolate(axes: Sequence[Array], values: Array, at: Sequence[Array], rows: tuple[Array, ...] = ()) -> Array:
    """Linear in magnitude and angle along each axis in turn."""
    if not axes:
        return values[rows]
    axis, place = axes[0], at[0]
    reached = abs(place - np.clip(place, axis[0], axis[-1])) <= 1e-5 + 1e-11 * abs(place)
    position = np.where(reached, np.interp(place, axis, np.arange(len(axis))), 0)
    below, above = (
        interpolate(axes[1:], values, at[1:], (*rows, row.astype(int)))
        for row in (np.floor(position), np.ceil(position))
    )
    share = np.where(reached, position % 1, np.nan).reshape(-1, *[1] * (below.ndim - 1))
    angle = np.angle(below) + share * np.angle(above * below.conj())
    return (abs(below) + share * (abs(above) - abs(below))) * (np.cos(angle) + 1j * np.sin(angle))
