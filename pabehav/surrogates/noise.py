"""Noise parameters as targets, and back."""

from collections.abc import Sequence

import numpy as np

from pabehav.bands import Bands
from pabehav.dataset import Z0_OHM, Array, NoiseParameters
from pabehav.surrogates.small_signal import as_complex, as_pairs
from pabehav.surrogates.surface import Surface
from pabehav.surrogates.table import Table, Trace, allowing_noise, tabulate

TOLERANCE = np.array([0.003, 0.001, 0.001, 0.002])  # NFmin in dB, the optimum source's two parts, ln Rn
MAX_GAMMA = 0.999
MIN_RN_OHM = 1e-6


def noise_table(blocks: Sequence[NoiseParameters], bands_hz: Bands) -> Table:
    traces = []
    for block in blocks:
        columns = block.nfmin_db, as_pairs(block.gamma_opt), np.log(np.maximum(block.rn_ohm, MIN_RN_OHM))
        traces.append(Trace(block.temp_c, block.freq_hz, np.column_stack(columns)))
    return allowing_noise(tabulate(traces, bands_hz, TOLERANCE))


def noise_parameters(surface: Surface, freq_hz: Array, temp_c: float) -> NoiseParameters:
    """The surface's values, moved where needed to what a real two-port can have: 0 <= Fmin - 1 <= 4 Rn Gopt.

    The move keeps the noise figure from 50 ohm, which is the best measured.
    """
    values = surface(freq_hz, temp_c)
    nfmin_db, gamma_opt = np.maximum(values[:, 0], 0), as_complex(values[:, 1:3])
    gamma_opt /= np.maximum(abs(gamma_opt) / MAX_GAMMA, 1)
    least_excess, rn_ohm = 10 ** (nfmin_db / 10) - 1, np.exp(values[:, 3])
    per_ohm, mismatch = 4 / Z0_OHM / abs(1 + gamma_opt) ** 2, abs(gamma_opt) ** 2
    shortfall = np.maximum(least_excess - rn_ohm * per_ohm * (1 - mismatch), 0)
    nfmin_db = 10 * np.log10(1 + least_excess - shortfall * mismatch)
    return NoiseParameters(temp_c, freq_hz, nfmin_db, gamma_opt, rn_ohm + shortfall / per_ohm)
