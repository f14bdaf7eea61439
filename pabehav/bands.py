"""The pass bands: the frequencies at which accuracy counts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from pabehav.dataset import Array, Dataset
from pabehav.metrics import db

Band = tuple[float, float]  # its lowest and highest frequency
Bands = Sequence[Band]  # ascending

AMPLIFIES_DB = 1.0  # a cable's ripple can pass 0 dB
PASSIVE_BAND_DB = 20.0  # under the peak
STOP_BAND_DB = 30.0  # under the gain at a band's edge
ROUNDING = 1e-9  # of a frequency that was printed and read again


def in_band(freq_hz: ArrayLike, bands_hz: Band | Bands | Array) -> Array:
    """Whether each frequency lies in the band, or in any of several."""
    low_hz, high_hz = np.reshape(bands_hz, (-1, 2)).T
    column_hz = np.asarray(freq_hz)[..., None]
    return np.asarray(((column_hz >= low_hz * (1 - ROUNDING)) & (column_hz <= high_hz * (1 + ROUNDING))).any(axis=-1))


def outer(bands_hz: Bands) -> Band:
    return bands_hz[0][0], bands_hz[-1][1]


def into_band(freq_hz: ArrayLike, bands_hz: Bands) -> Array:
    """Each frequency, or the nearest band edge if it lies outside."""
    low_hz, high_hz = np.transpose(bands_hz)
    column_hz = np.asarray(freq_hz)[..., None]
    clipped_hz = np.clip(column_hz, low_hz, high_hz)
    return np.take_along_axis(clipped_hz, abs(clipped_hz - column_hz).argmin(axis=-1, keepdims=True), axis=-1)[..., 0]


def pass_bands_hz(data: Dataset) -> tuple[Band, ...]:
    """Where the part has gain at any temperature, or a passive one is within 20 dB of its peak, or power was swept.

    Deep stop bands divide the span into stretches, and each gives one band, from its first such frequency to its last.
    A passive part's stretches without its peak are spurious responses, and give none unless power was swept there.
    """
    if not data.sparams:
        return (data.freq_range_hz,)
    freq_hz, rows = np.unique(np.concatenate([block.freq_hz for block in data.sparams]), return_inverse=True)
    gain_db = np.full(len(freq_hz), np.nan)
    np.fmax.at(gain_db, rows, np.concatenate([db(block.s[:, 1, 0]) for block in data.sparams]))
    peak_db = np.nanmax(gain_db)
    amplifies = peak_db > AMPLIFIES_DB
    edge_db = 0.0 if amplifies else peak_db - PASSIVE_BAND_DB
    peaks_hz = freq_hz[gain_db >= min(peak_db, AMPLIFIES_DB)]

    measured = [sweep.freq_hz for sweep in (data.sweep, data.load_pull) if sweep and not sweep.from_datasheet]
    swept_hz = np.unique(np.concatenate([[], *measured]))
    swept_hz = swept_hz[in_band(swept_hz, freq_hz[[0, -1]])]
    stops_hz = np.setdiff1d(freq_hz[gain_db < edge_db - STOP_BAND_DB], swept_hz)
    passing_hz = np.union1d(freq_hz[gain_db > edge_db], swept_hz)
    stretch = np.searchsorted(stops_hz, passing_hz)
    counted = np.searchsorted(stops_hz, np.union1d(peaks_hz, swept_hz))
    members_hz = (passing_hz[stretch == index] for index in np.unique(counted))
    return tuple((float(own_hz[0]), float(own_hz[-1])) for own_hz in members_hz)
