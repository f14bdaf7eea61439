"""Tables as records: rows of known quantities, of one kind and under one set of conditions.

A temperature, frequency or drive that no column gives is then added from the file's name, its header or an option.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pabehav.dataset import Array
from pabehav.errors import InputError
from pabehav.readers import temperature
from pabehav.readers.conditions import split_by_conditions, to_set_points
from pabehav.readers.labels import NONE, drive_token, file_labels, frequencies, frequency_in_header
from pabehav.readers.quantities import DATASHEET_COLUMNS, PLAUSIBLE_TEMP_C, Quantities, read_quantities
from pabehav.readers.raw_table import RawTable, grouped
from pabehav.readers.settings import (
    CURRENT,
    CURRENT_DRIFT,
    IMPLIED,
    SUPPLY,
    VOLTS_SCATTER,
    Setting,
    Settings,
    by_role,
    column_setting,
    file_settings,
)
from pabehav.readers.titles import Meaning
from pabehav.units import format_freq

S_PARAMETERS, SWEEP, NOISE, DATASHEET = "S-parameters", "power sweep", "noise parameters", "datasheet numbers"
LOAD = ("load_mag", "load_deg")
# In the order that points are sorted by. Only some data has a bias or a load.
AXES = {
    S_PARAMETERS: ("temp_c", "bias", "freq_hz"),
    SWEEP: ("temp_c", "bias", "freq_hz", *LOAD, "pin_dbm"),
    NOISE: ("temp_c", "bias", "freq_hz"),
    DATASHEET: ("temp_c", "bias", "freq_hz"),
}
_S_COLUMNS = tuple(f"{name}_{part}" for name in ("s11", "s21", "s12", "s22") for part in ("db", "deg"))
RESULTS = {
    S_PARAMETERS: _S_COLUMNS,
    SWEEP: ("pout_dbm", "gain_db", *(name for name in _S_COLUMNS if not name.startswith("s12"))),
    NOISE: ("nfmin_db", "gamma_opt_db", "gamma_opt_deg", "rn_ohm"),
    DATASHEET: tuple(sorted(DATASHEET_COLUMNS)),
}
# What a kind may hold beside its results, though these alone make no data.
EXTRAS = {
    SWEEP: (
        *("idd_a", "pdc_w", "pae_pct", "drain_eff_pct", "available_dbm"),
        *(f"h{order}_{unit}" for order in (2, 3) for unit in ("dbc", "dbm", "deg")),
    ),
    DATASHEET: ("idq_a", "idd_a", "pae_pct"),
}
_DRIVE_NOTE = "The drive of a sweep was taken from its files' names. Any S12 and noise are those of small signal."


@dataclass(frozen=True, eq=False)
class DataRecord:
    table: RawTable
    kind: str
    lines: Array
    values: dict[str, Array]
    labels: dict[str, str]
    no_results_error: InputError  # what to say if it has no results and no other file makes up for that
    columns: dict[str, str]  # the quantity under each title that is no label; "" if it is not known
    notes: tuple[str, ...] = ()
    temp_origin: str = "column"
    settings: Settings = field(default_factory=dict)

    @property
    def content(self) -> str:
        return "load-pull" if "load_mag" in self.values else self.kind

    @property
    def results(self) -> set[str]:
        return self.values.keys() & set(RESULTS[self.kind])

    @property
    def family(self) -> str:
        """Its kind, with noise counted among the S-parameters whose file it shares."""
        return S_PARAMETERS if self.kind == NOISE else self.kind

    @property
    def places(self) -> set[tuple[float, float]]:
        """The temperatures that it covers, for a sweep or a datasheet each with its frequencies."""
        freq_hz = 0 if self.family == S_PARAMETERS else np.nan_to_num(self.values["freq_hz"])
        pairs = np.nan_to_num(self.values["temp_c"], nan=np.inf, posinf=np.inf) + 1j * freq_hz
        return {(pair.real, pair.imag) for pair in np.unique(pairs[np.r_[True, pairs[1:] != pairs[:-1]]]).tolist()}

    @cached_property
    def traces(self) -> set[tuple[str, str, float, float]]:
        """Kind, result, temperature and frequency of what it holds. No two records of a data set share one."""
        if "load_mag" in self.values:  # which may be saved a load a file, or a drive a file
            drive = "" if np.ptp(self.values["pin_dbm"]) > 1 else f" at {self.values['pin_dbm'][0]:.0f} dBm"
            temps_c = np.nan_to_num(self.values["temp_c"], nan=np.inf)
            rows = np.unique(np.column_stack([*(self.values[name] for name in (*LOAD, "freq_hz")), temps_c]), axis=0)
            loads = ((f"the load {size:g}/{deg:g}{drive}", temp_c, hz) for size, deg, hz, temp_c in rows.tolist())
            return {(load, result, temp_c, hz) for load, temp_c, hz in loads for result in self.results}
        is_one_drive = self.kind == SWEEP and self.labels["drive"] != NONE and not np.ptp(self.values["pin_dbm"])
        kind = f"a drive of {self.values['pin_dbm'][0]:g} dBm" if is_one_drive else self.kind
        return {(kind, result, *place) for place in self.places for result in self.results}

    def take(self, rows: Array | slice) -> "DataRecord":
        return replace(self, lines=self.lines[rows], values={name: cells[rows] for name, cells in self.values.items()})

    def holding(self, name: str, value: float) -> "DataRecord":
        return replace(self, values=self.values | {name: np.full(len(self.lines), value)})


def to_records(tables: list[RawTable], meanings: Mapping[str, str], where_names: Sequence[str]) -> list[DataRecord]:
    """`meanings` is what --column says, and `where_names` are the names given to --where."""
    records = []
    for own in grouped(tables, lambda table: table.file.location).values():
        # Beside the data a file may hold other things: a sheet of settings, a block of derived results.
        found = [record for table in own for record in _records(table, meanings, where_names, is_optional=len(own) > 1)]
        if not found:
            raise _unrecognised(own[0])
        records += found
    return records


def without_typical_gain(records: list[DataRecord]) -> list[DataRecord]:
    """The gain and return losses in a datasheet's table serve only where nothing was measured.

    Gain beside a noise figure alone may be a measurement itself, and yields only to others at its temperatures.
    """
    sheets = {record.table: record for record in records if record.kind == DATASHEET}
    typical = [record for record in records if record.kind == S_PARAMETERS and record.table in sheets]
    measured = [record for record in records if record.kind != DATASHEET and record not in typical]
    measured_c = np.concatenate([[], *(record.values["temp_c"] for record in measured if record.kind == S_PARAMETERS)])
    for record in typical:
        temps_c = record.values["temp_c"]
        is_measured_too = np.isin(temps_c, measured_c).any() or (measured_c.size and np.isnan(temps_c).any())
        if is_measured_too or (measured and sheets[record.table].results != {"nf_db"}):
            records = [other for other in records if other is not record]
        elif (empty := np.isnan(sum(cells for name, cells in record.values.items() if name != "temp_c"))).any():
            message = "without S-parameters this table gives the gain, so fill in this row's empty cells."
            raise record.table.file.error(message, record.lines[np.argmax(empty)])
    return records


def _records(
    table: RawTable, meanings: Mapping[str, str], where_names: Sequence[str], is_optional: bool
) -> Iterator[DataRecord]:
    found, labels = read_quantities(table, meanings), file_labels(table.file, table.comments)
    if "load_mag" in found.values and np.isnan(found.values["load_mag"]).any():
        table, found = _without_active_loads(table, found)
    values, notes = _complete_powers(found.values), (*found.notes, *to_set_points(found.values))
    kinds = _kinds(values, has_named_drive=labels["drive"] != NONE)
    redundant = values.keys() | ({"gain_db"} if SWEEP in kinds or DATASHEET in kinds else set())
    if needed := [column for quantity, column in found.unitless.items() if quantity not in redundant]:
        raise _ask_for_units(table, needed)
    error = _ask_for_units(table, found.unitless.values()) if found.unitless else _unrecognised(table)
    if not kinds and not (is_optional and (table.ads_units or not values)):
        raise error
    stated = file_settings(table.file, table.comments)
    metered = [pair for column in found.unused if (pair := column_setting(table, column, found.settings.get(column)))]
    for conditions, rows in split_by_conditions(found.unused, values, len(table.lines), where_names):
        for kind in kinds:
            own = {name: values[name] for name in _held(kind) if name in values}
            record = DataRecord(table, kind, table.lines, own, labels | conditions, error, {}, notes).take(rows)
            driven = [c.title for c, meant in found.settings.items() if meant.quantity == "idd_a" and kind == SWEEP]
            steady = [(each, cells[rows]) for each, cells in metered if each.title not in {*driven} - conditions.keys()]
            settings = _settings(steady, stated, record.values)
            used = conditions.keys() | {each.title for each in settings.values() if each.role in (SUPPLY, CURRENT)}
            columns = {column.title: "" for column in found.unused} | found.quantity_of
            yield replace(record, settings=settings, columns={t: q for t, q in columns.items() if t not in used})


def _held(kind: str) -> tuple[str, ...]:
    return *AXES[kind], *RESULTS[kind], *EXTRAS.get(kind, ())


def _settings(metered: list[tuple[Setting, Array]], stated: Settings, values: dict[str, Array]) -> Settings:
    """Those of the columns that hold still, then the file's. The supply may show only as DC power over current."""
    steady = []
    for setting, cells in metered:
        known = cells[np.isfinite(cells)]
        scatter = 2 * VOLTS_SCATTER if setting.is_voltage else CURRENT_DRIFT
        if known.size and np.ptp(known) <= scatter * abs(known).max() and (known.any() or setting.role != SUPPLY):
            value = float(np.median(known))
            steady.append(replace(setting, value=float(f"{value:.{3 if np.ptp(known) else 12}g}")))
    settings = by_role([*steady, *stated.values()])
    volts = np.atleast_1d(values.get("pdc_w", np.nan) / values.get("idd_a", np.nan))
    if SUPPLY not in settings and (known := volts[np.isfinite(volts) & (volts > 0)]).size:
        implied = Setting(SUPPLY, "", "V", float(f"{np.median(known):.3g}"), IMPLIED)
        same = (each for each in steady if each.is_voltage and abs(each.si / implied.si - 1) < VOLTS_SCATTER)
        settings[SUPPLY] = replace(next(same, implied), role=SUPPLY)
    return settings


