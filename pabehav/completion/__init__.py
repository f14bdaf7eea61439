"""What the data lacks and a model needs, filled in with a note for every assumption."""

from dataclasses import replace

import numpy as np

from pabehav.completion.datasheet import with_datasheet_sweep
from pabehav.completion.small_signal import with_small_signal
from pabehav.dataset import Z0_OHM, Dataset, NoiseParameters
from pabehav.errors import InputError

__all__ = ["complete"]


def complete(data: Dataset, noise_figure_db: float | None = None) -> Dataset:
    """The data with S-parameters that have phase, and with any datasheet numbers turned into a sweep and noise."""
    data = with_small_signal(data)
    if data.datasheet is not None:
        data = with_datasheet_sweep(data, data.datasheet)
    if noise_figure_db is not None:
        data = _with_noise_figure(data, noise_figure_db)
    if len(data.temps_c) == 1:
        data = data.noting(f"All the data is at {data.temps_c[0]:g} C, so the model does not change with temperature.")
    low_hz, high_hz = data.freq_range_hz
    return (
        data.noting("All the data is at one frequency, and the model holds only there.") if low_hz == high_hz else data
    )


def _with_noise_figure(data: Dataset, noise_figure_db: float) -> Dataset:
    if data.noise:
        raise InputError("--noise-figure is for data without noise parameters, and this data has them. Leave it out.")
    if not 0 <= noise_figure_db <= 60:
        raise InputError(f"--noise-figure {noise_figure_db:g} cannot be right. Give it in dB, from 0 to 60.")
    # Uncorrelated noise voltage and current that add equally from 50 ohm.
    rn_ohm = Z0_OHM * (10 ** (noise_figure_db / 10) - 1) / 2
    noise = []
    for block in data.sparams:
        ones = np.ones(len(block.freq_hz))
        noise.append(NoiseParameters(block.temp_c, block.freq_hz, noise_figure_db * ones, 0j * ones, rn_ohm * ones))
    return replace(data, noise=tuple(noise)).noting(
        f"The noise figure is the stated {noise_figure_db:g} dB at every frequency and temperature, "
        "with 50 ohm assumed to be the best source."
    )
