"""The data as every export is compared with it, and a model's or a table's values at its points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any, TypeVar

import numpy as np

from pabehav import completion
from pabehav.bands import in_band
from pabehav.dataset import Array, Dataset, NoiseParameters, PowerSweep, SParameters
from pabehav.errors import InputError
from pabehav.interpolation import interpolate, polar
from pabehav.metrics import complex_gain, db, phase_is_relative
from pabehav.surrogates import Model
from pabehav.units import format_bands
from pabehav.validation.causes import Causes
from pabehav.validation.differences import points

Block = TypeVar("Block", SParameters, NoiseParameters)

PRINTED_ABSOLUTE, PRINTED_RELATIVE = 1e-5, 1e-11  # how far printing can move a value on an axis


@dataclass(frozen=True)
class Reference:
    model: Model
    data: Dataset  # what the model can answer: S-parameters over its whole span, noise and the sweep in band
    causes: Causes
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
    return Reference(model, data, Causes(whole, model.bands_hz), tuple(notes))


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


def model_at(model: Model, wanted: Dataset) -> Dataset:
    sweep = wanted.sweep
    return Dataset(
        tuple(
            SParameters(block.temp_c, block.freq_hz, model.s(block.freq_hz, block.temp_c)) for block in wanted.sparams
        ),
        sweep and model_sweep(model, sweep.temp_c, sweep.freq_hz, sweep.pin_dbm),
        tuple(model.noise(block.freq_hz, block.temp_c) for block in wanted.noise),
    )


def model_sweep(model: Model, temp_c: Array, freq_hz: Array, pin_dbm: Array) -> PowerSweep:
    """The arguments broadcast, and the rows run through them with the last axis fastest."""
    s = model.s(freq_hz, temp_c, pin_dbm).reshape(-1, 2, 2)
    temp_c, freq_hz, pin_dbm = (axis.ravel() for axis in np.broadcast_arrays(temp_c, freq_hz, pin_dbm))
    size_db, deg = db(s), np.angle(s, deg=True)
    reflections = size_db[:, 0, 0], deg[:, 0, 0], size_db[:, 1, 1], deg[:, 1, 1]
    return PowerSweep(temp_c, freq_hz, pin_dbm, pin_dbm + size_db[:, 1, 0], deg[:, 1, 0], *reflections)


def at_points(known: Dataset, wanted: Dataset) -> Dataset:
    """The known values at those points of another Dataset that they share, and NaN at the rest."""

    def blocks(own: Sequence[Block], others: Sequence[Block]) -> tuple[Block, ...]:
        by_temp = {block.temp_c: block for block in own}
        return tuple(on_grid_of(other, by_temp.get(other.temp_c, _blanked(other, True))) for other in others)

    sweep = None
    if known.sweep and wanted.sweep:
        by_point = dict(zip(map(tuple, points(known.sweep)), count()))
        rows = np.array([by_point.get(tuple(point), -1) for point in points(wanted.sweep)])
        own, other = known.sweep.take(rows), wanted.sweep
        pout_dbm, phase_deg = np.where(rows < 0, np.nan, np.array([own.pout_dbm, own.phase_deg]))
        sweep = PowerSweep(other.temp_c, other.freq_hz, other.pin_dbm, pout_dbm, phase_deg)
    return Dataset(blocks(known.sparams, wanted.sparams), sweep, blocks(known.noise, wanted.noise))


def on_grid_of(block: Block, known: Block) -> Block:
    """The known values at the block's frequencies, and NaN at those that they lack."""
    rows = np.searchsorted(known.freq_hz, block.freq_hz).clip(max=len(known.freq_hz) - 1)
    return replace(_blanked(known.take(rows), known.freq_hz[rows] != block.freq_hz), freq_hz=block.freq_hz)


def _blanked(block: Block, unknown: Array | bool) -> Block:
    values: dict[str, Any] = {
        name: np.where(unknown, np.nan, column.T).T for name, column in block.columns.items() if name != "freq_hz"
    }
    return replace(block, **values)


def table_at(table: Dataset, wanted: Dataset, between_temps: bool = True) -> Dataset:
    """As a simulator interpolates a full grid: in magnitude and angle. NaN where the table does not reach."""

    def at(blocks: Sequence[SParameters | NoiseParameters], column: str, block: SParameters | NoiseParameters) -> Array:
        temps_c = np.array([own.temp_c for own in blocks])
        temp_c = block.temp_c if between_temps or abs(temps_c - block.temp_c).min() < PRINTED_ABSOLUTE else np.nan
        values = np.array([getattr(own, column) for own in blocks])
        return _within_table((temps_c, blocks[0].freq_hz), values, np.broadcast_arrays(temp_c, block.freq_hz))

    sparams = [replace(block, s=at(table.sparams, "s", block)) for block in wanted.sparams if table.sparams]
    noise = [
        replace(
            block,
            nfmin_db=at(table.noise, "nfmin_db", block).real,
            gamma_opt=at(table.noise, "gamma_opt", block),
            rn_ohm=at(table.noise, "rn_ohm", block).real,
        )
        for block in wanted.noise
        if table.noise
    ]
    return Dataset(tuple(sparams), table.sweep and wanted.sweep and _sweep_at(table.sweep, wanted.sweep), tuple(noise))


def _sweep_at(table: PowerSweep, wanted: PowerSweep) -> PowerSweep:
    axes = [np.unique(axis) for axis in (table.temp_c, table.freq_hz, table.pin_dbm)]
    gains = complex_gain(table).reshape([len(axis) for axis in axes])
    at = wanted.temp_c, wanted.freq_hz, wanted.pin_dbm
    gain = _within_table(axes, gains, at)
    return PowerSweep(*at, wanted.pin_dbm + db(gain), np.angle(gain, deg=True))


def _within_table(axes: Sequence[Array], values: Array, at: Sequence[Array]) -> Array:
    reached = [
        np.where(np.isclose(place.clip(axis[0], axis[-1]), place, PRINTED_RELATIVE, PRINTED_ABSOLUTE), place, np.nan)
        for axis, place in zip(axes, at, strict=True)
    ]
    return interpolate(axes, values, reached, polar)
