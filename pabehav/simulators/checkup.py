"""Tries each simulator on a circuit whose answer is known."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np

from pabehav.errors import SimulationError
from pabehav.simulators.analyses import SmallSignal
from pabehav.simulators.measuring import measure
from pabehav.simulators.programs import Simulator, locate
from pabehav.simulators.two_port import TwoPort


def check_simulator(simulator: Simulator) -> tuple[Literal["works", "broken", "not found"], list[str]]:
    """Its state, and lines that say where it is or what to do."""
    program = locate(simulator.name)
    if program is None:
        return "not found", [simulator.how_to_get]
    name, text = simulator.series_resistor
    try:
        with TemporaryDirectory(prefix="pabehav-") as folder:
            Path(folder, name).write_text(text, encoding="ascii")
            (block,) = measure(TwoPort.from_file(Path(folder, name)), SmallSignal(1e9, 25)).sparams
        if not np.allclose(block.s, 0.5):  # of 100 ohm in series, every S-parameter is one half
            raise SimulationError("It gave the wrong S-parameters for a resistor.")
    except (SimulationError, OSError) as error:
        return "broken", [program, *str(error).splitlines(), simulator.how_to_get]
    return "works", [program]
