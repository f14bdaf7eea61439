"""Amplifiers given by formulas, so that the true answer is known everywhere and costs nothing."""

from dataclasses import dataclass

import numpy as np

from pabehav.dataset import Dataset, PowerSweep, SParameters
from pabehav.metrics import db


@dataclass(frozen=True)
class Analytic:
    """A band-pass stage with a line, ahead of a Rapp limiter. The centre frequency and the gain drift along curves."""

    centre_hz: float = 2e9
    quality: float = 0.5
    delay_s: float = 0.4e-9
    drift_db: float = 7.0
    bend: float = 0.8
    detuning: float = 0.02
    ripple: float = 0.0
    sharpness: float = 2.0
    expansion_db: float = 0.0

    def s(self, freq_hz, temp_c, pin_dbm=-300.0):
        freq_hz, temp_c, pin_dbm = np.broadcast_arrays(freq_hz, temp_c, pin_dbm)
        heat = np.expm1(self.bend * (temp_c + 40) / 160) / np.expm1(self.bend)
        x = 1j * freq_hz / (self.centre_hz * (1 - self.detuning * heat))
        band = x / (x + self.quality * (1 + x**2))
        line = np.exp(-2j * np.pi * freq_hz * self.delay_s * (1 + 0.01 * heat))
        s21 = 10 ** ((25 - self.drift_db * heat) / 20) * band * line / (1 - self.ripple * line**2)
        psat_dbm = 36 - 1.5 * heat - 0.8 * abs(x)
        drive = 10 ** ((pin_dbm + db(s21) - psat_dbm) / 10)
        drive_up = 10 ** (self.expansion_db * (1 - 0.4 * heat) / 10 * drive / (drive + 0.05))
        limiting = (1 + (drive * drive_up) ** self.sharpness) ** (-0.5 / self.sharpness)
        s = np.empty((*x.shape, 2, 2), dtype=complex)
        s[..., 0, 0] = 0.6 * (1 - band) + 0.1 * line + 0.2 * (1 - limiting)
        s[..., 1, 0] = s21 * np.sqrt(drive_up) * limiting * np.exp(0.2j * drive / (1 + drive))
        s[..., 0, 1] = 0.005 * line * (1 + 0.2 * heat)
        s[..., 1, 1] = (0.2 + 0.1 * heat) * line * limiting
        return s

    def sparams(self, freq_hz, temps_c):
        return tuple(SParameters(float(temp_c), freq_hz, self.s(freq_hz, temp_c)) for temp_c in temps_c)

    def sweep(self, freq_hz, temps_c, pin_dbm, columns=("phase_deg",)):
        temp_c, freq_hz, pin_dbm = (grid.ravel() for grid in np.meshgrid(temps_c, freq_hz, pin_dbm, indexing="ij"))
        s = self.s(freq_hz, temp_c, pin_dbm)
        optional = {"phase_deg": np.angle(s[:, 1, 0], deg=True)}
        for name, values in (("s11", s[:, 0, 0]), ("s22", s[:, 1, 1])):
            optional |= {f"{name}_db": db(values), f"{name}_deg": np.angle(values, deg=True)}
        return PowerSweep(temp_c, freq_hz, pin_dbm, pin_dbm + db(s[:, 1, 0]), **{key: optional[key] for key in columns})

    def data(self, freq_hz, temps_c, sweep_hz=None, pin_dbm=None):
        sweep = None if sweep_hz is None else self.sweep(sweep_hz, temps_c, pin_dbm)
        return Dataset(self.sparams(freq_hz, temps_c), sweep)


def gain_errors(s, true_s):
    """The worst error of S21, in dB and degrees."""
    ratio = s[..., 1, 0] / true_s[..., 1, 0]
    return abs(db(ratio)).max(), abs(np.angle(ratio, deg=True)).max()


def midway(axis):
    return (np.asarray(axis)[1:] + np.asarray(axis)[:-1]) / 2
