"""Where to sample a model to fit a circuit to it."""

import numpy as np

from pabehav import bands
from pabehav.axes import Conditions
from pabehav.dataset import Array
from pabehav.interpolation import thinned
from pabehav.surrogates import Model

MOST_POINTS = 1200
LEAST_POINTS = 100
SINGLE_FREQUENCY_SPAN = 0.02  # a model of one frequency is held this far to each side, so that modulation passes


def each_point(conditions: Conditions) -> list[dict[str, float]]:
    """Columns of conditions, as one set of them for each row."""
    rows = np.column_stack(np.broadcast_arrays(*conditions.values())).tolist()
    return [dict(zip(conditions, row, strict=True)) for row in rows]


def widened(band_hz: tuple[float, float]) -> tuple[float, float]:
    low_hz, high_hz = band_hz
    return (
        band_hz if low_hz < high_hz else (low_hz * (1 - SINGLE_FREQUENCY_SPAN), high_hz * (1 + SINGLE_FREQUENCY_SPAN))
    )


def circuit_bands(model: Model) -> list[tuple[float, float]]:
    return [widened(band_hz) for band_hz in model.bands_hz]


def overlap(band_hz: tuple[float, float], range_hz: tuple[float, float]) -> tuple[float, float]:
    """The part of a range that is in the band, or its nearest end; never down to 0 Hz."""
    low_hz, high_hz = np.clip(band_hz, *range_hz)
    return float(max(low_hz, 1e-4 * high_hz)), float(high_hz)


def filled(freq_hz: Array, count: int) -> Array:
    """The frequencies, with each gap divided evenly until there are at least `count`."""
    parts = -(-(count - 1) // (len(freq_hz) - 1))
    return np.interp(np.arange((len(freq_hz) - 1) * parts + 1) / parts, np.arange(len(freq_hz)), freq_hz)


def small_signal_grid(model: Model) -> tuple[Array, Array]:
    """Frequencies, and which of them were measured. Between those the model only interpolates, and not causally."""
    data, bands_hz = model.data, circuit_bands(model)
    grids = [block.freq_hz for block in data.sparams] or ([] if data.sweep is None else [data.sweep.freq_hz])
    measured_hz = np.unique(np.concatenate(grids))
    in_band = bands.in_band(measured_hz, bands_hz)
    in_band_hz = thinned(measured_hz[in_band], MOST_POINTS, favour_low=True)
    by_band_hz = [np.union1d(in_band_hz[bands.in_band(in_band_hz, band_hz)], band_hz) for band_hz in bands_hz]
    rest_hz = np.union1d(thinned(measured_hz[~in_band], MOST_POINTS // 3, favour_low=True), model.freq_range_hz)
    whole_hz = filled(np.unique(np.concatenate([rest_hz, *by_band_hz])), LEAST_POINTS)
    least_points = max(LEAST_POINTS // len(bands_hz), 2)
    freq_hz = np.unique(np.concatenate([whole_hz, *(filled(own_hz, least_points) for own_hz in by_band_hz)]))
    return freq_hz, np.isin(freq_hz, measured_hz)
