"""Tries each simulator on a circuit whose answer is known."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np

from pabehav.errors import SimulationError
from pabehav.simulators.analyses import SmallSignal
from pabehav.simulators.measuring import measure
from pabehav.simulators.programs import HOW_TO_GET, TITLES, Simulator, locate
from pabehav.simulators.two_port import TwoPort

_PURPOSES = {"vacask": "Verilog-A and harmonic balance", "ngspice": "SPICE subcircuits"}
# 100 ohm in series, for which every S-parameter is one half. For VACASK it tries the Verilog-A compiler too.
_SERIES_RESISTOR = {
    "ngspice": ("series.cir", ".subckt series a b\nr1 a b 100\n.ends\n"),
    "vacask": (
        "series.va",
        '`include "disciplines.vams"\nmodule series(a, b);\ninout a, b; electrical a, b; parameter real r = 100;\n'
        "analog I(a, b) <+ V(a, b) / r;\nendmodule\n",
    ),
}


@dataclass(frozen=True)
class Checkup:
    title: str
    purpose: str
    state: Literal["works", "broken", "not found"]
    details: tuple[str, ...]


def check_simulators() -> list[Checkup]:
    return [_check(simulator) for simulator in TITLES]


def _check(simulator: Simulator) -> Checkup:
    title, purpose, program = TITLES[simulator], _PURPOSES[simulator], locate(simulator)
    if program is None:
        return Checkup(title, purpose, "not found", (HOW_TO_GET[simulator],))
    try:
        _try(simulator)
    except (SimulationError, OSError) as error:
        return Checkup(title, purpose, "broken", (program, *str(error).splitlines(), HOW_TO_GET[simulator]))
    return Checkup(title, purpose, "works", (program,))


def _try(simulator: Simulator) -> None:
    name, text = _SERIES_RESISTOR[simulator]
    with TemporaryDirectory(prefix="pabehav-") as folder:
        Path(folder, name).write_text(text, encoding="ascii")
        (block,) = measure(TwoPort.from_file(Path(folder, name)), SmallSignal(1e9, 25)).sparams
    if not np.allclose(block.s, 0.5):
        raise SimulationError("It gave the wrong S-parameters for a resistor.")
