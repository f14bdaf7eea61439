"""S-parameters and noise parameters, from AC and noise analyses."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.constants import Boltzmann

from pabehav.dataset import Z0_OHM, Array, NoiseParameters, SParameters
from pabehav.metrics import NOISE_REFERENCE_K
from pabehav.simulators.bench import PORTS, Bench
from pabehav.simulators.running import Run, run_bench
from pabehav.simulators.two_port import TwoPort

SAME_FREQUENCY = 1e-11  # relative


def s_parameters(parts: Sequence[TwoPort], freq_hz: Array, temp_c: float) -> SParameters:
    return SParameters(temp_c, freq_hz, s_matrix(parts, freq_hz, temp_c))


def s_matrix(parts: Sequence[TwoPort], freq_hz: Array, temp_c: float, probes: Sequence[str] = ()) -> Array:
    """(frequencies, ports, ports): the input and the output, then the two ports of the probe under each path.

    Each port is driven in turn. A source of 2 V sends a wave of 1 V, so S is the ports' voltages less that wave.
    """
    run = run_bench(Bench(parts), "small_signal", temp_c, paths=probes, freq_hz=freq_hz, sweeps=linear_sweeps(freq_hz))
    nodes = [*PORTS, *(f"{path}probe_port{port}" for path in probes for port in (1, 2))]
    volts = [[_swept(run, f"drive{drive}", freq_hz, node) for drive in range(len(nodes))] for node in nodes]
    return np.moveaxis(np.array(volts), -1, 0) - np.eye(len(nodes))


def quiescent_a(parts: Sequence[TwoPort], temp_c: float) -> Array:
    """The current of each supply without drive."""
    bench = Bench(parts)
    return bench.signals(run_bench(bench, "bench", temp_c).results["bias"])[2:, 0]


def noise_parameters(parts: Sequence[TwoPort], freq_hz: Array, temp_c: float) -> NoiseParameters:
    """From the noise behind four noiseless sources, all 50 ohm at DC so that the bias stays as it is.

    Referred to a source Z, the noise is |v + Z i|^2 = Cvv + |Z|^2 Cii + 2 Re(Z* Cvi), linear in four unknowns. In
    units of 50 ohm and 4 k T0 they give (H. Hillbrand and P. Russer, IEEE Trans. Circuits Syst. 23, 235, 1976)

        Rn = Cvv,    Yopt = (sqrt(Cvv Cii - Im(Cvi)^2) + j Im Cvi) / Cvv,    Fmin = 1 + 2 (Re Cvi + Cvv Re Yopt)
    """
    omega, middle = 2 * np.pi * freq_hz, 2 * np.pi * np.sqrt(freq_hz[0] * freq_hz[-1])
    rows, densities = [], []
    for series, shunt in ((0, 0), (1, 0), (2, 0), (0, 1)):  # reactance and susceptance in mid-band, in units of 50 ohm
        henry, farad = series * Z0_OHM / middle, shunt / Z0_OHM / middle
        run = run_bench(
            Bench(parts), "noise", temp_c, freq_hz=freq_hz, sweeps=linear_sweeps(freq_hz), henry=henry, farad=farad
        )
        divider = 1 / (1 + 1j * omega * farad * Z0_OHM)
        z = divider + 1j * omega * henry / Z0_OHM
        rows.append([np.ones_like(omega), abs(z) ** 2, 2 * z.real, 2 * z.imag])
        densities.append(run.simulator.input_noise(partial(_swept, run, "noise", freq_hz)) * abs(divider) ** 2)
    excess = np.transpose(densities) / (4 * Boltzmann * NOISE_REFERENCE_K * Z0_OHM)
    cvv, cii, cvi_real, cvi_imag = np.linalg.solve(np.moveaxis(np.array(rows), -1, 0), excess[..., None])[..., 0].T
    # A noiseless part, or one with a single source of noise, has its optimum on the rim, where the formulas fail.
    least = 1e-12 * (1 + abs(cvv) + abs(cii))
    cvv, cii = np.maximum(cvv, least), np.maximum(cii, least)
    y_opt = (np.sqrt(np.maximum(cvv * cii - cvi_imag**2, least**2)) + 1j * cvi_imag) / cvv
    nfmin_db = 10 * np.log10(1 + 2 * np.maximum(cvi_real + cvv * y_opt.real, 0))
    return NoiseParameters(temp_c, freq_hz, nfmin_db, (1 - y_opt) / (1 + y_opt), cvv * Z0_OHM)


def linear_sweeps(freq_hz: Array) -> list[tuple[int, float, float]]:
    """Few even sweeps (points, first, last) that pass through every frequency: ngspice cannot sweep a list."""
    sweeps, start, grid = [], 0, freq_hz.tolist()
    while start < len(grid):
        last = min(start + 1, len(grid) - 1)
        while last + 1 < len(grid):
            expected_hz = grid[start] + (grid[last] - grid[start]) * (last + 1 - start) / (last - start)
            if abs(grid[last + 1] - expected_hz) > 1e-14 * expected_hz:
                break
            last += 1
        points = last + 1 - start
        sweeps.append((3 if points == 2 else points, grid[start], grid[last]))  # asked for two, it computes one
        start = last + 1
    return sweeps


def _swept(run: Run, analysis: str, freq_hz: Array, name: str) -> Array:
    vectors = run.results.get(analysis, {})
    if name in vectors and vectors[name].size:
        swept_hz = vectors["frequency"].real
        rows = np.searchsorted(swept_hz, freq_hz * (1 - SAME_FREQUENCY)).clip(max=swept_hz.size - 1)
        if np.allclose(swept_hz[rows], freq_hz, rtol=SAME_FREQUENCY, atol=0) and np.isfinite(vectors[name]).all():
            return vectors[name][rows]
    raise run.failure("did not finish a sweep over frequency")
