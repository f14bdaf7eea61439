"""`read`: the steps from sources to a Dataset, in order."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pabehav.dataset import Dataset, Datasheet
from pabehav.errors import InputError
from pabehav.readers.assembly import assemble
from pabehav.readers.bias import along_bias, with_supply
from pabehav.readers.groups import at_temperatures, is_serial, with_label
from pabehav.readers.input_file import InputFile
from pabehav.readers.labels import FILE_LABELS, NONE, file_labels
from pabehav.readers.quantities import given_meaning
from pabehav.readers.raw_table import RawTable
from pabehav.readers.records import (
    DATASHEET,
    EXTRAS,
    S_PARAMETERS,
    SWEEP,
    DataRecord,
    to_records,
    with_common_set_points,
    with_drives,
    with_frequency,
    with_temperature,
    without_typical_gain,
)
from pabehav.readers.sources import source_files, source_tables
from pabehav.readers.temperature import how_to_state
from pabehav.readers.titles import quantity_named
from pabehav.readers.units import by_unit

Pairs = Mapping[str, Any] | Iterable[str] | str | None
_MAX_LISTED = 12
_CONVERTED = re.compile(r"z[012]_|z?load_|z?source_|[ab][12]")  # used up in referring the data to 50 ohm


def read(
    *sources: Any,
    where: Pairs = None,
    columns: Pairs = None,
    temp_c: float | None = None,
    freq_hz: float | None = None,
    vdd_v: float | None = None,
    input_loss_db: float = 0.0,
    output_loss_db: float = 0.0,
    p1db_dbm: float | None = None,
    psat_dbm: float | None = None,
    oip3_dbm: float | None = None,
    require_temperature: bool = True,
) -> Dataset:
    """Read the data of one part, at one bias or along one.

    Args:
        *sources: Each is a file, folder, ZIP or wildcard; `"FILE@85"`; `(path, 85)`; `(skrf.Network, 85)`;
            `{85: either}`; or a list of those.
        where: Picks one data set out of several. A dict, or "NAME=VALUE" texts.
        columns: Says what titles mean, in the same form.
        temp_c: For files that state no temperature, in degrees Celsius.
        freq_hz: For sweeps that state no frequency, in Hz or as text such as "900MHz".
        vdd_v: For files that state no supply voltage.
        input_loss_db: Of the cable before a power sweep's input; `output_loss_db` is of that after its output.
        p1db_dbm: A datasheet's number at the output, like `psat_dbm` and `oip3_dbm`.
        require_temperature: If false, one measurement that states no temperature gets NaN.

    Example:
        >>> data = pabehav.read("examples/reference-pa/train/*.s2p", p1db_dbm=37, psat_dbm=40)
    """
    options = _Options(
        where,
        columns,
        temp_c,
        freq_hz,
        vdd_v,
        require_temperature,
        input_loss_db,
        output_loss_db,
        p1db_dbm,
        psat_dbm,
        oip3_dbm,
    )
    return _dataset(*_records(sources, options), options)


def read_units(*sources: Any, **reading: Any) -> dict[str, Dataset]:
    """Read several specimens of one part, with the arguments of `read`.

    The keys are their serial numbers, each fit to be a folder's name. A file that names no unit, such as a datasheet,
    goes to all. Data of one unit gives one entry, whose key is "".

    Example:
        >>> models = {serial: pabehav.fit(data) for serial, data in pabehav.read_units("lot").items()}
    """
    units = {}
    for serial, found in units_or_errors(*sources, **reading).items():
        if isinstance(found, InputError):
            raise InputError(f"Unit {serial}: {found}")
        units[serial] = found
    return units


def units_or_errors(*sources: Any, **reading: Any) -> dict[str, Dataset | InputError]:
    """As `read_units`, but of several units, one that cannot be read has its error in place of its data."""
    options, alone = _Options(**reading), ""
    units: dict[str, Dataset | InputError] = {}
    try:
        records, passed_over = _records(sources, options)
    except InputError:
        serials = {file: file_labels(file, ())["unit"] for file in source_files(sources)}
        broken = _broken_units(serials, options)
        if not broken or not (sound := set(serials.values()) - {NONE, *broken}):
            raise
        units.update(broken)
        alone = min(sound)
        records, passed_over = _records([file for file in serials if serials[file] not in broken], options)
    for serial, own in by_unit(records).items():
        try:
            units.setdefault(serial or alone, _dataset(own, passed_over, options))
        except InputError as error:
            if not (serial or alone):
                raise
            units.setdefault(serial or alone, error)
    return dict(sorted(units.items(), key=lambda unit: (len(unit[0]), unit[0])))


@dataclass(frozen=True)
class _Options:
    where: Pairs = None
    columns: Pairs = None
    temp_c: float | None = None
    freq_hz: float | None = None
    vdd_v: float | None = None
    require_temperature: bool = True
    input_loss_db: float = 0.0
    output_loss_db: float = 0.0
    p1db_dbm: float | None = None
    psat_dbm: float | None = None
    oip3_dbm: float | None = None


@np.errstate(all="ignore")  # absurd values overflow on their way to the check that names their line
def _records(sources: Iterable[Any], options: _Options) -> tuple[list[DataRecord], list[str]]:
    """Those that were asked for, each with all its axes, and the names of the files that were passed over."""
    meanings, conditions = dict(_pairs(options.columns)), _pairs(options.where)
    tables, passed_over = source_tables(sources, meanings)
    _check_tables(tables, passed_over, meanings)
    neighbours = list({name for table in tables for name in table.file.names})
    records = to_records(tables, meanings, [name for name, _ in conditions])
    if not any(record.results for record in records):
        raise records[0].no_results_error
    records = without_typical_gain(_chosen(records, conditions, neighbours, options.temp_c))
    _check_temperatures(records, options.require_temperature)
    records = with_drives([with_frequency(record, options.freq_hz) for record in records], neighbours)
    _check_options(records, options.temp_c, options.freq_hz, options.input_loss_db, options.output_loss_db)
    records, unneeded = _with_results(with_common_set_points(records))
    return with_supply(records, options.vdd_v), passed_over + unneeded


def _broken_units(serials: dict[InputFile, str], options: _Options) -> dict[str, InputError]:
    """A file that cannot be read has only its name or folder to say whose it is."""
    named, broken = set(serials.values()) - {NONE}, {}
    if len(named) > 1 and not any(is_serial(name) for name, _ in _pairs(options.where)):
        for serial in named:
            try:
                _records([file for file in serials if serials[file] in (serial, NONE)], options)
            except InputError as error:
                broken[serial] = error
    return broken


@np.errstate(all="ignore")
def _dataset(records: list[DataRecord], passed_over: list[str], options: _Options) -> Dataset:
    records, bias, notes = along_bias(records, [name for name, _ in _pairs(options.where)])
    data = assemble(records, bias, (options.input_loss_db, options.output_loss_db))
    if not (data.sparams or data.sweep or data.load_pull):
        raise records[0].table.file.error(f"{records[0].kind} are not enough. Add S-parameters or a power sweep.")
    data = _with_numbers(data, {name: getattr(options, name) for name in ("p1db_dbm", "psat_dbm", "oip3_dbm")})
    return data.noting(*notes, *_listed("Not read as data", passed_over), *_unused_columns(records))


def _pairs(given: Pairs) -> list[tuple[str, str]]:
    if isinstance(given, Mapping):
        return [(str(name), ",".join(map(str, np.ravel(value)))) for name, value in given.items()]
    split = [text.rpartition("=") for text in ([given] if isinstance(given, str) else given or [])]
    return [(name.strip(), value.strip()) for name, _, value in split]


def _check_tables(tables: list[RawTable], passed_over: list[str], meanings: dict[str, str]) -> None:
    if not tables:
        found = f" Only these were found: {', '.join(passed_over[:8])}." if passed_over else ""
        raise InputError(f"There are no Touchstone, MDIF, CITI, CSV or XLSX files to read.{found}")
    for title, meaning in meanings.items():
        if not any(given_meaning(table, column, {title: meaning}) for table in tables for column in table.columns):
            titles = ", ".join(dict.fromkeys(repr(column.title) for table in tables for column in table.columns))
            raise InputError(
                f'--column "{title}={meaning}" names no column. Write TITLE=MEANING, for one of {titles[:600]}.'
            )


def _chosen(
    records: list[DataRecord], conditions: list[tuple[str, str]], neighbours: list[str], default_c: float | None
) -> list[DataRecord]:
    """The records that --where asks for, with their temperatures. One that is left out need not have any."""
    for name, value in conditions:
        records = records if quantity_named(name) == "temp_c" else with_label(records, name, value)
    records = [with_temperature(record, neighbours, default_c) for record in records]
    for name, value in conditions:
        records = at_temperatures(records, name, value) if quantity_named(name) == "temp_c" else records
    return records


def _check_temperatures(records: list[DataRecord], is_required: bool) -> None:
    measured = [record for record in records if record.kind != DATASHEET]
    lacking = [record for record in measured if np.isnan(record.values["temp_c"]).any()]
    files_with_s = {record.table.file for record in measured if record.kind == S_PARAMETERS}
    if lacking and (is_required or len(lacking) < len(measured) or len(files_with_s) > 1):
        file = lacking[0].table.file
        remedy = f"{how_to_state(file)} Or give --temp for all the files that state none."
        unknown = [title for title, quantity in lacking[0].columns.items() if not quantity]
        if others := [*(title for title in lacking[0].labels if title not in FILE_LABELS), *unknown]:
            remedy += f' If one of {", ".join(map(repr, others[:8]))} holds it, give --column "TITLE=temp_c".'
        raise file.error(f"no temperature was found in its name, folder, header or columns. {remedy}")


def _check_options(records: list[DataRecord], temp_c: float | None, freq_hz: float | None, *losses_db: float) -> None:
    """An option that would change nothing is a misunderstanding."""
    if temp_c is not None and not any((record.values["temp_c"] == temp_c).any() for record in records):
        raise InputError("--temp is for files that state no temperature, and all do. To overrule one, write FILE@85.")
    if freq_hz is not None and not any((record.values["freq_hz"] == freq_hz).any() for record in records):
        raise InputError("--freq is for a power sweep that states no frequency, and there is none. Leave it out.")
    if not all(0 <= loss_db <= 100 for loss_db in losses_db):
        raise InputError("--input-loss and --output-loss are losses in dB, from 0 to 100. Write 0.5, not -0.5.")
    if any(losses_db) and not any(record.kind == SWEEP for record in records):
        raise InputError("--input-loss and --output-loss correct a power sweep, and there is none. Leave them out.")


def _with_results(records: list[DataRecord]) -> tuple[list[DataRecord], list[str]]:
    """Leave out a file of unknown results over a sweep whose Pout another file has."""
    useful = [record for record in records if record.results]
    covered = set().union(*(record.places for record in useful if record.kind == SWEEP))
    others = [record for record in records if not record.results]
    if uncovered := [record for record in others if not record.places <= covered]:
        raise uncovered[0].no_results_error
    unknown = [record for record in others if not record.values.keys() & set(EXTRAS[SWEEP])]
    return [record for record in records if record not in unknown], [record.table.file.title for record in unknown]


def _with_numbers(data: Dataset, given: dict[str, float | None]) -> Dataset:
    """A bare number gets a row of its own, since nothing says that it holds at a table's points."""
    if not (stated := {name: value for name, value in given.items() if value is not None}):
        return data
    sheet = data.datasheet or Datasheet(*np.empty((5, 0)))
    for name, value in stated.items():
        option = f"--{name.removesuffix('_dbm')}"
        if not -100 <= value <= 120:
            raise InputError(f"{option} {value:g} cannot be right. Give the power at the output, in dBm.")
        if np.isfinite(getattr(sheet, name)).any():
            raise InputError(f"{option} is also in the table of datasheet numbers. Give it once.")
    longer = {name: np.append(column, stated.get(name, np.nan)) for name, column in sheet.columns.items()}
    return replace(data, datasheet=Datasheet(**longer))


def _unused_columns(records: list[DataRecord]) -> list[str]:
    """Those of unknown meaning in brief, and each known one that its kind of data has no place for."""
    held = {(record.table, _stored_as(name)) for record in records for name in record.values}
    left_out = (
        f"The column {title!r} ({quantity}) is not used, being no part of the {record.kind}."
        for record in records
        for title, quantity in record.columns.items()
        if quantity and not _CONVERTED.match(quantity) and (record.table, _stored_as(quantity)) not in held
    )
    unknown = [title for record in records for title, quantity in record.columns.items() if not quantity]
    return [*_listed("Columns not used", unknown), *dict.fromkeys(left_out)]


def _stored_as(quantity: str) -> str:
    """Real and imaginary parts become dB and degrees, and gain may become S21."""
    return re.sub("_(re|im)$", "_deg", quantity).replace("gain", "s21")


def _listed(what: str, names: list[str]) -> list[str]:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return [f"{what}: {', '.join(names[:_MAX_LISTED])}{more}."] if names else []
