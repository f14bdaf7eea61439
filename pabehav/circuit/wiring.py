"""A netlist as it is being built, and the wiring of filters and of gains that drift."""

from collections.abc import Sequence

import numpy as np
from scipy.constants import Boltzmann

from pabehav.circuit.drift import DriftBasis
from pabehav.circuit.linear import LinearCircuit
from pabehav.circuit.noise import NoiseCircuit
from pabehav.dataset import Z0_OHM, Array
from pabehav.metrics import NOISE_REFERENCE_K
from pabehav.primitives import Formula, Node, Noise, Primitive, Sum, Terms, literal
from pabehav.rational.poles import state_space


def terms_of(signals: Sequence[str], gains: Array) -> Terms:
    return tuple((signal, float(gain)) for signal, gain in zip(signals, gains, strict=True) if gain)


class Netlist:
    def __init__(self, inline_sums: bool, has_partners: bool) -> None:
        self.inline_sums, self.has_partners = inline_sums, has_partners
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

    def add_mix(self, name: str, signals: Sequence[str], drift: DriftBasis, gains: Array, scale: str = "") -> str:
        """scale * sum_nk gains[n, k] signal_n term_k: a sum of signals whose gains drift."""
        by_term = gains.T
        if len(by_term) == 1 and not scale and not self.inline_sums:
            return self.add(Sum(name, terms_of(signals, by_term[0])))
        sums = [self.summed(f"{name}_{k}", terms_of(signals, gains)) for k, gains in enumerate(by_term)]
        mixed = self.polynomial(drift, sums)
        return self.add(Formula(name, f"{{{scale}}} * ({mixed})" if scale else mixed))

    def add_states(self, prefix: str, a: Array, drives: Sequence[Terms], paired: bool = False) -> list[str]:
        """Nodes for s x = A x + drives, each row divided by its largest gain."""
        names = [f"{prefix}{index}" for index in range(len(a))]
        for name, row, drive in zip(names, a, drives, strict=True):
            rate_hz = abs(row).max()
            terms = terms_of(names, row / rate_hz) + tuple((signal, gain / rate_hz) for signal, gain in drive)
            partner = names[1] if paired and name == names[0] else None
            self.add(Node(name, float(1 / (2 * np.pi * rate_hz)), tuple((n, float(g)) for n, g in terms), partner))
        return names

    def add_bank(self, poles_hz: Array, source: str, linear: bool = False) -> list[str]:
        """The signals of `basis`: the states that one source drives, then the source itself."""
        for pole_hz in poles_hz:
            if (source, pole_hz) not in self.states:
                a, b = state_space(np.array([pole_hz]))
                drives = [terms_of([source], gain[None]) for gain in b]
                paired = linear and pole_hz.imag > 0.01 * abs(pole_hz)
                self.states[source, pole_hz] = self.add_states(f"x{len(self.states)}_", a, drives, paired)
        return [*(name for pole_hz in poles_hz for name in self.states[source, pole_hz]), source]

    def add_linear(self, linear: LinearCircuit, incident: dict[str, str]) -> dict[str, str]:
        waves = {}
        for name, fit in linear.fits.items():
            signals = self.add_bank(fit.poles_hz, incident[name[2]], linear=self.has_partners)
            scale = self.add_scale("gain_level", linear.drift, linear.log_gain) if name == "s21" else ""
            waves[name] = self.add_mix(name, signals, linear.drift, linear.drift.in_powers(fit.residues), scale)
        return waves

    def add_noise(self, noise: NoiseCircuit) -> tuple[str, list[str]]:
        """The incident wave with its noise, and the noise that leaves toward the source."""
        signals = []
        for index in range(2):
            source = self.add(Noise(f"white{index}", Boltzmann * NOISE_REFERENCE_K * Z0_OHM))
            signals += self.add_bank(noise.poles_hz, source)
        inward, outward = (
            self.add_mix(name, signals, noise.drift, noise.drift.in_powers(residues.reshape(len(signals), -1)))
            for name, residues in zip(("noise_in", "noise_out"), noise.residues, strict=True)
        )
        return self.add(Node("a1_noisy", 0.0, (("a1", 1.0), (inward, 1.0), ("a1_noisy", -1.0)))), [outward]
