"""A power sweep saved as one file for each drive, which only the files' names state."""

from dataclasses import replace

import numpy as np

from pabehav.readers.labels import NONE, drive_dbm
from pabehav.readers.records import AXES, NOISE, RESULTS, S_PARAMETERS, SWEEP, Record


def with_drives(records: list[Record]) -> list[Record]:
    """S-parameters at several drives become a power sweep. If no temperature has several, they are small signal.

    A sweep has no S12 and no noise, so the lowest drive at each temperature also stays as it is, unless that
    temperature has a file without a drive.
    """
    small_signal = [record for record in records if record.kind == S_PARAMETERS]
    named = [record for record in small_signal if record.labels["drive"] != NONE]
    drives: dict[float, set[str]] = {}
    for record in named:
        drives.setdefault(_temp_c(record), set()).add(record.labels["drive"])
    if all(len(own) == 1 for own in drives.values()):
        return records

    names = [record.table.file for record in named]
    pins_dbm = {file: drive_dbm(file, names) for file in names}
    lowest_dbm = {at: min(pins_dbm[r.table.file] for r in named if _temp_c(r) == at) for at in drives}
    weak_dbm = max(lowest_dbm[at] for at in drives if len(drives[at]) > 1)
    undriven_c = {_temp_c(record) for record in small_signal if record not in named}
    kept = []
    for record in records:
        if record.kind not in (S_PARAMETERS, NOISE) or record.table.file not in pins_dbm:
            kept.append(record)
            continue
        temp_c, pin_dbm = _temp_c(record), pins_dbm[record.table.file]
        if pin_dbm == lowest_dbm[temp_c] and temp_c not in undriven_c:
            if pin_dbm > weak_dbm:
                raise record.table.file.error(
                    f"{pin_dbm:g} dBm is the only drive at its temperature, and may compress. Add the lower drives, "
                    "or move the file away."
                )
            kept.append(record)
        if record.kind == S_PARAMETERS and len(drives[temp_c]) > 1:
            kept.append(_as_sweep(record, pin_dbm))
    return kept


def _temp_c(record: Record) -> float:
    return float(np.nan_to_num(record.values["temp_c"][0], nan=np.inf))


def _as_sweep(record: Record, pin_dbm: float) -> Record:
    values = {name: cells for name, cells in record.values.items() if name in (*AXES[SWEEP], *RESULTS[SWEEP])}
    notes = (*record.notes, "The drive of a sweep was taken from its files' names.")
    sweep = replace(record, kind=SWEEP, values=values, notes=notes).holding("pin_dbm", pin_dbm)
    return sweep.take(values["freq_hz"] > 0)