def _without_active_loads(table: RawTable, found: Quantities) -> tuple[RawTable, Quantities]:
    """A load that reflects all or more takes no power, so such a row says nothing of Pout."""
    kept = np.isfinite(found.values["load_mag"])
    line = table.lines[np.argmin(kept)]
    if kept.mean() < 0.5:
        raise table.file.error(
            "the load's reflection is 1 or more, here and in most rows. If that column is an impedance or a VSWR, "
            'say so, like --column "TITLE=zload_re" or --column "TITLE=load_vswr".',
            line,
        )
    note = f"{table.file.title}: {(~kept).sum()} rows whose load takes no power are left out, the first on line {line}."
    columns = {column: replace(column, cells=column.cells[kept]) for column in table.columns}
    return replace(table, lines=table.lines[kept], columns=tuple(columns.values())), replace(
        found,
        values={name: cells[kept] for name, cells in found.values.items()},
        unused=[columns[column] for column in found.unused],
        settings={columns[column]: meaning for column, meaning in found.settings.items()},
        notes=[*found.notes, note],
    )


def _complete_powers(values: dict[str, Array]) -> dict[str, Array]:
    if "pin_dbm" not in values and {"pout_dbm", "gain_db"} <= values.keys():
        values["pin_dbm"] = np.round(values["pout_dbm"] - values["gain_db"], 9)
    is_one_drive = "pin_dbm" in values and np.ptp(values["pin_dbm"]) == 0
    if (
        is_one_drive and "s21_db" in values and not values.keys() & {"pout_dbm", "load_mag"}
    ):  # the analyser's source level
        del values["pin_dbm"]
    if "pin_dbm" not in values and "gain_db" in values:
        values.setdefault("s21_db", values.pop("gain_db"))
    return values


