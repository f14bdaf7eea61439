"""How people spell units, signs and conditions in names, headers and titles.

Each entry lists spellings, separated by commas. Case does not matter, and a blank stands for an optional separator, so
that "deg c" is also `degC` and `Deg_C`.
"""

import re
from functools import cache
from itertools import product

UNITS = {
    "c": "c, oc, ° c, deg c, degree c, degrees c, celsius, ° celsius, deg celsius, degrees celsius",
    "k": "k, ° k, deg k, kelvin",
    "f": "f, ° f, deg f, degree f, degrees f, fahrenheit",
    "deg": "deg, degs, degree, degrees",
    "v": "v, volt, volts",
    "minutes": "min, minutes",  # known so that it is not taken for "minimum"
    **{unit: unit for unit in ("mv", "ua", "ma", "a", "dbm", "hz", "khz", "mhz", "ghz")},
}
# These stand only in the titles of columns.
TITLE_UNITS = {
    "w": "watt, watts",
    "rad": "radian, radians",
    "mag": "lin, linear, magnitude, lin mag, mag lin, magnitude linear, abs",
    "db": "mag db, magnitude db, log mag, log mag db, db mag",
    "ohm": "ohms",
    "a": "amp, amps, ampere, amperes",
    "pct": "percent, perc",
    "ratio": "fraction, frac",
}
SIGNS = {
    "+": "+ , p, plus , pos , positive ",
    "-": "-, m, n, minus , neg , negative ",
    "?": "- , m , n , min , minu , mins , minis , minuss , mnus , below , below 0 ",  # perhaps a minus
}

_PLACES = ("ambient", "case", "base", "baseplate", "flange", "chuck", "chamber")
# The word before a number that says what it is.
KEYS = {
    "temp": "temp, temperature, temperatur, temprature, temperture, temp set, temp set point, temperature set point, "
    + ", ".join(f"t {place}, {place} temp, {place} temperature" for place in ("amb", *_PLACES)),
    "t": "t, ta, tc",
    "ambient": "ambient",
    "place": "case, baseplate, flange, chuck, chamber, set point",
    "supply": "v d, v dd, v ds, v c, v cc, v ce, v supply, i d, i dd, i dq, i ds, i c, i cc, i cq",
    "drive": "pin, drive, power, pwr",
    "freq": ", ".join(f"{kind}freq, {kind}frequency" for kind in ("", "cw ", "rf ", "test ", "carrier ")),
}
UNIT_WORDS = "sn, s/n, serial, unit, dut, sample, die, board"  # before the number or letter of one specimen
MODEL_WORDS = "model, part, part no, part no., part number"
OUTPUT_WORDS = "pout, out, output, psat, p1db, op1db, ip3, oip3"  # before a power that is not the drive
# Titles of columns that tell data sets apart. A digit, a unit or a word such as "number" may follow.
CONDITION_TITLES = (
    "vd, vdd, vds, vc, vcc, vce, vdrain, vsupply, supply, drain voltage, supply voltage, collector voltage, "
    "idq, icq, bias, sn, serial, unit, dut, part, device, sample"
)

# Words that make a header's temperature something other than the part's.
OTHER_TEMPERATURES = (
    "noise, ref, reference, cal, calibrated, calibration, nom, nominal, tnom, junction, channel, t j, t ch, t 0, "
    "storage, range, max, maximum, min, minimum, to, rise, trise, coef, coeff, coefficient, drift, delta, valid, "
    "temperatures, "
    + ", ".join(f"{of} temp, {of} temperature" for of in ("instrument", "vna", "analyser", "analyzer", "lab"))
)
# Words that change from run to run in the names of one part's files. Digits beside them are ignored.
RUN_WORDS = (
    "cold, hot, room, ambient, amb, lt, rt, ht, temp, at, copy, run, meas, remeas, test, retest, step, trace, data, "
    "file, jan, feb, mar, apr, may, jun, jul, aug, sep, oct, nov, dec, t, h, hm, hms"
)


@cache
def any_of(*entries: str) -> str:
    """A pattern for all the spellings of these entries, the longest first."""
    spellings = sorted(", ".join(entries).split(", "), key=len, reverse=True)
    return "(?:" + "|".join(r"[-_ .)\]]?".join(map(re.escape, words.split(" "))) for words in spellings) + ")"


def look_up(table: dict[str, str], text: str | None) -> str:
    """The first entry of a table that has this spelling, or "" if none has."""
    return next((name for name in table if text and re.fullmatch(any_of(table[name]), text, re.IGNORECASE)), "")


@cache
def spelt_out(*names: str) -> set[str]:
    """Every way to write these names, without blanks: "[rf] freq/f" gives rffreq, rff, freq and f."""
    choices = ([word.replace("[", "/").removesuffix("]").split("/") for word in name.split()] for name in names)
    return {"".join(words) for own in choices for words in product(*own)}
