"""DSCR files that list Touchstone files with their conditions."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import cast

from pabehav.readers.input_file import InputFile, Location
from pabehav.readers.mdif import generalized_tables, read_blocks
from pabehav.readers.quantities import read_quantities
from pabehav.readers.raw_table import RawTable
from pabehav.readers.titles import compact


def listed_files(index: InputFile, meanings: dict[str, str]) -> list[InputFile]:
    """Empty if the file is a table of values and not an index."""
    tables = [table for block in read_blocks(index)[0] for table in generalized_tables(index, block)]
    return [file for table in tables for file in _rows(index, table, meanings)]


def _rows(index: InputFile, table: RawTable, meanings: dict[str, str]) -> Iterator[InputFile]:
    names = next((c for c in table.columns if str(c.cells[0]).lower().endswith((".s2p", ".ts"))), None)
    if names is None:
        return
    found = read_quantities(table, meanings)
    conditions = [column for column in found.unused if column is not names and compact(column.title) != "index"]
    temps_c = found.values["temp_c"].tolist() if "temp_c" in found.values else [index.temp_c] * len(table.lines)
    for row, (line, name) in enumerate(zip(table.lines, names.cells, strict=True)):
        location = _locate(index, name, line)
        labels = {column.title: str(column.cells[row]).removesuffix(".0") for column in conditions}
        origin = f"{index.name} line {line}" if "temp_c" in found.values else index.temp_origin
        yield replace(
            index, location=location, name=location.name, labels=labels, temp_c=temps_c[row], temp_origin=origin
        )


def _locate(index: InputFile, name: str, line: int) -> Location:
    """As written, from the index's folder; else beside the index, since such folders get moved."""
    path, folder = PureWindowsPath(name), cast(Location, index.location.parent)
    for location in (folder / path.as_posix(), folder / path.name):
        if location.is_file():
            return Path(os.path.normpath(location)) if isinstance(location, Path) else location
    raise index.error(f"it lists {name}, which is not there. Put that file beside the index.", line)
