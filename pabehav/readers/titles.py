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
_VOLTS = {"v": _SAME, "mv": _times(1e-3)}
_AMPS = {"a": _SAME, "ma": _times(1e-3), "ua": _times(1e-6)}
_HIGHEST_FRACTION = 1.5  # of an efficiency with no unit; over 1 it is then refused
_EFFICIENCY: dict[str, Convert] = {
    "pct": _SAME,
    "ratio": _times(100),
    "": lambda values: values * (100 if np.fmax.reduce(values) <= _HIGHEST_FRACTION else 1),
}
_OHM = {"ohm": _SAME, "ohms": _SAME, "": _SAME}
_REFLECTION: dict[str, Convert] = {"mag": _SAME, "": _SAME, "db": lambda values: 10 ** (values / 20)}

_PHASE = "phase/phs/angle/ang/arg"
_REAL, _IMAGINARY = "re/real/realpart", "im/imag/imaginary/imagpart/imaginarypart"
_PLACE = (
    "ambient/amb/case/base/plate/baseplate/hotplate/coldplate/heatsink/chamber/chuck/oven/dut/dev/device/sim/flange/"
    "set/setpoint"
)
_AT_PART = "dut/corr/corrected/cal/calibrated/deembedded/avg"
_MEASURED = "measured|meas|actual"  # may stand anywhere in a title
_COMPLEX = {"s11": "s11/gammain/gamin", "s21": "s21", "s12": "s12", "s22": "s22", "gamma_opt": "sopt/gammaopt/gopt"}
_DRAIN = "drain/supply/collector"
_GAMMA = "gamma/gam/refl/reflection/reflectioncoefficient/rho"
_HARMONICS = {
    2: "h2/hd2/harm2/harmonic2/2ndharmonic/2ndharm/secondharmonic/2f0/2fo/2h",
    3: "h3/hd3/harm3/harmonic3/3rdharmonic/3rdharm/thirdharmonic/3f0/3fo/3h",
}
# Complex quantities of load-pull, which `loads` turns into powers and a load. b2h2 is the second harmonic of b2.
_PULLED = {
    "load": [f"{_GAMMA} l/ld/load [1/f0]", f"load {_GAMMA}", "gamma/gl/gload"],
    "source": [f"{_GAMMA} s/src/source [1/f0]", f"source {_GAMMA}", "gsource"],
    "zload": ["z l/ld/load [1/f0]", "load z/impedance"],
    "zsource": ["z s/src/source [1/f0]", "source z/impedance"],
    **{wave: [wave] for wave in ("a1", "b1", "a2", "b2", "b2h2", "b2h3")},
}


