"""Steady states under one tone or two, a curve (one bench, temperature and frequency, rising drive) at a time."""

from collections.abc import Sequence

import numpy as np

from pabehav.dataset import Array, Dataset
from pabehav.errors import SimulationError
from pabehav.metrics import peak_volts
from pabehav.simulators.analyses import Drive, TwoTones
from pabehav.simulators.bench import Bench
from pabehav.simulators.running import run_bench
from pabehav.simulators.shooting import shoot
from pabehav.simulators.slow_modes import slow_modes
from pabehav.simulators.small_signal import s_parameters
from pabehav.simulators.transient import DriveRun, Lines, Transient
from pabehav.simulators.two_port import TwoPort

FIRST_SETTLING_PERIODS = (24, 2000)
SETTLING_DELAYS = 16  # group delays; with fewer, a narrow-band circuit would go through every try
# Multiples of the first try's settling time and steps. Slow modes need the one; edges a step or two wide, which make
# a steady tone jitter or the simulator give up, need the other.
TRANSIENT_TRIES = ((1, 1), (3, 1), (3, 2), (9, 1), (9, 4), (27, 2), (81, 2))
RAMP_DB = np.arange(-30.0, 0.5, 1.0)  # up to a drive that harmonic balance missed
DELAY_STEP = 1e-4  # of the frequency
LEAST_GAIN = 1e-20  # a part that is off has no output to refer its harmonics to


class ConvergenceError(SimulationError):
    """Some points found no steady state. `partial` holds the others."""

    def __init__(self, message: str, partial: Dataset, failed: Array) -> None:
        super().__init__(message)
        self.partial = partial
        self.failed = failed  # rows of temp_c, freq_hz and pin_dbm, then any vdd_v, load_mag and load_deg


def one_tone(curve: DriveRun, drive: Drive) -> Array:
    """b1 / a1, b2 / a1, |a1| over the source's wave, each harmonic of b2, and each supply's current: (points, those).

    A harmonic is over |b2|, at its angle for a1 a cosine. NaN where no steady state was found.
    """
    bench, orders = curve.bench, np.arange(2, drive.recorded_harmonics + 1)
    lines = Lines((1,), tuple(orders.tolist()), len(bench.supplies))
    found = np.full((curve.pin_dbm.size, lines.count), np.nan, complex)
    if (harmonics := drive.harmonics) and bench.parts[0].program.has_harmonic_balance:
        found = _harmonic_balance(curve, curve.pin_dbm, lines, harmonics)
        for row in np.flatnonzero(np.isnan(found[:, 0])):
            found[row] = _harmonic_balance(curve, curve.pin_dbm[row] + RAMP_DB, lines, harmonics)[-1]
    left = np.isnan(found[:, 0])
    found[left] = _transients(curve, curve.pin_dbm[left], lines, drive)
    first, b2, overtones, currents = np.split(found, [1, 2, 2 + orders.size], axis=1)
    a1, b1 = bench.input_waves(first)
    with np.errstate(invalid="ignore"):  # of the points that failed
        # A phasor against a sine is j times that against a cosine. Time is then shifted until a1 has no phase.
        overtones = -1j * overtones / np.maximum(abs(b2), LEAST_GAIN) * (1j * abs(a1) / a1) ** orders
        return np.hstack([b1 / a1, b2 / a1, abs(a1), overtones, currents * peak_volts(curve.pin_dbm)[:, None]])


def two_tones(curve: DriveRun, analysis: TwoTones) -> Array:
    """The output over one incident wave at the two tones and the two IM3 products, (points, 4).

    Always by transient: it is quicker than two-tone harmonic balance, which also fails in compression. The spacing is
    moved to the nearest that divides both tones.
    """
    lower = round(curve.freq_hz / analysis.spacing_hz - 0.5) if analysis.spacing_hz else 100
    lines = Lines((lower, lower + 1), (lower - 1, lower + 2), supplies=0)
    return _transients(curve, curve.pin_dbm, lines, analysis)[:, 2:6]


