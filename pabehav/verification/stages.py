"""One amplifier under drive, worked out from its model: as it stands, and as it may truly be.

Outside the loads that were pulled, an export knows its compression into 50 ohm only. There the transistor runs into a
limit of current or of voltage, and the data does not say which (Cripps, "A theory for the prediction of GaAs FET
load-pull power contours", 1983). Behind any lossless match, a load of reflection G moves the transistor's V and I, for
the same outgoing wave, by factors between 1 - |G| and 1 + |G|. The model limits a wave that leaves as 1 / (1 - S22 G)
times itself. So the true knee lies at the model's times

    |1 - S22 G| / (1 + |G|)    to    |1 - S22 G| / (1 - |G|)

which puts the saturated power between 1 / VSWR and VSWR times that into 50 ohm. Clipping also acts as a conductance
across the load, and takes away up to (1 - |gain ratio|) of the load's angle, which is at most 2 atan |G|. The current
at full output, and each harmonic, may be VSWR times the model's.

The load also reaches the input through the transistor's feedback, and so bends the curve under the knee. For that
the first half dB of compression or expansion may change by |G| times itself, which covers our transistor circuits.

Whatever else is unsure about a stage's power moves its knee too. A stage far under its knee then adds no error.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pabehav import metrics
from pabehav.dataset import Array
from pabehav.surrogates.supply import LEAST_VOLTS
from pabehav.verification.parts import Export
from pabehav.verification.results import StageRecord

LARGEST_LOAD = 0.95
BENT_DB = 0.5  # of compression or expansion
FULL_MISMATCH = 0.1  # the errors of a load-pull fade from this reflection to none at 50 ohm
FULL_LEVEL_DB = 3.0  # under the top of its data, a stage still counts as at full output
PAST_PULL_DB = 6.0  # so far past the load-pull's highest drive, it tells nothing
RECORDED = {"case_temp_c": "case_c"} | {
    name: name for name in ("pin_dbm", "pout_dbm", "vdd_v", "idd_a", "pdiss_w", "channel_temp_c")
}


@dataclass(frozen=True, eq=False)
class StageErrors:
    """Each is a number, or (temperatures, frequencies)."""

    knee_db: Array | float = 0.0
    output_db: Array | float = 0.0
    current_a: Array | float = 0.0
    assumed_share: float = 0.0  # of the current at full output
    harmonic: Array | float = 0.0  # the limit's own, over the fundamental
    is_pulled: Array | bool = False  # the load lies among measured ones
    unpulled_share: Array | float = 1.0  # of the load's reflection, whose effect is not known
    unswept_mag: Array | float = 0.0  # from 50 ohm to the nearest load that was measured
    top_pulled_dbm: float = np.inf
    pulled_db: float = 0.0  # the model's error among the pulled loads, as the next two
    pulled_deg: float = 0.0
    pulled_a: float = 0.0


@dataclass(frozen=True, eq=False)
class StageLevels:
    """Each is (cases, temperatures, frequencies). The supply's are NaN for a model without a current."""

    index: int  # among the design's parts
    export: Export
    case_c: Array
    pin_dbm: Array  # incident; NaN without drive
    pout_dbm: Array  # delivered
    vdd_v: Array
    idd_a: Array

    @property
    def pdiss_w(self) -> Array:
        added_w = np.nan_to_num(metrics.watts(self.pout_dbm) - metrics.watts(self.pin_dbm))
        return self.vdd_v * self.idd_a - added_w

    @property
    def channel_temp_c(self) -> Array:
        heat = self.export.model.heat
        return self.case_c + (sum(heat.rth_c_per_w) if heat else np.nan) * self.pdiss_w


@dataclass(frozen=True, eq=False)
class StageState(StageLevels):
    load: Array
    ratio: Array  # of S21 to its small-signal value
    s11_change: Array
    past_top_db: Array  # from the end of its data
    load_turn_rad: Array  # the most that the load can add to the phase, beyond what the model has
    unknown_vswr: Array  # of that part of the load whose effect is not known
    harmonics: dict[int, Array]  # by order, the size over the fundamental's


