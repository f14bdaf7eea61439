"""Frequencies, lists and bands as people type them. Imports nothing heavy, so that `--help` stays quick."""

import cmath
import math
import re
from collections.abc import Callable, Collection, Iterable
from typing import Any

from pabehav.errors import InputError

HZ_PER_UNIT = {"hz": 1.0, "khz": 1e3, "mhz": 1e6, "ghz": 1e9, "thz": 1e12}
UNITS_PER_SECOND = {"s": 1.0, "ns": 1e9, "ps": 1e12}
PREFIXES = {"": 1.0, "m": 1e-3, "u": 1e-6, "\u00b5": 1e-6, "\u03bc": 1e-6, "n": 1e-9, "p": 1e-12}
MAX_LIST_VALUES = 1_000_000


def parse_number(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{text!r} is not a number. Write it like -40 or 27.5.")
    return value


def parse_freq_hz(text: str) -> float:
    """`2.4GHz`, `2400 MHz` or `2.4e9`, which is in hertz."""
    match = re.fullmatch(r"\s*\+?((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*([kmgt]?hz)?\s*", text.lower())
    if not match:
        raise InputError(f"{text!r} is not a frequency. Write it like 2.4GHz, 900MHz or 2.4e9.")
    return float(f"{parse_number(match[1]) * HZ_PER_UNIT[match[2] or 'hz']:.15g}")


def in_hz(value: Any) -> Any:
    """Frequencies as Python callers give them: numbers, texts as the commands take them, or a `skrf.Frequency`."""
    if isinstance(value, str):
        return parse_list(value, parse_freq_hz) if re.search("[,:]", value) else parse_freq_hz(value)
    if isinstance(value, list | tuple):
        if any(isinstance(item, str | list | tuple) for item in value):
            return (list if isinstance(value, list) else tuple)(map(in_hz, value))
        return value
    if getattr(getattr(value, "dtype", None), "kind", "") in ("U", "O"):  # an array of texts
        return in_hz(value.tolist())
    return getattr(value, "f", value)


def parse_list(text: str, parse: Callable[[str], float] = parse_number) -> list[float]:
    """`-10,55,105` or `-40:120:10`, or a mix of both. A range includes its end when a step lands on it."""
    values: list[float] = []
    for item in text.split(","):
        fields = [parse(field) for field in item.split(":")]
        if len(fields) == 1:
            values += fields
            continue
        if len(fields) != 3 or fields[2] <= 0 or fields[1] < fields[0]:
            raise InputError(f"{item!r} is not a range. Write START:STOP:STEP, rising, like -40:120:10.")
        start, stop, step = fields
        steps = (stop - start) / step + 1e-9
        if len(values) + steps >= MAX_LIST_VALUES:
            raise InputError(f"{item!r} makes more than {MAX_LIST_VALUES:,} values. Use a larger step.")
        values += [round(start + index * step, 9) for index in range(int(steps) + 1)]
    return values


def parse_band_hz(text: str) -> tuple[float, float]:
    """`2GHz:20GHz`."""
    edges_hz = [parse_freq_hz(edge) for edge in text.split(":")]
    if len(edges_hz) != 2 or edges_hz[0] > edges_hz[1]:
        raise InputError(f"{text!r} is not a band. Write LOW:HIGH, like 2GHz:20GHz.")
    return edges_hz[0], edges_hz[1]


def parse_port_delay_s(text: str) -> str | tuple[float, float]:
    """`auto`, `80ps` for both ports, or `80ps,160ps`."""
    if text.strip().lower() == "auto":
        return "auto"
    matches = [re.fullmatch(r"\s*(.+?)\s*([pn]?s)?\s*", item.lower()) for item in text.split(",")]
    if len(matches) > 2 or not all(matches):
        raise InputError(f"{text!r} is not a port delay. Write auto, 80ps, or 80ps,160ps for input and output.")
    delays_s = [parse_number(match[1]) / UNITS_PER_SECOND[match[2] or "s"] for match in matches if match]
    return delays_s[0], delays_s[-1]


def parse_scaled(text: str, unit: str) -> float:
    """`50us` or `50e-6` in seconds, or `350mA` or `0.35` in ampere: a number, with or without prefix and unit."""
    match = re.fullmatch(rf"\s*([-+\d.e]+)\s*(?:([{''.join(PREFIXES)}]?){unit.lower()})?\s*", text.lower())
    if not match:
        raise InputError(f"{text!r} is not a value in {unit}. Write it like 0.05 or 50m{unit}.")
    return float(f"{parse_number(match[1]) * PREFIXES[match[2] or '']:.15g}")


def parse_in(text: str, *spellings: str) -> float:
    """A number that may be followed by its one unit, as in `25%`."""
    return parse_number(re.sub(rf"(?i)(?<=[\d.])\s*({'|'.join(map(re.escape, spellings))})\s*$", "", text))


def parse_bias(text: str) -> float:
    if re.fullmatch(r"(?i)\s*([-+\d.]+)\s*[mu]?[va]\s*", text):
        raise InputError(f"{text!r} has a unit. Give the number alone, in the data's unit, which `inspect` shows.")
    return parse_number(text)


def parse_load(text: str) -> complex:
    """The reflection against 50 ohm of `0.33/45`, a magnitude and degrees, or of `25+10j` or `25-j10`, in ohm."""
    remedy = "Write a reflection as MAG/DEG, like 0.33/45, or an impedance in ohm as R+Xj, like 25+10j."
    typed = "".join(text.lower().split())
    size, *angle = re.split("[/@<\u2220]", typed, maxsplit=1)
    try:
        if angle:
            angle_deg = float(re.sub("(deg(rees?)?|\u00b0)$", "", angle[0]))
            load, is_passive = cmath.rect(float(size), math.radians(angle_deg)), 0 <= float(size) <= 1
        else:
            ohm = complex(re.sub(r"j(.+)", r"\1j", re.sub("(ohms?|\u03c9)$", "", typed)))
            load, is_passive = (ohm - 50) / (abs(ohm.real) + ohm.imag * 1j + 50), ohm.real >= 0
    except ValueError:
        raise InputError(f"{text!r} is not a load. {remedy}") from None
    if not angle and 0 < abs(ohm) < 1 and not typed.endswith(("ohm", "ohms", "\u03c9")):
        raise InputError(f"{text!r} may be a reflection or an impedance. Write it as MAG/DEG, or add ohm to it.")
    if not cmath.isfinite(load) or not is_passive:
        raise InputError(f"{text!r} is not a passive load. {remedy}")
    return load


def format_freq(freq_hz: float) -> str:
    for unit in ("GHz", "MHz", "kHz"):
        if freq_hz >= HZ_PER_UNIT[unit.lower()]:
            return f"{freq_hz / HZ_PER_UNIT[unit.lower()]:.6g} {unit}"
    return f"{freq_hz:.6g} Hz"


def format_span(values: Collection[float], style: str = "g") -> str:
    """Such as "37.5 to 38", or "38" if both are printed so."""
    return " to ".join(dict.fromkeys(format(end, style) for end in (min(values), max(values))))


def format_band(band_hz: tuple[float, float]) -> str:
    return " to ".join(dict.fromkeys(map(format_freq, band_hz)))


def format_bands(bands_hz: Iterable[tuple[float, float]]) -> str:
    return " and ".join(map(format_band, bands_hz))