def _kinds(values: dict[str, Array], has_named_drive: bool) -> list[str]:
    if "pin_dbm" in values:
        return [SWEEP]
    if "pout_dbm" in values and not values.keys() & (DATASHEET_COLUMNS - {"nf_db"}):
        return [SWEEP] if has_named_drive else []
    kinds = [kind for kind in (S_PARAMETERS, DATASHEET) if values.keys() & set(RESULTS[kind])]
    return kinds + ([NOISE] if values.keys() >= set(RESULTS[NOISE]) else [])


def _ask_for_units(table: RawTable, unitless: Collection[tuple[str, Meaning]]) -> InputError:
    """All at once, with options that can be pasted if the usual units are right."""
    titles = ", ".join(repr(title) for title, _ in unitless)
    options = " ".join(f'--column "{title}={meaning.quantity}"' for title, meaning in unitless)
    choices = ", ".join(
        f"{meaning.quantity.rpartition('_')[0]}_{unit}" for _, meaning in unitless for unit in meaning.units
    )
    return table.file.error(
        f"the unit of {titles} is not stated. Add it to the title, or give {options}, each with its true unit "
        f"({choices}) or with ignore. Or save the table with one point a row and a unit in each title."
    )


def _unrecognised(table: RawTable) -> InputError:
    titles = ", ".join(repr(column.title[:40]) for column in table.columns[:20])
    return table.file.error(
        f"its columns ({titles}) hold no S-parameters, no Pin with Pout or gain, and no datasheet numbers, by any "
        'usual name. Say what they are, like --column "TITLE=pin_dbm" --column "TITLE=pout_dbm", with one point a row; '
        "or move the file away.",
        table.lines[0],
    )


