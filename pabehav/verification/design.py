"""The two-port under test: a chain of parts, or the user's netlist with exports inside it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pabehav import limits
from pabehav.dataset import Array
from pabehav.errors import InputError, SimulatorMissingError
from pabehav.exports.manifest import Manifest
from pabehav.simulators import TwoPort, is_installed
from pabehav.simulators.equivalent import equivalent
from pabehav.simulators.programs import SIMULATORS, Simulator, require
from pabehav.simulators.running import in_parallel
from pabehav.simulators.surroundings import Surroundings
from pabehav.verification.network import chain_wiring
from pabehav.verification.parts import Export, Part, is_export, load_part

MAX_PARTS = 20
_EXPORTED_CIRCUIT = re.compile(r"\bt_edge\b.*\bout_of_range\b", re.S)  # signals that every written circuit has


@dataclass(frozen=True, eq=False)
class Design:
    parts: tuple[Part, ...]  # from input to output, or one for each export that the netlist places
    simulator: Simulator
    netlist: TwoPort | None = None
    surroundings: Surroundings | None = None  # of the exports in the netlist

    @property
    def exports(self) -> list[Export]:
        return [part for part in self.parts if isinstance(part, Export)]

    @property
    def alone(self) -> Export | None:
        """The export, if the design is nothing more. Only then is there a measured value to compare with."""
        return self.exports[0] if len(self.parts) == 1 and self.netlist is None else None

    def wiring(self, temps_c: Array, freq_hz: Array) -> Array:
        """(temperatures, frequencies, ports, ports): what joins the parts, as `network` takes it."""
        if surroundings := self.surroundings:
            return np.array(in_parallel(lambda at_c: surroundings.s(at_c, freq_hz), temps_c.tolist(), "The netlist"))
        wiring = chain_wiring(len(self.parts))
        return np.broadcast_to(wiring, (temps_c.size, freq_hz.size, *wiring.shape))

    def two_ports(self, temp_c: float, freq_hz: float) -> list[TwoPort]:
        """What a power sweep at these conditions simulates, in cascade."""
        if self.netlist:
            return [self.netlist]
        return [
            part.two_port()
            if isinstance(part, Export)
            else equivalent(
                self.simulator.name, f"table{index}", part.modelled_s(temp_c, np.array([freq_hz]))[0], freq_hz
            )
            for index, part in enumerate(self.parts)
        ]


def load_design(
    paths: Sequence[Path],
    trise_c: Sequence[float],
    simulator: str | None,
    netlist: Path | None,
    subckt: str | None,
) -> Design:
    """The parts in a chain, or the netlist that places them, for a simulator that is installed."""
    manifests = {path: Manifest.load(path) for path in paths if is_export(path)}
    limits.check(len(paths), MAX_PARTS, "The number of parts", "Verify a shorter chain.")
    if not manifests:
        raise InputError(
            f"There is no manifest.json in {', '.join(map(str, paths))}. Name a folder that `pabehav export -o` wrote; "
            "a netlist of your own goes after --netlist."
        )
    if len(trise_c) not in (0, len(paths)):
        raise InputError(f"trise has {len(trise_c)} values for {len(paths)} parts. Give a list with one for each part.")
    if simulator not in (None, *SIMULATORS):
        raise InputError(f"{simulator!r} is not a simulator. Choose from: {', '.join(SIMULATORS)}.")
    own = None
    if netlist:
        if trise_c or len(manifests) < len(set(paths)):
            raise InputError(
                f"With {netlist}, name only the exports that it uses, and set trise in the netlist itself."
            )
        _check_names_differ(netlist, manifests)
        modules = [
            path.absolute() / name for path, manifest in manifests.items() for name in manifest.paths("veriloga")
        ]
        own = TwoPort.from_file(netlist, subckt, modules=modules)
        if simulator not in (None, own.simulator):
            raise InputError(f"{netlist} is written for {own.simulator}, not {simulator}.")
    program = own.program if own else SIMULATORS[simulator] if simulator else _simulator_for(manifests.values())
    require(program.name)
    loaded = {path: load_part(path, program) for path in dict.fromkeys(paths)}
    if netlist and own:
        exports = {path.resolve(): part for path, part in loaded.items() if isinstance(part, Export)}
        return _placed(netlist, own, list(exports.values()))
    return Design(_with_rises([loaded[path] for path in paths], trise_c or [0.0] * len(paths)), program)


def _with_rises(parts: Sequence[Part], rises_c: Sequence[float]) -> tuple[Part, ...]:
    """A part that comes twice at one temperature stays one object, and so is simulated once."""
    pairs = list(zip(parts, rises_c, strict=True))
    warmed = {(part, rise_c): replace(part, trise_c=rise_c) for part, rise_c in pairs}
    return tuple(warmed[pair] for pair in pairs)


def _check_names_differ(netlist: Path, manifests: dict[Path, Manifest]) -> None:
    first: dict[str, Path] = {}
    for path, manifest in manifests.items():
        other = first.setdefault(manifest.name.lower(), path)
        if other.resolve() != path.resolve():
            raise InputError(
                f"{other} and {path} are both named {manifest.name}, so {netlist} would use one for both. "
                "Export one again with another --name."
            )


def _placed(path: Path, netlist: TwoPort, exports: Sequence[Export]) -> Design:
    """The netlist may set `trise` in any way that it likes, so the simulator is asked."""
    absent = [export for export in exports if not netlist.includes(export.circuit)]
    if not absent:
        surroundings = Surroundings.of(netlist, [export.two_port() for export in exports])
        rest = surroundings.probed
        if any(map(_EXPORTED_CIRCUIT.search, [rest.netlist, *rest.loaded_modules().values()])):
            raise InputError(
                f"{path} brings in an export that was not named. Name the folder of each, and give each its own "
                "--name: of two with one name, a simulator uses the first for both."
            )
        limits.check(len(surroundings.placements), MAX_PARTS, "The number of exports placed", "Verify a part of it.")
        placed = [exports[placement.index] for placement in surroundings.placements]
        absent = [export for export in exports if export not in placed]
    if absent:
        raise InputError(f"{path} does not use the export in {absent[0].label}. Include it, and place it.")
    rises_c = [round(placement.parameters["trise"], 9) for placement in surroundings.placements]
    return Design(_with_rises(placed, rises_c), netlist.program, netlist, surroundings)


def _simulator_for(manifests: Collection[Manifest]) -> Simulator:
    """The first that is installed, of those that every export has a circuit for."""
    able = [each for each in SIMULATORS.values() if all(manifest.paths(each.circuit_kind) for manifest in manifests)]
    if not able:
        raise InputError("There is no circuit to simulate. Export every part with --format veriloga, or with spice.")
    for simulator in able:
        if is_installed(simulator.name):
            return simulator
    raise SimulatorMissingError(
        f"Nothing was verified: no simulator was found. {' Or: '.join(simulator.how_to_get for simulator in able)}"
    )
