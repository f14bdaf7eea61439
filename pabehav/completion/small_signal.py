"""S-parameters with phase under all the conditions of the data, from whatever the data has."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pabehav.axes import BIAS, axes_over, condition_columns, describe
from pabehav.completion.conditions import Place, at_conditions, nearest, places_of
from pabehav.completion.load_pull import with_reverse_path
from pabehav.completion.minimum_phase import minimum_phase_rad
from pabehav.dataset import S_INDEX, Array, Dataset, PowerSweep, SParameters
from pabehav.interpolation import interpolate
from pabehav.metrics import (
    START_DB,
    db,
    from_db,
    low_power_deg,
    low_power_value,
    phase_is_relative,
    small_signal_gain_db,
)

_SAME = {"temp_c": 1.0, BIAS.name: 1e-6}  # a sweep no further than this beyond the S-parameters needs no more of them
_DEEPEST_NULL_DB = 80.0  # under a trace's peak
_ASSUMED = {"s11": "the input is matched", "s12": "nothing leaks backwards", "s22": "the output is matched"}


def with_small_signal(data: Dataset) -> Dataset:
    """Gain comes from the sweep where there are no S-parameters, and a missing phase is the minimum phase."""
    has_s22 = any(block.has_phase for block in data.sparams) and _is_known(data, "s22")
    if data.sweep is not None and not data.sparams:
        data = _from_sweep(data, data.sweep)
    else:
        data = _with_phase(data)
        data = data if data.sweep is None else _at_swept_conditions(data, data.sweep)
    return _with_unknown_as_zero(data if has_s22 or data.load_pull is None else with_reverse_path(data))


def _from_sweep(data: Dataset, sweep: PowerSweep) -> Dataset:
    curves = list(sweep.curves())
    starts = sweep.take(np.array([rows[0] for rows in sweep.curve_rows()]))
    s = np.full((len(curves), 2, 2), np.nan + 0j)
    gain_db = [small_signal_gain_db(curve) for curve in curves]
    is_absolute = not phase_is_relative(sweep)
    s[:, 1, 0] = from_db(gain_db, _low_power(curves, "phase_deg") if is_absolute else 0)
    phaseless = [] if is_absolute else ["s21"]
    for name in ("s11", "s22"):
        if getattr(sweep, f"{name}_db") is not None:
            s[:, *S_INDEX[name]] = from_db(_low_power(curves, f"{name}_db"), _low_power(curves, f"{name}_deg"))
            phaseless += [name] if getattr(sweep, f"{name}_deg") is None else []
    places, which = places_of(starts.conditions)
    blocks = tuple(
        SParameters.of({**place, "freq_hz": starts.freq_hz[which == index], "s": s[which == index]})
        for index, place in enumerate(places)
    )
    data = replace(data, sparams=blocks).noting("There are no S-parameters: small signal is the sweep's low-power end.")
    if len(curves) == len(sweep.pin_dbm):
        data = data.noting("Pin was not swept, so the model is right only at that drive. Add S-parameters or a sweep.")
    return _with_minimum_phase(data, phaseless)


def _low_power(curves: list[PowerSweep], column: str) -> Array:
    """Zero for a column that the sweep lacks."""
    if getattr(curves[0], column) is None:
        return np.zeros(len(curves))
    if column.endswith("_db"):
        return np.array([low_power_value(curve.pin_dbm, getattr(curve, column), START_DB) for curve in curves])
    return np.array([low_power_deg(curve.pin_dbm, getattr(curve, column)) for curve in curves])


def _with_phase(data: Dataset) -> Dataset:
    measured = [block for block in data.sparams if block.has_phase]
    if not measured:
        return _with_minimum_phase(data, [name for name in S_INDEX if _is_known(data, name)])
    notes = [
        f"The S-parameters at {describe(block.conditions, data.bias)} have no phase, so they take that of the "
        "other temperatures."
        for block in data.sparams
        if not block.has_phase
    ]
    blocks = [block if block.has_phase else _with_phase_of(block, measured) for block in data.sparams]
    return replace(data, sparams=tuple(blocks)).noting(*notes)


def _with_phase_of(block: SParameters, measured: list[SParameters]) -> SParameters:
    phasors = [np.nan_to_num(np.exp(1j * np.angle(_resampled(other, block.freq_hz))), nan=0) for other in measured]
    between = at_conditions(_places(measured), np.array(phasors), block.conditions, extend=False)
    return replace(block, s=abs(block.s) * np.exp(1j * np.angle(between)), has_phase=True)


def _resampled(block: SParameters, freq_hz: Array) -> Array:
    return interpolate([block.freq_hz], block.s, [freq_hz])


def _with_minimum_phase(data: Dataset, names: list[str]) -> Dataset:
    matrices = [block.s.astype(complex) for block in data.sparams]
    for name in names:
        traces = [s[:, *S_INDEX[name]] for s in matrices]
        known = [np.isfinite(trace) for trace in traces]
        sizes = [
            (block.freq_hz[rows], np.maximum(db(trace[rows]), db(trace[rows]).max(initial=-400) - _DEEPEST_NULL_DB))
            for block, trace, rows in zip(data.sparams, traces, known, strict=True)
        ]
        for trace, rows, phase_rad in zip(traces, known, minimum_phase_rad(sizes), strict=True):
            trace[rows] = abs(trace[rows]) * np.exp(1j * phase_rad)
    blocks = tuple(replace(block, s=s, has_phase=True) for block, s in zip(data.sparams, matrices, strict=True))
    note = f"The phase of {', '.join(names).upper()} was not measured: minimum phase is assumed, with no added delay."
    return replace(data, sparams=blocks).noting(*[note] * bool(names))


def _at_swept_conditions(data: Dataset, sweep: PowerSweep) -> Dataset:
    """Where the sweep lies beyond all the S-parameters, in temperature or bias, only it knows how the gain drifts."""
    axes = axes_over(condition_columns(_places(data.sparams)))
    beyond = []
    for place in places_of(sweep.conditions)[0]:
        edge = {axis.name: float(np.clip(place[axis.name], *axis.range)) for axis in axes}
        if outside := [name for name in place if abs(place[name] - edge[name]) > _SAME[name]]:
            beyond.append((place, edge, outside))
    if not beyond:
        return data
    swept = _from_sweep(Dataset(), sweep).sparams
    is_swept = {name: np.ptp(column) > 0 for name, column in sweep.conditions.items()}
    added = []
    for place, edge, outside in beyond:
        block = _between(data.sparams, edge)
        s = block.s.astype(complex)
        for name in outside:
            start, edge = edge, edge | {name: place[name]}
            s[:, 1, 0] *= _drift(swept if is_swept[name] else data.sparams, block.freq_hz, start, edge)
        added.append(SParameters.of({**place, "freq_hz": block.freq_hz, "s": s}))
    values = {name: sorted({place[name] for place, _, outside in beyond if name in outside}) for name in is_swept}
    notes = [
        f"There are no S-parameters at {', '.join(f'{value:g}' for value in own)} "
        f"{data.bias.unit if data.bias and name == BIAS.name else 'C'}: the nearest ones are used, "
        f"with S21 drifting as {'the low-power gain of the sweep does' if is_swept[name] else 'it does up to them'}."
        for name, own in values.items()
        if own
    ]
    return replace(data, sparams=(*data.sparams, *added)).noting(*notes)


def _between(blocks: Sequence[SParameters], place: Place) -> SParameters:
    """On the frequencies of the nearest block, which is the answer if it is at that place."""
    block = blocks[nearest(_places(blocks), place)]
    if block.conditions == place:
        return block
    s = at_conditions(_places(blocks), np.array([_resampled(each, block.freq_hz) for each in blocks]), place)
    s[:, 1, 0] = block.s[:, 1, 0] * _drift(blocks, block.freq_hz, block.conditions, place)
    return replace(block, s=s)


def _drift(blocks: Sequence[SParameters], freq_hz: Array, start: Place, end: Place) -> Array:
    """What S21 of `blocks` is multiplied by from one set of conditions to another."""
    grid_hz, places = blocks[0].freq_hz, _places(blocks)
    angles_deg = np.degrees(np.unwrap([np.angle(_resampled(block, grid_hz)[:, 1, 0]) for block in blocks], axis=0))
    turn_deg = at_conditions(places, angles_deg, end) - at_conditions(places, angles_deg, start)
    rise_db = gain_db_at(blocks, freq_hz, end) - gain_db_at(blocks, freq_hz, start)
    return from_db(rise_db, np.interp(freq_hz, grid_hz, turn_deg))


def gain_db_at(blocks: Sequence[SParameters], freq_hz: Array, place: Place) -> Array:
    """Held beyond the frequencies."""
    gains_db = np.array([np.interp(freq_hz, block.freq_hz, db(block.s[:, 1, 0])) for block in blocks])
    return at_conditions(_places(blocks), gains_db, place)


def _places(blocks: Sequence[SParameters]) -> list[Place]:
    return [block.conditions for block in blocks]


def _is_known(data: Dataset, name: str) -> bool:
    return any(np.isfinite(block.s[:, *S_INDEX[name]]).any() for block in data.sparams)


def _with_unknown_as_zero(data: Dataset) -> Dataset:
    unknown = [name for name in _ASSUMED if not _is_known(data, name)]
    is_unknown = np.isin([["s11", "s12"], ["s21", "s22"]], unknown)
    blocks = tuple(replace(block, s=np.where(is_unknown, 0, block.s)) for block in data.sparams)
    notes = [f"{name.upper()} was not measured: it is taken as zero, as if {_ASSUMED[name]}." for name in unknown]
    return replace(data, sparams=blocks).noting(*notes)
