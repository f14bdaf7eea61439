"""Lines of equal value over a region of the Smith chart."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from pabehav.dataset import Array
from pabehav.load_plane import Region

RINGS, SPOKES = 18, 48
LEAST_AREA = 1e-3  # of a region that is more than a line of loads
STEPS = np.outer(10.0 ** np.arange(-1, 3), [1, 2, 5]).ravel()
MOST_LEVELS = 7
LEFT_OUT = 0.1  # this share of the lowest values gets no levels, since output falls steeply towards the chart's rim


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles on rings and spokes that fill a region, so that no contour can leave it."""

    points: Array  # complex
    triangles: Array  # (triangles, 3): indices of points
    on_edge: Array  # for each point

    @classmethod
    def over(cls, region: Region) -> Self | None:
        corners, closed = region.corners, np.append(region.corners, region.corners[0])
        if (corners.conj() * closed[1:]).imag.sum() / 2 < LEAST_AREA:
            return None
        along = np.append(0, abs(np.diff(closed)).cumsum())
        spokes = np.union1d(np.linspace(0, along[-1], SPOKES, endpoint=False), along[:-1])
        centre, radii = corners.mean(), np.linspace(0, 1, RINGS + 1)[1:, None]
        points = np.append(centre, centre + radii * (np.interp(spokes, along, closed) - centre))
        outer = 1 + np.arange(RINGS * len(spokes)).reshape(RINGS, -1)
        inner = np.vstack([0 * outer[:1], outer[:-1]])  # within the first ring lies the centre
        next_outer, next_inner = np.roll(outer, 1, axis=1), np.roll(inner, 1, axis=1)
        halves = np.dstack([inner, outer, next_outer]), np.dstack([inner, next_inner, next_outer])[1:]
        triangles = np.concatenate(halves).reshape(-1, 3)
        return cls(points, triangles, np.arange(len(points)) >= len(points) - len(spokes))

    def lines(self, values: Array, level: float) -> Iterator[Array]:
        """Each line at this level, as complex points. One that is closed ends where it starts.

        The level crosses two sides of a triangle or none. A line goes from side to side, through their triangles.
        """
        sides = np.sort(np.stack([self.triangles, np.roll(self.triangles, 1, axis=1)], axis=-1))  # (triangles, 3, 2)
        is_above = values[sides] > level
        crossed = sides[is_above[..., 0] != is_above[..., 1]].reshape(-1, 2, 2)
        neighbours = defaultdict(list)
        for first, second in (map(tuple, pair) for pair in crossed.tolist()):
            neighbours[first].append(second)
            neighbours[second].append(first)
        for start in sorted(neighbours, key=lambda side: len(neighbours[side])):  # open ends first
            path = [start]
            while neighbours[path[-1]]:
                path.append(neighbours[path[-1]].pop())
                neighbours[path[-1]].remove(path[-2])
            if len(path) > 1:
                one, other = np.transpose(path)
                share = (level - values[one]) / (values[other] - values[one])
                yield self.points[one] + share * (self.points[other] - self.points[one])


def levels(values: Array) -> Array:
    """Round values, from the peak downwards."""
    low, high = np.quantile(values, [LEFT_OUT, 1])
    step = STEPS[min(np.searchsorted(STEPS, (high - low) / MOST_LEVELS), len(STEPS) - 1)]
    return (step * np.arange(np.floor(high / step), low / step, -1)[:MOST_LEVELS]).round(6)
