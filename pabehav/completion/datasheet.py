"""A power sweep made from a datasheet's P1dB, Psat and OIP3."""

from dataclasses import replace

import numpy as np

from pabehav.bands import outer, pass_bands_hz
from pabehav.completion import stated
from pabehav.completion.compression_curve import MAX_GAP_DB, MIN_GAP_DB, compression_curve
from pabehav.completion.small_signal import gain_db_at
from pabehav.dataset import Array, Dataset, Datasheet, PowerSweep
from pabehav.errors import InputError
from pabehav.units import format_freq, format_span

POWERS = ("p1db_dbm", "psat_dbm", "oip3_dbm")
_USUAL_PSAT_DB, _USUAL_OIP3_DB = 2.0, 10.0  # over P1dB
_WIDEST_ASSUMED_GAP_DB = 6.0
_MIN_OIP3_DB = 3.0  # over P1dB; a cubic alone gives 10.6
_FREQUENCIES = 25


def with_datasheet_sweep(data: Dataset, sheet: Datasheet) -> Dataset:
    sheet = stated.rows_stating(sheet, POWERS)
    temps_c, freq_hz = stated.grid_temps_c(data, sheet), _frequencies(data, sheet)
    given = {name: stated.on_grid(sheet, name, temps_c, freq_hz) for name in POWERS if stated.states(sheet, name)}
    numbers = _with_usual_values(*map(given.get, POWERS))
    curves = []
    for row, temp_c in enumerate(temps_c):
        for column, gain_db in enumerate(gain_db_at(data.sparams, freq_hz, temp_c)):
            here = numbers[0][row, column], numbers[1][row, column], numbers[2][row, column]
            _check(*here, place=f"{format_freq(freq_hz[column])}, {temp_c:g} C" if len(sheet.temp_c) > 1 else "")
            linear_dbm, pout_dbm = compression_curve(*here)
            curves.append(np.broadcast_arrays(temp_c, freq_hz[column], linear_dbm - gain_db, pout_dbm))
    temp_c, freq_hz, pin_dbm, pout_dbm = np.concatenate(curves, axis=1)
    sweep = PowerSweep(temp_c, freq_hz, pin_dbm, pout_dbm, from_datasheet=True)
    return replace(data, sweep=sweep).noting(_note(dict(zip(POWERS, numbers, strict=True)), list(given)))


def _frequencies(data: Dataset, sheet: Datasheet) -> Array:
    """Those of the table, and a spread of measured ones over the band with gain."""
    low_hz, high_hz = outer(pass_bands_hz(data))
    grid_hz = data.sparams[0].freq_hz
    wanted_hz = np.linspace(np.sqrt(low_hz), np.sqrt(high_hz), _FREQUENCIES) ** 2
    freq_hz = np.union1d(grid_hz[abs(grid_hz[:, None] - wanted_hz).argmin(axis=0)], stated.stated_freq_hz(data, sheet))
    if not freq_hz.any():
        raise InputError("Datasheet numbers need S-parameters with gain above 0 Hz.")
    return freq_hz[freq_hz > 0]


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


def _note(numbers: dict[str, Array], given: list[str]) -> str:
    parts = [
        f"{stated.TITLES[name]} {format_span(values.ravel(), '.4g')} dBm ({'stated' if name in given else 'assumed'})"
        for name, values in numbers.items()
    ]
    return (
        f"Compression is datasheet-derived: {', '.join(parts)}, held beyond the frequencies and temperatures stated. "
        "The curve between them is assumed, and there is no AM/PM."
    )
