"""What a model or a circuit gives under drive, as the columns of a long table."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np

from pabehav.axes import AXES
from pabehav.dataset import Array, PowerSweep
from pabehav.metrics import db

Sweep = TypeVar("Sweep", bound=PowerSweep)
Evaluate = Callable[..., dict[str, Array]]  # such as `Model.evaluate`

COORDINATES = (*AXES, "freq_hz", "pin_dbm", "load_mag", "load_deg")
POLAR_COLUMNS = {"gamma_in": ("s11_db", "s11_deg"), "h2": ("h2_dbc", "h2_deg"), "h3": ("h3_dbc", "h3_deg")}


def coordinates(sweep: PowerSweep) -> dict[str, Array]:
    return {name: sweep.columns[name] for name in COORDINATES if name in sweep.columns}


def results_at(evaluate: Evaluate, at: Mapping[str, Array]) -> dict[str, Array]:
    """`at` has some of `COORDINATES`, which broadcast."""
    given = dict(at)
    if "load_mag" in given:
        given["load"] = given.pop("load_mag") * np.exp(1j * np.radians(given.pop("load_deg")))
    return evaluate(**given)


def as_columns(results: Mapping[str, Array]) -> dict[str, Array]:
    """Each complex result as dB and degrees, and each real one as it is."""
    columns = {name: values for name, values in results.items() if not np.iscomplexobj(values)}
    columns["phase_deg"] = np.angle(results["gain"], deg=True)
    for name, (size, angle) in POLAR_COLUMNS.items():
        if name in results:
            columns |= {size: db(results[name]), angle: np.angle(results[name], deg=True)}
    return columns


def evaluated(evaluate: Evaluate, kind: type[Sweep], at: Mapping[str, Array]) -> Sweep:
    """A table with a row for each point, the last axis running fastest."""
    columns = {**at, **as_columns(results_at(evaluate, at))}
    return kind(columns=dict(zip(columns, map(np.ravel, np.broadcast_arrays(*columns.values())), strict=True)))
