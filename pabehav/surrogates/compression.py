"""What drive changes, as a function of frequency, conditions and the drive past the onset of compression.

    drive_db = Pin + small-signal gain - onset(f, T)
    change   = gate(drive_db) * surface(f, T, drive_db)

On that axis the curves of all frequencies and temperatures nearly coincide, so that going between them moves the
knee instead of blurring it. The gate makes the change proportional to watts at low drive.
"""

from dataclasses import dataclass

import numpy as np

from pabehav.dataset import Array
from pabehav.surrogates.block import Block, Point
from pabehav.surrogates.small_signal import as_complex
from pabehav.surrogates.surface import Surface


@dataclass(frozen=True, eq=False)
class Compression(Block):
    TAG = "compression"

    onset: Surface  # dBm of uncompressed output
    top_pin: Surface  # dBm: where the sweep ends
    drive_range_db: tuple[float, float]  # the surfaces hold beyond it; above it, so does the output power
    s21: Surface  # dB, then degrees if phase was measured
    s11: Surface | None = None  # magnitude alone, or real and imaginary parts
    s22: Surface | None = None

    def evaluate(self, point: Point) -> Point:
        """`drive_db`, and the small-signal results as drive changes them."""
        if "pin_dbm" not in point:
            return {}
        drive_db = point["pin_dbm"] + point["gain_db"] - self.onset(point["freq_hz"], point)[..., 0]
        held_db, weight = np.clip(drive_db, *self.drive_range_db), gate(drive_db)[..., None]
        change = weight * self.s21(point["freq_hz"], point, held_db)
        results = {
            "drive_db": drive_db,
            "gain_db": point["gain_db"] + (change[..., 0] - np.maximum(drive_db - held_db, 0)),
            "phase_deg": point["phase_deg"] + change[..., 1:].sum(axis=-1),
        }
        for name, surface in (("s11", self.s11), ("s22", self.s22)):
            if surface is not None:
                results[name] = changed_by(point[name], weight * surface(point["freq_hz"], point, held_db))
        return results


def gate(drive_db: Array) -> Array:
    """w / (1 + w), with w the drive as a power ratio."""
    return (1 + np.tanh(drive_db * np.log(10) / 20)) / 2


def held_and_fade(drive_db: Array, range_db: tuple[float, float]) -> tuple[Array, Array]:
    """The drive held within a range, and the share of what drive does at its lower end that is left below it."""
    return np.clip(drive_db, *range_db), np.minimum(gate(drive_db) / gate(np.array(range_db[0])), 1)


def changed_by(value: Array, change: Array) -> Array:
    """A complex value after a change (..., 2) of its two parts, or (..., 1) of its size."""
    if change.shape[-1] == 2:
        return value + as_complex(change)
    return np.maximum(abs(value) + change[..., 0], 0) * np.exp(1j * np.angle(value))
