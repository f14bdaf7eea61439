"""Drives a design at one temperature and frequency, to just the points that a figure needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline

from pabehav import metrics
from pabehav.dataset import Array
from pabehav.errors import InputError
from pabehav.simulators import Drive, SmallSignal, TwoPort, TwoTones, measure
from pabehav.units import format_freq
from pabehav.verification.design import Design
from pabehav.verification.envelope import BELOW_DRIVE_DB, BELOW_TOP_DB

SEARCH_STEPS_DB = np.array([-1.0, 0.0, 1.0])
SEARCH_ROUNDS = 60
STEPS_PER_PERIOD = 32  # exports are smooth: twice as many move the output by under 0.01 dB


@dataclass(frozen=True, eq=False)
class DrivenDesign:
    design: Design
    temp_c: float
    freq_hz: float
    _gains: dict[float, complex] = field(default_factory=dict)  # by drive, so that limits share their runs

    def p1db_dbm(self, estimate_dbm: float) -> float:
        """Walks from the estimated drive until the compression is bracketed."""
        for _ in range(SEARCH_ROUNDS):
            pins_dbm = round(estimate_dbm) + SEARCH_STEPS_DB
            excess_db = metrics.db(self._small_signal / self.gains(pins_dbm)) - 1
            if excess_db[0] <= 0 <= excess_db[-1]:
                pin_dbm = CubicSpline(pins_dbm, excess_db).solve(extrapolate=False)[0]
                return float(pin_dbm + metrics.db(self._small_signal) - 1)
            estimate_dbm = pins_dbm[0] - 1 if excess_db[0] > 0 else pins_dbm[-1] + 1
        raise InputError(f"at {self.temp_c:g} C and {format_freq(self.freq_hz)} no drive compresses it by 1 dB.")

    def psat_dbm(self, top_dbm: float) -> float:
        """The highest output up to the drive at which the data ends."""
        pins_dbm = round(top_dbm, 2) - BELOW_TOP_DB
        return float((pins_dbm + metrics.db(self.gains(pins_dbm))).max())

    def still_rises(self, top_dbm: float) -> bool:
        below_dbm, last_dbm = round(top_dbm, 2) - BELOW_TOP_DB[-2:]
        return self.pout_dbm(last_dbm) - self.pout_dbm(below_dbm) > metrics.SATURATED_SLOPE * (last_dbm - below_dbm)

    def pout_dbm(self, pin_dbm: float) -> float:
        return pin_dbm + float(metrics.db(self.gains([pin_dbm])[0]))

    def am_pm_deg(self, pin_dbm: float) -> float:
        """The largest shift of phase from small signal, up to this drive."""
        return float(abs(np.angle(self.gains(pin_dbm - BELOW_DRIVE_DB) / self._small_signal, deg=True)).max())

    def oip3_dbm(self, pin_dbm: float, spacing_hz: float | None) -> float:
        analysis = TwoTones(self.temp_c, self.freq_hz, pin_dbm, spacing_hz, steps_per_period=STEPS_PER_PERIOD)
        tones = measure(self._two_ports, analysis).two_tone
        assert tones
        return float(metrics.oip3_dbm(tones.pout_dbm, tones.im3_dbm)[0])

    def gains(self, pins_dbm: Sequence[float] | Array) -> Array:
        missing = sorted(set(pins_dbm) - set(self._gains))
        drive = Drive(self.temp_c, self.freq_hz, missing, steps_per_period=STEPS_PER_PERIOD)
        if missing and (sweep := measure(self._two_ports, drive).sweep):
            self._gains.update(zip(missing, metrics.complex_gain(sweep), strict=True))
        return np.array([self._gains[pin_dbm] for pin_dbm in pins_dbm])

    @cached_property
    def _two_ports(self) -> list[TwoPort]:
        return self.design.two_ports(self.temp_c, self.freq_hz)

    @cached_property
    def _small_signal(self) -> complex:
        return measure(self._two_ports, SmallSignal(self.freq_hz, self.temp_c)).sparams[0].s[0, 1, 0]
