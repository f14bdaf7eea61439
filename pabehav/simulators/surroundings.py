"""The linear network that a netlist puts around some of its two-ports, measured with a probe in place of each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from pabehav.dataset import Array
from pabehav.simulators.bench import Bench
from pabehav.simulators.running import render, run_bench
from pabehav.simulators.small_signal import s_matrix
from pabehav.simulators.supplies import ROOM_C
from pabehav.simulators.two_port import TwoPort, verilog_a_text

_PARAMETER_NODE = re.compile(r"(?P<path>.+[.:])probe_set(?P<index>\d+)_(?P<name>\w+)")


@dataclass(frozen=True)
class Placement:
    path: str  # what the simulator puts before the names within this instance
    index: int  # of the two-port that is placed
    parameters: Mapping[str, float]  # as the netlist sets them


@dataclass(frozen=True)
class Surroundings:
    probed: TwoPort
    placements: tuple[Placement, ...]

    @classmethod
    def of(cls, netlist: TwoPort, inner: Sequence[TwoPort]) -> Self:
        """Each of `inner` has the pins input, output and reference. Its `parameters` are those that the netlist may
        set, with their defaults."""
        for index, part in enumerate(inner):
            netlist = replace(netlist, netlist=_with_probe(netlist, part, index))
        found: dict[tuple[str, int], dict[str, float]] = {}
        for node, volts in run_bench(Bench([netlist]), "unknowns", ROOM_C).results["unknowns"].items():
            if shown := _PARAMETER_NODE.fullmatch(node):
                found.setdefault((shown["path"], int(shown["index"])), {})[shown["name"]] = float(volts[0])
        return cls(netlist, tuple(Placement(*place, parameters) for place, parameters in found.items()))

    def s(self, temp_c: float, freq_hz: Array) -> Array:
        """(frequencies, ports, ports): the netlist's input and output, then those of each placement."""
        return s_matrix([self.probed], freq_hz, temp_c, [placement.path for placement in self.placements])


def _with_probe(netlist: TwoPort, part: TwoPort, index: int) -> str:
    def probe(name: str, settings: str = "") -> str:
        return render(f"probe.{part.simulator}", name=name, index=index, settings=settings, defaults=part.parameters)

    text = netlist.netlist
    if part.module is None:
        return text.replace(part.netlist.strip(), probe(part.name))
    for path, source in netlist.loaded_modules().items():
        if source == verilog_a_text(part.module):
            text = re.sub(rf'^[ \t]*load\s+"{re.escape(path.as_posix())}".*', "", text, flags=re.M)
    # Each model of the module becomes a subcircuit, with the model's own settings as its defaults.
    model = rf"^[ \t]*model\s+(\w+)\s+{re.escape(part.name)}\b[ \t]*(?:\(((?s:.*?))\)[ \t]*(?://.*)?$|(.*))"
    return re.sub(model, lambda m: probe(m[1], re.sub(r"//.*", "", m[2] or m[3] or "")), text, flags=re.M | re.I)
