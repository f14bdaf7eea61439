"""A specification: limits, and the conditions under which each must hold. Anything unknown in it is refused."""

import difflib
import math
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np

from pabehav.dataset import Array
from pabehav.errors import InputError
from pabehav.units import parse_freq_hz

MAX_SPEC_BYTES = 1_000_000
MAX_LIMITS = 200
MAX_LISTED = 100
LEAST_BARE_HZ = 1e5  # a smaller number without a unit was probably meant in MHz or GHz

Side = Literal["min", "max"]


@dataclass(frozen=True)
class Figure:
    title: str
    unit: str
    large_signal: bool = False
    at_drive: bool = False  # it needs `pin_dbm`
    signed: bool = True


FIGURES = {
    "gain_db": Figure("Gain", "dB"),
    "flatness_db": Figure("Gain flatness", "dB", signed=False),
    "drift_db_per_c": Figure("Gain drift", "dB/C", signed=False),
    "input_return_loss_db": Figure("Input return loss", "dB", signed=False),
    "output_return_loss_db": Figure("Output return loss", "dB", signed=False),
    "mu": Figure("Stability factor mu", ""),
    "noise_figure_db": Figure("Noise figure", "dB", signed=False),
    "p1db_dbm": Figure("P1dB", "dBm", large_signal=True),
    "psat_dbm": Figure("Psat", "dBm", large_signal=True),
    "pout_dbm": Figure("Output power", "dBm", large_signal=True, at_drive=True),
    "am_pm_deg": Figure("AM/PM", "deg", large_signal=True, at_drive=True, signed=False),
    "oip3_dbm": Figure("OIP3", "dBm", large_signal=True, at_drive=True),
}
GAIN_FIGURES = ("gain_db", "flatness_db", "drift_db_per_c")


@dataclass(frozen=True)
class Condition:
    """Two values are the ends of a range. One, or more than two, stand for themselves."""

    values: tuple[float, ...]  # ascending

    @property
    def span(self) -> tuple[float, float]:
        return self.values[0], self.values[-1]

    @property
    def is_range(self) -> bool:
        return len(self.values) == 2

    def points(self, count: int, also: Collection[float] = ()) -> Array:
        """A range gives `count` even points, and those of `also` that it holds."""
        if not self.is_range:
            return np.array(self.values)
        others = np.fromiter(also, float)
        points = np.union1d(np.linspace(*self.span, count), others[self.holds(others)])
        return points[np.diff(points, prepend=-np.inf) > 1e-6 * np.ptp(points)]

    def holds(self, values: Array) -> Array:
        if not self.is_range:
            return np.asarray(np.isclose(values[..., None], self.values, rtol=1e-9).any(axis=-1))
        return np.isclose(values, np.clip(values, *self.span), rtol=1e-9)


@dataclass(frozen=True)
class Limit:
    name: str  # a key of FIGURES
    bounds: Mapping[Side, float]
    temp_c: Condition
    freq_hz: Condition
    guard: float
    load_vswr: float
    pin_dbm: float  # NaN for a figure that takes no drive
    spacing_hz: float | None

    @property
    def figure(self) -> Figure:
        return FIGURES[self.name]


@dataclass(frozen=True)
class Spec:
    limits: tuple[Limit, ...]
    trise_c: tuple[float, ...]  # one for each part; empty if not stated


def read_spec(source: str | PathLike[str] | Mapping[str, Any]) -> Spec:
    """From a TOML file, or from the same tables as a dictionary."""
    if isinstance(source, Mapping):
        return _spec(source)
    path = Path(source)
    if not path.is_file() or path.stat().st_size > MAX_SPEC_BYTES:
        raise InputError(f"{path} is missing, or is over {MAX_SPEC_BYTES // 10**6} MB. Give --spec a TOML file.")
    try:
        return _spec(tomllib.loads(path.read_text(encoding="utf-8-sig", errors="replace")))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f'{path}: {error}. It must be TOML in UTF-8, with units in quotes, like "2 GHz".') from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _spec(document: Mapping[str, Any]) -> Spec:
    _table(document, "The file", ("conditions", "limits"))
    conditions = dict(_table(document.get("conditions", {}), "[conditions]", ("temp_c", "freq", "load_vswr", "trise")))
    trise_c = tuple(_number(value, "trise") for value in _listed(conditions.pop("trise", [])))
    stated = _table(document.get("limits", {}), "[limits]", FIGURES)
    entries = [(name, entry) for name, value in stated.items() for entry in _listed(value) or [{}]]
    if not 0 < len(entries) <= MAX_LIMITS:
        raise InputError(f"[limits] must hold from 1 to {MAX_LIMITS} limits, like gain_db = {{ min = 17, max = 21 }}.")
    return Spec(tuple(_limit(name, entry, conditions) for name, entry in entries), trise_c)


