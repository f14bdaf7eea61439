"""Where the tables sample the model: densely enough that interpolating them adds under 0.02 dB."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from pabehav.axes import TEMPERATURE
from pabehav.bands import in_band, into_band
from pabehav.dataset import Array
from pabehav.errors import InputError
from pabehav.exports.options import Options
from pabehav.interpolation import decibel, polar, rectangular, thinned
from pabehav.metrics import db
from pabehav.surrogates import Model

DEG_PER_DB = 10.0
STOP_BAND_DB = 12.0  # further than this under the least gain in band, an error in dB counts for less
MAX_HALVINGS = 10
TEMP_STEP_C = 10.0
ROOM_TEMP_C = 25.0
BACK_OFF_DB = np.array([30.0, 20.0, 15.0, 10.0, 5.0])  # rows below the sweep, so that a table starts at small signal
MOST_POWER_ROWS = 160_000
TABLE_ERROR_DB = 0.02


@dataclass(frozen=True)
class Tolerance:
    gain_db: float
    reflection: float
    midpoints: tuple[Callable[[Array, Array], Array], ...]  # how a simulator may interpolate


# The 0.02 dB, shared out among the two axes of a small-signal table and the three of a power table. A simulator may
# interpolate a Touchstone file's real and imaginary parts, which is the worse case; power tables are written in dB.
OVER_TEMP = Tolerance(gain_db=0.01, reflection=0.02, midpoints=(polar, decibel))
OVER_FREQ = Tolerance(gain_db=0.008, reflection=0.002, midpoints=(polar, rectangular))
OVER_HEAT = Tolerance(gain_db=0.004, reflection=0.02, midpoints=(decibel,))
OVER_CARRIER = Tolerance(gain_db=0.008, reflection=0.01, midpoints=(decibel,))
OVER_DRIVE = Tolerance(gain_db=0.007, reflection=0.01, midpoints=(decibel,))


@dataclass(frozen=True)
class Refiner:
    """Adds points to an axis until S can be interpolated along it."""

    least_gain: float
    slack: float = 1.0  # multiplies every tolerance

    def __call__(self, knots: Array, sample: Callable[[Array], Array], tolerance: Tolerance, most: int) -> Array:
        """Halves every step whose middle is interpolated too poorly; the worst first, once `most` knots are near."""
        for _ in range(MAX_HALVINGS if len(knots) > 1 else 0):
            middles = (knots[:-1] + knots[1:]) / 2
            s, true_s = sample(knots), sample(middles)
            fractions = [
                self._error_over_tolerance(midpoint(s[:-1], s[1:]), true_s, tolerance)
                for midpoint in tolerance.midpoints
            ]
            worst = np.stack(fractions, axis=-1).reshape(len(middles), -1).max(axis=1)
            coarse = np.argsort(-worst)[: min(np.sum(worst > self.slack), max(most - len(knots), 0))]
            if not coarse.size:
                break
            knots = distinct(knots, middles[coarse])
        return knots

    def _error_over_tolerance(self, s: Array, true_s: Array, tolerance: Tolerance) -> Array:
        ratio = s[..., 1, 0] / true_s[..., 1, 0]
        gain_db = np.maximum(abs(db(ratio)), abs(np.angle(ratio, deg=True)) / DEG_PER_DB)
        weight = np.minimum(10 ** (STOP_BAND_DB / 20) * abs(true_s[..., 1, 0]) / self.least_gain, 1)
        reflection = abs(np.diagonal(s - true_s, axis1=-2, axis2=-1)).max(axis=-1)
        return np.maximum(weight * gain_db / tolerance.gain_db, reflection / tolerance.reflection)


def distinct(*groups: ArrayLike) -> Array:
    """Ascending, and rounded so that no two are printed alike."""
    values = np.unique(np.concatenate([np.empty(0), *map(np.ravel, groups)]))
    return np.unique([float(f"{round(value, 6):.12g}") + 0.0 for value in values.tolist()])


@dataclass(frozen=True)
class Grids:
    """The three power axes are empty for a linear model, and `noise_freq_hz` for a noiseless one."""

    touchstone_temps_c: Array
    temps_c: Array
    freq_hz: Array
    noise_freq_hz: Array
    power_temps_c: Array
    power_freq_hz: Array
    pins_dbm: Array


def choose(model: Model, options: Options) -> Grids:
    _check_reach(model, options)
    listed_c = distinct([] if options.temps_c is None else options.temps_c)
    temps_c = _round_temps(model, listed_c, options.extrapolate)
    measured_hz = distinct(*(block.freq_hz for block in model.data.sparams))
    freq_hz = distinct(thinned(measured_hz, 4001) if measured_hz.size else [], model.freq_range_hz)
    scout_hz, scout_c = thinned(distinct(into_band(freq_hz, model.bands_hz)), 201)[:, None], thinned(temps_c, 5)

    refine = Refiner(least_gain=abs(model.s(scout_hz, scout_c)[..., 1, 0]).min())
    power = (np.empty(0),) * 3 if model.linear_only else _power_axes(model, temps_c, refine)
    temps_c = refine(temps_c, lambda at: model.s(scout_hz, at[:, None, None]), OVER_TEMP, most=3 * len(temps_c))

    def over_freq(at_hz: Array) -> Array:
        return model.s(at_hz[:, None], scout_c)

    noise_hz = distinct(*(block.freq_hz for block in model.data.noise), model.noise_range_hz or [])
    freq_hz = distinct(freq_hz, power[1], np.clip(thinned(noise_hz, 1001), *model.freq_range_hz))
    in_band_hz = distinct(into_band(freq_hz, model.bands_hz))
    spare = 2 * (len(freq_hz) - len(in_band_hz))  # a filter's stop band could take any number of points
    freq_hz = distinct(freq_hz, _in_each_band(model, in_band_hz, refine, over_freq, OVER_FREQ, 8001))
    freq_hz = refine(freq_hz, over_freq, OVER_FREQ, most=len(freq_hz) + spare)
    return Grids(
        temps_c if options.temps_c is None else listed_c,
        distinct(temps_c, listed_c),
        freq_hz,
        _noise_axis(model, freq_hz),
        *power,
    )


def _check_reach(model: Model, options: Options) -> None:
    low_c, high_c = model.temp_range_c
    listed_c = [] if options.temps_c is None else options.temps_c
    outside_c = [temp_c for temp_c in listed_c if not model.temp_axis.covers(temp_c)]
    if outside_c and not options.extrapolate:
        raise InputError(
            f"{outside_c[0]:g} C is outside the measured {low_c:g} to {high_c:g} C. Leave it out of --temps, or add "
            f"--extrapolate, which continues the slope at the edge for {TEMPERATURE.reach:g} C and then holds."
        )
    if not len(options.pins_dbm):
        return
    if model.pin_range_dbm is None:
        raise InputError("--pin needs compression, and this model is linear only. Add a power sweep, or --p1db.")
    if max(options.pins_dbm) > model.pin_range_dbm[1] + 1e-6 and not options.extrapolate:
        raise InputError(
            f"--pin {max(options.pins_dbm):g} dBm is above the sweep, which ends at {model.pin_range_dbm[1]:g} dBm. "
            "Lower it, or add --extrapolate."
        )


def _round_temps(model: Model, listed_c: Array, extrapolate: bool) -> Array:
    """The measured temperatures and the round ones between, as far out as was asked for."""
    measured_c = np.array(model.temp_range_c)
    furthest_c = measured_c + np.array([-TEMPERATURE.reach, TEMPERATURE.reach])
    ends_c = np.clip(listed_c[[0, -1]], *furthest_c) if listed_c.size else furthest_c if extrapolate else measured_c
    low_c, high_c = max(min(ends_c[0], measured_c[0]), -273.0), max(ends_c[1], measured_c[1])
    round_c = np.append(np.arange(np.ceil(low_c / TEMP_STEP_C) * TEMP_STEP_C, high_c, TEMP_STEP_C), ROOM_TEMP_C)
    return distinct(np.clip(round_c, low_c, high_c), [low_c, high_c], model.data.temps_c)


def _power_axes(model: Model, temps_c: Array, refine: Refiner) -> tuple[Array, Array, Array]:
    """Over the part of the sweep that is in band. If that takes too many rows, all three axes give way alike."""
    assert model.pin_range_dbm is not None and model.sweep_range_hz is not None
    low_hz, high_hz = range_hz = np.clip(model.band_hz, *model.sweep_range_hz)
    swept_hz = model.data.sweep.freq_hz.clip(*range_hz) if model.data.sweep else np.linspace(low_hz, high_hz, 41)
    freq_hz = distinct(thinned(distinct(swept_hz), 101), np.clip(model.bands_hz, *range_hz))
    low_dbm, top_dbm = np.floor(model.pin_range_dbm[0]), model.pin_range_dbm[1]
    step_db = max(np.ceil((top_dbm - low_dbm) / 32), 1)
    pins_dbm = distinct(low_dbm - BACK_OFF_DB, np.arange(low_dbm, top_dbm, step_db), top_dbm)

    hz = distinct(thinned(freq_hz, 41), np.linspace(low_hz, high_hz, 11))  # a sweep may have just its two ends
    hz = distinct(into_band(hz, model.bands_hz))
    c, dbm = thinned(temps_c, 3)[:, None], thinned(pins_dbm, 12)
    for slack in 1.2 ** np.arange(24):
        loose = replace(refine, slack=slack)
        axes = (
            loose(temps_c, lambda at: model.s(hz[:, None], at[:, None, None], dbm), OVER_HEAT, most=2 * len(temps_c)),
            _in_each_band(model, freq_hz, loose, lambda at: model.s(at[:, None, None], c, dbm), OVER_CARRIER, 1001),
            loose(pins_dbm, lambda at: model.s(hz, c, at[:, None, None]), OVER_DRIVE, most=121),
        )
        if math.prod(map(len, axes)) <= MOST_POWER_ROWS:
            break
    return axes


def _in_each_band(
    model: Model, freq_hz: Array, refine: Refiner, sample: Callable[[Array], Array], tolerance: Tolerance, most: int
) -> Array:
    """Refined within each pass band, and left as it is between them."""
    by_band_hz = [freq_hz[in_band(freq_hz, band_hz)] for band_hz in model.bands_hz]
    return distinct(freq_hz, *(refine(own_hz, sample, tolerance, most // len(by_band_hz)) for own_hz in by_band_hz))


def power_error_db(model: Model, grids: Grids) -> float:
    """What linear interpolation of the power tables adds to the gain, in the middle of their cells."""
    axes = grids.power_freq_hz, grids.power_temps_c, grids.pins_dbm
    random = np.random.default_rng(0)
    cells = [axis[np.add.outer([0, 1], random.integers(len(axis), size=2000)).clip(max=len(axis) - 1)] for axis in axes]
    corners_db = [db(model.s(*corner)[:, 1, 0]) for corner in product(*cells)]
    middles_db = db(model.s(*(ends.mean(axis=0) for ends in cells))[:, 1, 0])
    counts = in_band(cells[0].mean(axis=0), model.bands_hz) | (len(model.bands_hz) == 1)
    return float(abs(np.mean(corners_db, axis=0) - middles_db)[counts].max(initial=0))


def shortfall(model: Model, grids: Grids) -> str | None:
    """What to tell the user if the limit on rows has left the power tables too coarse."""
    if model.linear_only or (error_db := power_error_db(model, grids)) < TABLE_ERROR_DB:
        return None
    return f"Interpolating the ADS power tables adds up to {error_db:.2g} dB. A narrower --band lowers that."


def _noise_axis(model: Model, freq_hz: Array) -> Array:
    if model.noise_range_hz is None:
        return np.empty(0)
    noise_hz = distinct(np.clip(freq_hz, *model.noise_range_hz))
    # Only a drop in frequency marks the start of a Touchstone file's noise rows.
    return noise_hz if noise_hz[0] < freq_hz[-1] else distinct([0.999 * freq_hz[-1]], noise_hz)
