"""Messages in Python's words. They name the command's options, which the public functions turn into keywords."""

import inspect
import json
import re
from collections.abc import Callable, Collection
from dataclasses import fields, is_dataclass, replace
from functools import wraps
from typing import Any

from pabehav.errors import InputError, SimulationError
from pabehav.units import in_hz, parse_freq_hz

# The options whose keyword is not just their name. Of two keywords, the one that the function has counts.
KEYWORDS = {
    "band": "band_hz",
    "bandwidth": "bandwidth_hz",
    "bias": "biases bias",
    "column": "columns",
    "format": "formats",
    "freq": "freq_hz",
    "idq": "idq_a",
    "input-loss": "input_loss_db",
    "noise-figure": "noise_figure_db",
    "oip3": "oip3_dbm",
    "output-loss": "output_loss_db",
    "p1db": "p1db_dbm",
    "pae": "pae_pct",
    "pin": "pins_dbm pin_dbm",
    "port-delay": "port_delay_s",
    "psat": "psat_dbm",
    "rth": "rth_c_per_w",
    "sample-rate": "sample_rate_hz",
    "settle": "settle_s",
    "spacing": "spacing_hz",
    "sweep-freq": "sweep_freq_hz",
    "tau": "tau_s",
    "temp": "temp_c",
    "temps": "temps_c",
    "vdd": "vdd_v",
}
SWITCHES = ("allow-marginal", "burst", "extrapolate", "full", "noise", "power", "strict", "transient")
_LISTS = ("where", "column")  # of texts, given by repeating the option
# The fields of a result that hold messages, or records with messages.
_WITH_MESSAGES = (
    *("notes", "cause", "reason", "problems", "remark"),
    *("data", "rows", "checks", "outcomes", "units", "validation"),
)

# What follows an option is its value, and not the rest of the sentence, if it is quoted or no plain word.
_VALUE = r"""(?:"[^"]*"|(?:auto|touchstone|veriloga|spice|ads)\b|[^\s"]*[\d=_](?:[^\s"]*[^\s".,:;)])?)"""
_OPTION = re.compile(rf"(?<![^\s(])--(?P<name>[a-z][a-z\d-]*)(?: {_VALUE}(?: --(?P=name) {_VALUE})*)?")


def in_pythons_words(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, with keywords in place of options in its errors and in the messages of its result.

    A keyword in Hz takes text too, such as "900MHz".
    """
    parameters = inspect.signature(function).parameters

    @wraps(function)
    def public(*args: Any, **kwargs: Any) -> Any:
        try:
            kwargs |= {name: in_hz(value) for name, value in kwargs.items() if _is_frequency(name, value)}
            return _with_keywords(function(*args, **kwargs), parameters)
        except (InputError, SimulationError) as error:
            error.args = (reworded(str(error), parameters),)
            raise

    return public


def _is_frequency(name: str, value: Any) -> bool:
    return name.endswith("_hz") and not (name == "band_hz" and isinstance(value, str))  # which is LOW:HIGH


def _with_keywords(value: Any, parameters: Collection[str]) -> Any:
    if isinstance(value, tuple):
        return tuple(_with_keywords(item, parameters) for item in value)
    if not is_dataclass(value) or isinstance(value, type):
        return reworded(value, parameters) if isinstance(value, str) else value
    own = {field.name: getattr(value, field.name) for field in fields(value) if field.name in _WITH_MESSAGES}
    changed = {name: new for name, old in own.items() if (new := _with_keywords(old, parameters)) != old}
    return replace(value, **changed) if changed else value


def reworded(message: str, parameters: Collection[str] = ()) -> str:
    """`--where bias=5V --where unit=2` becomes `where=["bias=5V", "unit=2"]`, and `--freq 2GHz` `freq_hz=2e+09`."""
    return _OPTION.sub(lambda match: _argument(match, parameters), message)


def _argument(option: re.Match[str], parameters: Collection[str]) -> str:
    name = option["name"]
    if (switch := name.removeprefix("no-")) in SWITCHES:
        return f"{switch.replace('-', '_')}={switch == name}{option[0].removeprefix(f'--{name}')}"
    choices = KEYWORDS.get(name, name.replace("-", "_")).split()
    keyword = next((choice for choice in choices if choice in parameters), choices[0])
    texts = [text.strip('"') for text in re.findall(rf"--{name} ({_VALUE})", option[0])]
    values = [json.dumps(text, ensure_ascii=False) if name in _LISTS else _literal(text) for text in texts]
    return f"{keyword}=[{', '.join(values)}]" if len(values) > 1 else f"{keyword}={''.join(values)}"


def _literal(text: str) -> str:
    if re.fullmatch(r"[\d.]+[kMG]?Hz", text):
        return f"{parse_freq_hz(text):.12g}"
    return text if re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", text) else json.dumps(text, ensure_ascii=False)
