"""Errors in Python's words. Messages name the command's options, which the public functions turn into keywords."""

import inspect
import json
import re
from collections.abc import Callable, Collection
from functools import wraps
from typing import Any

from pabehav.errors import InputError, SimulationError
from pabehav.units import parse_freq_hz

# The options whose keyword is not just their name. Of two keywords, the one that the function has counts.
KEYWORDS = {
    "band": "band_hz",
    "column": "columns",
    "format": "formats",
    "freq": "freq_hz",
    "input-loss": "input_loss_db",
    "noise-figure": "noise_figure_db",
    "oip3": "oip3_dbm",
    "output-loss": "output_loss_db",
    "p1db": "p1db_dbm",
    "pin": "pins_dbm pin_dbm",
    "port-delay": "port_delay_s",
    "psat": "psat_dbm",
    "settle": "settle_s",
    "sweep-freq": "sweep_freq_hz",
    "temp": "temp_c",
    "temps": "temps_c",
}
SWITCHES = ("allow-marginal", "extrapolate", "full", "noise", "power", "strict", "transient")
_LISTS = ("where", "column")  # of texts, given by repeating the option

# What follows an option is its value, and not the rest of the sentence, if it is quoted or no plain word.
_VALUE = r"""(?:"[^"]*"|(?:auto|touchstone|veriloga|spice|ads)\b|[^\s"]*[\d=_](?:[^\s"]*[^\s".,:;)])?)"""
_OPTION = re.compile(rf"(?<![^\s(])--(?P<name>[a-z][a-z\d-]*)(?: {_VALUE}(?: --(?P=name) {_VALUE})*)?")


def with_keywords_in_errors(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def public(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except (InputError, SimulationError) as error:
            error.args = (reworded(str(error), inspect.signature(function).parameters),)
            raise

    return public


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
