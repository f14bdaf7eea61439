"""The two-port under test: a chain of parts, or the user's netlist with exports inside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pabehav import limits
from pabehav.errors import InputError, SimulatorMissingError
from pabehav.exports.manifest import Manifest
from pabehav.simulators import Simulator, TwoPort, is_installed
from pabehav.simulators.programs import HOW_TO_GET, require
from pabehav.verification.parts import CIRCUIT_KINDS, Export, Part, is_export, load_part

MAX_PARTS = 20


@dataclass(frozen=True, eq=False)
class Design:
    parts: tuple[Part, ...]
    simulator: Simulator
    netlist: TwoPort | None = None

    @property
    def exports(self) -> list[Export]:
        return [part for part in self.parts if isinstance(part, Export)]

    @property
    def alone(self) -> Export | None:
        """The export, if the design is nothing more. Only then is there a measured value to compare with."""
        return self.exports[0] if len(self.parts) == 1 and self.netlist is None else None

    def two_ports(self, temp_c: float, freq_hz: float) -> list[TwoPort]:
        """What a power sweep at these conditions simulates, in cascade."""
        if self.netlist:
            return [self.netlist]
        return [
            part.two_port()
            if isinstance(part, Export)
            else part.two_port_at(self.simulator, temp_c, freq_hz, name=f"table{index}")
            for index, part in enumerate(self.parts)
        ]


def load_design(
    paths: Sequence[Path],
    trise_c: Sequence[float],
    simulator: Simulator | None,
    netlist: Path | None,
    subckt: str | None,
) -> Design:
    manifests = {path: Manifest.load(path) for path in paths if is_export(path)}
    limits.check(len(paths), MAX_PARTS, "The number of parts", "Verify a shorter chain.")
    if not manifests:
        raise InputError(
            f"There is no manifest.json in {', '.join(map(str, paths))}. Name a folder that `pabehav export -o` wrote; "
            "a netlist of your own goes after --netlist."
        )
    if len(trise_c) not in (0, len(paths)):
        raise InputError(f"trise has {len(trise_c)} values for {len(paths)} parts. Give a list with one for each part.")
    if simulator not in (None, *CIRCUIT_KINDS):
        raise InputError(f"{simulator!r} is not a simulator. Choose from: {', '.join(CIRCUIT_KINDS)}.")
    own = None
    if netlist:
        if trise_c or len(manifests) < len(set(paths)):
            raise InputError(
                f"With {netlist}, name only the exports that it uses, and set trise in the netlist itself."
            )
        modules = [
            path.absolute() / name for path, manifest in manifests.items() for name in manifest.paths("veriloga")
        ]
        own = TwoPort.from_file(netlist, subckt, modules=modules)
        if simulator not in (None, own.simulator):
            raise InputError(f"{netlist} is written for {own.simulator}, not {simulator}.")
    simulator = own.simulator if own else simulator or _simulator_for(list(manifests.values()))
    require(simulator)
    rises_c = trise_c or [0.0] * len(paths)
    design = Design(tuple(load_part(*pair, simulator) for pair in zip(paths, rises_c, strict=True)), simulator, own)
    for export in design.exports:
        if own and not own.includes(export.circuit):
            raise InputError(f"{netlist} does not use the export in {export.label}. Include it, and place it.")
    return design


def _simulator_for(manifests: Sequence[Manifest]) -> Simulator:
    """VACASK if it can be, since harmonic balance is quicker than transient."""
    able = [name for name, kind in CIRCUIT_KINDS.items() if all(manifest.paths(kind) for manifest in manifests)]
    if not able:
        raise InputError("There is no circuit to simulate. Export every part with --format veriloga, or with spice.")
    for name in able:
        if is_installed(name):
            return name
    raise SimulatorMissingError(
        f"Nothing was verified: no simulator was found. {' Or: '.join(HOW_TO_GET[n] for n in able)}"
    )
