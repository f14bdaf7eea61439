"""Keeping biases, units and parts apart: --where picks one data set, and several are never blended.

A label separates data sets if records that cover the same points differ in it, or if its values differ by more than one
part at one bias can.
"""

import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatch

import numpy as np

from pabehav.errors import InputError
from pabehav.readers.conditions import same_name
from pabehav.readers.labels import FILE_LABELS, NONE, PATH_LABELS, serial_number
from pabehav.readers.raw_table import grouped, to_floats
from pabehav.readers.records import DATASHEET, SWEEP, DataRecord
from pabehav.readers.settings import (
    CURRENT,
    CURRENT_DRIFT,
    CURRENT_SCATTER,
    IN_HEADER,
    SUPPLY,
    VOLTS_DRIFT,
    VOLTS_SCATTER,
    role_named,
)
from pabehav.readers.spellings import UNIT_WORDS, any_of
from pabehav.readers.temperature import parse_stated
from pabehav.readers.titles import compact
from pabehav.readers.tokens import tokenise

_PART_NUMBER = re.compile(r"[A-Z]{2,}-?\d")
_QUIESCENT = re.compile(r"i_?[dc]q", re.IGNORECASE)
_SERIAL_TITLE = re.compile(rf"{any_of(UNIT_WORDS, 'device')}(id|no|nr|num|number|name)?")
_MAX_LISTED = 24


def at_temperatures(records: list[DataRecord], name: str, wanted: str) -> list[DataRecord]:
    wanted_c = [parse_stated(text) for text in wanted.split(",")]
    kept = [r if r.kind == DATASHEET else r.take(np.isin(r.values["temp_c"], wanted_c)) for r in records]
    if not (kept := [record for record in kept if len(record.lines)]):
        raise InputError(f"--where {name}={wanted} matches no temperature of the data, in Celsius.")
    return kept


def with_label(records: list[DataRecord], name: str, wanted: str) -> list[DataRecord]:
    """The records that meet `--where name=wanted`, and those that it does not concern. `name` may be empty."""
    known = dict.fromkeys(title for record in records for title in record.labels)
    option = f"--where {name}={wanted}" if name else f"--where {wanted}"
    titles = [title for title in known if not name or same_name(name, title) or is_serial(name) & is_serial(title)]
    at_bias = {record: _settings_met(record, name, wanted) for record in records}
    if not titles and not any(role_named(name) in record.settings for record in records):
        raise InputError(f"{option}: nothing in the data is called {name!r}. Choose from: {', '.join(known)}.")
    labelled = {r: {t for t in titles if t in r.labels and _meets(t, r.labels[t], wanted)} for r in records}
    hits = {record: met for record in records if (met := labelled[record] | at_bias[record])}
    if not hits:
        values = ", ".join(dict.fromkeys(r.labels[title] for r in records for title in titles if title in r.labels))
        stated = (r.settings[role_named(name)] for r in records if role_named(name) in r.settings)
        values = values or ", ".join(dict.fromkeys(f"{setting.value:g}{setting.unit}" for setting in stated))
        raise InputError(f"{option} matches nothing. The data has: {values[:400]}.")
    titles_met, families_met = set().union(*hits.values()), {record.family for record in hits}

    def is_unconcerned(record: DataRecord) -> bool:
        """Such as a sweep that states no bias, where a bias picks among the S-parameters."""
        states_another = any(record.labels.get(title, NONE) != NONE for title in titles_met - set(PATH_LABELS))
        states_another |= role_named(name) in record.settings and record.family in families_met
        return not states_another and (record.family not in families_met or not titles_met & record.labels.keys())

    return [record for record in records if record in hits or is_unconcerned(record)]


def _settings_met(record: DataRecord, name: str, wanted: str) -> set[str]:
    """The titles under which it states that bias, so that one --where picks from names, headers and columns alike."""
    is_any = name.lower() in ("", "bias")
    return {
        setting.title
        for role, setting in record.settings.items()
        if (is_any and (role in (SUPPLY, CURRENT) or setting.origin != IN_HEADER)) or role == role_named(name)
        if any(_is_same(f"{setting.value:g}{setting.unit}", choice) for choice in wanted.split(","))
    }


def _meets(title: str, value: str, wanted: str) -> bool:
    if title == "file":
        return fnmatch(value.lower(), wanted.lower()) or fnmatch(value.lower(), f"*/{wanted.lower()}")
    choices = {wanted, *wanted.split(",")}
    if is_serial(title):
        value, choices = serial_number(value), set(map(serial_number, choices))
    parts = [value, *value.split("_")] if title == "bias" else [value]
    return any(_is_same(part, choice) for part in parts for choice in choices)