def baseband(curve: DriveRun) -> Array:
    """The output envelope over the input envelope, which is put off both axes to exercise all four ports."""
    envelope = peak_volts(curve.pin_dbm)
    direction = 0.6 + 0.8j
    run = run_bench(curve.bench, "baseband", curve.temp_c, freq_hz=curve.freq_hz, volts=envelope, direction=direction)
    vectors = run.results["bias"]
    gain = np.full((envelope.size, 1), np.nan, complex)
    done = vectors["i_out"].size
    gain[:done, 0] = (vectors["i_out"] + 1j * vectors["q_out"]) / (envelope[:done] * direction)
    return gain


def _harmonic_balance(curve: DriveRun, pin_dbm: Array, lines: Lines, harmonics: int) -> Array:
    """As `_transients`. Each point starts from the one before it, and the sweep stops at the first that fails."""
    bench, wave = curve.bench, peak_volts(pin_dbm)
    volts = bench.source_volts(wave)
    run = run_bench(bench, "balance", curve.temp_c, freq_hz=curve.freq_hz, volts=volts, harmonics=harmonics)
    found = np.full((wave.size, lines.count), np.nan, complex)
    if vectors := run.results.get("balance"):
        signals, multiples = lines.places
        spectra = bench.signals(vectors)
        done = spectra.shape[1] // (harmonics + 1)
        spectra = spectra[:, : done * (harmonics + 1)].reshape(len(spectra), done, harmonics + 1)
        found[:done] = spectra[signals, :, multiples].T * np.where(multiples, 1j, 1)  # the source is a sine
    return found / wave[:, None]


def _transients(curve: DriveRun, pin_dbm: Array, lines: Lines, analysis: Drive | TwoTones) -> Array:
    """The lines over the source's wave, (points, lines)."""
    found = np.full((pin_dbm.size, lines.count), np.nan, complex)
    if not pin_dbm.size:
        return found
    settling = max(
        first_settling_periods(curve.bench.parts, curve.temp_c, curve.freq_hz), analysis.settle_s * curve.freq_hz
    )
    if isinstance(analysis, Drive) and analysis.find_slow_modes:
        # Between 50 ohm first: the charge between a DC block and a load's capacitor is slow, but nothing moves it.
        matched = Bench(curve.bench.parts)
        modes = slow_modes(matched, curve.temp_c, curve.freq_hz, settling)
        if modes.outlast_a_run:
            if curve.bench != matched:
                modes = slow_modes(curve.bench, curve.temp_c, curve.freq_hz, settling)
            return shoot(curve, peak_volts(pin_dbm), modes, lines, analysis.steps_per_period)
        if modes.states.size:  # a shorter run would show too little of their change
            settling = modes.run_periods
    needed = 0
    for row, wave in enumerate(peak_volts(pin_dbm)):
        for index, (longer, finer) in list(enumerate(TRANSIENT_TRIES))[needed:]:
            transient = Transient(curve, lines, settling * longer, analysis.steps_per_period * finer)
            if waveforms := transient.run(wave):
                early, late = transient.lines(waveforms) / wave
                if lines.is_negligible(late - early, late):
                    found[row], needed = late, index  # the next drive is likely to need as much
                    break
    return found


def first_settling_periods(parts: Sequence[TwoPort], temp_c: float, freq_hz: float) -> float:
    """From the group delay, which in periods is -f d(phase)/df / 2 pi."""
    below, above = s_parameters(parts, freq_hz * np.array([1, 1 + DELAY_STEP]), temp_c).s[:, 1, 0]
    delay_periods = abs(np.angle(above * below.conjugate())) / (2 * np.pi * DELAY_STEP)
    return float(np.clip(SETTLING_DELAYS * delay_periods, *FIRST_SETTLING_PERIODS))
