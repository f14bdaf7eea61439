"""The design's noise figure from a 50 ohm source."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pabehav import metrics
from pabehav.axes import BIAS
from pabehav.dataset import Array, NoiseParameters
from pabehav.simulators import Noise, measure
from pabehav.verification.between import LEAST_ERROR_DB
from pabehav.verification.currents import quiescent_case_span_c
from pabehav.verification.design import Design
from pabehav.verification.known_figures import stated_noise
from pabehav.verification.linear import Response
from pabehav.verification.network import cascade
from pabehav.verification.part_errors import between_conditions, traces_of
from pabehav.verification.parts import Export, Part, measured_blocks, nearest_blocks
from pabehav.verification.results import Sweep
from pabehav.verification.spec import Limit

LARGEST_SOURCE = 0.95
THROUGH = np.array([[0, 1], [1, 0]])


def noise_sweep(design: Design, limit: Limit, response: Response) -> Sweep:
    """By Friis's formula for a chain, and simulated for a netlist. The parts' errors add in dB."""
    temps_c, freq_hz = response.temps_c, response.freq_hz
    if design.netlist:
        figure_db = design.over_temperature(
            lambda own, at_c: _figure_db(measure(own, Noise(freq_hz, at_c)).noise), temps_c
        )
    else:
        figure_db = _friis_db(design, response)
    error_db = np.full(figure_db.shape, LEAST_ERROR_DB)
    for index, part in enumerate(design.parts):
        error_db += _part_error_db(part, limit, response, abs(response.sources[..., index]))
    if not design.alone:
        error_db += _from_gains_db(design, response, figure_db)
    measured = _measured(design.alone, limit) if design.alone else np.empty(0)
    return Sweep(temps_c, freq_hz, figure_db, figure_db, error_db, measured)


def _part_error_db(part: Part, limit: Limit, response: Response, source: Array) -> Array | float:
    case_c, freq_hz = part.case_c(response.temps_c), response.freq_hz
    traces = traces_of(part.data.noise, [metrics.noise_figure_db(block) for block in part.data.noise])
    error_db = between_conditions(part, traces, case_c, freq_hz, 1.0, straight=not isinstance(part, Export))
    if not isinstance(part, Export) or not part.model.has_noise:
        return error_db
    if part.sink_c_per_w:  # an unsure current leaves the case's temperature unsure
        extremes_db = [_at_case_db(part, each_c, freq_hz) for each_c in quiescent_case_span_c(part, response.temps_c)]
        error_db += abs(extremes_db - _modelled_db(part, response)).max(axis=0)
    if not part.data.noise:
        return error_db + stated_noise(part).error_db(case_c, freq_hz) + _from_source_db(part, response, source)
    return error_db + _distance_db(part, limit)


def _from_source_db(export: Export, response: Response, source: Array) -> Array:
    """One stated figure does not tell the best source. The noise that a part adds goes as |v + Z i|^2 / Re Z, so a
    source of reflection G can raise it by its VSWR, where the circuit raises it by (1 + G^2) / (1 - G^2)."""
    source = np.minimum(source, LARGEST_SOURCE)
    added = 10 ** (_modelled_db(export, response) / 10) - 1
    worst, assumed = (1 + source) / (1 - source), (1 + source**2) / (1 - source**2)
    return 10 * np.log10((1 + added * worst) / (1 + added * assumed))


def _from_gains_db(design: Design, response: Response, figure_db: Array) -> Array:
    """The noise beyond that of the quietest export comes through gains, and so shares their error."""
    gain_error_db = response.gain_error_db
    if response.simulated is not None:
        gain_error_db = gain_error_db + abs(metrics.db(response.simulated[..., 1, 0] / response.s[..., 1, 0]))
    own_db = [_modelled_db(export, response) for export in design.exports if export.model.has_noise]
    later_fraction = 1 - 10 ** ((np.min([figure_db, *own_db], axis=0) - figure_db) / 10) if own_db else 1.0
    return 10 * np.log10(1 + later_fraction * (10 ** (gain_error_db / 10) - 1))


def _modelled_db(export: Export, response: Response) -> Array:
    return _at_case_db(export, export.case_c(response.temps_c), response.freq_hz)


def _at_case_db(export: Export, case_c: Array, freq_hz: Array) -> Array:
    return _figure_db([export.model.noise(freq_hz, temp_c, **export.at_bias) for temp_c in case_c])


def _friis_db(design: Design, response: Response) -> Array:
    return 10 * np.log10(1 + np.sum(friis_terms(design, response)[1], axis=0))


def friis_terms(design: Design, response: Response) -> tuple[list[Array], list[Array]]:
    """Each part's F_n - 1 from the impedance that it really sees, and that over G_n. One without noise data has the
    noise of its loss.

    F = 1 + sum (F_n - 1) / G_n, where G_n is the available gain before part n (H. Friis, Proc. IRE 32, 419, 1944).
    """
    before = np.broadcast_to(THROUGH, response.stages[0].shape)
    own, referred = [], []
    for part, stage in zip(design.parts, response.stages, strict=True):
        through = cascade(before, stage)
        if noise := part.noise(response.temps_c, response.freq_hz):
            excess = 10 ** (_figure_db(noise, before[..., 1, 1]) / 10) - 1
        else:
            kelvin = part.case_c(response.temps_c)[:, None] + metrics.KELVIN_AT_0C
            loss = _available_gain(before) / _available_gain(through)
            excess = np.maximum(loss - 1, 0) * kelvin / metrics.NOISE_REFERENCE_K
        own.append(excess)
        referred.append(excess / _available_gain(before))
        before = through
    return own, referred


def _available_gain(s: Array) -> Array:
    return np.maximum(abs(s[..., 1, 0]) ** 2, 1e-30) / np.maximum(1 - abs(s[..., 1, 1]) ** 2, 1e-9)


def _figure_db(noise: Sequence[NoiseParameters], sources: Array | None = None) -> Array:
    """(temperatures, frequencies), from 50 ohm unless the sources' reflections are given."""
    return np.array(
        [metrics.noise_figure_db(block, 0 if sources is None else sources[row]) for row, block in enumerate(noise)]
    )


def _distance_db(export: Export, limit: Limit) -> float:
    """The circuit's worst distance from the measured noise figure around the conditions."""
    distances_db = [0.0]
    for block in nearest_blocks(export, export.data.noise):
        first, last = np.searchsorted(block.freq_hz, limit.freq_hz.span)
        near = block.take(slice(max(first - 1, int(block.freq_hz[0] == 0)), last + 1))
        circuit = replace(export, bias=block.conditions.get(BIAS.name)).two_port()
        (simulated,) = measure(circuit, Noise(near.freq_hz, block.temp_c)).noise
        distances_db.append(np.max(abs(metrics.noise_figure_db(simulated) - metrics.noise_figure_db(near))))
    return float(max(distances_db))


def _measured(export: Export, limit: Limit) -> Array:
    if not export.data.noise:
        return stated_noise(export).within(limit) if export.model.has_noise else np.empty(0)
    blocks = measured_blocks(export, export.data.noise, limit.temp_c)
    return np.concatenate([[], *(metrics.noise_figure_db(b)[limit.freq_hz.holds(b.freq_hz)] for b in blocks)])
