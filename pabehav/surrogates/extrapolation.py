"""Where a model's answer rests on more than its data. The command prints these notes, and Python warns of them."""

import warnings
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from pabehav.axes import Axis
from pabehav.bands import ROUNDING
from pabehav.errors import ExtrapolationWarning
from pabehav.units import format_band, format_span

if TYPE_CHECKING:
    from pabehav.surrogates.model import Model


def notes(
    model: "Model",
    freq_hz: ArrayLike,
    temp_c: ArrayLike,
    *,
    is_driven: bool,
    bias: ArrayLike | None = None,
    load: ArrayLike | None = None,
) -> Iterator[str]:
    """`load` broadcasts against `freq_hz`."""
    if _leaves(model.temp_axis, temp_c):
        yield "temperatures outside the measured {:g} to {:g} C are extrapolated.".format(*model.temp_range_c)
    if bias is not None and model.bias_axis and model.data.bias and _leaves(model.bias_axis, bias):
        span = format_span(model.bias_axis.range)
        yield f"biases outside the measured {span} {model.data.bias.unit} are extrapolated."
    if not is_driven:
        return
    if (swept_hz := model.sweep_range_hz) is None:
        yield "the model is linear only, so it does not compress."
        return
    freq_hz = np.asarray(freq_hz)
    if ((freq_hz < swept_hz[0] * (1 - ROUNDING)) | (freq_hz > swept_hz[1] * (1 + ROUNDING))).any():
        yield f"compression outside the swept {format_band(swept_hz)} is extrapolated."
    if load is None:
        return
    if not model.has_loads:
        if np.any(load):
            yield "the model has no load-pull data, so compression into a load is extrapolated from that into 50 ohm."
    elif not model.is_pulled(load, freq_hz).all():
        yield "loads outside the pulled region are extrapolated."
    elif np.any(load) and (pull := model.data.load_pull):
        asked = {"temp_c": temp_c, "bias": model.bias_axis.default if bias is None and model.bias_axis else bias}
        wanted = ((np.asarray(asked[name]), own) for name, own in pull.conditions.items())
        if any(((values < own.min()) | (values > own.max())).any() for values, own in wanted):
            yield "loads were not pulled at that temperature or bias, so what they do there is assumed."


def warn(found: Iterable[str]) -> None:
    """For a method of the model to call: the warning names the line that called that."""
    for note in found:
        warnings.warn(as_sentence(note), ExtrapolationWarning, stacklevel=3)


def as_sentence(note: str) -> str:
    return note[0].upper() + note[1:]


def _leaves(axis: Axis, values: ArrayLike) -> bool:
    values = np.asarray(values, dtype=float)
    return values.size > 0 and not axis.covers(values.min(), values.max())
