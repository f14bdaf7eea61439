"""One `measure(two_port, analysis)`, in ngspice or VACASK, and `play` for a waveform."""

from pabehav.simulators.analyses import Analysis, Baseband, Drive, Noise, Playback, SmallSignal, TwoTones
from pabehav.simulators.large_signal import ConvergenceError
from pabehav.simulators.measuring import measure
from pabehav.simulators.playing import play
from pabehav.simulators.programs import is_installed
from pabehav.simulators.running import run_deck
from pabehav.simulators.supplies import supplied
from pabehav.simulators.two_port import TwoPort

__all__ = [
    "Analysis",
    "Baseband",
    "ConvergenceError",
    "Drive",
    "Noise",
    "Playback",
    "SmallSignal",
    "TwoPort",
    "TwoTones",
    "is_installed",
    "measure",
    "play",
    "run_deck",
    "supplied",
]
