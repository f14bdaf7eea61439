"""Keeping biases, units and parts apart: --where picks one data set, and several are never blended."""

import re
from collections.abc import Sequence
from fnmatch import fnmatch

import numpy as np

from pabehav.errors import InputError
from pabehav.readers.conditions import same_name
from pabehav.readers.labels import FILE_LABELS, NONE, as_label
from pabehav.readers.records import NOISE, S_PARAMETERS, SWEEP, Record
from pabehav.readers.table import to_floats

Curve = tuple[str, str, float, float]  # kind, result, temperature, frequency

# The fractions by which the bias of one data set may differ: as read on a meter, and as it drifts with temperature.
_VOLTS_SPREAD, _VOLTS_DRIFT = 0.03, 0.2
_CURRENT_SPREAD, _CURRENT_DRIFT = 0.1, 0.25
_PART_NUMBER = re.compile(r"[A-Z]{2,}-?\d")
_QUIESCENT = re.compile(r"i_?[dc]q", re.IGNORECASE)
_MAX_LISTED = 24


def select(records: list[Record], name: str, wanted: str) -> list[Record]:
    """The records that meet `--where name=wanted`, and those that it does not concern."""
    titles = {title for record in records for title in record.labels if not name or same_name(name, title)}
    if not titles:
        known = ", ".join(dict.fromkeys(title for record in records for title in record.labels))
        raise InputError(f"--where {name}={wanted}: nothing in the data is called {name!r}. Choose from: {known}.")
    hits = [record for record in records if any(_meets(title, record.labels.get(title), wanted) for title in titles)]
    if not hits:
        values = ", ".join(dict.fromkeys(r.labels[title] for r in records for title in titles if title in r.labels))
        raise InputError(f"--where {name}={wanted} matches nothing. The data has: {values[:400]}.")
    titles = {title for title in titles if any(_meets(title, hit.labels.get(title), wanted) for hit in hits)}
    kinds_hit = {_family(hit) for hit in hits}

    def is_unconcerned(record: Record) -> bool:
        stated = {title for title in titles if record.labels.get(title, NONE) != NONE} - {
            "name",
            "folder",
            "run",
            "drive",
            "file",
        }
        return not stated and (_family(record) not in kinds_hit or not titles & record.labels.keys())

    return [record for record in records if record in hits or is_unconcerned(record)]


def _family(record: Record) -> str:
    return S_PARAMETERS if record.kind == NOISE else record.kind


def _meets(title: str, value: str | None, wanted: str) -> bool:
    if value is None:
        return False
    if title == "file":
        return fnmatch(value.lower(), wanted.lower()) or fnmatch(value.lower(), f"*/{wanted.lower()}")
    parts = [value, *value.split("_")] if title == "bias" else [value]
    choices = {wanted, *wanted.split(",")}
    choices = set().union(*map(as_label, choices)) if title in ("unit", "serial", "bias") else choices
    return any(_is_same(part, choice) for part in parts for choice in choices)


def _is_same(value: str, typed: str) -> bool:
    """12 equals 12.0 and 12V, but not 12mA if the value says 12V."""
    texts = [text.lower().replace(" ", "") for text in (value, typed)]
    first, second = (re.fullmatch(r"([-+.\de]+)(v|ma)?", text) for text in texts)
    if first and second and (first[2] == second[2] or None in (first[2], second[2])):
        return texts[0] == texts[1] or bool(np.ptp(to_floats([first[1], second[1]])) == 0)
    return texts[0] == texts[1]


def require_one_set(records: list[Record], chosen: Sequence[str]) -> tuple[str, ...]:
    """Refuse a mixture, naming its groups. The notes say what was taken as one set in spite of a difference."""
    titles = [title for title in dict.fromkeys(t for record in records for t in record.labels) if title != "file"]
    titles.sort(key=lambda title: title in FILE_LABELS)
    points = {record: _curves(record) for record in records}
    telling: list[str] = []
    for title in titles:
        if _overlaps(points, [*telling, title]) < _overlaps(points, telling) or (
            not any(same_name(name, title) for name in chosen) and _tells_apart(records, title, telling)
        ):
            telling.append(title)
    if telling:
        raise InputError(_list_groups(records, telling))
    if _overlaps(points, []):
        raise _repeated(points)
    drifting = [title for title in titles if title == "bias" or _QUIESCENT.match(title)]
    biases = sorted({"_".join(sorted(set(_key(record, drifting)) - {NONE})) for record in records} - {""})
    return (f"Taken as one data set whose bias follows temperature: {', '.join(biases)}.",) if len(biases) > 1 else ()


def places(record: Record) -> set[tuple[float, float]]:
    """The temperatures that a record covers, for a sweep or a datasheet each with its frequencies."""
    freq_hz = 0 if record.kind in (S_PARAMETERS, NOISE) else np.nan_to_num(record.values["freq_hz"])
    pairs = np.nan_to_num(record.values["temp_c"], nan=np.inf, posinf=np.inf) + 1j * freq_hz
    return {(pair.real, pair.imag) for pair in np.unique(pairs[np.r_[True, pairs[1:] != pairs[:-1]]]).tolist()}


