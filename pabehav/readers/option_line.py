"""The `# GHz S MA R 50` line that Touchstone, S2PMDIF, P2D and S2D share, and the noise rows that go with it."""

import re
from dataclasses import dataclass, replace

from pabehav.dataset import Array
from pabehav.readers.input_file import InputFile
from pabehav.readers.table import pair_to_complex
from pabehav.units import HZ_PER_UNIT

_FIELDS = (tuple(HZ_PER_UNIT), ("s", "y", "z", "g", "h"), ("ma", "db", "ri"))
_TIME_UNITS = {"sec", "ms", "us", "ns", "ps"}  # and an "s" that stands beside the parameter's own letter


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
    words = text.lstrip("# \t").split()
    units, parameters, forms = ([word for word in words if word in known] for known in _FIELDS)
    if "dbm" in words:
        raise file.error(
            "the first column is power in dBm, not frequency: this is an analyser's power sweep. "
            "Save it as a CSV table with the columns pin_dbm, s21_db and s21_deg, and give --freq.",
            line,
        )
    if not units and (set(words) & _TIME_UNITS or ("s" in parameters and len(parameters) > 1)):
        raise file.error(
            "the first column is time, not frequency: this is an analyser's time sweep. Save a frequency sweep.", line
        )
    if unknown := [word for word in words if word not in (*units, *parameters, *forms, "r")]:
        raise file.error(f"{unknown[0][:40]!r} does not belong in an option line such as '# GHz S MA R 50'.", line)
    if twice := [found for found in (units, parameters, forms) if len(set(found)) > 1]:
        raise file.error(f"this option line says both {' and '.join(twice[0][:2]).upper()}. Delete one.", line)
    return replace(
        options,
        hz_per_unit=HZ_PER_UNIT[units[0]] if units else options.hz_per_unit,
        parameter=parameters[0] if parameters else options.parameter,
        form=forms[0] if forms else options.form,
    )


def noise_columns(rows: Array, options: Options, form: str, rn_unit_ohm: float) -> dict[str, Array]:
    """From rows of frequency, NFmin, the optimum source as a pair, and Rn."""
    return {
        "freq_hz": rows[:, 0] * options.hz_per_unit,
        "NFmin": rows[:, 1],
        "Sopt": pair_to_complex(rows[:, 2], rows[:, 3], form),
        "Rn": rows[:, 4] * rn_unit_ohm,
        "PortZ1": rows[:, 0] * 0 + options.reference_ohm[0],
    }
