"""From the records of one data set to a Dataset."""

from dataclasses import dataclass

import numpy as np

from pabehav import limits
from pabehav.dataset import S_INDEX, Array, Dataset, Datasheet, NoiseParameters, PowerSweep, Source, SParameters
from pabehav.metrics import from_db, wrap_deg
from pabehav.readers.conditions import group_codes
from pabehav.readers.quantities import DATASHEET_COLUMNS
from pabehav.readers.raw_table import grouped
from pabehav.readers.records import AXES, DATASHEET, NOISE, RESULTS, S_PARAMETERS, SWEEP, DataRecord

_SAME_POINT_DB = 0.5  # further apart than this, two values of one point are not two readings of one thing
_ZERO_DB = -400.0


@dataclass(frozen=True, eq=False)
class _Points:
    """The records of one kind, joined on their axes and sorted. NaN where no record has the value."""

    records: list[DataRecord]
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

    def by_temperature(self) -> list["_Points"]:
        starts = np.flatnonzero(np.diff(self.values["temp_c"]) > 0) + 1
        return [
            _Points(
                self.records, {name: cells[part] for name, cells in self.values.items()}, self.rows[part], self.notes
            )
            for part in np.split(np.arange(len(self.rows)), starts)
        ]


def assemble(records: list[DataRecord], input_loss_db: float, output_loss_db: float) -> Dataset:
    what = f"{records[0].table.file.name}: the number of temperatures in the data"
    limits.check(len(_temps_c(records)), limits.MAX_TEMPERATURES, what, "Give the set points, not a sensor's readings.")
    notes = [note for record in records for note in record.notes]
    joined = {kind: _join(own, notes) for kind in AXES if (own := [r for r in records if r.kind == kind])}
    return Dataset(
        sparams=tuple(map(_sparams, joined[S_PARAMETERS].by_temperature())) if S_PARAMETERS in joined else (),
        noise=tuple(map(_noise, joined[NOISE].by_temperature())) if NOISE in joined else (),
        sweep=_sweep(joined[SWEEP], input_loss_db, output_loss_db) if SWEEP in joined else None,
        datasheet=_datasheet(joined[DATASHEET]) if DATASHEET in joined else None,
        sources=_sources(records),
        notes=tuple(dict.fromkeys(notes)),
    )


def _join(records: list[DataRecord], notes: list[str]) -> _Points:
    axes = AXES[records[0].kind]
    names = dict.fromkeys(name for record in records for name in record.values)
    stacked = {
        name: np.concatenate([r.values.get(name, np.broadcast_to(np.nan, len(r.lines))) for r in records])
        for name in names
    }
    codes = group_codes([stacked[axis] for axis in axes], len(stacked["temp_c"]))
    rows = np.unique(codes, return_index=True)[1]
    points = _Points(records, {name: stacked.pop(name)[rows] for name in axes}, rows, notes)
    for name, cells in stacked.items():
        points.values[name] = cells[rows] if len(rows) == len(codes) else _mean(points, name, cells, codes)
    return points


def _mean(points: _Points, name: str, cells: Array, codes: Array) -> Array:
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
        if spread_db.max() > _SAME_POINT_DB:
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


def _sparams(points: _Points) -> SParameters:
    freq_hz = points.values["freq_hz"]
    what = f"{points.place(points.rows[0])[0].table.file.name}: the number of frequencies"
    limits.check(len(freq_hz), limits.MAX_FREQUENCIES, what, "Save fewer points.")
    points.refuse(
        np.isnan(points.column("s21_db")),
        'no file gives S21 at this point. Add it, or name it: --column "TITLE=s21_db".',
    )
    has_phase = bool(np.isfinite(points.column("s21_deg")).all())
    s = np.empty((len(freq_hz), 2, 2), dtype=complex)
    for name, (row, column) in S_INDEX.items():
        size_db, angle_deg = points.column(f"{name}_db"), points.column(f"{name}_deg") if has_phase else 0.0
        s[:, row, column] = np.where(size_db <= _ZERO_DB, 0, from_db(size_db, angle_deg))
        if np.isfinite(size_db).any() and np.isnan(angle_deg).all():
            points.notes.append(f"{name.upper()} has no phase although S21 has, so it was not used.")
    return SParameters(float(points.values["temp_c"][0]), freq_hz, s, has_phase)


def _noise(points: _Points) -> NoiseParameters:
    temp_c, freq_hz, nfmin_db, opt_db, opt_deg, rn_ohm = map(points.column, (*AXES[NOISE], *RESULTS[NOISE]))
    return NoiseParameters(float(temp_c[0]), freq_hz, nfmin_db, from_db(opt_db, opt_deg), rn_ohm)


def _datasheet(points: _Points) -> Datasheet:
    return Datasheet(*map(points.column, Datasheet.REQUIRED), nf_db=points.values.get("nf_db"))


def _sweep(points: _Points, input_loss_db: float, output_loss_db: float) -> PowerSweep:
    temp_c, freq_hz, pin_dbm, pout_dbm, gain_db = map(points.column, (*AXES[SWEEP], "pout_dbm", "gain_db"))
    gap_db = gain_db - (pout_dbm - pin_dbm)
    disagrees = np.minimum(abs(gap_db), abs(gap_db - input_loss_db - output_loss_db)) > _SAME_POINT_DB
    points.refuse(
        disagrees,
        f"the gain is {gap_db[np.argmax(disagrees)]:+.2f} dB from Pout minus Pin. Leave the wrong one out "
        'with --column "TITLE=ignore", or give the cables between them with --input-loss and --output-loss.',
    )
    for other_db in (gain_db, points.column("s21_db")):
        pout_dbm = np.where(np.isnan(pout_dbm), pin_dbm + other_db, pout_dbm)
    points.refuse(np.isnan(pout_dbm), "no file gives Pout or gain at this point. Joined files need the same sweep.")
    points.refuse(freq_hz == 0, "a power sweep cannot be at 0 Hz. Keep only the rows of the fundamental.")
    optional = {}
    for name in ("s21_deg", "s11_db", "s11_deg", "s22_db", "s22_deg"):
        if np.isfinite(points.column(name)).all():
            optional[name.replace("s21", "phase")] = points.values[name]
        elif name in points.values:
            points.notes.append(f"Only part of the sweep has {name}, so it was not used.")
    if input_loss_db or output_loss_db:
        points.notes.append(
            f"The sweep is corrected for {input_loss_db:g} dB of input and {output_loss_db:g} dB of output loss."
        )
    return PowerSweep(temp_c, freq_hz, pin_dbm - input_loss_db, pout_dbm + output_loss_db, **optional)


def _sources(records: list[DataRecord]) -> tuple[Source, ...]:
    by_file = grouped(records, lambda record: (str(record.table.file.location), record.table.file.title))
    sources = (
        Source(title, " and ".join(dict.fromkeys(record.kind for record in own)), _temps_c(own), own[0].temp_origin)
        for (_, title), own in by_file.items()
    )
    return tuple(sorted(sources, key=lambda source: source.temps_c))


def _temps_c(records: list[DataRecord]) -> tuple[float, ...]:
    return tuple(sorted({temp_c for record in records for temp_c, _ in record.places} - {np.inf}))