def _curves(record: Record) -> set[Curve]:
    is_one_drive = record.kind == SWEEP and record.labels["drive"] != NONE and not np.ptp(record.values["pin_dbm"])
    drive = f" at {record.values['pin_dbm'][0]:g} dBm" if is_one_drive else ""
    return {(record.kind + drive, result, *place) for place in places(record) for result in record.results}


def _overlaps(points: dict[Record, set[Curve]], titles: Sequence[str]) -> int:
    groups: dict[tuple[str, ...], set[Curve]] = {}
    for record, covered in points.items():
        groups.setdefault(_key(record, titles), set()).update(covered)
    return sum(map(len, points.values())) - sum(map(len, groups.values()))


def _key(record: Record, titles: Sequence[str]) -> tuple[str, ...]:
    return tuple(record.labels.get(title, NONE) for title in titles)


def _tells_apart(records: list[Record], title: str, telling: list[str]) -> bool:
    """Whether a label shows different things even though no temperature is repeated."""
    groups: dict[tuple[str, ...], list[Record]] = {}
    for record in records:
        is_vouched_for = title in FILE_LABELS and record.table.file.temp_c is not None
        if record.labels.get(title, NONE) != NONE and not is_vouched_for:
            family = _family(record) if title in ("name", "model", "serial") else ""
            groups.setdefault((family, *_key(record, telling)), []).append(record)
    return any(_differ(group, title) for group in groups.values())


def _differ(records: list[Record], title: str) -> bool:
    values = list(dict.fromkeys(record.labels[title] for record in records))
    if len(values) < 2 or title in ("folder", "run", "drive"):
        return False
    if title == "name":
        is_scanned = records[0].kind != SWEEP and all(record.table.file.found for record in records)
        parts = {value.split("_")[0].lower() for value in values if _PART_NUMBER.match(value)}
        return len(parts) > 1 or (is_scanned and len({value.lower() for value in values}) > 1)
    temps = len({record.values["temp_c"][0] for record in records})
    if title != "bias":
        readings = abs(to_floats(values))
        if np.isnan(readings).any():
            return True
        if _QUIESCENT.match(title):
            return _currents_differ(list(readings), temps)
        return not (readings % 1 > 0).any() or _spread(list(readings)) > _VOLTS_SPREAD
    volts, milliamps = ([float(n) for v in values for n in re.findall(rf"([\d.]+){u}", v)[:1]] for u in ("V", "mA"))
    most_volts = _VOLTS_DRIFT if len(set(volts)) >= max(temps, 3) else _VOLTS_SPREAD
    return _spread(volts) > most_volts or _currents_differ(milliamps, temps)


def _currents_differ(currents: list[float], temps: int) -> bool:
    return _spread(currents) > (_CURRENT_DRIFT if len(set(currents)) >= temps else _CURRENT_SPREAD)


def _spread(values: list[float]) -> float:
    return 1 - min(values) / max(values) if any(values) else 0.0


def _list_groups(records: list[Record], titles: list[str]) -> str:
    groups: dict[tuple[str, ...], list[Record]] = {}
    for record in records:
        groups.setdefault(_key(record, titles), []).append(record)
    varied = {
        _family(r) for r in records for o in records if _family(r) == _family(o) and _key(r, titles) != _key(o, titles)
    }
    groups = {key: group for key, group in groups.items() if not varied or varied & set(map(_family, group))}
    lines = [f"The data holds {len(groups)} sets (biases, units or parts), which are never blended. Pick one:"]
    for key, group in list(groups.items())[:_MAX_LISTED]:
        options = " ".join(f"--where {_quoted(f'{title}={value}')}" for title, value in zip(titles, key, strict=True))
        names = list(dict.fromkeys(record.table.file.title for record in group))
        lines.append(f"  {options}    {', '.join(names[:6])}{', ...' if len(names) > 6 else ''}")
    if len(groups) > _MAX_LISTED:
        lines.append(f"  and {len(groups) - _MAX_LISTED} more.")
    if set(titles) <= set(FILE_LABELS):
        lines.append("If they are one set at different temperatures, name each file with its own, like FILE@85.")
    else:
        lines.append('If such a column is the temperature, frequency or Pin, say so, like --column "TITLE=temp_c".')
        lines.append('If it only follows temperature, give --column "TITLE=ignore".')
    return "\n".join(lines)


def _quoted(text: str) -> str:
    return text if re.fullmatch(r"[\w=.+-]+", text) else '"' + re.sub(r'["$`%]', "", text) + '"'


def _repeated(points: dict[Record, set[Curve]]) -> InputError:
    owners: dict[Curve, Record] = {}
    first, second, point = next(
        (owners[point], record, point)
        for record, covered in points.items()
        for point in covered
        if owners.setdefault(point, record) is not record
    )
    names = [f"{record.table.file.title} (from line {record.lines[0]})" for record in (first, second)]
    return InputError(
        f"{names[0]} and {names[1]} both hold {first.kind} at {point[2]:g} C. "
        "Keep one of them, or state the right temperature of each, like FILE@85."
    )
