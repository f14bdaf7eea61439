"""The values of a model, a simulation or a table at the points of some data."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, Self, TypeVar

import numpy as np

from pabehav.axes import AXES, condition_columns
from pabehav.circuit.columns import COORDINATES, Sweep, coordinates, evaluated
from pabehav.dataset import Array, Dataset, NoiseParameters, PowerSweep, Quiescent, SParameters
from pabehav.interpolation import Law, decibel, interpolate, polar, rectangular
from pabehav.metrics import db, from_db, wrap_deg
from pabehav.surrogates import Model
from pabehav.validation.differences import points

Block = TypeVar("Block", SParameters, NoiseParameters)

PRINTED_ABSOLUTE, PRINTED_RELATIVE = 1e-5, 1e-11  # how far printing can move a value on an axis


def model_at(model: Model, wanted: Dataset) -> Dataset:
    sweep, load_pull, idle = wanted.sweep, wanted.load_pull, wanted.quiescent
    return Dataset(
        tuple(model_block(model, block.freq_hz, block.conditions) for block in wanted.sparams),
        sweep and model_sweep(model, coordinates(sweep)),
        tuple(model.noise(block.freq_hz, **block.conditions) for block in wanted.noise),
        load_pull=load_pull and evaluated(model.evaluate, type(load_pull), coordinates(load_pull)),
        quiescent=idle and model_quiescent(model, idle.conditions),
    )


def model_block(
    model: Model, freq_hz: Array, conditions: Mapping[str, float], pin_dbm: float | None = None
) -> SParameters:
    return SParameters.of({"freq_hz": freq_hz, "s": model.s(freq_hz, pin_dbm=pin_dbm, **conditions), **conditions})


def model_sweep(model: Model, at: Mapping[str, Array]) -> PowerSweep:
    """The coordinates broadcast, and the rows run through them with the last axis fastest."""
    return evaluated(model.evaluate, PowerSweep, at)


def model_quiescent(model: Model, conditions: Mapping[str, Any]) -> Quiescent:
    idle = model.evaluate(model.band_hz[0], **conditions)
    return Quiescent(**conditions, vdd_v=idle["vdd_v"], idd_a=idle["idd_a"])


def at_points(known: Dataset, wanted: Dataset) -> Dataset:
    """The known values at those points of another Dataset that they share, and NaN at the rest."""

    def blocks(own: Sequence[Block], others: Sequence[Block]) -> tuple[Block, ...]:
        by_place = {tuple(block.conditions.values()): block for block in own}
        found = (by_place.get(tuple(other.conditions.values())) or blanked(other, True) for other in others)
        return tuple(map(on_grid_of, others, found))

    return Dataset(
        blocks(known.sparams, wanted.sparams),
        at_rows(known.sweep, wanted.sweep),
        blocks(known.noise, wanted.noise),
        load_pull=at_rows(known.load_pull, wanted.load_pull),
    )


def at_rows(known: Sweep | None, wanted: Sweep | None) -> Sweep | None:
    if known is None or wanted is None:
        return None
    own, others = (map(tuple, np.nan_to_num(points(each))) for each in (known, wanted))
    by_point = dict(zip(own, count()))
    rows = np.array([by_point.get(point, -1) for point in others])
    values = {name: column for name, column in known.columns.items() if name not in COORDINATES}
    found = {name: np.where(rows < 0, np.nan, column[rows]) for name, column in values.items()}
    return type(wanted)(columns=coordinates(wanted) | found)


def on_grid_of(block: Block, known: Block) -> Block:
    """The known values at the block's frequencies, and NaN at those that they lack."""
    rows = np.searchsorted(known.freq_hz, block.freq_hz).clip(max=len(known.freq_hz) - 1)
    found = blanked(known.take(rows), known.freq_hz[rows] != block.freq_hz)
    return replace(found, freq_hz=block.freq_hz, other_conditions=block.other_conditions)


