"""The design's noise figure from a 50 ohm source."""

from collections.abc import Sequence

import numpy as np

from pabehav import metrics
from pabehav.dataset import Array, NoiseParameters
from pabehav.simulators import Noise, measure
from pabehav.verification.design import Design
from pabehav.verification.linear import Response, cascade
from pabehav.verification.parts import Export
from pabehav.verification.results import Sweep
from pabehav.verification.spec import Limit

THROUGH = np.array([[0, 1], [1, 0]])


def noise_sweep(design: Design, limit: Limit, response: Response) -> Sweep:
    temps_c, freq_hz = response.temps_c, response.freq_hz
    compared = [_compared(export, limit) for export in design.exports if export.model.has_noise]
    error_db = sum(error for _, error in compared)
    if design.netlist:
        figure_db = _figure_db(measure(design.netlist, Noise(freq_hz, temps_c)).noise, np.zeros(temps_c.size))
    else:
        figure_db = _friis_db(design, response)
    measured = compared[0][0] if design.alone and compared else np.empty(0)
    return Sweep(temps_c, freq_hz, figure_db, figure_db, np.full(figure_db.shape, error_db), measured)


def _friis_db(design: Design, response: Response) -> Array:
    """Each part's noise from the impedance that it really sees. One without noise data has the noise of its loss."""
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


def _figure_db(noise: Sequence[NoiseParameters], sources: Array) -> Array:
    return np.array([metrics.noise_figure_db(*pair) for pair in zip(noise, sources, strict=True)])


def _compared(export: Export, limit: Limit) -> tuple[Array, float]:
    """The measured figures among the conditions, and the circuit's worst distance from the data around them."""
    measured, error_db = [np.empty(0)], 0.0
    for block in export.data.noise:
        first, last = np.searchsorted(block.freq_hz, limit.freq_hz.span)
        near = block.take(slice(max(first - 1, int(block.freq_hz[0] == 0)), last + 1))
        (simulated,) = measure(export.circuit, Noise(near.freq_hz, block.temp_c)).noise
        figure_db = metrics.noise_figure_db(near)
        error_db = max(error_db, float(np.max(abs(metrics.noise_figure_db(simulated) - figure_db))))
        if limit.temp_c.holds(np.array(block.temp_c - export.trise_c)):
            measured.append(figure_db[limit.freq_hz.holds(near.freq_hz)])
    return np.concatenate(measured), error_db
