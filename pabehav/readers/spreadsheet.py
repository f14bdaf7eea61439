"""Tables: CSV, tab-separated text, XLSX, and the exports of the ADS Data Display.

They have one point a row, or a column for each frequency, such as `Pin, Pout 1 GHz, Pout 2 GHz`.
"""

import csv
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile, zip_longest

import numpy as np

from pabehav import limits
from pabehav.readers.cells import is_number, plain_signs
from pabehav.readers.input_file import InputFile
from pabehav.readers.labels import frequencies, frequency_in_header, header_labels
from pabehav.readers.raw_table import Column, Line, RawTable, Row, numbers_or_text
from pabehav.readers.temperature import in_header
from pabehav.readers.titles import compact, is_unit, quantity_named, recognise, unit_named

_NO_VALUE = re.compile(r"#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)|n/?a|nan|-?inf|<invalid>", re.IGNORECASE)
_ADS_TITLE = re.compile(r"\nDependency :|^(indep|plot_vs|dBm)\(|S\(\d, ?\d\)|^HB\d*\.")


@dataclass
class _TitledRows:
    titles: list[str]
    comments: list[Line]
    rows: list[Row] = field(default_factory=list)


def read_delimited(file: InputFile) -> list[RawTable]:
    lines = file.read_lines()
    delimiter = _delimiter(lines)
    try:
        return _plain_table(file, lines, delimiter) or _tables(file, _rows(lines, delimiter), ragged=False)
    except csv.Error as error:
        raise file.error(f"it cannot be read as a table ({error}). Look for a quote that is not closed.") from error