def _parts(name: str, spellings: list[str]) -> list[tuple[str, dict[str, Convert], list[str]]]:
    """The entries of a complex quantity of load-pull. Its bare name is its size, or complex cells."""
    units = _OHM if name.startswith("z") else {"": _SAME}
    either = [*spellings, name]

    def beside(words: str) -> list[str]:
        return [f"{spelt} {words}" for spelt in either] + [f"{words} {spelt}" for spelt in either]

    bare = (f"{name}_re", _OHM, spellings) if name.startswith("z") else (f"{name}_mag", _REFLECTION, spellings)
    return [
        bare,
        (f"{name}_mag", _REFLECTION | units, beside("mag/magnitude/abs")),
        (f"{name}_deg", _ANGLE | {"": _SAME}, beside(_PHASE)),
        (f"{name}_deg", _ANGLE, either),
        (f"{name}_re", units, beside(_REAL)),
        (f"{name}_im", units, beside(_IMAGINARY)),
    ]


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
    ("z0_ohm", _OHM, ["z 0/o/ref", "ref/reference z/impedance"]),
    (
        "vdd_v",
        _VOLTS,
        [
            "v d/dd/ds/c/cc/ce/drain/supply/sup/dc/dsq [1/2/3] [set]",
            "vs/vout/v2/supply",
            f"[dc] [{_DRAIN}] [dc] voltage",
        ],
    ),
    ("gate_v", _VOLTS, ["v g/gs/gg/gate/gsq [1/2/3] [set]", "[dc] gate voltage/bias"]),
    ("control_v", _VOLTS, ["v ctl/ctrl/control/cont/agc/apc/pd/ref/reg/bias/b/bb/be/en/ee/ss", "control/bias voltage"]),
    ("control_v", _VOLTS, ["control"]),
    ("control_a", _AMPS, ["i bias/ref/ctl/ctrl", "control"]),
    ("idq_a", _AMPS, ["i dq/cq/q/ddq/dsq/ccq/qout [set]", f"quiescent/bias [{_DRAIN}] current"]),
    (
        "idd_a",
        _AMPS,
        [
            "[total] i d/dd/ds/c/cc/ce/drain/supply/sup/dc/out/2/s [dc/avg/total]",
            f"[total] [dc] [{_DRAIN}] [dc] current [consumption/draw]",
        ],
    ),
    (
        "pdc_w",
        {"w": _SAME, "mw": _times(1e-3), "dbm": lambda values: 10 ** (values / 10 - 3)},
        ["[total] p dc/supply", f"[total] dc [{_DRAIN}/input] power", "supply power", "power dc/consumption"],
    ),
    ("pae_pct", _EFFICIENCY, ["pae [at] [psat/sat]", "power added efficiency/eff [pae]", "eta pae/add"]),
    (
        "drain_eff_pct",
        _EFFICIENCY,
        ["[drain/collector/d/dc] efficiency/eff/effi", "de/dcrf", "eta/eff [d/drain/col/collector]"],
    ),
    *(
        entry
        for order, spelt in _HARMONICS.items()
        for entry in (
            (f"h{order}_dbc", {"dbc": _SAME}, [f"[pout/p] [at] {spelt} [level/power]"]),
            (f"h{order}_dbm", _POWER, [f"[pout/p] [at] {spelt} [level/power]"]),
            (f"h{order}_deg", _ANGLE, [f"{spelt} [{_PHASE}]", f"{_PHASE} {spelt}"]),
        )
    ),
    ("load_mag", {"": lambda vswr: np.where(vswr >= 1, (vswr - 1) / (vswr + 1), np.nan)}, ["load vswr", "vswr load"]),
    ("zload_re", _OHM, ["r load/ld", "load r/resistance"]),
    ("zload_re", {"ohm": _SAME}, ["rl/r"]),
    ("zload_im", _OHM, ["[j] x load/ld/l", "load x/reactance", "jx"]),
    ("zload_im", {"ohm": _SAME}, ["x"]),
    *(entry for name, spellings in _PULLED.items() for entry in _parts(name, spellings)),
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
PULLED_QUANTITIES = tuple(_PULLED)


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
    title = re.sub(r"%+(?=\W*$)", "pct", title).replace("\u03b3", "gamma").replace("\u03b7", "eta")
    return re.sub(r"[^a-z0-9]", "", title.replace("\u03c9", "ohm").replace("\u2220", "angle"))


@lru_cache(maxsize=4096)
def unit_named(text: str) -> str:
    return look_up(UNITS, compact(text)) or look_up(TITLE_UNITS, compact(text)) or compact(text)


def is_unit(text: str) -> bool:
    return unit_named(text) == "pct" or any(unit_named(text) in units for _, units, _ in _NAMES if "" not in units)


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
    if meaning.quantity in ("idd_a", "pdc_w", "drain_eff_pct"):  # the whole supply's, then the drain's, then any
        return 0 if "total" in word else 2 if re.match("(dc)?(current|power|eff(?!col))", word) else 1
    if (meaning.unit or "").endswith("w") or word.startswith(("smallsignalgain", "powergain", "ampm", "amtopm")):
        return 2  # watts are often rounded to nothing at low drive
    if meaning.quantity == "temp_c":
        return 0 if "set" in word else 2 if re.search(_MEASURED, word) else 1
    return 0 if meaning.quantity == "pin_dbm" and re.search("|".join([_MEASURED, *spelt_out(_AT_PART)]), word) else 1