def _is_same(value: str, typed: str) -> bool:
    """12 equals 12.0 and 12V, but not 12mA if the value says 12V."""
    match tokenise(value), tokenise(typed):
        case [own], [other] if all(token.is_whole_text and token.lead in ("", "-", "+") for token in (own, other)):
            return own.values() == other.values() and (own.unit == other.unit or "" in (own.unit, other.unit))
    return value.lower().replace(" ", "") == typed.lower().replace(" ", "")


def is_serial(title: str) -> bool:
    return bool(_SERIAL_TITLE.fullmatch(compact(title)))


def is_one_set(records: list[DataRecord], where_names: Sequence[str]) -> bool:
    return not _separating(records, where_names) and not _overlaps(records, [])


def is_one_part(records: list[DataRecord]) -> bool:
    """Whether no serial number, model or name shows another specimen."""
    titles = [title for title in _titles(records) if title in ("model", "name") or is_serial(title)]
    return not serial_titles(records) and not any(_shows_other_things(records, title, []) for title in titles)


def serial_titles(records: list[DataRecord]) -> list[str]:
    """The labels that tell the units apart, if there are several."""
    return [
        title
        for title in filter(is_serial, _titles(records))
        if len({record.labels.get(title, NONE) for record in records} - {NONE}) > 1
        and (_overlaps(records, [title]) < _overlaps(records, []) or _shows_other_things(records, title, []))
    ]


def _titles(records: list[DataRecord]) -> list[str]:
    titles = [title for title in dict.fromkeys(t for record in records for t in record.labels) if title != "file"]
    return sorted(titles, key=lambda title: title in FILE_LABELS)  # a table's own columns come first


def _separating(records: list[DataRecord], where_names: Sequence[str]) -> list[str]:
    separating: list[str] = []
    for title in _titles(records):
        is_chosen = any(same_name(name, title) for name in where_names)
        ends_overlap = _overlaps(records, [*separating, title]) < _overlaps(records, separating)
        if ends_overlap or (not is_chosen and _shows_other_things(records, title, separating)):
            separating.append(title)
    return separating


def require_one_set(records: list[DataRecord], where_names: Sequence[str]) -> tuple[str, ...]:
    """Refuse a mixture, naming its groups. The notes say what was taken as one set in spite of a difference."""
    if separating := _separating(records, where_names):
        raise InputError(_list_groups(records, separating))
    if _overlaps(records, []):
        raise _repeated(records)
    drifting = [title for title in _titles(records) if title == "bias" or _QUIESCENT.match(title)]
    biases = sorted({"_".join(sorted(set(key) - {NONE})) for key in _grouped(records, drifting)} - {""})
    return (f"Taken as one data set whose bias follows temperature: {', '.join(biases)}.",) if len(biases) > 1 else ()


def _grouped(records: list[DataRecord], titles: Sequence[str]) -> dict[tuple[str, ...], list[DataRecord]]:
    return grouped(records, lambda record: tuple(record.labels.get(title, NONE) for title in titles))


def _overlaps(records: list[DataRecord], titles: Sequence[str]) -> int:
    """How many traces are there more than once, within the groups that these labels make."""
    groups = _grouped(records, titles).values()
    return sum(len(record.traces) for record in records) - sum(len({t for r in g for t in r.traces}) for g in groups)


def _shows_other_things(records: list[DataRecord], title: str, separating: list[str]) -> bool:
    """Whether a label's values differ too much for one data set, even though no temperature is repeated."""
    # Whoever states a file's temperature with @ vouches for its name and header.
    stating = [
        record
        for record in records
        if record.labels.get(title, NONE) != NONE and (title not in FILE_LABELS or record.table.file.temp_c is None)
    ]
    # A sweep and S-parameters come from different instruments, which name things in their own ways.
    families = {r.family for r in stating} if title in ("name", "model", "serial") else {""}
    groups = (_grouped([r for r in stating if family in ("", r.family)], separating) for family in families)
    return any(_differ(group, title) for by_key in groups for group in by_key.values())


