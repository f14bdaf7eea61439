"""The line-up of a chain, from its models: each part's gain, level, back-off, heat, and share of noise and IM3.

Noise follows Friis's formula. The stages' IM3 voltages are added in phase, which is the intercept formula,

    1 / OIP3 = sum 1 / (OIP3_n G_n),    where G_n is the gain after part n.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from pabehav import metrics
from pabehav.dataset import Array
from pabehav.errors import InputError
from pabehav.verification.design import Design
from pabehav.verification.envelope import TWO_TONE_MEAN_DB, Envelope
from pabehav.verification.linear import modelled
from pabehav.verification.noise import friis_terms
from pabehav.verification.parts import UNSTATED_TEMP_C, Export, Part, has_current, is_passive
from pabehav.verification.records import BudgetRow, LineUp
from pabehav.verification.results import Outcome
from pabehav.verification.spec import BudgetPoint, Condition, Limit
from pabehav.verification.stages import StageState
from pabehav.verification.support import check_supported, supports
from pabehav.verification.survey import PAST_THE_DATA_DB, own_two_tones_dbm

BACK_OFF_DB = 10.0  # of the drive under the nominal P1dB's, where the specification states no level
TONES_UNDER_P1DB_DB = (25.0, 3.0)  # the mean power at which a stage's OIP3 is taken stays within these
CURVE_DB = np.arange(-60.0, 0.01, 0.05)  # from the end of the power data


def budget_of(design: Design, stated: BudgetPoint, outcomes: Sequence[Outcome]) -> tuple[tuple[LineUp, ...], list[str]]:
    """Cold, nominal and hot, and notes. The conditions are those of the limits that could be checked."""
    limits = [each.limit for each in outcomes if each.verdict != "not checked" and not each.limit.is_quiescent]
    if design.netlist or design.alone or not limits:
        return (), []
    at_level = [each for each in limits if not np.isnan([each.pin_dbm, each.pout_dbm]).all()]
    limit = (at_level or [each for each in limits if each.name != "mu"] or limits)[0]
    if at_level and np.isnan([stated.pin_dbm, stated.pout_dbm]).all():
        over_db = TWO_TONE_MEAN_DB * (limit.name == "oip3_dbm")
        stated = replace(stated, pin_dbm=limit.pin_dbm + over_db, pout_dbm=limit.pout_dbm + over_db)
    freq_hz = _middle(limit.freq_hz) if np.isnan(stated.freq_hz) else stated.freq_hz
    biases = design.swept_biases(limit.bias)
    design = design.at(biases[len(biases) // 2])
    cold_c, hot_c = min(each.temp_c.span[0] for each in limits), max(each.temp_c.span[1] for each in limits)
    nominal_c = UNSTATED_TEMP_C if cold_c < UNSTATED_TEMP_C < hot_c else (cold_c + hot_c) / 2
    names = {cold_c: "cold", hot_c: "hot"} | {nominal_c: "nominal"}
    try:
        chains = {temp_c: Chain(design, temp_c, freq_hz) for temp_c in sorted(names)}
        for chain in chains.values():
            check_supported(design, chain.limit)
    except InputError as error:
        return (), [f"There is no line-up: {error}"]
    usual_dbm = chains[nominal_c].usual_drive_dbm()
    line_ups, notes = [], []
    for temp_c, chain in chains.items():
        pin_dbm = stated.pin_dbm if np.isnan(stated.pout_dbm) else chain.drive_for_dbm(stated.pout_dbm)
        pin_dbm = usual_dbm if np.isnan(pin_dbm) else pin_dbm
        if pin_dbm > chain.top_dbm:
            notes.append(f"The {names[temp_c]} line-up is at {chain.top_dbm:.1f} dBm in, where the power data ends.")
        line_ups.append(chain.line_up(names[temp_c], float(np.minimum(pin_dbm, chain.top_dbm))))
    return tuple(line_ups), notes


def _middle(axis: Condition) -> float:
    return float(np.mean(axis.span)) if axis.is_range else axis.values[len(axis.values) // 2]


class Chain:
    """At one temperature and frequency, into 50 ohm. An amplifier whose power data does not reach there is taken as
    linear, and what follows from its compression is NaN."""

    def __init__(self, design: Design, temp_c: float, freq_hz: float) -> None:
        self._design, self._temp_c, self._freq_hz = design, temp_c, freq_hz
        self.limit = Limit("gain_db", {}, Condition((temp_c,)), Condition((freq_hz,)), 0.0, 1.0, np.nan, None)
        self._response = modelled(design, np.array([temp_c]), np.array([freq_hz]))

    @cached_property
    def top_dbm(self) -> float:
        return self._envelope.top_dbm.item() + PAST_THE_DATA_DB if self._envelope.stages else np.inf

    def usual_drive_dbm(self) -> float:
        if not self._envelope.stages:
            return np.nan
        return float(np.round(min(self._envelope.one_db_drive_dbm.item(), self.top_dbm) - BACK_OFF_DB))

    def drive_for_dbm(self, pout_dbm: float) -> float:
        """Infinite if the power data ends first."""
        if not self._envelope.stages:
            return pout_dbm - metrics.db(self._response.s[..., 1, 0]).item()
        pin_dbm = self._envelope.drive_for_dbm(pout_dbm).item()
        return pin_dbm if self._envelope.pout_dbm(pin_dbm).item() > pout_dbm - PAST_THE_DATA_DB else np.inf

    def noise_factors(self) -> Array:
        """(2, parts): F - 1 of each, and that at the chain's input."""
        if not all(supports(self._design, at, self.limit, "noise_figure_db") for at in range(len(self._design.parts))):
            return np.full((2, len(self._design.parts)), np.nan)
        return np.reshape(friis_terms(self._design, self._response), (2, -1))

    def line_up(self, name: str, pin_dbm: float) -> LineUp:
        parts, envelope = self._design.parts, self._envelope
        states = envelope.state(pin_dbm).stages if envelope.stages and np.isfinite(pin_dbm) else ()
        network, by_index = envelope.network(states), {state.index: state for state in states}
        leaving, returning = (waves[..., 1::2, 0].ravel() for waves in (network.outgoing, network.incident))
        passed_db = 10 * np.log10(np.maximum(abs(leaving) ** 2 - abs(returning) ** 2, 1e-30))
        gains_db, pouts_dbm = np.diff(passed_db, prepend=0.0), pin_dbm + passed_db
        own_noise, noise = self.noise_factors()
        p1db_dbm, oip3_dbm = np.transpose([self._limits_dbm(part, by_index.get(at)) for at, part in enumerate(parts)])
        im3 = 1 / metrics.watts(oip3_dbm + passed_db[-1] - passed_db)
        taken_w = metrics.watts(pin_dbm) * (1 - abs(network.s[..., 0, 0].item()) ** 2)
        lost_w = -np.diff(metrics.watts(pouts_dbm), prepend=taken_w)
        heat = [self._heat(part, by_index.get(at), lost_w[at]) for at, part in enumerate(parts)]
        pdiss_w, case_c = np.transpose(heat)
        with np.errstate(invalid="ignore", divide="ignore"):
            of_noise = [10 * np.log10(1 + own_noise), 100 * noise / noise.sum()]
            of_im3 = [oip3_dbm, 100 * im3 / im3.sum()]
            columns = np.array([gains_db, pouts_dbm, p1db_dbm - pouts_dbm, pdiss_w, case_c, *of_noise, *of_im3])
            columns[np.isinf(columns)] = np.nan
            whole_dbm = 30 - 10 * np.log10(im3.sum()) if im3.sum() else np.nan
        rows = [BudgetRow(at + 1, part.label, *columns[:, at].tolist()) for at, part in enumerate(parts)]
        total = BudgetRow(
            0,
            "whole",
            gain_db=float(passed_db[-1]),
            pout_dbm=float(pouts_dbm[-1]),
            back_off_db=self._p1db_dbm - float(pouts_dbm[-1]) if np.isfinite(whole_dbm) else np.nan,
            pdiss_w=float(pdiss_w.sum()),
            case_temp_c=float(case_c.max()),
            noise_figure_db=float(10 * np.log10(1 + noise.sum())),
            noise_pct=sum(row.noise_pct for row in rows),
            oip3_dbm=float(whole_dbm),
            im3_pct=sum(row.im3_pct for row in rows),
        )
        return LineUp(name, self._temp_c, self._freq_hz, pin_dbm, tuple(rows), total)

    @cached_property
    def _envelope(self) -> Envelope:
        envelope = Envelope.as_simulated(self._design, self._response)
        known = [each for each in envelope.stages if supports(self._design, each.index, self.limit, "pout_dbm")]
        count = len(known)
        return Envelope(self._response, self._response.stages, known, envelope.errors[:count], envelope.ways[:count])

    @property
    def _p1db_dbm(self) -> float:
        return self._envelope.p1db_dbm().item() if self._envelope.deepest_db.item() >= 1 else np.nan

    def _limits_dbm(self, part: Part, state: StageState | None) -> tuple[float, float]:
        """Its own P1dB and OIP3, into the load that it has. Those of a passive part are infinite."""
        if state is None:
            return (np.inf, np.inf) if is_passive(part) else (np.nan, np.nan)
        export, conditions = state.export, (self._freq_hz, state.case_c.item())
        pins_dbm = export.model.top_pin_dbm(*conditions, bias=export.bias) + CURVE_DB
        pouts_dbm = export.evaluate(*conditions, pins_dbm, state.load.item())["pout_dbm"]
        compression_db = np.maximum.accumulate((pouts_dbm - pins_dbm)[0] - (pouts_dbm - pins_dbm))
        knee_dbm, p1db_dbm = (np.interp(1, compression_db, each) for each in (pins_dbm, pouts_dbm))
        held = replace(state, pin_dbm=np.clip(state.pin_dbm, *np.subtract(knee_dbm, TONES_UNDER_P1DB_DB)))
        oip3_dbm = metrics.oip3_dbm(*own_two_tones_dbm(held, np.array(self._freq_hz))).item()
        return float(p1db_dbm) if compression_db[-1] >= 1 else np.nan, oip3_dbm

    def _heat(self, part: Part, state: StageState | None, lost_w: float) -> tuple[float, float]:
        """Its dissipation and its case temperature. `lost_w` is the RF power that it takes, less what it gives."""
        if state is not None:
            return state.pdiss_w.item(), state.case_c.item()
        case_c = float(part.case_c(self._temp_c))
        if isinstance(part, Export) and has_current(part):
            return part.quiescent(case_c)["pdiss_w"].item() + float(np.nan_to_num(lost_w)), case_c
        return float(np.maximum(np.nan_to_num(lost_w), 0)) if is_passive(part) else np.nan, case_c
