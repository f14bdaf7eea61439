"""Noise parameters from a noise figure alone."""

from dataclasses import replace

import numpy as np

from pabehav.completion import stated
from pabehav.completion.conditions import Place
from pabehav.dataset import Z0_OHM, Array, Dataset, Datasheet, NoiseParameters
from pabehav.errors import InputError
from pabehav.units import format_span

MAX_NF_DB = 60.0
_BEST_SOURCE = "with 50 ohm assumed to be the best source"


def with_one_noise_figure(data: Dataset, nf_db: float) -> Dataset:
    if data.noise:
        raise InputError("--noise-figure is for data without noise figures, and this data has them. Leave it out.")
    if not 0 <= nf_db <= MAX_NF_DB:
        raise InputError(f"--noise-figure {nf_db:g} cannot be right. Give it in dB, from 0 to {MAX_NF_DB:g}.")
    noise = [_noise(block.conditions, block.freq_hz, np.full(len(block.freq_hz), nf_db)) for block in data.sparams]
    return replace(data, noise=tuple(noise)).noting(
        f"The noise figure is the stated {nf_db:g} dB at every frequency and temperature, {_BEST_SOURCE}."
    )


def with_datasheet_noise(data: Dataset, sheet: Datasheet) -> Dataset:
    """With the table's noise figure, unless the data has noise parameters."""
    sheet = stated.rows_stating(sheet, ["nf_db"])
    if sheet.nf_db is None or not sheet.nf_db.size:
        return data
    if data.noise:
        return data.noting("The table's noise figure is not used, because the data has noise parameters.")
    if sheet.nf_db.min() < 0 or sheet.nf_db.max() > MAX_NF_DB:
        raise InputError(
            f"A noise figure of {format_span(sheet.nf_db, '.4g')} dB cannot be right. "
            f"Give the table's in dB, from 0 to {MAX_NF_DB:g}."
        )
    data = stated.at_stated_temperatures(data, sheet)
    temps_c = stated.grid_temps_c(data, sheet)
    freq_hz = np.union1d(data.sparams[0].freq_hz, [*stated.stated_freq_hz(data, sheet), *data.freq_range_hz])
    biases = stated.biases(data)
    figures_db = stated.on_grid(sheet, "nf_db", temps_c, freq_hz, biases).clip(min=0)
    noise = [
        _noise({"temp_c": float(temp_c), **bias}, freq_hz, nf_db)
        for temp_c, by_bias in zip(temps_c, figures_db.swapaxes(0, 1), strict=True)
        for bias, nf_db in zip(biases, by_bias, strict=True)
    ]
    return replace(data, noise=tuple(noise)).noting(
        f"The noise figure is the table's, {format_span(figures_db.ravel(), '.4g')} dB, held beyond the "
        f"frequencies and temperatures stated, {_BEST_SOURCE}."
    )


def _noise(place: Place, freq_hz: Array, nf_db: Array) -> NoiseParameters:
    """An uncorrelated noise voltage and current that add equally from 50 ohm: F - 1 = Rn / Z0 + Gn Z0 = 2 Rn / Z0."""
    rn_ohm = Z0_OHM * (10 ** (nf_db / 10) - 1) / 2
    return NoiseParameters.of({**place, "freq_hz": freq_hz, "nfmin_db": nf_db, "gamma_opt": 0j, "rn_ohm": rn_ohm})
