import numpy as np

import pabehav
from pabehav.circuit import synthesize
from pabehav.simulators import TwoPort, run_deck
from tests.netlist_texts import spice_text, veriloga_text


def circuit_of(data, **training):
    return synthesize(pabehav.fit(data, **training))


def written(circuit, simulator, folder, supply_pin=False):
    name, text = ("pa.lib", spice_text) if simulator == "ngspice" else ("pa.va", veriloga_text)
    (folder / name).write_text(text(circuit.dc_primitives if supply_pin else circuit.primitives))
    return folder / name


def two_port(circuit, simulator, folder, supply_pin=False):
    return TwoPort.from_file(written(circuit, simulator, folder, supply_pin))


def ring_down(circuit, folder, elements, top_hz, periods=1500):
    return ring_down_of_file(written(circuit, "ngspice", folder), elements, top_hz, periods)


def ring_down_of_file(library, elements, top_hz, periods):
    """Kick the node `out` with a short pulse; the swing at the end over the largest swing."""
    step_s, stop_s = 1 / (12 * top_hz), periods / top_hz
    deck = f"""ring down
.include "{library.as_posix()}"
ikick 0 out pwl(0 0 {2 * step_s} 1e-3 {4 * step_s} -1e-3 {6 * step_s} 0)
{elements}
.control
save out
tran {step_s} {stop_s} 0 {step_s}
write ring.raw out
quit
.endc
.end
"""
    result = run_deck("ngspice", deck)["ring"]
    assert result["time"][-1] > 0.99 * stop_s
    return np.ptp(result["out"][result["time"] > 0.9 * stop_s]) / np.ptp(result["out"])
