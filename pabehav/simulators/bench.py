"""What stands around the parts: a source, a load and the supplies, and how to read each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pabehav.dataset import Z0_OHM, Array
from pabehav.simulators.two_port import TwoPort

PORTS = ("bench_in", "bench_out")  # the nodes at the source and at the load
RIM = 1 - 1e-6  # the largest reflection: an open, a short and a reactance all keep a resistor that can be simulated
LEAST_REACTANCE = 1e-9  # of |Z|; less is the rounding of an angle of 180 degrees
LEAK = 1e6  # times a capacitor's reactance: the resistor across it, without which the node behind a DC block floats
# In VACASK, a whole subcircuit, whose models are its own, or else a definition of one line (the group)
_DEFINITION = re.compile(r"^[ \t]*(?:subckt\b(?s:.*?)^[ \t]*ends\b|((?:model|load)\s[^(\\\n]*)$)", re.M)


def within_rim(reflection: Array) -> Array:
    return reflection * RIM / np.maximum(abs(reflection), RIM)


@dataclass(frozen=True)
class Termination:
    """A resistor, in series with an inductor or a capacitor or neither."""

    reflection: complex = 0j
    ohm: float = Z0_OHM
    henry: float = 0.0
    farad: float = 0.0
    leak_ohm: float = 0.0

    @classmethod
    def of(cls, reflection: complex, freq_hz: float) -> Self:
        z, omega = Z0_OHM * (1 + reflection) / (1 - reflection), 2 * np.pi * freq_hz
        if abs(z.imag) < LEAST_REACTANCE * abs(z):
            return cls(reflection, z.real)
        if z.imag > 0:
            return cls(reflection, z.real, henry=z.imag / omega)
        return cls(reflection, z.real, farad=-1 / (omega * z.imag), leak_ohm=-LEAK * z.imag)


@dataclass(frozen=True)
class Bench:
    """Parts in cascade, from the source to the load."""

    parts: Sequence[TwoPort]
    source: Termination = Termination()
    load: Termination = Termination()

    @property
    def nodes(self) -> list[str]:
        return [PORTS[0], *(f"bench_{index}" for index in range(1, len(self.parts))), PORTS[1]]

    @property
    def parts_defined_once(self) -> list[TwoPort]:
        """For VACASK, whose netlists share one scope: each without what an earlier one defines in the same words."""
        seen: set[str] = set()

        def once(found: re.Match[str]) -> str:
            words = " ".join((found[1] or "").partition("//")[0].split())
            if words in seen:
                return ""
            seen.update([words] if words else [])
            return found[0]

        texts = [part.netlist for part in self.parts]
        return [
            replace(part, netlist="" if part.netlist in texts[:place] else _DEFINITION.sub(once, part.netlist))
            for place, part in enumerate(self.parts)
        ]

    @property
    def supplies(self) -> dict[int, list[str]]:
        """The names of the sources that feed each part with a supply, by its place in the cascade, from 1."""
        program, names = self.parts[0].program, {}
        for place, part in enumerate(self.parts, 1):
            if part.supply:
                inner = [program.inner_source(place, len(self.parts), path) for path in part.supply.sources]
                names[place] = inner or [f"vbench_supply{place}"]
        return names

    @property
    def meters(self) -> list[str]:
        """The sources whose currents are kept. A matched port needs none, as its voltage says all."""
        ports = {"vbench_meter": self.source, self.parts[0].program.load_source: self.load}
        supplies = [name for names in self.supplies.values() for name in names]
        return [name for name, end in ports.items() if end.reflection] + supplies

    def source_volts(self, wave: Array | float) -> Array | float:
        """The source's amplitude that sends this wave into 50 ohm."""
        return 2 * wave / abs(1 - self.source.reflection)

    def signals(self, vectors: Mapping[str, Array]) -> Array:
        """The input, b2, and the current of each supply: (signals, points).

        With I flowing out of a port, the wave that leaves it is b = (V + 50 I) / 2. The input is b1 behind a
        mismatched source, and otherwise the voltage a1 + b1.
        """
        program = self.parts[0].program

        def amps(source: str) -> Array:
            return vectors[program.source_current.format(source)]

        first, second = (vectors[port] for port in PORTS)
        if self.source.reflection:
            first = (first + Z0_OHM * amps("vbench_meter")) / 2
        if self.load.reflection:
            second = (second + Z0_OHM * amps(program.load_source)) / 2
        return np.array([first, second, *(-sum(map(amps, names)) for names in self.supplies.values())])

    def input_waves(self, first: Array) -> tuple[Array, Array]:
        """a1 and b1 from the first of the `signals`, all over the source's wave and against its voltage's phase."""
        reflection = self.source.reflection
        if not reflection:
            return np.ones_like(first), first - 1
        return (1 - reflection) / abs(1 - reflection) + reflection * first, first
