"""How far an export may be from the data, at its worst point. Fits are weighted by these too."""

import numpy as np

from pabehav.dataset import S_INDEX, Array

GAIN_DB = 0.25
GAIN_DEG = 2.0
REFLECTION = 0.05  # complex difference
LOOP_GAIN = 0.1  # complex difference of S12, times the magnitude of S21
POUT_DB = 0.5
POUT_DEG = 4.0
NOISE_FIGURE_DB = 0.1
CURRENT_PCT, LOADED_CURRENT_PCT = 4.0, 6.0  # into 50 ohm, and into other loads
LEAST_CURRENT = 0.02  # of the largest; an error is not taken as a share of less, since class C idles at nothing
HARMONIC_DB, WEAK_HARMONIC_DBC, MOST_FOR_WEAK_DBC = 3.0, -35.0, -30.0  # a weak one need only stay weak
# Up to 2:1 the limits of Pout hold, and up to 3:1 these. Each reflection allows for a tuner's setting.
FAR_LOAD_DB, FAR_LOAD_DEG = 0.6, 6.0
NEAR_LOAD_MAG, FAR_LOAD_MAG = 1 / 3 + 0.005, 1 / 2 + 0.005

# The largest relative error of S21, in any direction, that is within both of its limits.
GAIN_RELATIVE = min(1 - 10 ** (-GAIN_DB / 20), float(np.sin(np.radians(GAIN_DEG))))
S_LIMITS = {"s11": REFLECTION, "s21": GAIN_RELATIVE, "s12": LOOP_GAIN, "s22": REFLECTION}


def current_error_pct(own_a: Array, wanted_a: Array) -> Array:
    least_a = LEAST_CURRENT * np.nanmax(abs(wanted_a), initial=1e-3)
    return 100 * (own_a - wanted_a) / np.maximum(abs(wanted_a), least_a)


def harmonic_error_db(own_dbc: Array, wanted_dbc: Array) -> Array:
    """Where the harmonic is weak, the error reaches its limit as the export's rises to `MOST_FOR_WEAK_DBC`."""
    too_strong_db = np.maximum(own_dbc - MOST_FOR_WEAK_DBC + HARMONIC_DB, 0)
    return np.where(wanted_dbc <= WEAK_HARMONIC_DBC, too_strong_db, own_dbc - wanted_dbc)


def in_limits(s: Array, reference: Array) -> dict[str, Array]:
    """The difference between two S (..., 2, 2) over its limit, by S-parameter."""
    gain = np.maximum(abs(reference[..., 1, 0]), 1e-20)
    scales = {"s11": 1, "s21": 1 / gain, "s12": gain, "s22": 1}
    return {name: abs(s - reference)[..., *S_INDEX[name]] * scales[name] / limit for name, limit in S_LIMITS.items()}
