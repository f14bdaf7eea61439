"""Plots as the JSON that the page's script reads."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from pabehav.dataset import Array
from pabehav.report.plots import Plot, PlotGroup, PlotTrace

X_DIGITS, Y_DIGITS = 6, 5  # of the span of x, and of the largest y
DOTS_PER_POINT = 4  # a cloud has this many times the points of a line
FLAT = 100  # about so many times its span is the height of a line that counts as flat


def extreme_rows(values: Array, most: int) -> Array:
    """The rows of at most `most` values, with both ends and the lowest and highest of each stretch."""
    known = np.flatnonzero(np.isfinite(values))
    if len(known) <= most:
        return known
    stretches = max(most // 2 - 1, 1)
    rows = np.pad(known, (0, -len(known) % stretches), mode="edge").reshape(stretches, -1)
    sizes = abs(values[rows]) if np.iscomplexobj(values) else values[rows]
    each = np.arange(stretches)
    return np.unique([*known[[0, -1]], *rows[each, sizes.argmin(axis=1)], *rows[each, sizes.argmax(axis=1)]])


def pack(sections: Sequence[PlotGroup], most_points: int) -> str:
    """The plots as JSON, with at most `most_points` in a trace."""
    packer = _Packer(most_points)
    plots = json.dumps([list(map(packer.plot, section.plots)) for section in sections], separators=(",", ":"))
    chosen = json.dumps({name: choice for section in sections for name, choice in section.chosen.items()})
    # Inside a script element, "<" could end it.
    return f'{{"sections":{plots},"chosen":{chosen},"columns":[{",".join(packer.columns)}]}}'.replace("<", "\\u003c")


class _Packer:
    """Each column of numbers is stored once, however many traces have it."""

    def __init__(self, most_points: int) -> None:
        self.most_points = most_points
        self.columns: dict[str, int] = {}

    def plot(self, plot: Plot) -> dict[str, Any]:
        traces = [self._trace(trace, plot.kind) for trace in plot.traces if plot.kind == "map" or trace.is_drawn]
        stated = {name: value for name, value in vars(plot).items() if value and name != "remark"}
        return stated | {"heading": plot.heading, "traces": traces}

    def _trace(self, trace: PlotTrace, kind: str) -> list[Any]:
        rows = np.arange(len(trace.y)) if kind == "map" else extreme_rows(trace.y, self.most_points)
        if trace.shape == "cloud":  # its extremes alone would show a ring
            rows = np.arange(min(len(trace.y), DOTS_PER_POINT * self.most_points))
        x, y = trace.x[rows], trace.y[rows]
        if kind == "loads":  # a contour has one value
            columns = [_steps(x[: 1 if np.ptp(x) == 0 else None], 2)]
        else:
            columns = [_steps(x, _decimals(X_DIGITS, np.ptp(x) or abs(x[0])))]
        if np.iscomplexobj(y):
            columns += [_steps(abs(y), 4), _steps(np.angle(y, deg=True), 1)]
        elif kind == "map":
            columns.append([round(value, 1) if np.isfinite(value) else None for value in y])
        elif kind == "log":
            columns.append([float(f"{value:.3g}") for value in y])
        else:  # a nearly flat line gets a digit more, or it would show steps
            peak = max(abs(y).max(), 0.01)
            columns.append(_steps(y, _decimals(Y_DIGITS, np.clip(FLAT * np.ptp(y), 0.3 * peak, 3 * peak))))
        further = [] if trace.shape == "curve" else [trace.shape, trace.label]
        return [trace.role, trace.name, trace.temp_c, list(map(self._column, columns)), *further]

    def _column(self, column: Any) -> int:
        return self.columns.setdefault(json.dumps(column, separators=(",", ":")), len(self.columns))


def _decimals(digits: int, scale: float) -> int:
    return digits - 1 - int(np.floor(np.log10(scale or 1)))


def _steps(values: Array, decimals: int) -> Any:
    """[decimals, steps]: from each value to the next in units of the last decimal, which is shorter to write."""
    return [decimals, np.diff(np.round(values * 10.0**decimals).astype(np.int64), prepend=0).tolist()]
