"""The `# GHz S MA R 50` line that Touchstone, S2PMDIF, P2D and S2D share, and the noise rows that go with it."""

import re
from dataclasses import dataclass, replace

from pabehav.dataset import Array
from pabehav.readers.input_file import InputFile
from pabehav.readers.table import pair_to_complex
from pabehav.units import HZ_PER_UNIT


@dataclass(frozen=True)
class Options:
    hz_per_unit: float = 1e9
    parameter: str = "s"
    form: str = "ma"
    reference_ohm: tuple[float, float] = (50.0, 50.0)


def parse_options(file: InputFile, line: int, text: str, defaults: Options) -> Options:
    """Its fields may come in any order."""
    options, text = defaults, " ".join(text.lower().replace(",", ".").split())
    number = r"\d+\.?\d*(?:e[-+]?\d+)?"
    if reference := re.search(rf"\br *=? *({number})(?:\s+({number}))?(?: *ohms?)?", text):
        options = replace(options, reference_ohm=(float(reference[1]), float(reference[2] or reference[1])))
        text = text.replace(reference[0], " ")
    for word in text.lstrip("# \t").split():
        if word in HZ_PER_UNIT:
            options = replace(options, hz_per_unit=HZ_PER_UNIT[word])
        elif word in ("s", "y", "z", "g", "h"):
            options = replace(options, parameter=word)
        elif word in ("ma", "db", "ri"):
            options = replace(options, form=word)
        elif word == "dbm":
            raise file.error(
                "the first column is power in dBm, not frequency: this is an analyser's power sweep. "
                "Save it as a CSV table with the columns pin_dbm, s21_db and s21_deg, and give --freq.",
                line,
            )
        elif word != "r":
            raise file.error(f"{word[:40]!r} does not belong in an option line such as '# GHz S MA R 50'.", line)
    return options


def noise_columns(rows: Array, options: Options, form: str, rn_unit_ohm: float) -> dict[str, Array]:
    """From rows of frequency, NFmin, the optimum source as a pair, and Rn."""
    return {
        "freq_hz": rows[:, 0] * options.hz_per_unit,
        "NFmin": rows[:, 1],
        "Sopt": pair_to_complex(rows[:, 2], rows[:, 3], form),
        "Rn": rows[:, 4] * rn_unit_ohm,
        "PortZ1": rows[:, 0] * 0 + options.reference_ohm[0],
    }
