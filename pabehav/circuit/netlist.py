"""The fitted parts as one list of primitives.

Each port is a pair of waves: with a going in and b coming out, V = a + b and I = (a - b) / 50. That holds for any
source and load.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.constants import Boltzmann

from pabehav.circuit.compression import LIMITER, CompressionCircuit
from pabehav.circuit.drift import DriftBasis
from pabehav.circuit.linear import LinearCircuit
from pabehav.circuit.noise import NoiseCircuit
from pabehav.dataset import Z0_OHM, Array
from pabehav.metrics import NOISE_REFERENCE_K
from pabehav.primitives import PORT_VOLTAGES, Formula, Node, Noise, PortCurrent, Primitive, Sum, Terms, literal
from pabehav.rational.poles import state_space


def primitives(
    linear: LinearCircuit, compression: CompressionCircuit | None, noise: NoiseCircuit | None
) -> tuple[Primitive, ...]:
    # One expression for a whole mix takes over a third off ngspice's AC sweep, but doubles or triples its transient.
    netlist = _Netlist(inline_sums=compression is None)
    incident, noise_out = netlist.add_noise(noise) if noise else ("a1", [])
    waves = netlist.add_linear(linear, {"1": incident, "2": "a2"})
    forward = netlist.add_compression(compression, waves["s21"]) if compression else waves["s21"]
    outgoing = ([waves["s11"], waves["s12"], *noise_out], [forward, waves["s22"]])
    for port, (volts, parts) in enumerate(zip(PORT_VOLTAGES, outgoing, strict=True)):
        a = f"a{port + 1}"
        netlist.add(Node(a, 0.0, ((volts, 1.0), (a, -1.0), *((part, -1.0) for part in parts))))
        netlist.items.append(PortCurrent(port, ((a, 2 / Z0_OHM), (volts, -1 / Z0_OHM))))
    # The parts drift on the same axes, so each signal of their bases is needed once.
    drift = dict.fromkeys(signal for basis, terms in netlist.terms_used.items() for signal in basis.primitives(terms))
    return (*drift, *netlist.items)


def _terms(signals: Sequence[str], gains: Array) -> Terms:
    return tuple((signal, float(gain)) for signal, gain in zip(signals, gains, strict=True) if gain)


class _Netlist:
    def __init__(self, inline_sums: bool) -> None:
        self.inline_sums = inline_sums
        self.items: list[Primitive] = []
        self.states: dict[tuple[str, complex], list[str]] = {}  # by source and pole, so that fits share them
        self.terms_used: dict[DriftBasis, int] = {}

    def add(self, item: Node | Sum | Formula | Noise) -> str:
        self.items.append(item)
        return item.name

    def polynomial(self, drift: DriftBasis, coefficients: Sequence[str]) -> str:
        """The text of sum_k coefficient_k term_k."""
        self.terms_used[drift] = max(self.terms_used.get(drift, 0), len(coefficients))
        products = ([text, *(f"{{{name}}}" for name in drift.factors(k))] for k, text in enumerate(coefficients))
        return " + ".join(map(" * ".join, products))

    def add_scale(self, name: str, drift: DriftBasis, log_coefficients: Array) -> str:
        return self.add(Formula(name, f"exp({self.polynomial(drift, list(map(literal, log_coefficients)))})"))

    def summed(self, name: str, terms: Terms) -> str:
        """The text that stands for a sum in a `Formula`."""
        if self.inline_sums and terms:
            return "(" + " + ".join(f"{literal(gain)} * {{{signal}}}" for signal, gain in terms) + ")"
        return f"{{{self.add(Sum(name, terms))}}}"

    def add_mix(self, name: str, signals: Sequence[str], drift: DriftBasis, residues: Array, scale: str = "") -> str:
        """scale * sum_nk residues[n, k] signal_n orthonormal_k: a sum of signals whose gains drift."""
        by_term = drift.in_powers(residues).T
        sums = [self.summed(f"{name}_{k}", _terms(signals, gains)) for k, gains in enumerate(by_term)]
        mixed = self.polynomial(drift, sums)
        return self.add(Formula(name, f"{{{scale}}} * ({mixed})" if scale else mixed))

    def add_states(self, prefix: str, a: Array, drives: Sequence[Terms], paired: bool = False) -> list[str]:
        """Nodes for s x = A x + drives, each row divided by its largest gain."""
        names = [f"{prefix}{index}" for index in range(len(a))]
        for name, row, drive in zip(names, a, drives, strict=True):
            rate_hz = abs(row).max()
            terms = _terms(names, row / rate_hz) + tuple((signal, gain / rate_hz) for signal, gain in drive)
            partner = names[1] if paired and name == names[0] else None
            self.add(Node(name, float(1 / (2 * np.pi * rate_hz)), tuple((n, float(g)) for n, g in terms), partner))
        return names

    def add_bank(self, poles_hz: Array, source: str, linear: bool = False) -> list[str]:
        """The signals of `basis`: the states that one source drives, then the source itself."""
        for pole_hz in poles_hz:
            if (source, pole_hz) not in self.states:
                a, b = state_space(np.array([pole_hz]))
                drives = [_terms([source], gain[None]) for gain in b]
                paired = linear and pole_hz.imag > 0.01 * abs(pole_hz)
                self.states[source, pole_hz] = self.add_states(f"x{len(self.states)}_", a, drives, paired)
        return [*(name for pole_hz in poles_hz for name in self.states[source, pole_hz]), source]

    def add_linear(self, linear: LinearCircuit, incident: dict[str, str]) -> dict[str, str]:
        waves = {}
        for name, fit in linear.fits.items():
            signals = self.add_bank(fit.poles_hz, incident[name[2]], linear=True)
            scale = self.add_scale("gain_level", linear.drift, linear.log_gain) if name == "s21" else ""
            waves[name] = self.add_mix(name, signals, linear.drift, fit.residues, scale)
        return waves

    def add_compression(self, compression: CompressionCircuit, linear_wave: str) -> str:
        shape, drift = compression.shape, compression.drift
        knee = self.add_scale("knee", drift, compression.log_knee)
        per_knee = self.add_scale("per_knee", drift, -compression.log_knee)
        # A node of its own keeps the Jacobian of each branch to one entry. Branches work in units of the knee.
        scaled = self.add(Formula("y_in", f"{{{linear_wave}}} * {{{per_knee}}}"))
        sources = [(self.add(Node("y", 0.0, ((scaled, 1.0), ("y", -1.0)))), 1.0)]
        for pole_hz, gain in shape.prefilters:
            sources.append((self.add_bank(np.array([pole_hz]), "y")[0], gain))
        limited = self.add(Formula("limited", LIMITER.expression.replace("z", "{y}")))
        branches = []
        for index, ((source, gain), (kind, centre)) in enumerate(product(sources, shape.branch_set)):
            argument = self.add(Sum(f"z{index}", ((source, float(gain / centre)),)))
            branches.append(self.add(Formula(f"u{index}", kind.expression.replace("z", f"{{{argument}}}"))))
        # Transposed, so that all branches share the states: each state takes a mix, and the output adds them up.
        a, b = state_space(shape.poles_hz)
        rates_hz = abs(a).max(axis=1, initial=0)
        mixes = [
            self.add_mix(f"g{n}", branches, drift, residues)
            for n, residues in enumerate(compression.residues.swapaxes(0, 1))
        ]
        states = self.add_states("xg", a.T, [((mix, rate_hz),) for mix, rate_hz in zip(mixes, rates_hz, strict=False)])
        total = self.add(Sum("u_total", ((limited, 1.0), (mixes[-1], 1.0), *_terms(states, b / rates_hz))))
        return self.add(Formula("forward", f"{{{knee}}} * {{{total}}}"))

    def add_noise(self, noise: NoiseCircuit) -> tuple[str, list[str]]:
        """The incident wave with its noise, and the noise that leaves toward the source."""
        signals = []
        for index in range(2):
            source = self.add(Noise(f"white{index}", Boltzmann * NOISE_REFERENCE_K * Z0_OHM))
            signals += self.add_bank(noise.poles_hz, source)
        inward, outward = (
            self.add_mix(name, signals, noise.drift, residues.reshape(len(signals), -1))
            for name, residues in zip(("noise_in", "noise_out"), noise.residues, strict=True)
        )
        return self.add(Node("a1_noisy", 0.0, (("a1", 1.0), (inward, 1.0), ("a1_noisy", -1.0)))), [outward]
