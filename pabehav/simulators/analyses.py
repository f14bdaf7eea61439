"""What `measure` can be asked for. Source and load are 50 ohm."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class Analysis:
    """`parameters` are set on every part, in place of its own of the same name: `parameters={"trise": 20}`."""

    parameters: Mapping[str, float] = field(default_factory=dict, kw_only=True)


@dataclass(frozen=True, eq=False)
class OverGrid(Analysis):
    freq_hz: ArrayLike
    temps_c: ArrayLike


@dataclass(frozen=True, eq=False)
class AtPoints(Analysis):
    temp_c: ArrayLike
    freq_hz: ArrayLike
    pin_dbm: ArrayLike


@dataclass(frozen=True, eq=False)
class SmallSignal(OverGrid):
    """All four S-parameters at every frequency and temperature, into `Dataset.sparams`, sorted and without repeats."""


@dataclass(frozen=True, eq=False)
class Noise(OverGrid):
    """Noise parameters at every frequency above 0 Hz and temperature, into `Dataset.noise`, likewise sorted."""


@dataclass(frozen=True, eq=False)
class Drive(AtPoints):
    """Pout, phase and large-signal S11 under one tone, into `Dataset.sweep`.

    The three arrays broadcast to a list of points, and the result has one row for each, in the same order.
    VACASK balances `harmonics` harmonics; without that number, and in ngspice, a transient runs until it has settled,
    and for at least `settle_s`. A bias network far slower than the run would pass for settled: `find_slow_modes` looks
    for one first, and solves for its steady state.
    """

    settle_s: float = 0.0
    harmonics: int | None = 11
    steps_per_period: int = 64
    find_slow_modes: bool = False


@dataclass(frozen=True, eq=False)
class TwoTones(AtPoints):
    """Pout and IM3 under two tones of `pin_dbm` each, either side of `freq_hz`, into `Dataset.two_tone`.

    Points and settling are as in `Drive`.
    """

    spacing_hz: float | None = 20e6  # None: a hundredth of each frequency
    settle_s: float = 0.0
    steps_per_period: int = 64


@dataclass(frozen=True, eq=False)
class Baseband(AtPoints):
    """Pout and phase of a Verilog-A module (i_in, q_in, i_out, q_out, ref), into `Dataset.sweep`.

    Points are as in `Drive`; each frequency is given to the module as its `carrier`.
    """
