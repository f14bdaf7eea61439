"""Reflections that arrive before their cause, usually from a fixture that was de-embedded too far.

No circuit can match them. They show as an error that a stable, passive fit of high order cannot remove, but that goes
once the reference plane is moved outwards.
"""

from dataclasses import dataclass, replace

import numpy as np

from pabehav import tolerances
from pabehav.bands import Bands, in_band
from pabehav.dataset import Array, Dataset
from pabehav.rational.bounded import (
    OUT_OF_BAND_SLACK,
    Target,
    bound_grid_hz,
    fit_residues,
    magnitude_bound,
    reflection_limit,
    worst_error,
)
from pabehav.rational.poles import guards
from pabehav.rational.search import place_poles

HIGH_ORDER = 44
MOST_POINTS = 800
WORTH_A_LOOK = 0.6  # of the limit
CURED = 0.7  # the share of the error that may be left after the delay
DELAYS_IN_PERIODS = (0.25, 0.5, 1.0, 2.0, 4.0)  # one way, of the highest frequency in the band


@dataclass(frozen=True)
class CausalityFloor:
    error: float  # the worst complex difference that a stable, passive fit is left with
    port_delay_s: float  # the outward move of this port's plane that removes most of it
    error_after_delay: float


def reflection_floors(data: Dataset, bands_hz: Bands) -> dict[str, CausalityFloor]:
    """The floor of each of S11 and S22 that is not causal."""
    floors = {name: _floor(_targets(data, port, bands_hz), bands_hz) for port, name in enumerate(("s11", "s22"))}
    return {name: floor for name, floor in floors.items() if floor}


def curing_delay_s(data: Dataset, bands_hz: Bands) -> tuple[float, float]:
    """How far to move each reference plane outwards so that a circuit can match the reflections."""
    delays_s = {name: floor.port_delay_s for name, floor in reflection_floors(data, bands_hz).items()}
    return delays_s.get("s11", 0.0), delays_s.get("s22", 0.0)


def _targets(data: Dataset, port: int, bands_hz: Bands) -> list[Target]:
    """One target for each frequency grid, with a trace for each temperature that uses it."""
    by_grid: dict[bytes, list[Array]] = {}
    for block in data.sparams:
        known = block.take(np.isfinite(block.s[:, port, port]))
        if block.has_phase:
            by_grid.setdefault(known.freq_hz.tobytes(), []).append(known.s[:, port, port])
    targets = []
    for grid, traces in by_grid.items():
        freq_hz = np.frombuffer(grid)
        judged = in_band(freq_hz, bands_hz)
        kept = (np.arange(len(freq_hz)) % (1 + judged.sum() // MOST_POINTS) == 0) & judged
        kept |= (np.arange(len(freq_hz)) % (1 + 3 * (~judged).sum() // MOST_POINTS) == 0) & ~judged
        if judged.sum() >= 16:
            tolerance = tolerances.REFLECTION * np.where(judged, 1, OUT_OF_BAND_SLACK)
            values = np.transpose(traces)[kept]
            targets.append(Target(freq_hz[kept], values, np.eye(len(traces)), tolerance[kept], judged[kept]))
    return targets


def _floor(targets: list[Target], bands_hz: Bands) -> CausalityFloor | None:
    error = _stable_fit_error(targets, 0.0)
    if error < WORTH_A_LOOK * tolerances.REFLECTION:
        return None
    delayed = {}
    for periods in DELAYS_IN_PERIODS:
        delay_s = float(f"{periods / bands_hz[-1][1]:.2g}")
        delayed[delay_s] = _stable_fit_error(targets, delay_s)
        if delayed[delay_s] < min(WORTH_A_LOOK * tolerances.REFLECTION, CURED * error):
            break
    delay_s = next(delay_s for delay_s, left in delayed.items() if left <= 1.1 * min(delayed.values()))
    return CausalityFloor(error, delay_s, delayed[delay_s]) if delayed[delay_s] < CURED * error else None


def _stable_fit_error(targets: list[Target], port_delay_s: float) -> float:
    worst = 0.0
    for target in targets:
        freq_hz = target.freq_hz
        moved = replace(target, values=target.values * np.exp(-4j * np.pi * freq_hz * port_delay_s)[:, None])
        poles_hz = np.concatenate([place_poles([moved], min(HIGH_ORDER, len(freq_hz) // 2)), guards(freq_hz)])
        grid_hz = bound_grid_hz(freq_hz, poles_hz)
        limit = reflection_limit(grid_hz, freq_hz, abs(moved.values).max(axis=1))
        fit = fit_residues(moved, poles_hz, magnitude_bound(grid_hz, moved.temp_basis, limit))
        worst = max(worst, worst_error(fit, moved))
    return worst * tolerances.REFLECTION
