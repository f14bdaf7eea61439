"""Small-signal figures, from the simulation and from the data alike."""

from collections.abc import Callable, Iterator

import numpy as np

from pabehav import metrics
from pabehav.dataset import Array, SParameters
from pabehav.verification.design import Design
from pabehav.verification.linear import Response
from pabehav.verification.network import cascade, mismatch
from pabehav.verification.parts import Export, looked_up_s, measured_blocks
from pabehav.verification.results import Sweep
from pabehav.verification.spec import GAIN_FIGURES, Limit

LOAD_PHASES = 72

# From S, its error and the temperatures to the figure and its error.
Formula = Callable[[Array, Array, Array], tuple[Array, Array]]


def _error_db(size: Array, error: Array) -> Array:
    """Below and above."""
    return np.array(
        [metrics.db(size) - metrics.db(np.maximum(size - error, 0)), metrics.db(size + error) - metrics.db(size)]
    )


def _gain(s: Array, error: Array, temps_c: Array) -> tuple[Array, Array]:
    gain = abs(s[..., 1, 0])
    below_db, _ = _error_db(gain, error[..., 1, 0])  # the larger: a gain is unsure in dB, as much one way as the other
    return metrics.db(gain), np.array([below_db, below_db])


def _flatness(s: Array, error: Array, temps_c: Array) -> tuple[Array, Array]:
    return ripple(*_gain(s, error, temps_c))


def ripple(values: Array, error: Array) -> tuple[Array, Array]:
    """Highest less lowest over frequency, and its error."""
    span = np.ptp(values, axis=1, keepdims=True)
    low, high = values - error[0], values + error[1]
    least = low.max(axis=1, keepdims=True) - high.min(axis=1, keepdims=True)
    widest = high.max(axis=1, keepdims=True) - low.min(axis=1, keepdims=True)
    return span, np.array([span - np.maximum(least, 0), widest - span])


def _return_loss(port: int) -> Formula:
    def formula(s: Array, error: Array, temps_c: Array) -> tuple[Array, Array]:
        reflection = abs(s[..., port, port])
        return -metrics.db(reflection), _error_db(reflection, error[..., port, port])[::-1]

    return formula


def _mu(s: Array, error: Array, temps_c: Array) -> tuple[Array, Array]:
    mu = metrics.mu(s)
    moves = [[metrics.mu(s + way * entry * error) - mu for way in (1, 1j)] for entry in np.eye(4).reshape(4, 2, 2)]
    return mu, np.array([np.linalg.norm(moves, axis=1).sum(axis=0)] * 2)


def _drift(apart_c: float) -> Formula:
    """The gain's error tilts the slope by its own slope, and by changing sign within `apart_c`, which is from one
    measured temperature to the next."""

    def formula(s: Array, error: Array, temps_c: Array) -> tuple[Array, Array]:
        gain_db, error_db = _gain(s, error, temps_c)
        tilt = _steeper_slope(error_db[0], temps_c) + 2 * error_db[0].min(axis=0) / apart_c
        return _steeper_slope(gain_db, temps_c), np.array([tilt, tilt])

    return formula


def _steeper_slope(values: Array, temps_c: Array) -> Array:
    """Each temperature takes the steeper of the steps beside it."""
    slopes = abs(np.diff(values, axis=0) / np.diff(temps_c)[:, None])
    return np.maximum(slopes[[0, *range(len(slopes))]], slopes[[*range(len(slopes)), -1]])


def small_signal_sweep(design: Design, limit: Limit, response: Response) -> Sweep:
    """The figure's extremes over the phases of the load, with the errors of S carried through its formula."""
    formula, temps_c = _formula(design, limit), response.temps_c
    s_error = response.complex_error if limit.name == "mu" else response.error
    lowest, highest, lower_bound, upper_bound = _over_loads(formula, limit, response.s, s_error, temps_c)
    if response.simulated is not None:  # its distance from the parts joined here, such as by their delay, is error
        lowest, highest, _, _ = _over_loads(formula, limit, response.simulated, np.zeros(s_error.shape), temps_c)
    freq_hz = np.array([np.nan]) if limit.name == "flatness_db" else response.freq_hz
    measured = _measured(design.alone, limit, formula) if design.alone else np.empty(0)
    error = np.maximum([lowest - lower_bound, upper_bound - highest], 0)
    return Sweep(temps_c, freq_hz, lowest, highest, error, measured, swept_hz=response.freq_hz)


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


def _over_loads(formula: Formula, limit: Limit, s: Array, error: Array, temps_c: Array) -> Array:
    """The figure's lowest and highest over the load's phases, and then the same with its error."""
    is_loaded = limit.load_vswr > 1 and limit.name not in ("mu", "output_return_loss_db")  # no load changes those
    least, most = np.array(np.inf), np.array(-np.inf)  # each becomes (without and with the error, *figure)
    for loaded in _into_loads(s, error, limit.load_mag) if is_loaded else [(s, error)]:
        value, (below, above) = formula(*loaded, temps_c)
        least, most = np.minimum(least, [value, value - below]), np.maximum(most, [value, value + above])
    return np.array([least[0], most[0], least[1], most[1]])


def _into_loads(s: Array, error: Array, load_mag: float) -> Iterator[tuple[Array, Array]]:
    """S and its error before a lossless two-port with this reflection, at each phase. S21 is then transducer gain."""
    for reflection in load_mag * np.exp(2j * np.pi * np.arange(LOAD_PHASES) / LOAD_PHASES):
        load = np.broadcast_to(mismatch(reflection), s.shape)
        loaded = cascade(s, load)
        moves = [abs(cascade(s + entry * error, load) - loaded) for entry in np.eye(4).reshape(4, 2, 2)]
        yield loaded, np.sum(moves, axis=0)


def _measured(export: Export, limit: Limit, formula: Formula) -> Array:
    """At the measured points among the conditions."""
    measured = export.gain_sparams if limit.name in GAIN_FIGURES else export.sparams
    blocks = measured_blocks(export, measured, limit.temp_c)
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
                values.append(_over_loads(formula, limit, s, np.zeros(s.shape), export.ambient_c(temps_c))[:2].ravel())
    return np.concatenate(values)
