"""Whether gain drifts more simply in dB or in magnitude.

Falling mobility scales the gain, which is a gentle curve in dB. A stage that starves takes a fixed amount off it
with each degree, which in dB is a curve that steepens faster than any low polynomial.
"""

from dataclasses import replace

import numpy as np

from pabehav.basis import Basis
from pabehav.dataset import Array
from pabehav.metrics import db, from_db
from pabehav.surrogates.expansion import interpolation_matrix
from pabehav.surrogates.network import Layer
from pabehav.surrogates.selection import can_spare_one, left_out_errors
from pabehav.surrogates.surface import Surface
from pabehav.surrogates.table import Table

CLEARLY_BETTER = 0.7  # the ratio of left-out errors at which magnitude takes over from dB
EXTRA_DEGREES = 2  # for a polynomial in dB to follow one in magnitude


def with_better_law(table: Table, gain: Surface) -> Surface:
    """Bend the band's mean gain between the measured temperatures, if magnitude predicts them better than dB."""
    temps_c, mean_db = table.temps_c, table.values[table.in_band][..., :1].mean(axis=0)
    if gain.degree < 2 or len(gain.basis.axes) > 1 or not can_spare_one("temp_c", temps_c):
        return gain
    magnitude = abs(from_db(mean_db))
    miss_db = left_out_errors(temps_c, mean_db, gain.degree)
    magnitude_miss_db = db(1 + left_out_errors(temps_c, magnitude, gain.degree) / magnitude[1:-1])
    if np.linalg.norm(magnitude_miss_db) >= CLEARLY_BETTER * np.linalg.norm(miss_db):
        return gain
    dense_c = np.linspace(*gain.temp_range_c, 65)
    influence = interpolation_matrix(temps_c, dense_c, gain.degree)
    return _plus_curve(gain, dense_c, db(influence @ magnitude) - influence @ mean_db)


def _plus_curve(gain: Surface, temps_c: Array, curve_db: Array) -> Surface:
    basis = Basis.up_to(gain.degree + EXTRA_DEGREES, gain.basis.axes)
    added = (0, EXTRA_DEGREES * gain.quantities)
    output = Layer(np.pad(gain.network.output.weights, [(0, 0), added]), np.pad(gain.network.output.bias, added))
    output.bias[:: gain.quantities] += np.linalg.lstsq(basis({"temp_c": temps_c}), curve_db[:, 0])[0]
    return replace(gain, network=replace(gain.network, output=output), basis=basis)
