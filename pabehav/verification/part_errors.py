"""How far each part's true S-parameters can lie from those that stand for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from pabehav import metrics
from pabehav.axes import BIAS
from pabehav.dataset import S_INDEX, Array, NoiseParameters, SParameters
from pabehav.interpolation import interpolate
from pabehav.verification.between import (
    DB_PER_BIAS,
    DB_PER_C,
    LEAST_ERROR_DB,
    MeasuredTrace,
    between_biases,
    between_temperatures,
    beyond,
    known_trace,
    relative_distance,
)
from pabehav.verification.currents import quiescent_case_span_c
from pabehav.verification.parts import Export, Part, bias_of, is_nearest, nearest_blocks

NEPER_PER_DB = np.log(10) / 20
UNMEASURED = 1 / 3  # a reflection that was not measured may be that of 2:1, and S12 S21 as large
UNMEASURED_PER_C = 0.005  # past the temperatures of an S-parameter, where it is held: 0.04 dB of gain
UNMEASURED_PER_BIAS = 1.0  # likewise past its biases, for a change as large as the bias itself
ANY_PHASE = 2.0  # the chord of half a turn


@dataclass(frozen=True, eq=False)
class ErrorBounds:
    """Each (temperatures, frequencies, 2, 2)."""

    size: Array  # in any direction
    turn: Array  # of the phase alone, as the chord of the angle


def circuit_errors(export: Export, s: Array, temps_c: Array, freq_hz: Array) -> ErrorBounds:
    """Of the simulated `s`: its worst distance from the data at any measured temperature, or from the model between
    the data's points, plus what the data leaves open between its temperatures."""
    around = [_around(block, freq_hz) for block in nearest_blocks(export, export.sparams)]
    data_hz = np.unique(np.concatenate([freq_hz, *(block.freq_hz for block in around)]))
    simulated: dict[SParameters, Array] = {}
    for bias in {block.conditions.get(BIAS.name) for block in around}:
        own = [block for block in around if block.conditions.get(BIAS.name) == bias]
        found = replace(export, bias=bias).s_at_case(np.array([block.temp_c for block in own]), data_hz)
        simulated.update(zip(own, found, strict=True))
    worst = np.array(_distance(s, export.modelled_s(temps_c[:, None], freq_hz)))
    for block, circuit in simulated.items():
        size, turn = _distance(circuit[np.searchsorted(data_hz, block.freq_hz)], block.s)
        turn = turn if block.has_phase else np.full(turn.shape, ANY_PHASE)
        on_grid = np.array([interpolate([block.freq_hz], each, [freq_hz]) for each in (size, turn)])
        worst = np.maximum(worst, on_grid[:, None])
    worst[0, ..., 1, 0] = np.maximum(worst[0, ..., 1, 0], LEAST_ERROR_DB * NEPER_PER_DB)
    of_data = data_errors(export, s, temps_c, freq_hz, straight=False)
    return ErrorBounds(worst[0] * scale(s) + of_data.size, np.minimum(worst[1] + of_data.turn, ANY_PHASE))


