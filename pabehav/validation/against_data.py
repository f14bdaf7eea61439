"""The verdict on an export's values at the data's points."""

from dataclasses import replace

import numpy as np

from pabehav import tolerances
from pabehav.dataset import Dataset, PowerSweep
from pabehav.metrics import db, p1db_dbm
from pabehav.validation.differences import LIMITS, Errors, Floor, differences, judge, points
from pabehav.validation.figures import figures, mid_band_curves, whole_curve
from pabehav.validation.reference import Reference
from pabehav.validation.results import Check, Row


def compared(row: Row, measured: Dataset, reference: Reference, explain: Floor) -> Row:
    data, sweep = reference.data, reference.data.sweep
    in_band = [
        replace(block, s=np.where(reference.in_band(block)[:, None, None], block.s, np.nan)) for block in data.sparams
    ]
    in_band_data = replace(data, sparams=tuple(in_band), sweep=None if sweep and sweep.from_datasheet else sweep)
    checks = judge("data", differences(measured, in_band_data), LIMITS, explain)
    if sweep and sweep.from_datasheet and measured.sweep:
        checks += _datasheet_checks(measured.sweep, reference)
    outside_db = [
        abs(db(own.s[:, 1, 0]) - db(block.s[:, 1, 0]))[~reference.in_band(block)]
        for own, block in zip(measured.sparams, data.sparams, strict=False)
    ]
    return replace(
        row,
        checks=row.checks + checks,
        remark=row.remark if checks else "compared with the model only, having none of the data's points",
        figures=figures(measured, reference),
        outside_band_db=float(np.nanmax(np.concatenate([[0.0], *outside_db]))) or None,
        measured=measured,
    )


def _datasheet_checks(measured: PowerSweep, reference: Reference) -> tuple[Check, ...]:
    """The shape of a datasheet's curve is assumed, so only its P1dB and its highest output are judged."""
    sweep, modelled = reference.data.sweep, reference.modelled.sweep
    assert sweep and modelled
    misses_db, where = [], []
    for rows in mid_band_curves(sweep):
        wanted = sweep.take(rows)
        if own := whole_curve(measured.take(rows), modelled.take(rows)):
            misses_db.append([p1db_dbm(own) - p1db_dbm(wanted), own.pout_dbm.max() - wanted.pout_dbm.max()])
            where.append([*points(wanted)[0, :2], np.nan])
    if not where:
        return ()
    columns = np.nan_to_num(np.abs(misses_db), nan=99.0).T  # a P1dB that is never reached is far off
    errors = {
        name: Errors(column, np.array(where)) for name, column in zip(("p1db_db", "psat_db"), columns, strict=True)
    }
    return judge("data", errors, dict.fromkeys(errors, tolerances.POUT_DB))
