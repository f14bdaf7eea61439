"""The distortion of a signal that a stage's one-tone data does not show, as amplitudes that are added in phase.

What is not known at all is taken as a gain that changes with the output's amplitude, as that of class AB does, or with
its power, as one that follows the supply does. The constants cover our transistor circuits: docs/model-error.md.
"""

from collections.abc import Sequence

import numpy as np

from pabehav import metrics
from pabehav.dataset import Array, PowerSweep
from pabehav.interpolation import interpolate
from pabehav.signals import Waveform
from pabehav.verification.bends import Readings
from pabehav.verification.columns import bend, curves_around
from pabehav.verification.levels import Levels
from pabehav.verification.parts import Export
from pabehav.verification.stages import StageState

WIDE = 0.01  # of the carrier: the unit of the signal's bandwidth
# Bias memory adds a share of the stage's own distortion, and a change of gain that is this large at full output.
OWN_SHARE, OWN_SHARE_PER_WIDTH = 0.19, 0.25
MEMORY, MEMORY_PER_WIDTH = 0.02, 0.08
# Likewise at full output, in radian and in neper. Datasheet numbers do not show that class AB expands.
UNMEASURED_PHASE, ASSUMED_GAIN = 0.25, 0.7
UNDER_SWEEP_SHARE = 1.0  # of the distortion, for a signal that lies wholly under the sweep's first drive
LEVEL_STEP_DB = 5.0


def open_distortion(stage: StageState, freq_hz: Array, signal: Waveform, levels: Levels) -> Array:
    """(temperatures, frequencies). `stage` is as modelled, at each of the levels."""
    export, case_c = stage.export, stage.case_c[0]
    own = levels.distortion(stage.ratio, stage.pin_dbm)[0]
    top_dbm = export.model.top_pin_dbm(freq_hz, case_c, bias=export.bias)
    power = metrics.watts(stage.pout_dbm) / metrics.watts(export.evaluate(freq_hz, case_c, top_dbm)["pout_dbm"])
    with_power, with_amplitude = (levels.distortion(np.exp(1j * u), stage.pin_dbm)[0] for u in (power, power**0.5))
    widths = np.ptp(signal.spectrum.occupied_hz()) / (WIDE * freq_hz)
    error = own * (OWN_SHARE + OWN_SHARE_PER_WIDTH * widths) + with_power * (MEMORY + MEMORY_PER_WIDTH * widths)
    is_measured = bool(export.source.power_tables())
    error += with_amplitude * np.hypot(
        UNMEASURED_PHASE * (not export.model.has_am_pm), ASSUMED_GAIN * (not is_measured)
    )
    if not is_measured:
        return error
    curves, watts = export.source.curves(), metrics.watts(stage.pin_dbm)
    first_dbm = np.median([curve.pin_dbm[0] for curve in curves])
    under_sweep = (levels.mean(watts * (stage.pin_dbm < first_dbm)) / levels.mean(watts))[0]
    from_curves = _from_curves(export, curves, levels, case_c, freq_hz, levels.mean_dbm(stage.pin_dbm)[0])
    return error + UNDER_SWEEP_SHARE * under_sweep * own + from_curves


def _from_curves(
    export: Export, curves: Sequence[PowerSweep], levels: Levels, case_c: Array, freq_hz: Array, mean_dbm: Array
) -> Array:
    """The distortion of the model's misfit at the curves around, plus the bend of the distortion between curves."""
    temp_c, at_hz, bias, near = curves_around(export, curves, case_c, freq_hz)
    means_dbm = np.linspace(mean_dbm.min(), mean_dbm.max(), 1 + int(np.ceil(np.ptp(mean_dbm) / LEVEL_STEP_DB)))
    pins_dbm = levels.around(means_dbm)
    misfits = [np.interp(pins_dbm, curves[index].pin_dbm, _misfit(export, curves[index])) for index in near]
    misfit = levels.distortion(np.stack(misfits, axis=-1), pins_dbm[..., None])[0].max(axis=-1)
    biases = None if export.bias is None else bias
    gain = export.model.evaluate(at_hz, temp_c, pins_dbm[..., None], bias=biases)["gain"]
    errors = []
    for own_misfit, values in zip(misfit, levels.distortion(gain, pins_dbm[..., None])[0], strict=True):
        readings = Readings(export, temp_c, at_hz, bias, values)
        errors.append(own_misfit + bend(readings, case_c, freq_hz))
    rows, columns = np.indices(case_c.shape)
    return interpolate([means_dbm], lambda level: np.array(errors)[level, rows, columns], [mean_dbm])


def _misfit(export: Export, curve: PowerSweep) -> Array:
    """The measured gain over the model's."""
    gain = export.model.evaluate(curve.freq_hz, pin_dbm=curve.pin_dbm, **curve.conditions)["gain"]
    has_phase = curve.phase_deg is not None and np.isfinite(curve.phase_deg).all()
    return metrics.complex_gain(curve) / gain if has_phase else metrics.from_db(curve.gain_db) / abs(gain)
