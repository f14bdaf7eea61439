"""One thing that the data says of itself."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np

from pabehav.axes import Bias, describe

MOST_LISTED = 8


@dataclass(frozen=True)
class Finding:
    topic: str  # such as "noise" or "stability"
    cause: str
    remedy: str = ""
    affects_export: bool = True

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".strip()


def at(conditions: Mapping[str, float], bias: Bias | None) -> str:
    """Such as " at 85 C, Vdd 28 V"; nothing where no condition is stated."""
    stated = describe({name: value for name, value in conditions.items() if np.isfinite(value)}, bias)
    return stated and f" at {stated}"


def listed(places: Collection[str]) -> str:
    more = f"; and {len(places) - MOST_LISTED} more" if len(places) > MOST_LISTED else ""
    return "; ".join(islice(places, MOST_LISTED)) + more
