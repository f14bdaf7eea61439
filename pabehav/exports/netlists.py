"""Prepares a list of primitives for the Verilog-A and SPICE templates."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from pabehav.circuit.primitives import Formula, Node, Noise, PortCurrent, Primitive, Sum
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
    nodes = {part.name: f"v_{part.name}" for part in primitives if isinstance(part, Node | Noise)}
    slopes = _slopes(primitives)
    read_as = nodes | {name: f"as_{name}" for name in slopes}
    parts = _parts(primitives, _Spelling(str, **read_as))
    return {"parts": parts, "nodes": nodes, "slopes": slopes, "read_as": read_as}


def _slopes(primitives: Sequence[Primitive]) -> dict[str, tuple[str, float, float]]:
    """For each node that has a partner: (partner, seconds, gain), which make it seconds * d/dt + gain of that."""
    nodes = {part.name: part for part in primitives if isinstance(part, Node)}
    slopes = {}
    for name, node in nodes.items():
        if node.partner:
            partner = nodes[node.partner]
            gains = dict(partner.terms)
            slopes[name] = (partner.name, partner.farad / gains[name], -gains[partner.name] / gains[name])
    return slopes


def spice_context(primitives: Sequence[Primitive], dialect: str) -> dict[str, Any]:
    spelling = _Spelling("V({})".format, v1="V(rf_in,ref)", v2="V(rf_out,ref)")
    return {"parts": _parts(primitives, spelling), "dialect": DIALECTS[dialect]}


def veriloga_text(primitives: Sequence[Primitive], name: str = "pa") -> str:
    return Templates().render("veriloga/circuit.va.j2", {"name": name, "header": (), **veriloga_context(primitives)})


def spice_text(primitives: Sequence[Primitive], name: str = "pa", dialect: str = "ngspice") -> str:
    context = {"name": name, "header": (), **spice_context(primitives, dialect)}
    return Templates().render("spice/circuit.lib.j2", context)
