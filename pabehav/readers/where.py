"""--where: picking one data set out of several."""

from fnmatch import fnmatch

import numpy as np

from pabehav.errors import InputError
from pabehav.readers.conditions import same_name
from pabehav.readers.labels import NONE, PATH_LABELS, name_labels
from pabehav.readers.records import DATASHEET, DataRecord
from pabehav.readers.temperature import parse_stated
from pabehav.readers.tokens import tokenise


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
    if not (titles := [title for title in known if not name or same_name(name, title)]):
        raise InputError(f"{option}: nothing in the data is called {name!r}. Choose from: {', '.join(known)}.")
    hits = {r: met for r in records if (met := {t for t in titles if t in r.labels and _meets(t, r.labels[t], wanted)})}
    if not hits:
        values = ", ".join(dict.fromkeys(r.labels[title] for r in records for title in titles if title in r.labels))
        raise InputError(f"{option} matches nothing. The data has: {values[:400]}.")
    titles_met, families_met = set().union(*hits.values()), {record.family for record in hits}

    def is_unconcerned(record: DataRecord) -> bool:
        """Such as a sweep that states no bias, where a bias picks among the S-parameters."""
        states_another = any(record.labels.get(title, NONE) != NONE for title in titles_met - set(PATH_LABELS))
        return not states_another and (record.family not in families_met or not titles_met & record.labels.keys())

    return [record for record in records if record in hits or is_unconcerned(record)]


def _meets(title: str, value: str, wanted: str) -> bool:
    if title == "file":
        return fnmatch(value.lower(), wanted.lower()) or fnmatch(value.lower(), f"*/{wanted.lower()}")
    choices = {wanted, *wanted.split(",")}
    if title in ("unit", "serial"):  # typed as in a name, like SN063
        choices |= {name_labels(choice).get("unit", choice) for choice in choices}
    parts = [value, *value.split("_")] if title == "bias" else [value]
    return any(_is_same(part, choice) for part in parts for choice in choices)


def _is_same(value: str, typed: str) -> bool:
    """12 equals 12.0 and 12V, but not 12mA if the value says 12V."""
    match tokenise(value), tokenise(typed):
        case [own], [other] if all(token.is_whole_text and token.lead in ("", "-", "+") for token in (own, other)):
            return own.values() == other.values() and (own.unit == other.unit or "" in (own.unit, other.unit))
    return value.lower().replace(" ", "") == typed.lower().replace(" ", "")
