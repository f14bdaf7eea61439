"""The supply voltage, bias current and control voltages that a column, a name or a header states."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import numpy as np

from pabehav.dataset import Array
from pabehav.readers import cells
from pabehav.readers.input_file import InputFile
from pabehav.readers.raw_table import Column, Line, RawTable
from pabehav.readers.titles import Meaning, compact, quantity_named, recognise, unit_named
from pabehav.readers.tokens import header_lines, plain

SUPPLY, CURRENT = "supply", "current"
IN_COLUMN, IN_NAME, IN_HEADER, IMPLIED = range(4)  # the first counts most; the last is DC power over current
# The fractions by which the bias of one data set may differ: as read on a meter, and as it drifts with temperature.
VOLTS_SCATTER, VOLTS_DRIFT = 0.03, 0.2
CURRENT_SCATTER, CURRENT_DRIFT = 0.1, 0.25
SI_PER_UNIT = {"V": 1.0, "mV": 1e-3, "A": 1.0, "mA": 1e-3, "uA": 1e-6, "": 1.0}

_SPELT = {unit.lower(): unit for unit in SI_PER_UNIT}
_ROLES = {"vdd_v": SUPPLY, "idq_a": CURRENT, "idd_a": CURRENT, "gate_v": "gate", "control_v": "", "control_a": ""}
_UNIT = r"(?:m?v(?:olts?|dc)?|[muµ]?a)"
_VALUE = r"(?P<sign>[-+mnp]|minus|neg|plus)?(?P<number>\d+(?:[.p]\d+|,\d+(?=[ ]?[vm]))?|\.\d+)"
_KEYED = re.compile(
    rf"""(?<![a-z\d])
    (?P<name> [vi]_?[a-z]{{1,7}}? | (?:drain|supply|gate|control|quiescent|bias)[ _](?:voltage|current))
    (?P<stage> \d (?:,\d)* (?= \ *[=:(\[] | [_ ]?[-+mn][\d.p]+v | [_ ][\d.p]+v ) )?
    (?: \ * [(\[] (?P<key_unit>{_UNIT}) [)\]] )? [ _,]* (?P<equals>[=:])? \ * {_VALUE} (?![\d.]\d)
    (?: [ _]? (?P<unit>{_UNIT}) (?![a-z]) | (?![a-z\d]|[ ]*=) )""",
    re.IGNORECASE | re.VERBOSE,
)
_BARE = re.compile(rf"(?:(?<![a-z\d])|(?=\d))(?<![\d.]){_VALUE}[ ]?(?P<unit>{_UNIT})(?![a-z])", re.IGNORECASE)
_FIELD_START = re.compile(r"(^|[,;@]|\bat|\b(bias|misc|supply|conditions?) ?[:=]?) *$", re.IGNORECASE)
_RATING = re.compile(r"\b(max|min|limit|range|compliance|rev|to\b)", re.IGNORECASE)
_TITLE_WITH_UNIT = re.compile(rf"(.*?)[ _(\[]+({_UNIT})[)\]]?", re.IGNORECASE)


@dataclass(frozen=True)
class Setting:
    role: str  # SUPPLY, CURRENT (the supply's, without drive), or the name of a control
    name: str  # as written; "" for a bare 5V
    unit: str  # one of SI_PER_UNIT; "" for a current that states none
    value: float
    origin: int
    title: str = "bias"  # of the label that shows it

    @property
    def si(self) -> float:
        return self.value * SI_PER_UNIT[self.unit]

    @property
    def is_voltage(self) -> bool:
        return self.unit.endswith("V")


Settings = dict[str, Setting]  # by role


def role_named(name: str) -> str:
    """Such as SUPPLY for Vcc; "" for a name that is not of a bias."""
    quantity = quantity_named(name)
    return (_ROLES[quantity] or compact(name)) if quantity in _ROLES else ""


def file_settings(file: InputFile, comments: Sequence[Line]) -> Settings:
    """A bare 5V in a name is the supply, unless the header has that value under another name."""
    header = [each for line in header_lines(comments).values() for each in _in_header(line)]
    header.sort(key=lambda each: not each.name)
    folders = PurePosixPath(file.name).parent.parts[::-1] or file.folders[:1]
    named = [_named_by(header, each) for name in (file.sheet, file.stem, *folders) for each in _in_name(name)]
    indexed = [
        replace(each, origin=IN_COLUMN, title=title)
        for title, text in file.labels.items()
        for each in _keyed(f"{title}={text}", IN_COLUMN)
    ]
    return by_role([*indexed, *named, *header])


def by_role(settings: Iterable[Setting]) -> Settings:
    """The first of each role. A second stage's voltage, or a second bare one in a name, is a control."""
    found: Settings = {}
    for each in settings:
        first = found.setdefault(each.role, each)
        is_another = each.name != first.name if each.name[-1:].isdigit() else not each.name and each.origin == IN_NAME
        if is_another and first.origin == each.origin and first.si != each.si:
            role = compact(each.name) or f"second {each.role}"
            found.setdefault(role, replace(each, role=role))
    return found


def without_keyed(name: str) -> tuple[str, list[str]]:
    """A name without settings that have no unit, such as Vdd28, and those in the spelling of a label."""
    matches = [match for match in _KEYED.finditer(plain(name)) if not match["unit"] and any(_keyed(match[0], IN_NAME))]
    labels = [f"{each.value:g}{each.unit}" for match in matches for each in _keyed(match[0], IN_NAME)]
    return (re.sub("|".join(re.escape(match[0]) for match in matches), "_", plain(name)) if matches else name), labels


def column_setting(table: RawTable, column: Column, meaning: Meaning | None) -> tuple[Setting, Array] | None:
    """What a column of volts or amperes stands for, with its values in its own unit. None for any other column."""
    split = _TITLE_WITH_UNIT.fullmatch(column.title.strip())
    name, unit = (split[1], _spelt(split[2])) if split else (column.title, "")
    if meaning and meaning.quantity in _ROLES:
        in_cells = re.search(rf"(?i){_UNIT}$", cells.first_text(column))
        unit = _spelt(meaning.unit or (in_cells[0] if in_cells else "")) or "V" * meaning.quantity.endswith("_v")
        role = _ROLES[meaning.quantity] or compact(name)
    elif meaning is None and unit:
        role = compact(name)
    else:
        return None
    kin = {key: each for key, each in _SPELT.items() if each[-1:] == unit[-1:]}
    scales = {key: (SI_PER_UNIT[each] / SI_PER_UNIT[unit] * np.ones(1)).__mul__ for key, each in kin.items()}
    values = cells.real_values(table, column, Meaning("", unit.lower(), scales)).real  # type: ignore[arg-type]
    if role == SUPPLY and (values < 0).any():
        role = "gate"
    return Setting(role, name, unit, np.nan, IN_COLUMN, column.title), values


def _spelt(unit: str) -> str:
    return _SPELT.get(unit_named(re.sub("(?i)dc$", "", unit)), "")


def _number(match: re.Match[str]) -> float:
    size = float(re.sub("[,pP]", ".", match["number"]))
    return -size + 0.0 if (match["sign"] or "+")[0].lower() in "-mn" else size


def _keyed(text: str, origin: int) -> Iterator[Setting]:
    for match in _KEYED.finditer(text):
        meaning, role = recognise(match["name"]), role_named(match["name"])
        if not meaning or not role or (origin == IN_HEADER and not (match["equals"] or match["unit"])):
            continue
        is_voltage, value = meaning.quantity.endswith("_v"), _number(match)
        unit = _spelt(match["unit"] or match["key_unit"] or "") or "V" * is_voltage
        if origin == IN_NAME and role in (SUPPLY, CURRENT) and match["sign"] == "-":  # Vdd-5V
            value = -value
        is_row_number = role == CURRENT and not unit and compact(match["name"]) in ("id", "is", "ic")
        if unit.endswith("V") == is_voltage and not is_row_number:
            role = "gate" if role == SUPPLY and value < 0 else role
            yield Setting(role, match["name"] + (match["stage"] or "")[:1], unit, value, origin)


def _bare(text: str, origin: int) -> Iterator[tuple[str, Setting]]:
    """Each with the text before it."""
    text = _KEYED.sub(lambda match: ";" if role_named(match["name"]) else match[0], text)
    for match in _BARE.finditer(text):
        unit, value = _spelt(match["unit"]), _number(match)
        role = CURRENT if unit.endswith("A") else "gate" if value < 0 else SUPPLY
        yield text[: match.start()], Setting(role, "", unit, value, origin)


def _in_name(name: str) -> Iterator[Setting]:
    yield from _keyed(plain(name), IN_NAME)
    for before, each in _bare(plain(name), IN_NAME):
        ends_part_number = re.search(r"[^_ vV;]$" if each.unit == "A" else r"[A-Z]{2}$", before)  # ZHL-2A, TQP3V
        if not ends_part_number:
            yield each


def _in_header(line: str) -> Iterator[Setting]:
    if not _RATING.match(line):
        yield from _keyed(plain(line), IN_HEADER)
    if not _RATING.search(line):
        yield from (each for before, each in _bare(plain(line), IN_HEADER) if _FIELD_START.search(before))


def _named_by(header: list[Setting], setting: Setting) -> Setting:
    same = [each for each in header if each.name and each.is_voltage == setting.is_voltage and each.si == setting.si]
    same.sort(key=lambda each: each.role != setting.role)
    return replace(setting, role=same[0].role, name=same[0].name) if same and not setting.name else setting
