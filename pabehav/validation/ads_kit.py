"""Works out what a wrapper of the ADS kit does between 50 ohm ports.

That shows whether its arithmetic, wiring and file names are right. Whether ADS takes its syntax, only ADS can show.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from pabehav.dataset import Array
from pabehav.errors import InputError
from pabehav.metrics import KELVIN_AT_0C, db
from pabehav.surrogates import Model
from pabehav.validation import ads_parts
from pabehav.validation.ads_data import DataFiles
from pabehav.validation.ads_expressions import CONSTANTS, NetlistError, Value, evaluate
from pabehav.validation.ads_netlist import Instance, Subcircuit, read_netlist, refuse
from pabehav.validation.ads_parts import GROUND, LIBRARIES, PARTS, Element, Placed

Result = TypeVar("Result")

SMALL_SIGNAL_DBM = -200.0
DRIVE_PASSES = 3  # the second is exact where all that stands before the amplifier is matched
LEAK = 1e-12  # from each node to ground, in units of 1/50 siemens, so that a loose node has a voltage
MOST_ELEMENTS = 20


def wrappers_path(name: str) -> str:
    """Within the kit."""
    return f"circuit/models/{name}.net"


@dataclass(frozen=True)
class WrapperResponse:
    s: Array  # (points, 2, 2)
    noise: Array | None  # of the one element that has noise parameters, as in `Element.noise`
    out_of_range_c: Array | None  # the size of the wrapper's variable out_of_range, if it has one
    bias_out_of_range: Array | None  # likewise


class Kit:
    def __init__(self, folder: Path, name: str, model: Model, files: DataFiles | None = None) -> None:
        self.name, self.model = name, model
        self.title = f"{folder.name}/{wrappers_path(name)}"
        self.netlist = read_netlist(folder / wrappers_path(name), self.title)
        self.files = files or DataFiles(folder)

    def run(
        self, cell: str, temp_c: ArrayLike, freq_hz: ArrayLike, drive_dbm: ArrayLike = SMALL_SIGNAL_DBM, **given: Value
    ) -> WrapperResponse:
        """At the simulator's `temp_c` and `freq_hz`, with the parameters `given` and the third pin grounded."""
        subcircuit = self.netlist.subcircuits.get(cell)
        if subcircuit is None or len(subcircuit.pins) != 3 or not set(given) <= subcircuit.parameters:
            raise InputError(f"{self.title} must define {cell} with three pins{''.join(f', {n}' for n in given)}.")
        temp, freq, drive, *_ = np.broadcast_arrays(np.ravel(temp_c), freq_hz, drive_dbm, *given.values())
        simulator = CONSTANTS | {"temp": temp * 1.0, "tempkelvin": temp + KELVIN_AT_0C, "freq": freq * 1.0}
        scope = _Scope(self, subcircuit, given, _Scope(self, self.netlist.top, simulator))
        try:
            with np.errstate(all="ignore"):  # a value that is not finite is refused where a part takes it
                elements = list(scope.elements(["in", "out", GROUND], cell))
                s = _terminated(elements, drive)
        except RecursionError:
            raise InputError(f"{self.title}: {cell} has a variable or subcircuit that is defined by itself.") from None
        except np.linalg.LinAlgError:
            raise InputError(f"{self.title}: the circuit of {cell} has no solution. Check its nodes.") from None
        outside_c, outside_bias = (
            replace(flag, text=f"abs({name})").value(scope) if (flag := subcircuit.equations.get(name)) else None
            for name in ("out_of_range", "bias_out_of_range")
        )
        noises = [element.noise for element in elements if element.noise is not None]
        return WrapperResponse(s, noises[0] if len(noises) == 1 else None, outside_c, outside_bias)


