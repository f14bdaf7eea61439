"""Small-signal figures, from the simulation and from the data alike."""

from collections.abc import Callable, Iterator

import numpy as np

from pabehav import metrics
from pabehav.dataset import Array, SParameters
from pabehav.verification.design import Design
from pabehav.verification.linear import Response, mismatches
from pabehav.verification.parts import Export, looked_up_s
from pabehav.verification.results import Sweep
from pabehav.verification.spec import Limit

# From S, its error and the temperatures to the figure and its error.
Formula = Callable[[Array, Array, Array], tuple[Array, Array]]


def _gain(s: Array, error: Array, temps_c: Array) -> tuple[Array, Array]:
    gain = abs(s[..., 1, 0])
    return metrics.db(gain), metrics.db(gain) - metrics.db(np.maximum(gain - error[..., 1, 0], 0))


def _flatness(s: Array, error: Array, temps_c: Array) -> tuple[Array, Array]:
    gain_db, error_db = _gain(s, error, temps_c)
    flatness_db = np.ptp(gain_db, axis=1, keepdims=True)
    widest_db = (gain_db + error_db).max(axis=1, keepdims=True) - (gain_db - error_db).min(axis=1, keepdims=True)
    return flatness_db, widest_db - flatness_db


def _return_loss(port: int) -> Formula:
    def formula(s: Array, error: Array, temps_c: Array) -> tuple[Array, Array]:
        reflection = abs(s[..., port, port])
        return -metrics.db(reflection), metrics.db(reflection + error[..., port, port]) - metrics.db(reflection)

    return formula


def _mu(s: Array, error: Array, temps_c: Array) -> tuple[Array, Array]:
    mu = metrics.mu(s)
    moves = [[metrics.mu(s + way * entry * error) - mu for way in (1, 1j)] for entry in np.eye(4).reshape(4, 2, 2)]
    return mu, np.linalg.norm(moves, axis=1).sum(axis=0)


def _drift(apart_c: float) -> Formula:
    """The gain's error can tilt the slope no faster than from one measured temperature to the next, `apart_c` away."""

    def formula(s: Array, error: Array, temps_c: Array) -> tuple[Array, Array]:
        gain_db, error_db = _gain(s, error, temps_c)
        slopes = abs(np.diff(gain_db, axis=0) / np.diff(temps_c)[:, None])
        # Each temperature takes the steeper of the steps beside it.
        return np.maximum(slopes[[0, *range(len(slopes))]], slopes[[*range(len(slopes)), -1]]), 2 * error_db / apart_c

    return formula


def small_signal_sweep(design: Design, limit: Limit, response: Response) -> Sweep:
    formula = _formula(design, limit)
    s, error = response.cascaded()
    values, errors = map(np.array, zip(*_into_loads(formula, limit, s, error, response.temps_c), strict=True))
    freq_hz = np.array([np.nan]) if limit.name == "flatness_db" else response.freq_hz
    measured = _measured(design.alone, limit, formula) if design.alone else np.empty(0)
    lowest, highest = np.min(values, axis=0), np.max(values, axis=0)
    return Sweep(response.temps_c, freq_hz, lowest, highest, np.max(errors, axis=0), measured)


def _formula(design: Design, limit: Limit) -> Formula:
    steps_c = [np.ptp(e.model.temp_range_c) / (len(e.data.temps_c) - 1) for e in design.exports if e.data.temps_c[1:]]
    return {
        "gain_db": _gain,
        "flatness_db": _flatness,
        "drift_db_per_c": _drift(min(steps_c, default=1.0)),
        "input_return_loss_db": _return_loss(0),
        "output_return_loss_db": _return_loss(1),
        "mu": _mu,
    }[limit.name]


def _into_loads(
    formula: Formula, limit: Limit, s: Array, error: Array, temps_c: Array
) -> Iterator[tuple[Array, Array]]:
    if limit.load_vswr == 1 or limit.name in ("mu", "output_return_loss_db"):  # which the load does not change
        yield formula(s, error, temps_c)
        return
    for load in mismatches(limit.load_vswr):
        loaded = Response(temps_c, np.empty(0), [s, np.broadcast_to(load, s.shape)], [error, np.zeros(1)])
        yield formula(*loaded.cascaded(), temps_c)


def _measured(export: Export, limit: Limit, formula: Formula) -> Array:
    """At the measured points among the conditions."""
    blocks = [block for block in export.sparams if limit.temp_c.holds(np.array(block.temp_c - export.trise_c))]
    # Flatness needs a whole trace, and drift the traces of all temperatures, on one grid.
    groups: list[list[SParameters]] = [blocks] if limit.name == "drift_db_per_c" else [[block] for block in blocks]
    values = [np.empty(0)]
    for group in groups:
        if len(group) <= (limit.name == "drift_db_per_c"):
            continue
        temps_c, freq_hz = np.array([block.temp_c for block in group]), group[0].freq_hz
        freq_hz = freq_hz[limit.freq_hz.holds(freq_hz)]
        if freq_hz.size:
            s = looked_up_s(group, temps_c, freq_hz)
            with np.errstate(invalid="ignore"):
                values += [value.ravel() for value, _ in _into_loads(formula, limit, s, np.zeros(s.shape), temps_c)]
    return np.concatenate(values)
