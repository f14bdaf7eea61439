"""A datasheet's few stated points, spread over the frequencies and temperatures of a model."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.interpolate import PchipInterpolator

from pabehav.axes import BIAS
from pabehav.bands import in_band
from pabehav.dataset import Array, Dataset, Datasheet
from pabehav.errors import InputError
from pabehav.units import format_band

TITLES = {"p1db_dbm": "P1dB", "psat_dbm": "Psat", "oip3_dbm": "OIP3", "nf_db": "the noise figure"}
_ALL_TITLES = TITLES | {"idq_a": "the current", "pae_pct": "the PAE"}


def rows_stating(sheet: Datasheet, names: Iterable[str]) -> Datasheet:
    """The rows that state any of these numbers."""
    columns = [column for name in names if (column := getattr(sheet, name)) is not None]
    return sheet.take(np.flatnonzero(sum(map(np.isfinite, columns))))


def states(sheet: Datasheet, *names: str) -> bool:
    return bool(rows_stating(sheet, names).temp_c.size)


def at_stated_temperatures(data: Dataset, sheet: Datasheet) -> Dataset:
    """S-parameters at one temperature do not keep a table over temperature from being used."""
    measured_c = np.unique([block.temp_c for block in data.sparams])
    temps_c = np.setdiff1d(sheet.temp_c[np.isfinite(sheet.temp_c)], measured_c)
    if len(measured_c) > 1 or not temps_c.size:
        return data
    added = [replace(block, temp_c=float(temp_c)) for block in data.sparams for temp_c in temps_c]
    note = f"The S-parameters at {measured_c[0]:g} C stand for the datasheet's other temperatures: gain is held."
    return replace(data, sparams=(*data.sparams, *added)).noting(note)


def grid_temps_c(data: Dataset, sheet: Datasheet) -> Array:
    """Those of the S-parameters, and those of the table that lie between them."""
    measured_c = [block.temp_c for block in data.sparams]
    return np.union1d(measured_c, sheet.temp_c[(sheet.temp_c >= measured_c[0]) & (sheet.temp_c <= measured_c[-1])])


def biases(data: Dataset) -> list[dict[str, float]]:
    """The further conditions that a stated number holds for: each bias of the data, or just one empty set."""
    return [{BIAS.name: float(bias)} for bias in data.conditions.get(BIAS.name, ())] or [{}]


def stated_freq_hz(data: Dataset, sheet: Datasheet) -> Array:
    """The table's frequencies within those of the data."""
    span_hz = data.freq_range_hz
    stated_hz = sheet.freq_hz[np.isfinite(sheet.freq_hz)]
    within_hz = stated_hz[in_band(stated_hz, span_hz)].clip(*span_hz)
    if stated_hz.size and not within_hz.size:
        raise InputError(f"No frequency of the datasheet table is within {format_band(span_hz)}. Check its unit.")
    return within_hz


def on_grid(sheet: Datasheet, name: str, temps_c: Array, freq_hz: Array, places: list[dict[str, float]]) -> Array:
    """One number at each of `biases`, shape (biases, temperatures, frequencies)."""
    sheet = rows_stating(sheet, [name])
    at = sheet.columns.get(BIAS.name, np.full(len(sheet.temp_c), np.nan))
    if 0 < np.isnan(at).sum() < len(at):
        raise InputError(f"Give {_ALL_TITLES[name]} a bias in every row of the table, or in none.")
    own, which = np.unique(np.nan_to_num(at), return_inverse=True)
    grids = [_at_one_bias(sheet.take(which == index), name, temps_c, freq_hz) for index in range(len(own))]
    return _smooth(own, np.array(grids), np.array([place.get(BIAS.name, 0.0) for place in places]))


def at_point(sheet: Datasheet, name: str, place: dict[str, float], freq_hz: float) -> float:
    return float(on_grid(sheet, name, np.array([place["temp_c"]]), np.array([freq_hz]), [place]).item())


def _at_one_bias(sheet: Datasheet, name: str, temps_c: Array, freq_hz: Array) -> Array:
    """Shape (temperatures, frequencies).

    value(T, f) = shape(f) + offset(T, f), where `shape` is the table at the temperature with the most rows. So a
    temperature with few rows follows that shape.
    """
    if any(0 < np.isnan(axis).sum() < len(axis) for axis in (sheet.temp_c, sheet.freq_hz)):
        raise InputError(
            f"Give {_ALL_TITLES[name]} a frequency and a temperature in every row of the table, or in none."
        )
    at_c, at_hz, values = np.nan_to_num(sheet.temp_c), np.nan_to_num(sheet.freq_hz), getattr(sheet, name)
    if len(np.unique(at_c + 1j * at_hz)) < len(values):
        raise InputError(f"The table states {_ALL_TITLES[name]} twice at one frequency and temperature. Keep one row.")
    stated_c, counts = np.unique(at_c, return_counts=True)
    fullest = at_c == stated_c[np.argmax(counts)]
    offsets_db = values - _smooth(at_hz[fullest], values[fullest], at_hz)
    by_temp = np.array([_smooth(at_hz[at_c == temp_c], offsets_db[at_c == temp_c], freq_hz) for temp_c in stated_c])
    return _smooth(at_hz[fullest], values[fullest], freq_hz) + _smooth(stated_c, by_temp, temps_c)


def _smooth(x: Array, y: Array, wanted: Array) -> Array:
    """Through the points without overshoot, and held beyond them."""
    if len(x) == 1:
        return np.repeat(y, len(wanted), axis=0)
    order = np.argsort(x)
    return PchipInterpolator(x[order], y[order])(np.clip(wanted, x.min(), x.max()))
