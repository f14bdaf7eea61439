"""One limit under drive, worked out from the models on a close grid: the figure, and how far the truth can lie off."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from pabehav import metrics
from pabehav.dataset import Array, Dataset
from pabehav.errors import InputError
from pabehav.simulators import ConvergenceError
from pabehav.units import format_freq
from pabehav.verification import supply_figures
from pabehav.verification.between import at_each_point
from pabehav.verification.design import Design
from pabehav.verification.envelope import TWO_TONE_MEAN_DB, DrivenState, Envelope, drive_reaching, two_tones_dbm
from pabehav.verification.harmonics import HarmonicPaths
from pabehav.verification.heat import check_case
from pabehav.verification.known_figures import PowerData
from pabehav.verification.linear import Response
from pabehav.verification.part_errors import gain_between_db
from pabehav.verification.spec import HARMONICS, Limit
from pabehav.verification.stage_errors import needs_current, stage_errors
from pabehav.verification.stages import StageErrors, StageState
from pabehav.verification.support import check_temperatures

LOAD_PHASES = 24
TWO_TONE_PEAK_DB = 6.0
PAST_THE_DATA_DB = 0.05

Point = tuple[int, int]  # a row and a column of a survey


def loads_of(load_mag: float) -> Array:
    return load_mag * np.exp(2j * np.pi * np.arange(LOAD_PHASES if load_mag else 1) / LOAD_PHASES)


def own_two_tones_dbm(stage: StageState, freq_hz: Array) -> tuple[Array, Array]:
    """Each tone and IM3 product of a stage by itself, into its load, under two tones of the power that it gets."""

    def gain_at(pin_dbm: Array) -> Array:
        gain = stage.export.evaluate(freq_hz, stage.case_c, pin_dbm, stage.load)["gain"]
        return gain * metrics.from_db(metrics.delivered_db(stage.load))

    return two_tones_dbm(gain_at, stage.pin_dbm - TWO_TONE_MEAN_DB)


@dataclass(frozen=True, eq=False)
class Survey:
    """Arrays are (temperatures, columns), with a column for each load at each frequency."""

    design: Design
    limit: Limit
    response: Response  # into 50 ohm
    envelope: Envelope  # into the limit's loads
    data: Sequence[PowerData]  # of each stage that compresses

    @cached_property
    def loads(self) -> Array:
        return loads_of(self.limit.load_mag)

    @cached_property
    def drive_dbm(self) -> Array:
        """At which the figure is taken: P1dB is looked for near it, and Psat up to it."""
        envelope, limit = self.envelope, self.limit
        if not np.isnan(limit.pin_dbm):
            return np.full(envelope.response.wiring.shape[:2], limit.pin_dbm)
        if limit.name == "oip3_dbm":
            return self._drive_for_output(lambda pin_dbm: envelope.two_tones_dbm(pin_dbm)[0][0])
        if not np.isnan(limit.pout_dbm):
            return envelope.drive_for_dbm(limit.pout_dbm)[0]
        return (envelope.one_db_drive_dbm if limit.name == "p1db_dbm" else envelope.top_dbm)[0]

    @cached_property
    def state(self) -> DrivenState:
        return self.envelope.state(self._drive + TWO_TONE_MEAN_DB * (self.limit.name == "oip3_dbm"))

    @cached_property
    def modelled(self) -> Array:
        if self.limit.name in HARMONICS:
            return self._paths.dbc(self.state)[0]
        return (self._of_supply(self.state) if self.limit.figure.column else self._of_output(self.envelope))[0]

    def amounts(self) -> list[Array]:
        """What each stage adds to the figure, or takes from the output, in any unit."""
        limit, stages = self.limit, self.state.stages
        if limit.name in HARMONICS:
            return [size[0] ** 2 for size in self._paths.sizes(self.state)]
        if limit.figure.column:
            return supply_figures.amounts(limit, stages)
        if limit.name == "oip3_dbm":
            tones = [own_two_tones_dbm(stage, self.envelope.response.freq_hz) for stage in stages]
            return [abs(metrics.from_db(im3_dbm - tone_dbm))[0] for tone_dbm, im3_dbm in tones]
        if limit.name == "am_pm_deg":
            return [abs(np.angle(stage.ratio[0])) for stage in stages]
        return [np.maximum(-metrics.db(stage.ratio[0]), 0) for stage in stages]

    def error(self, level_error_db: float = 0.0) -> Array:
        """Below, then above. `level_error_db` is a further error of the stages' levels."""
        limit = self.limit
        possible = self._possible([replace(e, output_db=e.output_db + level_error_db) for e in self._stage_errors()])
        if limit.figure.column:  # an error of the gain moves the level at which each stage works
            shifts_db = np.multiply.outer([-1, 1], self._gain_error_db + level_error_db)
            cases = np.concatenate([self._at_level(possible, shift_db) for shift_db in shifts_db])
            bend = np.zeros(1)
        else:
            cases = self._of_output(possible)
            # The gain around a stage moves its output too. The bend of Pout already holds that of the gain.
            follows_gain = limit.name == "pout_dbm" or not (self.design.alone or limit.name == "am_pm_deg")
            bend = np.maximum(self._summed(lambda data: data.bend_error), self._gain_error_db * follows_gain)
        return np.maximum([self.modelled - cases.min(axis=0), cases.max(axis=0) - self.modelled], 0) + bend

    def check(self) -> None:
        """Refuses a drive or a temperature past the data, where a model only assumes."""
        self._check_reach()
        temps_c, freq_hz = self.envelope.response.temps_c, self.envelope.response.freq_hz
        for stage in self.state.stages:
            if stage.export.sink_c_per_w:
                drive = {"freq_hz": freq_hz, "pin_dbm": stage.pin_dbm[0], "load": stage.load[0]}
                check_case(stage.export, temps_c, stage.case_c[0], **drive)
                check_temperatures(self.design, stage.index, self.limit, (stage.case_c.min(), stage.case_c.max()))
        if not self.state.is_settled.all():
            message = f"{self._place(self.state.is_settled[0])} the stages' levels and heat find no steady state."
            raise ConvergenceError(message, Dataset(), np.empty((0, 3)))

    @property
    def _drive(self) -> Array | float:
        """The envelope keeps its state at a plain number, for the next limit."""
        return self.drive_dbm if np.isnan(self.limit.pin_dbm) else self.limit.pin_dbm

    @property
    def _crest_db(self) -> float:
        """From the drive to its peaks."""
        return TWO_TONE_PEAK_DB * (self.limit.name == "oip3_dbm")

    def _drive_for_output(self, pout_at: Callable[[Array], Array]) -> Array:
        envelope, pout_dbm = self.envelope, self.limit.pout_dbm
        linear_dbm = pout_dbm - metrics.db(envelope.response.s[..., 1, 0])
        return drive_reaching(pout_at, pout_dbm, linear_dbm, envelope.top_dbm[0] - self._crest_db)

    def _reached_dbm(self) -> Array:
        is_tones = self.limit.name == "oip3_dbm"
        return (self.envelope.two_tones_dbm(self._drive)[0] if is_tones else self.state.pout_dbm)[0]

    def _stage_errors(self) -> list[StageErrors]:
        response = self.envelope.response
        return [
            stage_errors(data, self.limit, stage, response.freq_hz, response.loads[..., stage.index])
            for data, stage in zip(self.data, self.state.stages, strict=True)
        ]

    def _possible(self, errors: Sequence[StageErrors]) -> Envelope:
        return self.envelope.possible(errors, any(needs_current(each.export, self.limit) for each in self.data))

    def _check_reach(self) -> None:
        limit, envelope = self.limit, self.envelope
        top_dbm, deepest_db = envelope.top_dbm[0], envelope.deepest_db[0]
        peak_dbm = limit.pin_dbm + self._crest_db
        peaks = f" The peaks lie {self._crest_db:.2g} dB over the drive." * (self._crest_db > 0)
        if peak_dbm > top_dbm.min() + PAST_THE_DATA_DB:
            raise InputError(
                f"{self._place(top_dbm)} a drive of {peak_dbm:.4g} dBm is past the power data, which ends near "
                f"{top_dbm.min():.1f} dBm in, {deepest_db.flat[top_dbm.argmin()]:.1f} dB compressed."
                f"{peaks} Lower pin_dbm."
            )
        if limit.name == "p1db_dbm" and deepest_db.min() < 1:
            raise InputError(
                f"{self._place(deepest_db)} the data ends at {deepest_db.min():.1f} dB of compression. Sweep further."
            )
        if (
            np.isfinite(limit.pout_dbm)
            and (reached_dbm := self._reached_dbm()).min() < limit.pout_dbm - PAST_THE_DATA_DB
        ):
            raise InputError(
                f"{self._place(reached_dbm)} the output is only {reached_dbm.min():.1f} dBm where the power data ends, "
                f"not {limit.pout_dbm:g}.{peaks} Lower pout_dbm."
            )

    def _place(self, values: Array) -> str:
        """Of the lowest."""
        row, column = np.unravel_index(values.argmin(), values.shape)
        response = self.envelope.response
        return f"at {response.temps_c[row]:g} C and {format_freq(response.freq_hz[column])}"

    def _of_output(self, envelope: Envelope) -> Array:
        figure: Callable[..., Array] = getattr(envelope, self.limit.name)
        return figure(self._drive) if self.limit.figure.at_drive else figure()

    def _of_supply(self, state: DrivenState) -> Array:
        if self.limit.figure.of_stages:
            return supply_figures.of_stages(self.limit, state.stages)
        return supply_figures.pae_pct(state.pin_dbm, state.pout_dbm, state.stages)

    def _at_level(self, possible: Envelope, shift_db: Array) -> Array:
        limit = self.limit
        pin_dbm = (
            possible.drive_for_dbm(limit.pout_dbm + shift_db) if np.isnan(limit.pin_dbm) else limit.pin_dbm + shift_db
        )
        state = possible.state(pin_dbm)
        return self._paths.bounds_dbc(state, possible.errors) if limit.name in HARMONICS else self._of_supply(state)

    def _summed(self, error_of: Callable[[PowerData], Callable[..., Array]]) -> Array:
        """An error of each stage's data, at the stage's own temperatures."""
        pairs = zip(self.data, self.state.stages, strict=True)
        freq_hz = self.envelope.response.freq_hz
        return np.sum([at_each_point(partial(error_of(d), freq_hz=freq_hz), s.case_c[0]) for d, s in pairs], axis=0)

    @cached_property
    def _gain_error_db(self) -> Array:
        """Drive takes a stage on a heat sink to other temperatures than its quiescent ones."""
        error_db = self.envelope.response.gain_error_db
        if any(data.export.sink_c_per_w for data in self.data):
            return np.maximum(error_db, self._summed(lambda data: partial(gain_between_db, data.export)))
        return error_db

    @cached_property
    def _paths(self) -> HarmonicPaths:
        order = HARMONICS[self.limit.name]
        return HarmonicPaths.of(self.design, self.response, order, self.limit.load_mag, self.loads.size)
