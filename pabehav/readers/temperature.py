"""A file's temperature, from its name, its folders and its header. A doubt is an error, never a guess."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from pabehav.errors import InputError
from pabehav.metrics import KELVIN_AT_0C
from pabehav.readers.input_file import InputFile
from pabehav.readers.spellings import OTHER_TEMPERATURES, any_of
from pabehav.readers.tokens import Token, header_lines, tokenise

_CONFIRMS_WITHIN_C = 2.0  # a header may hold the sensor's reading, and the name the set point
_HOTTEST_UNITLESS = 200  # a bare number above this may well be kelvin
_KELVIN_IN_NAMES = (200, 450)  # any other 10K is a resistor
_UNITS = ("", "c", "k", "f", "deg")
_OTHER_IN_FIELD = re.compile(rf"(?<![a-z]){any_of(OTHER_TEMPERATURES)}(?![a-z])[^,;]*$", re.IGNORECASE)
_RANGE_LEAD = re.compile(r"[ )\]]*(to|\.\.+|~|-|/) *[+-]?", re.IGNORECASE)


@dataclass(frozen=True)
class Mention:
    """A temperature as someone wrote it. It has several values if the text alone does not settle it."""

    text: str
    temps_c: tuple[float, ...]
    place: str

    def __str__(self) -> str:
        return f"{self.text!r} in the {self.place} ({' or '.join(f'{temp:g} C' for temp in self.temps_c)})"


def parse_stated(text: str) -> float:
    """What follows the @ in FILE@85: a number in Celsius, or a spelling such as 85C, m40C or 300K."""
    match tokenise(text.strip()):
        case [token] if token.is_whole_text and token.unit in _UNITS and token.sign != "?":
            return celsius(token)[0]
    raise InputError(f"@{text} is not a temperature. Write it in Celsius, like FILE@85 or FILE@-40.")


def resolve(
    file: InputFile, comments: Sequence[tuple[int, str]], neighbours: Sequence[str]
) -> tuple[float, str] | None:
    """The temperature and where it came from, or None if nothing states one. `neighbours` are the other names."""
    named, header = _named(file, neighbours), in_header(comments)
    if not (mentions := named or header):
        return None
    temps_c = [temp_c for mention in mentions for temp_c in mention.temps_c]
    if named and header:
        if len(confirmed := _confirmed(named, header)) == 1:
            return confirmed.popitem()
    elif len(mentions[0].temps_c) == 1 and max(temps_c) - min(temps_c) <= _CONFIRMS_WITHIN_C:
        return temps_c[0], mentions[0].place
    found = ", ".join(map(str, [*named, *header][:6]))
    raise file.error(f"its temperature is ambiguous or contradictory: {found}. {how_to_state(file)}")


def check_name(file: InputFile, column_c: float) -> None:
    """Refuse a file whose name contradicts the one temperature in its column."""
    named = _mentions(file.sheet, "sheet name") or _mentions(file.stem, "name")
    if len(named) == 1 and min(abs(temp_c - column_c) for temp_c in named[0].temps_c) > _CONFIRMS_WITHIN_C:
        raise file.error(f"its column says {column_c:g} C, which contradicts {named[0]}. {how_to_state(file)}")


def how_to_state(file: InputFile) -> str:
    return f'State it in Celsius after an @, like "{file.location.name}@25" or "{file.location.name}@-40".'


def _confirmed(named: list[Mention], header: list[Mention]) -> dict[float, str]:
    return {
        temp_c: f"{name.place}, confirmed by {field.place}"
        for name in named
        for temp_c in name.temps_c
        for field in reversed(header)
        if any(abs(temp_c - other_c) <= _CONFIRMS_WITHIN_C for other_c in field.temps_c)
    }


def _named(file: InputFile, neighbours: Sequence[str]) -> list[Mention]:
    """The innermost name with a temperature counts, but a folder named only for another one contradicts it."""
    own = _mentions(file.sheet, "sheet name", neighbours) or _mentions(file.stem, "name", neighbours)
    for folder in file.folders:
        mentions = _mentions(folder, "folder name", neighbours)
        if len(mentions) == 1 and (not own or mentions[0].text == folder):
            return own + mentions
    return own


def _mentions(name: str, place: str, neighbours: Sequence[str] = ()) -> list[Mention]:
    return [Mention(token.match[0], celsius(token, neighbours), place) for token in in_name(name)]


def in_name(name: str) -> list[Token]:
    """Beside one in Celsius the others do not count, as in hybrid_90deg_25C."""
    tokens = [token for token in tokenise(name) if _may_be_temperature(token) and _counts_in_name(token)]
    return [token for token in tokens if token.unit == "c"] or tokens


def in_header(comments: Sequence[tuple[int, str]]) -> list[Mention]:
    return [
        Mention(token.match[0], celsius(token), f"header line {line}")
        for line, text in header_lines(comments).items()
        for token in _outside_ranges(tokenise(text))
        if _may_be_temperature(token) and _counts_in_header(token)
    ]


def _may_be_temperature(token: Token) -> bool:
    is_stray_f = token.unit == "f" and token.has_letter_unit and token.key != "temp"
    return token.unit in _UNITS and token.size < 1000 and not token.is_in_a_word and not is_stray_f


def _counts_in_name(token: Token) -> bool:
    is_keyed = token.key in ("temp", "t")
    if token.unit == "k":
        return is_keyed or (token.sign in ("", "?") and _KELVIN_IN_NAMES[0] <= token.size <= _KELVIN_IN_NAMES[1])
    is_index = not token.sign and not re.match(r"0$|[1-9]\d", token.match["number"])  # T1, temp_02
    is_spelt_out = (token.match["sign"] or "").lower().startswith(("minus", "plus"))
    return bool(token.unit) or is_spelt_out or (is_keyed and not is_index)


def _counts_in_header(token: Token) -> bool:
    if _OTHER_IN_FIELD.search(token.lead) or re.search(r"(\+/-|±) *$", token.lead):
        return False
    if not token.unit:  # TEMP = -40, and then the end of the field
        return token.key in ("temp", "ambient") and bool(re.match(r" *°? *($|[,;)±]|\+/-|\w+ *[=:])", token.after))
    if token.key in ("temp", "t", "ambient", "place"):
        return True
    # Without a key it must say degrees Celsius, or stand as in "at 25C" and "5V, 25C" and not as in "Rev 2C".
    return token.unit == "c" and (not token.has_letter_unit or bool(re.search(r"(?i)(^|\bat|[@,])[ +-]*$", token.lead)))


def _outside_ranges(tokens: Sequence[Token]) -> list[Token]:
    """Without both ends of "-40 C to 85 C"."""
    ends = {
        end
        for low, high in pairwise(tokens)
        if low.unit in _UNITS and high.unit in _UNITS[1:] and _RANGE_LEAD.fullmatch(high.lead)
        if low.unit or low.key or high.lead != " -"  # not "Port 1 -40 degC"
        for end in (low, high)
    }
    return [token for token in tokens if token not in ends]


def celsius(token: Token, neighbours: Sequence[str] = ()) -> tuple[float, ...]:
    """Each temperature that the token may mean."""
    temps, from_kelvin = token.values(neighbours), token.size - KELVIN_AT_0C
    if token.unit == "k":
        temps = (from_kelvin,)
    elif token.unit == "f":
        temps = tuple((temp - 32) / 1.8 for temp in temps)
    elif not token.unit and max(temps) > _HOTTEST_UNITLESS:
        temps += (from_kelvin,)
    return tuple(round(temp, 6) + 0.0 for temp in temps)
