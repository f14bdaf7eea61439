"""Wave load-pull files (.cst): peak waves, in one block for each load and frequency, and one row for each harmonic."""

import re

import numpy as np

from pabehav.dataset import Z0_OHM
from pabehav.readers.benches import bench_table, named_columns, picked, starts_with_number, wave_columns
from pabehav.readers.input_file import InputFile
from pabehav.readers.raw_table import RawTable, Row, numbers, stack

_WAVES = ("a1", "b1", "a2", "b2")
_SUPPLIES = {
    "Vout ({unit})": r"v(2|out)(\(m?v\))?",
    "Vg ({unit})": r"v(1|in)(\(m?v\))?",
    "Iout ({unit})": r"i(2|out)(\([mu]?a\))?",
}


def read_cst(file: InputFile) -> list[RawTable]:
    header: dict[str, Row] = {}
    names: list[str] = []
    rows: list[Row] = []
    tables = []
    for line, text in enumerate(map(str.strip, file.read_lines()), 1):
        if starts_with_number(text.split()):
            rows.append((line, text.split()))
        elif text.upper().startswith("#END") and rows:
            tables.append(_block(file, header, names, rows))
            rows = []
        elif re.search(r"(?i)re\[a1\]", text):
            names = text.lstrip("# ").split()
        elif match := re.fullmatch(r"# *([^:]+?) *:(.+)", text):
            header[match[1].upper()] = line, match[2].split()
    if rows:
        raise file.error("this block has no #END. Is the file cut short?", rows[0][0])
    return stack(tables)


def _block(file: InputFile, header: dict[str, Row], names: list[str], rows: list[Row]) -> RawTable:
    columns = named_columns(file, names, rows)
    if missing := [name for wave in _WAVES for name in (f"re[{wave}]", f"im[{wave}]") if name not in columns]:
        raise file.error(f"the column {missing[0]} is missing from the names above this row.", rows[0][0])
    freq_hz = next(iter(columns.values()))
    if not (freq_hz > 0).any():
        raise file.error("the first column of this block holds no frequency.", rows[0][0])
    orders = np.round(freq_hz / freq_hz[freq_hz > 0].min())
    is_fundamental = orders == 1
    if any((orders == order).sum() not in (0, is_fundamental.sum()) for order in (2, 3)):
        raise file.error("each drive of this block needs one row for each harmonic. Is it cut short?", rows[0][0])
    by_order = {
        order: {wave: (columns[f"re[{wave}]"] + 1j * columns[f"im[{wave}]"])[orders == order] for wave in _WAVES}
        for order in (1, 2, 3)
        if order in orders
    }
    ports_ohm = [_reference_ohm(file, header.get(key)) for key in ("Z0SOURCE", "Z0LOAD")]
    notes = [f"The waves are taken to be against the stated {z.real:g} ohm." for z in ports_ohm if z != Z0_OHM]
    own = {"freq_hz": freq_hz[is_fundamental], **wave_columns(by_order, *ports_ohm)}
    own |= {title: cells[is_fundamental] for title, cells in picked(columns, _SUPPLIES).items()}
    comments = [(line, f"{key}: {' '.join(words)}") for key, (line, words) in header.items() if key != "TC"]
    if "TC" in header:
        own["temp_c"] = numbers(file, [(header["TC"][0], header["TC"][1][:1])])
    return bench_table(file, [rows[row][0] for row in np.flatnonzero(is_fundamental)], own, comments, notes)


def _reference_ohm(file: InputFile, field: Row | None) -> complex:
    if field is None:
        return Z0_OHM
    ohm = complex(*numbers(file, [(field[0], [word for word in field[1] if starts_with_number([word])][:2])]))
    if ohm.real <= 0:
        raise file.error("this reference impedance has no positive resistance. Correct it.", field[0])
    return ohm
