"""Focus load-pull files: .lpcwave, .lpc, .lpd and .satwave. Their waves are rms, and against 50 ohm."""

import re

import numpy as np

from pabehav.dataset import Z0_OHM, Array
from pabehav.metrics import from_db
from pabehav.readers.benches import Named, bench_table, left_out, named_columns, picked, starts_with_number
from pabehav.readers.input_file import InputFile
from pabehav.readers.loads import termination_at_50_ohm
from pabehav.readers.raw_table import Line, RawTable, Row, stack
from pabehav.units import parse_freq_hz

_TITLES = {
    "pin_dbm": r"pinwaves\[dbm\] pin\[dbm\]",
    "pout_dbm": r"poutwaves\[dbm\] pout\[dbm\]",
    "phase_deg": r"am.?pm\[deg\]",
    "Vout ({unit})": r"v(2|d|ds|out)\[m?v\]",
    "Vg ({unit})": r"v(1|g|gs|in)\[m?v\]",
    "Iout ({unit})": r"i(2|d|ds|out)\[[mu]?a\]",
    "pae_pct": r"pae(ff)?(waves)?\[%\]",
    "drain_eff_pct": r"(out|coll?\.?|drain)?eff(waves)?\[%\] de\[%\]",
}
_WAVES = {"a1": "a1{}f0", "b1": "b1{}f0", "a2": "a2{}f0", "b2": "b2{}f0", "b2h2": "b2{}f1", "b2h3": "b2{}f2"}
_FREQUENCY = re.compile(r"frequency *[=:].*?([\d.]+(?:e[-+]?\d+)? *[kmg]?hz)", re.IGNORECASE)
_NUMBER = r"\d+(?:\.\d*)?(?:e[-+]?\d+)?"
_OHM = rf"({_NUMBER}) *(?:([-+ ]*) *j? *({_NUMBER}) *[ij]?)? *ohm"
_IMPEDANCES = {
    "reference": re.compile(rf"char\.? ?impedances?.*?(?:load *:|= *(?=\d)) *{_OHM}", re.IGNORECASE),
    "source": re.compile(rf"source impedance *[=:] *(?:f0 *: *)?{_OHM}", re.IGNORECASE),
}


def read_focus(file: InputFile) -> list[RawTable]:
    comments: list[Line] = []
    names: list[str] = []
    point: list[str] = []  # the number and the load on the `#` line that the rows stand under
    stated: dict[str, complex] = {}
    blocks: dict[tuple[tuple[str, ...], tuple[tuple[str, complex], ...]], list[Row]] = {}
    for line, text in enumerate(map(str.strip, file.read_lines()), 1):
        words = text.lstrip("!# \t").split()
        if words and words[0].lower() in ("point", "titles:") and "[" in text:
            names = words[words[0].lower() == "titles:" :]
        elif text.startswith("#") and starts_with_number(words):
            point = words
        elif not text.startswith("!") and starts_with_number(words):
            blocks.setdefault((tuple(names), tuple(stated.items())), []).append((line, point + words))
        elif found := _stated(text.lstrip("! ")):
            stated |= found
        elif words:
            comments.append((line, text))
    return stack([_table(file, list(key[0]), dict(key[1]), rows, comments) for key, rows in blocks.items()])


def _stated(text: str) -> dict[str, complex]:
    if match := _FREQUENCY.match(text):
        return {"freq_hz": parse_freq_hz(match[1].replace(" ", ""))}
    matches = {name: match for name, pattern in _IMPEDANCES.items() if (match := pattern.match(text))}
    return {
        name: complex(float(match[1]), float(match[3] or 0) * (-1 if "-" in (match[2] or "") else 1))
        for name, match in matches.items()
    }


def _table(
    file: InputFile, names: list[str], stated: dict[str, complex], rows: list[Row], comments: list[Line]
) -> RawTable:
    columns = named_columns(file, names, rows)
    own = picked(columns, _TITLES)
    for title, name in _WAVES.items():
        if {name.format("re"), name.format("im")} <= columns.keys():
            own[title] = np.sqrt(2) * (columns.pop(name.format("re")) + 1j * columns.pop(name.format("im")))
    if "freq_hz" in stated:
        own["freq_hz"] = np.array(stated["freq_hz"].real)
    if stated.get("source", 0).real > 0:
        own["zsource"] = np.array(stated["source"])
    if (load := _load(columns, stated.get("reference", Z0_OHM))) is not None:
        own["gamma_load"] = load
    columns.pop("point", None)
    return bench_table(file, [line for line, _ in rows], own, comments, left_out(columns))


def _load(columns: Named, reference_ohm: complex) -> Array | None:
    """Against 50 ohm. A point's own reflection is against the characteristic impedance of the file's header."""
    if len(ohm := picked(columns, {"r": r"r(\[ohm\])?", "x": r"j?x(\[ohm\])?"})) == 2:
        return 1 - 2 * Z0_OHM / (ohm["r"] + 1j * ohm["x"] + Z0_OHM)
    if len(polar := picked(columns, {"size": "gamma", "deg": r"(phase|phi)(\[deg\])?"})) == 2:
        return termination_at_50_ohm(polar["size"] * from_db(0, polar["deg"]), reference_ohm)
    return None
