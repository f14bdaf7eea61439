"""Findings about load-pull data."""

from collections.abc import Iterator

import numpy as np

from pabehav.dataset import Array, Dataset, LoadPull
from pabehav.health.finding import Finding
from pabehav.health.sweeps import curve_place
from pabehav.metrics import db
from pabehav.sweep_start import starts_flat

_LEAST_LOADS = 6  # to fit the four numbers of the small-signal law, and have some left over
_NOTABLE_DB = 0.5
_CLEAR_OF_OTHERS = 5.0  # times the median misfit
_IN_LINE = 0.05  # the loads' spread across their main direction, over that along it
_WRONG_SIDE = 3.0  # times the misfit of the mirrored loads
_ACTIVE_INPUT_DB = 0.2


def load_findings(data: Dataset) -> Iterator[Finding]:
    if data.load_pull is None:
        return
    curves = list(data.load_pull.curves())
    loads = np.unique([curve.load[0] for curve in curves] + [0] * bool(data.sweep))
    spreads = np.linalg.eigvalsh(np.cov(loads.real, loads.imag, bias=True))
    if spreads[0] <= _IN_LINE**2 * spreads[1]:
        cause = "The loads lie on one line across the Smith chart, so nothing shows what happens off it."
        yield Finding("load-pull", cause, "Measure at loads all around.")
    if data.load_pull.s11_db is not None and (worst := max(curves, key=_top_s11_db)).s11_db.max() > _ACTIVE_INPUT_DB:
        cause = f"The input reflects {_top_s11_db(worst):.1f} dB more than it gets ({curve_place(worst, data.bias)})."
        yield Finding("load-pull", cause, "The part can oscillate with that load, or the calibration is wrong.")
    by_place: dict[tuple[float, ...], list[LoadPull]] = {}
    for curve in (curve for curve in curves if starts_flat(curve.pin_dbm, curve.gain_db)):
        by_place.setdefault((curve.freq_hz[0], *(own[0] for own in curve.conditions.values())), []).append(curve)
    groups = [own for own in by_place.values() if len(own) >= _LEAST_LOADS]
    yield from _stray_load(data, groups)
    yield from _mirrored(data, groups)


def _top_s11_db(curve: LoadPull) -> float:
    return float(curve.s11_db.max())


def _low_power(curves: list[LoadPull]) -> tuple[Array, Array]:
    """Each load, and |b2 / a1| in dB with it at the lowest drive."""
    load = np.array([curve.load[0] for curve in curves])
    return load, np.array([curve.gain_db[0] for curve in curves]) - 10 * np.log10(1 - abs(load) ** 2)


def _stray_load(data: Dataset, groups: list[list[LoadPull]]) -> Iterator[Finding]:
    """In small signal |a1 / b2|^2 = |1 - S22 load|^2 / |S21|^2, which is linear in 1, Re load, Im load and |load|^2."""
    for curves in groups:
        load, gain_db = _low_power(curves)
        terms = np.column_stack([load.real**0, load.real, load.imag, abs(load) ** 2]) * 10 ** (gain_db[:, None] / 10)
        hat = terms @ np.linalg.pinv(terms)
        worst = int(np.argmax(abs(1 - hat.sum(axis=1)) / np.sqrt(np.maximum(1 - np.diag(hat), 1e-3))))
        others = np.delete(terms, worst, axis=0)
        misfit_db = abs(db(terms @ np.linalg.pinv(others).sum(axis=1))) / 2
        is_predictable = hat[worst, worst] < 0.9
        if is_predictable and misfit_db[worst] > max(_NOTABLE_DB, _CLEAR_OF_OTHERS * np.median(misfit_db)):
            place = curve_place(curves[worst], data.bias)
            cause = f"The low-power gain at one load lies {misfit_db[worst]:.1f} dB off that of the others ({place})."
            yield Finding("load-pull", cause, "Check the tuner there, or for oscillation: the model follows it.")
            return


def _mirrored(data: Dataset, groups: list[list[LoadPull]]) -> Iterator[Finding]:
    """Whether low-power gain changes over the loads as S22 says it must."""
    blocks = {tuple(block.conditions.values()): block for block in data.sparams if block.has_phase}
    misfits_db = []
    for curves in groups:
        if block := blocks.get(tuple(own[0] for own in curves[0].conditions.values())):
            s22 = np.interp(curves[0].freq_hz[0], block.freq_hz, block.s[:, 1, 1], np.nan, np.nan)
            load, gain_db = _low_power(curves)
            misfits_db.append([np.std(gain_db + db(1 - s22 * own)) for own in (load, load.conj())])
    if known_db := [pair for pair in misfits_db if np.isfinite(pair).all()]:
        as_stated_db, mirrored_db = np.median(known_db, axis=0)
        if as_stated_db > _NOTABLE_DB:
            cause = f"Over the loads, low-power gain lies {as_stated_db:.1f} dB rms from what S22 gives."
            is_mirrored = as_stated_db > _WRONG_SIDE * mirrored_db
            remedy = "Check that both have the same reference plane, and the loads' reference impedance."
            yield Finding(
                "load-pull", cause, "The loads' angles seem to have the wrong sign." if is_mirrored else remedy
            )
