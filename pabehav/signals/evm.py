"""Error vector magnitude: the rms error over the rms of the reference, once a receiver has done what it may."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from pabehav.dataset import Array
from pabehav.signals.frames import power
from pabehav.signals.spectra import Channel

EQUALISER_SUBCARRIERS = 19  # the moving average of 3GPP TS 36.104, annex E.6
DELAY_STEPS = 3


def best_delay(cross: Array) -> float:
    """In samples: the delay of y behind x that matches them best, from Y X* in the FFT's order."""
    lines = np.flatnonzero(cross)
    radians, used = 2 * np.pi * fft.fftfreq(len(cross))[lines], cross[lines]
    delay = float(fft.fftfreq(len(cross))[np.argmax(power(fft.ifft(cross)))] * len(cross))
    spread = radians - np.average(radians, weights=abs(used))
    for _ in range(DELAY_STEPS):  # Gauss-Newton on the slope of the phase that is left
        left = used * np.exp(1j * radians * delay)
        left *= np.exp(-1j * np.angle(left.sum()))
        delay -= float(spread @ left.imag / (spread**2 @ abs(left) + 1e-300))
    return delay


def advanced(spectrum: Array, delay: float) -> Array:
    return spectrum * np.exp(2j * np.pi * delay * fft.fftfreq(len(spectrum)))


def waveform_evm_pct(sent: Array, received: Array, cross: Array) -> float:
    """From |X|^2, |Y|^2 and Y X* within the channel, with the best delay and one complex gain taken out."""
    matched = abs(advanced(cross, best_delay(cross)).sum()) ** 2 / sent.sum()
    return float(100 * np.sqrt(max(received.sum() / matched - 1, 0)))


@dataclass(frozen=True, eq=False)
class Constellation:
    """Symbols, at an rms of 1."""

    sent: Array  # as the same receiver finds them in the input
    received: Array

    @property
    def evm_pct(self) -> float:
        return float(100 * np.sqrt(power(self.received - self.sent).sum() / power(self.sent).sum()))


class Receiver(ABC):
    """Demodulates one period of a built-in signal."""

    @abstractmethod
    def symbols(self, spectrum: Array) -> Array:
        """From the spectrum of the period, with no delay; shape (symbol times, carriers)."""

    def constellation(self, sent: Array, received: Array) -> Constellation:
        """From the samples. The equaliser has one complex gain for each carrier, constant in time."""
        before, after = fft.fft(sent), fft.fft(received)
        ideal = self.symbols(before)
        found = self.symbols(advanced(after, best_delay(after * before.conj())))
        cross, reference = (found * ideal.conj()).sum(axis=0), power(ideal).sum(axis=0)
        gain = uniform_filter1d(cross / reference, EQUALISER_SUBCARRIERS, mode="nearest")
        scale = np.sqrt(power(ideal).mean())
        return Constellation(ideal.ravel() / scale, (found / gain).ravel() / scale)


@dataclass(frozen=True)
class QamReceiver(Receiver):
    """The matched root-raised-cosine filter, read once a symbol."""

    samples_per_symbol: int
    rolloff: float

    def shaped(self, spectrum: Array) -> Array:
        symbol_rates = fft.fftfreq(len(spectrum), 1 / self.samples_per_symbol)
        return fft.ifft(spectrum * np.sqrt(Channel(1.0, 1.0, rolloff=self.rolloff).passes(symbol_rates)))

    def symbols(self, spectrum: Array) -> Array:
        return self.shaped(spectrum)[:: self.samples_per_symbol, None]


@dataclass(frozen=True)
class OfdmReceiver(Receiver):
    """An FFT of each symbol, starting in the middle of its cyclic prefix."""

    fft_size: int
    prefix: int
    subcarriers: int

    @property
    def lines(self) -> Array:
        """As in LTE, the one on the carrier is not used."""
        upper = np.arange(1, self.subcarriers // 2 + 1)
        return np.concatenate([-upper[::-1], upper])

    def symbols(self, spectrum: Array) -> Array:
        early = self.prefix // 2
        windows = fft.ifft(spectrum).reshape(-1, self.prefix + self.fft_size)[:, early : early + self.fft_size]
        return fft.fft(np.roll(windows, -early, axis=1))[:, self.lines]
