"""Maury ATS load-pull files: .spl and .lp."""

import re

import numpy as np

from pabehav.readers.benches import bench_table, left_out, named_columns, picked, starts_with_number
from pabehav.readers.input_file import InputFile
from pabehav.readers.raw_table import Line, RawTable, Row, numbers, stack
from pabehav.units import parse_freq_hz

_TITLES = {
    "pin_dbm": "pin_avail_dbm pin_dbm",
    "pout_dbm": "pout_dbm",
    "gain_db": "gt_db",
    "phase_deg": "trans_phase.* am[/_]?pm(_deg)?",
    "s11_mag": "gamma_in_mag",
    "s11_deg": "gamma_in_(phase|ang|deg).*",
    "load_re": "gamma_(ld1?|load|dut):re",
    "load_im": "gamma_(ld1?|load|dut):im",
    "source_re": "gamma_(src1?|source):re",
    "source_im": "gamma_(src1?|source):im",
    "Vout ({unit})": "vout_m?v",
    "Vg ({unit})": "vin_m?v",
    "Iout ({unit})": "iout_[mu]?a",
    "Iq out ({unit})": "iq_out_[mu]?a",
    "pae_pct": "eff_%+ pae(_%+)?",
    "drain_eff_pct": "eff_col",
}
_REFLECTION = re.compile(r"gamma_(ld|src|load|source|dut)\d?", re.IGNORECASE)  # one name for two numbers
_FREQUENCY = re.compile(r"freq(?:uency)? *[=:]? *([\d.]+(?:e[-+]?\d+)?) *([kmg]?hz)?", re.IGNORECASE)


def read_maury(file: InputFile) -> list[RawTable]:
    comments: list[Line] = []
    names: list[str] = []
    stated: dict[str, float] = {}  # by the lines above the rows
    blocks: dict[tuple[tuple[str, ...], tuple[tuple[str, float], ...]], list[Row]] = {}
    for line, text in enumerate(file.read_lines(), 1):
        words = re.findall(r"[^\s,]+", text.lstrip("! \t"))
        if any(word.lower() == "pout_dbm" for word in words):
            names = [own for word in words for own in _names(word)]
        elif text.lstrip().startswith("!"):
            comments.append((line, text))
        elif match := _FREQUENCY.match(text.strip()):
            stated["freq_hz"] = parse_freq_hz(match[1] + (match[2] or "GHz"))
        elif len(words) > 2 and _REFLECTION.fullmatch(name := words[0].rstrip(":=")):
            parts = numbers(file, [(line, words[-2:])])
            stated |= dict(zip(_names(name.lower()), parts.tolist(), strict=True))
        elif names and starts_with_number(words) and not (words[0] == "0" and names[0].lower() == "valid"):
            blocks.setdefault((tuple(names), tuple(stated.items())), []).append((line, words))
    return stack([_table(file, list(key[0]), dict(key[1]), rows, comments) for key, rows in blocks.items()])


def _names(word: str) -> list[str]:
    return [f"{word}:re", f"{word}:im"] if _REFLECTION.fullmatch(word) else [word]


def _table(
    file: InputFile, names: list[str], stated: dict[str, float], rows: list[Row], comments: list[Line]
) -> RawTable:
    columns = {name: np.full(len(rows), value) for name, value in stated.items()} | named_columns(file, names, rows)
    own = picked(columns, {"freq_hz": "freq_hz"}) or picked(columns, {"freq_ghz": "freq(_ghz)?"})
    own |= picked(columns, _TITLES)
    if not np.any(own.get("s11_mag", 0)):  # a bench without a reflectometer writes zeros
        own = {title: cells for title, cells in own.items() if not title.startswith("s11")}
    # Sets at several harmonic loads are then told apart, and not taken for repeats.
    own |= {name: columns.pop(name) for name in list(columns) if re.match(r"gamma_ld[2-9]", name)}
    unused = {name: cells for name, cells in columns.items() if name not in ("valid", "freq")}
    return bench_table(file, [line for line, _ in rows], own, comments, left_out(unused))
