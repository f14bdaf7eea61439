"""From the joined points of power sweeps to the sweep at 50 ohm and the load-pull."""

from dataclasses import replace

import numpy as np

from pabehav.dataset import Array, LoadPull, PowerSweep
from pabehav.readers.points import SAME_POINT_DB, Points, join
from pabehav.readers.records import LOAD, DataRecord
from pabehav.readers.settings import SUPPLY
from pabehav.readers.supply import supply_current_a

_HARMONICS = (2, 3)
_WHOLE = ("s21_deg", "s11_db", "s11_deg", "s22_db", "s22_deg")  # used only if every point has them
_MAY_HAVE_GAPS = ("idd_a", "h2_dbc", "h2_deg", "h3_dbc", "h3_deg")


def power_sweeps(
    records: list[DataRecord], losses_db: tuple[float, float], notes: list[str]
) -> tuple[PowerSweep | None, LoadPull | None]:
    """`losses_db` are those of the input and the output cable."""
    records = [r.holding("vdd_v", r.settings[SUPPLY].si) if SUPPLY in r.settings else r for r in records]
    plain = [record for record in records if "load_mag" not in record.values]
    pulled = [record for record in records if "load_mag" in record.values]
    matched = _at_50_ohm(pulled, plain) if pulled else []
    pulled = [own for record in pulled if len((own := record.take(record.values["load_mag"] > 0)).lines)]
    if any(losses_db):
        notes.append("The sweep is corrected for {:g} dB of input and {:g} dB of output loss.".format(*losses_db))
    return (
        PowerSweep(**_columns(join(plain + matched, notes), *losses_db)) if plain or matched else None,
        LoadPull(**_columns(join(pulled, notes), *losses_db)) if pulled else None,
    )


def _at_50_ohm(pulled: list[DataRecord], plain: list[DataRecord]) -> list[DataRecord]:
    """A load-pull's rows at 50 ohm, where they add to a sweep from another bench and take no column from it."""
    swept = {curve for record in plain for curve in _curve_keys(record)}
    needed = {name for record in plain for name in record.values if name in (*_WHOLE, *_MAY_HAVE_GAPS)}
    matched = []
    for record in pulled:
        own = record.take(record.values["load_mag"] == 0)
        own = own.take(np.array([curve not in swept for curve in _curve_keys(own)], dtype=bool))
        if len(own.lines) and needed <= own.values.keys():
            matched.append(replace(own, values={name: cells for name, cells in own.values.items() if name not in LOAD}))
    return matched


def _curve_keys(record: DataRecord) -> list[tuple[float, ...]]:
    columns = (np.nan_to_num(record.values[name]) for name in ("temp_c", "bias", "freq_hz") if name in record.values)
    return list(zip(*(column.tolist() for column in columns), strict=True))


def _columns(points: Points, input_loss_db: float, output_loss_db: float) -> dict[str, Array]:
    pout_dbm = _pout_dbm(points, input_loss_db + output_loss_db)
    points.values["idd_a"] = supply_current_a(points, pout_dbm, input_loss_db, output_loss_db)
    for order in _HARMONICS:
        points.values[f"h{order}_dbc"] = _harmonic_dbc(points, order, pout_dbm)
    columns = {name: points.values[name] for name in points.axes} | {"pout_dbm": pout_dbm + output_loss_db}
    columns["pin_dbm"] = columns["pin_dbm"] - input_loss_db
    for name in (*_WHOLE, *_MAY_HAVE_GAPS):
        cells = _filled(points, name) if name in _MAY_HAVE_GAPS else points.column(name)
        if np.isfinite(cells).all():
            columns[name.replace("s21", "phase")] = cells
        elif np.isfinite(cells).any():
            points.notes.append(f"Only part of the sweep has {name}, so it was not used.")
    for order in _HARMONICS:
        if f"h{order}_dbc" not in columns:
            columns.pop(f"h{order}_deg", None)
    if "idd_a" in columns:
        columns["vdd_v"] = points.values["vdd_v"]
    return columns


def _pout_dbm(points: Points, losses_db: float) -> Array:
    pin_dbm, pout_dbm, gain_db = map(points.column, ("pin_dbm", "pout_dbm", "gain_db"))
    gap_db = gain_db - (pout_dbm - pin_dbm)
    disagrees = np.minimum(abs(gap_db), abs(gap_db - losses_db)) > SAME_POINT_DB
    points.refuse(
        disagrees,
        f"the gain is {gap_db[np.argmax(disagrees)]:+.2f} dB from Pout minus Pin. Leave the wrong one out "
        'with --column "TITLE=ignore", or give the cables between them with --input-loss and --output-loss.',
    )
    for other_db in (gain_db, points.column("s21_db") + _delivered_db(points)):
        pout_dbm = np.where(np.isnan(pout_dbm), pin_dbm + other_db, pout_dbm)
    points.refuse(np.isnan(pout_dbm), "no file gives Pout or gain at this point. Joined files need the same sweep.")
    is_dc = points.column("freq_hz") == 0
    points.refuse(is_dc, "a power sweep cannot be at 0 Hz. Keep only the rows of the fundamental.")
    return pout_dbm


def _delivered_db(points: Points) -> Array:
    """The power that the load takes, against that of the outgoing wave."""
    return 10 * np.log10(1 - np.nan_to_num(points.column("load_mag")) ** 2)


def _harmonic_dbc(points: Points, order: int, pout_dbm: Array) -> Array:
    stated_dbc = points.column(f"h{order}_dbc")
    if not (stated_dbc <= 0).any():  # written as a suppression
        stated_dbc = -stated_dbc
    from_power_dbc = points.column(f"h{order}_dbm") - pout_dbm
    points.refuse(
        abs(stated_dbc - from_power_dbc) > SAME_POINT_DB,
        f'harmonic {order} in dBc contradicts that in dBm. Leave the wrong one out with --column "TITLE=ignore".',
    )
    return np.where(np.isnan(stated_dbc), from_power_dbc + _delivered_db(points), stated_dbc)


def _filled(points: Points, name: str) -> Array:
    """The column with its gaps closed along each curve, as at low drive where a reading is lost in rounding or noise.

    Below its first reading a current holds, and harmonic n falls by n - 1 dB for each dB.
    """
    cells, pin_dbm = points.column(name).copy(), points.column("pin_dbm")
    if not 0 < (gaps := np.isnan(cells).sum()) < len(cells):
        return cells
    slope = int(name[1]) - 1 if name.endswith("dbc") else 0
    for rows in points.runs([axis for axis in points.axes if axis != "pin_dbm"]):
        known, lacking = rows[np.isfinite(cells[rows])], rows[np.isnan(cells[rows])]
        if known.size:
            readings = np.unwrap(cells[known], period=360) if name.endswith("deg") else cells[known]
            below_db = np.minimum(pin_dbm[lacking] - pin_dbm[known[0]], 0)
            cells[lacking] = np.interp(pin_dbm[lacking], pin_dbm[known], readings) + slope * below_db
    if np.isfinite(cells).all():
        points.notes.append(f"{gaps} points give no usable {name}, and follow their neighbours in the drive sweep.")
    return cells
