"""How far two Datasets with the same points are from each other, and the verdict on that."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pabehav import tolerances
from pabehav.dataset import Array, Dataset, LoadPull, NoiseParameters, PowerSweep, Quiescent, SParameters
from pabehav.metrics import db, from_db, noise_figure_db, wrap_deg
from pabehav.validation.results import Check, Verdict

LIMITS = {
    "s21_db": tolerances.GAIN_DB,
    "s21_deg": tolerances.GAIN_DEG,
    "s11": tolerances.REFLECTION,
    "s22": tolerances.REFLECTION,
    "s12": tolerances.LOOP_GAIN,
    "pout_db": tolerances.POUT_DB,
    "pout_deg": tolerances.POUT_DEG,
    "nf_db": tolerances.NOISE_FIGURE_DB,
    "driven_s11": tolerances.REFLECTION,
    "idd_pct": tolerances.CURRENT_PCT,
    "idq_pct": tolerances.CURRENT_PCT,
    "h2_db": tolerances.HARMONIC_DB,
    "h3_db": tolerances.HARMONIC_DB,
    "load_db": tolerances.POUT_DB,
    "load_deg": tolerances.POUT_DEG,
    "far_load_db": tolerances.FAR_LOAD_DB,
    "far_load_deg": tolerances.FAR_LOAD_DEG,
    "load_s11": tolerances.REFLECTION,
    "load_idd_pct": tolerances.LOADED_CURRENT_PCT,
}
# A quantity at 50 ohm, and its names into loads up to 2:1, up to 3:1 and beyond. Those beyond are not judged.
INTO_LOADS = {
    "pout_db": ("load_db", "far_load_db", "other_load_db"),
    "pout_deg": ("load_deg", "far_load_deg", "other_load_deg"),
    "driven_s11": ("load_s11", "load_s11"),
    "idd_pct": ("load_idd_pct", "load_idd_pct"),
}
PLACES = ("temp_c", "freq_hz", "pin_dbm", "bias", "load_mag", "load_deg")
EXPLAINED_MARGIN = 1.5
NOISE_SOURCES = np.array([0, 1 / 3, -0.2 + 0.4j])[:, None]  # 50, 100 and 25 + 25j ohm
NOISE_COLUMNS = ("nfmin_db", "gamma_opt", "rn_ohm")


@dataclass(frozen=True)
class Errors:
    """One quantity's error at each point. `where` has the columns of `PLACES`."""

    values: Array
    where: Array


Explain = Callable[[str, Array], dict[str, Array]]  # a quantity and points, to the error that each cause explains there
Found = Iterator[tuple[str, Array, Array]]


def differences(measured: Dataset, reference: Dataset) -> dict[str, Errors]:
    """By the quantities of `LIMITS`."""
    return _gathered(measured, reference, _small_signal, _driven, _noise, _into_loads, _quiescent)


def relative_differences(measured: Dataset, reference: Dataset, fraction_of_peak: float = 0.0) -> dict[str, Errors]:
    """Every value's relative error: of S-parameters (`s`), under drive (`driven`) and of `noise`."""

    def relative(values: Array, wanted: Array) -> Array:
        scale = abs(wanted) + fraction_of_peak * np.maximum(abs(wanted).max(axis=0), 0.01) + 1e-9
        misses = np.nan_to_num(abs(values - wanted) / scale, nan=1.0)  # a value that was not read is lost
        return misses.reshape(len(wanted), -1).max(axis=1)

    def small_signal(own: SParameters, wanted: SParameters) -> Found:
        yield "s", relative(own.s, wanted.s), points(wanted)

    def driven(own: PowerSweep, wanted: PowerSweep) -> Found:
        found = driven_s(own)
        for name, values in driven_s(wanted).items():
            yield "driven", relative(found[name], values), points(wanted)

    def noise(own: NoiseParameters, wanted: NoiseParameters) -> Found:
        pair = (np.column_stack([from_db(n.nfmin_db), 1 + n.gamma_opt, n.rn_ohm]) for n in (own, wanted))
        yield "noise", relative(*pair), points(wanted)

    return _gathered(measured, reference, small_signal, driven, noise)


def judge(
    against: Literal["model", "circuit", "data"],
    errors: Mapping[str, Errors],
    limits: Mapping[str, float],
    explain: Explain | None = None,
) -> tuple[Check, ...]:
    """A check for each quantity. It is `limited` if every error over the limit is one that `explain` accounts for."""
    checks = []
    for quantity, found in errors.items():
        limit, shown, cause = limits[quantity], int(np.argmax(found.values)), ""
        over = np.flatnonzero(found.values > limit)
        verdict: Verdict = "fail" if over.size else "pass"
        if over.size and explain:
            by_cause = explain(quantity, found.where[over])
            explained = np.array([np.zeros(len(over)), *by_cause.values()])
            # The cause's error and the export's own, which may reach its limit, are independent.
            unexplained = over[found.values[over] > np.hypot(limit, EXPLAINED_MARGIN * explained.sum(axis=0))]
            if unexplained.size:
                shown = unexplained[np.argmax(found.values[unexplained])]
            else:
                verdict, causes = "limited", ["", *by_cause]
                cause = "\n".join(causes[index] for index in np.unique(explained.argmax(axis=0)))
        error, place = float(found.values[shown]), place_of(found.where[shown])
        checks.append(Check(against, quantity, error, limit, verdict, len(found.values), cause=cause, **place))
    return tuple(checks)


