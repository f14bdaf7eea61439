"""What a column's title means: a quantity and the unit that it is in."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pabehav.dataset import Array
from pabehav.metrics import KELVIN_AT_0C, db
from pabehav.readers.spellings import TITLE_UNITS, UNITS, look_up, spelt_out
from pabehav.units import HZ_PER_UNIT

Convert = Callable[[Array], Array]


def _times(factor: float, plus: float = 0.0) -> Convert:
    return lambda values: values * factor + plus


def _watts(unit_dbm: float) -> Convert:
    return lambda values: 10 * np.log10(values) + unit_dbm


_SAME: Convert = np.asarray
_FREQUENCY = {unit: _times(factor) for unit, factor in HZ_PER_UNIT.items()}
_TEMPERATURE = {"c": _SAME, "k": _times(1, -KELVIN_AT_0C), "f": _times(1 / 1.8, -32 / 1.8)}
_POWER = {"dbm": _SAME, "dbw": _times(1, 30), "w": _watts(30), "mw": _watts(0), "uw": _watts(-30), "kw": _watts(60)}
_ANGLE: dict[str, Convert] = {"deg": _SAME, "rad": np.degrees}
_LOSS: dict[str, Convert] = {"db": lambda values: -abs(values)}  # people write a loss with either sign
_VSWR: dict[str, Convert] = {"": lambda vswr: np.where(vswr >= 1, db((vswr - 1) / (vswr + 1)), np.nan)}
_MAGNITUDE: dict[str, Convert] = {"db": _SAME, "mag": lambda values: np.where(values >= 0, db(values), np.nan)}

_PHASE = "phase/phs/angle/ang/arg"
_REAL, _IMAGINARY = "re/real/realpart", "im/imag/imaginary/imagpart/imaginarypart"
_PLACE = (
    "ambient/amb/case/base/plate/baseplate/hotplate/coldplate/heatsink/chamber/chuck/oven/dut/dev/device/sim/flange/"
    "set/setpoint"
)
_AT_PART = "dut/corr/corrected/cal/calibrated/deembedded/avg"
_MEASURED = "measured|meas|actual"  # may stand anywhere in a title
_COMPLEX = {"s11": "s11", "s21": "s21", "s12": "s12", "s22": "s22", "gamma_opt": "sopt/gammaopt/gopt"}

# A quantity, its units with ours first, and its usual names. In a name, a/b is either word, and [a] may be left out.
_NAMES: list[tuple[str, dict[str, Convert], list[str]]] = [
    (
        "freq_hz",
        _FREQUENCY,
        ["[rf/test/carrier/cw/center/centre/fund/signal/input] frequency/frequenz/freq/frq/f [0/o/in]", "stimulus"],
    ),
    (
        "temp_c",
        _TEMPERATURE,
        [
            f"[{_PLACE}/test] temperature/temperatur/temp/t [{_PLACE}/a/c] [set/setpoint]",
            "ambient/chamber/thermocouple",
        ],
    ),
    (
        "pin_dbm",
        _POWER,
        [
            f"[rf/{_AT_PART}] pin/pinc/pav/pavs/pavail/pinav/pinavs/pinavail [{_AT_PART}]",
            f"[rf/{_AT_PART}] input/in/source/available/avail/drive/incident [rf] power/pwr/level [{_AT_PART}]",
            f"[rf/{_AT_PART}] available source/input [rf] power/pwr/level [{_AT_PART}]",
            f"[rf/{_AT_PART}] power/pwr/p in/input/source/src [{_AT_PART}]",
            "rfpower/rfin/drive/input",
        ],
    ),
    (
        "pout_dbm",
        _POWER,
        [
            f"[rf/fund/fundamental/{_AT_PART}] pout/poutfund/poutf0/pdel/po [{_AT_PART}]",
            f"[rf/fund/fundamental/{_AT_PART}] output/out/load/delivered [rf] power/pwr/level [{_AT_PART}]",
            f"[rf/fund/fundamental/{_AT_PART}] power/pwr/p out/output/load [{_AT_PART}]",
            "rfout/output",
        ],
    ),
    (
        "gain_db",
        {"db": _SAME},
        ["[rf/power/trans/transducer/transducerpower/largesignal/smallsignal] gain [transducer]", "gt/g"],
    ),
    ("s21_deg", _ANGLE, [f"[gain/output/out/insertion/transmission] {_PHASE} [shift/out]", "am [to] pm"]),
    ("s11_db", _LOSS, ["input/in returnloss/rl", "returnloss/rl input/in", "irl"]),
    ("s22_db", _LOSS, ["output/out returnloss/rl", "returnloss/rl output/out", "orl"]),
    ("s12_db", _LOSS, ["[reverse] isolation"]),
    ("s11_db", _VSWR, ["input/in vswr", "vswr input/in"]),
    ("s22_db", _VSWR, ["output/out vswr", "vswr output/out"]),
    ("p1db_dbm", _POWER, ["[output/o] p1db", "pout at 1db", "1dbc"]),
    ("psat_dbm", _POWER, ["[output/o] psat", "saturated [output] power"]),
    ("oip3_dbm", _POWER, ["output/o ip3/toi", "ip3 output/out"]),
    ("nf_db", {"db": _SAME, "": _SAME}, ["nf [50/50ohm/50ohms]", "noise figure/fig [nf]"]),  # dB by definition
    ("nfmin_db", {"db": _SAME}, ["nfmin/fmin"]),
    ("rn_ohm", {"ohm": _SAME}, ["rn"]),
    ("z1_ohm", {"ohm": _SAME, "": _SAME}, ["port z1"]),
    ("z2_ohm", {"ohm": _SAME, "": _SAME}, ["port z2"]),
    *(
        entry
        for name, spelt in _COMPLEX.items()
        for entry in (
            (f"{name}_db", _MAGNITUDE, [f"[mag/magnitude/amplitude] {spelt} [amplitude]"]),
            (f"{name}_deg", _ANGLE, [f"{spelt} [{_PHASE}]", f"{_PHASE} {spelt}"]),
            (f"{name}_re", {"": _SAME}, [f"{spelt} {_REAL}", f"{_REAL} {spelt}"]),
            (f"{name}_im", {"": _SAME}, [f"{spelt} {_IMAGINARY}", f"{_IMAGINARY} {spelt}"]),
        )
    ),
]
_ADS_UNITS = {"freq_hz": "hz", "temp_c": "c", "nfmin_db": "db", "rn_ohm": "ohm"}
COMPLEX_QUANTITIES = tuple(_COMPLEX)


@dataclass(frozen=True)
class Meaning:
    quantity: str  # named with our unit, such as pin_dbm
    unit: str | None  # that of the column; None if the title does not state it
    units: dict[str, Convert]


@lru_cache(maxsize=4096)
def compact(title: str) -> str:
    """Lower-case letters and digits, so that `P_in [dBm]` and `Pin (dBm)` are the same."""
    title = re.sub("[\u00b0\u00ba\ufffd]", "deg", title.replace("\u2103", "degc"))
    title = unicodedata.normalize("NFKC", title).lower().replace("\u03bc", "u")
    return re.sub(r"[^a-z0-9]", "", title)


@lru_cache(maxsize=4096)
def unit_named(text: str) -> str:
    return look_up(UNITS | TITLE_UNITS, compact(text)) or compact(text)


def is_unit(text: str) -> bool:
    return any(unit_named(text) in units for _, units, _ in _NAMES if "" not in units)


@lru_cache(maxsize=4096)
def recognise(title: str, ads_units: bool = False) -> Meaning | None:
    """The unit may follow the name, as in `Pout (W)`, or precede it, as in `dB(S(2,1))`."""
    word = re.sub(rf"{_MEASURED}|trc\d+|^sweep\d+", "", compact(title))  # an analyser's trace, ADS's sweep
    if len(word) > 60 or re.search(r"/ *dB\b", title):  # a slope, such as AM/PM in deg/dB
        return None
    splits = [(word[:cut], word[cut:].removeprefix("in")) for cut in range(1, len(word))]
    splits += [(word[cut:], word[:cut]) for cut in range(2, len(word) - 1)]
    for name, unit in [*((name, unit_named(unit)) for name, unit in splits if unit), (word, None)]:
        for quantity, units, usual_names in _NAMES:
            if (unit is None or unit in units) and name in spelt_out(*usual_names):
                is_ads_phase = word.startswith("phase") and word != "phase"  # ADS's phase() gives degrees
                implied = ("deg" if is_ads_phase else _ADS_UNITS.get(quantity)) if ads_units else None
                return Meaning(quantity, unit or ("" if "" in units else implied), units)
    return None


def quantity_named(title: str) -> str:
    """Such as pin_dbm; "" for a title that is not recognised."""
    return meaning.quantity if (meaning := recognise(title)) else ""


def preference(title: str) -> int:
    """Of two columns of one quantity the lower counts: the temperature as set, Pin as measured, dBm before watts."""
    meaning, word = recognise(title) or Meaning("", None, {}), compact(title)
    if (meaning.unit or "").endswith("w") or word.startswith(("smallsignalgain", "powergain", "ampm", "amtopm")):
        return 2  # watts are often rounded to nothing at low drive
    if meaning.quantity == "temp_c":
        return 0 if "set" in word else 2 if re.search(_MEASURED, word) else 1
    return 0 if meaning.quantity == "pin_dbm" and re.search("|".join([_MEASURED, *spelt_out(_AT_PART)]), word) else 1
