"""A power sweep saved as one file for each drive, which only the files' names state."""

from dataclasses import replace

from pabehav.readers.labels import NONE, drive_token
from pabehav.readers.raw_table import grouped
from pabehav.readers.records import AXES, DATASHEET, RESULTS, S_PARAMETERS, SWEEP, DataRecord

_NOTE = "The drive of a sweep was taken from its files' names. Any S12 and noise are those of small signal."


def with_drives(records: list[DataRecord], neighbours: list[str]) -> list[DataRecord]:
    """S-parameters at several drives become a power sweep. If no temperature has several, they are small signal.

    A sweep has no S12 and no noise, so the lowest drive at each temperature also stays as it is, unless that
    temperature has a file without a drive.
    """
    driven = [r for r in records if r.labels["drive"] != NONE and r.kind != DATASHEET and "pin_dbm" not in r.values]
    swept = [record for record in driven if record.kind == SWEEP]  # Pout over frequency
    temp_of = {record: min(record.places)[0] for record in driven if record.kind != SWEEP}
    is_sweep = len({(at, record.labels["drive"]) for record, at in temp_of.items()}) > len(set(temp_of.values()))
    pins_dbm = {record: _drive_dbm(record, neighbours) for record in (driven if is_sweep else swept)}
    kept = [record for record in records if record not in pins_dbm]
    undriven_c = {at for record in kept if record.kind == S_PARAMETERS for at, _ in record.places}
    by_temperature = grouped(temp_of if is_sweep else (), temp_of.get)
    drives_at = {at: {pins_dbm[record] for record in own} for at, own in by_temperature.items()}
    for record in temp_of if is_sweep else ():
        pin_dbm, drives_dbm = pins_dbm[record], drives_at[temp_of[record]]
        if len(drives_dbm) == 1 and all(pin_dbm > min(others) for others in drives_at.values() if len(others) > 1):
            raise record.table.file.error(
                f"{pin_dbm:g} dBm is the only drive at its temperature, and may compress. Add the lower drives, "
                "or move the file away."
            )
        if pin_dbm == min(drives_dbm) and temp_of[record] not in undriven_c:
            kept.append(record)
        if record.kind == S_PARAMETERS and len(drives_dbm) > 1:
            swept.append(record)
    return kept + [_as_sweep(record, pins_dbm[record]) for record in swept]


def _drive_dbm(record: DataRecord, neighbours: list[str]) -> float:
    token = drive_token(record.table.file)
    if len(values := token.values(neighbours) if token else ()) != 1:
        choices = " or ".join(f"{value:g}" for value in values)
        raise record.table.file.error(f"its drive may be {choices} dBm. Name it like amp_-10dBm or amp_+2.5dBm.")
    return values[0]


def _as_sweep(record: DataRecord, pin_dbm: float) -> DataRecord:
    values = {name: cells for name, cells in record.values.items() if name in (*AXES[SWEEP], *RESULTS[SWEEP])}
    columns = {title: quantity for title, quantity in record.columns.items() if not quantity.startswith("s12")}
    sweep = replace(record, kind=SWEEP, values=values, columns=columns, notes=(*record.notes, _NOTE))
    sweep = sweep.holding("pin_dbm", pin_dbm)
    return sweep.take(values["freq_hz"] > 0) if values["freq_hz"].any() else sweep