def points(block: SParameters | NoiseParameters | PowerSweep | Quiescent) -> Array:
    """(points, `PLACES`). What a block lacks is NaN, as the drive is at small signal; no frequency is 0 Hz."""
    given = {"freq_hz": 0.0, **block.conditions, **block.columns}
    return np.column_stack(np.broadcast_arrays(*(given.get(name, np.nan) for name in PLACES)))


def place_of(point: Array) -> dict[str, Any]:
    """A row of `points`, as the keywords of a `Check`."""
    return {name: value for name, value in zip(PLACES, point.tolist(), strict=True) if not np.isnan(value)}


def driven_s(sweep: PowerSweep) -> dict[str, Array]:
    """Those of S21, S11 and S22 that the sweep has with their phase."""
    pairs = {
        "s21": (sweep.gain_db, sweep.phase_deg),
        "s11": (sweep.s11_db, sweep.s11_deg),
        "s22": (sweep.s22_db, sweep.s22_deg),
    }
    return {name: from_db(size, deg) for name, (size, deg) in pairs.items() if size is not None and deg is not None}


def _gathered(measured: Dataset, reference: Dataset, *compare: Callable[..., Found]) -> dict[str, Errors]:
    """A part that either Dataset lacks is passed over, and so is a NaN, which is a masked or missing value."""

    def tables(name: str) -> list[tuple[Any, Any]]:
        pair = getattr(measured, name), getattr(reference, name)
        return [pair] if all(pair) else []

    parts = (
        zip(measured.sparams, reference.sparams, strict=False),
        tables("sweep"),
        zip(measured.noise, reference.noise, strict=False),
        tables("load_pull"),
        tables("quiescent"),
    )
    found: dict[str, list[Array]] = {}
    for function, pairs in zip(compare, parts, strict=False):
        for quantity, values, where in (item for pair in pairs for item in function(*pair)):
            found.setdefault(quantity, []).append(np.column_stack([abs(values), where])[~np.isnan(values)])
    joined = {quantity: np.concatenate(pieces) for quantity, pieces in found.items()}
    return {quantity: Errors(rows[:, 0], rows[:, 1:]) for quantity, rows in joined.items() if len(rows)}


def _small_signal(own: SParameters, wanted: SParameters) -> Found:
    where, gain, wanted_gain = points(wanted), own.s[:, 1, 0], wanted.s[:, 1, 0]
    yield "s21_db", db(gain) - db(wanted_gain), where
    if wanted.has_phase:
        yield "s21_deg", np.angle(gain * wanted_gain.conj(), deg=True), where
    over_limit = (
        tolerances.in_limits(own.s, wanted.s) if wanted.has_phase else tolerances.in_limits(abs(own.s), abs(wanted.s))
    )
    for name in ("s11", "s22", "s12"):
        yield name, over_limit[name] * LIMITS[name], where


def _driven(own: PowerSweep, wanted: PowerSweep) -> Found:
    def both(column: str) -> bool:
        return column in own.columns and column in wanted.columns

    where = points(wanted)
    yield "pout_db", own.pout_dbm - wanted.pout_dbm, where
    if both("phase_deg"):
        yield "pout_deg", wrap_deg(own.phase_deg - wanted.phase_deg), where
    if both("s11_db"):
        first, second = (from_db(each.s11_db, each.s11_deg if both("s11_deg") else 0) for each in (own, wanted))
        yield "driven_s11", abs(first - second), where
    if both("idd_a"):
        yield "idd_pct", tolerances.current_error_pct(own.idd_a, wanted.idd_a), where
    for name in ("h2", "h3"):
        if both(column := f"{name}_dbc"):
            yield f"{name}_db", tolerances.harmonic_error_db(own.columns[column], wanted.columns[column]), where


def _into_loads(own: LoadPull, wanted: LoadPull) -> Found:
    zone = np.searchsorted([tolerances.NEAR_LOAD_MAG, tolerances.FAR_LOAD_MAG], wanted.load_mag)
    for quantity, errors, where in _driven(own, wanted):
        for index, name in enumerate(INTO_LOADS.get(quantity, ())):
            yield name, errors[zone == index], where[zone == index]


def _quiescent(own: Quiescent, wanted: Quiescent) -> Found:
    yield "idq_pct", tolerances.current_error_pct(own.idd_a, wanted.idd_a), points(wanted)


def _noise(own: NoiseParameters, wanted: NoiseParameters) -> Found:
    misses_db = noise_figure_db(own, NOISE_SOURCES) - noise_figure_db(wanted, NOISE_SOURCES)
    yield "nf_db", abs(misses_db).max(axis=0), points(wanted)
