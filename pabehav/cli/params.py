"""Types of option values that several commands share."""

from collections.abc import Callable
from typing import Any

import click

from pabehav import units
from pabehav.errors import InputError


class Parsed(click.ParamType):
    """An option value read by one of our parsers."""

    def __init__(self, name: str, parse: Callable[[str], Any]) -> None:
        self.name = name
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value) if isinstance(value, str) else value
        except InputError as error:
            self.fail(str(error), param, ctx)


NUMBER = Parsed("number", units.parse_number)
NUMBERS = Parsed("list", units.parse_list)
FREQUENCY = Parsed("frequency", units.parse_freq_hz)
FREQUENCIES = Parsed("list", lambda text: units.parse_list(text, units.parse_freq_hz))
BAND = Parsed("low:high", units.parse_band_hz)
PORT_DELAY = Parsed("auto|time", units.parse_port_delay_s)
