"""The built-in signals, from a text such as `ofdm:bandwidth=20MHz,papr=8`. Each is one period, the same every time."""

import inspect
import re
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import fft

from pabehav.dataset import Array
from pabehav.errors import InputError
from pabehav.signals.evm import OfdmReceiver, QamReceiver
from pabehav.signals.frames import power
from pabehav.signals.spectra import CHANNEL_FILL, Channel
from pabehav.signals.waveform import Waveform
from pabehav.units import parse_freq_hz, parse_number, parse_scaled

TWO_TONE_SAMPLES, TWO_TONE_RATE = 128, 64  # the rate is in spacings
PULSE_SAMPLES, PULSE_EDGE, LEAST_DUTY = 2000, 10, 0.0005  # across the width; across each edge
QAM_SYMBOLS, QAM_SAMPLES_PER_SYMBOL = 6144, 8
OFDM, OFDM_SYMBOLS = OfdmReceiver(fft_size=2048, prefix=256, subcarriers=300), 24
ORDERS = (4, 16, 64, 256, 1024)
PAPR_RANGE_DB, PAPR_TOLERANCE_DB = (5.0, 13.0), 0.01
CLIP_ROUNDS, CLIP_GAIN = 200, 2.0  # the filter takes back about half of each correction


def two_tone(spacing: float) -> Waveform:
    """Each adjacent channel holds one third-order product and no other."""
    samples = np.cos(np.pi * np.arange(TWO_TONE_SAMPLES) / TWO_TONE_RATE).astype(complex)
    return Waveform(samples, TWO_TONE_RATE * spacing, True, Channel(1.5 * spacing, 1.5 * spacing))


def pulse(width: float, period: float) -> Waveform:
    """The width is at half the voltage, between raised-cosine edges."""
    _check("pulse", "width over period", width / period, (LEAST_DUTY, 0.95))
    index = np.arange(round(PULSE_SAMPLES * period / width)) - PULSE_EDGE
    edges = np.interp(index, [0, PULSE_EDGE, PULSE_SAMPLES, PULSE_SAMPLES + PULSE_EDGE], [0, 1, 1, 0])
    return Waveform(np.sin(np.pi / 2 * edges).astype(np.complex64) ** 2, len(index) / period, True)


def qam(bandwidth: float, order: float = 16, rolloff: float = 0.22, seed: float = 0) -> Waveform:
    """One carrier that fills its channel: the symbol rate is bandwidth / (1 + rolloff)."""
    _check("qam", "rolloff", rolloff, (0.05, 1.0))
    receiver, symbol_rate_hz = QamReceiver(QAM_SAMPLES_PER_SYMBOL, rolloff), bandwidth / (1 + rolloff)
    samples = receiver.shaped(np.tile(fft.fft(_symbols("qam", order, seed, (QAM_SYMBOLS,))), QAM_SAMPLES_PER_SYMBOL))
    channel = Channel(symbol_rate_hz, bandwidth, rolloff=rolloff)
    return Waveform(samples, QAM_SAMPLES_PER_SYMBOL * symbol_rate_hz, True, channel, receiver)


def ofdm(bandwidth: float, papr: float = 9.0, order: float = 64, seed: float = 0) -> Waveform:
    """Subcarriers over 90 % of the channel, filtered to it, with the peaks brought to `papr` dB over the mean."""
    _check("ofdm", "papr", papr, PAPR_RANGE_DB)
    lines = np.zeros((OFDM_SYMBOLS, OFDM.fft_size), complex)
    lines[:, OFDM.lines] = _symbols("ofdm", order, seed, (OFDM_SYMBOLS, OFDM.subcarriers))
    symbols = fft.ifft(lines)
    samples = np.hstack([symbols[:, -OFDM.prefix :], symbols]).ravel()
    rate_hz = CHANNEL_FILL * bandwidth / OFDM.subcarriers * OFDM.fft_size
    mask = Channel(0.96 * bandwidth, bandwidth, rolloff=0.04).passes(fft.fftfreq(len(samples), 1 / rate_hz))
    channel = Channel(CHANNEL_FILL * bandwidth, bandwidth)
    return Waveform(_with_papr(fft.ifft(mask * fft.fft(samples)), mask, papr), rate_hz, True, channel, OFDM)


