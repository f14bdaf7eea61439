"""A list of primitives as a netlist on its own, without an export around it."""

from pabehav.exports.netlists import spice_context, veriloga_context
from pabehav.exports.rendering import Templates

BARE = {"name": "pa", "header": ()}


def veriloga_text(primitives):
    return Templates().render("veriloga/circuit.va.j2", BARE | veriloga_context(primitives))


def spice_text(primitives):
    return Templates().render("spice/circuit.lib.j2", BARE | spice_context(primitives, "ngspice"))
