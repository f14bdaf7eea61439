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
from pabehav.verification.parts import Export

SEARCH_STEPS_DB = np.array([-1.0, 0.0, 1.0])
SEARCH_ROUNDS = 60
STEPS_PER_PERIOD = 32  # exports are smooth: twice as many move the output by under 0.01 dB
BELOW_TOP_DB = np.array([9.0, 6.0, 3.5, 1.0, 0.0])  # where the highest output is looked for
BELOW_DRIVE_DB = np.array([9.0, 6.0, 3.0, 0.0])  # likewise the largest shift of phase
TWO_TONE_PEAK_DB = 6.0
PAST_THE_DATA_DB = 0.5  # of compression, to allow for the circuit's own error


@dataclass(frozen=True, eq=False)
class Curve:
    design: Design
    temp_c: float
    freq_hz: float
    _gains: dict[float, complex] = field(default_factory=dict)  # by drive, so that limits share their runs

    def p1db_dbm(self) -> float:
        estimate_dbm, deepest_db = self._reach(1.0)
        if deepest_db < 1:
            raise InputError(f"{self._place} the data ends at {deepest_db:.1f} dB of compression. Sweep further.")
        return self._drive_for(1.0, estimate_dbm) + float(metrics.db(self._small_signal)) - 1

    def psat_dbm(self) -> tuple[float, bool]:
        """The highest output as far as the data reaches, and whether the output has stopped rising there."""
        top_dbm, deepest_db = self._reach(np.inf)
        pins_dbm = (top_dbm if self.design.alone else self._drive_for(deepest_db, top_dbm)) - BELOW_TOP_DB
        pouts_dbm = pins_dbm + metrics.db(self.gains(pins_dbm))
        slope = (pouts_dbm[-1] - pouts_dbm[-2]) / (pins_dbm[-1] - pins_dbm[-2])
        return float(pouts_dbm.max()), bool(slope <= metrics.SATURATED_SLOPE)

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

    def check_drive(self, pin_dbm: float) -> None:
        """Past its data a model only assumes that the output saturates."""
        top_dbm, deepest_db = self._reach(np.inf)
        if pin_dbm <= top_dbm + 0.05 and self.design.netlist is None:
            return
        if self.design.alone or self.compression_db([pin_dbm])[0] > deepest_db + PAST_THE_DATA_DB:
            raise InputError(
                f"{self._place} a drive of {pin_dbm:g} dBm is past the power data, which ends near {top_dbm:.1f} dBm "
                f"in, {deepest_db:.1f} dB compressed. Lower pin_dbm; two tones peak 6 dB over it."
            )

    def gains(self, pins_dbm: Sequence[float] | Array) -> Array:
        missing = sorted(set(pins_dbm) - set(self._gains))
        drive = Drive(self.temp_c, self.freq_hz, missing, steps_per_period=STEPS_PER_PERIOD)
        if missing and (sweep := measure(self._two_ports, drive).sweep):
            self._gains.update(zip(missing, metrics.from_db(sweep.gain_db, sweep.phase_deg), strict=True))  # type: ignore[arg-type]
        return np.array([self._gains[pin_dbm] for pin_dbm in pins_dbm])

    def compression_db(self, pins_dbm: Sequence[float] | Array) -> Array:
        return metrics.db(self._small_signal / self.gains(pins_dbm))

    @property
    def _place(self) -> str:
        return f"at {self.temp_c:g} C and {format_freq(self.freq_hz)}"

    @cached_property
    def _two_ports(self) -> list[TwoPort]:
        return self.design.two_ports(self.temp_c, self.freq_hz)

    @cached_property
    def _small_signal(self) -> complex:
        return measure(self._two_ports, SmallSignal(self.freq_hz, self.temp_c)).sparams[0].s[0, 1, 0]

    def _drive_for(self, target_db: float, estimate_dbm: float) -> float:
        """Walks from the estimate until the compression is bracketed."""
        for _ in range(SEARCH_ROUNDS):
            pins_dbm = round(estimate_dbm) + SEARCH_STEPS_DB
            excess_db = self.compression_db(pins_dbm) - target_db
            if excess_db[0] <= 0 <= excess_db[-1]:
                return float(CubicSpline(pins_dbm, excess_db).solve(extrapolate=False)[0])
            estimate_dbm = pins_dbm[0] - 1 if excess_db[0] > 0 else pins_dbm[-1] + 1
        raise InputError(f"{self._place} no drive compresses the design by {target_db:.1f} dB.")

    def _reach(self, target_db: float) -> tuple[float, float]:
        """From the models, leaving out mismatch: about the drive that compresses a part by `target_db` or takes it to
        the end of its data, and how deep the data goes of the part that gets to its end first."""
        gain_db, estimates, ends = 0.0, [], []
        for part in self.design.parts:
            if not isinstance(part, Export):
                gain_db += float(metrics.db(part.s(np.array([self.temp_c]), np.array([self.freq_hz]))[0, 0, 1, 0]))
                continue
            model, conditions = part.model, (self.freq_hz, self.temp_c + part.trise_c)
            own_db = float(metrics.db(model.s(*conditions)[1, 0]))
            if not model.linear_only:
                pins_dbm = model.top_pin_dbm(*conditions) + np.linspace(-40, 0, 81)
                compression_db = own_db - metrics.db(model.s(*conditions, pins_dbm)[:, 1, 0])
                estimates.append(min(pins_dbm[compression_db >= target_db], default=pins_dbm[-1]) - gain_db)
                ends.append((pins_dbm[-1] - gain_db, float(compression_db[-1])))
            gain_db += own_db
        return float(min(estimates)), min(ends)[1]
