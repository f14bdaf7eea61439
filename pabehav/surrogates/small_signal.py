"""S-parameters as targets, and back.

S21 is learnt in dB and degrees with its mean delay removed. The others pass near zero, where phase jumps, so they
are learnt as real and imaginary parts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pabehav.bands import PASSIVE_BAND_DB, Bands
from pabehav.dataset import S_INDEX, Array, SParameters
from pabehav.metrics import db
from pabehav.surrogates.surface import Surface
from pabehav.surrogates.table import Table, Trace, allowing_noise, tabulate

GAIN_TOLERANCE = np.array([0.002, 0.015])  # dB, degrees
REFLECTION_TOLERANCE = 0.001
LOOP_GAIN_TOLERANCE = 0.002  # of S12, times the peak of S21
FLOOR_DB = 120.0  # under the peak; exact zeros and an instrument's filler are raised to this


@dataclass(frozen=True, eq=False)
class SmallSignal:
    s11: Surface
    s21: Surface  # dB, and degrees once the delay is removed
    s12: Surface
    s22: Surface
    delay_s: float

    def gain(self, freq_hz: Array, temp_c: Array) -> tuple[Array, Array]:
        """S21 in dB and unwrapped degrees."""
        gain = self.s21(freq_hz, temp_c)
        return gain[..., 0], gain[..., 1] - 360 * self.delay_s * np.clip(freq_hz, *self.s21.freq_axis.range_hz)


def as_complex(pairs: Array) -> Array:
    return pairs[..., 0] + 1j * pairs[..., 1]


def as_pairs(values: Array) -> Array:
    return np.stack([values.real, values.imag], axis=-1)


def small_signal_tables(blocks: Sequence[SParameters], bands_hz: Bands) -> tuple[dict[str, Table], float]:
    """A table for each S-parameter, and the delay taken out of S21."""
    peak_db = max(float(np.nanmax(db(block.s[:, 1, 0]), initial=-300)) for block in blocks)
    strong_db = min(peak_db - PASSIVE_BAND_DB, 0)  # under this S21 matters less, and its phase may wind at will
    delay_s = _delay_s(blocks, strong_db)
    gain = tabulate([_gain_trace(block, peak_db, delay_s) for block in blocks], bands_hz, GAIN_TOLERANCE)
    weakness_db = np.maximum(strong_db - gain.values[..., :1].min(axis=2), 0)
    gain = replace(gain, allowed=gain.allowed * 10 ** (weakness_db / 40))
    tables = {"s21": _same_turn(gain, weakness_db.ravel() == 0)}
    for name in ("s11", "s12", "s22"):
        traces = [Trace(block.temp_c, block.freq_hz, as_pairs(block.s[:, *S_INDEX[name]])) for block in blocks]
        tolerance = LOOP_GAIN_TOLERANCE / max(10 ** (peak_db / 20), 2) if name == "s12" else REFLECTION_TOLERANCE
        tables[name] = tabulate(traces, bands_hz, tolerance)
    return {name: allowing_noise(table) for name, table in tables.items()}, delay_s


def _delay_s(blocks: Sequence[SParameters], strong_db: float) -> float:
    """The median group delay where S21 is strong. A large step of phase is more likely a lag than a lead."""
    delays_s = []
    for block in blocks:
        s21 = block.s[:, 1, 0]
        strong = np.minimum(db(s21[1:]), db(s21[:-1])) > strong_db
        lag_turns = (np.angle(s21[:-1] * s21[1:].conj()) / (2 * np.pi) + 0.35) % 1 - 0.35
        delays_s += (lag_turns / np.diff(block.freq_hz))[strong].tolist()
    return float(np.median(delays_s)) if delays_s else 0.0


def _gain_trace(block: SParameters, peak_db: float, delay_s: float) -> Trace:
    block = block.take(np.isfinite(block.s[:, 1, 0]))
    s21 = block.s[:, 1, 0] * np.exp(2j * np.pi * block.freq_hz * delay_s)
    real = db(s21) > peak_db - FLOOR_DB
    phase_deg = np.zeros(len(s21))
    if real.any():
        phase_deg = np.interp(block.freq_hz, block.freq_hz[real], np.degrees(np.unwrap(np.angle(s21[real]))))
    return Trace(block.temp_c, block.freq_hz, np.column_stack([np.maximum(db(s21), peak_db - FLOOR_DB), phase_deg]))


def _same_turn(gain: Table, strong: Array) -> Table:
    """Keep neighbouring temperatures within half a turn wherever S21 is strong.

    Through a notch the phase may wind either way. The whole turn that this leaves is made up mid-way between
    strong stretches, where it does least harm.
    """
    rows = np.flatnonzero(strong) if strong.any() else np.arange(len(strong))
    nearest = rows[np.rint(np.interp(np.arange(len(strong)), rows, np.arange(len(rows)))).astype(int)]
    values = gain.values.copy()
    phase_deg = values[nearest, ..., 1]
    values[..., 1] += np.unwrap(phase_deg, period=360, axis=-1) - phase_deg
    return replace(gain, values=values)
