"""Steady states under one tone or two, a curve (one temperature and frequency, rising drive) at a time."""

import numpy as np

from pabehav.dataset import Array, Dataset
from pabehav.errors import SimulationError
from pabehav.metrics import peak_volts
from pabehav.simulators.analyses import Drive, TwoTones
from pabehav.simulators.running import PORTS, run_bench
from pabehav.simulators.shooting import shoot
from pabehav.simulators.slow_modes import slow_modes
from pabehav.simulators.small_signal import s_parameters
from pabehav.simulators.transient import DriveRun, Transient

FIRST_SETTLING_PERIODS = (24, 2000)
SETTLING_DELAYS = 16  # group delays; with fewer, a narrow-band circuit would go through every try
# Multiples of the first try's settling time and steps. Slow modes need the one; edges a step or two wide, which make
# a steady tone jitter or the simulator give up, need the other.
TRANSIENT_TRIES = ((1, 1), (3, 1), (3, 2), (9, 1), (9, 4), (27, 2), (81, 2))
RAMP_DB = np.arange(-30.0, 0.5, 1.0)  # up to a drive that harmonic balance missed
DELAY_STEP = 1e-4  # of the frequency


class ConvergenceError(SimulationError):
    """Some points found no steady state. `partial` holds the others."""

    def __init__(self, message: str, partial: Dataset, failed: Array) -> None:
        super().__init__(message)
        self.partial = partial
        self.failed = failed  # rows of temp_c, freq_hz, pin_dbm


def one_tone(curve: DriveRun, drive: Drive) -> Array:
    """Both port voltages over the incident wave, (points, 2); NaN where no steady state was found."""
    volts = np.full((curve.pin_dbm.size, 2), np.nan, complex)
    if (harmonics := drive.harmonics) and curve.parts[0].program.has_harmonic_balance:
        volts = _harmonic_balance(curve, curve.pin_dbm, harmonics)
        for row in np.flatnonzero(np.isnan(volts[:, 0])):
            volts[row] = _harmonic_balance(curve, curve.pin_dbm[row] + RAMP_DB, harmonics)[-1]
    left = np.isnan(volts[:, 0])
    volts[left] = _transients(curve, curve.pin_dbm[left], [1], [], drive)[:, :, 0]
    return volts


def two_tones(curve: DriveRun, analysis: TwoTones) -> Array:
    """The output over one incident wave at the two tones and the two IM3 products, (points, 4).

    Always by transient: it is quicker than two-tone harmonic balance, which also fails in compression. The spacing is
    moved to the nearest that divides both tones.
    """
    lower = round(curve.freq_hz / analysis.spacing_hz - 0.5) if analysis.spacing_hz else 100
    return _transients(curve, curve.pin_dbm, [lower, lower + 1], [lower - 1, lower + 2], analysis)[:, 1]


def baseband(curve: DriveRun) -> Array:
    """The output envelope over the input envelope, which is put off both axes to exercise all four ports."""
    envelope = peak_volts(curve.pin_dbm)
    direction = 0.6 + 0.8j
    run = run_bench(curve.parts, "baseband", curve.temp_c, freq_hz=curve.freq_hz, volts=envelope, direction=direction)
    vectors = run.results["bias"]
    gain = np.full((envelope.size, 1), np.nan, complex)
    done = vectors["i_out"].size
    gain[:done, 0] = (vectors["i_out"] + 1j * vectors["q_out"]) / (envelope[:done] * direction)
    return gain


def _harmonic_balance(curve: DriveRun, pin_dbm: Array, harmonics: int) -> Array:
    """Each point starts from the one before it, and the sweep stops at the first that fails."""
    wave = peak_volts(pin_dbm)
    run = run_bench(curve.parts, "balance", curve.temp_c, freq_hz=curve.freq_hz, volts=2 * wave, harmonics=harmonics)
    volts = np.full((wave.size, 2), np.nan, complex)
    if spectra := run.results.get("balance"):
        fundamental = np.transpose([spectra[port][1 :: harmonics + 1] for port in PORTS])
        volts[: len(fundamental)] = fundamental
    return volts / (-1j * wave[:, None])  # the source is a sine


def _transients(
    curve: DriveRun, pin_dbm: Array, tones: list[int], products: list[int], analysis: Drive | TwoTones
) -> Array:
    """Port voltages over the incident wave, (points, 2, lines). Lines are multiples of the beat frequency."""
    volts = np.full((pin_dbm.size, 2, len(tones + products)), np.nan, complex)
    if not pin_dbm.size:
        return volts
    settling = max(_first_settling_periods(curve), analysis.settle_s * curve.freq_hz)
    if isinstance(analysis, Drive) and analysis.find_slow_modes:
        modes = slow_modes(curve.parts, curve.temp_c, curve.freq_hz, settling)
        if modes.outlast_a_run:
            return shoot(curve, peak_volts(pin_dbm), modes, analysis.steps_per_period)
        if modes.states.size:  # a shorter run would show too little of their change
            settling = modes.run_periods
    needed = 0
    for row, wave in enumerate(peak_volts(pin_dbm)):
        for index, (longer, finer) in list(enumerate(TRANSIENT_TRIES))[needed:]:
            transient = Transient(curve, tones, products, settling * longer, analysis.steps_per_period * finer)
            if waveforms := transient.run(wave):
                early, late = transient.lines(waveforms) / wave
                if transient.is_negligible(late - early, late):
                    volts[row], needed = late, index  # the next drive is likely to need as much
                    break
    return volts


def _first_settling_periods(curve: DriveRun) -> float:
    """From the group delay, which in periods is -f d(phase)/df / 2 pi."""
    below, above = s_parameters(curve.parts, curve.freq_hz * np.array([1, 1 + DELAY_STEP]), curve.temp_c).s[:, 1, 0]
    delay_periods = abs(np.angle(above * below.conjugate())) / (2 * np.pi * DELAY_STEP)
    return float(np.clip(SETTLING_DELAYS * delay_periods, *FIRST_SETTLING_PERIODS))
