"""Numbers that are known only at some points, and the rule by which their error grows away from those."""

from dataclasses import dataclass

import numpy as np

from pabehav import metrics
from pabehav.dataset import Array
from pabehav.verification.between import DB_PER_C, between_frequencies, between_temperatures, beyond, known_trace
from pabehav.verification.parts import UNSTATED_TEMP_C, Export
from pabehav.verification.spec import Limit

TYPICAL_DB = 0.1  # the error of a datasheet's number at its own point
DB_PER_OCTAVE = 1.0
DB_PER_DB_OF_GAIN = 0.5  # outside the stated frequencies, a part whose gain changes is leaving its match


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
