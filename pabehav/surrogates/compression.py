"""What drive changes, as a function of frequency, temperature and the drive past the onset of compression.

    drive_db = Pin + small-signal gain - onset(f, T)
    change   = gate(drive_db) * surface(f, T, drive_db)

On that axis the curves of all frequencies and temperatures nearly coincide, so that going between them moves the
knee instead of blurring it. The gate makes the change proportional to watts at low drive.
"""

from dataclasses import dataclass

import numpy as np

from pabehav.dataset import Array
from pabehav.surrogates.surface import Surface


@dataclass(frozen=True, eq=False)
class Compression:
    onset: Surface  # dBm of uncompressed output
    top_pin: Surface  # dBm: where the sweep ends
    drive_range_db: tuple[float, float]  # the surfaces hold beyond it; above it, so does the output power
    s21: Surface  # dB, then degrees if phase was measured
    s11: Surface | None  # magnitude alone, or real and imaginary parts
    s22: Surface | None

    def drive_db(self, freq_hz: Array, temp_c: Array, uncompressed_dbm: Array) -> Array:
        return uncompressed_dbm - self.onset(freq_hz, temp_c)[..., 0]

    def gain_change(self, freq_hz: Array, temp_c: Array, drive_db: Array) -> tuple[Array, Array]:
        """In dB and degrees."""
        change = self.change(self.s21, freq_hz, temp_c, drive_db)
        return change[..., 0] - np.maximum(drive_db - self.drive_range_db[1], 0), change[..., 1:].sum(axis=-1)

    def change(self, surface: Surface, freq_hz: Array, temp_c: Array, drive_db: Array) -> Array:
        return gate(drive_db)[..., None] * surface(freq_hz, temp_c, np.clip(drive_db, *self.drive_range_db))


def gate(drive_db: Array) -> Array:
    """w / (1 + w), with w the drive as a power ratio."""
    return (1 + np.tanh(drive_db * np.log(10) / 20)) / 2
