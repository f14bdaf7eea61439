"""The supply: its mean current, and the efficiency and heat that follow from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pabehav.axes import BIAS
from pabehav.errors import InputError
from pabehav.metrics import watts
from pabehav.surrogates.block import Block, Point
from pabehav.surrogates.compression import held_and_fade
from pabehav.surrogates.surface import Surface

LEAST_VOLTS, LEAST_WATTS = 1e-3, 1e-12  # to divide by


@dataclass(frozen=True, eq=False)
class Supply(Block):
    """idd = quiescent(conditions) + rise(f, conditions, drive_db), with the drive of `Compression`."""

    TAG = "supply"

    quiescent: Surface  # ampere; then volts, unless the bias is the supply. It is the same at every frequency.
    rise: Surface | None = None  # ampere
    drive_range_db: tuple[float, float] = (0.0, 0.0)

    def evaluate(self, point: Point) -> Point:
        """`vdd_v`, and `idd_a` into 50 ohm."""
        idle = self.quiescent(0.0, point)
        idd_a, vdd_v = idle[..., 0], idle[..., 1] if self.quiescent.quantities > 1 else point[BIAS.name]
        if self.rise is not None and "drive_db" in point:
            held_db, fade = held_and_fade(point["drive_db"], self.drive_range_db)
            idd_a = idd_a + fade * self.rise(point["freq_hz"], point, held_db)[..., 0]
        return {"vdd_v": vdd_v, "idd_a": idd_a}


def power_balance(point: Point) -> Point:
    """PAE = (Pout - Pin) / Pdc and Pdiss = Pdc + Pin - Pout, with Pin the available power.

    Far from the data the learnt current and output may disagree, so the current is at least what supplies Pout.
    """
    pin_w, pout_w = (watts(point[name]) if "pin_dbm" in point else 0.0 for name in ("pin_dbm", "pout_dbm"))
    volts = np.maximum(abs(point["vdd_v"]), LEAST_VOLTS)
    idd_a = np.maximum(point["idd_a"], pout_w / volts)
    dc_w, added_w = volts * idd_a, pout_w - pin_w
    return {"idd_a": idd_a, "pae_pct": 100 * added_w / np.maximum(dc_w, LEAST_WATTS), "pdiss_w": dc_w - added_w}


@dataclass(frozen=True, eq=False)
class Heat(Block):
    """A Foster network from channel to case: Zth(t) = sum of Rth (1 - exp(-t / tau))."""

    TAG = "heat"
    COLUMNS = ("channel_temp_c",)

    rth_c_per_w: tuple[float, ...]
    tau_s: tuple[float, ...] = ()  # one for each Rth, or none if only the steady state is known

    @classmethod
    def stated(cls, rth_c_per_w: ArrayLike | None, tau_s: ArrayLike | None, has_current: bool) -> Self | None:
        """From a user's numbers; None if there are none."""
        if rth_c_per_w is None and tau_s is None:
            return None
        if not has_current:
            raise InputError(
                "Heat follows from the dissipation, and the data has no supply current and voltage. Add a sweep with a "
                "current, or fit with --idq and --vdd from the datasheet."
            )
        rth, tau = (np.ravel(np.asarray(() if each is None else each, dtype=float)) for each in (rth_c_per_w, tau_s))
        if not rth.size or tau.size not in (0, rth.size):
            raise InputError(
                f"--rth has {rth.size} value(s) and --tau has {tau.size}. Give a resistance for each time."
            )
        if not all(0 < each < np.inf for each in (*rth, *tau)):
            raise InputError("A thermal resistance or time is not above zero. Give --rth in C/W and --tau in seconds.")
        return cls(tuple(rth.tolist()), tuple(tau.tolist()))

    def evaluate(self, point: Point) -> Point:
        """`channel_temp_c` in the steady state. The model's temperature is that of the case."""
        return {"channel_temp_c": point["temp_c"] + sum(self.rth_c_per_w) * point["pdiss_w"]}
