"""A specification: limits, and the conditions under which each must hold. Anything unknown in it is refused."""

import difflib
import math
import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np

from pabehav import limits
from pabehav.dataset import Array
from pabehav.errors import InputError
from pabehav.signals import Waveform, as_waveform
from pabehav.signals.built_in import EXAMPLES, is_built_in
from pabehav.units import parse_freq_hz

MAX_SPEC_BYTES = 1_000_000
MAX_LIMITS = 200
MAX_LISTED = 100
MAX_SAMPLES = 5_000_000  # of a signal, which is sent a hundred times and more
LEAST_BARE_HZ = 1e5  # a smaller number without a unit was probably meant in MHz or GHz

SINK = "heat_sink_c_per_w"
SIGNAL_KEYS = ("signal", "sample_rate", "bandwidth", "spacing", "burst")
DRIVE_KEYS = ("pin_dbm", "pout_dbm")
EVERY_PART = 0  # in place of a part's number

Side = Literal["min", "max"]
SIDES: tuple[Side, ...] = ("min", "max")


@dataclass(frozen=True)
class Figure:
    title: str
    unit: str
    large_signal: bool = False
    at_drive: bool = False  # it needs `pin_dbm`
    signed: bool = True
    column: str = ""  # of the power data. Such a figure is worked out from the models, at `pin_dbm` or `pout_dbm`.
    of_stages: bool = False  # each stage has its own, with or without drive
    of_signal: bool = False  # it needs `signal`, and its levels are mean powers


FIGURES = {
    "gain_db": Figure("Gain", "dB"),
    "flatness_db": Figure("Gain flatness", "dB", signed=False),
    "drift_db_per_c": Figure("Gain drift", "dB/C", signed=False),
    "input_return_loss_db": Figure("Input return loss", "dB", signed=False),
    "output_return_loss_db": Figure("Output return loss", "dB", signed=False),
    "group_delay_ns": Figure("Group delay", "ns"),
    "group_delay_ripple_ns": Figure("Group delay ripple", "ns", signed=False),
    "mu": Figure("Stability factor mu", ""),
    "noise_figure_db": Figure("Noise figure", "dB", signed=False),
    "p1db_dbm": Figure("P1dB", "dBm", large_signal=True),
    "psat_dbm": Figure("Psat", "dBm", large_signal=True),
    "pout_dbm": Figure("Output power", "dBm", large_signal=True, at_drive=True),
    "am_pm_deg": Figure("AM/PM", "deg", large_signal=True, at_drive=True, signed=False),
    "oip3_dbm": Figure("OIP3", "dBm", large_signal=True, at_drive=True),
    "idd_a": Figure("Supply current", "A", True, True, signed=False, column="idd_a", of_stages=True),
    "pae_pct": Figure("PAE", "%", True, True, column="idd_a"),
    "pdiss_w": Figure("Dissipation", "W", True, True, signed=False, column="idd_a", of_stages=True),
    "channel_temp_c": Figure("Channel temperature", "C", True, True, column="idd_a", of_stages=True),
    "h2_dbc": Figure("Second harmonic", "dBc", True, True, column="h2_dbc"),
    "h3_dbc": Figure("Third harmonic", "dBc", True, True, column="h3_dbc"),
    "aclr_dbc": Figure("ACLR", "dBc", True, True, column="pout_dbm", of_signal=True),
    "evm_pct": Figure("EVM", "%", True, True, signed=False, column="pout_dbm", of_signal=True),
    "droop_db": Figure("Pulse droop", "dB", True, True, signed=False, column="pout_dbm", of_signal=True),
}
HARMONICS = {"h2_dbc": 2, "h3_dbc": 3}
GAIN_FIGURES = ("gain_db", "flatness_db", "drift_db_per_c")
DELAY_FIGURES = ("group_delay_ns", "group_delay_ripple_ns")
ACROSS = {"flatness_db": "freq", "group_delay_ripple_ns": "freq", "drift_db_per_c": "temp_c"}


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
    freq_hz: Condition  # without values, if a quiescent limit states none
    guard: float
    load_vswr: float
    pin_dbm: float  # NaN for a figure that takes no drive
    spacing_hz: float | None
    pout_dbm: float = math.nan  # in place of `pin_dbm`
    bias: Mapping[int, Condition] = field(default_factory=dict)  # by the part's number from 1, or for EVERY_PART
    stage: int | None = None  # the number of the one part that is judged
    signal: Waveform | None = None
    signal_name: str = ""  # as the specification has it

    @property
    def figure(self) -> Figure:
        return FIGURES[self.name]

    @property
    def is_quiescent(self) -> bool:
        return self.figure.at_drive and math.isnan(self.pin_dbm) and math.isnan(self.pout_dbm)

    @property
    def is_driven(self) -> bool:
        return self.figure.large_signal and not self.is_quiescent

    @property
    def load_mag(self) -> float:
        return (self.load_vswr - 1) / (self.load_vswr + 1)


