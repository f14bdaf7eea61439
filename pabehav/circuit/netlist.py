"""The fitted parts as one list of primitives.

Each port is a pair of waves: with a going in and b coming out, V = a + b and I = (a - b) / 50. That holds for any
source and load.
"""

from pabehav.axes import BIAS
from pabehav.circuit.compression import CompressionCircuit
from pabehav.circuit.drive_wiring import Driven, add_compression, add_supply
from pabehav.circuit.linear import LinearCircuit
from pabehav.circuit.noise import NoiseCircuit
from pabehav.circuit.supply import SupplyCircuit
from pabehav.circuit.wiring import Netlist
from pabehav.dataset import Z0_OHM
from pabehav.primitives import PORT_VOLTAGES, SUPPLY_VOLTAGE, Node, Parameter, PortCurrent, Primitive, Sum


def primitives(
    linear: LinearCircuit,
    compression: CompressionCircuit | None,
    noise: NoiseCircuit | None,
    supply: SupplyCircuit | None = None,
) -> tuple[Primitive, ...]:
    """With `supply`, those of the circuit that has a supply pin."""
    # One expression for a whole mix takes over a third off ngspice's AC sweep, but doubles or triples its transient.
    # A supply pin scales the states, and harmonic balance then fails on the rounding of a slope taken from a partner.
    netlist = Netlist(inline_sums=compression is None, has_partners=supply is None)
    incident, noise_out = netlist.add_noise(noise) if noise else ("a1", [])
    waves = netlist.add_linear(linear, {"1": incident, "2": "a2"})
    driven = add_compression(netlist, compression, waves["s21"]) if compression else Driven(waves["s21"])
    if supply:
        driven = add_supply(netlist, supply, compression, driven)
    outgoing = ([waves["s11"], waves["s12"], *noise_out, *filter(None, [driven.back])], [driven.forward, waves["s22"]])
    for port, (volts, parts) in enumerate(zip(PORT_VOLTAGES, outgoing, strict=True)):
        a = f"a{port + 1}"
        netlist.add(Node(a, 0.0, ((volts, 1.0), (a, -1.0), *((part, -1.0) for part in parts))))
        netlist.items.append(PortCurrent(port, ((a, 2 / Z0_OHM), (volts, -1 / Z0_OHM))))
    # The parts drift on the same axes, so each signal of their bases is needed once.
    drift = dict.fromkeys(signal for basis, terms in netlist.terms_used.items() for signal in basis.primitives(terms))
    from_pin = Sum(BIAS.name, ((SUPPLY_VOLTAGE, 1.0),)) if supply and supply.is_bias else None
    return (*(from_pin if from_pin and isinstance(each, Parameter) else each for each in drift), *netlist.items)
