"""Reaches the steady state of slow modes by Newton's method, in place of simulating through them.

A short transient lets the fast modes die away, and shows the drift r of the slow states z over a whole number of
periods. The steady state has r = 0. One more transient for each slow state gives the Jacobian, and the next run starts
from z - (dr/dz)^-1 r. The circuit itself is never changed. This is the shooting method (T. Aprille and T. Trick, Proc.
IEEE 60, 1972) on the slow states alone (K. Lust and others, SIAM J. Sci. Comput. 19, 1998).
"""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eig

from pabehav.dataset import Array
from pabehav.simulators.slow_modes import SlowModes
from pabehav.simulators.transient import DriveRun, Lines, Transient

TRIES = ((1, 1), (3, 2), (3, 4))  # multiples of the first try's periods and steps
MAX_NEWTON_STEPS = 15
MAX_DRIVE_STEPS = 60  # on the way to one point
MAX_EXTRAPOLATION = 2.0  # times the last step in drive
LEAST_DRIVE_STEP = 0.01  # of the point's amplitude
CONTRACTION = 0.5  # a Jacobian is kept while each step is under this fraction of the one before
NUDGE_V = 1e-3  # of a slow state, small against kT/q
MAX_NUDGE_V = 0.05  # of any unknown that follows it
CLOSE_V, CLOSE_FRACTION = 1e-3, 1e-3  # within their sum of the steady state, a step that leaves the tones is the last
NEVER_S = 30.0  # a state with a far longer time constant, such as a floating node's, is left where it is
SURVIVING = 0.3  # the fraction of a nudge that a long mode keeps, at the least, halfway through a run
GROWING = 0.02  # Re s / |s| of a pole that counts as unstable, beyond the Jacobian's error


class _GaveUpError(Exception):
    """The simulator did not finish a run."""


@dataclass(frozen=True, eq=False)
class _Shot:
    start: Array  # (unknowns,)
    end: Array
    halfway: Array  # the slow states there, (modes,)
    drift: Array  # theirs from there to the end
    lines: Array  # over the incident wave, (readings, lines)


@dataclass(frozen=True, eq=False)
class _Jacobian:
    """The change of each result of a shot for a volt on each slow state, which is the last axis."""

    end: Array
    halfway: Array
    drift: Array
    least_drift: float  # that of a time constant of NEVER_S

    def step(self, shot: _Shot) -> Array:
        return np.linalg.solve(self.least_drift * np.eye(len(self.drift)) - self.drift, shot.drift)

    def distance_v(self, shot: _Shot) -> float:
        """From the steady state."""
        return float(np.linalg.norm((self.halfway + self.drift) @ self.step(shot)))

    @property
    def is_stable(self) -> bool:
        """Newton's method also finds a state that the circuit would leave, as when its bias oscillates."""
        gains, vectors = eig(self.drift, self.halfway)  # exp(s t) - 1 over the second half of a run
        lasting = np.linalg.norm(self.halfway @ vectors, axis=0) > SURVIVING
        exponents = np.log(1 + gains[lasting])
        return bool((exponents.real < GROWING * abs(exponents) + self.least_drift).all())


def shoot(curve: DriveRun, waves: Array, modes: SlowModes, lines: Lines, steps: int) -> Array:
    """The lines over each incident wave, (waves, lines); NaN where no stable steady state was found."""
    volts = np.full((waves.size, lines.count), np.nan, complex)
    own_state = curve.bench.parts[0].program.own_initial_state
    parts = [replace(part, netlist=re.sub(own_state, r"\1", part.netlist)) for part in curve.bench.parts]
    curve = replace(curve, bench=replace(curve.bench, parts=parts))
    transients = [Transient(curve, lines, modes.run_periods * longer, steps * finer) for longer, finer in TRIES]
    if modes.has_hidden_mode or not _Search(transients[0], modes, 0.0).can_set_long_modes():
        return volts
    path = _Path(transients, modes, [(0.0, modes.bias)])
    for row, wave in enumerate(waves):
        if shot := path.climb_to(wave):
            volts[row] = shot.lines[-1]
    return volts