def with_common_set_points(records: list[DataRecord]) -> list[DataRecord]:
    """A sweep saved a curve a file may state a slightly different reading in each."""
    if len(sweeps := [record for record in records if record.kind == SWEEP]) < 2:
        return records
    axes = [axis for axis in AXES[SWEEP] if all(axis in record.values for record in sweeps)]
    values = {axis: np.concatenate([record.values[axis] for record in sweeps]) for axis in axes}
    notes = to_set_points(values)
    ends = dict(zip(sweeps, np.cumsum([len(record.lines) for record in sweeps]), strict=True))
    own = {r: {axis: cells[end - len(r.lines) : end] for axis, cells in values.items()} for r, end in ends.items()}
    return [replace(r, values=r.values | own[r], notes=r.notes + notes) if r in own else r for r in records]


def with_temperature(record: DataRecord, neighbours: Sequence[str], default_c: float | None) -> DataRecord:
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
    elif default_c is None or record.kind == DATASHEET:
        temp_c, origin = np.nan, "not stated"
    else:
        temp_c, origin = default_c, "--temp"
    if temp_c < PLAUSIBLE_TEMP_C[0] or temp_c > PLAUSIBLE_TEMP_C[1]:
        raise file.error(f"{temp_c:g} C ({origin}) cannot be its temperature. {temperature.how_to_state(file)}")
    return replace(record.holding("temp_c", temp_c), temp_origin=origin)


def with_frequency(record: DataRecord, default_hz: float | None) -> DataRecord:
    file = record.table.file
    if "freq_hz" in record.values:
        return record
    if record.kind == DATASHEET:
        return record.holding("freq_hz", np.nan)
    if record.kind != SWEEP:
        raise file.error('it has no frequency column. Name it, like --column "TITLE=freq_mhz", or name the Pin column.')
    named_hz = list((frequencies(file.sheet) or frequencies(file.stem)).values())
    given_hz = {
        "file name": named_hz[0] if len(named_hz) == 1 else None,
        "header": frequency_in_header(record.table.comments),
        "--freq": default_hz,
    }
    stated_hz = {place: freq_hz for place, freq_hz in given_hz.items() if freq_hz is not None}
    notes = [f"The frequency of a sweep was taken from its {place}." for place in stated_hz if place != "--freq"]
    if not stated_hz:
        raise file.error('it states no frequency. Give one, like --freq 2.4GHz, or --column "TITLE=freq_mhz".')
    if len(set(stated_hz.values())) > 1:
        found = ", ".join(f"{format_freq(freq_hz)} ({place})" for place, freq_hz in stated_hz.items())
        raise file.error(f"its frequency is contradictory: {found}. Correct one, or leave it out.")
    return replace(record, notes=(*record.notes, *notes[:1])).holding("freq_hz", stated_hz.popitem()[1])


def with_drives(records: list[DataRecord], neighbours: list[str]) -> list[DataRecord]:
    """S-parameters whose files' names state several drives become a power sweep.

    If no temperature has several, they are small signal. A sweep has no S12 and no noise, so the lowest drive at each
    temperature also stays as it is, unless that temperature has a file without a drive.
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
    values = {name: cells for name, cells in record.values.items() if name in _held(SWEEP)}
    columns = {title: quantity for title, quantity in record.columns.items() if not quantity.startswith("s12")}
    sweep = replace(record, kind=SWEEP, values=values, columns=columns, notes=(*record.notes, _DRIVE_NOTE))
    sweep = sweep.holding("pin_dbm", pin_dbm)
    return sweep.take(values["freq_hz"] > 0) if values["freq_hz"].any() else sweep
