"""Reads nodes from their partners' slopes (see `Node.partner`), for Verilog-A.

Each signal that uses such a node splits into a static part and a charge, and the node that it ends in takes one `ddt`
of all its charges.
"""

from collections.abc import Sequence
from string import Formatter

from pabehav.circuit.primitives import Formula, Node, Primitive, Sum, Terms


def split_charges(primitives: Sequence[Primitive]) -> tuple[list[Primitive], dict[str, Terms]]:
    """The primitives with each charge as a signal of its own, and by node the charges whose slopes add to its terms."""
    nodes = {part.name: part for part in primitives if isinstance(part, Node)}
    sums = {part.name for part in primitives if isinstance(part, Sum)}
    static: dict[str, tuple[str, float]] = {}
    charge: dict[str, tuple[str, float]] = {}
    for node in nodes.values():
        if node.partner:
            gains = dict(nodes[node.partner].terms)
            static[node.name] = node.partner, -gains[node.partner] / gains[node.name]
            charge[node.name] = node.partner, nodes[node.partner].farad / gains[node.name]

    split: list[Primitive] = []
    for part in primitives:
        if isinstance(part, Sum) and (terms := _substituted(part.terms, charge)):
            kept = {signal: static.get(signal, (signal, 1.0)) for signal, _ in part.terms}
            split += [Sum(part.name, _substituted(part.terms, kept)), Sum(f"q_{part.name}", terms)]
            charge[part.name] = f"q_{part.name}", 1.0
        elif isinstance(part, Formula) and charge.keys() & (used := _fields(part.expression)):
            # Such a formula only scales sums by functions of temperature.
            fields = {name: "0.0" if name in sums else f"{{{name}}}" for name in used}
            fields |= {name: f"{{q_{name}}}" for name in used & charge.keys()}
            split += [part, Formula(f"q_{part.name}", part.expression.format_map(fields))]
            charge[part.name] = f"q_{part.name}", 1.0
        else:
            split.append(part)
    of_signals = {name: value for name, value in charge.items() if name not in nodes}
    return split, {name: _substituted(node.terms, of_signals) for name, node in nodes.items()}


def _substituted(terms: Terms, stand_ins: dict[str, tuple[str, float]]) -> Terms:
    """The terms that have a stand-in, each as a multiple of that."""
    gains: dict[str, float] = {}
    for signal, gain in terms:
        if signal in stand_ins:
            other, factor = stand_ins[signal]
            gains[other] = gains.get(other, 0.0) + gain * factor
    return tuple(gains.items())


def _fields(expression: str) -> set[str]:
    return {name for _, name, _, _ in Formatter().parse(expression) if name}
