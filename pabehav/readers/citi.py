"""CITIfile, as ADS and network analysers write it."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from pabehav import limits
from pabehav.dataset import Array
from pabehav.readers.input_file import InputFile
from pabehav.readers.raw_table import Column, Line, RawTable, Row, matrix, pair_to_complex, to_floats

_FORMS = {"RI": "ri", "MAGANGLE": "ma", "MA": "ma", "DBANGLE": "db", "MAG": "real"}
_LISTS = {"VAR_LIST_BEGIN": "VAR_LIST_END", "SEG_LIST_BEGIN": "SEG_LIST_END", "BEGIN": "END"}


@dataclass
class _Package:
    line: int
    variables: list[tuple[str, int]] = field(default_factory=list)
    arrays: list[tuple[str, str]] = field(default_factory=list)
    constants: dict[str, str] = field(default_factory=dict)
    sweeps: list[list[Row]] = field(default_factory=list)
    data: list[list[Row]] = field(default_factory=list)


def read_citi(file: InputFile) -> list[RawTable]:
    packages: list[_Package] = []
    lines = list(enumerate(map(str.strip, file.read_lines()), 1))
    comments = {line: text for line, text in lines if text.upper().startswith(("#", "!", "COMMENT"))}
    spaced = ((line, text if text[:1].isalpha() else text.replace(",", " ")) for line, text in lines)
    rows = ((line, text.split()) for line, text in spaced if text.strip() and line not in comments)
    for line, words in rows:
        keyword = words[0].upper()
        if keyword == "CITIFILE":
            packages.append(_Package(line))
        elif not packages:
            raise file.error("a CITIfile starts with the word CITIFILE.", line)
        elif keyword in _LISTS:
            (packages[-1].data if keyword == "BEGIN" else packages[-1].sweeps).append(_until(file, rows, line, keyword))
        elif keyword == "VAR" and len(words) == 4 and re.fullmatch(r"[1-9][0-9]{0,17}", words[3]):
            packages[-1].variables.append((words[1], int(words[3])))
        elif keyword == "DATA" and len(words) >= 3 and words[-1].upper() in _FORMS:
            packages[-1].arrays.append(("".join(words[1:-1]), _FORMS[words[-1].upper()]))
        elif keyword == "CONSTANT" and len(words) == 3:
            packages[-1].constants[words[1]] = words[2]
        elif keyword not in ("NAME", "CONSTANT"):
            raise file.error(f"{' '.join(words)[:60]!r} is not a line of a CITIfile. Correct or delete it.", line)
    return [_table(file, package, tuple(comments.items())) for package in packages]


def _until(file: InputFile, rows: Iterator[Row], start: int, keyword: str) -> list[Row]:
    found: list[Row] = []
    for line, words in rows:
        if words[0].upper() == _LISTS[keyword]:
            return found
        found.append((line, words))
    raise file.error(f"this {keyword} has no {_LISTS[keyword]}. Is the file cut short?", start)


def _table(file: InputFile, package: _Package, comments: tuple[Line, ...]) -> RawTable:
    if not 0 < len(package.variables) == len(package.sweeps) or not 0 < len(package.arrays) == len(package.data):
        raise file.error("each VAR and each DATA needs one list of values. Is the file cut short?", package.line)
    count = math.prod(size for _, size in package.variables)
    limits.check(count, limits.MAX_ROWS, f"{file.name}: the number of points", "Save fewer points.")
    arrays = [
        Column(title, _array(file, rows, form, count, package.line))
        for (title, form), rows in zip(package.arrays, package.data, strict=True)
    ]
    axes = [
        _sweep(file, rows, size, package.line)
        for (_, size), rows in zip(package.variables, package.sweeps, strict=True)
    ]
    grids = np.meshgrid(*axes, indexing="ij")  # the last VAR runs fastest
    swept = [Column(name, grid.ravel(), swept=True) for (name, _), grid in zip(package.variables, grids, strict=True)]
    constants = [Column(name, np.repeat(to_floats([text]), count)) for name, text in package.constants.items()]
    lines = np.array([line for line, _ in package.data[0]])
    return RawTable(file, lines, (*swept, *constants, *arrays), comments, ads_units=True)


def _sweep(file: InputFile, rows: list[Row], size: int, package_line: int) -> Array:
    if not rows or rows[0][1][0].upper() != "SEG":
        return _array(file, rows, "real", size, package_line)
    segments = _array(file, [(line, words[1:]) for line, words in rows], "segment", len(rows), package_line)
    if segments[:, 2].sum() != size or (segments[:, 2] % 1).any() or segments[:, 2].min() < 1:
        raise file.error(f"these segments do not have the {size} points that VAR declares.", rows[0][0])
    return np.concatenate([np.linspace(start, stop, int(points)) for start, stop, points in segments])


def _array(file: InputFile, rows: list[Row], form: str, count: int, package_line: int) -> Array:
    width = {"real": 1, "segment": 3}.get(form, 2)
    if len(rows) != count:
        raise file.error(
            f"this list has {len(rows)} rows where VAR declares {count}.", rows[0][0] if rows else package_line
        )
    values = matrix(file, rows, width, "this list")
    return pair_to_complex(values[:, 0], values[:, 1], form) if width == 2 else values[:, 0] if width == 1 else values
