"""The targets of `Loads`: the load-pull less the model without it, as strengths of patterns over the Smith chart.

1. Each load's curve of that difference goes on one grid of drive.
2. Each chart is smoothed onto one set of nodes, so that every frequency and temperature may have loads of its own.
3. The singular vectors of all the charts, in units of the allowed error, are the patterns.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from pabehav.dataset import Array, LoadPull
from pabehav.load_plane import Chart, Region, charts_of, covariance, phase_is_absolute, smoothed, spread_out
from pabehav.metrics import db, delivered_db, from_db, wrap_deg
from pabehav.surrogates.block import Point
from pabehav.surrogates.curves import FINEST_STEP_DB, SETTLED
from pabehav.surrogates.drive_tables import MAX_FREQUENCIES, UNMEASURED_TOLERANCE, curve_noise
from pabehav.surrogates.harmonics import ORDERS
from pabehav.surrogates.level_tables import EVERYWHERE, on_grid
from pabehav.surrogates.loads import CHANGED, Loads, turn_of
from pabehav.surrogates.small_signal import as_pairs
from pabehav.surrogates.surface import Surface
from pabehav.surrogates.table import Table, Trace, bin_means, tabulate
from pabehav.sweep_start import gain_gap_db, other_gap, starts_flat

# The current's is a share of its median.
TOLERANCE = {"gain_db": 0.03, "phase_deg": 0.4, "gamma_in": 0.01, "idd_a": 0.008, "h2": 0.005, "h3": 0.005}
# The columns of the size and the angle of each other quantity.
_COLUMNS = {
    "gamma_in": ("s11_db", "s11_deg"),
    "idd_a": ("idd_a", ""),
    "h2": ("h2_dbc", "h2_deg"),
    "h3": ("h3_dbc", "h3_deg"),
}
MAX_NODES, MAX_PATTERNS = 100, 48
WEAKEST_PATTERN = 0.3  # its rms strength, in allowed errors
STEP_DB, MAX_STEPS, DEEPEST_DB = 1.0, 36, -16.0  # of the grid of drive
OVERDRIVE_DB = np.array([1.0, 2.5, 4.5, 7.0])
NODE_NOISE = 1e-10  # a share of the variance that keeps close nodes from making the patterns singular

# The results of the model without `Loads` at the rows of a load-pull, under its drive or in small signal.
Evaluate = Callable[[LoadPull, bool], Point]


@dataclass(frozen=True, eq=False)
class LoadTargets:
    table: Table  # of the strengths
    nodes: Array
    patterns: Array  # (nodes, patterns, quantities), as `Loads` has them
    widths: tuple[int, ...]
    calibrated: LoadPull  # with the offsets of its Pin and phase taken out
    left_out: Array  # (quantities,): the worst error at a load that is predicted from the others

    def block(self, strengths: Surface) -> Loads:
        assert self.table.drive_db is not None
        low_db, high_db = self.table.drive_db[[0, -1]].tolist()
        nodes, patterns = (tuple(each.ravel().tolist()) for each in (as_pairs(self.nodes), self.patterns))
        return Loads(strengths, (low_db, high_db), nodes, patterns, self.widths)


def load_targets(pull: LoadPull, evaluate: Evaluate) -> LoadTargets:
    charts = charts_of(pull)
    pull = _calibrated(pull, charts, evaluate(pull, False)["gain"])
    point, loads = evaluate(pull, True), pull.load
    parts = dict(_differences(pull, charts, point))
    values, names = np.hstack(list(parts.values())), [name for name, part in parts.items() for _ in part.T]
    curves = [[_curve(point["drive_db"][rows], values[rows], loads[rows]) for rows in chart.curves] for chart in charts]
    drives, changes, _ = map(list, zip(*(curve for chart in curves for curve in chart), strict=True))
    grid_db = _grid_db(drives)

    scales = {"idd_a": np.median(point.get("idd_a", 0)) + 1e-6}
    tolerance = np.array([TOLERANCE[name] * scales.get(name, 1) for name in names])
    noise = curve_noise(drives, [np.nan_to_num(change) for change in changes], grid_db, tolerance)
    allowed = np.hypot(tolerance, np.median(noise, axis=0))

    nodes, powers = loads[spread_out(loads, MAX_NODES)], np.array([CHANGED[name] for name in names])
    at_nodes, left_out = [], np.zeros(len(names))
    for own in curves:
        gridded = np.stack([_on_grid(drive_db, change, grid_db, powers) for drive_db, change, _ in own], axis=1)
        own_loads = np.column_stack([np.interp(grid_db, drive_db, load) for drive_db, _, load in own])
        smooth, errors = smoothed(own_loads, gridded, nodes, from_50_ohm=True)
        measured = grid_db[:, None] <= np.array([drive_db[-1] for drive_db, *_ in own]) + STEP_DB / 2
        left_out = np.maximum(left_out, abs(errors[measured]).max(axis=0, initial=0))
        at_nodes.append(smooth / allowed)

    strengths, patterns = _patterns(np.array(at_nodes))
    radius = Region.around(np.append(nodes, 0)).radius
    among_nodes = covariance(nodes, nodes, radius, from_50_ohm=True) + NODE_NOISE * np.eye(len(nodes))
    weights = np.linalg.solve(among_nodes, patterns * allowed).transpose(1, 0, 2)
    widths = tuple(names.count(name) for name in CHANGED)
    return LoadTargets(_table(charts, strengths, grid_db), nodes, weights, widths, pull, left_out)


def _calibrated(pull: LoadPull, charts: list[Chart], linear: Array) -> LoadPull:
    """As for a sweep, a gap to the two-port at low power is one of calibration. A chart's is its curves' median."""
    gain_db, is_absolute = pull.gain_db - delivered_db(pull.load), phase_is_absolute(pull)
    pin_dbm, turn_deg, offset_db = pull.pin_dbm.copy(), np.zeros(len(gain_db)), gain_db - db(linear)
    phase_deg = None if pull.phase_deg is None else pull.phase_deg + np.angle(linear, deg=True) * (not is_absolute)
    for chart in charts:
        own = np.concatenate(chart.curves)
        pin_dbm[own] += np.median([gain_gap_db(pull.pin_dbm[rows], offset_db[rows]) for rows in chart.curves])
        if phase_deg is not None and is_absolute:
            gaps_deg = []
            for rows in chart.curves:
                offset_deg = np.unwrap(wrap_deg(phase_deg[rows] - np.angle(linear[rows], deg=True)), period=360)
                is_flat = starts_flat(pull.pin_dbm[rows], gain_db[rows])
                gaps_deg.append(other_gap(pull.pin_dbm[rows], np.nan_to_num(offset_deg), SETTLED["s21"], is_flat))
            turn_deg[own] = np.median(_around_their_mean(np.array(gaps_deg)))
    angles = {f"{name}_deg": (getattr(pull, f"{name}_deg"), order) for name, order in ORDERS.items()}
    angles["phase_deg"] = phase_deg, 1
    turned = {name: deg - order * turn_deg for name, (deg, order) in angles.items() if deg is not None}
    return pull.with_columns(pin_dbm=pin_dbm, **turned)


def _around_their_mean(angles_deg: Array) -> Array:
    mean_deg = np.angle(np.nansum(from_db(0, angles_deg)), deg=True)
    return mean_deg + wrap_deg(angles_deg - mean_deg)


def _differences(pull: LoadPull, charts: list[Chart], point: Point) -> Iterator[tuple[str, Array]]:
    """The data less the model, (rows, 1 or 2), in the order of `CHANGED`."""
    yield "gain_db", (pull.pout_dbm - point["pout_dbm"])[:, None]
    if pull.phase_deg is not None:
        turn_deg = pull.phase_deg - np.angle(point["gain"], deg=True)
        for rows in (np.concatenate(chart.curves) for chart in charts):
            turn_deg[rows] = _around_their_mean(turn_deg[rows])
        yield "phase_deg", turn_deg[:, None]
    for name, (size, angle) in _COLUMNS.items():
        if name not in point or size not in pull.columns:
            continue
        if name == "idd_a":
            yield name, (pull.idd_a - point[name])[:, None]
        elif angle in pull.columns:
            yield (
                name,
                as_pairs((from_db(pull.columns[size], pull.columns[angle]) - point[name]) / turn_of(name, point)),
            )
        else:
            yield name, (abs(from_db(pull.columns[size])) - abs(point[name]))[:, None]


def _curve(drive_db: Array, values: Array, load: Array) -> list[Array]:
    """With its gaps filled from their neighbours, and close points averaged. A quantity that it lacks stays NaN."""
    known = np.isfinite(values).T
    filled = [
        np.interp(drive_db, drive_db[own], column[own]) if own.any() else column
        for column, own in zip(values.T, known, strict=True)
    ]
    return bin_means(np.rint((drive_db - drive_db[-1]) / FINEST_STEP_DB), drive_db, np.column_stack(filled), load)


def _on_grid(drive_db: Array, change: Array, grid_db: Array, powers: Array) -> Array:
    return np.where(np.isnan(change[0]), np.nan, on_grid(drive_db, np.nan_to_num(change), grid_db, powers))


def _grid_db(drives: list[Array]) -> Array:
    top_db = max(drive_db[-1] for drive_db in drives)
    low_db = min(max(min(drive_db[0] for drive_db in drives), DEEPEST_DB), top_db)
    steps = min(int(np.ceil((top_db - low_db) / STEP_DB - 0.1)), MAX_STEPS)
    return np.append(np.linspace(low_db, top_db, steps + 1), top_db + OVERDRIVE_DB)


def _patterns(at_nodes: Array) -> tuple[Array, Array]:
    """(charts, drives, nodes, quantities) as strengths (charts, drives, patterns) of (patterns, nodes, quantities)."""
    rows = at_nodes.reshape(-1, at_nodes[0, 0].size)
    _, sizes, patterns = np.linalg.svd(rows, full_matrices=False)
    patterns = patterns[: np.clip(np.sum(sizes > WEAKEST_PATTERN * np.sqrt(len(rows))), 1, MAX_PATTERNS)]
    return (rows @ patterns.T).reshape(*at_nodes.shape[:2], -1), patterns.reshape(-1, *at_nodes.shape[2:])


def _table(charts: list[Chart], strengths: Array, grid_db: Array) -> Table:
    freq_hz = np.array([chart.freq_hz for chart in charts])
    runs = [list(rows) for _, rows in groupby(range(len(charts)), lambda row: charts[row].conditions)]
    traces = [Trace(charts[rows[0]].conditions, freq_hz[rows], strengths[rows]) for rows in runs]
    table = tabulate(traces, EVERYWHERE, 1.0, MAX_FREQUENCIES)
    measured = np.arange(len(grid_db)) < len(grid_db) - len(OVERDRIVE_DB)
    allowed = table.allowed * np.where(measured, 1, UNMEASURED_TOLERANCE)[:, None]
    return replace(table, allowed=allowed, in_band=table.in_band & measured, drive_db=grid_db)
