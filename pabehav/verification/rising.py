"""A limit's signal at rising drive, and the highest mean output up to which the limit is met."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pabehav import metrics
from pabehav.dataset import Array
from pabehav.interpolation import interpolate
from pabehav.verification.between import beyond
from pabehav.verification.choosing import worst_columns
from pabehav.verification.heat import EDGE_C
from pabehav.verification.modulated import SignalSurvey
from pabehav.verification.sending import SHOWN, Sender, amplitude, figure_of, most_of
from pabehav.verification.signal_paths import LinearDistortion

UNDER_TOP_DB = np.array([40, 29, 22, 17, 13, 10, 7.5, 5, 2.5, 0])  # of the peaks, from the end of the power data
FIGURE_NAMES = ("pout_dbm", "aclr_dbc", "evm_pct", "droop_db")
CROSSING_ROUNDS = 2


@dataclass(frozen=True, eq=False)
class Rising:
    """One temperature's row of `SignalCurves`."""

    freq_hz: float
    pout_dbm: Array
    aclr_dbc: Array
    evm_pct: Array
    droop_db: Array
    highest_pout_dbm: float
    assured_pout_dbm: float
    is_cut_short: bool  # the limit is still met where the data ends


def rising_drive(sender: Sender, linear: LinearDistortion, rows: Array, worst: Array) -> list[Rising]:
    """`worst` has for each row the column that is worst at the limit's own level. At the highest output another may
    be, so every carrier is surveyed again over drive."""
    survey = sender.survey
    columns = np.union1d(worst_columns(survey)[1][rows], worst)
    top_dbm = survey.envelope.top_dbm[0][np.ix_(rows, columns)] - survey.signal.papr_db
    drives_dbm = (top_dbm[..., None] - UNDER_TOP_DB).reshape(rows.size, -1)
    ladder = _Ladder(sender, linear, rows, columns, survey.at(rows, np.repeat(columns, UNDER_TOP_DB.size), drives_dbm))
    return [ladder.lowest(at, int(np.searchsorted(columns, own))) for at, own in enumerate(worst)]