@dataclass(frozen=True)
class BudgetPoint:
    """Where the line-up is wanted. What is NaN follows from the limits."""

    freq_hz: float = math.nan
    pin_dbm: float = math.nan
    pout_dbm: float = math.nan


@dataclass(frozen=True)
class Spec:
    limits: tuple[Limit, ...]
    trise_c: tuple[float, ...]  # one for each part; empty if not stated
    sink_c_per_w: float | tuple[float, ...] = 0.0  # from case to ambient: of every amplifier, or of each part
    budget: BudgetPoint = BudgetPoint()


def read_spec(source: str | PathLike[str] | Mapping[str, Any]) -> Spec:
    """From a TOML file, or from the same tables as a dictionary."""
    if isinstance(source, Mapping):
        return _spec(source, Path())
    path = Path(source)
    if not path.is_file() or path.stat().st_size > MAX_SPEC_BYTES:
        raise InputError(f"{path} is missing, or is over {MAX_SPEC_BYTES // 10**6} MB. Give --spec a TOML file.")
    try:
        return _spec(tomllib.loads(path.read_text(encoding="utf-8-sig", errors="replace")), path.parent)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f'{path}: {error}. It must be TOML in UTF-8, with units in quotes, like "2 GHz".') from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _spec(document: Mapping[str, Any], folder: Path) -> Spec:
    """A waveform file is looked for in `folder`."""
    _table(document, "The file", ("conditions", "limits", "budget"))
    keys = ("temp_c", "freq", "load_vswr", "bias", "trise", SINK, *SIGNAL_KEYS)
    conditions = dict(_table(document.get("conditions", {}), "[conditions]", keys))
    trise_c = tuple(_number(value, "trise") for value in _listed(conditions.pop("trise", [])))
    sink = conditions.pop(SINK, 0)
    sinks = tuple(_number(value, SINK, least=0) for value in _listed(sink))
    stated = _table(document.get("limits", {}), "[limits]", FIGURES)
    entries = [(name, entry) for name, value in stated.items() for entry in _listed(value) or [{}]]
    if not 0 < len(entries) <= MAX_LIMITS:
        raise InputError(f"[limits] must hold from 1 to {MAX_LIMITS} limits, like gain_db = {{ min = 17, max = 21 }}.")
    read_signal = cache(lambda *arguments: _waveform(folder, *arguments))
    return Spec(
        tuple(_limit(name, entry, conditions, read_signal) for name, entry in entries),
        trise_c,
        sinks if np.ndim(sink) else sinks[0],
        _budget(_table(document.get("budget", {}), "[budget]", ("freq", *DRIVE_KEYS))),
    )


def _budget(values: Mapping[str, Any]) -> BudgetPoint:
    freq_hz = _frequency(values["freq"], "budget.freq") if "freq" in values else math.nan
    return BudgetPoint(freq_hz, **_drive(values, "budget"))


def _drive(values: Mapping[str, Any], name: str) -> dict[str, float]:
    drive = {key: _number(values[key], f"{name}.{key}") for key in DRIVE_KEYS if key in values}
    if len(drive) > 1:
        raise InputError(f"{name} has both pin_dbm and pout_dbm. Keep one.")
    return drive


def _limit(name: str, entry: Any, conditions: Mapping[str, Any], read_signal: Callable[..., Waveform]) -> Limit:
    figure = FIGURES[name]
    drives = ["pin_dbm"] * figure.at_drive + ["pout_dbm"] * bool(figure.column or name == "oip3_dbm")
    keys = ["min", "max", "guard", "temp_c", "freq", "load_vswr", "bias", *drives]
    keys += ["spacing"] * (name == "oip3_dbm") + ["stage"] * figure.of_stages + [*SIGNAL_KEYS] * figure.of_signal
    own = _table(entry, name, keys)
    shares_signal = figure.of_signal and "signal" not in own
    values = {key: value for key, value in conditions.items() if shares_signal or key not in SIGNAL_KEYS} | dict(own)
    drive = _drive(values, name)
    is_quiescent = figure.of_stages and not drive
    for key, example in (("temp_c", "[-40, 85]"), ("freq", '["2 GHz", "3 GHz"]')):
        if key not in values and not (key == "freq" and is_quiescent):
            raise InputError(f"{name} has no {key}. Add {key} = {example} to [conditions].")
    if drives and not drive and not is_quiescent:
        raise InputError(f"{name} has no {' or '.join(drives)}. Add pin_dbm = 10 to it.")
    limit = Limit(
        name,
        {side: _number(values[side], f"{name}.{side}") for side in SIDES if side in values},
        _axis(values["temp_c"], "temp_c", _number),
        _axis(values["freq"], "freq", _frequency) if "freq" in values else Condition(()),
        _number(values.get("guard", 0), f"{name}.guard", least=0),
        _number(values.get("load_vswr", 1), "load_vswr", least=1),
        drive.get("pin_dbm", math.nan),
        _frequency(values["spacing"], f"{name}.spacing") if "spacing" in values else None,
        drive.get("pout_dbm", math.nan),
        _bias(values["bias"]) if "bias" in values else {},
        _part_number(values["stage"], f"{name}.stage") if "stage" in values else None,
        read_signal(*_signal_arguments(name, values)) if figure.of_signal else None,
        str(values.get("signal", "")),
    )
    _check_sense(limit)
    return limit


