"""Numbers as people and spreadsheets write them: 1,5 or 1,500.0 or 2.4 GHz or 12.5 m or 0.3 - j0.4."""

import re
from collections.abc import Iterable

import numpy as np

from pabehav.dataset import Array
from pabehav.readers.raw_table import Column, RawTable, to_floats
from pabehav.readers.titles import Meaning, unit_named

_NUMBER = r"[-+]?(?:\d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?|[.,]?\d[\d.,]*)(?:[eE][-+]?\d+)?"
_WITH_SUFFIX = re.compile(rf"'?({_NUMBER}) ?([^\d\s.,+-]{{0,8}}(?: [CcKF])?)")
_CARTESIAN = re.compile(rf"\(?({_NUMBER}) ?([-+]) ?(?:[ij]\*? ?({_NUMBER})|({_NUMBER})[ij])\)?")
_POLAR = re.compile(rf"({_NUMBER}) ?/ ?({_NUMBER})")
_SI_PREFIXES = {"f": 1e-15, "p": 1e-12, "n": 1e-9, "u": 1e-6, "m": 1e-3, "k": 1e3, "M": 1e6, "G": 1e9}
_TIDY = str.maketrans("\u2212\u2013\u00a0\u202f\u2009\u2019", "--   '")


def plain_signs(text: str) -> str:
    """Typographic minus signs, spaces and apostrophes as their ASCII kin."""
    return text if text.isascii() else text.translate(_TIDY)


def is_number(cell: str) -> bool:
    return bool(_WITH_SUFFIX.fullmatch(cell) or _POLAR.fullmatch(cell) or _CARTESIAN.fullmatch(cell))


def distinct(cells: Array) -> tuple[Array, Array]:
    """The different values, and the place of each cell among them. Hashing text is far quicker than sorting it."""
    if cells.dtype != object:
        return np.unique(cells, return_inverse=True)
    places: dict[str, int] = {}
    inverse = np.array([places.setdefault(cell, len(places)) for cell in cells])
    return np.array(list(places), dtype=object), inverse


def first_text(column: Column) -> str:
    return next(filter(None, column.cells), "") if column.cells.dtype == object else ""


def is_complex(column: Column) -> bool:
    return np.iscomplexobj(column.cells) or bool(_CARTESIAN.fullmatch(first_text(column)))


def is_polar(column: Column) -> bool:
    return bool(_POLAR.fullmatch(first_text(column)))


def carries_unit(column: Column, meaning: Meaning) -> bool:
    match = _WITH_SUFFIX.fullmatch(first_text(column))
    return bool(match and match[2] and unit_named(match[2]) in meaning.units)


def real_values(table: RawTable, column: Column, meaning: Meaning) -> Array:
    """In our unit. NaN stands for a cell that is empty or no number."""
    convert = meaning.units.get(meaning.unit, lambda values: values * np.nan) if meaning.unit is not None else None
    if column.cells.dtype != object:
        return convert(column.cells) if convert else np.full(len(column.cells), np.nan)
    texts, inverse = distinct(column.cells)
    matches = [_WITH_SUFFIX.fullmatch(text) for text in texts]
    values = _parse(table, column, [match[1] if match else "" for match in matches], inverse)
    suffixes = np.array([match[2] if match else "" for match in matches])
    for suffix in np.unique(suffixes):
        rows = suffixes == suffix
        if suffix and unit_named(suffix) in meaning.units:
            values[rows] = meaning.units[unit_named(suffix)](values[rows])
        else:
            scale = _SI_PREFIXES.get(suffix, np.nan) if suffix else 1
            values[rows] = convert(values[rows] * scale) if convert else np.nan
    return values[inverse]


def complex_values(table: RawTable, column: Column) -> Array:
    if column.cells.dtype != object:
        return column.cells
    matches = [_CARTESIAN.fullmatch(cell) for cell in column.cells]
    real = _parse(table, column, [match[1] if match else "" for match in matches])
    return real + 1j * _parse(table, column, [match[2] + (match[3] or match[4]) if match else "" for match in matches])


def polar_halves(column: Column) -> tuple[Column, Column]:
    """The two sides of cells such as `0.5 / -120`."""
    sides = np.array([[side.strip() for side in cell.partition("/")] for cell in column.cells], dtype=object)
    return Column(column.title, sides[:, 0]), Column(column.title, sides[:, 2])


def _parse(table: RawTable, column: Column, texts: list[str], inverse: Array | None = None) -> Array:
    """1,500 and 1.500 are read by the decimal mark that the rest of the column, or else of the table, shows."""
    texts = [re.sub("[ ']", "", text) for text in texts]
    marks = _decimal_marks(texts) or _decimal_marks(
        str(cell).removesuffix(".0") for other in table.columns for cell in other.cells[:200].tolist()
    )
    if len(marks) != 1 and (doubtful := [index for index, text in enumerate(texts) if "," in text]):
        row = doubtful[0] if inverse is None else np.argmax(inverse == doubtful[0])
        raise table.file.error(
            f"{texts[doubtful[0]]!r} under {column.title!r} could hold a decimal comma or a thousands separator. "
            "Save the table with decimal points and no thousands separators.",
            table.lines[row],
        )
    group, decimal = ".," if marks == {","} else ",."
    grouped = re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{group}\d{{3}})+(\{decimal}\d*)?")
    return to_floats(
        [(text.replace(group, "") if grouped.fullmatch(text) else text).replace(",", ".") for text in texts]
    )


def _decimal_marks(texts: Iterable[str]) -> set[str]:
    marks = set()
    for text in texts:
        if re.fullmatch(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})+", text):
            marks.add("." if "," in text else ",")
        elif not re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", text) and (
            match := re.fullmatch(r"[-+]?(?:\d{1,3}(?:[.,]\d{3})+|\d*)([.,])\d+(?:[eE][-+]?\d+)?", text)
        ):
            marks.add(match[1])
    return marks
