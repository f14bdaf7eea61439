"""The linear network that a netlist puts around some of its two-ports, measured with a probe in place of each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from pabehav.dataset import Array
from pabehav.simulators.bench import render, run_bench
from pabehav.simulators.small_signal import linear_sweeps, swept
from pabehav.simulators.two_port import LOADED_VERILOG_A, TwoPort, verilog_a_text

ROOM_C = 25.0
_RISE_NODE = re.compile(r"(?P<path>.+[.:])probe_rise(?P<index>\d+)")


@dataclass(frozen=True)
class Placement:
    path: str  # what the simulator puts before the names within this instance
    index: int  # of the two-port that is placed
    trise_c: float


@dataclass(frozen=True)
class Surroundings:
    probed: TwoPort
    placements: tuple[Placement, ...]

    @classmethod
    def of(cls, netlist: TwoPort, inner: Sequence[TwoPort]) -> Self:
        """Each of `inner` has the pins input, output and reference, and the parameter `trise`."""
        text = netlist.netlist
        for index, part in enumerate(inner):
            text = _with_probe(text, part, index)
        probed = replace(netlist, netlist=text)
        run = run_bench([probed], "surroundings", ROOM_C, paths=[])
        nodes = run.results.get("nodes", run.results["bias"])
        found = [(_RISE_NODE.fullmatch(node), volts) for node, volts in nodes.items()]
        return cls(probed, tuple(Placement(m["path"], int(m["index"]), float(volts[0])) for m, volts in found if m))

    def s(self, temp_c: float, freq_hz: Array) -> Array:
        """(frequencies, ports, ports): the netlist's input and output, then those of each placement."""
        paths = [placement.path for placement in self.placements]
        run = run_bench(
            [self.probed], "surroundings", temp_c, paths=paths, freq_hz=freq_hz, sweeps=linear_sweeps(freq_hz)
        )
        nodes = ["bench_in", "bench_out", *(f"{path}probe_port{port}" for path in paths for port in (1, 2))]
        # A source of 2 V sends a wave of 1 V, so each port's voltage less that wave is an S-parameter.
        volts = [[swept(run, f"drive{drive}", node, freq_hz) for drive in range(len(nodes))] for node in nodes]
        return np.moveaxis(np.array(volts), -1, 0) - np.eye(len(nodes))


def _with_probe(text: str, part: TwoPort, index: int) -> str:
    def probe(name: str, settings: str = "") -> str:
        return render(f"probe.{part.simulator}", name=name, index=index, settings=settings)

    if part.module is None:
        return text.replace(part.netlist.strip(), probe(part.name))
    source = verilog_a_text(part.module)
    for path in map(Path, LOADED_VERILOG_A.findall(text)):
        if path.is_file() and verilog_a_text(path) == source:
            text = re.sub(rf'^[ \t]*load\s+"{re.escape(path.as_posix())}".*', "", text, flags=re.M)
    # Each model of the module becomes a subcircuit, with the model's own trise as its default.
    model = rf"^[ \t]*model\s+(\w+)\s+{re.escape(part.name)}\b[ \t]*(?:\(((?s:.*?))\)[ \t]*(?://.*)?$|(.*))"
    return re.sub(model, lambda m: probe(m[1], re.sub(r"//.*", "", m[2] or m[3] or "")), text, flags=re.M | re.I)
