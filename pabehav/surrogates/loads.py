"""The amplifier into a load other than 50 ohm."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pabehav.dataset import Array
from pabehav.load_plane import Region, covariance
from pabehav.metrics import from_db
from pabehav.surrogates.block import Block, Point
from pabehav.surrogates.compression import changed_by, held_and_fade
from pabehav.surrogates.harmonics import ORDERS
from pabehav.surrogates.small_signal import as_complex
from pabehav.surrogates.surface import Surface

# What a load may change, and the power of watts that the change falls with under the measured drives.
CHANGED = {"gain_db": 1.0, "phase_deg": 1.0, "gamma_in": 1.0, "idd_a": 1.0, "h2": 0.5, "h3": 1.0}


def terminated(point: Point) -> Point:
    """`gain` = b2 / a1 and `gamma_in` = b1 / a1, if the wave from the load, a2 = load b2, changes no compression:

    b2 = S21(drive) a1 + S22 a2        b1 = S11(drive) a1 + S12 a2

    In small signal this is the exact two-port.
    """
    gain = from_db(point["gain_db"], point["phase_deg"]) / (1 - point["small_signal_s22"] * point["load"])
    return {"gain": gain, "gamma_in": point["s11"] + point["s12"] * point["load"] * gain}


@dataclass(frozen=True, eq=False)
class Loads(Block):
    """What a load changes beyond `terminated`, as a sum of a few patterns over the Smith chart:

        change_q = sum_m  strength_m(f, conditions, drive_db)  sum_n  covariance(load, node_n) patterns[n, m, q]

    Every pattern is zero at 50 ohm, and the strengths fade with the drive, so small signal stays the two-port's.
    """

    TAG = "loads"

    strengths: Surface
    drive_range_db: tuple[float, float]
    nodes: tuple[float, ...]  # the real and imaginary part of each
    patterns: tuple[float, ...]  # (nodes, patterns, quantities), flattened
    widths: tuple[float, ...]  # how many quantities each of `CHANGED` has: 0, 1 for a size, or 2 for complex

    @cached_property
    def _arrays(self) -> tuple[Array, Array, Region]:
        nodes = as_complex(np.reshape(self.nodes, (-1, 2)))
        return nodes, np.reshape(self.patterns, (len(nodes), -1)), Region.around(np.append(nodes, 0))

    def evaluate(self, point: Point) -> Point:
        """New values for the results of `terminated`, the current and the harmonics."""
        if "drive_db" not in point or not point["load"].any():
            return {}
        nodes, patterns, region = self._arrays
        held_db, fade = held_and_fade(point["drive_db"], self.drive_range_db)
        at_load = covariance(region.held(point["load"]), nodes, region.radius, from_50_ohm=True) @ patterns
        at_load = at_load.reshape(*point["load"].shape, self.strengths.quantities, -1)
        change = np.einsum("...m,...mq->...q", self.strengths(point["freq_hz"], point, held_db), at_load)
        parts = zip(CHANGED, np.split(change, np.cumsum(self.widths[:-1]).astype(int), axis=-1), strict=True)
        changes = {name: part * fade[..., None] ** CHANGED[name] for name, part in parts if part.shape[-1]}
        results = {
            "gain": point["gain"] * from_db(changes["gain_db"][..., 0], changes.get("phase_deg", np.zeros(1))[..., 0])
        }
        if "idd_a" in changes:
            results["idd_a"] = point["idd_a"] + changes["idd_a"][..., 0]
        for name in changes.keys() & {"gamma_in", *ORDERS}:
            turn = turn_of(name, point)
            results[name] = changed_by(point[name] / turn, changes[name]) * turn
        return results


def turn_of(name: str, point: Point) -> Array:
    """A harmonic's change is learnt less the turn that the fundamental gives it, as the harmonic itself is."""
    return from_db(0, ORDERS.get(name, 0) * point["phase_deg"])
