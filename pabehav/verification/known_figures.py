"""What an export's power data and stated numbers say of one figure, and how its error grows away from their points."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pabehav import metrics
from pabehav.dataset import Array, PowerSweep
from pabehav.verification.bends import Readings
from pabehav.verification.between import DB_PER_BIAS, DB_PER_C, beyond, relative_distance
from pabehav.verification.curve_figures import CurveFigure, at_limit, from_curve
from pabehav.verification.part_errors import gain_between_db
from pabehav.verification.parts import UNSTATED_TEMP_C, Export, bias_of
from pabehav.verification.spec import Limit

TYPICAL_DB = 0.1  # the error of a datasheet's number at its own point
DB_PER_OCTAVE = 1.0
STATED_DB_PER_BIAS = 12.0  # a datasheet's number holds at the default bias; power goes as the supply squared
DB_PER_DB_OF_GAIN = 0.5  # outside the stated frequencies, a part whose gain changes is leaving its match
KNEE_FIGURES = ("p1db_dbm", "psat_dbm", "oip3_dbm")
SAME_MAG = 0.005  # of a measured load and the limit's
UNDER_TOP_DB = 6.0  # the drive at which a stage is compared when the limit's drive is not its own
# Datasheet numbers do not give the curve between them, and one that is left out is assumed from the others.
ASSUMED_CURVE_DB = 0.5
ASSUMED_NUMBER_DB = {"p1db_dbm": 5.0, "psat_dbm": 2.0}


@dataclass(frozen=True, eq=False)
class KnownFigure(Readings):
    """One figure of an export. A frequency is NaN where none was stated."""

    typical: bool  # from a datasheet or an option, not measured

    def within(self, limit: Limit) -> Array:
        """The values among a limit's conditions."""
        in_band = limit.freq_hz.holds(self.freq_hz) | np.isnan(self.freq_hz)
        in_range = limit.temp_c.holds(self.export.ambient_c(self.temp_c))
        return self.values[in_range & in_band & self.export.is_at(self.bias)]

    def error_db(self, case_c: Array, freq_hz: Array) -> Array:
        """(temperatures, frequencies): by the rule, or by the numbers' own bend if that is more."""
        error_db = np.maximum(self.by_distance_db(case_c, freq_hz), self.by_bend(case_c, freq_hz))
        off_bias_db = STATED_DB_PER_BIAS * relative_distance(self.bias, self.export.bias)
        return error_db + (TYPICAL_DB + off_bias_db) * self.typical + self.by_bias(case_c, freq_hz, DB_PER_BIAS)

    def by_distance_db(self, own_c: Array, freq_hz: Array) -> Array:
        """By the distance from the nearest point.

        Past the outermost points the number is held, so the growth is doubled, or follows the table's own slope.
        """
        octaves, known_octaves = np.log2(freq_hz), np.log2(self.freq_hz)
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
    return _typical(export, temp_c, sheet.freq_hz, getattr(sheet, column))


def _typical(export: Export, temp_c: Array, freq_hz: Array, values: Array) -> KnownFigure:
    bias = np.full(len(values), export.model.bias_axis.default if export.model.bias_axis else 0.0)
    return KnownFigure(export, temp_c, freq_hz, bias, values, typical=True)


def stated_noise(export: Export) -> KnownFigure:
    """Of an export without measured noise. The model alone holds a figure that was given as an option."""
    if table := stated(export, "nf_db"):
        return table
    model = export.model
    figure_db = metrics.noise_figure_db(model.noise(np.mean(model.band_hz), model.temp_range_c[0])).round(2)
    return _typical(export, np.array([UNSTATED_TEMP_C]), np.array([np.nan]), figure_db)


