"""One transient under periodic drive, and the tones in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline

from pabehav.dataset import Array
from pabehav.simulators.running import PORTS, Vectors, run_bench
from pabehav.simulators.two_port import TwoPort

SETTLED = 5e-4  # the change of a tone, relative to itself, over the second half of the settling time
SETTLED_IM3 = 1e-2
MARGIN_STEPS = 4  # kept either side of what is read, for the splines


@dataclass(frozen=True, eq=False)
class DriveRun:
    """Parts in cascade at one temperature and frequency, and the drives to run them at."""

    parts: Sequence[TwoPort]
    temp_c: float
    freq_hz: float
    pin_dbm: Array  # ascending


@dataclass(frozen=True, eq=False)
class Transient:
    """A run that is read twice, over one beat each time: after half of its settling periods, and after all."""

    curve: DriveRun
    tones: list[int]  # as multiples of the beat frequency
    products: list[int]
    periods: float
    steps: int  # a period

    @cached_property
    def period_s(self) -> float:
        """The trapezoidal rule makes a circuit see a slightly higher frequency; a lower one cancels that."""
        return np.tan(np.pi / self.steps) / (np.pi / self.steps) / self.curve.freq_hz

    @cached_property
    def beat_s(self) -> float:
        return float(np.mean(self.tones)) * self.period_s

    @cached_property
    def readings_s(self) -> Array:
        return np.array([self.periods // 2, self.periods // 1]) * self.period_s

    def run(self, wave: float, initial: Mapping[str, float] | None = None) -> Vectors:
        """The ports' waveforms from the operating point on, or every unknown's from `initial` on.

        Empty if the simulator gave up.
        """
        step_s = self.period_s / self.steps
        start_s = self.readings_s[0] - MARGIN_STEPS * step_s
        stop_s = self.readings_s[1] + self.beat_s + MARGIN_STEPS * step_s
        drive = {"volts": 2 * wave, "tones_hz": np.array(self.tones) / self.beat_s, "initial": initial or {}}
        run = run_bench(self.curve.parts, "transient", self.curve.temp_c, times_s=(step_s, start_s, stop_s), **drive)
        vectors = run.results.get("transient", {})
        finished = vectors and vectors["time"].size and vectors["time"][-1] > stop_s - step_s
        return vectors if finished and all(np.isfinite(vector).all() for vector in vectors.values()) else {}

    def lines(self, waveforms: Vectors) -> Array:
        """Phasors of the tones and products against a sine: (readings, ports, lines)."""
        samples = round(float(np.mean(self.tones)) * self.steps)
        time_s, rows = np.unique(waveforms["time"], return_index=True)
        spline = CubicSpline(time_s / self.beat_s, [waveforms[port][rows] for port in PORTS], axis=1)
        turns = self.readings_s[:, None] / self.beat_s + np.arange(samples) / samples
        # A bias that still creeps would leak into every line, long after it has ceased to matter.
        creep = (spline(turns[:, :1] + 1) - spline(turns[:, :1])) * np.arange(samples) / samples
        fourier = 2j / samples * np.exp(-2j * np.pi * turns[..., None] * (self.tones + self.products))
        return np.einsum("psn,snl->spl", spline(turns) - creep, fourier)

    def values(self, waveforms: Vectors, names: Sequence[str]) -> Array:
        """At the start of each reading: (readings, names)."""
        time_s, rows = np.unique(waveforms["time"], return_index=True)
        values = []
        for reading_s in self.readings_s:
            after = np.searchsorted(time_s, reading_s)
            near = slice(max(after - MARGIN_STEPS, 0), after + MARGIN_STEPS)
            table = [waveforms[name][rows[near]] for name in names]
            values.append(CubicSpline((time_s[near] - reading_s) / self.period_s, table, axis=1)(0))
        return np.array(values)

    def is_negligible(self, change: Array, lines: Array) -> bool:
        """Whether lines over the incident wave, (ports, lines), count as settled if they move by `change`."""
        tolerance = np.array([SETTLED] * len(self.tones) + [SETTLED_IM3] * len(self.products))
        allowed = tolerance * abs(lines) + 1e-6 * abs(lines[:, :1]) + [[SETTLED], [0]]
        return bool((abs(change) < allowed).all())
