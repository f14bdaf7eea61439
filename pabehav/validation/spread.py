"""Which of the data's points to simulate, when all would take too long."""

import numpy as np

from pabehav import tolerances
from pabehav.dataset import Array, PowerSweep
from pabehav.metrics import wrap_deg
from pabehav.validation.figures import knee_curves, knee_points
from pabehav.validation.sampling import thinned

WORST_CURVES = 4
GOLDEN = (5**0.5 - 1) / 2  # steps by this share never line up with a grid


def driven_rows(sweep: PowerSweep, modelled: PowerSweep, curve_count: int, per_curve: int) -> Array:
    """The top of the four corners, the model's worst points, those that give P1dB and Psat, and a spread."""
    curves = sweep.curve_rows()
    miss = abs(modelled.pout_dbm - sweep.pout_dbm) / tolerances.POUT_DB
    if sweep.phase_deg is not None and modelled.phase_deg is not None:
        miss = np.maximum(miss, abs(wrap_deg(modelled.phase_deg - sweep.phase_deg)) / tolerances.POUT_DEG)
    worst = sorted((rows[np.argmax(miss[rows])] for rows in curves), key=lambda row: -miss[row])[:WORST_CURVES]
    chosen = [np.array(worst), *(rows[knee_points(sweep.take(rows))] for rows in knee_curves(sweep))]
    for temp_c in (sweep.temp_c.min(), sweep.temp_c.max()):
        at_temp = [rows for rows in curves if sweep.temp_c[rows[0]] == temp_c]
        chosen += [rows[::-1][thinned(len(rows), per_curve)] for rows in (at_temp[0], at_temp[-1])]
    for step in range(1, curve_count + 1):
        rows = curves[int(step * GOLDEN % 1 * len(curves))]
        shares = (np.arange(per_curve) + step * 2**0.5 % 1) / per_curve
        chosen.append(rows[(np.sqrt(shares) * len(rows)).astype(int)])  # denser towards the top
    return np.unique(np.concatenate(chosen))
