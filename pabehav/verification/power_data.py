"""What an export's power data and datasheet numbers say of one figure, and what they leave open."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pabehav import metrics
from pabehav.dataset import Array, PowerSweep
from pabehav.verification.envelope import BELOW_DRIVE_DB
from pabehav.verification.part_errors import gain_between_db
from pabehav.verification.parts import Export
from pabehav.verification.spec import Limit
from pabehav.verification.stated import KnownFigure, stated

KNEE_FIGURES = ("p1db_dbm", "psat_dbm", "oip3_dbm")
UNDER_TOP_DB = 6.0  # the drive at which a stage is compared when the limit's drive is not its own
# Datasheet numbers do not give the curve between them, and one that is left out is assumed from the others.
ASSUMED_CURVE_DB = 0.5
ASSUMED_NUMBER_DB = {"p1db_dbm": 5.0, "psat_dbm": 2.0}


@dataclass(frozen=True)
class CurveFigure:
    """The figure of one curve, at the export's own temperature."""

    temp_c: float
    freq_hz: float
    pin_dbm: float
    value: float


@dataclass(frozen=True, eq=False)
class PowerData:
    export: Export
    limit: Limit
    takes_the_drive: bool  # it is first in a chain, or alone

    @cached_property
    def references(self) -> list[CurveFigure]:
        """Of every curve that shows the figure: measured, or else made from the datasheet."""
        found = []
        for curve in self._curves:
            own_drive = self.takes_the_drive or not self.limit.figure.at_drive
            pin_dbm = self.limit.pin_dbm if own_drive else self._inner_drive_dbm
            value = _from_data(curve, self.limit.name, pin_dbm)
            found.append(CurveFigure(float(curve.temp_c[0]), float(curve.freq_hz[0]), pin_dbm, value))
        return [reference for reference in found if np.isfinite(reference.value)]

    @cached_property
    def known(self) -> KnownFigure:
        """The points at which the figure itself is measured or stated; failing that, those of what it follows from."""
        name = self.limit.name
        if (typical := stated(self.export, name)) and (name == "oip3_dbm" or not self.export.data.sweep):
            return typical
        if not self.export.data.sweep:
            return next(filter(None, (stated(self.export, other) for other in (*ASSUMED_NUMBER_DB, "oip3_dbm"))))
        if name == "oip3_dbm":  # it follows the knee
            rows = [(curve.temp_c[0], curve.freq_hz[0], metrics.p1db_dbm(curve)) for curve in self._curves]
        else:
            rows = [(reference.temp_c, reference.freq_hz, reference.value) for reference in self.references]
        # Where no curve gets as far as the figure, the curves still say where the stage was measured.
        rows = rows or [(curve.temp_c[0], curve.freq_hz[0], np.nan) for curve in self._curves]
        temp_c, freq_hz, values = np.transpose(rows)
        return KnownFigure(self.export, temp_c, freq_hz, values, typical=False)

    def measured(self) -> Array:
        """The figure among the limit's conditions, as measured or stated."""
        name = self.limit.name
        shows_it = stated(self.export, name) or (self.export.data.sweep and name != "oip3_dbm")
        return self.known.within(self.limit) if shows_it else np.empty(0)

    def knee_error_db(self, temps_c: Array, freq_hz: Array) -> Array:
        """(temperatures, frequencies): how far the whole curve can lie to either side, into 50 ohm.

        A bias that drifts bends the gain and the knee alike, so what is open of the one is open of the other.
        """
        return np.hypot(self._own_knee_error_db(temps_c, freq_hz), gain_between_db(self.export, temps_c, freq_hz))

    def _own_knee_error_db(self, temps_c: Array, freq_hz: Array) -> Array:
        if self.limit.name in KNEE_FIGURES:
            return self.known.error_db(temps_c, freq_hz)
        if self.export.data.sweep:
            return self.known.by_distance_db(temps_c, freq_hz)
        errors_db = [
            typical.error_db(temps_c, freq_hz)
            if (typical := stated(self.export, name))
            else self.known.error_db(temps_c, freq_hz) + assumed_db
            for name, assumed_db in ASSUMED_NUMBER_DB.items()
        ]
        return ASSUMED_CURVE_DB + np.max(errors_db, axis=0)

    def bend_error(self, temps_c: Array, freq_hz: Array) -> Array:
        """Of a figure that is no measure of the knee, between the measured curves; in the figure's own unit."""
        if self.limit.name in KNEE_FIGURES or not self.export.data.sweep:
            return np.zeros((temps_c.size, freq_hz.size))
        return self.known.by_bend(temps_c, freq_hz)

    @cached_property
    def _curves(self) -> list[PowerSweep]:
        sweep = self.export.data.sweep or self.export.completed.sweep
        assert sweep
        usable = np.isfinite(sweep.pout_dbm) & (sweep.freq_hz > 0)
        return list(sweep.take(usable).curves())

    @cached_property
    def _inner_drive_dbm(self) -> float:
        """Well into compression, and the same for all curves so that they can be compared."""
        return float(np.median([curve.pin_dbm[-1] for curve in self._curves])) - UNDER_TOP_DB


def _from_data(curve: PowerSweep, name: str, pin_dbm: float) -> float:
    match name:
        case "p1db_dbm":
            return metrics.p1db_dbm(curve)
        case "psat_dbm":
            return float(curve.pout_dbm.max())
        case "pout_dbm":
            return pin_dbm + float(np.interp(pin_dbm, curve.pin_dbm, curve.gain_db, right=np.nan))
        case "am_pm_deg" if curve.phase_deg is not None:
            shifts_deg = metrics.am_pm_deg(curve.pin_dbm, curve.phase_deg, tolerance=1.0)
            return float(abs(np.interp(pin_dbm - BELOW_DRIVE_DB, curve.pin_dbm, shifts_deg, right=np.nan)).max())
    return np.nan
