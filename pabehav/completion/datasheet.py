"""A datasheet's P1dB, Psat and OIP3: made into a power sweep, or compared with one that was measured."""

from dataclasses import replace
from itertools import product

import numpy as np

from pabehav import metrics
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
TYPICAL_TEMP_C = 25.0  # of a number that states no temperature
_ENVELOPE_SAMPLES = 64


def with_datasheet_sweep(data: Dataset, sheet: Datasheet) -> Dataset:
    """With a curve through the stated powers at each temperature and frequency. A missing one gets its usual value."""
    sheet = stated.rows_stating(sheet, POWERS)
    temps_c, freq_hz = stated.grid_temps_c(data, sheet), _frequencies(data, sheet)
    biases = stated.biases(data)
    given = {
        name: stated.on_grid(sheet, name, temps_c, freq_hz, biases) for name in POWERS if stated.states(sheet, name)
    }
    numbers = _with_usual_values(*map(given.get, POWERS))
    curves = []
    for (row, temp_c), (layer, bias) in product(enumerate(temps_c), enumerate(biases)):
        place = {"temp_c": temp_c, **bias}
        for column, gain_db in enumerate(gain_db_at(data.sparams, freq_hz, place)):
            at = layer, row, column
            here = numbers[0][at], numbers[1][at], numbers[2][at]
            _check(*here, place=f"{format_freq(freq_hz[column])}, {temp_c:g} C" if len(sheet.temp_c) > 1 else "")
            linear_dbm, pout_dbm = compression_curve(*here)
            curves.append(np.broadcast_arrays(*place.values(), freq_hz[column], linear_dbm - gain_db, pout_dbm))
    columns = dict(zip([*place, "freq_hz", "pin_dbm", "pout_dbm"], np.concatenate(curves, axis=1), strict=True))
    sweep = PowerSweep(columns=columns, from_datasheet=True)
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


def with_comparison(data: Dataset, sweep: PowerSweep, sheet: Datasheet) -> Dataset:
    """The sweep gives the compression. A note says how far the stated OIP3 is from the one that the sweep implies."""
    if stated.states(sheet, "p1db_dbm", "psat_dbm"):
        if not stated.states(sheet, "oip3_dbm", "nf_db"):
            raise InputError("Datasheet P1dB and Psat stand in for a power sweep, and the data has one. Give only one.")
        data = data.noting("The datasheet's P1dB and Psat are not used, because the data has a power sweep.")
    sheet = stated.rows_stating(sheet, ["oip3_dbm"])
    if not sheet.oip3_dbm.size:
        return data
    return data.noting(
        f"OIP3 is stated as {format_span(sheet.oip3_dbm, '.4g')} dBm. The model's compression is the sweep's "
        f"and is not bent to meet it; `verify` holds the circuit against it. {_comparison(sweep, sheet)}"
    )


def implied_oip3_dbm(curve: PowerSweep) -> float:
    """The intercept of a memoryless amplifier with this AM/AM and AM/PM; NaN if the curve is too short to tell.

    Two tones of amplitude a have the envelope x = 2 a cos(t). With g the complex gain relative to small signal, the
    third-order product is the part of x g(|x|^2) at 3 t, and OIP3 = tone + (tone - IM3) / 2, in dBm at the output.
    """
    linear_dbm = curve.pin_dbm + metrics.small_signal_gain_db(curve)
    tone_dbm = np.fmin(metrics.p1db_dbm(curve), curve.pout_dbm.max()) - metrics.TONE_BACK_OFF_DB
    if linear_dbm[0] > tone_dbm:
        return np.nan
    am_pm_deg = 0.0 if curve.phase_deg is None else metrics.am_pm_deg(curve.pin_dbm, curve.phase_deg)
    gains = metrics.from_db(curve.pout_dbm - linear_dbm, am_pm_deg)

    envelope = 2 * np.cos(2 * np.pi * np.arange(_ENVELOPE_SAMPLES) / _ENVELOPE_SAMPLES)  # in units of a
    powers = 10 ** ((linear_dbm - tone_dbm) / 10)  # in units of a^2
    output = envelope * np.interp(envelope**2, np.r_[0, powers], np.r_[1, gains])
    im3_dbc = metrics.db(np.fft.fft(output)[3] / _ENVELOPE_SAMPLES)
    return float(metrics.oip3_dbm(tone_dbm, tone_dbm + im3_dbc))


def _comparison(sweep: PowerSweep, sheet: Datasheet) -> str:
    """Each stated number against the sweep's nearest curve; one without a frequency against every frequency's."""
    curves = list(sweep.curves())
    curve_c, curve_hz = np.transpose([(curve.temp_c[0], curve.freq_hz[0]) for curve in curves])
    pairs = []
    for temp_c, freq_hz, oip3_dbm in zip(sheet.temp_c, sheet.freq_hz, sheet.oip3_dbm, strict=True):
        rows = _nearest(np.arange(len(curves)), curve_c, np.nan_to_num(temp_c, nan=TYPICAL_TEMP_C))
        rows = rows if np.isnan(freq_hz) else _nearest(rows, curve_hz, freq_hz)
        pairs += [(curves[row], implied_oip3_dbm(curves[row]), oip3_dbm) for row in rows]
    if not (pairs := [pair for pair in pairs if np.isfinite(pair[1])]):
        return "The sweep starts too high to imply an OIP3 of its own."
    curve, implied_dbm, oip3_dbm = max(pairs, key=lambda pair: abs(pair[1] - pair[2]))
    return (
        f"Where they differ most, at {format_freq(curve.freq_hz[0])} and {curve.temp_c[0]:g} C, the sweep's curve "
        f"implies {implied_dbm:.1f} dBm ({implied_dbm - oip3_dbm:+.1f} dB), with tones "
        f"{metrics.TONE_BACK_OFF_DB:g} dB under P1dB."
    )


def _nearest(rows: Array, axis: Array, value: float) -> Array:
    distance = abs(axis[rows] - value)
    return rows[distance == distance.min()]
