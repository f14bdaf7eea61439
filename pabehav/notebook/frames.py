"""Each kind of object as the rows of one table."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import singledispatch
from typing import TYPE_CHECKING, Any

import numpy as np

from pabehav.axes import BIAS
from pabehav.capturing.sweeping import Capture
from pabehav.dataset import S_INDEX, Array, Dataset, Measurements, NoiseParameters, SParameters
from pabehav.metrics import db, noise_figure_db
from pabehav.serials import Lot
from pabehav.signals import Transmission
from pabehav.surrogates import Model
from pabehav.validation import Row, Validation
from pabehav.verification import Outcome, Verification

if TYPE_CHECKING:
    import pandas as pd

Parts = Iterator[Mapping[str, Any]]  # each has some rows, by column; a single value fills its column
TABLES = ("sweep", "load_pull", "two_tone", "quiescent", "datasheet")
OF_AN_OUTCOME = (
    *("label", "verdict", "bound", "worst", "measured", "margin", "model_error"),
    *("temp_c", "freq_hz", "bias_label", "load_deg", "unit", "reason", "cause"),
)


def frame(shown: Any) -> "pd.DataFrame":
    try:
        import pandas as pd
    except ImportError as error:
        raise ImportError("to_pandas() needs pandas. Install it with: python -m pip install pandas") from error
    frames = [pd.DataFrame(part if any(map(np.ndim, part.values())) else [part]) for part in _parts(shown)]
    return pd.concat(frames, ignore_index=True).infer_objects() if frames else pd.DataFrame()


@singledispatch
def _parts(shown: Any) -> Parts:
    yield {name: np.ravel(column) for name, column in shown.items()}


@_parts.register
def _table(table: Measurements) -> Parts:
    yield table.columns


@_parts.register
def _sparams(block: SParameters) -> Parts:
    columns: dict[str, Array] = {}
    for name, index in S_INDEX.items():
        s = block.s[:, *index]
        columns |= {f"{name}_db": db(s), f"{name}_deg": np.where(block.has_phase, np.angle(s, deg=True), np.nan)}
    yield {**block.conditions, "freq_hz": block.freq_hz, **columns}


@_parts.register
def _noise(block: NoiseParameters) -> Parts:
    optimum = {"gamma_opt_mag": abs(block.gamma_opt), "gamma_opt_deg": np.angle(block.gamma_opt, deg=True)}
    figures = {"nf_db": noise_figure_db(block), "nfmin_db": block.nfmin_db, **optimum, "rn_ohm": block.rn_ohm}
    yield {**block.conditions, "freq_hz": block.freq_hz, **figures}


@_parts.register
def _dataset(data: Dataset) -> Parts:
    members = {"sparams": data.sparams, "noise": data.noise} | {name: [getattr(data, name)] for name in TABLES}
    for name, own in members.items():
        yield from ({"table": name, **part} for each in filter(None, own) for part in _parts(each))


@_parts.register
def _capture(result: Capture) -> Parts:
    return _parts(result.data)


@_parts.register
def _model(model: Model) -> Parts:
    for bias in model.data.conditions.get(BIAS.name, [None]):
        columns = model.tabulate(model.data_freq_hz, np.array(model.data.temps_c)[:, None], bias=bias)
        yield {name: column.ravel() for name, column in columns.items() if not np.isnan(column).all()}


@_parts.register
def _row(row: Row) -> Parts:
    named = {"export": row.export, "method": row.method}
    yield from (named | asdict(check) for check in row.checks)
    yield from (named | {"verdict": "fail", "cause": problem} for problem in row.problems)
    if not (row.checks or row.problems):
        yield named | {"verdict": row.verdict, "cause": row.remark}


@_parts.register
def _validation(result: Validation) -> Parts:
    return (part for row in result.rows for part in _parts(row))


@_parts.register
def _lot(lot: Lot) -> Parts:
    for unit in lot.units:
        parts = _parts(unit.validation) if unit.validation else [{"verdict": "fail", "cause": unit.reason}]
        yield from ({"unit": unit.serial, **part} for part in parts)


@_parts.register
def _outcome(outcome: Outcome) -> Parts:
    return ({name: getattr(own, name) for name in OF_AN_OUTCOME} for own in outcome.by_unit or [outcome])


@_parts.register
def _verification(result: Verification) -> Parts:
    return (part for outcome in result.outcomes for part in _parts(outcome))


@_parts.register
def _transmission(result: Transmission) -> Parts:
    samples = result.samples
    yield {"time_s": np.arange(len(samples)) / result.sample_rate_hz, "i_v": samples.real, "q_v": samples.imag}
