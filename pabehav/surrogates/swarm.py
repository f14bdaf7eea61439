"""Particle swarm optimisation in the unit cube, with the published PSO-ELM's constants."""

from collections.abc import Callable

import numpy as np

from pabehav.dataset import Array

ATTRACTION = 1.5  # to a particle's own best place, and to the swarm's
INERTIA = (0.9, 0.4)  # at the first and the last iteration


def minimise(
    cost: Callable[[Array], Array], positions: Array, iterations: int, rng: np.random.Generator, goal: float = -np.inf
) -> Array:
    """The best place found. `cost` scores all the particles, shape (particles, dimensions), in one call."""
    best, best_costs = positions.copy(), cost(positions)
    velocities = np.zeros_like(positions)
    for inertia in np.linspace(*INERTIA, iterations):
        if best_costs.min() <= goal:
            break
        own, social = ATTRACTION * rng.random((2, *positions.shape))
        velocities = inertia * velocities + own * (best - positions) + social * (best[best_costs.argmin()] - positions)
        positions = np.clip(positions + velocities, 0, 1)
        costs = cost(positions)
        better = costs < best_costs
        best[better], best_costs[better] = positions[better], costs[better]
    return best[best_costs.argmin()]
