"""Tables as records: rows of known quantities at known temperatures, of one kind and under one set of conditions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pabehav.dataset import Array
from pabehav.errors import InputError
from pabehav.readers import temperature
from pabehav.readers.conditions import group_codes, split_by_conditions
from pabehav.readers.labels import file_labels, frequency_in_name
from pabehav.readers.quantities import DATASHEET, Quantities, read_quantities
from pabehav.readers.table import Table
from pabehav.units import parse_freq_hz

S_PARAMETERS, SWEEP, NOISE, NUMBERS = "S-parameters", "power sweep", "noise parameters", "datasheet numbers"
AXES = {
    S_PARAMETERS: ("temp_c", "freq_hz"),
    SWEEP: ("temp_c", "freq_hz", "pin_dbm"),
    NOISE: ("temp_c", "freq_hz"),
    NUMBERS: ("temp_c", "freq_hz"),
}
_S_COLUMNS = tuple(f"{name}_{part}" for name in ("s11", "s21", "s12", "s22") for part in ("db", "deg"))
_RESULTS = {
    S_PARAMETERS: _S_COLUMNS,
    SWEEP: ("pout_dbm", "gain_db", *(name for name in _S_COLUMNS if not name.startswith("s12"))),
    NOISE: ("nfmin_db", "gamma_opt_db", "gamma_opt_deg", "rn_ohm"),
    NUMBERS: DATASHEET,
}
_SENSOR_SPREAD_C = 1.0


@dataclass(frozen=True, eq=False)
class Record:
    table: Table
    kind: str
    lines: Array
    values: dict[str, Array]
    labels: dict[str, str]
    complaint: InputError  # what to say if it has no results and no other file makes up for that
    unused: tuple[str, ...] = ()
    temp_origin: str = "column"
    notes: tuple[str, ...] = ()

    @property
    def results(self) -> set[str]:
        return self.values.keys() & set(_RESULTS[self.kind])

    def take(self, rows: Array | slice) -> "Record":
        return replace(self, lines=self.lines[rows], values={name: cells[rows] for name, cells in self.values.items()})

    def holding(self, name: str, value: float) -> "Record":
        return replace(self, values=self.values | {name: np.full(len(self.lines), value)})


def to_records(tables: list[Table], told: Mapping[str, str], asked: Sequence[str]) -> list[Record]:
    """`told` is what --column says, and `asked` are the names given to --where."""
    by_file: dict[str, list[Table]] = {}
    for table in tables:
        by_file.setdefault(str(table.file.location), []).append(table)
    records = []
    for own in by_file.values():
        # Beside the data a file may hold other things: a sheet of settings, a block of derived results.
        found = [record for table in own for record in _records(table, told, asked, is_optional=len(own) > 1)]
        if not found:
            raise _unrecognised(own[0])
        records += found
    # The gain and return losses in a datasheet's table serve only where there are no S-parameters.
    sheets = {record.table for record in records if record.kind == NUMBERS}
    typical = [record for record in records if record.kind == S_PARAMETERS and record.table in sheets]
    is_needed = all(record.kind == NUMBERS or record in typical for record in records)
    for record in typical if is_needed else ():
        if (empty := np.isnan(sum(record.values.values()))).any():
            message = "without S-parameters this table gives the gain, so fill in this row's empty cells."
            raise record.table.file.error(message, record.lines[np.argmax(empty)])
    return records if is_needed else [record for record in records if record not in typical]


def _records(table: Table, told: Mapping[str, str], asked: Sequence[str], is_optional: bool) -> Iterator[Record]:
    found = read_quantities(table, told)
    values, notes = _complete_powers(found.values), _settle_temperatures(found.values)
    kinds = _kinds(values)
    complaint = next(iter(found.doubts.values()), None) or _unrecognised(table)
    _raise_doubts(found, values, kinds)
    if not kinds and not (is_optional and (table.ads_units or not values)):
        raise complaint
    labels = file_labels(table.file, table.comments)
    for conditions, rows in split_by_conditions(found.unused, values, len(table.lines), asked):
        unused = tuple(column.title for column in found.unused if column.title not in conditions)
        for kind in kinds:
            own = {name: values[name] for name in (*AXES[kind], *_RESULTS[kind]) if name in values}
            yield Record(table, kind, table.lines, own, labels | conditions, complaint, unused, notes=notes).take(rows)


def _complete_powers(values: dict[str, Array]) -> dict[str, Array]:
    if "pin_dbm" not in values and {"pout_dbm", "gain_db"} <= values.keys():
        values["pin_dbm"] = np.round(values["pout_dbm"] - values["gain_db"], 9)
    is_one_drive = "pin_dbm" in values and np.ptp(values["pin_dbm"]) == 0
    if is_one_drive and "s21_db" in values and "pout_dbm" not in values:  # the analyser's source level
        del values["pin_dbm"]
    if "pin_dbm" not in values and "gain_db" in values:
        values.setdefault("s21_db", values.pop("gain_db"))
    return values


def _kinds(values: dict[str, Array]) -> list[str]:
    if "pin_dbm" in values:
        return [SWEEP]
    if "pout_dbm" in values and not values.keys() & set(DATASHEET):
        return []
    kinds = [kind for kind in (S_PARAMETERS, NUMBERS) if values.keys() & set(_RESULTS[kind])]
    return kinds + ([NOISE] if values.keys() >= set(_RESULTS[NOISE]) else [])


def _raise_doubts(found: Quantities, values: dict[str, Array], kinds: list[str]) -> None:
    """A column without a unit is asked about, unless Pout makes it redundant."""
    for quantity, doubt in found.doubts.items():
        if quantity not in values and not (quantity == "gain_db" and (SWEEP in kinds or NUMBERS in kinds)):
            raise doubt


def _unrecognised(table: Table) -> InputError:
    titles = ", ".join(repr(column.title[:40]) for column in table.columns[:20])
    return table.file.error(
        f"its columns ({titles}) hold no S-parameters, no Pin with Pout or gain, and no datasheet numbers, by any "
        'usual name. Say what they are, like --column "TITLE=pin_dbm" --column "TITLE=pout_dbm", with one point a row; '
        "or move the file away.",
        table.lines[0],
    )


def _settle_temperatures(values: dict[str, Array]) -> tuple[str, ...]:
    """Take a sensor's readings, which wander from point to point, as the set temperatures that they are."""
    readings, codes = np.unique(values.get("temp_c", []), return_inverse=True)
    cluster = np.cumsum(np.diff(readings, prepend=readings[:1]) > _SENSOR_SPREAD_C)
    if not len(readings) or cluster[-1] + 1 == len(readings):
        return ()
    cluster, temp_c = cluster[codes], values["temp_c"]
    points = group_codes([cluster, *(values[name] for name in ("freq_hz", "pin_dbm") if name in values)], len(codes))
    means = np.round(np.bincount(cluster, temp_c) / np.bincount(cluster), 1)[cluster]
    wander_c = abs(temp_c - means).max()
    if points.max() + 1 < 0.9 * group_codes([points, codes], len(codes)).max() or wander_c > 3 * _SENSOR_SPREAD_C:
        return ()  # the same points at close temperatures: a fine sweep
    values["temp_c"] = means
    return (f"Temperature readings that wander by up to {wander_c:.1f} C were replaced by their means.",)


