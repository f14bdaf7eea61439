"""AWR's load-pull MDIF: a layout that is declared once, and then bare records of peak waves."""

import re
from dataclasses import replace

import numpy as np

from pabehav.dataset import Z0_OHM, Array
from pabehav.readers.benches import Named, bench_table, picked, wave_columns
from pabehav.readers.input_file import InputFile
from pabehav.readers.raw_table import Column, Line, RawTable, Row, numbers

_WAVES = ("a1", "b1", "a2", "b2")
_SUPPLIES = {"Vout (V)": "v2", "Vg (V)": "v1", "Iout (A)": "i2"}
_INDEXES = re.compile(r"i(power|pwr|gammal1|gammas1|f1|freq)|index|f1|pwr")  # whose effect the waves show
_Field = tuple[str, int, str, int]  # of a record: its block, its row there, its name and how many numbers it has


def read_awr(file: InputFile) -> list[RawTable]:
    lines = list(enumerate(file.read_lines(), 1))
    comments = [(line, text) for line, text in lines if text.lstrip().startswith("!")]
    header_fields, header_rows, fields, rows = _parts(file, lines)
    header = {name: cells for (_, _, name), cells in _records(file, header_fields, header_rows)[1].items()}
    record_lines, values = _records(file, fields, rows)
    variables = {name: cells for (block, _, name), cells in values.items() if block == "var"}
    by_row: dict[int, Named] = {}
    for (block, row, name), cells in values.items():
        if block == "abwaves":
            by_row.setdefault(row, {})[name] = cells
    complete = {row: own for row, own in by_row.items() if own.keys() >= set(_WAVES)}
    by_order = {int(own["harm"][0]) if "harm" in own else row + 1: own for row, own in complete.items()}
    setup = _setup_rows(file, header, variables, record_lines)
    freq_hz = variables.get("f1", header["f1"][setup] if "f1" in header else None)
    if 1 not in by_order or freq_hz is None:
        raise file.error("it needs F1, and an ABWAVES block with a1, b1, a2 and b2 at the fundamental.", 1)
    reference_ohm = header["z0"][setup] if "z0" in header else np.array(Z0_OHM)
    if not (reference_ohm.real > 0).all():
        raise file.error("its Z0 has no positive resistance. Correct it.", header_rows[0][0])
    own = {"freq_hz": freq_hz, **wave_columns(by_order, reference_ohm, reference_ohm)}
    table = bench_table(file, record_lines.tolist(), own | picked(by_row[0], _SUPPLIES), comments)
    swept = [Column(name, cells, swept=True) for name, cells in variables.items() if not _INDEXES.fullmatch(name)]
    return [replace(table, columns=(*table.columns, *swept))]


def _parts(file: InputFile, lines: list[Line]) -> tuple[list[_Field], list[Row], list[_Field], list[Row]]:
    """The fields and the rows of the header, and those of the records."""
    header_fields: list[_Field] = []
    fields: list[_Field] = []
    header_rows: list[Row] = []
    rows: list[Row] = []
    titles: list[tuple[str, int]] = []
    block, row = "", 0
    for line, whole in lines:
        if not (text := whole.partition("!")[0].strip().lower()):
            continue
        typed = [(name, 2 if kind == "3" else 1) for name, kind in re.findall(r"(\w+) *\((\d)\)", text)]
        if text.startswith("var"):
            fields += [("var", 0, *title) for title in typed]
        elif text.startswith(("begin", "end")):
            block, titles, row = text.split()[-1] if text.startswith("begin") else "", [], 0
        elif text.startswith("%"):
            titles += typed
            header_fields += [(block, 0, *title) for title in typed if block == "header"]
        elif block in ("", "header"):
            (header_rows if block else rows).append((line, text.split()))
        elif len(marks := text.split()) == len(titles):
            fields += [(block, row, *title) for title, mark in zip(titles, marks, strict=True) if mark != "m"]
            row += 1
        else:
            raise file.error("expected a V or an M for each column name.", line)
    return header_fields, header_rows, fields, rows


def _records(file: InputFile, fields: list[_Field], rows: list[Row]) -> tuple[Array, dict[tuple[str, int, str], Array]]:
    """The line on which each record starts, and each field over the records."""
    if not rows or not fields:
        raise file.error("it needs a HEADER block, a layout and records. Is the file cut short?", 1)
    width = sum(field[3] for field in fields)
    lines = np.repeat([line for line, _ in rows], [len(words) for _, words in rows])
    starts = lines[::width]
    # Each line must end where a row of the layout does.
    ends = np.cumsum([field[3] for field in fields])
    row_ends = {
        field[:3] if field[0] == "var" else field[:2]: end % width for field, end in zip(fields, ends, strict=True)
    }
    is_broken = ~np.isin(np.cumsum([len(words) for _, words in rows]) % width, list(row_ends.values()))
    is_broken[-1] |= len(lines) % width > 0
    if is_broken.any():
        raise file.error("this row does not have the numbers that the layout calls for.", rows[np.argmax(is_broken)][0])
    parts = iter(numbers(file, rows).reshape(-1, width).T)
    return starts, {field[:3]: next(parts) if field[3] == 1 else next(parts) + 1j * next(parts) for field in fields}


def _setup_rows(file: InputFile, header: Named, variables: Named, lines: Array) -> Array:
    """Which row of the header holds for each record."""
    count = len(next(iter(header.values())))
    if count == 1:
        return np.zeros(len(lines), dtype=int)
    for listed, name in (("f1", "f1"), ("index", "index"), ("index", "if1"), ("index", "ifreq")):
        if listed in header and name in variables:
            matches = np.isclose(variables[name][:, None], header[listed])
            if matches.any(axis=1).all():
                return np.asarray(matches.argmax(axis=1))
    raise file.error("its header has several rows, and no variable says which holds for this record.", lines[0])