SIGNALS: dict[str, Callable[..., Waveform]] = {"two-tone": two_tone, "pulse": pulse, "qam": qam, "ofdm": ofdm}
EXAMPLES = {
    "two-tone": "two-tone:spacing=1MHz",
    "pulse": "pulse:width=100us,period=1ms",
    "qam": "qam:bandwidth=5MHz,order=16,rolloff=0.22,seed=0",
    "ofdm": "ofdm:bandwidth=20MHz,papr=9,order=64,seed=0",
}
# How each size is read, and its range, which refuses a number whose unit was left out.
SIZES: dict[str, tuple[Callable[[str], float], tuple[float, float]]] = {
    **dict.fromkeys(("spacing", "bandwidth"), (parse_freq_hz, (100.0, 1e11))),
    **dict.fromkeys(("width", "period"), (partial(parse_scaled, unit="s"), (1e-10, 10.0))),
}
_TEXT = re.compile(rf"\s*({'|'.join(SIGNALS)})\s*(?::(.*))?", re.IGNORECASE | re.DOTALL)


def is_built_in(text: str) -> bool:
    return bool(_TEXT.fullmatch(text))


def built_in(text: str) -> Waveform:
    if not (match := _TEXT.fullmatch(text)):
        raise InputError(f"{text!r:.80} is not a built-in signal. They are: {'  '.join(EXAMPLES.values())}")
    kind = match[1].lower()
    values: dict[str, float] = {}
    parameters, remedy = inspect.signature(SIGNALS[kind]).parameters, f"Write it like {EXAMPLES[kind]}"
    for item in filter(str.strip, (match[2] or "").split(",")):
        name, _, value = (part.strip() for part in item.lower().partition("="))
        if name not in parameters or name in values:
            raise InputError(f"{kind} takes {', '.join(parameters)}, each once, and not {item!r:.40}. {remedy}")
        if name in SIZES:
            parse, bounds = SIZES[name]
            _check(kind, name, values.setdefault(name, parse(value)), bounds)
        else:
            values[name] = parse_number(value.removesuffix("db") if name == "papr" else value)
    if missing := [name for name in parameters if name in SIZES and name not in values]:
        raise InputError(f"{kind} needs its {' and '.join(missing)}. {remedy}")
    return SIGNALS[kind](**values)


def _check(kind: str, name: str, value: float, bounds: tuple[float, float]) -> None:
    if not bounds[0] <= value <= bounds[1]:
        raise InputError(
            f"{kind}: the {name} is {value:g}, and must be from {bounds[0]:g} to {bounds[1]:g}. "
            f"Write it like {EXAMPLES[kind]}"
        )


def _symbols(kind: str, order: float, seed: float, shape: tuple[int, ...]) -> Array:
    if order not in ORDERS:
        raise InputError(f"{kind}: the order is {order:g}, and must be one of {', '.join(map(str, ORDERS))}.")
    _check(kind, "seed", seed, (0, 2**32))
    side = round(order**0.5)
    # The raw bits of a generator are the one thing that NumPy keeps the same in every version.
    i, q = 2.0 * (np.random.PCG64(int(seed)).random_raw((2, *shape)) % side) - (side - 1)
    return i + 1j * q


def _with_papr(samples: Array, mask: Array, papr_db: float) -> Array:
    """Clipping and filtering, as a transmitter's crest factor reduction does. Too low a peak is raised the same way."""
    for _ in range(CLIP_ROUNDS):
        size = abs(samples)
        wanted = np.sqrt(power(samples).mean() * 10 ** (papr_db / 10))
        if abs(20 * np.log10(size.max() / wanted)) < PAPR_TOLERANCE_DB:
            break
        change = np.where((size > wanted) | (size == size.max()), wanted / size - 1, 0) * samples
        filtered = fft.ifft(mask * fft.fft(change))
        # The step that puts the highest peak where it is wanted; among many peaks, no more than they bear.
        peak = np.argmax(size)
        step = abs(change[peak] / filtered[peak])
        samples = samples + filtered * (step if np.count_nonzero(change) < len(samples) / 1000 else CLIP_GAIN)
    return samples
