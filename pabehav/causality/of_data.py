"""Which of the measured S-parameters are not causal, from the data alone."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pabehav.bands import Bands, in_band
from pabehav.causality.bounds import Bounds
from pabehav.causality.delay import delayed, least_delay_s
from pabehav.causality.traces import Traces
from pabehav.dataset import S_INDEX, Array, Dataset
from pabehav.rational.nearest import with_enough_poles
from pabehav.rational.search import FitTask

MOST_POINTS = 800
LEAST_POINTS = 16  # in band; a circuit can pass through fewer, causal or not
CURE_MARGIN = 2.0  # moved planes must bring a circuit this many times within its limits


def not_causal(data: Dataset, bands_hz: Bands) -> dict[str, float]:
    """The delay that each such S-parameter needs, in seconds. For a reflection that is there and back."""
    delays_s = {name: max(map(least_delay_s, _tasks(data, bands_hz, name)), default=0.0) for name in S_INDEX}
    return {name: delay_s for name, delay_s in delays_s.items() if delay_s}


def worst_causal_error(data: Dataset, bands_hz: Bands, name: str, delay_s: float = 0.0) -> float:
    """What a stable, bounded fit of high order leaves at its worst point, in the validator's limits."""
    fits = (with_enough_poles(delayed(task, delay_s))[1] for task in _tasks(data, bands_hz, name))
    return max((fit.worst_error for fit in fits), default=0.0)


def curing_delay_s(data: Dataset, bands_hz: Bands) -> tuple[float, float]:
    """How far to move each reference plane outwards so that a circuit can match all four S-parameters."""
    needed_s = dict.fromkeys(S_INDEX, 0.0)
    for name, least_s in not_causal(data, bands_hz).items():
        tasks = _tasks(data, bands_hz, name)
        strict = (
            replace(each, target=replace(each.target, tolerance=each.target.tolerance / CURE_MARGIN)) for each in tasks
        )
        needed_s[name] = max(least_s, *map(least_delay_s, strict))
    # A reflection passes its own line twice, and transmission passes each line once.
    input_s, output_s = needed_s["s11"] / 2, needed_s["s22"] / 2
    lacking_s = max(needed_s["s21"], needed_s["s12"], input_s + output_s) - input_s - output_s
    return float(f"{input_s + lacking_s / 2:.3g}"), float(f"{output_s + lacking_s / 2:.3g}")


def _tasks(data: Dataset, bands_hz: Bands, name: str) -> Iterator[FitTask]:
    """One for each frequency grid, with a trace for each temperature that uses it."""
    by_grid: dict[bytes, list[Array]] = {}
    for block in data.sparams:
        known = block.take(np.isfinite(block.s[:, *S_INDEX[name]]))
        if block.has_phase:
            by_grid.setdefault(known.freq_hz.tobytes(), []).append(np.nan_to_num(known.s))
    for grid, matrices in by_grid.items():
        freq_hz = np.frombuffer(grid)
        inside = in_band(freq_hz, bands_hz)
        if inside.sum() < LEAST_POINTS:
            continue
        step = np.where(inside, 1 + inside.sum() // MOST_POINTS, 1 + 3 * (~inside).sum() // MOST_POINTS)
        kept = np.arange(len(freq_hz)) % step == 0
        s = np.stack(matrices, axis=1)[kept]
        if s[inside[kept], :, *S_INDEX[name]].any():
            each, ones = np.eye(len(matrices)), np.ones(len(matrices))
            bounds = Bounds(freq_hz[kept], s, each, ones > 0, ones)
            yield Traces(freq_hz[kept], s, each, inside[kept], np.full(len(s), True), bounds, ones).task(name)