def _limit(name: str, entry: Any, conditions: Mapping[str, Any]) -> Limit:
    figure = FIGURES[name]
    keys = ["min", "max", "guard", "temp_c", "freq", "load_vswr"]
    keys += ["pin_dbm"] * figure.at_drive + ["spacing"] * (name == "oip3_dbm")
    values = {**conditions, **_table(entry, name, keys)}
    for key, example in (("temp_c", "[-40, 85]"), ("freq", '["2 GHz", "3 GHz"]'), ("pin_dbm", "10")):
        if key in keys and key not in values:
            place = "it" if key == "pin_dbm" else "[conditions]"
            raise InputError(f"{name} has no {key}. Add {key} = {example} to {place}.")
    sides: tuple[Side, ...] = ("min", "max")
    limit = Limit(
        name,
        {side: _number(values[side], f"{name}.{side}") for side in sides if side in values},
        _axis(values["temp_c"], "temp_c", _number),
        _axis(values["freq"], "freq", _frequency),
        _number(values.get("guard", 0), f"{name}.guard", least=0),
        _number(values.get("load_vswr", 1), "load_vswr", least=1),
        _number(values["pin_dbm"], f"{name}.pin_dbm") if figure.at_drive else math.nan,
        _frequency(values["spacing"], f"{name}.spacing") if "spacing" in values else None,
    )
    _check_sense(limit)
    return limit


def _check_sense(limit: Limit) -> None:
    name, bounds = limit.name, limit.bounds
    if not bounds or bounds.get("min", -math.inf) > bounds.get("max", math.inf):
        raise InputError(f"{name} needs a min, a max, or a min under its max.")
    if not limit.figure.signed and min(bounds.values()) < 0:
        raise InputError(f"{name} is a positive number here, so a negative limit would mean nothing. Drop the sign.")
    for across, axis, what in (("flatness_db", limit.freq_hz, "freq"), ("drift_db_per_c", limit.temp_c, "temp_c")):
        if name == across and len(axis.values) < 2:
            raise InputError(f"{name} needs more than one {what}.")


def _table(value: Any, place: str, keys: Collection[str]) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        example = " like { min = 17, max = 21 }" if "min" in keys else ""
        raise InputError(f"{place} must be a table{example}, not {value!a}.")
    for key in value:
        if key not in keys:
            guess = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(str(key).lower(), keys, n=1))
            raise InputError(f"{place} has an unknown key, {key!a}.{guess} It takes: {', '.join(keys)}.")
    return value


def _axis(value: Any, key: str, read: Callable[[Any, str], float]) -> Condition:
    values = [read(item, key) for item in _listed(value)]
    if not 0 < len(values) <= MAX_LISTED:
        raise InputError(f"{key} takes one value, the two ends of a range, or a list of up to {MAX_LISTED}.")
    return Condition(tuple(sorted(set(values))))


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | np.ndarray) else [value]


def _number(value: Any, key: str, least: float = -math.inf) -> float:
    value = value.item() if isinstance(value, np.number) else value
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e30:
        raise InputError(f"{key} must be a plain number, without quotes or a unit, not {value!a}.")
    if float(value) < least:
        raise InputError(f"{key} must be at least {least:g}, not {value:g}.")
    return float(value)


def _frequency(value: Any, key: str) -> float:
    if isinstance(value, str):
        return parse_freq_hz(value)
    if 0 < _number(value, key, least=0) < LEAST_BARE_HZ:
        raise InputError(f'{key} = {value:g} would be in hertz. Give its unit, like "{value:g} GHz".')
    return float(value)
