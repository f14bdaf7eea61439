"""The data as every export is compared with it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pabehav import completion
from pabehav.bands import in_band
from pabehav.dataset import Array, Dataset, PowerSweep, SParameters
from pabehav.errors import InputError
from pabehav.metrics import phase_is_relative
from pabehav.surrogates import Model
from pabehav.units import format_bands
from pabehav.validation.floors import Floors
from pabehav.validation.sampling import model_at, model_sweep


@dataclass(frozen=True)
class Reference:
    model: Model
    data: Dataset  # what the model can answer: S-parameters over its whole span, noise and the sweep in band
    floors: Floors
    notes: tuple[str, ...]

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
    whole = whole.delayed(model.port_delay_s)
    notes = []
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

    sweep = whole.sweep or (completion.complete(whole).sweep if whole.datasheet else None)
    if sweep and model.linear_only:
        sweep = None
        notes.append("The power sweep is not judged, because the model is linear only.")
    elif sweep and sweep.phase_deg is not None and not model.has_am_pm:
        sweep = sweep.with_columns(phase_deg=None)
        notes += [] if sweep.from_datasheet else ["Phase under drive is not judged: the model was trained without it."]
    if sweep and not sweep.from_datasheet and (outside := np.sum(~in_band(sweep.freq_hz, model.bands_hz))):
        notes.append(f"{outside} points of the power sweep lie outside the band, and are not judged.")
    sweep = sweep and sweep.take(in_band(sweep.freq_hz, model.bands_hz))
    sweep = _with_absolute_phase(sweep, model) if sweep and len(sweep.freq_hz) else None

    data = replace(
        whole,
        sparams=tuple(block for block in sparams if len(block.freq_hz)),
        noise=tuple(block for block in noise if len(block.freq_hz)),
        sweep=sweep,
    )
    if not (sweep or any(in_band(block.freq_hz, model.bands_hz).any() for block in data.sparams)):
        bands = format_bands(model.bands_hz)
        raise InputError(f"The data has nothing to compare within the export's band, {bands}. {' '.join(notes)}")
    return Reference(model, data, Floors(whole, model.bands_hz), tuple(notes))


def _with_absolute_phase(sweep: PowerSweep, model: Model) -> PowerSweep:
    """A sweep is seldom on the S-parameters' reference planes, so each curve is turned to start on the model.

    Only a sweep that gave the model its small-signal phase is left as it is.
    """
    if sweep.phase_deg is None:
        return sweep
    undelayed = sweep.with_columns(phase_deg=sweep.phase_deg + 360 * sum(model.port_delay_s) * sweep.freq_hz)
    if model.has_phase and not model.data.sparams and not phase_is_relative(undelayed):
        return sweep
    modelled_deg = model_sweep(model, sweep.temp_c, sweep.freq_hz, sweep.pin_dbm).phase_deg
    turns = np.exp(1j * np.radians(modelled_deg - sweep.phase_deg))
    phase_deg = sweep.phase_deg.copy()
    for rows in sweep.curve_rows():
        phase_deg[rows] += np.angle(turns[rows[: 1 + len(rows) // 8]].sum(), deg=True)
    return sweep.with_columns(phase_deg=phase_deg)
