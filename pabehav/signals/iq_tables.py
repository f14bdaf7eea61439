"""I and Q from a table, in any of the forms that the readers take for a power sweep."""

import re
import warnings
from pathlib import Path

import numpy as np

from pabehav.dataset import Array
from pabehav.readers.cells import complex_values, is_complex, is_number, real_values
from pabehav.readers.input_file import InputFile
from pabehav.readers.raw_table import Column, RawTable
from pabehav.readers.spreadsheet import read_delimited, read_workbook
from pabehav.readers.titles import Meaning

ANY_SCALE = Meaning("sample", "", {"": lambda values: values})
TITLES = (r"i|re|real|in ?phase", r"q|im|imag|imaginary|quadrature")
_COMMENT = re.compile(r"\s*([!%/]|#(?!\S+[!?]))")  # but not a spreadsheet's error, such as #REF!


def read(path: Path) -> tuple[Array, None]:
    file = InputFile(path, path.name)
    if (samples := _plain(path)) is not None:
        return samples, None
    tables = read_workbook(file) if file.suffix == ".xlsx" else read_delimited(file) or _one_column(file)
    if not tables:
        raise file.error("it has no rows of numbers. Save the two columns I and Q, one sample a row.")
    table = max(tables, key=lambda table: len(table.lines))
    if len(whole := [column for column in table.columns if is_complex(column)]) == 1:
        samples = complex_values(table, whole[0])
    else:
        i, q = (real_values(table, column, ANY_SCALE) for column in _i_and_q(table))
        samples = np.column_stack([i, q]).astype(float).view(complex)[:, 0]
    if damaged := [*table.lines[~np.isfinite(samples)][:1], *_passed_over(table)]:
        raise file.error("I or Q is missing, or is not a finite number. Correct the row.", min(damaged))
    return samples, None


def _passed_over(table: RawTable) -> list[int]:
    """Lines under the titles that hold a number, but were taken for text. A lost sample would shift all the rest."""
    title = table.columns[-1].alias.split()[:1]
    titles_line = max((line for line, text in table.comments if {*title} & {*text.split()}), default=table.lines[0])
    is_workbook, rows = table.file.suffix == ".xlsx", set(table.lines.tolist())
    return [
        line
        for line, text in (table.comments if is_workbook else enumerate(table.file.read_lines(), 1))
        if line > titles_line and line not in rows and not _COMMENT.match(text)
        if any(map(is_number, re.split(r"[,;|\s]+", text)))
    ]


def _plain(path: Path) -> Array | None:
    """The quick way, which needs no memory for the text: numbers and commas, under `I,Q` or no title."""
    with path.open(encoding="utf-8-sig", errors="replace") as text, warnings.catch_warnings(action="ignore"):
        if text.readline(100).replace(" ", "").strip("#\n").lower() != "i,q":
            text.seek(0)
        try:
            values = np.loadtxt(text, delimiter=",", comments=None, ndmin=2)
        except ValueError:
            return None
    return values.view(complex)[:, 0] if values.shape[1] == 2 and np.isfinite(values).all() else None


def _one_column(file: InputFile) -> list[RawTable]:
    """As MATLAB and NumPy write a complex vector: 0.1+0.2i on each line."""
    rows = [(line, text.strip()) for line, text in enumerate(file.read_lines(), 1) if re.match(r"[\s(+-]*[\d.]", text)]
    column = Column("I + jQ", np.array([text for _, text in rows], dtype=object))
    return [RawTable(file, np.array([line for line, _ in rows]), (column,))] if rows and is_complex(column) else []


def _i_and_q(table: RawTable) -> list[Column]:
    def titled(pattern: str) -> list[Column]:
        words = rf"(?<![a-z])(?:{pattern})(?![a-z])"
        return [column for column in table.columns if re.search(words, column.title, re.IGNORECASE)]

    i_columns, q_columns = map(titled, TITLES)
    if len(i_columns) == len(q_columns) == 1 and i_columns[0] is not q_columns[0]:
        return [*i_columns, *q_columns]
    if [column.title for column in table.columns] == ["column 1", "column 2"]:
        return list(table.columns)
    titles = ", ".join(column.title for column in table.columns)
    raise table.file.error(f"its columns are {titles:.200}. Title one of them I and one Q.")
