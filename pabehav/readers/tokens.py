"""The one tokeniser of names, header lines and titles. A token is a number with what is written around it:

    Temp (C) = -40        amp_m40C        Vdd=2.7V        Pin-20dBm        2p4GHz

It says what is written. Whether that is a temperature, a bias or a drive is for `temperature` and `labels` to say.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from pabehav.readers.spellings import KEYS, SIGNS, UNITS, any_of, look_up

_UNIT = any_of(*UNITS.values())
_TOKEN = re.compile(
    rf"""
    (?: (?: (?<![a-z\d]) | (?=minus|plus) )                          # a key or a sign starts a word
        (?: (?P<key> {any_of(*KEYS.values())} )                      # Temperature
            (?: [ _,]* (?:in\ )? [(\[]? \ * (?P<key_unit> {_UNIT} ) (?!\d) \ * [)\]]? )??   # (deg C)
            [ _."]* (?P<equals> [=:] | is\b )? \ * )?
        (?P<sign> {any_of(*SIGNS.values())} )? )?                    # minus
    (?P<number> \d+ (?:[.,p]\d+)? (?:e[-+]?\d+)? )                   # 27.5, 27,5 or 27p5
    (?: (?! _[avf] | [ _][a-z]\d | \ ?[fk]\ *[=:(\[] )               # no unit: T25_A, SN3_v2, Temp=25 F=2GHz
        [ _]? [(\[]? (?P<unit> {_UNIT} ) (?![a-z]) )?                # degC
    """,
    re.IGNORECASE | re.VERBOSE,
)
_LOOK_ALIKES = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212\uff0d", "-")
    | dict.fromkeys("\u00ba\u02da\ufffd", "°")  # U+FFFD was a Latin-1 degree sign
    | {"\u2103": "C"}
)


@dataclass(frozen=True)
class Token:
    """`key`, `sign` and `unit` are entries of the tables in `spellings`, or "". The rest is text as written."""

    match: re.Match[str]
    key: str
    sign: str
    size: float
    unit: str
    before: str  # all the text up to the digits
    lead: str  # the part of that after the token before
    after: str

    @property
    def is_whole_text(self) -> bool:
        return self.match[0] == self.match.string

    @property
    def has_letter_unit(self) -> bool:
        """A bare C, F or K, which many things other than temperatures have."""
        return len(self.match["unit"] or self.match["key_unit"] or "") == 1

    @property
    def is_in_a_word(self) -> bool:
        """As in E5071C, EP2C+, v1.2.25C or 25CW. The 25C of 5V25C is a word of its own."""
        starts_inside = not (self.key or self.sign) and (self.lead[-1:].isalpha() or re.search(r"\d[.,]$", self.before))
        return bool(starts_inside or re.match(r"[a-z\d/]|\+(?![\d/])|[.,]\d", self.after, re.IGNORECASE))

    def values(self, neighbours: Sequence[str] = ()) -> tuple[float, ...]:
        """Each number that may be meant. `neighbours` are the other names, which may show what a hyphen is."""
        if self.match["number"] == "5" and (whole := re.search(r"(?i)(?<![a-z\d])([mn-]?)(\d\d)_$", self.before)):
            return 5.0, (int(whole[2]) + 0.5) * (-1 if whole[1] else 1)  # 27_5C
        if re.search(r"[^_ =:(\[@,-]-$", self.before):
            signs = self._hyphen_signs(neighbours)
        else:
            is_stated_minus = self.match["equals"] and self.match["sign"] == "- "  # Temp = - 40
            signs = (-1,) if self.sign == "-" or is_stated_minus else (-1, 1) if self.sign == "?" else (1,)
        return tuple(dict.fromkeys(sign * self.size + 0.0 for sign in signs))

    def _hyphen_signs(self, neighbours: Sequence[str]) -> tuple[int, ...]:
        """Beside amp--40C the hyphen of amp-25C separates; beside amp+25C or T25 that of amp-40C or T-40 is a minus."""
        stem = self.before[:-1]
        endings = "\n".join(name.removeprefix(stem) for name in neighbours if name.startswith(stem))
        if re.search(rf"(?im)^-{any_of(SIGNS['-'])}\d", endings):
            return (1,)
        return (-1,) if re.search(r"(?m)^\+?\d" if self.key else r"(?m)^\+\d", endings) else (-1, 1)


def plain(text: str) -> str:
    """With ASCII minus signs, one degree sign, and 3V3 as 3.3V."""
    return re.sub(r"(?i)(?<![\d.])(\d+)v(\d)(?![a-z\d]|\.\d)", r"\1.\2V", text.translate(_LOOK_ALIKES))


@lru_cache(maxsize=4096)
def tokenise(text: str) -> tuple[Token, ...]:
    tokens, end = [], 0
    for match in _TOKEN.finditer(plain(text)):
        before = match.string[: match.start("number")]
        tokens.append(
            Token(
                match,
                key=look_up(KEYS, match["key"]),
                sign=look_up(SIGNS, match["sign"]),
                size=float(re.sub("[,pP]", ".", match["number"])),
                unit=look_up(UNITS, match["unit"] or match["key_unit"]),
                before=before,
                lead=before[end:],
                after=match.string[match.end() :],
            )
        )
        end = match.end()
    return tuple(tokens)


def without(text: str, tokens: Iterable[Token]) -> str:
    """The text with an underscore in place of each of these tokens of it."""
    text = plain(text)
    for start, end in sorted({token.match.span() for token in tokens}, reverse=True):
        text = f"{text[:start]}_{text[end:]}"
    return text


def header_lines(comments: Sequence[tuple[int, str]]) -> dict[int, str]:
    """The comments that may state conditions, by line, without comment marks or runs of blanks."""
    return {line: " ".join(comment.split())[:300].lstrip("!#% ") for line, comment in comments[:300]}
