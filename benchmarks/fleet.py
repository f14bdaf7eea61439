"""Makers' and instruments' files as they come, each exported with default options and run in both simulators."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import pabehav
from benchmarks.common import MEASURED, Row
from pabehav.dataset import Dataset
from pabehav.exports import Manifest
from pabehav.metrics import db, mu
from pabehav.simulators import SmallSignal, TwoPort, measure
from pabehav.validation import Validation
from pabehav.validation import causes as cause_texts
from pabehav.validation.results import worst
from tests.circuit.benches import ring_down_of_file

USED_DB = 6.0  # under the peak gain: where a part is used
MOST_EXCESS_DB = 0.15
CAUSES = {
    cause_texts.NOT_CAUSAL: "not causal",
    cause_texts.NOISY: "noise",
    cause_texts.KEPT_STABLE: "S12 kept stable",
    cause_texts.GLITCH: "glitch",
    cause_texts.COARSE: "coarse grid",
    cause_texts.NOT_PHYSICAL: "impossible noise data",
}
ALONE, IN_CASCADE = (
    "rs in 0 50\nx1 in out 0 pa\nrl out 0 50",
    "rs in 0 50\nx1 in out 0 pa\nx2 out end 0 pa\nrl end 0 50",
)


@dataclass(frozen=True)
class Outcome:
    verdict: str
    causes: set[str]
    model_db: float  # the 90th percentile of the gain's error where the part is used
    circuit_db: float
    is_quiet: bool | None  # None if the data is not unconditionally stable


def rows() -> Iterator[Row]:
    shared = MEASURED.parent
    at_bias = [sorted(MEASURED.glob(f"ERA-3SM+/*{bias}mA*")) for bias in (28, 35, 42)]
    folders = [folder for folder in sorted(MEASURED.glob("*")) if folder.name != "ERA-3SM+"]
    instruments = [path for path in sorted(shared.glob("instrument-files/*/*")) if path.parent.name != "Anritsu"]
    groups = {
        "Hittite amplifiers": [(path, 25) for path in sorted(shared.glob("fleet/*"))],
        "other makers' and instruments' sets": [
            *folders,
            *filter(None, at_bias),
            *((path, 25) for path in instruments),
        ],
    }
    for name, sources in groups.items():
        if outcomes := [_outcome(pabehav.read(source)) for source in sources]:
            yield from _summary(f"{len(outcomes)} {name}", outcomes)


def _summary(name: str, outcomes: list[Outcome]) -> Iterator[Row]:
    verdicts = Counter(outcome.verdict for outcome in outcomes)
    causes = Counter(cause for outcome in outcomes for cause in outcome.causes)
    counts = ", ".join(f"{verdicts[verdict]} `{verdict}`" for verdict in ("pass", "limited", "fail"))
    by_cause = ", ".join(f"{cause} {count}" for cause, count in causes.most_common())
    yield Row(
        f"Verdicts, {name}", "the measurement", f"{counts}. Causes: {by_cause}", "no `fail`", not verdicts["fail"]
    )

    model_db, circuit_db = np.transpose([(outcome.model_db, outcome.circuit_db) for outcome in outcomes])
    excess_db = np.max(circuit_db - model_db)
    yield Row(
        f"Gain error within {USED_DB:g} dB of the peak, 90th percentile, {name}",
        f"the surrogate: median part {np.median(model_db):.2f} dB, worst {model_db.max():.2f}",
        f"circuit: {np.median(circuit_db):.2f} dB, {circuit_db.max():.2f}; at most {excess_db:.2f} over it",
        f"{MOST_EXCESS_DB} dB over",
        excess_db <= MOST_EXCESS_DB,
    )
    quiet = [outcome.is_quiet for outcome in outcomes if outcome.is_quiet is not None]
    stable = f"{len(quiet)} are unconditionally stable"
    yield Row(f"Oscillation, {name}", stable, f"{sum(quiet)} of their circuits stay quiet", "all", all(quiet))


def _outcome(data: Dataset) -> Outcome:
    with TemporaryDirectory() as name:
        folder = Path(name)
        result = pabehav.export(data, folder)
        lines = {line for row in result.rows for check in row.checks for line in check.cause.splitlines()}
        causes = {name for text, name in CAUSES.items() if any(line.startswith(text[:30]) for line in lines)}
        causes |= {"added delay"} if any(Manifest.load(folder).transmission_delay_s) else set()
        verdict = worst(row.verdict for row in result.rows if row.verdict not in ("read back", "unchanged"))
        is_stable = all(np.nanmin(mu(block.s), initial=1) >= 1 for block in result.data.sparams)
        errors_db = _gain_error_db(result, "Model"), _gain_error_db(result, "ngspice")
        return Outcome(verdict, causes, *errors_db, _stays_quiet(folder, data) if is_stable else None)


def _gain_error_db(result: Validation, export: str) -> float:
    own = next(row.measured for row in result.rows if row.export == export)
    own_db, true_db = (np.concatenate([db(block.s[:, 1, 0]) for block in each.sparams]) for each in (own, result.data))
    return float(np.nanquantile(abs(own_db - true_db)[true_db > true_db.max() - USED_DB], 0.9))


def _stays_quiet(folder: Path, data: Dataset) -> bool:
    """No passive ends can make it oscillate, and a kick dies away, alone and two in cascade."""
    library, top_hz = folder / "spice" / "pa.ngspice.lib", data.freq_range_hz[1]
    swept = measure(TwoPort.from_file(library), SmallSignal(top_hz * np.geomspace(1e-6, 1e3, 5000), data.temps_c))
    least_mu = min(mu(block.s).min() for block in swept.sparams)
    return least_mu > 1 and all(ring_down_of_file(library, each, top_hz, 1000) < 0.05 for each in (ALONE, IN_CASCADE))
