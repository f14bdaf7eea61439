"""The conditions that an amplifier drifts with, such as its temperature, and what a model does beyond their range."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

ROUNDING = 1e-6  # of a value that was printed and read again
Conditions = Mapping[str, ArrayLike]  # values by the name of their axis; they broadcast against each other


@dataclass(frozen=True)
class Axis:
    name: str  # of its column in data, its keyword in `Model.s` and its signal in a circuit
    unit: str  # none: it is the data's own, and `over` then takes `reach` as a fraction of the range
    symbol: str  # starts the names of the signals that are made from it
    reach: float  # beyond the range, the slope at the edge continues this far, and then the value holds
    range: tuple[float, float] = (0.0, 0.0)
    middle: float | None = None  # of the measured values, and the lower of two; only on an axis in the data's own unit

    def over(self, values: ArrayLike) -> Self:
        """This axis, with the range of the measured values."""
        measured = np.unique(np.asarray(values, dtype=float)).tolist()
        low, middle, high = measured[0], measured[(len(measured) - 1) // 2], measured[-1]
        if self.unit:
            return replace(self, range=(low, high))
        return replace(self, range=(low, high), reach=self.reach * (high - low), middle=middle)

    @property
    def default(self) -> float:
        """The value that is meant where none is given."""
        return self.centre if self.middle is None else self.middle

    def covers(self, *values: float) -> bool:
        return self.range[0] - ROUNDING <= min(values) and max(values) <= self.range[1] + ROUNDING

    @property
    def centre(self) -> float:
        return sum(self.range) / 2

    @property
    def half_span(self) -> float:
        return (self.range[1] - self.range[0]) / 2


# Holding the edge value would flatter a hot amplifier, and a polynomial would run away.
TEMPERATURE = Axis("temp_c", "C", symbol="t", reach=30.0)
BIAS = Axis("bias", "", symbol="b", reach=0.25)
AXES = {axis.name: axis for axis in [TEMPERATURE, BIAS]}


@dataclass(frozen=True)
class Bias:
    """What a part's `bias` axis stands for."""

    name: str = "Vdd"
    unit: str = "V"
    is_supply: bool = True  # the voltage that `idd_a` is drawn from, not a current or a control voltage

    def label(self, value: float) -> str:
        """Such as "Icc 35 mA"."""
        return f"{self.name} {value:g} {self.unit}"


def axes_over(conditions: Conditions) -> tuple[Axis, ...]:
    """The axes that these conditions name, temperature first, each with the range of its values."""
    return tuple(axis.over(conditions[name]) for name, axis in AXES.items() if name in conditions)


def condition_columns(points: Sequence[Mapping[str, float]]) -> dict[str, np.ndarray]:
    """The conditions of several points, as one array for each axis."""
    return {name: np.array([point[name] for point in points]) for name in points[0]}


def describe(point: Mapping[str, float], bias: Bias | None = None) -> str:
    """Such as "85 C" or "85 C, Vdd 28 V"."""
    words = [f"{point[TEMPERATURE.name]:g} {TEMPERATURE.unit}"] if TEMPERATURE.name in point else []
    if BIAS.name in point:
        words.append(bias.label(point[BIAS.name]) if bias else f"bias {point[BIAS.name]:g}")
    return ", ".join(words)