def data_errors(part: Part, s: Array, temps_c: Array, freq_hz: Array, straight: bool = True) -> ErrorBounds:
    """What the data leaves open: between its temperatures and biases, past them, and where it lacks an S-parameter."""
    own_c, units = part.case_c(temps_c), scale(s)
    size, turn = np.zeros((2, *s.shape))
    relative_gain_error = -np.expm1(-gain_between_db(part, own_c, freq_hz, straight) * NEPER_PER_DB)
    for name, index in S_INDEX.items():
        at = (..., *index)
        blocks = part.gain_sparams if name == "s21" else part.sparams
        traces = traces_of(blocks, [b.s[at] if b.has_phase else abs(b.s[at]) for b in blocks])
        if not traces:
            size[at] = UNMEASURED * units[at]
            continue
        if name == "s21":  # gain drifts in dB, and its phase apart from that
            size[at] = relative_gain_error * abs(s[at])
            phased = [b for b in part.sparams if b.has_phase]
            turns = traces_of(phased, [np.exp(1j * np.angle(b.s[at])) for b in phased])
            turn[at] = between_conditions(part, turns, own_c, freq_hz, NEPER_PER_DB, straight)
        else:  # a bias that drifts bends the others with the gain
            own = between_conditions(part, traces, own_c, freq_hz, NEPER_PER_DB * abs(s[at]), straight)
            size[at] = np.hypot(own, relative_gain_error * abs(s[at])) if isinstance(part, Export) else own
        if isinstance(part, Export):
            past_c = beyond(np.array([trace.temp_c for trace in traces]), own_c)
            past_bias = relative_distance(np.array([trace.bias for trace in traces]), part.bias)
            size[at] += (UNMEASURED_PER_C * past_c[:, None] + UNMEASURED_PER_BIAS * past_bias) * units[at]
    if isinstance(part, Export) and not part.data.sparams:  # its gain into 50 ohm may come from other loads
        size[..., 1, 0] += UNMEASURED * part.source.unswept_mag * units[..., 1, 0]
    if isinstance(part, Export) and part.sink_c_per_w:  # an unsure current leaves the case's temperature unsure
        modelled = part.modelled_s(temps_c[:, None], freq_hz)
        extremes = part.model.s(freq_hz, quiescent_case_span_c(part, temps_c)[..., None], bias=part.bias)
        moved, turned = (each.max(axis=0) for each in _distance(extremes, modelled))
        size, turn = size + moved * units, turn + turned
    return ErrorBounds(size, turn)


def gain_between_db(part: Part, case_c: Array, freq_hz: Array, straight: bool = False) -> Array:
    traces = traces_of(part.gain_sparams, [metrics.db(block.s[:, 1, 0]) for block in part.gain_sparams])
    return between_conditions(part, traces, case_c, freq_hz, 1.0, straight)


def traces_of(blocks: Sequence[SParameters | NoiseParameters], values: Sequence[Array]) -> list[MeasuredTrace]:
    pairs = zip(blocks, values, strict=True)
    return [trace for block, own in pairs for trace in known_trace(block.temp_c, block.freq_hz, own, bias_of(block))]


def between_conditions(
    part: Part, traces: Sequence[MeasuredTrace], case_c: Array, freq_hz: Array, per_db: Array | float, straight: bool
) -> Array:
    """Between the temperatures, at the nearest bias, plus between the biases. `per_db` is 1 dB in the traces' unit."""
    near = is_nearest(part, np.array([trace.temp_c for trace in traces]), np.array([trace.bias for trace in traces]))
    over_temperature = between_temperatures(list(compress(traces, near)), case_c, freq_hz, DB_PER_C * per_db, straight)
    return over_temperature + between_biases(traces, part.bias, case_c, freq_hz, DB_PER_BIAS * float(np.mean(per_db)))


def scale(s: Array) -> Array:
    """An error of S21 is relative, and one of S12 counts as loop gain, so that both carry over to another gain."""
    units = np.ones(s.shape)
    units[..., 1, 0] = np.maximum(abs(s[..., 1, 0]), 1e-20)
    units[..., 0, 1] = 1 / np.maximum(units[..., 1, 0], 1)
    return units


def _distance(s: Array, reference: Array) -> tuple[Array, Array]:
    """In magnitude, in the units of `scale`, and in phase. Zero where nothing was measured."""
    chord = abs(np.exp(1j * np.angle(s)) - np.exp(1j * np.angle(reference)))
    return np.nan_to_num(abs(abs(s) - abs(reference)) / scale(s)), np.nan_to_num(chord)


def _around(block: SParameters, freq_hz: Array) -> SParameters:
    first, last = np.searchsorted(block.freq_hz, [freq_hz[0], freq_hz[-1]])
    return block.take(slice(max(first - 1, 0), last + 1))
