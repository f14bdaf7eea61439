"""The arithmetic of an ADS netlist, worked out on arrays as it is parsed. No text is ever run as code.

The grammar is the part of "Expression Capability", in the ADS simulator's manual, that a wrapper can need.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from pabehav.metrics import db

Value = Any  # a number or a text, or an array with one for each point

_TOKEN = re.compile(r'"[^"]*"|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[A-Za-z_]\w*|[<>=!]=|\*\*|&&|\|\||\S')
UNITS = {"Hz": 1.0, "kHz": 1e3, "MHz": 1e6, "GHz": 1e9, "Ohm": 1.0, "kOhm": 1e3, "MOhm": 1e6, "GOhm": 1e9}
CONSTANTS = {"pi": np.pi, "j": 1j, "yes": 1.0, "no": 0.0}
FUNCTIONS: dict[tuple[str, int], Callable[..., Value]] = {  # by name and number of arguments
    ("min", 2): np.minimum,
    ("max", 2): np.maximum,
    ("abs", 1): np.abs,
    ("mag", 1): np.abs,
    ("real", 1): np.real,
    ("imag", 1): np.imag,
    ("conj", 1): np.conj,
    ("sqrt", 1): np.emath.sqrt,
    ("exp", 1): np.exp,
    ("ln", 1): np.log,
    ("log", 1): np.log10,
    ("db", 1): db,
    ("phase", 1): lambda value: np.angle(value, deg=True),
    ("complex", 2): lambda real, imag: real + 1j * imag,
    ("polar", 2): lambda size, deg: size * np.exp(1j * np.radians(deg)),
}
OPERATORS: tuple[dict[str, Callable[..., Value]], ...] = (  # from the loosest to the tightest; a power is tighter still
    {"or": np.logical_or, "||": np.logical_or},
    {"and": np.logical_and, "&&": np.logical_and},
    {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal, "==": np.equal, "!=": np.not_equal},
    {"+": np.add, "-": np.subtract},
    {"*": np.multiply, "/": np.divide},
)


class NetlistError(ValueError):
    """What is wrong with a statement, or cannot be worked through. Whoever knows its file and line adds them."""


class Names(Protocol):
    def variable(self, name: str) -> Value: ...

    def column(self, dac: str, title: str) -> Value: ...


def evaluate(text: str, names: Names) -> Value:
    parser = _Parser(_TOKEN.findall(text), names)
    value = parser.expression()
    if parser.next:
        raise NetlistError(f"{parser.next!a} is out of place")
    return value


def _applied(function: Callable[..., Value], *operands: Value) -> Value:
    try:
        result = np.asarray(function(*operands))
    except TypeError:
        raise NetlistError("a text or a complex number stands where it cannot be worked with") from None
    return result.astype(float) if result.dtype == bool else result  # a comparison gives 1 or 0


@dataclass
class _Parser:
    """Recursive descent: each method takes its tokens off the front of the list."""

    tokens: list[str]
    names: Names

    @property
    def next(self) -> str:
        return self.tokens[0] if self.tokens else ""

    def take(self, *wanted: str) -> str:
        if not self.tokens or (wanted and self.next not in wanted):
            found = ascii(self.next) if self.tokens else "the end"
            raise NetlistError(f"expected {' or '.join(map(ascii, wanted)) or 'a value'}, and found {found}")
        return self.tokens.pop(0)

    def expression(self, rank: int = 0) -> Value:
        if rank == len(OPERATORS):
            return self.signed_power()
        left = self.expression(rank + 1)
        while self.next in OPERATORS[rank]:
            left = _applied(OPERATORS[rank][self.take()], left, self.expression(rank + 1))
        return left

    def signed_power(self) -> Value:
        if self.next in ("+", "-"):
            return _applied(np.negative if self.take() == "-" else np.positive, self.signed_power())
        base = self.operand()
        if self.next not in ("^", "**"):
            return base
        self.take()
        return _applied(np.power, base, self.signed_power())

    def operand(self) -> Value:
        token = self.take()
        if token == "(":
            inner = self.expression()
            self.take(")")
            return inner
        if token == "if":
            return self.conditional()
        if token == "file" and self.next == "{":
            return self.lookup()
        if re.fullmatch(r'".*"', token):
            return token[1:-1]
        if re.match(r"\.?\d", token):
            return float(token) * (UNITS[self.take()] if self.next in UNITS else 1.0)
        if not token.isidentifier():
            raise NetlistError(f"{token!a} is out of place")
        return self.call(token) if self.next == "(" else self.names.variable(token)

    def conditional(self) -> Value:
        """A then B elseif C then D else E endif, after its `if`."""
        holds = _applied(np.not_equal, self.expression(), 0)
        self.take("then")
        chosen = self.expression()
        if self.take("elseif", "else") == "elseif":
            return _applied(np.select, [holds != 0], [chosen], self.conditional())
        otherwise = self.expression()
        self.take("endif")
        return _applied(np.select, [holds != 0], [chosen], otherwise)

    def lookup(self) -> Value:
        """file{DAC, "column"}"""
        _, dac, _, title, _ = self.take("{"), self.take(), self.take(","), self.operand(), self.take("}")
        return self.names.column(dac, str(title))

    def call(self, name: str) -> Value:
        self.take("(")
        arguments = [self.expression()]
        while self.take(",", ")") == ",":
            arguments.append(self.expression())
        if (name, len(arguments)) not in FUNCTIONS:
            known = ", ".join(known for known, _ in FUNCTIONS)
            raise NetlistError(f"pabehav cannot work through {name}() of {len(arguments)} value(s). It knows {known}")
        return _applied(FUNCTIONS[name, len(arguments)], *arguments)
