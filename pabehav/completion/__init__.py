"""What the data lacks and a model needs, filled in with a note for every assumption."""

import numpy as np

from pabehav.completion import stated
from pabehav.completion.datasheet import POWERS, with_comparison, with_datasheet_sweep
from pabehav.completion.noise_figure import with_datasheet_noise, with_one_noise_figure
from pabehav.completion.small_signal import with_small_signal
from pabehav.dataset import Dataset, Datasheet, PowerSweep, SParameters
from pabehav.errors import InputError
from pabehav.metrics import KELVIN_AT_0C

__all__ = ["complete"]


def complete(data: Dataset, noise_figure_db: float | None = None) -> Dataset:
    """The data with S-parameters that have phase, and with any datasheet numbers turned into a sweep and noise."""
    _check(data)
    data = with_small_signal(data)
    if data.datasheet is not None:
        data = _with_datasheet(data, data.datasheet)
    if noise_figure_db is not None:
        data = with_one_noise_figure(data, noise_figure_db)
    if len(data.temps_c) == 1:
        data = data.noting(f"All the data is at {data.temps_c[0]:g} C, so the model does not change with temperature.")
    low_hz, high_hz = data.freq_range_hz
    return (
        data.noting("All the data is at one frequency, and the model holds only there.") if low_hz == high_hz else data
    )


def _check(data: Dataset) -> None:
    """A Dataset may be empty or have gaps, as a simulator's has, but no model can be made of such a one."""
    parts: list[SParameters | PowerSweep] = [*data.sparams, *([data.sweep] if data.sweep else [])]
    if not parts or not all(len(part.freq_hz) for part in parts):
        raise InputError("The Dataset, or a part of it, has no rows. Give it S-parameters or a power sweep.")
    for part in parts:
        if not np.all(np.isfinite(part.temp_c) & (part.temp_c >= -KELVIN_AT_0C)):
            raise InputError(f"A temperature of a {type(part).__name__} is unknown or impossible. Give it in Celsius.")
    if data.sweep and not np.isfinite([data.sweep.freq_hz, data.sweep.pin_dbm, data.sweep.pout_dbm]).all():
        raise InputError("A frequency, Pin or Pout of the PowerSweep is not a number. Leave that row out.")


def _with_datasheet(data: Dataset, sheet: Datasheet) -> Dataset:
    if not stated.states(sheet, *stated.TITLES):
        raise InputError("The table of datasheet numbers is empty. Fill in P1dB, Psat, OIP3 or NF, or leave it out.")
    if data.sweep is not None:
        data = with_comparison(data, data.sweep, sheet)
    elif stated.states(sheet, *POWERS):
        data = with_datasheet_sweep(stated.at_stated_temperatures(data, sheet), sheet)
    return with_datasheet_noise(data, sheet)
