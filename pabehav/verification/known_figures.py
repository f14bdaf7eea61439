"""What an export's power data and stated numbers say of one figure, and how its error grows away from their points."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pabehav import metrics
from pabehav.dataset import Array, PowerSweep
from pabehav.verification.between import DB_PER_C, between_frequencies, between_temperatures, beyond, known_trace
from pabehav.verification.envelope import BELOW_DRIVE_DB
from pabehav.verification.part_errors import gain_between_db
from pabehav.verification.parts import UNSTATED_TEMP_C, Export
from pabehav.verification.spec import Limit

TYPICAL_DB = 0.1  # the error of a datasheet's number at its own point
DB_PER_OCTAVE = 1.0
DB_PER_DB_OF_GAIN = 0.5  # outside the stated frequencies, a part whose gain changes is leaving its match
KNEE_FIGURES = ("p1db_dbm", "psat_dbm", "oip3_dbm")
UNDER_TOP_DB = 6.0  # the drive at which a stage is compared when the limit's drive is not its own
# Datasheet numbers do not give the curve between them, and one that is left out is assumed from the others.
ASSUMED_CURVE_DB = 0.5
ASSUMED_NUMBER_DB = {"p1db_dbm": 5.0, "psat_dbm": 2.0}


@dataclass(frozen=True, eq=False)
class KnownFigure:
    """One figure of an export, at the export's own temperatures. A frequency is NaN where none was stated."""

    export: Export
    temp_c: Array
    freq_hz: Array
    values: Array
    typical: bool  # from a datasheet or an option, not measured

    def within(self, limit: Limit) -> Array:
        """The values among a limit's conditions."""
        in_band = limit.freq_hz.holds(self.freq_hz) | np.isnan(self.freq_hz)
        return self.values[limit.temp_c.holds(self.temp_c - self.export.trise_c) & in_band]

    def error_db(self, temps_c: Array, freq_hz: Array) -> Array:
        """(temperatures, frequencies) of the design: by the rule, or by the numbers' own bend if that is more."""
        return TYPICAL_DB * self.typical + np.maximum(
            self.by_distance_db(temps_c, freq_hz), self.by_bend(temps_c, freq_hz)
        )

    def by_bend(self, temps_c: Array, freq_hz: Array) -> Array:
        """In the figure's own unit."""
        traces = []
        for temp_c in np.unique(self.temp_c):
            rows = np.flatnonzero(self.temp_c == temp_c)
            at_hz, firsts = np.unique(np.nan_to_num(self.freq_hz[rows]), return_index=True)
            traces += known_trace(temp_c, at_hz, self.values[rows[firsts]])
        # A temperature with far fewer frequencies would show a bend that is not there.
        widest_hz = max((np.ptp(trace.freq_hz) for trace in traces), default=0.0)
        whole = [trace for trace in traces if np.ptp(trace.freq_hz) >= widest_hz / 2]
        over_temperature = between_temperatures(whole, temps_c + self.export.trise_c, freq_hz, 0.0)
        return over_temperature + between_frequencies(traces, freq_hz)

    def by_distance_db(self, temps_c: Array, freq_hz: Array) -> Array:
        """By the distance from the nearest point.

        Past the outermost points the number is held, so the growth is doubled, or follows the table's own slope.
        """
        own_c, octaves, known_octaves = temps_c + self.export.trise_c, np.log2(freq_hz), np.log2(self.freq_hz)
        by_freq = DB_PER_OCTAVE * np.nan_to_num(abs(octaves[:, None] - known_octaves))
        nearest = np.array([(DB_PER_C * abs(temp_c - self.temp_c) + by_freq).min(axis=1) for temp_c in own_c])
        per_c = max(DB_PER_C, self._steepest(self.temp_c, np.nan_to_num(self.freq_hz)))
        error_db = nearest + per_c * beyond(self.temp_c, own_c)[:, None]
        if np.isnan(self.freq_hz).all():
            gain_db, band_db = (self._gain_db(hz) for hz in (freq_hz, np.linspace(*self.export.model.band_hz, 201)))
            return error_db + DB_PER_DB_OF_GAIN * abs(band_db.max() - gain_db)
        per_octave = max(DB_PER_OCTAVE, self._steepest(known_octaves, self.temp_c))
        edge_hz = np.clip(freq_hz, self.freq_hz.min(), self.freq_hz.max())
        gain_change_db = abs(self._gain_db(freq_hz) - self._gain_db(edge_hz))
        return error_db + per_octave * beyond(known_octaves, octaves) + DB_PER_DB_OF_GAIN * gain_change_db

    def _gain_db(self, freq_hz: Array) -> Array:
        model = self.export.model
        return metrics.db(model.s(freq_hz, np.clip(UNSTATED_TEMP_C, *model.temp_range_c))[:, 1, 0])

    def _steepest(self, along: Array, fixed: Array) -> float:
        order = np.lexsort((along, fixed))
        steps, rises = np.diff(along[order]), np.diff(self.values[order])
        neighbours = (np.diff(fixed[order]) == 0) & (steps > 0) & self.typical  # past measured points is refused
        return float(abs(rises[neighbours] / steps[neighbours]).max(initial=0))


def stated(export: Export, column: str) -> KnownFigure | None:
    """A column of the export's datasheet numbers. One without a temperature is a typical value at 25 C."""
    values = getattr(export.data.datasheet, column, None)  # not every figure has one
    if export.data.datasheet is None or values is None or not np.isfinite(values).any():
        return None
    sheet = export.data.datasheet.take(np.isfinite(values))
    temp_c = np.nan_to_num(sheet.temp_c, nan=UNSTATED_TEMP_C)
    return KnownFigure(export, temp_c, sheet.freq_hz, getattr(sheet, column), typical=True)


def stated_noise(export: Export) -> KnownFigure:
    """Of an export without measured noise. The model alone holds a figure that was given as an option."""
    if table := stated(export, "nf_db"):
        return table
    model = export.model
    figure_db = metrics.noise_figure_db(model.noise(np.mean(model.band_hz), model.temp_range_c[0])).round(2)
    return KnownFigure(export, np.array([UNSTATED_TEMP_C]), np.array([np.nan]), figure_db, typical=True)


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
