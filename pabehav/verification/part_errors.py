"""How far each part's true S-parameters can lie from those that stand for it."""

from dataclasses import dataclass

import numpy as np

from pabehav import metrics
from pabehav.dataset import S_INDEX, Array, SParameters
from pabehav.interpolation import interpolate
from pabehav.verification.between import DB_PER_C, LEAST_ERROR_DB, between_temperatures, beyond, known_trace
from pabehav.verification.parts import Export, Part

NEPER_PER_DB = np.log(10) / 20
UNMEASURED = 1 / 3  # a reflection that was not measured may be that of 2:1, and S12 S21 as large
UNMEASURED_PER_C = 0.005  # past the temperatures of an S-parameter, where it is held: 0.04 dB of gain
ANY_PHASE = 2.0  # the chord of half a turn


@dataclass(frozen=True, eq=False)
class ErrorBounds:
    """Each (temperatures, frequencies, 2, 2)."""

    size: Array  # in any direction
    turn: Array  # of the phase alone, as the chord of the angle


def circuit_errors(export: Export, s: Array, temps_c: Array, freq_hz: Array) -> ErrorBounds:
    """Of the simulated `s`: its worst distance from the data at any measured temperature, or from the model between
    the data's points, plus what the data leaves open between its temperatures."""
    own_c = temps_c + export.trise_c
    around = [_around(block, freq_hz) for block in export.sparams]
    data_hz = np.unique(np.concatenate([freq_hz, *(block.freq_hz for block in around)]))
    simulated = export.s(np.array([block.temp_c for block in around]) - export.trise_c, data_hz)
    worst = np.array(_distance(s, export.model.s(freq_hz, own_c[:, None])))
    for block, circuit in zip(around, simulated, strict=True):
        size, turn = _distance(circuit[np.searchsorted(data_hz, block.freq_hz)], block.s)
        turn = turn if block.has_phase else np.full(turn.shape, ANY_PHASE)
        on_grid = np.array([interpolate([block.freq_hz], each, [freq_hz]) for each in (size, turn)])
        worst = np.maximum(worst, on_grid[:, None])
    worst[0, ..., 1, 0] = np.maximum(worst[0, ..., 1, 0], LEAST_ERROR_DB * NEPER_PER_DB)
    of_data = data_errors(export, s, temps_c, freq_hz, straight=False)
    return ErrorBounds(worst[0] * scale(s) + of_data.size, np.minimum(worst[1] + of_data.turn, ANY_PHASE))


def data_errors(part: Part, s: Array, temps_c: Array, freq_hz: Array, straight: bool = True) -> ErrorBounds:
    """What the data leaves open: between its temperatures, past them, and where it lacks an S-parameter."""
    own_c, units = temps_c + part.trise_c, scale(s)
    size, turn = np.zeros((2, *s.shape))
    relative_gain_error = -np.expm1(-gain_between_db(part, temps_c, freq_hz, straight) * NEPER_PER_DB)
    for name, index in S_INDEX.items():
        at = (..., *index)
        blocks = part.gain_sparams if name == "s21" else part.sparams
        traces = [t for b in blocks for t in known_trace(b.temp_c, b.freq_hz, b.s[at] if b.has_phase else abs(b.s[at]))]
        if not traces:
            size[at] = UNMEASURED * units[at]
            continue
        if name == "s21":  # gain drifts in dB, and its phase apart from that
            size[at] = relative_gain_error * abs(s[at])
            phased = [b for b in part.sparams if b.has_phase]
            turns = [t for b in phased for t in known_trace(b.temp_c, b.freq_hz, np.exp(1j * np.angle(b.s[at])))]
            turn[at] = between_temperatures(turns, own_c, freq_hz, DB_PER_C * NEPER_PER_DB, straight)
        else:  # a bias that drifts bends the others with the gain
            own = between_temperatures(traces, own_c, freq_hz, DB_PER_C * NEPER_PER_DB * abs(s[at]), straight)
            size[at] = np.hypot(own, relative_gain_error * abs(s[at])) if isinstance(part, Export) else own
        if isinstance(part, Export):
            past_c = beyond(np.array([trace.temp_c for trace in traces]), own_c)
            size[at] += UNMEASURED_PER_C * past_c[:, None] * units[at]
    return ErrorBounds(size, turn)


def gain_between_db(part: Part, temps_c: Array, freq_hz: Array, straight: bool = False) -> Array:
    blocks = part.gain_sparams
    traces = [trace for b in blocks for trace in known_trace(b.temp_c, b.freq_hz, metrics.db(b.s[:, 1, 0]))]
    return between_temperatures(traces, temps_c + part.trise_c, freq_hz, DB_PER_C, straight)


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
