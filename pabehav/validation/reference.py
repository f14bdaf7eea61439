"""The data as every export is compared with it, and why any of it is left out."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pabehav import completion
from pabehav.axes import BIAS, Bias
from pabehav.bands import in_band
from pabehav.circuit.columns import Sweep, coordinates, evaluated
from pabehav.completion.supply import STATED_IDQ
from pabehav.dataset import Array, Dataset, LoadPull, PowerSweep, Quiescent, SParameters
from pabehav.errors import InputError
from pabehav.metrics import db, from_db, phase_is_relative
from pabehav.surrogates import Model
from pabehav.units import format_bands
from pabehav.validation.causes import Causes
from pabehav.validation.lookup import model_at


@dataclass(frozen=True)
class Reference:
    model: Model
    data: Dataset  # what the model can answer: S-parameters over its whole span, noise and the sweep in band
    causes: Causes
    notes: tuple[str, ...]
    is_own: bool  # the data that the model was trained on

    @cached_property
    def modelled(self) -> Dataset:
        return model_at(self.model, self.data)

    def in_band(self, block: SParameters) -> Array:
        return in_band(block.freq_hz, self.model.bands_hz)


def prepare(model: Model, given: Dataset | None) -> Reference:
    """The given data, or else the model's own, cut down to what the model can answer, with a note for each cut."""
    whole = given or model.data
    if whole.datasheet and whole.datasheet.nf_db is not None:
        whole = replace(whole, noise=completion.complete(whole).noise)
    notes: list[str] = []
    whole = _on_the_models_axes(whole.delayed(model.port_delay_s), model, notes)
    assumed = completion.complete(whole).sweep if whole.datasheet and not whole.sweep else None
    sparams = [block.take(in_band(block.freq_hz, model.freq_range_hz)) for block in whole.sparams]
    if not model.has_phase and any(block.has_phase for block in whole.sparams):
        notes.append("Phase is not judged, because the model was trained without it.")
    sparams = [replace(block, has_phase=block.has_phase and model.has_phase) for block in sparams]

    noise = []
    if model.noise_range_hz:
        noise = [block.take(in_band(block.freq_hz, model.bands_hz)) for block in whole.noise]
        noise = [block.take(in_band(block.freq_hz, model.noise_range_hz) & (block.freq_hz > 0)) for block in noise]
    elif whole.noise:
        notes.append("The data's noise is not judged, because the model is noiseless.")

    sweep, load_pull = _judged(whole.sweep or assumed, model, notes), _judged(whole.load_pull, model, notes)
    if load_pull and not model.has_loads:
        notes.append("The load-pull is not judged, because the model was trained without any.")

    data = replace(
        whole,
        sparams=tuple(block for block in sparams if len(block.freq_hz)),
        noise=tuple(block for block in noise if len(block.freq_hz)),
        sweep=sweep,
        load_pull=load_pull,
        quiescent=_quiescent(whole, model),
    )
    if not (sweep or load_pull or any(in_band(block.freq_hz, model.bands_hz).any() for block in data.sparams)):
        bands = format_bands(model.bands_hz)
        raise InputError(f"The data has nothing to compare within the export's band, {bands}. {' '.join(notes)}")
    return Reference(model, data, Causes(whole, model.bands_hz), tuple(dict.fromkeys(notes)), is_own=given is None)


def _on_the_models_axes(data: Dataset, model: Model, notes: list[str]) -> Dataset:
    """Data at one bias has no such axis, so it is given the bias that it states."""
    axis, own = model.bias_axis, model.data.bias
    if data.bias and (own is None or data.bias.unit != own.unit):
        has = f"is over {own.name} in {own.unit}" if own else "has one bias"
        raise InputError(
            f"The data is at several of {data.bias.name} in {data.bias.unit}, and the model {has}. "
            "Pick the data to compare with by --where."
        )
    if axis is None or own is None:
        return data
    bias = _stated_bias(data, own) if data.bias is None else None
    if data.bias is None:
        origin = "as it states" if bias is not None else "the model's default, since it states no bias"
        notes.append(f"The data is compared at {own.label(axis.default if bias is None else bias)}, {origin}.")
    given = {BIAS.name: axis.default if bias is None else bias}
    blocks: dict[str, Any] = {
        part: [replace(each, other_conditions=given | dict(each.other_conditions)) for each in getattr(data, part)]
        for part in ("sparams", "noise")
    }
    tables: dict[str, Any] = {
        part: replace(table, columns=given | table.columns)
        for part in ("sweep", "load_pull", "quiescent")
        if (table := getattr(data, part))
    }
    return replace(data, **blocks, **tables, bias=own)