@dataclass(eq=False)
class _Path:
    """The steady states over rising drive. Newton's method needs a near start, so each begins from those below."""

    transients: list[Transient]
    modes: SlowModes
    solved: list[tuple[float, Array]]  # the incident wave and the unknowns
    jacobian: _Jacobian | None = None
    needed: int = 0  # the try that the last point needed

    def climb_to(self, wave: float) -> _Shot | None:
        """Where Newton's method fails, the step in drive is halved. Where that is no help, the next try is taken."""
        rise, index = wave - self.solved[-1][0], self.needed
        for _ in range(MAX_DRIVE_STEPS):
            search = _Search(self.transients[index], self.modes, min(self.solved[-1][0] + rise, wave))
            is_last = np.isclose(search.wave, wave, rtol=1e-12, atol=0)
            found = search.newton(self._guess(search.wave), self.jacobian)
            if found and is_last and not search.has_settled(found[0]):  # the last step may have stirred the fast modes
                found = search.newton(found[0].end, found[1])
            if found and (not is_last or search.has_settled(found[0])):
                (shot, self.jacobian), self.needed, rise = found, index, 2 * rise
                self.solved.append((search.wave, shot.end))
                if is_last:
                    return shot if self.jacobian.is_stable else None
            elif not found and rise > LEAST_DRIVE_STEP * wave:
                rise = (search.wave - self.solved[-1][0]) / 2
            elif index + 1 < len(self.transients):
                index, self.jacobian = index + 1, None
            else:
                break
        self.jacobian = None  # it may belong to another try
        return None

    def _guess(self, wave: float) -> Array:
        """On the line through the last two states."""
        if len(self.solved) == 1:
            return self.solved[0][1]
        (lower, before), (upper, last) = self.solved[-2:]
        return last + (last - before) * min((wave - upper) / (upper - lower), MAX_EXTRAPOLATION)


@dataclass(frozen=True, eq=False)
class _Search:
    transient: Transient
    modes: SlowModes
    wave: float

    def can_set_long_modes(self) -> bool:
        """Not if a device keeps such a state to itself: a nudge is then gone at once, and no drift would show."""
        try:
            kept = np.linalg.eigvals(self._jacobian(self._shot(self.modes.bias)).halfway)
        except _GaveUpError:
            return False
        return int(np.count_nonzero(abs(kept) > SURVIVING)) >= self.modes.long_modes

    def newton(self, start: Array, jacobian: _Jacobian | None) -> tuple[_Shot, _Jacobian] | None:
        """None once a step by a fresh Jacobian leads no nearer."""
        with suppress(_GaveUpError):
            shot = self._shot(start)
            for _ in range(MAX_NEWTON_STEPS):
                is_fresh = jacobian is None
                jacobian = jacobian or self._jacobian(shot)
                trial = self._shot(shot.end + jacobian.end @ jacobian.step(shot))
                before_v, after_v = jacobian.distance_v(shot), jacobian.distance_v(trial)
                contracts = after_v <= CONTRACTION * before_v
                is_close = after_v < CLOSE_V + CLOSE_FRACTION * np.linalg.norm(trial.halfway)
                tones_stay = self.transient.wanted.is_negligible(trial.lines[-1] - shot.lines[-1], trial.lines[-1])
                if is_close and tones_stay and (contracts or is_fresh):
                    return trial, jacobian
                if after_v < before_v or is_close:
                    shot = trial
                elif is_fresh:
                    break
                if not contracts:
                    jacobian = None
        return None

    def has_settled(self, shot: _Shot) -> bool:
        """Whether the fast modes have."""
        early, late = shot.lines
        return self.transient.wanted.is_negligible(late - early, late)

    def _jacobian(self, shot: _Shot) -> _Jacobian:
        nudges_v = np.minimum(NUDGE_V, MAX_NUDGE_V / abs(self.modes.shapes).max(axis=0))
        nudged = [self._shot(shot.start + change) for change in (self.modes.shapes * nudges_v).T]

        def slopes(name: str) -> Array:
            return np.stack([getattr(each, name) - getattr(shot, name) for each in nudged], axis=-1) / nudges_v

        halfway_s, end_s = self.transient.readings_s
        least_drift = (end_s - halfway_s) / NEVER_S
        return _Jacobian(slopes("end"), slopes("halfway"), slopes("drift"), least_drift)

    def _shot(self, start: Array) -> _Shot:
        waveforms = self.transient.run(self.wave, dict(zip(self.modes.names, start, strict=True)))
        if not waveforms:
            raise _GaveUpError
        halfway, end = self.transient.values(waveforms, self.modes.names)
        states, lines = self.modes.states, self.transient.lines(waveforms) / (self.wave or 1.0)
        return _Shot(start, end, states @ halfway, states @ (end - halfway), lines)
