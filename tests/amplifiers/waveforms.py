"""The amplifiers' response to a multisine and to a pulse, by transient. Envelopes are in peak volts across 50 ohm."""

from dataclasses import dataclass

import numpy as np

from pabehav.metrics import peak_volts
from pabehav.simulators import Playback, play
from tests.amplifiers.plain import CLASS_AB, FOLDER, SELF_HEATED, TWO_STAGE, Amplifier


def multisine():
    """One period at 320 MHz of 32 tones, 1.25 MHz apart, with an rms of 1."""
    lines = np.zeros(256, complex)
    lines[np.r_[-16:0, 1:17]] = np.exp(2j * np.pi * np.random.default_rng(1).random(32))
    return np.fft.ifft(lines) * 256 / np.sqrt(32)


@dataclass(frozen=True, eq=False)
class Response:
    amplifier: Amplifier
    temp_c: float
    freq_hz: float
    pin_dbm: float  # the multisine's mean, or the pulse's top
    is_pulse: bool = False

    @property
    def name(self):
        return f"{self.amplifier.name}_{'pulse' if self.is_pulse else 'multisine'}_{self.pin_dbm:g}dBm"

    @property
    def sample_rate_hz(self):
        return 200e6 if self.is_pulse else 320e6

    @property
    def input(self):
        """The pulse lasts 600 ns, from the sample 20 on, and finds the amplifier idle."""
        return peak_volts(self.pin_dbm) * (np.pad(np.ones(120, complex), 20) if self.is_pulse else multisine())

    @property
    def output(self):
        return np.loadtxt(FOLDER / f"{self.name}.csv", delimiter=",", skiprows=1) @ [1, 1j]

    def played(self):
        waveform = Playback(self.temp_c, self.freq_hz, self.input, self.sample_rate_hz, periodic=not self.is_pulse)
        return play(self.amplifier.two_port, waveform)

    def store(self):
        table = self.played().view(float).reshape(-1, 2)
        np.savetxt(FOLDER / f"{self.name}.csv", table, "%.5f", delimiter=",", header="I,Q", comments="")


MULTISINES = (
    *(Response(TWO_STAGE, 85, 2e9, pin_dbm) for pin_dbm in (-2, 4)),
    *(Response(CLASS_AB, 85, 2.4e9, pin_dbm) for pin_dbm in (13, 18)),
)
PULSES = (Response(SELF_HEATED, 25, 2.4e9, 17, is_pulse=True), Response(SELF_HEATED, 85, 2.4e9, 21, is_pulse=True))
