"""A small circuit that has given S-parameters at one frequency, so that a table can take part in a power sweep."""

import numpy as np

from pabehav.dataset import Z0_OHM, Array
from pabehav.simulators.running import render
from pabehav.simulators.two_port import TwoPort

QUALITY = 2.0  # low enough to settle at once, high enough for a passive S to gain under 3 % beside the frequency


def equivalent(simulator: str, name: str, s: Array, freq_hz: float) -> TwoPort:
    """Each incident wave a drives a resonator, whose signals x and dx are a and j a at resonance: b = Re S x + Im S dx.

    Away from resonance the response falls, so that harmonics are mostly absorbed.
    """
    currents = []  # (out of node, by the voltage of node, siemens); those out of a node sum to zero
    for row, port in enumerate("12"):
        pin, b, x, y, dx = (f"{signal}{port}" for signal in ("p", "b", "x", "y", "dx"))
        currents += [(pin, pin, 1 / Z0_OHM), (pin, b, -2 / Z0_OHM)]
        currents += [(dx, dx, 1), (dx, pin, -1 / QUALITY), (dx, b, 1 / QUALITY), (dx, x, 1 / QUALITY), (dx, y, 1)]
        currents += [(x, dx, -1), (y, x, -1), (b, b, 1)]
        for gain, source in zip(s[row], "12", strict=True):
            currents += [(b, f"x{source}", -gain.real), (b, f"dx{source}", -gain.imag)]
    values = {"currents": currents, "states": ("x1", "y1", "x2", "y2"), "farad": 1 / (2 * np.pi * freq_hz)}
    return TwoPort(simulator, name, pins=2, netlist=render(f"equivalent.{simulator}", name=name, **values))
