"""Transistor-level amplifiers of our own, whose true answer is known at every temperature. They need VACASK."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from pabehav.simulators import Drive, SmallSignal, TwoPort, measure


@dataclass(frozen=True, eq=False)
class Amplifier:
    netlist: str
    temps_c: tuple
    freq_hz: np.ndarray
    sweep_freq_hz: np.ndarray
    pin_dbm: np.ndarray

    @property
    def two_port(self):
        return TwoPort.from_file(Path(__file__).parent / self.netlist)

    def train(self, sweep=True):
        return _simulated(self, between=False, sweep=sweep)

    def check(self, sweep=True):
        """Midway between the training temperatures, and between the sweep's frequencies and powers."""
        return _simulated(self, between=True, sweep=sweep)


# Its gain falls 7 dB, ever faster, from cold to hot.
TWO_STAGE = Amplifier(
    "two_stage.inc",
    (-40, 10, 70, 120),
    np.linspace(0.3e9, 6e9, 115),
    np.linspace(1e9, 3e9, 9),
    np.arange(-18.0, 19, 1.5),
)
# Its gain expands by about 1 dB before it compresses.
CLASS_AB = Amplifier(
    "class_ab.inc",
    (-40, 0, 40, 80, 120),
    np.linspace(1.4e9, 3.4e9, 101),
    np.linspace(2.1e9, 2.7e9, 13),
    np.arange(-6.0, 33),
)


@cache
def _simulated(amplifier, between, sweep):
    axes = np.array(amplifier.temps_c), amplifier.sweep_freq_hz, amplifier.pin_dbm
    temps_c, freq_hz, pin_dbm = ((axis[1:] + axis[:-1]) / 2 if between else axis for axis in axes)
    data = measure(amplifier.two_port, SmallSignal(amplifier.freq_hz, temps_c))
    if not sweep:
        return data
    return replace(data, sweep=measure(amplifier.two_port, Drive(*np.ix_(temps_c, freq_hz, pin_dbm))).sweep)
