"""Transistor-level amplifiers of our own, whose true answer is known at every temperature. They need VACASK.

Their power sweeps and waveforms take minutes, so they are stored; `python -m tests.amplifiers` makes them again.
"""

from tests.amplifiers.plain import CLASS_AB, FOLDER, RTH_C_PER_W, SELF_HEATED, TAU_S, TWO_STAGE, Amplifier
from tests.amplifiers.supplied import CLASS_AB_SUPPLY, SELF_HEATED_CW, SUPPLIED_SETS, TWO_STAGE_LOADS, TWO_STAGE_SUPPLY
from tests.amplifiers.waveforms import MULTISINES, PULSES

__all__ = [
    "CLASS_AB",
    "CLASS_AB_SUPPLY",
    "FOLDER",
    "MULTISINES",
    "PULSES",
    "RTH_C_PER_W",
    "SELF_HEATED",
    "SELF_HEATED_CW",
    "SUPPLIED_SETS",
    "TAU_S",
    "TWO_STAGE",
    "TWO_STAGE_LOADS",
    "TWO_STAGE_SUPPLY",
    "Amplifier",
]
