"""The block structure of MDIF, which S2PMDIF, P2D, S2D and DSCR files share, and generalized MDIF."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from pabehav.dataset import Array
from pabehav.readers.input_file import InputFile
from pabehav.readers.raw_table import Column, Line, RawTable, Row, numbers, numbers_or_text, to_floats, unwrapped

_TYPED = re.compile(r"(.+?)\((real|integer|int|string|complex|[0-3])\)", re.IGNORECASE)
_VALUE = re.compile(r'[-+.\d"].*')  # a number or a string, which no title starts like


@dataclass
class Section:
    """A `%` line of titles, which may go on over further lines with or without a `%`, and the rows under them."""

    line: int
    titles: list[str]
    rows: list[Row] = field(default_factory=list)


@dataclass
class MdifBlock:
    line: int
    name: str
    variables: dict[str, str]
    option_line: Line | None = None
    sections: list[Section] = field(default_factory=list)


def read_blocks(file: InputFile) -> tuple[list[MdifBlock], list[Line]]:
    """The blocks, each with the variables in force, and the comments."""
    blocks, comments, block = [], [], None
    variables: dict[str, str] = {}
    for number, line in enumerate(file.read_lines(), 1):
        text, _, comment = line.partition("!")
        words = re.findall(r'"[^"]*"|\S+', text) if '"' in text else text.split()
        keyword = words[0].upper() if words else "REM"
        if keyword == "REM":
            comments += [(number, comment or text)] if comment or words else []
        elif block is not None and keyword == "END":
            blocks.append(block)
            block = None
        elif block is not None and keyword not in ("BEGIN", "VAR"):
            _add_line(file, block, number, text.strip(), words)
        elif block is None and keyword == "BEGIN":
            block = MdifBlock(number, " ".join(words[1:]).upper(), dict(variables))
        elif block is None and (match := re.fullmatch(r"\s*VAR\s+([^=]+)=(.+)", text, re.IGNORECASE)):
            variables[_untyped(match[1].strip())[0]] = match[2].strip().strip('"')
        elif block is not None:
            break
        elif not keyword.startswith("#"):
            raise file.error(
                f"{text.strip()[:40]!r} stands outside any block. Expected VAR NAME = VALUE or BEGIN.", number
            )
    if block is not None:
        raise file.error("this block has no END. Is the file cut short?", block.line)
    if not blocks:
        raise file.error("there is no BEGIN ... END block. Save the file again, or move it away.", 1)
    return blocks, comments


def _add_line(file: InputFile, block: MdifBlock, number: int, text: str, words: list[str]) -> None:
    is_in_titles = bool(block.sections) and not block.sections[-1].rows
    if text.startswith("#"):
        block.option_line = number, text
    elif text.startswith("%") or (is_in_titles and not any(map(_VALUE.fullmatch, words))):
        if not is_in_titles:
            block.sections.append(Section(number, []))
        block.sections[-1].titles += re.sub(r"(?<=,)\s+|\s+(?=\()", "", text.removeprefix("%")).split()
    elif block.sections:
        block.sections[-1].rows.append((number, words))
    elif block.name != "IMTDATA":
        raise file.error("no line of column names, starting with %, stands above this row.", number)


def _untyped(title: str) -> tuple[str, str]:
    return (match[1].strip(), match[2].lower()) if (match := _TYPED.fullmatch(title)) else (title, "")


def _row_lines(file: InputFile, section: Section, width: int) -> Array:
    """The line on which each row starts."""
    if not section.rows or not width:
        raise file.error("there are no data rows under these column names.", section.line)
    rows = unwrapped(section.rows, width)
    if wrong := [line for line, words in rows if len(words) != width]:
        raise file.error(f"this row does not have the {width} values that its column names call for.", wrong[0])
    return np.array([line for line, _ in rows])


def section_numbers(file: InputFile, section: Section) -> tuple[Array, Array]:
    """The line of each row, and the rows."""
    return _row_lines(file, section, len(section.titles)), numbers(file, section.rows).reshape(-1, len(section.titles))


def generalized_tables(file: InputFile, block: MdifBlock) -> Iterator[RawTable]:
    for section in block.sections:
        titles = [_untyped(title) for title in section.titles]
        widths = [2 if kind in ("complex", "3") else 1 for _, kind in titles]
        if 2 in widths and block.option_line and re.search(r"\b(ma|db)\b", block.option_line[1], re.IGNORECASE):
            message = "(complex) columns hold real and imaginary parts, which this option line contradicts."
            raise file.error(f"{message} Delete it, or name the columns F n11x n11y and so on.", block.option_line[0])
        lines = _row_lines(file, section, sum(widths))
        words = [word for _, row in section.rows for word in row]
        parts = (numbers_or_text([word.strip('"') for word in words[at :: sum(widths)]]) for at in range(sum(widths)))
        columns = (
            Column(title, next(parts) if width == 1 else to_floats(next(parts)) + 1j * to_floats(next(parts)))
            for (title, _), width in zip(titles, widths, strict=True)
        )
        yield RawTable(file, lines, tuple(columns), ads_units=True)


def with_variables(table: RawTable, block: MdifBlock, comments: list[Line]) -> RawTable:
    variables = tuple(
        Column(name, np.repeat(numbers_or_text([value]), len(table.lines)), swept=True)
        for name, value in block.variables.items()
    )
    return replace(table, columns=variables + table.columns, comments=tuple(comments))
