"""A model's compression, sampled as the curves that a circuit is fitted to, each point with its tolerance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.interpolate import make_interp_spline

from pabehav import bands
from pabehav.circuit.drift import DriftBasis
from pabehav.circuit.sampling import circuit_bands, filled, widened
from pabehav.dataset import Array
from pabehav.interpolation import thinned
from pabehav.metrics import from_db, peak_volts, power_dbm
from pabehav.rational.poles import root_spaced
from pabehav.surrogates import Model

LOWEST_DRIVE, LEAST_SPAN_DB = 0.04, 15  # a curve starts at this many knees, and at least this far under its top
STEPS = np.linspace(1, 0, 28) ** 1.4  # from there to the top of the sweep, closer together near the top
OVERDRIVE_DB = np.array([1.5, 3.0, 5.0, 7.0, 9.5, 12.0, 15.0, 18.0, 22.0, 30.0])  # past the top
OVERDRIVE_CEILING_DB = 1.8  # over the sweep's highest output
SATURATING_DB = 10  # past the top
MILD_EXPANSION = 1.4
MOST_SWEPT, LEAST_FILLED, SWEPT_WITHOUT_DATA = 50, 25, 40  # numbers of frequencies
BEYOND_SWEEP = np.array([1.02, 1.05, 1.12, 1.25, 1.5, 2, 3, 5, 9, 20, 100])  # further ones, as ratios to either end

# Tolerances, as the (least, growth, most) of `_tolerances`: of the relative magnitude, and of phase in radians.
MAGNITUDE_TOLERANCE, PHASE_TOLERANCE = (0.005, 0.045, 0.035), (0.013, 0.02, 0.04)
OVERDRIVE_TOLERANCE, LOOSEST = 0.12, 0.4
IM3_RELATIVE, IM3_ABSOLUTE = 0.05, 2e-5  # the tolerance of IM3 is their sum
# What multiplies a tolerance. Out of band it is enough to keep harmonics and far-off tones plausible.
UNKNOWN_PHASE_SLACK = 4.0
BETWEEN_SWEPT_SLACK, UNSWEPT_SLACK, OUT_OF_BAND_SLACK = 2.0, 4.0, 40.0
# Causality may not allow the swept AM/PM at other frequencies too. There the tolerances grow by these times it.
MAGNITUDE_PER_AM_PM, PHASE_PER_AM_PM = 1 / 3, 1.5


@dataclass(frozen=True)
class DriveSamples:
    """Curves over drive. Frequency and temperature are (curves,), and the next six (curves, points)."""

    freq_hz: Array
    temp_c: Array
    drive: Array  # the small_signal-signal output's amplitude over the knee
    ratio: Array  # complex gain over small_signal-signal gain
    tolerance: Array  # of the relative magnitude
    phase_tolerance_rad: Array
    minimax: Array  # met as closely as may be
    bounded: Array  # need only be within their tolerance; the rest are guesses, which give way to both
    log_knee: Array  # the coefficients of ln(knee in volts) over temperature
    expansion: float  # see `_expansion`

    @cached_property
    def im3(self) -> Array:
        """(curves, peaks, points): what turns a curve's gain into the IM3 of two close tones, in tolerances.

        Two tones that peak at x have the envelope x cos(a), so IM3 is in proportion to the mean over a of
        ratio(x cos a) cos(a) cos(3 a).
        """
        angle = (np.arange(24) + 0.5) * np.pi / 48  # a quarter of the envelope's period
        matrices = []
        for drive, ratio, minimax in zip(self.drive, self.ratio, self.minimax, strict=True):
            envelope = np.maximum(drive[: len(STEPS), None] * np.cos(angle), drive[0])
            # Gain departs from 1 in proportion to power, so power is the axis to interpolate on.
            between = make_interp_spline(drive**2, np.eye(len(drive)), k=1)(envelope**2)
            matrix = np.einsum("pai,a->pi", between, np.cos(angle) * np.cos(3 * angle)) / len(angle)
            size = np.maximum.accumulate(abs(matrix @ ratio))  # a null is not chased
            matrices.append(minimax[0] * matrix / (IM3_RELATIVE * size + IM3_ABSOLUTE)[:, None])
        return np.array(matrices)


def sample_drive(model: Model, drift: DriftBasis) -> DriveSamples:
    """Until they are flattened into curves, the arrays here are (frequencies, temperatures, points)."""
    assert model.sweep_range_hz is not None
    freq_hz, slack = _frequencies(model, model.sweep_range_hz)
    swept_hz = np.clip(freq_hz, *model.sweep_range_hz)[:, None, None]  # elsewhere the nearest swept curve holds
    temp_c = drift.samples(5)["temp_c"][:, None]
    small_signal = model.s(swept_hz, temp_c)[..., 1, 0]
    top_dbm = model.top_pin_dbm(swept_hz, temp_c)

    expansion = _expansion(model, freq_hz[slack == 1, None, None], temp_c)
    log_knee = _log_knee(model, drift, freq_hz[slack == 1], expansion)
    knee_volts = drift.scale(log_knee, {"temp_c": temp_c})
    lowest_dbm = np.minimum(
        power_dbm(LOWEST_DRIVE / np.sqrt(expansion) * knee_volts / small_signal), top_dbm - LEAST_SPAN_DB
    )
    pin_dbm = np.concatenate([top_dbm + STEPS * (lowest_dbm - top_dbm), top_dbm + OVERDRIVE_DB], axis=-1)
    overdriven = pin_dbm > top_dbm
    ratio = model.s(swept_hz, temp_c, pin_dbm)[..., 1, 0] / small_signal
    drive = abs(small_signal) * peak_volts(pin_dbm) / knee_volts

    # Past the top, the output may neither fall nor rise far.
    output = abs(ratio) * drive
    ceiling = np.where(overdriven, 0, output).max(axis=(0, 2), keepdims=True) * from_db(OVERDRIVE_CEILING_DB).real
    at_top = overdriven * output[..., [len(STEPS) - 1]]
    ratio = ratio * np.clip(output, at_top, ceiling) / output

    tolerance, phase_tolerance_rad = _tolerances(ratio, overdriven, model.has_am_pm)
    slack = np.broadcast_to(slack[:, None, None], drive.shape)
    am_pm_rad = (slack >= UNSWEPT_SLACK) * np.maximum.accumulate(abs(np.angle(ratio)), axis=-1)
    arrays = {
        "drive": drive,
        "ratio": ratio,
        "tolerance": np.minimum(tolerance * slack + MAGNITUDE_PER_AM_PM * am_pm_rad, LOOSEST),
        "phase_tolerance_rad": np.minimum(phase_tolerance_rad * slack, LOOSEST) + PHASE_PER_AM_PM * am_pm_rad,
        "bounded": overdriven | (slack == OUT_OF_BAND_SLACK),
        "minimax": (slack < UNSWEPT_SLACK) & ~overdriven,
    }
    return DriveSamples(
        freq_hz=np.repeat(freq_hz, len(temp_c)),
        temp_c=np.tile(temp_c.ravel(), len(freq_hz)),
        log_knee=log_knee,
        expansion=expansion,
        **{name: array.reshape(-1, drive.shape[-1]) for name, array in arrays.items()},
    )


def _tolerances(ratio: Array, overdriven: Array, has_am_pm: bool) -> tuple[Array, Array]:
    """Of magnitude and phase: min(least + growth |ln ratio|^2, most), with the largest |ln ratio| up to each drive.

    Magnitude is tight through 1 dB of compression, where an error moves P1dB by three times as much. Both ease in deep
    compression.
    """
    departure = np.maximum.accumulate(abs(np.log(ratio)), axis=-1)
    magnitude, phase_rad = (
        np.minimum(least + growth * departure**2, most)
        for least, growth, most in (MAGNITUDE_TOLERANCE, PHASE_TOLERANCE)
    )
    phase_rad *= 1.0 if has_am_pm else UNKNOWN_PHASE_SLACK
    return np.where(overdriven, OVERDRIVE_TOLERANCE, magnitude), np.where(overdriven, LOOSEST, phase_rad)


def _frequencies(model: Model, sweep_range_hz: tuple[float, float]) -> tuple[Array, Array]:
    """Frequencies from far below the band to far above it, and how many times the tolerance holds at each."""
    low_hz, high_hz = widened(sweep_range_hz)
    low_hz = max(low_hz, 1e-4 * high_hz)
    swept_hz = root_spaced((low_hz, high_hz), SWEPT_WITHOUT_DATA)
    if model.data.sweep is not None:
        swept_hz = thinned(np.unique(model.data.sweep.freq_hz), MOST_SWEPT, favour_low=True)
    grid_hz = filled(np.union1d(swept_hz, [low_hz, high_hz]), LEAST_FILLED)
    freq_hz = np.concatenate([low_hz / BEYOND_SWEEP[::-1], grid_hz, high_hz * BEYOND_SWEEP])
    is_swept, on_grid = np.isin(freq_hz, swept_hz), np.isin(freq_hz, grid_hz)
    in_band = bands.in_band(freq_hz, circuit_bands(model))
    matters = in_band | (not in_band[is_swept].any())  # a sweep that lies wholly out of band is all there is
    places = [is_swept & matters, on_grid & matters, in_band | on_grid]
    return freq_hz, np.select(places, [1.0, BETWEEN_SWEPT_SLACK, UNSWEPT_SLACK], OUT_OF_BAND_SLACK)


def _expansion(model: Model, freq_hz: Array, temp_c: Array) -> float:
    """How many times the gain typically rises with drive, beyond what class AB does; about 7 for class C.

    The knee is that much lower and the residues that much larger, so that the branches lie where the gain moves.
    """
    pin_dbm = model.top_pin_dbm(freq_hz, temp_c) - np.arange(40.0)
    ratio = model.s(freq_hz, temp_c, pin_dbm)[..., 1, 0] / model.s(freq_hz, temp_c)[..., 1, 0]
    return max(float(np.median(abs(ratio).max(axis=-1))) / MILD_EXPANSION, 1.0)


def _log_knee(model: Model, drift: DriftBasis, freq_hz: Array, expansion: float) -> Array:
    """The knee whose square wave has the model's saturated output as its fundamental, over the expansion.

    knee = pi / 4 * amplitude / expansion, where the amplitude is the geometric mean over frequency.
    """
    freq_hz, temp_c = freq_hz[:, None], drift.samples()["temp_c"]
    pin_dbm = model.top_pin_dbm(freq_hz, temp_c) + SATURATING_DB
    saturated_volts = abs(model.s(freq_hz, temp_c, pin_dbm)[..., 1, 0]) * peak_volts(pin_dbm)
    return drift.fit_scale(np.pi / 4 / expansion * np.exp(np.log(saturated_volts).mean(axis=0)), degree=2)