class _Ladder:
    """Tables are (rows, columns, drives)."""

    def __init__(
        self, sender: Sender, linear: LinearDistortion, rows: Array, columns: Array, driven: SignalSurvey
    ) -> None:
        self._sender, self._linear, self._rows, self._columns, self._driven = sender, linear, rows, columns, driven
        is_known = driven.state.is_settled[0]
        for stage in driven.state.stages:  # a heat sink may take the case past the data
            is_known = is_known & (beyond(np.array(stage.export.model.temp_range_c), stage.case_c[0]) <= EDGE_C)
        pout_dbm = np.where(is_known, driven.state.pout_dbm[0], np.nan)
        tables = driven.drive_dbm, pout_dbm, driven.modelled, driven.modelled + driven.error()[1]
        self._pin_dbm, self._pout_dbm, self._surveyed, self._most = (
            table.reshape(rows.size, columns.size, -1) for table in tables
        )

    def lowest(self, row: int, worst: int) -> Rising:
        """Of that column, and of the one that the survey finds to miss the limit first."""
        limit = self._driven.limit
        allowed = amplitude(limit, limit.bounds["max"]) / SHOWN[limit.name][0]
        excess_db = metrics.db(self._surveyed[row] / max(float(allowed), 1e-30))
        crossings_dbm = list(map(_crossing, self._pout_dbm[row], excess_db))
        first = int(np.nan_to_num(crossings_dbm, nan=-np.inf).argmin())
        found = [self._rising(row, column) for column in dict.fromkeys([worst, first])]
        lowest = min(found, key=lambda each: np.nan_to_num(each.highest_pout_dbm, nan=-np.inf))
        return replace(lowest, assured_pout_dbm=float(np.min([each.assured_pout_dbm for each in found])))

    def _rising(self, row: int, column: int) -> Rising:
        sender, driven, limit = self._sender, self._driven, self._driven.limit
        point, bound = (int(self._rows[row]), int(self._columns[column])), limit.bounds["max"]
        freq_hz = float(sender.survey.envelope.response.freq_hz[point[1]])
        drives_dbm = self._pin_dbm[row, column]
        cases_c = np.array(
            [sender.cases_c(driven, (row, column * drives_dbm.size + at)) for at in range(drives_dbm.size)]
        )

        def sent(pin_dbm: float) -> list[float]:
            """The drive, the limit's figure, and `FIGURE_NAMES`."""
            own_c = tuple(float(np.interp(pin_dbm, drives_dbm, each_c)) for each_c in cases_c.T)
            result = sender.send(point, pin_dbm, own_c)
            return [pin_dbm, figure_of(limit, result), *(getattr(result, name) for name in FIGURE_NAMES)]

        def excess_db(values: Array, allowed: float = bound) -> Array:
            return metrics.db(amplitude(limit, values)) - metrics.db(amplitude(limit, allowed))

        table = np.full((drives_dbm.size, 2 + len(FIGURE_NAMES)), np.nan)
        for at in np.flatnonzero(np.isfinite(self._pout_dbm[row, column])):
            table[at] = np.array(sent(float(drives_dbm[at])), float)
        closer = table[np.isfinite(table[:, 0])]
        is_cut_short = not (closer[:, 1] > bound).any()
        for _ in range(0 if is_cut_short else CROSSING_ROUNDS):
            if np.isfinite(pin_dbm := _crossing(closer[:, 0], excess_db(closer[:, 1]))):
                closer = np.vstack([closer, np.array(sent(pin_dbm), float)])
                closer = closer[closer[:, 0].argsort()]
        reach_dbm = np.fmax.reduce(self._pout_dbm[row], axis=1).min()  # of every carrier
        highest_dbm = float(np.minimum(_crossing(closer[:, 2], excess_db(closer[:, 1])), reach_dbm))

        # The error reaches to the worst carrier at the same output.
        pouts_dbm, surveyed = self._pout_dbm[row, column], self._surveyed[row, column]
        at_same = np.max(list(map(partial(_at_output, pouts_dbm), self._pout_dbm[row], self._most[row])), axis=0)
        most = most_of(limit, self._linear, table[:, 1], surveyed, at_same - surveyed, freq_hz)
        guarded = bound - limit.guard if limit.figure.signed else max(bound - limit.guard, 0)
        assured_dbm = float(np.minimum(_crossing(table[:, 2], excess_db(most, guarded)), highest_dbm))
        pout_dbm, aclr_dbc, evm_pct, droop_db = table[:, 2:].T
        is_cut_short |= highest_dbm == reach_dbm
        return Rising(freq_hz, pout_dbm, aclr_dbc, evm_pct, droop_db, highest_dbm, assured_dbm, bool(is_cut_short))


def _at_output(wanted_dbm: Array, pout_dbm: Array, sizes: Array) -> Array:
    """Straight in dB, and on past the ends."""
    known = np.isfinite(pout_dbm)
    if not known.any():
        return np.full(wanted_dbm.shape, np.nan)
    axis_dbm = np.maximum.accumulate(pout_dbm[known])
    return 10 ** (interpolate([axis_dbm], metrics.db(sizes[known]), [wanted_dbm], extend=True) / 20)


def _crossing(levels: Array, excess: Array) -> float:
    """The level at which the excess first passes zero, or else the last. NaN if the first is over already."""
    known = np.isfinite(levels) & np.isfinite(excess)
    levels, excess = levels[known], excess[known]
    if not levels.size or excess[0] > 0:
        return np.nan
    over = int(np.argmax(excess > 0))
    return float(np.interp(0, excess[over - 1 : over + 1], levels[over - 1 : over + 1]) if over else levels[-1])
