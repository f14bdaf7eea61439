"""A list of primitives as a netlist on its own, without an export around it. With a supply pin, it is `pa_dc`."""

from pabehav.exports.netlists import pins, spice_context, veriloga_context
from pabehav.exports.rendering import Templates


def _bare(primitives):
    return {"name": "pa_dc" if "vdd" in pins(primitives) else "pa", "header": ()}


def veriloga_text(primitives):
    return Templates().render("veriloga/circuit.va.j2", _bare(primitives) | veriloga_context(primitives))


def spice_text(primitives, dialect="ngspice"):
    return Templates().render("spice/circuit.lib.j2", _bare(primitives) | spice_context(primitives, dialect))
