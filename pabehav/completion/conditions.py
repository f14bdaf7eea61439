"""Values between the measured conditions, and a bias for the parts of the data that state none."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pabehav.axes import BIAS
from pabehav.dataset import Array, Dataset
from pabehav.interpolation import interpolate

Place = Mapping[str, float]  # one value of each axis


def at_conditions(places: Sequence[Place], values: Array, wanted: Place, extend: bool = True) -> Array:
    """Linear in temperature at each bias, and then in bias. `values` is (places, ...), by rising temperature.

    Beyond its own temperatures, a bias runs parallel to the one that has the most.
    """
    temps_c = np.array([place["temp_c"] for place in places])
    biases = np.array([place.get(BIAS.name, 0.0) for place in places])
    lines, counts = np.unique(biases, return_counts=True)

    def along(bias: float, temp_c: float) -> Array:
        return interpolate([temps_c[biases == bias]], values[biases == bias], [temp_c], extend=extend)

    fullest, by_bias = lines[counts.argmax()], []
    for bias in lines:
        own_c = np.clip(wanted["temp_c"], *temps_c[biases == bias][[0, -1]])
        by_bias.append(along(fullest, wanted["temp_c"]) + (along(bias, own_c) - along(fullest, own_c)))
    return interpolate([lines], np.array(by_bias), [wanted.get(BIAS.name, fullest)], extend=extend)


def places_of(conditions: Mapping[str, Array]) -> tuple[list[dict[str, float]], Array]:
    """The distinct sets of conditions in a table's rows, ascending, and which of them each row has."""
    distinct, which = np.unique(np.column_stack(list(conditions.values())), axis=0, return_inverse=True)
    return [dict(zip(conditions, row, strict=True)) for row in distinct.tolist()], which.ravel()


def nearest(places: Sequence[Place], wanted: Place) -> int:
    """Its index, with each axis in units of its range."""
    table = np.array([[place[name] - wanted[name] for name in wanted] for place in places])
    return int(np.linalg.norm(table / np.maximum(np.ptp(table, axis=0), 1e-30), axis=1).argmin())


def with_bias_everywhere(data: Dataset) -> Dataset:
    """A part of the data that states no bias, beside one that does, is taken to be at the middle one."""
    if data.bias is None or BIAS.name not in data.conditions:
        return data
    middle = BIAS.over(data.conditions[BIAS.name]).default
    parts: dict[str, Any] = {}
    for name in ("sparams", "noise"):
        if any(BIAS.name not in block.conditions for block in getattr(data, name)):
            parts[name] = [
                replace(block, other_conditions={BIAS.name: middle, **block.other_conditions})
                for block in getattr(data, name)
            ]
    for name in ("sweep", "load_pull", "quiescent"):
        if (table := getattr(data, name)) and BIAS.name not in table.conditions:
            parts[name] = table.with_columns(bias=middle)
    note = f"Some of the data states no bias, and is taken to be at {data.bias.label(middle)}."
    return replace(data, **parts).noting(note) if parts else data
