"""Data sets that differ in one supply voltage, control voltage or bias current, joined along the bias axis."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from pabehav.axes import Bias
from pabehav.dataset import Array
from pabehav.errors import InputError
from pabehav.readers.groups import is_one_part, is_one_set, require_one_set
from pabehav.readers.raw_table import grouped
from pabehav.readers.records import DATASHEET, SWEEP, DataRecord
from pabehav.readers.settings import (
    CURRENT,
    CURRENT_SCATTER,
    IMPLIED,
    IN_COLUMN,
    IN_HEADER,
    SI_PER_UNIT,
    SUPPLY,
    VOLTS_SCATTER,
    Setting,
)

_SAME_SETTING = 0.005  # of the largest: a name's 28V and a column's 27.9 V
_USUAL_NAMES = {SUPPLY: "Vdd", CURRENT: "Idq", "gate": "Vg"}


def with_supply(records: list[DataRecord], vdd_v: float | None) -> list[DataRecord]:
    """With the voltage of --vdd in each record that states none."""
    if vdd_v is None:
        return records
    if not 0 < vdd_v < np.inf:
        raise InputError(f"--vdd {vdd_v:g} cannot be right. Give the drain or collector voltage, above 0 V.")
    stated = {
        r: r.settings[SUPPLY].si for r in records if SUPPLY in r.settings and r.settings[SUPPLY].origin != IMPLIED
    }
    if len(stated) == len(records) and not np.allclose(list(stated.values()), vdd_v, rtol=VOLTS_SCATTER):
        raise InputError(
            f"--vdd is for files that state no supply voltage, and all do ({stated[records[0]]:g} V). "
            "Leave it out. To pick one of several, give --where bias=VALUE."
        )
    given = {SUPPLY: Setting(SUPPLY, "Vdd", "V", vdd_v, IN_COLUMN)}
    return [record if record in stated else replace(record, settings=record.settings | given) for record in records]


def along_bias(
    records: list[DataRecord], where_names: Sequence[str]
) -> tuple[list[DataRecord], Bias | None, list[str]]:
    """The records with a column `bias` if one setting tells their sets apart, what it is, and notes.

    Of several settings that do, the one that was set has the fewest values: the others follow it and temperature.
    """
    if not is_one_set(records, where_names) and is_one_part(records):
        roles = dict.fromkeys(role for record in records for role in record.settings)
        found = [(role, values) for role in roles for values in _axes(records, role, where_names)]
        if found:
            role, values = min(found, key=lambda axis: _rank(*axis))
            return _joined(records, role, values)
    return records, None, list(require_one_set(records, where_names))


def _rank(role: str, values: dict[DataRecord, float]) -> tuple[int, bool, bool, bool]:
    own = [record.settings[role] for record in values]
    return len(set(values.values())), all(s.origin == IN_HEADER for s in own), role != SUPPLY, not own[0].is_voltage


def _axes(records: list[DataRecord], role: str, where_names: Sequence[str]) -> Iterator[dict[DataRecord, float]]:
    """The bias of each record that states it, in volts or amperes, if this role's values make an axis."""
    stating = [record for record in records if role in record.settings]
    silent = [record for record in records if role not in record.settings]
    own = [record.settings[role] for record in stating]
    families = {record.family for record in stating if "load_mag" not in record.values} - {DATASHEET}
    if any(r.family in families and "load_mag" not in r.values for r in silent) or len({s.unit[-1:] for s in own}) > 1:
        return
    # A header may hold a meter's readings, and two runs that differ only by its scatter are not two biases.
    is_read = all(setting.origin == IN_HEADER for setting in own)
    gaps = [VOLTS_SCATTER / 3 if own[0].is_voltage else CURRENT_SCATTER] if is_read else [_SAME_SETTING, 0.0]
    for gap in gaps:
        values = dict(zip(stating, _set_points(np.array([setting.si for setting in own]), gap).tolist(), strict=True))
        groups = [*grouped(stating, values.get).values(), silent]
        if _is_independent(values) and all(is_one_set(group, where_names) for group in groups):
            yield values
            return


def _set_points(readings: Array, gap: float) -> Array:
    """Each run of close readings as the one of them that is shortest to write, rounded to their scatter."""
    distinct, codes = np.unique(readings, return_inverse=True)
    sizes = np.maximum(abs(distinct[1:]), abs(distinct[:-1]))
    runs = np.split(distinct, np.flatnonzero(np.diff(distinct) > (gap + 1e-9) * sizes) + 1)
    points = [run[0] if len(run) == 1 else _roundest(run) for run in runs]
    return np.repeat(points, list(map(len, runs)))[codes]


def _roundest(run: Array) -> float:
    rounded = (float(f"{np.median(run):.{digits}g}") for digits in range(1, 18))
    return next(value for value in rounded if run[0] - np.ptp(run) <= value <= run[-1] + np.ptp(run))


def _is_independent(values: dict[DataRecord, float]) -> bool:
    """Whether the effect of bias can be told from that of temperature, and from that of drive on a sagging supply."""
    for family, records in grouped(values, lambda record: record.family).items():
        for first, second in combinations(grouped(records, values.get).values(), 2) if family != DATASHEET else ():
            temps_c = [{temp_c for record in own for temp_c, _ in record.places} for own in (first, second)]
            is_crossed = temps_c[0] & temps_c[1] or min(map(len, temps_c)) > 1
            if is_crossed and (family != SWEEP or _share_drives(first, second)):
                return True
    return False


def _share_drives(*groups: list[DataRecord]) -> bool:
    pins_dbm = [np.concatenate([record.values["pin_dbm"] for record in group]) for group in groups]
    return bool(max(map(np.min, pins_dbm)) <= min(map(np.max, pins_dbm)))


def _joined(
    records: list[DataRecord], role: str, values: dict[DataRecord, float]
) -> tuple[list[DataRecord], Bias, list[str]]:
    own = sorted((record.settings[role] for record in values), key=lambda setting: setting.origin)
    unit = "V" if role == SUPPLY else own[0].unit
    names = [setting.name for setting in own if setting.name.isascii() and setting.name.replace("_", "").isalnum()]
    name = names[0] if names else _USUAL_NAMES.get(role, "Vctl" if own[0].is_voltage else "Ibias")
    bias = Bias(name[0].upper() + name[1:], unit, role == SUPPLY)
    titles = {setting.title for setting in own}
    measured = sorted({value for record, value in values.items() if record.kind != DATASHEET})
    middle, joined, notes = measured[(len(measured) - 1) // 2], [], []
    for record in records:
        if record not in values and record.kind == DATASHEET:
            joined.append(record)
            continue
        si = values.get(record, middle)
        value = float(f"{si / SI_PER_UNIT[unit]:.12g}")
        if record not in values:
            remedy = "give --vdd" if bias.is_supply else "put the bias in its name"
            title = record.table.file.title
            notes.append(f"{title} states no bias and is taken to be at {bias.label(value)}. If it is not, {remedy}.")
        settings = record.settings | {role: replace(own[0], unit=unit, value=value)}
        columns = {title: name for title, name in record.columns.items() if title not in titles}
        joined.append(replace(record.holding("bias", value), settings=settings, columns=columns))
    return joined, bias, list(dict.fromkeys(notes))
