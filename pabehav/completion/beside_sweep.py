"""Datasheet powers beside a measured sweep: the sweep gives the compression, and they are compared with it."""

import numpy as np

from pabehav import metrics
from pabehav.completion import stated
from pabehav.dataset import Array, Dataset, Datasheet, PowerSweep
from pabehav.errors import InputError
from pabehav.units import format_freq, format_span

TYPICAL_TEMP_C = 25.0  # of a number that states no temperature
TONE_BACK_OFF_DB = 10.0  # of each tone under P1dB, which puts the envelope's peak 4 dB under it
_ENVELOPE_SAMPLES = 64


def with_comparison(data: Dataset, sweep: PowerSweep, sheet: Datasheet) -> Dataset:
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
    tone_dbm = np.fmin(metrics.p1db_dbm(curve), curve.pout_dbm.max()) - TONE_BACK_OFF_DB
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
        f"implies {implied_dbm:.1f} dBm ({implied_dbm - oip3_dbm:+.1f} dB), with tones {TONE_BACK_OFF_DB:g} dB under "
        "P1dB."
    )


def _nearest(rows: Array, axis: Array, value: float) -> Array:
    distance = abs(axis[rows] - value)
    return rows[distance == distance.min()]
