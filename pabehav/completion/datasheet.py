"""A power sweep made from a datasheet's P1dB, Psat and OIP3."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import PchipInterpolator

from pabehav.completion.compression_curve import MAX_GAP_DB, MIN_GAP_DB, compression_curve
from pabehav.completion.small_signal import gain_db_at, with_blocks
from pabehav.dataset import Array, Dataset, Datasheet, PowerSweep
from pabehav.errors import InputError
from pabehav.metrics import gain_band_hz
from pabehav.units import format_band, format_freq

_NAMES = {"p1db_dbm": "P1dB", "psat_dbm": "Psat", "oip3_dbm": "OIP3"}
_USUAL_PSAT_DB, _USUAL_OIP3_DB = 2.0, 10.0  # over P1dB
_WIDEST_ASSUMED_GAP_DB = 6.0
_MIN_OIP3_DB = 3.0  # over P1dB; a cubic alone gives 10.6
_FREQUENCIES = 25


def with_datasheet_sweep(data: Dataset, sheet: Datasheet) -> Dataset:
    if data.sweep is not None:
        raise InputError(
            "Datasheet P1dB, Psat or OIP3 stand in for a power sweep, and the data has one. Give only one."
        )
    data = _at_stated_temperatures(data, sheet)
    measured_c = [block.temp_c for block in data.sparams]
    temps_c = np.union1d(measured_c, sheet.temp_c[(sheet.temp_c >= measured_c[0]) & (sheet.temp_c <= measured_c[-1])])
    freq_hz = _frequencies(data, sheet)
    stated = {
        name: _on_grid(sheet, name, temps_c, freq_hz) for name in _NAMES if np.isfinite(getattr(sheet, name)).any()
    }
    if not stated:
        raise InputError("The table of datasheet numbers is empty. Fill in P1dB, Psat or OIP3, or leave it out.")
    numbers = _with_usual_values(*map(stated.get, _NAMES))
    curves = []
    for row, temp_c in enumerate(temps_c):
        for column, gain_db in enumerate(gain_db_at(data.sparams, freq_hz, temp_c)):
            here = numbers[0][row, column], numbers[1][row, column], numbers[2][row, column]
            _check(*here, place=f"{format_freq(freq_hz[column])}, {temp_c:g} C" if len(sheet.temp_c) > 1 else "")
            linear_dbm, pout_dbm = compression_curve(*here)
            curves.append(np.broadcast_arrays(temp_c, freq_hz[column], linear_dbm - gain_db, pout_dbm))
    temp_c, freq_hz, pin_dbm, pout_dbm = np.concatenate(curves, axis=1)
    sweep = PowerSweep(temp_c, freq_hz, pin_dbm, pout_dbm, from_datasheet=True)
    return replace(data, sweep=sweep).noting(_note(dict(zip(_NAMES, numbers, strict=True)), list(stated)))


def _at_stated_temperatures(data: Dataset, sheet: Datasheet) -> Dataset:
    """S-parameters at one temperature do not keep a table over temperature from being used."""
    only, *others = data.sparams
    temps_c = np.setdiff1d(sheet.temp_c[np.isfinite(sheet.temp_c)], only.temp_c)
    if others or not temps_c.size:
        return data
    note = f"The S-parameters at {only.temp_c:g} C stand for the datasheet's other temperatures: gain is held."
    return with_blocks(data, [replace(only, temp_c=float(temp_c)) for temp_c in temps_c]).noting(note)


def _frequencies(data: Dataset, sheet: Datasheet) -> Array:
    """Those of the table, and a spread of measured ones over the band with gain."""
    (low_hz, high_hz), span_hz = gain_band_hz(data), data.freq_range_hz
    stated_hz = sheet.freq_hz[np.isfinite(sheet.freq_hz)]
    within_hz = stated_hz[(stated_hz >= span_hz[0]) & (stated_hz <= span_hz[1])]
    if stated_hz.size and not within_hz.size:
        raise InputError(f"No frequency of the datasheet table is within {format_band(span_hz)}. Check its unit.")
    grid_hz = data.sparams[0].freq_hz
    wanted_hz = np.linspace(np.sqrt(low_hz), np.sqrt(high_hz), _FREQUENCIES) ** 2
    freq_hz = np.union1d(grid_hz[abs(grid_hz[:, None] - wanted_hz).argmin(axis=0)], within_hz)
    if not freq_hz.any():
        raise InputError("Datasheet numbers need S-parameters with gain above 0 Hz.")
    return freq_hz[freq_hz > 0]


def _on_grid(sheet: Datasheet, name: str, temps_c: Array, freq_hz: Array) -> Array:
    """By (temperature, frequency). A temperature with few entries follows the shape of the one with the most."""
    sheet = sheet.take(np.isfinite(getattr(sheet, name)))
    if any(0 < np.isnan(axis).sum() < len(axis) for axis in (sheet.temp_c, sheet.freq_hz)):
        raise InputError(f"Give {_NAMES[name]} a frequency and a temperature in every row of the table, or in none.")
    at_c, at_hz, values = np.nan_to_num(sheet.temp_c), np.nan_to_num(sheet.freq_hz), getattr(sheet, name)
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


def _with_usual_values(p1db: Array | None, psat: Array | None, oip3: Array | None) -> tuple[Array, Array, Array]:
    if p1db is None:
        lower = np.minimum(
            np.inf if oip3 is None else oip3 - _USUAL_OIP3_DB, np.inf if psat is None else psat - _USUAL_PSAT_DB
        )
        p1db = np.asarray(lower if psat is None else np.maximum(lower, psat - _WIDEST_ASSUMED_GAP_DB))
    psat = p1db + _USUAL_PSAT_DB if psat is None else psat
    # An amplifier that clips abruptly is more linear below that.
    abruptness_db = 3 * np.maximum(_USUAL_PSAT_DB - (psat - p1db), 0)
    return p1db, psat, p1db + _USUAL_OIP3_DB + abruptness_db if oip3 is None else oip3


def _check(p1db_dbm: float, psat_dbm: float, oip3_dbm: float, place: str) -> None:
    if not MIN_GAP_DB - 1e-9 <= psat_dbm - p1db_dbm <= MAX_GAP_DB:
        fault = f"Psat {psat_dbm:.4g} dBm must be {MIN_GAP_DB:g} to {MAX_GAP_DB:g} dB above P1dB {p1db_dbm:.4g} dBm"
    elif oip3_dbm - p1db_dbm < _MIN_OIP3_DB:
        fault = f"OIP3 {oip3_dbm:.4g} dBm must be at least {_MIN_OIP3_DB:g} dB above P1dB {p1db_dbm:.4g} dBm"
    else:
        return
    raise InputError(
        f"The datasheet numbers contradict each other{place and f' at {place}'}: {fault}. "
        "Check that each is in dBm and at the output, not the input."
    )


def _note(numbers: dict[str, Array], stated: list[str]) -> str:
    parts = []
    for name, values in numbers.items():
        span = " to ".join(dict.fromkeys(f"{value:.4g}" for value in (values.min(), values.max())))
        parts.append(f"{_NAMES[name]} {span} dBm ({'stated' if name in stated else 'assumed'})")
    return (
        f"Compression is datasheet-derived: {', '.join(parts)}, held beyond the frequencies and temperatures stated. "
        "The curve between them is assumed, and there is no AM/PM."
    )