@dataclass
class _Scope:
    """One placed subcircuit. It sees the variables of those around it, and its equations may stand in any order."""

    kit: Kit
    subcircuit: Subcircuit
    values: dict[str, Value]
    outer: "_Scope | None" = None
    lookups: dict[str, Callable[[str], Array]] = field(default_factory=dict)  # by the label of the DAC

    def variable(self, name: str) -> Value:
        if name not in self.values and (equation := self.subcircuit.equations.get(name)):
            self.values[name] = equation.value(self)
        if name in self.values:
            return self.values[name]
        if self.outer is None:
            raise NetlistError(f"{name} is not defined")
        return self.outer.variable(name)

    def column(self, dac: str, title: str) -> Value:
        return self._lookup(dac)(title)

    def elements(self, nodes: list[str], path: str) -> Iterator[Element]:
        """With its pins on `nodes`. Its other nodes are named after `path`, which sets them apart from all others."""
        refuse(self.subcircuit.unknown)
        for equation in self.subcircuit.equations.values():  # ADS stops at a faulty one, even if nothing uses it
            equation.value(self)
        outside = dict(zip(self.subcircuit.pins, nodes, strict=True)) | {GROUND: GROUND}
        count = 0
        for label, instance in self.subcircuit.instances.items():
            with instance.statement.blamed():
                own_nodes = [outside.get(node, f"{path}.{node}") for node in instance.nodes]
                elements = self._placed(label, instance, own_nodes, f"{path}.{label}")
                if (count := count + len(elements)) > MOST_ELEMENTS:
                    raise NetlistError(f"pabehav works through at most {MOST_ELEMENTS} parts in a wrapper")
            yield from elements

    def _placed(self, label: str, instance: Instance, nodes: list[str], path: str) -> list[Element]:
        kit, kind = self.kit, instance.kind
        if kind == "DAC":
            self._lookup(label)
            return []
        if inner := kit.netlist.subcircuits.get(kind):
            if len(nodes) != len(inner.pins) or not set(instance.settings) <= inner.parameters:
                raise NetlistError(f"these are not the pins and parameters that {kind} is defined with")
            return list(_Scope(kit, inner, self._settings(instance), self).elements(nodes, path))
        if kind == kit.name:
            if f"{kind}.va" not in kit.netlist.modules:
                raise NetlistError(f'{kind} needs the line #load "veriloga", "{kind}.va"')
            return [self._built(instance, nodes, lambda part: ads_parts.module(part, kit.model, self.variable("temp")))]
        if kind not in PARTS:
            raise NetlistError(f"pabehav cannot work through the part {kind}. It knows DAC, {', '.join(PARTS)}")
        return [self._built(instance, nodes, PARTS[kind])]

    def _lookup(self, label: str) -> Callable[[str], Array]:
        instance = self.subcircuit.instances.get(label)
        if instance is None or instance.kind != "DAC":
            raise NetlistError(f"there is no DAC called {label!a}")
        if label not in self.lookups:
            with instance.statement.blamed():
                self.lookups[label] = self._built(instance, instance.nodes, ads_parts.data_access)
        return self.lookups[label]

    def _settings(self, instance: Instance) -> dict[str, Value]:
        return {setting: evaluate(text, self) for setting, text in instance.settings.items()}

    def _built(self, instance: Instance, nodes: list[str], build: Callable[[Placed], Result]) -> Result:
        kind = instance.kind
        if kind in LIBRARIES and (LIBRARIES[kind], kind) not in self.kit.netlist.library_parts:
            raise NetlistError(f'{kind} needs the line #uselib "{LIBRARIES[kind]}" , "{kind}"')
        part = Placed(nodes, self._settings(instance), self.variable("freq"), self.kit.files)
        built = build(part)
        if unknown := part.settings.keys() - {"Temp"}:  # which selects no data, and only sets thermal noise
            raise NetlistError(f"pabehav cannot work through the setting {min(unknown)} of {kind}")
        return built


def _terminated(elements: list[Element], drive_dbm: Array) -> Array:
    """S between the nodes `in` and `out`, shape (points, 2, 2), with `drive_dbm` available at `in`.

    Nodal analysis, with currents in units of volts/50 ohm. v holds the node voltages, i the currents into the elements'
    ports, and A (nodes, ports) is +1 and -1 at each port's two nodes. The waves at those ports are (A'v +- i)/2, so

        G v + A i = 2 a                   at each node; G is 1 at `in` and `out`, where the waves a come in
        (1 - S) A'v - (1 + S) i = 0       at each port

    S depends on each element's incident wave, so the system is solved again with the waves of the pass before.
    """
    ports = [port for element in elements for port in element.ports]
    nodes = [
        node for node in dict.fromkeys(["in", "out", *(node for port in ports for node in port)]) if node != GROUND
    ]
    incidence = np.array([[(node == plus) - (node == minus) for plus, minus in ports] for node in nodes], float)
    count, unit = len(nodes), np.eye(len(ports))
    system = np.zeros((len(drive_dbm), count + len(ports), count + len(ports)), complex)
    system[:, :count, :count] = np.diag([1.0, 1.0, *[LEAK] * (count - 2)])
    system[:, :count, count:] = incidence
    sources = 2 * np.eye(count + len(ports), 2)

    incident_dbm = np.repeat(drive_dbm[:, None], len(ports), axis=1)
    s = np.zeros((len(drive_dbm), len(ports), len(ports)), complex)
    for _ in range(DRIVE_PASSES if (drive_dbm > SMALL_SIGNAL_DBM).any() else 1):
        first = 0
        for element in elements:
            own = slice(first, first + len(element.ports))
            s[:, own, own], first = element.s(incident_dbm[:, first]), own.stop
        system[:, count:, :count], system[:, count:, count:] = (unit - s) @ incidence.T, -(unit + s)
        solved = np.linalg.solve(system, sources)
        volts, currents = solved[:, :count, 0], solved[:, count:, 0]
        incident_dbm = drive_dbm[:, None] + db((volts @ incidence + currents) / 2)
    return solved[:, :2] - np.eye(2)
