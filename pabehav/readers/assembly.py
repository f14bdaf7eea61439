"""From the records of one data set to a Dataset."""

import numpy as np

from pabehav import limits
from pabehav.axes import Bias
from pabehav.dataset import S_INDEX, Dataset, Datasheet, NoiseParameters, Quiescent, Source, SParameters
from pabehav.metrics import from_db
from pabehav.readers.points import Points, join
from pabehav.readers.raw_table import grouped
from pabehav.readers.records import DATASHEET, NOISE, RESULTS, S_PARAMETERS, SWEEP, DataRecord
from pabehav.readers.settings import CURRENT, SUPPLY
from pabehav.readers.sweeps import power_sweeps

_ZERO_DB = -400.0


def assemble(records: list[DataRecord], bias: Bias | None, losses_db: tuple[float, float]) -> Dataset:
    what = f"{records[0].table.file.name}: the number of temperatures in the data"
    limits.check(len(_temps_c(records)), limits.MAX_TEMPERATURES, what, "Give the set points, not a sensor's readings.")
    notes = [note for record in records for note in record.notes]
    by_kind = grouped(records, lambda record: record.kind)
    blocks = {kind: join(by_kind[kind], notes).by_conditions() for kind in (S_PARAMETERS, NOISE) if kind in by_kind}
    sweep, load_pull = power_sweeps(by_kind.get(SWEEP, []), losses_db, notes)
    return Dataset(
        sparams=tuple(map(_sparams, blocks.get(S_PARAMETERS, ()))),
        noise=tuple(map(_noise, blocks.get(NOISE, ()))),
        sweep=sweep,
        load_pull=load_pull,
        datasheet=_datasheet(by_kind[DATASHEET], notes) if DATASHEET in by_kind else None,
        quiescent=_quiescent([record for record in records if record.kind != DATASHEET]),
        bias=bias,
        sources=_sources(records),
        notes=tuple(dict.fromkeys(notes)),
    )


def _conditions(points: Points) -> dict[str, float]:
    return {name: float(points.values[name][0]) for name in points.axes if name != "freq_hz"}


def _sparams(points: Points) -> SParameters:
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
    return SParameters.of({**_conditions(points), "freq_hz": freq_hz, "s": s, "has_phase": has_phase})


def _noise(points: Points) -> NoiseParameters:
    freq_hz, nfmin_db, opt_db, opt_deg, rn_ohm = map(points.column, ("freq_hz", *RESULTS[NOISE]))
    columns = {"freq_hz": freq_hz, "nfmin_db": nfmin_db, "gamma_opt": from_db(opt_db, opt_deg), "rn_ohm": rn_ohm}
    return NoiseParameters.of(_conditions(points) | columns)


def _datasheet(records: list[DataRecord], notes: list[str]) -> Datasheet:
    points = join([r.holding("vdd_v", r.settings[SUPPLY].si) if SUPPLY in r.settings else r for r in records], notes)
    points.refuse(points.column("pae_pct") > 100, "the PAE is over 100%. Correct or delete the row.")
    if "idd_a" in points.values:
        points.values.setdefault("idq_a", points.values["idd_a"])
    optional = {name: points.values.get(name) for name in (*Datasheet.OPTIONAL, "bias")}
    return Datasheet(*map(points.column, Datasheet.REQUIRED), **optional)


def _quiescent(records: list[DataRecord]) -> Quiescent | None:
    """The voltage and the current that the files state, once for each set of conditions."""
    stated: dict[tuple[float, ...], list[float]] = {}
    for record in records:
        own = [record.settings.get(role) for role in (SUPPLY, CURRENT)]
        supply = [abs(setting.si) if setting and setting.unit else np.nan for setting in own]
        bias = record.values["bias"][:1].tolist() if "bias" in record.values else []
        for temp_c in _temps_c([record]) or (np.inf,) if np.isfinite(supply).any() else ():
            known = stated.get((temp_c, *bias), supply)
            stated[temp_c, *bias] = np.where(np.isnan(known), supply, known).tolist()
    if not stated:
        return None
    temp_c, *biases, vdd_v, idd_a = np.transpose([[*place, *stated[place]] for place in sorted(stated)])
    return Quiescent(np.where(np.isinf(temp_c), np.nan, temp_c), vdd_v, idd_a, bias=biases[0] if biases else None)


def _sources(records: list[DataRecord]) -> tuple[Source, ...]:
    by_file = grouped(records, lambda record: (str(record.table.file.location), record.table.file.title))
    sources = (
        Source(title, " and ".join(dict.fromkeys(record.content for record in own)), _temps_c(own), own[0].temp_origin)
        for (_, title), own in by_file.items()
    )
    return tuple(sorted(sources, key=lambda source: source.temps_c))


def _temps_c(records: list[DataRecord]) -> tuple[float, ...]:
    return tuple(sorted({temp_c for record in records for temp_c, _ in record.places} - {np.inf}))
