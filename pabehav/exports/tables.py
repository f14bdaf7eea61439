"""The model's values on the grids, in the shape that the templates print."""

from dataclasses import dataclass, field

import numpy as np

from pabehav.circuit.columns import as_columns, results_at
from pabehav.dataset import S_INDEX, Array, NoiseParameters
from pabehav.exports.grids import Grids, grid_points, mesh
from pabehav.metrics import db
from pabehav.surrogates import Model

PORT_2_STEP_DB = 0.001
POWER_COLUMNS = (
    *("gain_db", "phase_deg", "pout_dbm", "s11_db", "s11_deg", "s22_db", "s22_deg"),
    *("vdd_v", "idd_a", "pae_pct", "pdiss_w", "channel_temp_c", "h2_dbc", "h2_deg", "h3_dbc", "h3_deg"),
)


@dataclass(frozen=True)
class SParameterTable:
    """S-parameters over frequency at one temperature and bias."""

    temp_c: float
    freq_hz: Array
    s11: Array
    s21: Array
    s12: Array
    s22: Array
    noise: NoiseParameters | None  # on its own frequencies
    row_noise: NoiseParameters | None  # at `freq_hz`, held at its edges
    bias: float | None = field(default=None, kw_only=True)  # None without that axis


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
class LoadedCurve:
    """One block of the power MDIF file."""

    variables: dict[str, float]  # its place on every axis but drive
    columns: dict[str, Array]  # by title, `pin_dbm` first


@dataclass(frozen=True)
class PowerTable:
    temp_c: float
    small_signal: SParameterTable
    curves: tuple[PowerCurve, ...]
    bias: float | None = None


def table(model: Model, grids: Grids, conditions: dict[str, float], pin_dbm: float | None = None) -> SParameterTable:
    s = model.s(grids.freq_hz, pin_dbm=pin_dbm, **conditions)
    noisy = model.has_noise and pin_dbm is None
    return SParameterTable(
        conditions["temp_c"],
        grids.freq_hz,
        bias=conditions.get("bias"),
        **{name: s[:, row, column] for name, (row, column) in S_INDEX.items()},
        noise=model.noise(grids.noise_freq_hz, **conditions) if noisy else None,
        row_noise=model.noise(grids.freq_hz, **conditions) if noisy else None,
    )


def power_tables(model: Model, grids: Grids) -> list[PowerTable]:
    """Into 50 ohm."""
    if model.linear_only:
        return []
    at, pins_dbm = mesh(grids.matched_axes), grids.pins_dbm
    s, small_signal = model.s(**at), model.s(**{name: at[name] for name in at if name != "pin_dbm"})
    columns = {name: _db_deg(s[..., row, column]) for name, (row, column) in S_INDEX.items()}
    columns["compression"] = _db_deg(s[..., 1, 0] / small_signal[..., 1, 0])
    columns["pout_dbm"] = pins_dbm + columns["s21"][..., 0]
    columns["rising_pout_dbm"] = rising(columns["pout_dbm"])
    blocks = np.ndindex(*map(len, grids.power_conditions.values()))
    return [
        PowerTable(
            **conditions,
            small_signal=table(model, grids, conditions),
            curves=tuple(
                PowerCurve(float(at_hz), pins_dbm, **{name: values[block][row] for name, values in columns.items()})
                for row, at_hz in enumerate(grids.power_freq_hz)
            ),
        )
        for block, conditions in zip(blocks, grid_points(grids.power_conditions), strict=True)
    ]


def power_columns(model: Model, grids: Grids) -> dict[str, Array]:
    """Those of `POWER_COLUMNS` that the model has, each with one dimension for each of `grids.power_axes`."""
    at = mesh(grids.power_axes)
    columns = as_columns(results_at(model.evaluate, at))
    s22 = model.s(**{name: at[name] for name in grids.matched_axes})[..., 1, 1]
    columns |= {"gain_db": columns["pout_dbm"] - at["pin_dbm"], "s22_db": db(s22), "s22_deg": np.angle(s22, deg=True)}
    if not model.has_harmonic_phase:
        columns = {name: values for name, values in columns.items() if name not in ("h2_deg", "h3_deg")}
    found = {
        name: np.broadcast_to(columns[name], columns["gain_db"].shape) for name in POWER_COLUMNS if name in columns
    }
    return {name: _unwrapped(values) if name.endswith("_deg") else values for name, values in found.items()}


def loaded_curves(model: Model, grids: Grids) -> list[LoadedCurve]:
    if model.linear_only:
        return []
    columns = {name: values.reshape(-1, len(grids.pins_dbm)) for name, values in power_columns(model, grids).items()}
    outer = {
        "freq" if name == "freq_hz" else name: axis for name, axis in grids.power_axes.items() if name != "pin_dbm"
    }
    return [
        LoadedCurve(variables, {"pin_dbm": grids.pins_dbm} | {name: values[row] for name, values in columns.items()})
        for row, variables in enumerate(grid_points(outer))
    ]


def rising(pout_dbm: Array) -> Array:
    """The lowest strictly ascending curve, along the last axis, that is nowhere below this one."""
    ramp_db = PORT_2_STEP_DB * np.arange(pout_dbm.shape[-1])
    return np.maximum.accumulate(pout_dbm - ramp_db, axis=-1) + ramp_db


def _db_deg(values: Array) -> Array:
    return np.stack([db(values), _unwrapped(np.angle(values, deg=True))], axis=-1)


def _unwrapped(angle_deg: Array) -> Array:
    """Along every axis, so that a table can be interpolated along each."""
    for axis in range(angle_deg.ndim):
        angle_deg = np.unwrap(angle_deg, period=360, axis=axis)
    return angle_deg
