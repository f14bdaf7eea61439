"""The records of one kind as one table, with one row for each point."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pabehav.dataset import Array
from pabehav.metrics import wrap_deg
from pabehav.readers.conditions import group_codes
from pabehav.readers.quantities import DATASHEET_COLUMNS
from pabehav.readers.records import AXES, DataRecord

SAME_POINT_DB = 0.5  # further apart than this, two values of one point are not two readings of one thing


@dataclass(frozen=True, eq=False)
class Points:
    """The records of one kind, joined on their axes and sorted. NaN where no record has the value."""

    records: list[DataRecord]
    axes: list[str]
    values: dict[str, Array]
    rows: Array  # for each point, one of the rows that it came from, counted through all the records
    notes: list[str]

    def place(self, row: int) -> tuple[DataRecord, int]:
        ends = np.cumsum([len(record.lines) for record in self.records])
        index = np.searchsorted(ends, row, side="right")
        return self.records[index], self.records[index].lines[row - ends[index]]

    def refuse(self, is_bad: Array, message: str) -> None:
        if is_bad.any():
            record, line = self.place(self.rows[np.argmax(is_bad)])
            raise record.table.file.error(message, line)

    def column(self, name: str) -> Array:
        return self.values[name] if name in self.values else np.full(len(self.rows), np.nan)

    def take(self, rows: Array) -> "Points":
        return replace(self, values={name: cells[rows] for name, cells in self.values.items()}, rows=self.rows[rows])

    def runs(self, axes: Sequence[str]) -> list[Array]:
        """The row numbers of each run over which these leading axes hold still."""
        starts = np.any([abs(np.diff(self.values[name])) > 0 for name in axes], axis=0)
        return np.split(np.arange(len(self.rows)), np.flatnonzero(starts) + 1)

    def by_conditions(self) -> list["Points"]:
        return [self.take(rows) for rows in self.runs([name for name in self.axes if name != "freq_hz"])]


def join(records: list[DataRecord], notes: list[str]) -> Points:
    names = dict.fromkeys(name for record in records for name in record.values)
    axes = [axis for axis in AXES[records[0].kind] if axis in names]
    stacked = {
        name: np.concatenate([r.values.get(name, np.broadcast_to(np.nan, len(r.lines))) for r in records])
        for name in names
    }
    codes = group_codes([stacked[axis] for axis in axes], len(stacked["temp_c"]))
    rows = np.unique(codes, return_index=True)[1]
    points = Points(records, axes, {name: stacked.pop(name)[rows] for name in axes}, rows, notes)
    for name, cells in stacked.items():
        points.values[name] = cells[rows] if len(rows) == len(codes) else _mean(points, name, cells, codes)
    # A file of other results, such as efficiency, adds no points of its own.
    has_result = np.concatenate([np.full(len(record.lines), bool(record.results)) for record in records])
    return points if has_result.all() else points.take(np.unique(codes[has_result]))


def _mean(points: Points, name: str, cells: Array, codes: Array) -> Array:
    """One value a point. Repeated readings are averaged, if those of the gain are close."""
    known = np.flatnonzero(np.isfinite(cells))
    first_row = np.zeros(len(points.rows), dtype=int)
    first_row[codes[known[::-1]]] = known[::-1]
    offsets = cells[known] - cells[first_row[codes[known]]]
    offsets = wrap_deg(offsets) if name.endswith("_deg") else offsets
    counts = np.bincount(codes[known], minlength=len(first_row))
    if name in ("pout_dbm", "gain_db", "s21_db", "nfmin_db", *DATASHEET_COLUMNS) and counts.max() > 1:
        spread_db = abs(offsets) * (cells[known] > cells[known].max() - 40)  # far under its peak a trace is noise
        worst = int(known[np.argmax(spread_db)])
        (record, line), (other, other_line) = points.place(worst), points.place(first_row[codes[worst]])
        if spread_db.max() > SAME_POINT_DB:
            raise record.table.file.error(
                f"this repeats the point of {other.table.file.title}, line {other_line}, but {name} differs by "
                f"{spread_db.max():.2f} dB. Add a column that tells the measurements apart, or delete one.",
                line,
            )
        points.notes.append(
            f"{record.table.file.title}: {(counts > 1).sum()} repeated points were averaged; "
            f"their spread is up to {spread_db.max():.2f} dB."
        )
    return cells[first_row] + np.bincount(codes[known], offsets, len(counts)) / np.where(counts, counts, np.nan)
