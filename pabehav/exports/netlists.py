"""Prepares a list of primitives for the Verilog-A and SPICE templates."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from pabehav.exports.dialects import DIALECTS
from pabehav.exports.rendering import number
from pabehav.primitives import Formula, Node, Noise, Parameter, PortCurrent, Primitive, Sum

KINDS = {Node: "node", Sum: "sum", Formula: "formula", Noise: "noise", Parameter: "parameter", PortCurrent: "port"}
LITERAL = re.compile(r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
SIGNAL = re.compile(r"\{(\w+)\}")

# The sections of the Verilog-A, by the names of their signals. A name not listed stays in the section before it.
SECTIONS = {
    r"t_\w+|t\d+|out_of_range": "Temperature: t1, t2... are its scaled powers, continued straight when out of range",
    r"noise_\w+": "Noise: mixes of the filtered white sources, added to the two waves at the input",
    r"gain_level|s\d\d(_\d+)?": "Small signal: sij is the wave that Sij sends out, and sij_k its term in tk",
    r"knee|per_knee|y_in|y|limited": "Drive: y is the wave s21 in units of the knee, where compression sets in",
    r"[zu]\d+": "Compression: each branch u is a bounded function of z, a scaled copy of the drive",
    r"g\d+(_\d+)?|u_total|forward": "Output: mixes g of the branches, filtered, give the compressed wave forward",
    r"x\d+_\d+|white\d+|a1_noisy": "Filters: one state x for each pole, beside the nodes of any noise",
    r"xg\d+": "Output filter: the states that the mixes g drive",
    r"a[12]": "Ports: a1 and a2 are the incident waves. With b going out, V = a + b and I = (a - b)/50",
}


def printable(primitives: Iterable[Primitive], spelling: str = "{}", **exceptions: str) -> list[dict[str, Any]]:
    """In an expression, each signal is written by the pattern `spelling`, or as `exceptions` lists it."""
    parts = [{"kind": KINDS[type(primitive)], **vars(primitive)} for primitive in primitives]
    for part in parts:
        if "expression" in part:  # Verilog-A would divide whole numbers as integers
            text = LITERAL.sub(lambda match: number(float(match[0])), part["expression"])
            part["expression"] = SIGNAL.sub(lambda match: exceptions.get(match[1], spelling.format(match[1])), text)
    return parts


def veriloga_context(primitives: Sequence[Primitive]) -> dict[str, Any]:
    nodes = {part.name: f"v_{part.name}" for part in primitives if isinstance(part, Node | Noise)}
    slopes = _slopes(primitives)
    read_as = nodes | {name: f"as_{name}" for name in slopes}
    parts = printable(primitives, **read_as)
    signals = [part for part in parts if part["kind"] in ("sum", "formula")]
    branches = [part for part in parts if part["kind"] in ("node", "noise", "port")]
    sections = {"signal_sections": _sections(signals), "branch_sections": _sections(branches)}
    return {"parts": parts, "nodes": nodes, "slopes": slopes, "read_as": read_as, **sections}


def _sections(parts: list[dict[str, Any]]) -> list[tuple[str, list[dict[str, Any]]]]:
    """Runs of parts under one comment. Their order stays, since it is the order of evaluation and of the matrix."""
    titles = ["Signals"]
    for part in parts:
        listed = (title for pattern, title in SECTIONS.items() if re.fullmatch(pattern, part.get("name", "")))
        titles.append(next(listed, titles[-1]))
    runs = groupby(zip(titles[1:], parts, strict=True), key=lambda pair: pair[0])
    return [(title, [part for _, part in run]) for title, run in runs]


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
    parts = printable(primitives, "V({})", v1="V(rf_in,ref)", v2="V(rf_out,ref)")
    return {"parts": parts, "dialect": DIALECTS[dialect]}