def _differ(records: list[DataRecord], title: str) -> bool:
    values = list(dict.fromkeys(record.labels[title] for record in records))
    if len(values) < 2 or title in ("folder", "run", "drive"):
        return False
    if title == "name":  # files that the user named, and those of one sweep, may be called anything but two parts
        is_scanned = records[0].kind != SWEEP and all(record.table.file.in_folder for record in records)
        parts = {value.split("_")[0].lower() for value in values if _PART_NUMBER.match(value)}
        return len(parts) > 1 or (is_scanned and len({value.lower() for value in values}) > 1)
    n_temps = len({record.values["temp_c"][0] for record in records})
    if title == "bias":
        firsts = [{token.unit: token.size for token in reversed(tokenise(value))} for value in values]
        volts, milliamps = ([first[unit] for first in firsts if unit in first] for unit in ("v", "ma"))
        allowed = VOLTS_DRIFT if len(set(volts)) >= max(n_temps, 3) else VOLTS_SCATTER
        return _spread(volts) > allowed or _currents_differ(milliamps, n_temps)
    readings = abs(to_floats(values))
    if _QUIESCENT.match(title) and np.isfinite(readings).all():
        return _currents_differ(list(readings), n_temps)
    is_metered = np.isfinite(readings).all() and (readings % 1 > 0).any()
    return not is_metered or _spread(list(readings)) > VOLTS_SCATTER


def _currents_differ(currents: list[float], n_temps: int) -> bool:
    """A current that is another at each temperature may be drifting with it."""
    return _spread(currents) > (CURRENT_DRIFT if len(set(currents)) >= n_temps else CURRENT_SCATTER)


def _spread(values: list[float]) -> float:
    return 1 - min(values) / max(values) if any(values) else 0.0


def _are_numbers(records: list[DataRecord], title: str) -> bool:
    """Whether a label's values have no unit."""
    return bool(np.isfinite(to_floats([record.labels.get(title, NONE) for record in records])).any())


def _list_groups(records: list[DataRecord], titles: list[str]) -> str:
    families = {key: {record.family for record in group} for key, group in _grouped(records, titles).items()}
    # A sweep that all the groups share is not a group of its own.
    varied = {family for family, count in Counter(f for own in families.values() for f in own).items() if count > 1}
    groups = {key: group for key, group in _grouped(records, titles).items() if not varied or varied & families[key]}
    lines = [f"The data holds {len(groups)} sets (biases, units or parts), which are never blended. Pick one:"]
    for key, group in list(groups.items())[:_MAX_LISTED]:
        options = " ".join(f"--where {_quoted(f'{title}={value}')}" for title, value in zip(titles, key, strict=True))
        names = list(dict.fromkeys(record.table.file.title for record in group))
        lines.append(f"  {options}    {', '.join(names[:6])}{', ...' if len(names) > 6 else ''}")
    if len(groups) > _MAX_LISTED:
        lines.append(f"  and {len(groups) - _MAX_LISTED} more.")
    if serial_titles(records):
        lines.append("Or take them all: `export` makes one model of each unit, and `read_units` reads each.")
    elif bare := [title for title in titles if title.lower() == "bias" and _are_numbers(records, title)]:
        lines.append(
            f'Or take them all, by saying what {bare[0]!r} is: --column "{bare[0]}=vdd_v" for a supply in volts, '
            f'--column "{bare[0]}=idq_ma" for a current in mA, or --column "{bare[0]}=control_v".'
        )
        return "\n".join(lines)
    elif any(title == "bias" or role_named(title) for title in titles):
        lines.append(
            "Biases make one model if just one voltage or current is varied, at the same temperature, on the same "
            "part. Where two are, fix one of them, like --where bias=28V."
        )
    if set(titles) <= set(FILE_LABELS):
        lines.append("If they are one set at different temperatures, name each file with its own, like FILE@85.")
    else:
        lines.append('If such a column is the temperature, frequency or Pin, say so, like --column "TITLE=temp_c".')
        lines.append('If it only follows temperature, give --column "TITLE=ignore".')
    return "\n".join(lines)


def _quoted(text: str) -> str:
    return text if re.fullmatch(r"[\w=.+-]+", text) else '"' + re.sub(r'["$`%]', "", text) + '"'


def _repeated(records: list[DataRecord]) -> InputError:
    ((trace, _),) = Counter(trace for record in records for trace in sorted(record.traces)).most_common(1)
    first, second, *_ = (f"{r.table.file.title} (from line {r.lines[0]})" for r in records if trace in r.traces)
    return InputError(
        f"{first} and {second} both hold {trace[0]} at {trace[2]:g} C. "
        "Keep one of them, or state the right temperature of each, like FILE@85."
    )