def read_workbook(file: InputFile) -> list[RawTable]:
    import openpyxl

    archive, sheets = file.open_archive(), {}
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which hold no data
            for sheet in openpyxl.load_workbook(archive.fp, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()
                cells = sheet.iter_rows(values_only=True)
                if sheet.sheet_state == "visible":
                    sheets[sheet.title] = [
                        (
                            number,
                            [
                                "" if cell is None else plain_signs(str(cell)).strip()
                                for cell in row[: limits.MAX_COLUMNS]
                            ],
                        )
                        for number, row in zip(range(1, limits.MAX_ROWS), cells, strict=False)
                        if any(cell is not None for cell in row)
                    ]
    except Exception as error:  # openpyxl raises whatever a damaged part leads it to
        raise file.error(f"it cannot be read as a workbook ({error}). Save it again from Excel.") from error
    return [table for name, rows in sheets.items() for table in _tables(replace(file, sheet=name), rows, ragged=True)]


def _delimiter(lines: list[str]) -> str | None:
    """The first mark that most rows of numbers hold; None for blanks. A comma comes last: it may be a decimal mark."""
    sample = [line.strip()[:300] for line in lines[:: 1 + len(lines) // 200]]
    sample = [
        line for line in sample if len(re.findall(r"\d", line)) > max(1, len(re.findall("[a-zA-Z]", line)))
    ] or sample
    return next((mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) > len(sample)), None)


def _rows(lines: list[str], delimiter: str | None) -> Iterator[Row]:
    if delimiter is None:
        for number, line in enumerate(lines, 1):  # a unit, or the word power, stays with what stands before it
            yield number, re.split(r"\s+(?![\s(\[]|[kMG]?Hz\b|(?<=put )[Pp]ower)", plain_signs(line).strip())
        return
    reader = csv.reader((plain_signs(line) + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    start = 1
    for cells in reader:
        yield start, list(map(str.strip, cells))
        start = reader.line_num + 1


def _plain_table(file: InputFile, lines: list[str], delimiter: str | None) -> list[RawTable]:
    """The quick way, for nothing but numbers under the titles. Anything else gives no tables."""
    if not (blocks := _blocks(_rows(lines[:200], delimiter))):
        return []
    block, first = blocks[0], blocks[0].rows[0][0]
    try:
        values = np.loadtxt(lines[first - 1 :], delimiter=delimiter, comments=None, ndmin=2)
    except ValueError:
        return []
    if values.shape != (len(lines) - first + 1, len(block.titles)):
        return []
    return [_table(file, block, np.arange(first, len(lines) + 1), list(values.T))]


def _tables(file: InputFile, rows: Iterable[Row], ragged: bool) -> list[RawTable]:
    tables, blocks = [], _blocks(rows)
    longest = max(blocks, key=lambda block: len(block.rows), default=_TitledRows([], []))
    for block in blocks:
        # Settings above the data, such as `Pin range,-10,15`, need not line up.
        is_preamble = block.rows[0] < longest.rows[0] and block.titles != longest.titles
        if not ragged and not (is_preamble and not _names_quantities(block.titles)):
            _check_widths(file, block)
        columns = zip_longest(*(cells for _, cells in block.rows), fillvalue="")
        lines = np.array([line for line, _ in block.rows])
        tables.append(_table(file, block, lines, [_column_cells(cells) for cells in columns]))
    return tables


def _column_cells(cells: tuple[str, ...]) -> np.ndarray:
    may_be_grouped = all(re.fullmatch(r"-?\d{1,3}(\.\d{3})?", cell) for cell in cells)  # 1.500 beside decimal commas
    return np.array(cells, dtype=object) if may_be_grouped else numbers_or_text(cells)


def _check_widths(file: InputFile, block: _TitledRows) -> None:
    """A row that is short or long may have its cells under the wrong titles."""
    fewest = min(int(np.median([len(cells) for _, cells in block.rows])), len(block.titles))
    for line, cells in block.rows:
        if len(cells) < fewest or any(cells[len(block.titles) :]):
            raise file.error(
                f"this row has {len(cells)} cells under {len(block.titles)} titles. "
                "Is it cut short, or are commas both separators and decimal marks? Correct the row.",
                line,
            )


def _blocks(rows: Iterable[Row]) -> list[_TitledRows]:
    """Runs of data rows. A new one starts under other titles, or under text that states a condition."""
    blocks: list[_TitledRows] = []
    text_rows: list[Row] = []
    for line, cells in (row for row in rows if any(row[1])):
        if not _is_data(cells, under_titles=bool(blocks)):
            text_rows.append((line, cells))
            continue
        # Only a whole row shows where the data starts, and damaged ones may stand between it and the titles.
        damaged: list[Row] = []
        if not blocks:
            damaged = [*takewhile(lambda row: _is_data(row[1], under_titles=True), reversed(text_rows))][::-1]
            text_rows = text_rows[: len(text_rows) - len(damaged)]
        if (text_rows or not blocks) and (new := _block_under(text_rows, cells, blocks[-1] if blocks else None)):
            blocks.append(new)
        blocks[-1].rows += [*damaged, (line, cells)]
        text_rows = []
    if blocks:  # a last row of data that has lost its numbers is no footnote
        blocks[-1].rows += [row for row in text_rows if not _is_comment(row[1]) and any(map(is_number, row[1]))]
    return blocks


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(("#", "!", "%", "//")) and not _NO_VALUE.fullmatch(cells[0])


def _uncommented(cells: list[str]) -> list[str]:
    first = cells[0].lstrip("#!%/ ")
    return [first, *cells[1:]] if first or not _is_comment(cells) else cells[1:]


def _is_data(cells: list[str], under_titles: bool) -> bool:
    """Two numbers make a row of data. So does one, where the other cell is a gap that must not pass in silence."""
    if under_titles and len(cells) == 1:  # perhaps a row with another separator
        pieces = re.split(r"[\s;,|]+", cells[0])
        cells = pieces if all(map(is_number, pieces)) else cells
    count = len(list(islice(filter(is_number, cells), 2)))
    goes_on = under_titles and (is_number(cells[0]) or count == sum(map(bool, cells)))
    return not _is_comment(cells) and count >= (1 if goes_on or _NO_VALUE.fullmatch(cells[0]) else 2)


def _block_under(text_rows: list[Row], first_cells: list[str], previous: _TitledRows | None) -> _TitledRows | None:
    titles = _titles([cells for _, cells in text_rows], sum(map(bool, first_cells)))
    comments = [(line, " ".join(cells)) for line, cells in text_rows]
    if previous is None:
        return _TitledRows(titles or [""] * len(first_cells), comments)
    if in_header(comments):  # a new temperature replaces the old; any other condition is added
        return _TitledRows(titles or previous.titles, comments)
    if header_labels(comments) or frequency_in_header(comments) or titles not in ([], previous.titles):
        return _TitledRows(titles or previous.titles, comments + previous.comments)
    return None  # the rows go on


def _titles(text_rows: list[list[str]], width: int) -> list[str]:
    """The last row that is wide enough, joined with a row of units under it."""
    for index, cells in reversed(list(enumerate(text_rows))):
        filled = [cell for cell in cells if cell]
        units = [cell for cell in filled if compact(cell)]  # a dash stands for no unit
        if index and len(filled) > 1 and 2 * sum(map(is_unit, units)) >= len(units):
            pairs = zip_longest(*map(_uncommented, (text_rows[index - 1], cells)), fillvalue="")
            return [_with_unit(name, unit) for name, unit in pairs]
        if _is_comment(cells):
            cells = _uncommented(cells)
            is_plausible = all(map(_is_comment, text_rows)) and not any(map(_names_quantities, text_rows))
            if sum(map(bool, cells)) == width and (is_plausible or _names_quantities(cells)):
                return cells
        elif len(filled) >= max(2, width - 1) and not any(map(is_number, filled)):
            return cells
    return []


def _names_quantities(cells: list[str]) -> bool:
    return sum(bool(recognise(cell)) for cell in cells) >= 2 and not any(map(is_number, cells))


def _with_unit(name: str, unit: str) -> str:
    meaning = recognise(name)
    is_repeated = meaning is not None and meaning.unit == unit_named(unit)
    return name if is_repeated or not compact(unit) else f"{name} {unit}"


def _table(file: InputFile, block: _TitledRows, lines: np.ndarray, cells: list[np.ndarray]) -> RawTable:
    written = [title.partition("\n")[0].strip() for title in block.titles]
    columns = tuple(
        Column(title or f"column {index}", values, alias=alias, number=index)
        for index, (title, alias, values) in enumerate(zip(_untangled(written), written, cells, strict=False), 1)
    )
    return RawTable(file, lines, columns, tuple(block.comments), ads_units=any(map(_ADS_TITLE.search, block.titles)))


def _untangled(titles: list[str]) -> list[str]:
    """The Data Display writes the columns of `plot_vs(real(y), x)` as `indep(__d, 1)` and that expression."""
    plots = [re.fullmatch(r"(?:plot_)?vs\((.+), *([^,]+)\)", title) for title in titles]
    x_title = next((plot[2] for plot in plots if plot), None)
    tidied = []
    for title, plot in zip(titles, plots, strict=True):
        if plot:
            title = re.sub(r"^real\((\w+)\)$", r"\1", plot[1])
        elif x_title and re.fullmatch(r"indep\(\w+(, *1)?\)", title):
            title = x_title
        tidied.append(re.sub(r"^HB\d*\.|(?<=freq)\[1\]$|\[(::, *)*::\]$", "", title))
    return tidied


def unstacked(table: RawTable) -> list[RawTable]:
    """One table for each frequency that the titles state. Any other table stays as it is."""
    shared = list(table.columns)
    by_frequency: dict[float, list[Column]] = {}
    for column in table.columns:
        for token, freq_hz in list(frequencies(column.title).items())[:1]:
            if quantity_named(title := (token.before + token.after).strip(" _@")):
                by_frequency.setdefault(freq_hz, []).append(replace(column, title=title, alias=column.title))
                shared.remove(column)
    if len(by_frequency) < 2 or any(quantity_named(column.title) == "freq_hz" for column in shared):
        return [table]
    return [
        replace(table, columns=(*shared, Column("freq_hz", np.full(len(table.lines), freq_hz)), *own))
        for freq_hz, own in by_frequency.items()
    ]
