"""Tables as records: rows of known quantities at known temperatures, of one kind and under one set of conditions."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pabehav.dataset import Array
from pabehav.errors import InputError
from pabehav.readers import temperature
from pabehav.readers.conditions import split_by_conditions
from pabehav.readers.labels import file_labels, frequency_in_header, frequency_in_name
from pabehav.readers.quantities import DATASHEET, PLAUSIBLE_TEMP_C, read_quantities
from pabehav.readers.readings import settle_readings
from pabehav.readers.table import Column, Table
from pabehav.readers.titles import Meaning
from pabehav.units import format_freq, parse_freq_hz

S_PARAMETERS, SWEEP, NOISE, NUMBERS = "S-parameters", "power sweep", "noise parameters", "datasheet numbers"
AXES = {
    S_PARAMETERS: ("temp_c", "freq_hz"),
    SWEEP: ("temp_c", "freq_hz", "pin_dbm"),
    NOISE: ("temp_c", "freq_hz"),
    NUMBERS: ("temp_c", "freq_hz"),
}
_S_COLUMNS = tuple(f"{name}_{part}" for name in ("s11", "s21", "s12", "s22") for part in ("db", "deg"))
RESULTS = {
    S_PARAMETERS: _S_COLUMNS,
    SWEEP: ("pout_dbm", "gain_db", *(name for name in _S_COLUMNS if not name.startswith("s12"))),
    NOISE: ("nfmin_db", "gamma_opt_db", "gamma_opt_deg", "rn_ohm"),
    NUMBERS: DATASHEET,
}


@dataclass(frozen=True, eq=False)
class Record:
    table: Table
    kind: str
    lines: Array
    values: dict[str, Array]
    labels: dict[str, str]
    complaint: InputError  # what to say if it has no results and no other file makes up for that
    unused: tuple[str, ...] = ()
    quantity_of: Mapping[Column, str] = field(default_factory=dict)
    temp_origin: str = "column"
    notes: tuple[str, ...] = ()

    @property
    def results(self) -> set[str]:
        return self.values.keys() & set(RESULTS[self.kind])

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
    return records


def without_typical_gain(records: list[Record]) -> list[Record]:
    """The gain and return losses in a datasheet's table serve only where nothing was measured.

    Gain beside a noise figure alone may be a measurement itself, and yields only to others at its temperatures.
    """
    sheets = {record.table: record for record in records if record.kind == NUMBERS}
    typical = [record for record in records if record.kind == S_PARAMETERS and record.table in sheets]
    measured = [record for record in records if record.kind != NUMBERS and record not in typical]
    measured_c = np.concatenate([[], *(record.values["temp_c"] for record in measured if record.kind == S_PARAMETERS)])
    spare = [
        record
        for record in (typical if measured else ())
        if sheets[record.table].results != {"nf_db"}
        or np.isin(record.values["temp_c"], measured_c).any()
        or np.isnan(record.values["temp_c"]).any()
    ]
    for record in typical:
        given = sum(
            cells for name, cells in record.values.items() if name != "temp_c" or record.temp_origin == "column"
        )
        if record not in spare and (empty := np.isnan(given)).any():
            message = "without S-parameters this table gives the gain, so fill in this row's empty cells."
            raise record.table.file.error(message, record.lines[np.argmax(empty)])
    return [record for record in records if record not in spare]


def _records(table: Table, told: Mapping[str, str], asked: Sequence[str], is_optional: bool) -> Iterator[Record]:
    found = read_quantities(table, told)
    values, notes = _complete_powers(found.values), settle_readings(found.values)
    kinds = _kinds(values)
    complaint = _ask_for_units(table, found.doubts.values()) if found.doubts else _unrecognised(table)
    redundant = values.keys() | ({"gain_db"} if SWEEP in kinds or NUMBERS in kinds else set())
    if needed := [doubt for quantity, doubt in found.doubts.items() if quantity not in redundant]:
        raise _ask_for_units(table, needed)
    if not kinds and not (is_optional and (table.ads_units or not values)):
        raise complaint
    labels = file_labels(table.file, table.comments)
    for conditions, rows in split_by_conditions(found.unused, values, len(table.lines), asked):
        unused = tuple(column.title for column in found.unused if column.title not in conditions)
        for kind in kinds:
            own = {name: values[name] for name in (*AXES[kind], *RESULTS[kind]) if name in values}
            record = Record(table, kind, table.lines, own, labels | conditions, complaint, unused, found.quantity_of)
            yield replace(record, notes=notes).take(rows)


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
    kinds = [kind for kind in (S_PARAMETERS, NUMBERS) if values.keys() & set(RESULTS[kind])]
    return kinds + ([NOISE] if values.keys() >= set(RESULTS[NOISE]) else [])


def _ask_for_units(table: Table, doubts: Collection[tuple[str, Meaning]]) -> InputError:
    """All at once, with options that can be pasted if the usual units are right."""
    titles = ", ".join(repr(title) for title, _ in doubts)
    options = " ".join(f'--column "{title}={meaning.quantity}"' for title, meaning in doubts)
    choices = ", ".join(
        f"{meaning.quantity.rpartition('_')[0]}_{unit}" for _, meaning in doubts for unit in meaning.units
    )
    return table.file.error(
        f"the unit of {titles} is not stated. Add it to the title, or give {options}, each with its true unit "
        f"({choices}) or with ignore. Or save the table with one point a row and a unit in each title."
    )


def _unrecognised(table: Table) -> InputError:
    titles = ", ".join(repr(column.title[:40]) for column in table.columns[:20])
    return table.file.error(
        f"its columns ({titles}) hold no S-parameters, no Pin with Pout or gain, and no datasheet numbers, by any "
        'usual name. Say what they are, like --column "TITLE=pin_dbm" --column "TITLE=pout_dbm", with one point a row; '
        "or move the file away.",
        table.lines[0],
    )


def settled_across_files(records: list[Record]) -> list[Record]:
    """A sweep saved a curve a file may state a slightly different reading in each."""
    sweeps = [record for record in records if record.kind == SWEEP]
    if len(sweeps) < 2:
        return records
    values = {axis: np.concatenate([record.values[axis] for record in sweeps]) for axis in AXES[SWEEP]}
    notes, start = settle_readings(values), 0
    settled = {}
    for record in sweeps if notes else ():
        own = {axis: cells[start : start + len(record.lines)] for axis, cells in values.items()}
        settled[record] = replace(record, values=record.values | own, notes=record.notes + notes)
        start += len(record.lines)
    return [settled.get(record, record) for record in records]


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
    coldest_c, hottest_c = PLAUSIBLE_TEMP_C
    if temp_c < coldest_c or temp_c > hottest_c:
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
    written = {"file name": frequency_in_name(file), "header": frequency_in_header(record.table.comments)}
    stated_hz = {place: parse_freq_hz(text) for place, text in written.items() if text}
    notes = [f"The frequency of a sweep was taken from its {place}." for place in stated_hz][:1]
    stated_hz |= {} if default_hz is None else {"--freq": default_hz}
    if not stated_hz:
        raise file.error('it states no frequency. Give one, like --freq 2.4GHz, or --column "TITLE=freq_mhz".')
    if len(set(stated_hz.values())) > 1:
        found = ", ".join(f"{format_freq(freq_hz)} ({place})" for place, freq_hz in stated_hz.items())
        raise file.error(f"its frequency is contradictory: {found}. Correct one, or leave it out.")
    return replace(record, notes=(*record.notes, *notes)).holding("freq_hz", stated_hz.popitem()[1])
