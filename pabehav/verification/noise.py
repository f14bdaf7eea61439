"""The design's noise figure from a 50 ohm source."""

from collections.abc import Sequence

import numpy as np

from pabehav import metrics
from pabehav.dataset import Array, NoiseParameters
from pabehav.simulators import Noise, measure
from pabehav.verification.between import DB_PER_C, LEAST_ERROR_DB, MeasuredTrace, between_temperatures
from pabehav.verification.design import Design
from pabehav.verification.known_figures import stated_noise
from pabehav.verification.linear import Response
from pabehav.verification.network import cascade
from pabehav.verification.parts import Export, Part
from pabehav.verification.results import Sweep
from pabehav.verification.spec import Limit

LARGEST_SOURCE = 0.95
THROUGH = np.array([[0, 1], [1, 0]])


def noise_sweep(design: Design, limit: Limit, response: Response) -> Sweep:
    """By Friis's formula for a chain, and simulated for a netlist. The parts' errors add in dB."""
    temps_c, freq_hz = response.temps_c, response.freq_hz
    if design.netlist:
        figure_db = _figure_db(measure(design.netlist, Noise(freq_hz, temps_c)).noise)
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
    temps_c, freq_hz = response.temps_c, response.freq_hz
    if isinstance(part, Export) and part.model.has_noise and not part.data.noise:
        return stated_noise(part).error_db(temps_c, freq_hz) + _from_source_db(part, response, source)
    traces = [MeasuredTrace(block.temp_c, block.freq_hz, metrics.noise_figure_db(block)) for block in part.data.noise]
    between_db = between_temperatures(
        traces, temps_c + part.trise_c, freq_hz, DB_PER_C, straight=not isinstance(part, Export)
    )
    return between_db + (_distance_db(part, limit) if isinstance(part, Export) else 0)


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
    return _figure_db([export.model.noise(response.freq_hz, temp_c + export.trise_c) for temp_c in response.temps_c])


def _friis_db(design: Design, response: Response) -> Array:
    """Each part's noise from the impedance that it really sees. One without noise data has the noise of its loss.

    F = 1 + sum (F_n - 1) / G_n, where G_n is the available gain before part n (H. Friis, Proc. IRE 32, 419, 1944).
    """
    before = np.broadcast_to(THROUGH, response.stages[0].shape)
    factor = np.ones(before.shape[:2])
    for part, stage in zip(design.parts, response.stages, strict=True):
        through = cascade(before, stage)
        if noise := part.noise(response.temps_c, response.freq_hz):
            excess = 10 ** (_figure_db(noise, before[..., 1, 1]) / 10) - 1
        else:
            kelvin = response.temps_c[:, None] + part.trise_c + metrics.KELVIN_AT_0C
            loss = _available_gain(before) / _available_gain(through)
            excess = np.maximum(loss - 1, 0) * kelvin / metrics.NOISE_REFERENCE_K
        factor += excess / _available_gain(before)
        before = through
    return 10 * np.log10(factor)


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
    for block in export.data.noise:
        first, last = np.searchsorted(block.freq_hz, limit.freq_hz.span)
        near = block.take(slice(max(first - 1, int(block.freq_hz[0] == 0)), last + 1))
        (simulated,) = measure(export.circuit, Noise(near.freq_hz, block.temp_c)).noise
        distances_db.append(np.max(abs(metrics.noise_figure_db(simulated) - metrics.noise_figure_db(near))))
    return float(max(distances_db))


def _measured(export: Export, limit: Limit) -> Array:
    if not export.data.noise:
        return stated_noise(export).within(limit) if export.model.has_noise else np.empty(0)
    blocks = [block for block in export.data.noise if limit.temp_c.holds(np.array(block.temp_c - export.trise_c))]
    return np.concatenate([[], *(metrics.noise_figure_db(b)[limit.freq_hz.holds(b.freq_hz)] for b in blocks)])
