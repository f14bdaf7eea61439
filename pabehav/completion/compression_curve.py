"""A smooth curve of output over drive with a given P1dB, Psat and OIP3.

With amplitudes in units of the saturated output, and v the output that the small-signal gain would give:

    u = v (1 - depth q / (1 + q)),  q = cubic v^2 / depth + (quintic v^2)^2     a gentle droop, which sets the OIP3
    output = u / (1 + u^2n)^(1 / 2n),  n >= 2                                    Rapp's limiter, with no cubic term

One number, the softness, moves n, depth and quintic together until P1dB lies where it should. The limiter is
that of C. Rapp, ESA SP-332, 179 (1991).
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.optimize import brentq

from pabehav.dataset import Array

MIN_GAP_DB, MAX_GAP_DB = 0.2, 15.0  # of Psat over P1dB
_SOFTEST = 4.0
_TOP_SLOPE = 0.005  # dB for each dB, where the curve ends
_UNDER_P1DB_DB, _UNDER_OIP3_DB = 22, 32  # it starts at least this far under both
_POINTS_TO_P1DB, _POINTS_FROM_P1DB = 28, 19


@dataclass(frozen=True)
class _SoftLimiter:
    softness: float
    cubic: float  # gain is 1 - cubic v^2 at low drive, so this is 1 / OIP3

    @property
    def sharpness(self) -> float:
        return 2 * 4 ** max(1 - self.softness, 0)

    def drooped(self, v: Array | float) -> Array:
        depth = 0.002 + 0.6 * min(self.softness, 1) ** 4
        q = self.cubic * v**2 / depth + (max(self.softness - 1, 0) ** 3 * v**2) ** 2
        return np.asarray(v * (1 - depth * q / (1 + q)))

    def output_db(self, linear_db: Array | float) -> Array:
        u = self.drooped(10 ** (linear_db / 20))
        return 20 * np.log10(u) - 10 / self.sharpness * np.log10(1 + u ** (2 * self.sharpness))

    def one_db_drive_db(self) -> float:
        return brentq(lambda linear_db: linear_db - self.output_db(linear_db) - 1, -80, 10, xtol=1e-6)

    def top_drive_db(self) -> float:
        limited = _TOP_SLOPE ** (-0.5 / self.sharpness)
        return 2 + brentq(lambda linear_db: self.drooped(10 ** (linear_db / 20)) - limited, 0, 40, xtol=1e-6)

    def gap_db(self) -> float:
        return float(self.output_db(self.top_drive_db())) - (self.one_db_drive_db() - 1)


def compression_curve(p1db_dbm: float, psat_dbm: float, oip3_dbm: float) -> tuple[Array, Array]:
    """The output that small-signal gain would give, and the true output, in dBm, from small signal to saturation."""
    linear_db, output_db = _under_psat(round(psat_dbm - p1db_dbm, 6), round(oip3_dbm - psat_dbm, 6))
    return linear_db + psat_dbm, output_db + psat_dbm


@lru_cache(maxsize=64)
def _under_psat(gap_db: float, oip3_db: float) -> tuple[Array, Array]:
    cubic = 10 ** (-oip3_db / 10)
    softness = brentq(lambda trial: _SoftLimiter(trial, cubic).gap_db() - gap_db, 0, _SOFTEST, xtol=1e-7)
    curve = _SoftLimiter(softness, cubic)
    one_db = curve.one_db_drive_db()
    lowest_db = min(one_db - _UNDER_P1DB_DB, oip3_db - _UNDER_OIP3_DB)
    under_db = np.linspace(lowest_db, one_db, _POINTS_TO_P1DB)
    linear_db = np.r_[under_db, np.linspace(one_db, curve.top_drive_db(), _POINTS_FROM_P1DB)[1:]]
    output_db = curve.output_db(linear_db)
    return linear_db - output_db[-1], output_db - output_db[-1]
