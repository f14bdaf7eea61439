"""What a circuit may do at any frequency and temperature, measured or not, so that it cannot oscillate by itself."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pabehav.dataset import Array
from pabehav.metrics import from_db, mu
from pabehav.rational.bounded import Bound, bound_grid_hz, magnitude_bound, reflection_limit

GAIN_HEADROOM_DB = 2.0
STABLE_MU = 1.003
NEARLY_STABLE_MU = 0.98  # a smooth model of stable data may dip this far
MU_SLACK = 0.1  # how much less stable than potentially unstable data a fit may be


@dataclass(frozen=True)
class Bounds:
    freq_hz: Array
    s: Array  # the model at (freq_hz, the temperatures of `temp_basis`), shape (frequencies, temperatures, 2, 2)
    temp_basis: Array
    in_range: Array  # which of the temperatures are not extrapolated

    def reflection(self, port: int) -> Callable[[Array], Bound]:
        largest = abs(self.s[:, self.in_range, port, port]).max(axis=1)
        return self._magnitude(lambda grid_hz: reflection_limit(grid_hz, self.freq_hz, largest))

    def transmission(self, values: Array) -> Callable[[Array], Bound]:
        limit = np.maximum(abs(values).max(axis=0), 1e-9) * from_db(GAIN_HEADROOM_DB).real
        return self._magnitude(lambda _: limit)

    def _magnitude(self, limit: Callable[[Array], Array]) -> Callable[[Array], Bound]:
        def bound(poles_hz: Array) -> Bound:
            grid_hz = bound_grid_hz(self.freq_hz, poles_hz)
            return magnitude_bound(grid_hz, self.temp_basis, limit(grid_hz))

        return bound

    def stability(self, others: Callable[[Array], Array], other_poles_hz: Array) -> Callable[[Array], Bound]:
        """Limits S12, given the rest of S by frequency: mu is at least 1 wherever the data allows, and far from it."""
        low_hz, high_hz = self.freq_hz[0], self.freq_hz[-1]
        least_mu = mu(self.s[:, self.in_range]).min(axis=1)
        wanted = np.where(least_mu >= NEARLY_STABLE_MU, STABLE_MU, np.maximum(mu(self.s).min(axis=1) - MU_SLACK, 0))

        def bound(poles_hz: Array) -> Bound:
            grid_hz = bound_grid_hz(self.freq_hz, np.concatenate([poles_hz, other_poles_hz]))
            corners_hz = np.concatenate([[low_hz / 4], self.freq_hz, [2 * high_hz]])
            required = np.interp(grid_hz, corners_hz, np.pad(wanted, 1, constant_values=STABLE_MU))
            return Bound(grid_hz, self.temp_basis, _mu_excess(others(grid_hz), required[:, None]))

        return bound


def _mu_excess(s: Array, required: Array) -> Callable[[Array], tuple[Array, Array]]:
    """required / mu - 1, which is convex in S12."""
    s11, s21, s22 = s[..., 0, 0], s[..., 1, 0], s[..., 1, 1]
    absorbed = 1 - abs(s11) ** 2
    # No S12 can stabilise a port that reflects more than it receives.
    scale = np.where(absorbed > 1e-4, np.minimum(required, 0.9995 / (abs(s22) + 1e-9)) / np.maximum(absorbed, 1e-4), 0)
    coupling = s21 * s11.conj()

    def excess(s12: Array) -> tuple[Array, Array]:
        centre = s22 * absorbed + s12 * coupling
        gradient = np.exp(1j * np.angle(centre)) * coupling.conj() + np.exp(1j * np.angle(s12)) * abs(s21)
        return scale * (abs(centre) + abs(s12 * s21)) - 1, scale * gradient

    return excess
