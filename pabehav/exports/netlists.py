"""Prepares a list of primitives for the Verilog-A and SPICE templates."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from pabehav.circuit.primitives import Formula, Node, Noise, PortCurrent, Primitive, Sum
from pabehav.exports.charges import split_charges
from pabehav.exports.dialects import DIALECTS
from pabehav.exports.rendering import Templates, number

KINDS = {Node: "node", Sum: "sum", Formula: "formula", Noise: "noise", PortCurrent: "port"}
LITERAL = re.compile(r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")


class _Spelling(dict[str, str]):
    """How each signal is written: as listed, or else by the given pattern."""

    def __init__(self, pattern: Callable[[str], str], **listed: str) -> None:
        super().__init__(listed)
        self._pattern = pattern

    def __missing__(self, signal: str) -> str:
        return self._pattern(signal)


def _parts(primitives: Sequence[Primitive], spelling: _Spelling) -> list[dict[str, Any]]:
    parts = [{"kind": KINDS[type(primitive)], **vars(primitive)} for primitive in primitives]
    for part in parts:
        if "expression" in part:  # Verilog-A would divide whole numbers as integers
            part["expression"] = LITERAL.sub(lambda match: number(float(match[0])), part["expression"])
            part["expression"] = part["expression"].format_map(spelling)
    return parts


def veriloga_context(primitives: Sequence[Primitive]) -> dict[str, Any]:
    nodes = {part.name: f"V({part.name})" for part in primitives if isinstance(part, Node | Noise)}
    split, charges = split_charges(primitives)
    return {"parts": _parts(split, _Spelling(str, **nodes)), "nodes": nodes, "charges": charges}


def spice_context(primitives: Sequence[Primitive], dialect: str) -> dict[str, Any]:
    spelling = _Spelling("V({})".format, v1="V(rf_in,ref)", v2="V(rf_out,ref)")
    return {"parts": _parts(primitives, spelling), "dialect": DIALECTS[dialect]}


def veriloga_text(primitives: Sequence[Primitive], name: str = "pa") -> str:
    return Templates().render("veriloga/circuit.va.j2", {"name": name, "header": (), **veriloga_context(primitives)})


def spice_text(primitives: Sequence[Primitive], name: str = "pa", dialect: str = "ngspice") -> str:
    context = {"name": name, "header": (), **spice_context(primitives, dialect)}
    return Templates().render("spice/circuit.lib.j2", context)
