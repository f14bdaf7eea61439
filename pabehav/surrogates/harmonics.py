"""The second and third harmonic of the outgoing wave, against its fundamental.

    h_n = size exp(j angle) exp(j n phase)        phase: of the fundamental, which turns the n-th harmonic n times

It is learnt as a complex number, which passes smoothly through a null. If its angle turns far from one measured
frequency to the next, that would shrink between them, so the size is then learnt apart.
"""

from dataclasses import dataclass

import numpy as np

from pabehav.surrogates.block import Block, Point
from pabehav.surrogates.compression import held_and_fade
from pabehav.surrogates.small_signal import as_complex
from pabehav.surrogates.surface import Surface

ORDERS = {"h2": 2, "h3": 3}


@dataclass(frozen=True, eq=False)
class Harmonics(Block):
    TAG = "harmonics"

    drive_range_db: tuple[float, float]
    h2: Surface | None = None  # its size, or its real and imaginary parts, or all three
    h3: Surface | None = None

    @property
    def surfaces(self) -> dict[str, Surface]:
        return {name: surface for name in ORDERS if (surface := getattr(self, name))}

    def evaluate(self, point: Point) -> Point:
        """Complex `h2` and `h3` into 50 ohm. Under the sweep, h_n falls as the amplitude to the power n - 1."""
        if "drive_db" not in point:
            return dict.fromkeys(self.surfaces, np.zeros((), dtype=complex))
        held_db, fade = held_and_fade(point["drive_db"], self.drive_range_db)
        results = {}
        for name, surface in self.surfaces.items():
            values, order = surface(point["freq_hz"], point, held_db), ORDERS[name]
            own = as_complex(values[..., -2:]) if surface.quantities > 1 else np.ones(())
            size = abs(own if surface.quantities == 2 else values[..., 0]) * fade ** ((order - 1) / 2)
            results[name] = size * np.exp(1j * (np.angle(own) + order * np.radians(point["phase_deg"])))
        return results