@dataclass(frozen=True, eq=False)
class DrivenStage:
    index: int
    export: Export
    temps_c: Array  # the ambient
    freq_hz: Array
    s: Array  # (temperatures, frequencies, 2, 2): as simulated, without drive

    @cached_property
    def quiescent_c(self) -> Array:
        return self.export.case_c(self.temps_c)[:, None]

    @cached_property
    def top_dbm(self) -> Array:
        """The drive at which its data ends."""
        return self._top_dbm(self.quiescent_c)

    def state(
        self, pin_dbm: Array, load: Array, load_error: Array, case_c: Array, errors: StageErrors, ways: Array
    ) -> StageState:
        """`ways` is (2, cases, 1, 1): the output, then the current, at its lowest (-1), as modelled or highest (1)."""
        (way, current_way), export, small = ways, self.export, self._modelled_s
        past_pull = np.clip((pin_dbm - errors.top_pulled_dbm) / PAST_PULL_DB, 0, 1)
        share = np.minimum(errors.unpulled_share + past_pull, 1)
        unknown = np.minimum(share * abs(load) + load_error + errors.unswept_mag, LARGEST_LOAD)
        echo = np.where(errors.is_pulled, 1, 1 - self.s[..., 1, 1] * load)
        knee_db = abs(way) * metrics.db(echo / (1 - way * unknown)) + way * errors.knee_db
        # Outside the pulled loads the bounds are those around 50 ohm, not around the model's guess.
        seen = np.where(errors.is_pulled | (way == 0), load, 0) if export.model.has_loads else load
        found = export.evaluate(self.freq_hz, case_c, pin_dbm - knee_db, seen)

        ratio = found["gain"] * (1 - small[..., 1, 1] * seen) / small[..., 1, 0]
        wave_dbm = pin_dbm + metrics.db(ratio * self.s[..., 1, 0] / (1 - self.s[..., 1, 1] * load))
        # What a load changes fades with the wave's amplitude, as small signal is exact.
        level = np.minimum(10 ** ((wave_dbm - self._top_pout_dbm + FULL_LEVEL_DB) / 20), 1)
        pulled = errors.is_pulled * np.minimum(abs(load) / FULL_MISMATCH, 1)
        bent_db = unknown * np.minimum(abs(metrics.db(ratio)), BENT_DB)
        moved_db = way * (bent_db + errors.output_db + level * pulled * errors.pulled_db)
        ratio, vswr = ratio * 10 ** (moved_db / 20), (1 + unknown) / (1 - unknown)
        pout_dbm = wave_dbm + moved_db + metrics.delivered_db(load)

        vdd_v = idd_a = np.full(ratio.shape, np.nan)
        if export.model.has_current:
            # The rise of the current goes with the amplitude, and so with the knee.
            vdd_v, idd_a = abs(found["vdd_v"]), self._idq_a + (found["idd_a"] - self._idq_a) * 10 ** (knee_db / 20)
            open_a = level * (errors.assumed_share + vswr - 1) * np.maximum(idd_a, level * self._top_idd_a)
            idd_a = idd_a + current_way * (errors.current_a + pulled * errors.pulled_a + open_a)
            idd_a = np.maximum(idd_a, metrics.watts(pout_dbm) / np.maximum(vdd_v, LEAST_VOLTS))
        return StageState(
            *(self.index, export, np.broadcast_to(case_c, ratio.shape), pin_dbm, pout_dbm, vdd_v, idd_a, load, ratio),
            s11_change=found["gamma_in"] - small[..., 0, 1] * seen * found["gain"] - small[..., 0, 0],
            past_top_db=pin_dbm - knee_db - (self._top_dbm(case_c) if export.sink_c_per_w else self.top_dbm),
            load_turn_rad=2 * np.arctan(unknown) * abs(1 - abs(ratio)) + level * pulled * np.radians(errors.pulled_deg),
            unknown_vswr=vswr,
            harmonics={order: abs(found[f"h{order}"]) for order in export.model.harmonics},
        )

    def _top_dbm(self, case_c: Array) -> Array:
        return self.export.model.top_pin_dbm(self.freq_hz, case_c, bias=self.export.bias)

    @cached_property
    def _modelled_s(self) -> Array:
        return self.export.modelled_s(self.temps_c[:, None], self.freq_hz)

    @cached_property
    def _idq_a(self) -> Array:
        return self.export.quiescent(self.quiescent_c)["idd_a"]

    @cached_property
    def _top_pout_dbm(self) -> Array:
        return self.export.evaluate(self.freq_hz, self.quiescent_c, self.top_dbm)["pout_dbm"]

    @cached_property
    def _top_idd_a(self) -> Array:
        return self.export.evaluate(self.freq_hz, self.quiescent_c, self.top_dbm)["idd_a"]


def stage_records(levels: Sequence[StageLevels], amounts: Sequence[Array]) -> tuple[StageRecord, ...]:
    """Of the first case. `amounts` say how much each stage adds to the limit's figure, in any unit."""
    shares_pct = 100 * np.nan_to_num(amounts) / np.maximum(np.nansum(amounts, axis=0), 1e-300)
    tables = [{key: getattr(each, name)[0] for key, name in RECORDED.items()} for each in levels]
    for table, share_pct in zip(tables, shares_pct, strict=False):
        table["share_pct"] = share_pct
    return tuple(StageRecord(each.index + 1, each.export.label, own) for each, own in zip(levels, tables, strict=True))