def blanked(block: Block, unknown: Array | bool) -> Block:
    values: dict[str, Any] = {
        name: np.where(unknown, np.nan, column.T).T for name, column in block.columns.items() if name != "freq_hz"
    }
    return replace(block, **values)


def table_at(table: Dataset, wanted: Dataset, sparse: Collection[str] = ()) -> Dataset:
    """As a simulator interpolates a full grid: in magnitude and angle. NaN where the table does not reach.

    It is not read between its rows on the `sparse` axes.
    """

    def blocks(own: Sequence[Block], others: Sequence[Block]) -> tuple[Block, ...]:
        if not own:
            return ()
        conditions = condition_columns([block.conditions for block in own])
        axes = {name: np.unique(values) for name, values in conditions.items()} | {"freq_hz": own[0].freq_hz}
        stacks = {name: np.array([block.columns[name] for block in own]) for name in own[0].columns.keys() - axes}
        shape = tuple(map(len, axes.values()))

        def at(block: Block, stack: Array) -> Array:
            place = {"freq_hz": block.freq_hz, **block.conditions}
            for name in sparse:
                place[name] = place[name] if abs(axes[name] - place[name]).min() < PRINTED_ABSOLUTE else np.nan
            values = _within_table(axes, stack.reshape(*shape, *stack.shape[2:]), place, polar)
            return values if np.iscomplexobj(stack) else values.real

        found: list[dict[str, Any]] = [{name: at(block, stack) for name, stack in stacks.items()} for block in others]
        return tuple(replace(block, **values) for block, values in zip(others, found, strict=True))

    sweep = PowerGrid.of(table.sweep).at(wanted.sweep) if table.sweep else None
    return Dataset(blocks(table.sparams, wanted.sparams), sweep, blocks(table.noise, wanted.noise))


@dataclass(frozen=True)
class PowerGrid:
    """A table under drive. Each column has one dimension for each axis."""

    axes: dict[str, Array]
    columns: dict[str, Array]

    @classmethod
    def of(cls, sweep: PowerSweep) -> Self:
        """From rows that run through a full grid, by conditions, frequency and drive."""
        axes = {name: np.unique(sweep.columns[name]) for name in (*AXES, "freq_hz", "pin_dbm") if name in sweep.columns}
        shape = tuple(map(len, axes.values()))
        return cls(axes, {name: values.reshape(shape) for name, values in sweep.columns.items() if name not in axes})

    def at(self, wanted: Sweep | None) -> Sweep | None:
        """Straight in dB and degrees, as the wrappers read it. None for loads if it has no such axes."""
        if wanted is None or ("load_mag" in wanted.columns and "load_mag" not in self.axes):
            return None
        at = coordinates(wanted)
        place = {"load_mag": 0.0, **at, "load_deg": wrap_deg(at.get("load_deg", 0.0))}
        found: dict[str, Array] = {}
        for size, angle in (("pout_dbm", "phase_deg"), ("s11_db", "s11_deg")):
            if self.columns.keys() >= {size, angle} and size in wanted.columns:
                values = _within_table(self.axes, from_db(self.columns[size], self.columns[angle]), place, decibel)
                found |= {size: db(values), angle: np.angle(values, deg=True)}
        for name in ("idd_a", "h2_dbc", "h3_dbc"):
            if name in self.columns and name in wanted.columns:
                found[name] = _within_table(self.axes, self.columns[name], place, rectangular)
        return type(wanted)(columns=at | found)


def _within_table(axes: Mapping[str, Array], values: Array, at: Mapping[str, Any], law: Law) -> Array:
    reached = [
        np.where(np.isclose(place.clip(axis[0], axis[-1]), place, PRINTED_RELATIVE, PRINTED_ABSOLUTE), place, np.nan)
        for axis, place in zip(axes.values(), np.broadcast_arrays(*(at[name] for name in axes)), strict=True)
    ]
    return interpolate(list(axes.values()), values, reached, law)