def with_temperature(record: Record, neighbours: Sequence[str], default_c: float | None) -> Record:
    """NaN if nothing states one."""
    file = record.table.file
    if file.temp_c is not None:
        if len(np.unique(record.values.get("temp_c", []))) > 1:
            raise file.error("it holds several temperatures, so none can be stated for it. Leave out the @.")
        temp_c, origin = file.temp_c, file.temp_origin
    elif "temp_c" in record.values:
        if np.ptp(record.values["temp_c"]) == 0:
            temperature.check_name(file, float(record.values["temp_c"][0]))
        return record
    elif found := temperature.resolve(file, record.table.comments, neighbours):
        temp_c, origin = found
    elif default_c is None or record.kind == NUMBERS:
        temp_c, origin = np.nan, "not stated"
    else:
        temp_c, origin = default_c, "--temp"
    if temp_c < -273.15 or temp_c > 600:
        raise file.error(f"{temp_c:g} C ({origin}) cannot be its temperature. {temperature.how_to_state(file)}")
    return replace(record.holding("temp_c", temp_c), temp_origin=origin)


def with_frequency(record: Record, default_hz: float | None) -> Record:
    file = record.table.file
    if "freq_hz" in record.values:
        return record
    if record.kind == NUMBERS:
        return record.holding("freq_hz", np.nan)
    if record.kind != SWEEP:
        raise file.error('it has no frequency column. Name it, like --column "TITLE=freq_mhz", or name the Pin column.')
    if named := frequency_in_name(file):
        if default_hz not in (None, parse_freq_hz(named)):
            raise file.error(f"its name says {named}, which contradicts --freq. Rename it, or leave --freq out.")
        record = replace(record, notes=(*record.notes, "The frequency of a sweep was taken from its file name."))
        return record.holding("freq_hz", parse_freq_hz(named))
    if default_hz is None:
        raise file.error('it states no frequency. Give one, like --freq 2.4GHz, or --column "TITLE=freq_mhz".')
    return record.holding("freq_hz", default_hz)
