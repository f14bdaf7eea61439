"""Shares an analysis out among simulator runs, and gathers their answers into a Dataset."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pabehav.dataset import Array, Dataset, PowerSweep, TwoToneSweep
from pabehav.errors import InputError
from pabehav.metrics import KELVIN_AT_0C, db
from pabehav.simulators import large_signal
from pabehav.simulators.analyses import Analysis, AtPoints, Baseband, Drive, Noise, OverGrid, SmallSignal, TwoTones
from pabehav.simulators.large_signal import ConvergenceError
from pabehav.simulators.programs import require
from pabehav.simulators.running import in_parallel
from pabehav.simulators.small_signal import noise_parameters, s_parameters
from pabehav.simulators.transient import DriveRun
from pabehav.simulators.two_port import TwoPort
from pabehav.units import format_freq

MAX_PERIODS = 100_000  # of a transient's settling, and of a beat of two tones
MAX_DRIVE_DBM = 200.0


def measure(two_port: TwoPort | Sequence[TwoPort], analysis: OverGrid | AtPoints) -> Dataset:
    """Simulate a two-port, or several in cascade, on all cores."""
    given = [two_port] if isinstance(two_port, TwoPort) else two_port
    parts = [replace(part, parameters={**part.parameters, **analysis.parameters}) for part in given]
    _check_parts(parts, analysis)
    require(parts[0].simulator)
    return _over_grid(parts, analysis) if isinstance(analysis, OverGrid) else _under_drive(parts, analysis)


def _check_parts(parts: list[TwoPort], analysis: Analysis) -> None:
    if len({part.simulator for part in parts}) != 1:
        raise InputError("The parts of a cascade must all be for the same simulator.")
    for part in parts:
        if isinstance(analysis, Baseband) and part.pins != 5:
            raise InputError(f"{part.name} has {part.pins} pins, not i_in, q_in, i_out, q_out and ref.")
        if not isinstance(analysis, Baseband) and part.pins not in (2, 3):
            raise InputError(
                f"{part.name} has {part.pins} pins. A two-port has input, output and perhaps a reference: wrap it in "
                "a subcircuit that holds its supplies."
            )


def _check_conditions(temp_c: Array, freq_hz: Array, analysis: Analysis) -> None:
    if not (temp_c.size and freq_hz.size and (temp_c > -KELVIN_AT_0C).all() and np.isfinite(freq_hz).all()):
        raise InputError("An analysis needs at least one frequency and one temperature, above absolute zero.")
    if freq_hz.min() < 0 or (freq_hz.min() == 0 and not isinstance(analysis, SmallSignal)):
        raise InputError(f"Power and noise need a frequency above 0 Hz, not {format_freq(freq_hz.min())}.")
    if isinstance(analysis, AtPoints) and not (abs(np.asarray(analysis.pin_dbm)) <= MAX_DRIVE_DBM).all():
        raise InputError(f"A drive must be a number of dBm between -{MAX_DRIVE_DBM:g} and {MAX_DRIVE_DBM:g}.")
    if isinstance(analysis, Drive | TwoTones) and analysis.settle_s * freq_hz.max() > MAX_PERIODS:
        raise InputError(f"{analysis.settle_s:g} s to settle is over {MAX_PERIODS:,} periods. Write it like 200e-9.")
    if isinstance(analysis, TwoTones) and analysis.spacing_hz is not None:
        closest_hz, widest_hz = freq_hz.max() / MAX_PERIODS, freq_hz.min() / 5
        if not closest_hz <= analysis.spacing_hz <= widest_hz:
            raise InputError(f"Space the two tones by {format_freq(closest_hz)} to {format_freq(widest_hz)}.")


def _over_grid(parts: list[TwoPort], analysis: OverGrid) -> Dataset:
    freq_hz, temps_c = (np.unique(np.asarray(axis, float)) for axis in (analysis.freq_hz, analysis.temps_c))
    _check_conditions(temps_c, freq_hz, analysis)
    title, runs_c = parts[0].program.title, temps_c.tolist()
    if isinstance(analysis, Noise):
        return Dataset(noise=tuple(in_parallel(partial(noise_parameters, parts, freq_hz), runs_c, f"{title}: noise")))
    return Dataset(tuple(in_parallel(partial(s_parameters, parts, freq_hz), runs_c, f"{title}: S-parameters")))


def _under_drive(parts: list[TwoPort], analysis: AtPoints) -> Dataset:
    axes = np.broadcast_arrays(analysis.temp_c, analysis.freq_hz, analysis.pin_dbm)
    points = np.column_stack([axis.ravel() for axis in axes]).astype(float)
    _check_conditions(points[:, 0], points[:, 1], analysis)
    distinct, place = np.unique(points, axis=0, return_inverse=True)
    groups = np.split(distinct, np.flatnonzero(np.diff(distinct[:, :2], axis=0).any(axis=1)) + 1)
    curves = [DriveRun(parts, group[0, 0], group[0, 1], group[:, 2]) for group in groups]
    label = f"{parts[0].program.title}: {'two tones' if isinstance(analysis, TwoTones) else 'power sweep'}"
    ratios = np.concatenate(in_parallel(lambda curve: _solve(curve, analysis), curves, label))[place.ravel()]
    solved = np.isfinite(ratios).all(axis=1)
    data = _as_dataset(points[solved], ratios[solved], analysis)
    if not solved.all():
        temp_c, freq_hz, pin_dbm = points[~solved][0]
        message = (
            f"{parts[0].program.title} found no steady state at {(~solved).sum()} of {solved.size} points, the "
            f"first at {temp_c:g} C, {format_freq(freq_hz)} and {pin_dbm:g} dBm in. The circuit may oscillate there, "
            "or settle very slowly."
        )
        raise ConvergenceError(message, data, points[~solved])
    return data


def _solve(curve: DriveRun, analysis: AtPoints) -> Array:
    if isinstance(analysis, Drive):
        return large_signal.one_tone(curve, analysis)
    return large_signal.two_tones(curve, analysis) if isinstance(analysis, TwoTones) else large_signal.baseband(curve)


def _as_dataset(points: Array, ratios: Array, analysis: AtPoints) -> Dataset:
    # `ratios` are voltages over the incident wave: at the input and the output, or of the two tones and their IM3.
    temp_c, freq_hz, pin_dbm = points.T
    if isinstance(analysis, TwoTones):
        pout_dbm, im3_dbm = pin_dbm + db(ratios).reshape(-1, 2, 2).mean(axis=2).T
        return Dataset(two_tone=TwoToneSweep(temp_c, freq_hz, pin_dbm, pout_dbm, im3_dbm))
    gain = ratios[:, -1]
    sweep = PowerSweep(temp_c, freq_hz, pin_dbm, pin_dbm + db(gain), np.angle(gain, deg=True))
    if isinstance(analysis, Drive):
        s11 = ratios[:, 0] - 1
        sweep = sweep.with_columns(s11_db=db(s11), s11_deg=np.angle(s11, deg=True))
    return Dataset(sweep=sweep)