@dataclass(frozen=True, eq=False)
class PowerData:
    """Into 50 ohm."""

    export: Export
    name: str  # of the figure
    pin_dbm: float  # NaN for a figure that takes none, and for a stage whose drive is not the limit's

    @cached_property
    def references(self) -> list[CurveFigure]:
        """Of every curve that shows the figure: measured, or else made from the datasheet."""
        pin_dbm = self._inner_drive_dbm if np.isnan(self.pin_dbm) else self.pin_dbm
        found = [CurveFigure.of(curve, pin_dbm, from_curve(curve, self.name, pin_dbm)) for curve in self._curves]
        return [reference for reference in found if np.isfinite(reference.value)]

    @cached_property
    def known(self) -> KnownFigure:
        """The points at which the figure itself is measured or stated; failing that, those of what it follows from."""
        if (typical := stated(self.export, self.name)) and (self.name == "oip3_dbm" or not self._is_measured):
            return typical
        if not self._is_measured:
            return next(filter(None, (stated(self.export, other) for other in (*ASSUMED_NUMBER_DB, "oip3_dbm"))))
        found = self.references
        if self.name == "oip3_dbm":  # it follows the knee
            found = [CurveFigure.of(curve, np.nan, metrics.p1db_dbm(curve)) for curve in self._curves]
        # Where no curve gets as far as the figure, the curves still say where the stage was measured.
        found = found or [CurveFigure.of(curve, np.nan, np.nan) for curve in self._curves]
        columns = np.transpose([(each.temp_c, each.freq_hz, each.bias or 0.0, each.value) for each in found])
        temp_c, freq_hz, bias, values = columns
        return KnownFigure(self.export, temp_c, freq_hz, bias, values, typical=False)

    def knee_error_db(self, case_c: Array, freq_hz: Array) -> Array:
        """(temperatures, frequencies): how far the whole curve can lie to either side.

        A bias that drifts bends the gain and the knee alike, so what is open of the one is open of the other.
        """
        return np.hypot(self._own_knee_error_db(case_c, freq_hz), gain_between_db(self.export, case_c, freq_hz))

    def _own_knee_error_db(self, case_c: Array, freq_hz: Array) -> Array:
        if self.name in KNEE_FIGURES:
            return self.known.error_db(case_c, freq_hz)
        if self._is_measured:
            return self.known.by_distance_db(case_c, freq_hz)
        errors_db = [
            typical.error_db(case_c, freq_hz)
            if (typical := stated(self.export, name))
            else self.known.error_db(case_c, freq_hz) + assumed_db
            for name, assumed_db in ASSUMED_NUMBER_DB.items()
        ]
        return ASSUMED_CURVE_DB + np.max(errors_db, axis=0)

    def bend_error(self, case_c: Array, freq_hz: Array) -> Array:
        """Of a figure that is no measure of the knee, between the measured curves; in the figure's own unit."""
        if self.name in KNEE_FIGURES or not self._is_measured:
            return np.zeros((case_c.size, freq_hz.size))
        return self.known.by_bend(case_c, freq_hz) + self.known.by_bias(case_c, freq_hz, DB_PER_BIAS)

    @cached_property
    def _is_measured(self) -> bool:
        return bool(self.export.source.power_tables())

    @cached_property
    def _curves(self) -> list[PowerSweep]:
        return self.export.source.curves()

    @cached_property
    def _inner_drive_dbm(self) -> float:
        """Well into compression, and the same for all curves so that they can be compared."""
        return float(np.median([curve.pin_dbm[-1] for curve in self._curves])) - UNDER_TOP_DB


def measured_under_drive(export: Export, limit: Limit) -> Array:
    """The figure among the limit's conditions, as measured or stated. On a heat sink no curve has one temperature."""
    if export.sink_c_per_w:
        return np.empty(0)
    tables = export.source.power_tables(limit.figure.column or "pout_dbm")
    if (typical := stated(export, limit.name)) and (limit.name == "oip3_dbm" or not tables):
        return typical.within(limit) if limit.load_vswr == 1 and not limit.figure.column else np.empty(0)
    values = []
    for table in tables:
        rows = limit.temp_c.holds(export.ambient_c(table.temp_c)) & limit.freq_hz.holds(table.freq_hz)
        rows &= export.is_at(bias_of(table)) & (abs(table.columns.get("load_mag", 0) - limit.load_mag) <= SAME_MAG)
        for curve in table.take(rows).curves() if rows.any() else ():
            values.append(at_limit(curve, export, limit))
    return np.array(values)
