"""A file's temperature, from its name, its folders and its header. A doubt is an error, never a guess."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pabehav.errors import InputError
from pabehav.metrics import KELVIN_AT_0C
from pabehav.readers.input_file import InputFile

_CONFIRMS_WITHIN_C = 2.0  # a header may hold the sensor's reading, and the name the set point
_HOTTEST_UNITLESS = 200  # a bare number above this may well be kelvin
_SIGNS = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212\uff0d", "-")
    | dict.fromkeys("\u00ba\u02da\ufffd", "\u00b0")  # U+FFFD was a Latin-1 degree sign
    | {"\u2103": "C"}
)
_DEGREES = r"(?:deg(?:rees?)?\.?|\u00b0)[_ ]?"
_UNIT = rf"(?:{_DEGREES})?(?:celsius|kelvin|c|k)|oc|{_DEGREES}f|deg(?:rees?)?"
_PLACE = "ambient|case|baseplate|flange|chuck|chamber"

_IN_NAME = re.compile(
    rf"""(?:(?<![a-z0-9])(?<!\d[.,])|(?<=\dv)|(?<=\dma)|(?=minus|plus))
    (?P<key>(?:temp(?:erature)?|tamb|tcase|ta|tc|t)[_ =]?)?
    (?P<sign>(?:minus|plus|neg(?:ative)?|pos(?:itive)?)[-_ ]?|[mnp+-]|(?P<typo>m[inus]{{2,5}}))?
    (?P<number>\d{{1,3}}(?:[.,p]\d+)?)(?:[_ ]?(?P<unit>{_UNIT}))?(?![a-z0-9]|\+(?!\d)|[.,]\d)""",
    re.IGNORECASE | re.VERBOSE,
)
_IN_HEADER = re.compile(
    rf"""(?:(?<![a-z0-9])
            (?P<key>(?:{_PLACE})?temp(?:e?r[ae]?ture?)?(?:[_ ]set(?:\ ?point)?)?|t[_ ]?(?:amb|base|{_PLACE})|ambient
                |(?P<short>t[ac]?|{_PLACE}|set\ ?point))
            (?:[."]|,(?=\ *[a-z]))?[_ ]*(?:in\ )?[(\[]?\ *(?P<key_unit>{_UNIT}|(?<=[(\[])f)?\ *[)\]]?
            \ *(?P<equals>[=:]|is\b)?
        |(?P<at>\bat\ |@|,\ |\dv\ |\dma\ |^)|(?<=[ (=:]))
    \ *(?P<sign>[+-]\ ?|minus\ |plus\ )?(?P<number>\d{{1,3}}(?:[.,]\d+(?:e[-+]0?[0-2])?)?)(?!\d|[.,]\d)
    (?:\ *[(\[]?\ *(?![fk]\ *[=:(\[\d])(?P<unit>{_UNIT}|f)(?![a-z0-9_+/])
        |(?=\ *\u00b0?\ *(?:$|[,;)\u00b1]|\+/-|\w+\ *[=:])))""",
    re.IGNORECASE | re.VERBOSE,
)
_OTHER_TEMPERATURE = re.compile(
    r"(?<![a-z])((instrument|vna|analy[sz]er|lab)(?=[ _]temp)|noise|ref(erence)?|cal(ibrat\w+)?|t?nom(inal)?|junction"
    r"|channel|t_?(j|ch|0)|storage|range|max\w*|(?<!\d\ )min|minimum|t?rise|coef\w*|drift|delta|valid|temperatures|to)"
    r"(?![a-z])[^,;=:\d]*[=:]?[^,;=:a-z]*(\w* *[=:] *)?$",
    re.IGNORECASE,
)
_RANGE_FOLLOWS = re.compile(r"[ )\]]*(to|\.\.+|~|-|/) *[+-]?\d+ *(\u00b0|deg|c\b|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Mention:
    """A temperature as someone wrote it. More than one reading means that the text alone does not settle it."""

    text: str
    readings_c: tuple[float, ...]
    place: str
    start: int = 0

    def __str__(self) -> str:
        return f"{self.text!r} in the {self.place} ({' or '.join(f'{temp:g} C' for temp in self.readings_c)})"


def parse_stated(text: str) -> float:
    """What follows the @ in FILE@85: a number in Celsius, or a spelling such as 85C, m40C or 300K."""
    match = _IN_NAME.fullmatch(text.strip().translate(_SIGNS))
    if not match or match["typo"]:
        raise InputError(f"@{text} is not a temperature. Write it in Celsius, like FILE@85 or FILE@-40.")
    return _celsius(match, match["unit"])


def resolve(
    file: InputFile, comments: Sequence[tuple[int, str]], neighbours: Sequence[str]
) -> tuple[float, str] | None:
    """The temperature and where it came from, or None if nothing states one. `neighbours` are the other names."""
    named, header = _named(file, neighbours), in_header(comments)
    mentions = named or header
    readings = {temp for mention in mentions for temp in mention.readings_c}
    if not readings:
        return None
    if named and header:
        if len(confirmed := _confirmed(named, header)) == 1:
            return confirmed.popitem()
    elif len(mentions[0].readings_c) == 1 and max(readings) - min(readings) <= _CONFIRMS_WITHIN_C:
        return mentions[0].readings_c[0], mentions[0].place
    found = ", ".join(map(str, [*named, *header][:6]))
    raise file.error(f"its temperature is ambiguous or contradictory: {found}. {how_to_state(file)}")


def check_name(file: InputFile, column_c: float) -> None:
    """Refuse a file whose name contradicts the one temperature in its column."""
    named = in_name(file.sheet, "sheet name") or in_name(file.stem)
    if len(named) == 1 and not _confirmed(named, [Mention("", (column_c,), "")]):
        raise file.error(f"its column says {column_c:g} C, which contradicts {named[0]}. {how_to_state(file)}")


def how_to_state(file: InputFile) -> str:
    return f'State it in Celsius after an @, like "{file.location.name}@25" or "{file.location.name}@-40".'


def _confirmed(named: list[Mention], header: list[Mention]) -> dict[float, str]:
    return {
        temp_c: f"{name.place}, confirmed by {field.place}"
        for name in named
        for temp_c in name.readings_c
        for field in reversed(header)
        if any(abs(temp_c - other_c) <= _CONFIRMS_WITHIN_C for other_c in field.readings_c)
    }


def _named(file: InputFile, neighbours: Sequence[str]) -> list[Mention]:
    """The innermost name with a temperature counts, but a folder named only for another one contradicts it."""
    own = in_name(file.sheet, "sheet name", neighbours) or in_name(file.stem, "name", neighbours)
    for folder in file.folders:
        mentions = in_name(folder, "folder name", neighbours)
        if len(mentions) == 1 and (not own or mentions[0].text == folder):
            return own + mentions
    return own


def in_name(name: str, place: str = "name", neighbours: Sequence[str] = ()) -> list[Mention]:
    name = name.translate(_SIGNS)
    matches = [match for match in _IN_NAME.finditer(name) if _is_temperature(match)]
    explicit = [match for match in matches if (match["unit"] or "").lower().endswith(("c", "celsius"))]
    return [Mention(match[0], _name_readings(match, neighbours), place, match.start()) for match in explicit or matches]


def _is_temperature(match: re.Match[str]) -> bool:
    unit = (match["unit"] or "").lower()
    if unit == "k" and not match["key"]:  # or a resistor
        return not match["sign"] and 200 <= _magnitude(match) <= 450
    is_spelt_out = (match["sign"] or "").lower().startswith(("minus", "plus"))
    return bool(unit or is_spelt_out or (match["key"] and (match["sign"] or re.match(r"0$|[1-9]\d", match["number"]))))


def _name_readings(match: re.Match[str], neighbours: Sequence[str]) -> tuple[float, ...]:
    before, temp_c = match.string[: match.start("number")], _celsius(match, match["unit"])
    if (whole := re.search(r"(?<![a-z0-9])([mn-]?)(\d\d)_$", before, re.IGNORECASE)) and match["number"] == "5":
        return temp_c, (int(whole[2]) + 0.5) * (-1 if whole[1] else 1)  # 27_5C
    if (match["unit"] or "").lower().endswith(("k", "kelvin")):
        return (temp_c,)
    if re.search(r"[^_ =(\[@,-]-$", before):
        signs = hyphen_signs(before[:-1], neighbours, is_keyed=bool(match["key"]))
    elif match["typo"] or re.search(r"(-|(?<![a-z0-9])(n|m(in[us]*)?|below0?))[_ )\]]$", before, re.IGNORECASE):
        signs = (-1, 1)
    else:
        return _or_kelvin(temp_c, match["unit"])
    return tuple(dict.fromkeys(_to_celsius(sign * _magnitude(match), match["unit"]) for sign in signs))


def hyphen_signs(prefix: str, neighbours: Sequence[str], is_keyed: bool) -> tuple[int, ...]:
    """Beside amp--40C the hyphen of amp-25C only separates; beside amp+25C or T25 that of amp-40C or T-40 is minus."""
    endings = [name.removeprefix(prefix) for name in neighbours if name.startswith(prefix)]
    if any(re.match(r"-(-|m|n|minus|neg)\d", ending, re.IGNORECASE) for ending in endings):
        return (1,)
    return (-1,) if any(re.match(r"\+?\d" if is_keyed else r"\+\d", ending) for ending in endings) else (-1, 1)


def in_header(comments: Sequence[tuple[int, str]]) -> list[Mention]:
    mentions = []
    for line, comment in comments[:300]:
        text = " ".join(comment.translate(_SIGNS).split())[:300].lstrip("!#% ")
        for match in filter(_is_header_temperature, _IN_HEADER.finditer(text)):
            unit = match["unit"] or match["key_unit"]
            temp_c = _celsius(match, unit)
            is_dash = not match["equals"] and (match["sign"] == "- " or text[: match.start("sign")][-1:].isalpha())
            readings = (temp_c, -temp_c) if is_dash and temp_c < 0 else _or_kelvin(temp_c, unit)
            mentions.append(Mention(match[0].strip(", "), readings, f"header line {line}"))
    return mentions


def _is_header_temperature(match: re.Match[str]) -> bool:
    text, unit = match.string, (match["unit"] or match["key_unit"] or "").lower()
    before = text[: match.start("number")]
    is_tolerance = before.rstrip().endswith(("/-", "\u00b1"))
    if is_tolerance or _OTHER_TEMPERATURE.search(before) or _RANGE_FOLLOWS.match(text, match.end()):
        return False
    if match["key"]:
        return bool(unit) or not match["short"]
    return unit.endswith(("c", "celsius")) and (unit != "c" or match["at"] is not None)


def _or_kelvin(temp_c: float, unit: str | None) -> tuple[float, ...]:
    return (temp_c,) if unit or temp_c <= _HOTTEST_UNITLESS else (temp_c, _to_celsius(temp_c, "k"))


def _magnitude(match: re.Match[str]) -> float:
    return float(re.sub("[,pP]", ".", match["number"]))


def _celsius(match: re.Match[str], unit: str | None) -> float:
    is_negative = (match["sign"] or "+").lower()[0] in "-mn"
    return _to_celsius(-_magnitude(match) if is_negative else _magnitude(match), unit)


def _to_celsius(value: float, unit: str | None) -> float:
    unit = (unit or "").lower()
    if unit.endswith(("k", "kelvin")):
        value = abs(value) - KELVIN_AT_0C
    elif unit.endswith("f"):
        value = (value - 32) / 1.8
    return round(value, 6) + 0.0
