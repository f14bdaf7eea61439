"""The design under drive, worked out from its models: as the simulator has it, and as it may truly be.

An export knows its compression into 50 ohm only. There the transistor runs into a limit of current or of voltage,
and the data does not say which (Cripps, "A theory for the prediction of GaAs FET load-pull power contours", 1983).
Behind any lossless match, a load of reflection G moves the transistor's V and I, for the same outgoing wave, by
factors between 1 - |G| and 1 + |G|. The circuit limits a wave that leaves as 1 / (1 - S22 G) times itself. So the true
knee lies at the circuit's times

    |1 - S22 G| / (1 + |G|)    to    |1 - S22 G| / (1 - |G|)

which puts the saturated power between 1 / VSWR and VSWR times that into 50 ohm. Clipping also acts as a conductance
across the load, and takes away up to (1 - |gain ratio|) of the load's angle, which is at most 2 atan |G|.

The load also reaches the input through the transistor's feedback, and so bends the curve under the knee. For that
the first half dB of compression or expansion may change by |G| times itself, which covers our transistor circuits.

Whatever else is unsure about a stage's power moves its knee too. A stage far under its knee then adds no error.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from pabehav import metrics
from pabehav.causality.delay import transmission_factor
from pabehav.dataset import Array
from pabehav.interpolation import interpolate
from pabehav.verification.design import Design
from pabehav.verification.linear import Response
from pabehav.verification.network import Interconnection
from pabehav.verification.parts import Export

STEP_DB = 0.5
PAST_TOP_DB = np.arange(-90, 40 + STEP_DB, STEP_DB)  # the drives of a stage's table, from the end of its data
LARGEST_LOAD = 0.95
BENT_DB = 0.5  # of compression or expansion
MOST_ROUNDS = 60
SETTLED = 1e-3  # the change of every stage's gain ratio from round to round, as a fraction of its distance from 1
SEARCH_DB = (-45.0, 45.0)  # around the drive that would reach the end of the data if nothing compressed
HALVINGS = 14
BELOW_TOP_DB = np.array([9.0, 6.0, 3.5, 1.0, 0.0])  # where the highest output is looked for
BELOW_DRIVE_DB = np.array([9.0, 6.0, 3.0, 0.0])  # likewise the largest shift of phase
BEAT_ANGLES = (np.arange(8) + 0.5) * np.pi / 16  # a quarter of the envelope of two tones


@dataclass(frozen=True, eq=False)
class DrivenStage:
    """What drive does to one part. Arrays begin with (temperatures, frequencies)."""

    index: int  # among the design's parts
    top_dbm: Array  # the drive at which its data ends
    log_ratio: Array  # of S21 to its small-signal value, over PAST_TOP_DB
    s11_change: Array

    @classmethod
    def of(cls, index: int, export: Export, temps_c: Array, freq_hz: Array) -> Self:
        model, own_c = export.model, temps_c[:, None] + export.trise_c
        top_dbm = model.top_pin_dbm(freq_hz, own_c)
        small = model.s(freq_hz, own_c)[:, :, None]
        driven = model.s(freq_hz[:, None], own_c[..., None], top_dbm[..., None] + PAST_TOP_DB)
        ratio = driven[..., 1, 0] / small[..., 1, 0]
        log_ratio = np.log(abs(ratio)) + 1j * np.unwrap(np.angle(ratio))
        return cls(index, top_dbm, log_ratio, driven[..., 0, 0] - small[..., 0, 0])

    def at(self, past_top_db: Array) -> tuple[Array, Array]:
        """The gain ratio and the change of S11."""
        rows, columns = np.indices(self.top_dbm.shape)
        log_ratio = interpolate([PAST_TOP_DB], lambda drive: self.log_ratio[rows, columns, drive], [past_top_db])
        change = interpolate([PAST_TOP_DB], lambda drive: self.s11_change[rows, columns, drive], [past_top_db])
        return np.exp(log_ratio), change


@dataclass(frozen=True, eq=False)
class DrivenState:
    gain: Array
    past_top_db: Array  # of the stage that is nearest to the end of its data
    load_turn_rad: Array  # the most that clipping into the loads can add to the phase


@dataclass(frozen=True, eq=False)
class Envelope:
    """Figures have the shape (cases, temperatures, frequencies)."""

    response: Response
    s: Sequence[Array]  # of each part, at small signal
    stages: Sequence[DrivenStage]  # the parts that compress
    directions: Array | None = None  # (cases, stages): each knee at its lowest (-1) or highest (1); None as simulated
    knee_errors_db: Sequence[Array] = ()  # of each stage into 50 ohm

    @classmethod
    def as_simulated(cls, design: Design, response: Response) -> Self:
        s, stages = list(response.stages), []
        for index, part in enumerate(design.parts):
            if isinstance(part, Export):
                s[index] = s[index] * transmission_factor(response.freq_hz, part.transmission_delay_s)
                if not part.model.linear_only:
                    stages.append(DrivenStage.of(index, part, response.temps_c, response.freq_hz))
        return cls(response, s, stages)

    def possible(self, knee_errors_db: Sequence[Array]) -> Self:
        """Without the circuits' delay, with S11 following drive, and with the knees moved: all together, and singly."""
        together, singly = np.ones((1, len(self.stages))), np.eye(len(self.stages))
        directions = np.unique(np.r_[0 * together, together, -together, singly, -singly], axis=0)
        return replace(self, s=self.response.stages, directions=directions, knee_errors_db=knee_errors_db)

    @cached_property
    def top_dbm(self) -> Array:
        """The drive at which the first stage reaches the end of its data."""
        return self._drive_where(lambda state: state.past_top_db)

    @cached_property
    def one_db_drive_dbm(self) -> Array:
        return self._drive_where(lambda state: metrics.db(self._small.gain / state.gain) - 1)

    @cached_property
    def deepest_db(self) -> Array:
        """The compression at `top_dbm`."""
        return metrics.db(self._small.gain / self._state(self.top_dbm).gain)

    def p1db_dbm(self) -> Array:
        return self.one_db_drive_dbm + metrics.db(self._small.gain) - 1

    def psat_dbm(self) -> Array:
        return np.max([self.pout_dbm(self.top_dbm - below_db) for below_db in BELOW_TOP_DB], axis=0)

    def pout_dbm(self, pin_dbm: Array | float) -> Array:
        return pin_dbm + metrics.db(self._state(pin_dbm).gain)

    def am_pm_deg(self, pin_dbm: float) -> Array:
        """With the most that the loads can add, and then with the most that they can take away, as further cases."""
        states = [self._state(pin_dbm - below_db) for below_db in BELOW_DRIVE_DB]
        shifts = np.array([abs(np.angle(state.gain / self._small.gain)) for state in states])
        turns = np.array([state.load_turn_rad for state in states])
        cases = [shifts] if self.directions is None else [shifts + turns, np.maximum(shifts - turns, 0)]
        return np.degrees(np.concatenate(cases, axis=1).max(axis=0))

    def oip3_dbm(self, pin_dbm: float) -> Array:
        """Two tones are one of amplitude 2 cos(angle), and the tones and IM3 are harmonics 1 and 3 of that angle."""
        outputs = [2 * np.cos(a) * self._state(pin_dbm + metrics.db(2 * np.cos(a))).gain for a in BEAT_ANGLES]
        tone, im3 = (np.tensordot(np.cos(n * BEAT_ANGLES), outputs, 1) / BEAT_ANGLES.size for n in (1, 3))
        return metrics.oip3_dbm(pin_dbm + metrics.db(tone), pin_dbm + metrics.db(im3))

    @cached_property
    def _small(self) -> DrivenState:
        return self._state(self._linear_top_dbm + PAST_TOP_DB[0])

    @cached_property
    def _linear_top_dbm(self) -> Array:
        incident = Interconnection(self.response.wiring, self.s).incident
        return np.min([stage.top_dbm - metrics.db(incident[..., 2 * stage.index, 0]) for stage in self.stages], axis=0)

    def _drive_where(self, excess: Callable[[DrivenState], Array]) -> Array:
        low_dbm, high_dbm = (self._linear_top_dbm + edge_db for edge_db in SEARCH_DB)
        for _ in range(HALVINGS):
            middle_dbm = (low_dbm + high_dbm) / 2
            over = excess(self._state(middle_dbm)) > 0
            low_dbm, high_dbm = np.where(over, low_dbm, middle_dbm), np.where(over, middle_dbm, high_dbm)
        return (low_dbm + high_dbm) / 2

    def _state(self, pin_dbm: Array | float) -> DrivenState:
        """Each stage takes the gain that its drive gives, in rounds, until the drives stay as they are.

        `ratios` is (stages, cases, temperatures, frequencies). A stage's knee moves by the factor in the module's
        equation, `echo` / (1 -+ |G|), and by its error into 50 ohm.
        """
        cases = 1 if self.directions is None else len(self.directions)
        s = [np.repeat(each[None], cases, axis=0) for each in self.s]
        ratios = np.ones((len(self.stages), *s[0].shape[:-2]), complex)
        past_top_db, load_angles = np.zeros((2, *ratios.shape))
        errors_db = self.knee_errors_db or np.zeros(len(self.stages))
        for _ in range(MOST_ROUNDS):
            network, before = Interconnection(self.response.wiring, s), ratios.copy()
            incident, loads = network.incident[..., ::2, 0], network.loads()
            for row, stage in enumerate(self.stages):
                index, small = stage.index, self.s[stage.index]
                load = np.minimum(abs(loads[..., index]) + self.response.load_errors[..., index], LARGEST_LOAD)
                load_angles[row] = 2 * np.arctan(load)
                direction = np.zeros(1) if self.directions is None else self.directions[:, row, None, None]
                echo = 1 - small[..., 1, 1] * loads[..., index]
                knee_db = abs(direction) * metrics.db(echo / (1 - direction * load)) + direction * errors_db[row]
                past_top_db[row] = pin_dbm + metrics.db(incident[..., index]) - stage.top_dbm - knee_db
                ratio, s11_change = stage.at(past_top_db[row])
                bend_db = direction * load * np.minimum(abs(metrics.db(ratio)), BENT_DB)
                ratios[row] = ratio * 10 ** (bend_db / 20)
                s[index][..., 1, 0] = small[..., 1, 0] * ratios[row]
                s[index][..., 0, 0] = small[..., 0, 0] + (0 if self.directions is None else s11_change)
            if (abs(ratios - before) <= SETTLED * np.minimum(abs(ratios - 1), abs(ratios)) + 1e-12).all():
                break
        load_turn_rad = (load_angles * abs(1 - abs(ratios))).sum(axis=0)
        return DrivenState(
            Interconnection(self.response.wiring, s).s[..., 1, 0], past_top_db.max(axis=0), load_turn_rad
        )
