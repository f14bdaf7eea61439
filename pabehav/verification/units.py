"""Several serial numbers of one part: a folder that holds an export for each."""

from collections.abc import Sequence
from itertools import product
from math import prod
from pathlib import Path

from pabehav import limits
from pabehav.serials import unit_folders

MAX_COMBINATIONS = 1000


def builds(paths: Sequence[Path]) -> dict[str, list[Path]]:
    """The parts of every design that the units make, by its serial numbers; one without a name if there are none.

    A folder that comes twice gives the same unit in both places. Different folders give every combination.
    """
    lots = {path: units for path in paths if (units := unit_folders(path))}
    limits.check(prod(map(len, lots.values())), MAX_COMBINATIONS, "The number of combined units", "Name fewer.")
    chosen = [dict(zip(lots, units, strict=True)) for units in product(*lots.values())]
    return {
        " + ".join(unit.name for unit in each.values()): [each.get(path, path) for path in paths] for each in chosen
    }
