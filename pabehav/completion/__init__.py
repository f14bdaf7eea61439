"""What the data lacks and a model needs, filled in with a note for every assumption."""

from collections.abc import Iterator

import numpy as np

from pabehav.axes import BIAS
from pabehav.completion import stated
from pabehav.completion.conditions import with_bias_everywhere
from pabehav.completion.datasheet import POWERS, with_comparison, with_datasheet_sweep
from pabehav.completion.load_pull import with_50_ohm_sweep
from pabehav.completion.noise_figure import with_datasheet_noise, with_one_noise_figure
from pabehav.completion.small_signal import with_small_signal
from pabehav.completion.supply import StatedSupply, with_supply
from pabehav.dataset import Dataset, Datasheet, PowerSweep, SParameters
from pabehav.errors import InputError
from pabehav.metrics import KELVIN_AT_0C
from pabehav.units import format_span

__all__ = ["StatedSupply", "complete"]


def complete(data: Dataset, noise_figure_db: float | None = None, supply: StatedSupply | None = None) -> Dataset:
    """The data with S-parameters that have phase, and with any datasheet numbers turned into a sweep and noise."""
    _check(data)
    data = with_small_signal(with_50_ohm_sweep(with_bias_everywhere(data)))
    if data.datasheet is not None:
        data = _with_datasheet(data, data.datasheet)
    if noise_figure_db is not None:
        data = with_one_noise_figure(data, noise_figure_db)
    data = with_supply(data, supply or StatedSupply()).noting(*_bias_notes(data))
    if len(data.temps_c) == 1:
        data = data.noting(f"All the data is at {data.temps_c[0]:g} C, so the model does not change with temperature.")
    low_hz, high_hz = data.freq_range_hz
    return (
        data.noting("All the data is at one frequency, and the model holds only there.") if low_hz == high_hz else data
    )


def _bias_notes(data: Dataset) -> Iterator[str]:
    if data.bias is None or (biases := data.conditions.get(BIAS.name)) is None:
        return
    if len(biases) == 2:
        yield "Two biases give a straight line between them, whose error cannot be told. A third would show it."
    if data.sweep is not None and data.sweep.from_datasheet:
        assert data.datasheet
        own = stated.rows_stating(data.datasheet, POWERS).columns.get(BIAS.name, np.empty(0))
        if len(own := np.unique(own[np.isfinite(own)])) < 2:
            yield "The datasheet's powers are taken to hold at every bias."
        else:
            yield f"The datasheet's powers are held beyond {data.bias.name} {format_span(own)} {data.bias.unit}."
    elif data.sweep is not None and np.ptp(data.sweep.bias) < np.ptp(biases):
        yield (
            f"Power was swept only at {data.bias.name} {format_span(data.sweep.bias)} {data.bias.unit}. Beyond that, "
            "the bias changes the gain, but P1dB and Psat are held, which a real amplifier's are not."
        )


def _check(data: Dataset) -> None:
    """A Dataset may be empty or have gaps, as a simulator's has, but no model can be made of such a one."""
    sweeps = [sweep for sweep in (data.sweep, data.load_pull) if sweep]
    parts: list[SParameters | PowerSweep] = [*data.sparams, *sweeps]
    if not parts or not all(len(part.freq_hz) for part in parts):
        raise InputError("The Dataset, or a part of it, has no rows. Give it S-parameters or a power sweep.")
    for part in parts:
        if not np.all(np.isfinite(part.temp_c) & (part.temp_c >= -KELVIN_AT_0C)):
            raise InputError(f"A temperature of a {type(part).__name__} is unknown or impossible. Give it in Celsius.")
    for sweep in sweeps:
        if not np.isfinite([sweep.freq_hz, sweep.pin_dbm, sweep.pout_dbm]).all():
            raise InputError(
                f"A frequency, Pin or Pout of the {type(sweep).__name__} is not a number. Leave that row out."
            )
    if data.load_pull and not np.all(abs(data.load_pull.load) < 1):
        raise InputError(
            "A load of the LoadPull is not a reflection under 1, so it takes no power. Leave that row out."
        )


def _with_datasheet(data: Dataset, sheet: Datasheet) -> Dataset:
    if not stated.states(sheet, *stated.TITLES):
        raise InputError("The table of datasheet numbers is empty. Fill in P1dB, Psat, OIP3 or NF, or leave it out.")
    if data.sweep is not None:
        data = with_comparison(data, data.sweep, sheet)
    elif stated.states(sheet, *POWERS):
        data = with_datasheet_sweep(stated.at_stated_temperatures(data, sheet), sheet)
    return with_datasheet_noise(data, sheet)