def _stated_bias(data: Dataset, bias: Bias) -> float | None:
    """One value in the bias's unit: in the files' names, or else that of the supply."""
    number = re.compile(rf"(?<![\d.])(\d+(?:[.p]\d+)?) ?{re.escape(bias.unit)}(?![a-z])", re.IGNORECASE)
    named = {float(text.lower().replace("p", ".")) for each in data.sources for text in number.findall(each.name)}
    tables = [table for table in (data.sweep, data.load_pull, data.quiescent) if table and table.vdd_v is not None]
    supplies_v = np.concatenate([[], *(table.vdd_v[np.isfinite(table.vdd_v)] for table in tables)])
    if bias.is_supply and supplies_v.size:
        return float(np.median(supplies_v))
    return named.pop() if len(named) == 1 else None


def _judged(sweep: Sweep | None, model: Model, notes: list[str]) -> Sweep | None:
    """Its rows in band, and the columns that the model was trained on."""
    if sweep is None:
        return None
    title = "load-pull" if isinstance(sweep, LoadPull) else "power sweep"
    if model.linear_only:
        notes.append(f"The {title} is not judged, because the model is linear only.")
        return None
    trained = {name for table in (model.data.sweep, model.data.load_pull) if table for name in table.columns}
    answered = {  # by column: whether the model has it, and its name in a note
        "phase_deg": (model.has_am_pm, "Phase under drive"),
        "s11_db": ("s11_db" in trained, "S11 under drive"),
        "s11_deg": ("s11_deg" in trained and model.has_phase, ""),
        "idd_a": (model.has_current, "The current"),
        "h2_dbc": (2 in model.harmonics, "The second harmonic"),
        "h3_dbc": (3 in model.harmonics, "The third harmonic"),
    }
    for column, (is_answered, name) in answered.items():
        if column in sweep.columns and not is_answered:
            sweep = sweep.with_columns(**{column: None})
            if name and not sweep.from_datasheet:
                notes.append(f"{name} is not judged: the model was trained without it.")
    inside = in_band(sweep.freq_hz, model.bands_hz)
    if not sweep.from_datasheet and not inside.all():
        notes.append(f"{np.sum(~inside)} points of the {title} lie outside the band, and are not judged.")
    return _started_on_the_model(sweep.take(inside), model) if inside.any() else None


def _started_on_the_model(sweep: Sweep, model: Model) -> Sweep:
    """A sweep is seldom on the S-parameters' reference planes, so its phase and S11 are moved to start on the model.

    Only a sweep that gave the model its small-signal values is left as it is. All the loads at one frequency move
    together, so that what a load changes is still judged.
    """
    if sweep.phase_deg is None and sweep.s11_db is None:
        return sweep
    modelled = evaluated(model.evaluate, type(sweep), coordinates(sweep))
    curves, is_the_source = sweep.curve_rows(), not model.data.sparams
    together = PowerSweep(columns=sweep.columns).curve_rows()
    is_start = np.zeros(len(sweep.pin_dbm), bool)
    is_start[np.concatenate([rows[: 1 + len(rows) // 8] for rows in curves])] = True

    def at_start(values: Array, groups: list[Array]) -> Array:
        """For each row, the mean over the start of its group."""
        means = np.empty_like(values)
        for rows in groups:
            start = values[rows[is_start[rows] & np.isfinite(values[rows])]]
            means[rows] = start.sum() / max(len(start), 1)
        return means

    if sweep.phase_deg is not None:
        undelayed = sweep.with_columns(phase_deg=sweep.phase_deg + 360 * sum(model.port_delay_s) * sweep.freq_hz)
        is_relative = phase_is_relative(undelayed)
        if is_relative or not (model.has_phase and is_the_source):
            turns = at_start(from_db(0, modelled.phase_deg - sweep.phase_deg), curves if is_relative else together)
            sweep = sweep.with_columns(phase_deg=sweep.phase_deg + np.angle(turns, deg=True))
    if sweep.s11_db is not None and not is_the_source:
        has_angle = sweep.s11_deg is not None
        own, wanted = (from_db(each.s11_db, each.s11_deg if has_angle else 0) for each in (sweep, modelled))
        own = own + at_start(wanted - own, together)
        sweep = sweep.with_columns(s11_db=db(own), s11_deg=np.angle(own, deg=True) if has_angle else None)
    return sweep


def _quiescent(data: Dataset, model: Model) -> Quiescent | None:
    """The headers' currents, unless a sweep's current or the user's own took their place."""
    is_swept = any(table and table.idd_a is not None for table in (model.data.sweep, model.data.load_pull))
    is_stated = any(note.startswith(STATED_IDQ) for note in model.notes)
    if data.quiescent is None or not model.has_current or is_swept or is_stated:
        return None
    known = np.isfinite(data.quiescent.idd_a) & np.isfinite(data.quiescent.temp_c)
    return data.quiescent.take(known) if known.any() else None
