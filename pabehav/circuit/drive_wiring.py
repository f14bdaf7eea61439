"""The wiring of the network that compresses, and of the supply pin."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pabehav.circuit import describing
from pabehav.circuit.compression import BACK, CURRENT, DRIVE, EVEN, LOAD, ODD, CompressionCircuit, RollOff
from pabehav.circuit.supply import SupplyCircuit
from pabehav.circuit.wiring import Netlist, terms_of
from pabehav.primitives import SUPPLY_PORT, SUPPLY_VOLTAGE, Formula, Node, PortCurrent, Terms, literal
from pabehav.rational.poles import state_space


@dataclass(frozen=True)
class Driven:
    """The names of the signals that drive makes."""

    forward: str
    back: str | None = None
    neurons: Sequence[str] = ()  # each z


def add_compression(netlist: Netlist, compression: CompressionCircuit, linear_wave: str) -> Driven:
    drift, banks = compression.drift, compression.banks
    knee = netlist.add_scale("knee", drift, compression.log_knee)
    per_knee = netlist.add_scale("per_knee", drift, -compression.log_knee)
    scaled = netlist.add(Formula("y_in", f"{{{linear_wave}}} * {{{per_knee}}}"))
    # A node of its own keeps the linear circuit's many states out of each neuron's Jacobian.
    y = netlist.add(Node("y", 0.0, (*_rolled_off(netlist, compression.roll_off.inverse, scaled), ("y", -1.0))))
    signals, gains = netlist.add_bank(banks[DRIVE].poles_hz, y), banks[DRIVE].residues
    if LOAD in banks:
        signals += netlist.add_bank(banks[LOAD].poles_hz, netlist.add(Formula("a2_in", f"{{a2}} * {{{per_knee}}}")))
        gains = np.hstack([gains, banks[LOAD].residues])
    neurons = [netlist.add_mix(f"z{index}", signals, drift, own) for index, own in enumerate(gains)]

    odd = _through(netlist, describing.ODD, "u", neurons)
    limited = _through(netlist, describing.LIMITER, "limited", [y])[0]
    terms = ((limited, 1.0), *_filtered(netlist, compression, ODD, odd))
    if EVEN in banks:
        terms += _filtered(netlist, compression, EVEN, _through(netlist, describing.EVEN, "e", neurons))
    rolled_off = _rolled_off(
        netlist, compression.roll_off, netlist.add(Node("u_total", 0.0, (*terms, ("u_total", -1.0))))
    )

    def in_volts(name: str, terms: Terms) -> str:
        return netlist.add(Formula(name, f"{{{knee}}} * {netlist.summed(f'{name}_knees', terms)}"))

    forward = in_volts("forward", rolled_off)
    return Driven(
        forward, in_volts("back", _filtered(netlist, compression, BACK, odd)) if BACK in banks else None, neurons
    )


def add_supply(
    netlist: Netlist, supply: SupplyCircuit, compression: CompressionCircuit | None, driven: Driven
) -> Driven:
    current = netlist.polynomial(supply.drift, list(map(literal, supply.idle_coefficients_a)))
    if compression and CURRENT in compression.banks:
        even = _through(netlist, describing.EVEN, "e", driven.neurons)
        rise = netlist.add_mix("rise", even, compression.drift, compression.banks[CURRENT].residues[:, 0])
        for _ in range(2):  # low-passes, which leave its mean
            rise = netlist.add_bank(np.array([-supply.smoothing_hz + 0j]), rise)[0]
        current += f" + {{{rise}}}"
    share = netlist.add(Formula("v_share", f"min({{{SUPPLY_VOLTAGE}}} / {literal(supply.on_v)}, 1.0)"))
    drawn = netlist.add(Formula("drawn", f"{{{share}}} * (2.0 - {{{share}}})"))
    idd = netlist.add(Formula("idd", f"{{{drawn}}} * max({current}, 0.0)"))
    netlist.items.append(PortCurrent(SUPPLY_PORT, ((idd, float(np.sign(supply.on_v))),)))
    on = netlist.add(Formula("powered", f"{{{drawn}}} * max({{{drawn}}}, 0.0)"))

    def powered(wave: str) -> str:
        return netlist.add(Formula(f"{wave}_powered", f"{{{on}}} * {{{wave}}}"))

    return replace(driven, forward=powered(driven.forward), back=driven.back and powered(driven.back))


def _through(netlist: Netlist, kind: describing.Nonlinearity, prefix: str, signals: Sequence[str]) -> list[str]:
    formulas = [Formula(f"{prefix}{n}", kind.expression.replace("z", f"{{{z}}}")) for n, z in enumerate(signals)]
    return [formula.name if formula in netlist.items else netlist.add(formula) for formula in formulas]


def _rolled_off(netlist: Netlist, roll_off: RollOff, source: str) -> Terms:
    return terms_of(netlist.add_bank(np.array([roll_off.pole_hz]), source), roll_off.residues)


def _filtered(netlist: Netlist, compression: CompressionCircuit, bank: str, neurons: Sequence[str]) -> Terms:
    """sum_m filter_m(s) neuron_m. Transposed, so that the neurons share the states: each state takes a mix of them."""
    filters = compression.banks[bank]
    a, b = state_space(filters.poles_hz)
    rates_hz = abs(a).max(axis=1, initial=0)
    by_state = list(filters.residues.swapaxes(0, 1))
    if not by_state[-1].any():
        by_state.pop()  # it has no direct path
    mixes = [netlist.add_mix(f"{bank}{n}", neurons, compression.drift, gains) for n, gains in enumerate(by_state)]
    drives = [((mix, rate_hz),) for mix, rate_hz in zip(mixes, rates_hz, strict=False)]
    direct = tuple((mix, 1.0) for mix in mixes[len(a) :])
    return direct + terms_of(netlist.add_states(f"x_{bank}", a.T, drives), b / rates_hz)
