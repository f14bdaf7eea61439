"""A limit on a signal, surveyed from the design's CW states at the signal's levels: where its distortion or its droop
is worst, and how much more of it the data leaves open. The signal itself is sent only at the points that this finds."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pabehav import metrics
from pabehav.dataset import Array
from pabehav.signals import Waveform
from pabehav.verification.envelope import DrivenState, Envelope
from pabehav.verification.levels import Levels
from pabehav.verification.part_errors import gain_between_db
from pabehav.verification.signal_errors import open_distortion
from pabehav.verification.stages import StageState
from pabehav.verification.survey import Survey

NUDGE_DB, NUDGE_C = 0.5, 5.0  # over which a slope is taken
SLOPE_POINTS = 21


@dataclass(frozen=True, eq=False)
class SignalSurvey(Survey):
    """`modelled` is the distortion as `Levels` defines it, or the droop in dB. `state` holds means over time."""

    given_dbm: Array | None = None  # a drive for each point, in place of the limit's own level

    @property
    def signal(self) -> Waveform:
        assert self.limit.signal
        return self.limit.signal

    def at(self, rows: Array, columns: Array, drive_dbm: Array) -> Self:
        envelope = Envelope.as_simulated(self.design, self.envelope.response.take(rows, columns))
        return replace(self, envelope=envelope, given_dbm=drive_dbm)

    @cached_property
    def drive_dbm(self) -> Array:
        if self.given_dbm is not None:
            return self.given_dbm
        if np.isnan(self.limit.pout_dbm):
            return np.full(self.envelope.response.wiring.shape[:2], self.limit.pin_dbm)
        return self._drive_for_output(lambda pin_dbm: self._pout_dbm(self._sent(self.envelope, pin_dbm))[0])

    @cached_property
    def state(self) -> DrivenState:
        levels, sent = self._levels, self._as_modelled
        gain = metrics.from_db(self._pout_dbm(sent) - self.drive_dbm)
        stages = [_mean_state(stage, levels) for stage in sent.stages]
        return DrivenState(self.drive_dbm[None], gain, stages, np.asarray(sent.is_settled.all(axis=0))[None])

    @cached_property
    def modelled(self) -> Array:
        return self._figure(self._as_modelled)[0]

    def amounts(self) -> list[Array]:
        if self.limit.name == "droop_db":
            return [abs(self._droop_db(stage))[0] for stage in self._as_modelled.stages]
        return [self._levels.distortion(stage.ratio, stage.pin_dbm)[0] for stage in self._as_modelled.stages]

    def error(self, level_error_db: float = 0.0) -> Array:
        """The same below and above. Each case is taken to the level that it may have, along the modelled slope."""
        levels, limit = self._levels, self.limit
        sent = self._sent(
            self._possible([replace(each, output_db=0.0) for each in self._stage_errors()]), self.drive_dbm
        )
        lower = self._sent(self.envelope, self.drive_dbm - NUDGE_DB)
        slope = abs(metrics.db(self.modelled / np.maximum(self._figure(lower)[0], 1e-12))) / NUDGE_DB
        shift_db = self._gain_error_db + level_error_db
        if not np.isnan(limit.pout_dbm):
            output_slope = (self.state.pout_dbm - self._pout_dbm(lower)) / NUDGE_DB
            lost_db = np.maximum(self.state.pout_dbm - self._pout_dbm(sent), 0)
            shift_db = (shift_db + lost_db) / np.maximum(output_slope, 0.1)
        cases = self._figure(sent) * 10 ** (np.minimum(np.clip(slope, 2, 6) * shift_db, 60) / 20)
        error = np.maximum(cases.max(axis=0) - self.modelled, 0)
        freq_hz = self.envelope.response.freq_hz
        for stage, possible in zip(self._as_modelled.stages, sent.stages, strict=True):
            if limit.name == "droop_db":
                error += abs(self._heating_c(stage))[0] * _slope_error_db_per_c(stage, freq_hz)
            else:
                error += levels.distortion(np.exp(1j * possible.load_turn_rad), possible.pin_dbm).max(axis=0)
                error += open_distortion(stage, freq_hz, self.signal, levels)
        return np.array([error, error])

    @cached_property
    def _levels(self) -> Levels:
        return Levels.of(self.signal)

    @property
    def _crest_db(self) -> float:
        return self.signal.papr_db

    @cached_property
    def _as_modelled(self) -> DrivenState:
        return self._sent(self.envelope, self.drive_dbm)

    def _sent(self, envelope: Envelope, pin_dbm: Array) -> DrivenState:
        return envelope.modulated(self._levels.around(pin_dbm), self._levels.shares)

    def _pout_dbm(self, sent: DrivenState) -> Array:
        return self._levels.mean_dbm(sent.pout_dbm)

    def _figure(self, sent: DrivenState) -> Array:
        if self.limit.name == "droop_db":
            return np.sum([abs(self._droop_db(stage)) for stage in sent.stages], axis=0)
        return self._levels.distortion(sent.gain, sent.pin_dbm)

    def _droop_db(self, stage: StageState) -> Array:
        """To first order: the heating times the slope of the gain over temperature, at the pulse's level."""
        top, freq_hz = self._top_level, self.envelope.response.freq_hz
        cooler, warmer = (
            stage.export.evaluate(freq_hz, stage.case_c[top] + way * NUDGE_C, stage.pin_dbm[top], stage.load[top])
            for way in (-1, 0)
        )
        return self._heating_c(stage) * metrics.db(cooler["gain"] / warmer["gain"]) / NUDGE_C

    def _heating_c(self, stage: StageState) -> Array:
        """Of the channel during one pulse from idle."""
        heat, pulse = stage.export.model.heat, self.signal.pulse
        assert heat
        assert pulse
        width_s = (pulse.stop - pulse.start) / self.signal.sample_rate_hz
        zth_c_per_w = np.dot(heat.rth_c_per_w, -np.expm1(-width_s / np.array(heat.tau_s)))
        idle_w = stage.export.quiescent(stage.case_c[self._top_level])["pdiss_w"]
        return zth_c_per_w * (stage.pdiss_w[self._top_level] - idle_w)

    @property
    def _top_level(self) -> slice:
        """Of each case."""
        return slice(self._levels.shares.size - 1, None, self._levels.shares.size)


def _mean_state(stage: StageState, levels: Levels) -> StageState:
    tables: dict[str, Any] = {each.name: getattr(stage, each.name) for each in fields(stage)}
    means: dict[str, Any] = {
        name: (levels.mean_dbm if name.endswith("_dbm") else levels.mean)(np.broadcast_to(table, stage.ratio.shape))
        for name, table in tables.items()
        if isinstance(table, np.ndarray)
    }
    means["case_c"] = stage.case_c[:1]  # the same at every level, and a mean would round it
    return replace(stage, **means)


def _slope_error_db_per_c(stage: StageState, freq_hz: Array) -> Array:
    """A bend that is unsure by e midway across a gap w leaves the slope at its ends unsure by 4 e / w."""
    export = stage.export
    gap_c = np.ptp(export.model.temp_range_c) / max(len(export.data.temps_c) - 1, 1)
    return (
        4 * gain_between_db(export, np.linspace(*export.model.temp_range_c, SLOPE_POINTS), freq_hz).max(axis=0) / gap_c
    )