def _signal_arguments(name: str, values: Mapping[str, Any]) -> tuple[Any, ...]:
    if not isinstance(values.get("signal"), str | PathLike):
        example = EXAMPLES["pulse" if name == "droop_db" else "ofdm"]
        raise InputError(f'{name} needs a signal. Add signal = "{example}", or the name of a waveform file.')
    if not isinstance(values.get("burst"), bool | None):
        raise InputError(f"burst must be true or false, without quotes, not {values['burst']!a}.")
    sizes = [_frequency(values[key], f"{name}.{key}") if key in values else None for key in SIGNAL_KEYS[1:-1]]
    return values["signal"], *sizes, values.get("burst")


def _waveform(
    folder: Path,
    source: str,
    rate_hz: float | None,
    width_hz: float | None,
    spacing_hz: float | None,
    burst: bool | None,
) -> Waveform:
    own = source if is_built_in(str(source)) else folder / source
    try:
        waveform = as_waveform(own, rate_hz, bandwidth_hz=width_hz, spacing_hz=spacing_hz, burst=burst)
    except InputError as error:
        raise InputError(f"signal: {as_keys(str(error))}") from None
    limits.check(len(waveform), MAX_SAMPLES, "The number of samples in the signal", "Give a shorter piece of it.")
    return waveform


def as_keys(message: str) -> str:
    """A message about the options of `apply`, in the words of a specification."""
    message = re.sub(r"--sample-rate (\d\w+)", r'sample_rate = "\1"', message)
    return re.sub(r"--(sample-rate|bandwidth|spacing)", lambda option: option[1].replace("-", "_"), message)


def _bias(value: Any) -> dict[int, Condition]:
    if not isinstance(value, Mapping):
        if any(isinstance(item, list) for item in _listed(value)):
            raise InputError("To give each part its own bias, number the parts, like bias = { 1 = 5, 3 = [24, 32] }.")
        return {EVERY_PART: _axis(value, "bias", _number)}
    return {_part_number(key, "A key of bias"): _axis(own, "bias", _number) for key, own in value.items()}


def _part_number(value: Any, key: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,3}", str(value)):
        raise InputError(f"{key} must be a part's number, counted from 1 at the input, not {value!a}.")
    return int(value)


def _check_sense(limit: Limit) -> None:
    name, bounds = limit.name, limit.bounds
    if not bounds or bounds.get("min", -math.inf) > bounds.get("max", math.inf):
        raise InputError(f"{name} needs a min, a max, or a min under its max.")
    if not limit.figure.signed and min(bounds.values()) < 0:
        raise InputError(f"{name} is a positive number here, so a negative limit would mean nothing. Drop the sign.")
    if limit.signal:
        _check_signal(limit, limit.signal)
    if name in HARMONICS and bounds.get("max", 0) > 0:
        raise InputError(f"{name} is negative for a harmonic under the carrier. Write max = {-bounds['max']:g}.")
    if name == "pae_pct" and 0 < bounds.get("min", 0) < 1:
        raise InputError(f"{name} is in percent. Write min = {100 * bounds['min']:g}.")
    if name in ACROSS and len((limit.freq_hz if ACROSS[name] == "freq" else limit.temp_c).values) < 2:
        raise InputError(f"{name} needs more than one {ACROSS[name]}.")


def _check_signal(limit: Limit, signal: Waveform) -> None:
    name, size = limit.name, max(map(abs, limit.bounds.values()))
    if name == "aclr_dbc" and ("min" in limit.bounds or limit.bounds["max"] > 0):
        raise InputError(f"{name} is negative here, and less is better. Write max = {-size:g}.")
    if "min" in limit.bounds:
        raise InputError(f"{name} takes a max only, since less is better. Drop the min.")
    if name == "droop_db" and not signal.pulse:
        raise InputError(f'{name} needs a signal of flat pulses, like signal = "{EXAMPLES["pulse"]}".')
    if name != "droop_db" and not signal.channel:
        raise InputError(f'{name} needs a channel, which a tone or a pulse lacks. State it, like bandwidth = "5 MHz".')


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
