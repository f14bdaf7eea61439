"""How the SPICE dialects differ. One template prints them all."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dialect:
    name: str
    temperature: str  # the simulator's temperature in Celsius, inside an expression
    expression: str = "{}"  # what encloses a behavioural source's expression
    leak: str = ""  # the value of a resistor from each node to ground, where a G source is not taken for a DC path


DIALECTS = {
    dialect.name: dialect
    for dialect in (
        Dialect("ngspice", temperature="temper"),
        Dialect("ltspice", temperature="temp", leak="1e12 noiseless"),
        Dialect("xyce", temperature="temp", expression="{{{}}}"),
    )
}
