"""The `# GHz S MA R 50` line that Touchstone, S2PMDIF, P2D and S2D share, and the noise rows that go with it."""

import re
from dataclasses import dataclass

from pabehav.dataset import Z0_OHM, Array
from pabehav.readers.input_file import InputFile
from pabehav.readers.raw_table import pair_to_complex
from pabehav.units import HZ_PER_UNIT

_REFERENCE = re.compile(r"\br *=? *(\d+\.?\d*(?:e[-+]?\d+)?)(?: (\d+\.?\d*(?:e[-+]?\d+)?))?(?: *ohms?)?")
_FIELDS = (tuple(HZ_PER_UNIT), ("s", "y", "z", "g", "h"), ("ma", "db", "ri"))
_TIME_UNITS = {"sec", "ms", "us", "ns", "ps"}  # and an "s" that stands beside the parameter's own letter


@dataclass(frozen=True)
class OptionLine:
    hz_per_unit: float
    parameter: str
    form: str
    reference_ohm: tuple[float, float]


def parse_options(file: InputFile, line: int, text: str, default_form: str = "ma") -> OptionLine:
    """Its fields may come in any order."""
    text = " ".join(text.lower().replace(",", ".").split())
    reference = _REFERENCE.search(text)
    words = _REFERENCE.sub(" ", text, count=1).lstrip("# ").split()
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
    return OptionLine(
        hz_per_unit=HZ_PER_UNIT[units[0] if units else "ghz"],
        parameter=parameters[0] if parameters else "s",
        form=forms[0] if forms else default_form,
        reference_ohm=(float(reference[1]), float(reference[2] or reference[1])) if reference else (Z0_OHM, Z0_OHM),
    )


def noise_columns(rows: Array, options: OptionLine, form: str, rn_unit_ohm: float) -> dict[str, Array]:
    """From rows of frequency, NFmin, the optimum source as a pair, and Rn."""
    return {
        "freq_hz": rows[:, 0] * options.hz_per_unit,
        "NFmin": rows[:, 1],
        "Sopt": pair_to_complex(rows[:, 2], rows[:, 3], form),
        "Rn": rows[:, 4] * rn_unit_ohm,
        "PortZ1": rows[:, 0] * 0 + options.reference_ohm[0],
    }
