"""The second and third harmonic of the outgoing wave, against its fundamental.

    h_n = size exp(j angle) exp(j n phase)        phase: of the fundamental, which turns the n-th harmonic n times

Size and angle are learnt apart, the angle as that of a complex number. So a harmonic whose angle turns far from one
measured frequency to the next keeps its size between them.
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
    h2: Surface | None = None  # size; then real and imaginary parts, if the angle was measured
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
            own_rad = np.angle(as_complex(values[..., 1:])) if surface.quantities > 1 else 0.0
            size = abs(values[..., 0]) * fade ** ((order - 1) / 2)
            results[name] = size * np.exp(1j * (own_rad + order * np.radians(point["phase_deg"])))
        return results
