"""Finds the parts of a circuit's state that move far more slowly than its RF, from the simulator's own AC response.

About the operating point the unknowns x obey (G + jwC) x = u. Put a current u into each node in turn, and call the
responses X(w), of shape (unknowns, nodes). Two frequencies a and b then give

    X(a) - X(b) = j (b - a) M X(b),    with M = (G + jaC)^-1 C,

so M follows by least squares. Its eigenvalues are 1 / (ja - s), where s are the circuit's poles: the shift and invert
of Y. Saad, Numerical Methods for Large Eigenvalue Problems, section 8.1. No netlist is read, so it makes no difference
where a part stands or how its value is given.
"""

import re
from dataclasses import dataclass

import numpy as np
from scipy.linalg import schur

from pabehav.dataset import Z0_OHM, Array
from pabehav.simulators.bench import Bench
from pabehav.simulators.running import run_bench

LEAST_RUN_PERIODS = 96
RUN_TIME_CONSTANTS = 8  # a mode is slow unless a run lasts this many of its time constants
DECADES = np.arange(-10, 2)  # of the frequencies b, against a
SHIFT = DECADES.tolist().index(0)
RANK_TOLERANCE = 1e-9
HIDDEN_FRACTION = 1e-3  # of a response, that may change slowly without a state to explain it


@dataclass(frozen=True, eq=False)
class SlowModes:
    """The slow states are z = states @ x, in volts; a current counts by its voltage across 50 ohm."""

    names: list[str]  # of the unknowns x
    bias: Array  # x at the operating point
    states: Array  # (modes, unknowns)
    shapes: Array  # (unknowns, modes): the change of x that moves one state by a volt, and no other
    run_periods: float  # after which every other mode has died away
    long_modes: int  # how many have a time constant longer than that
    longest_s: float  # the longest time constant of a slow mode; 0 without one
    has_hidden_mode: bool  # something is slow inside a device, where the simulator shows no unknown

    @property
    def outlast_a_run(self) -> bool:
        return self.long_modes > 0 or self.has_hidden_mode


def slow_modes(bench: Bench, temp_c: float, freq_hz: float, settling_periods: float = 0.0) -> SlowModes:
    """The modes that would not die away in a transient at this frequency, of at least `settling_periods`."""
    run_periods = max(settling_periods, LEAST_RUN_PERIODS)
    run_s = run_periods / freq_hz
    unknowns = run_bench(bench, "unknowns", temp_c).results["unknowns"]
    names = [name for name in unknowns if not re.match(bench.parts[0].program.bench_vector, name)]
    to_volts = np.array([Z0_OHM if re.search(bench.parts[0].program.current_vector, name) else 1.0 for name in names])
    omega, responses = _responses(bench, temp_c, names, RUN_TIME_CONSTANTS / run_s * 10.0**DECADES)
    responses = responses * to_volts[:, None]
    matrix = _shifted_inverse(responses, omega)

    def is_slower(eigenvalue: complex, rate: float = omega[SHIFT]) -> bool:
        """|s| < rate, without dividing by an eigenvalue that may be zero."""
        return abs(1j * omega[SHIFT] * eigenvalue - 1) < rate * abs(eigenvalue)

    left, right = (_real_basis(*schur(each, "complex", sort=is_slower)[1:]) for each in (matrix.T, matrix))
    return SlowModes(
        names,
        bias=np.array([unknowns[name][0] for name in names]),
        states=left.T * to_volts,
        shapes=right @ np.linalg.pinv(left.T @ right) / to_volts[:, None],
        run_periods=run_periods,
        long_modes=sum(is_slower(each, 1 / run_s) for each in np.linalg.eigvals(matrix)),
        longest_s=_longest_time_constant_s(left.T @ responses[:SHIFT], omega[:SHIFT]),
        has_hidden_mode=_has_hidden_mode(responses, omega, matrix),
    )


def _responses(bench: Bench, temp_c: float, names: list[str], omega: Array) -> tuple[Array, Array]:
    """The frequencies as the simulator rounded them, and X: (frequencies, unknowns, nodes)."""
    # ngspice marks with # the nodes inside a device, which nothing can join.
    nodes = [name for name in names if "#" not in name and not re.search(bench.parts[0].program.current_vector, name)]
    run = run_bench(bench, "injection", temp_c, injected=nodes, freq_hz=omega / (2 * np.pi))
    sweeps = [run.results.get(f"injection{index}", {}) for index in range(len(nodes))]
    if not all(sweep and sweep["frequency"].size == omega.size for sweep in sweeps):
        raise run.failure("could not sweep the circuit for its slow time constants")
    return 2 * np.pi * sweeps[0]["frequency"].real, np.transpose([[sweep[name] for name in names] for sweep in sweeps])


def _shifted_inverse(responses: Array, omega: Array) -> Array:
    """M: (unknowns, unknowns)."""
    others = np.delete(responses, SHIFT, axis=0)
    slopes = (responses[SHIFT] - others) / (1j * (np.delete(omega, SHIFT) - omega[SHIFT]))[:, None, None]
    given, wanted = np.hstack([*others]), np.hstack(slopes)
    sizes = np.hypot(np.linalg.norm(given, axis=0), np.tile(np.linalg.norm(responses[SHIFT], axis=0), len(others)))
    sizes[sizes == 0] = 1  # a node that a source holds has no response
    return np.linalg.lstsq((given / sizes).T, (wanted / sizes).T, rcond=RANK_TOLERANCE)[0].T


def _real_basis(schur_vectors: Array, count: int) -> Array:
    """Poles come in conjugate pairs, so the space of the first `count` vectors has a real orthonormal basis."""
    chosen = schur_vectors[:, :count]
    return np.linalg.svd(np.hstack([chosen.real, chosen.imag]), full_matrices=False)[0][:, :count]


def _longest_time_constant_s(states: Array, omega: Array) -> float:
    """With a = 0 the eigenvalues of M are the time constants, which those of the shifted M cannot resolve."""
    given, wanted = np.hstack(1j * omega[:, None, None] * states), np.hstack(states[0] - states)
    return float(abs(np.linalg.eigvals(wanted @ np.linalg.pinv(given))).max(initial=0))


def _has_hidden_mode(responses: Array, omega: Array, matrix: Array) -> bool:
    """Whether X changes at low frequencies in a way that M does not account for.

    Fast modes that M lacks, as in a transmission line, change it by less than b / a.
    """
    low, low_omega = responses[:SHIFT], omega[:SHIFT, None, None]
    misfit = responses[SHIFT] - low - 1j * (low_omega - omega[SHIFT]) * (matrix @ low)
    allowed = (HIDDEN_FRACTION + low_omega / omega[SHIFT]) * np.linalg.norm(responses, axis=1).max(axis=0)
    return bool((abs(misfit - misfit[0]) > allowed).any())
