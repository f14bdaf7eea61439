"""Works out the record of a fitted circuit."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from pabehav import bands, tolerances
from pabehav.axes import TEMPERATURE
from pabehav.circuit.parts import FittedParts
from pabehav.circuit.record import CircuitRecord
from pabehav.circuit.sampling import overlap, small_signal_grid, widened
from pabehav.dataset import Array, Dataset, NoiseParameters, PowerSweep, SParameters
from pabehav.interpolation import thinned
from pabehav.metrics import db, noise_figure_db
from pabehav.rational.nearest import MUCH, Nearest

MOST_KEPT = 200  # points of one S-parameter at one temperature, or of the sweep
MOST_SEARCHED = 20_000  # points of the sweep
NEIGHBOURS = 5  # frequencies over which an error that is out of reach may shift
MISMATCH = np.exp(2j * np.pi * np.arange(12) / 12) / 3  # reflections of 2:1


def make_record(circuit: FittedParts) -> CircuitRecord:
    model = circuit.model
    low_c, high_c = model.temp_range_c
    temps_c = np.unique(
        [low_c - 2 * TEMPERATURE.reach, low_c, 0.3 * low_c + 0.7 * high_c, high_c + TEMPERATURE.reach / 2]
    )
    top_hz = model.freq_range_hz[1]
    freq_hz = np.union1d(top_hz * np.geomspace(1e-4, 10, 16), np.linspace(*widened(model.band_hz), 41))
    sparams = tuple(SParameters(float(temp_c), freq_hz, circuit.s(freq_hz, temp_c)) for temp_c in temps_c)
    sweep, errors = None, _small_signal_errors(circuit)
    if circuit.compression:
        sweep, errors = _drive_probes(circuit), errors | _drive_errors(circuit)
    noise: tuple[NoiseParameters, ...] = ()
    if circuit.noise and model.noise_range_hz:
        noise_hz = np.unique(np.linspace(*overlap(model.band_hz, model.noise_range_hz), 41))
        noise = tuple(circuit.noise.parameters(noise_hz, float(temp_c)) for temp_c in np.unique([low_c, high_c]))
        misses_db = [noise_figure_db(own) - noise_figure_db(model.noise(noise_hz, own.temp_c)) for own in noise]
        errors["nf_db"] = float(np.abs(misses_db).max())
    if any(circuit.linear.delay_s):
        errors["mismatch_db"] = _mismatch_error_db(circuit)
    return CircuitRecord(Dataset(sparams, sweep, noise), errors, _at_data(circuit), _out_of_reach(circuit))


def _at_data(circuit: FittedParts) -> Dataset:
    """Where each quantity is worst and where it is over its limit, so that the errors count without a simulator."""
    model = circuit.model
    data = model.data.delayed(model.port_delay_s)

    sparams = []
    for block in data.sparams:
        if (block := block.take(bands.in_band(block.freq_hz, model.bands_hz))).freq_hz.size:
            own = circuit.undelayed_s(block.freq_hz, block.temp_c)
            misses = tolerances.in_limits(own if block.has_phase else abs(own), block.s)
            sparams.append(replace(block, s=own).take(np.unique(_worst_rows(*misses.values()))))
    noise = [circuit.noise.parameters(block.freq_hz, block.temp_c) for block in data.noise if circuit.noise]
    return Dataset(tuple(sparams), _at_sweep(circuit, data.sweep) if data.sweep else None, tuple(noise))


def _at_sweep(circuit: FittedParts, sweep: PowerSweep) -> PowerSweep | None:
    rows = thinned(np.flatnonzero(bands.in_band(sweep.freq_hz, circuit.model.bands_hz)), MOST_SEARCHED)
    if not rows.size:
        return None
    sweep = sweep.take(rows)
    at = sweep.freq_hz, sweep.temp_c, sweep.pin_dbm
    gain = circuit.undelayed_gain(*at)
    miss_db, miss_deg = db(gain) - sweep.gain_db, np.angle(gain / circuit.model.s(*at)[:, 1, 0], deg=True)
    own = PowerSweep(sweep.temp_c, sweep.freq_hz, sweep.pin_dbm, sweep.pin_dbm + db(gain), np.angle(gain, deg=True))
    return own.take(_worst_rows(abs(miss_db) / tolerances.POUT_DB, abs(miss_deg) / tolerances.POUT_DEG))


def _worst_rows(*misses: Array) -> Array:
    """The two worst of each quantity, and then a spread of those over its limit of 1."""
    worst = [np.argsort(-np.nan_to_num(miss))[:2] for miss in misses]
    rows = np.concatenate([*worst, *(thinned(np.flatnonzero(miss > 1), MOST_KEPT) for miss in misses)])
    return np.array(list(dict.fromkeys(rows)))


def _out_of_reach(circuit: FittedParts) -> dict[str, Array]:
    """In the validator's units. A fit that misses much for want of poles, or much of the gain, explains nothing."""
    responses = circuit.linear_fit.nearest | {"stable_s12": circuit.linear_fit.stable_s12}
    freq_hz = responses["s21"].wanted.target.freq_hz
    gain = abs(circuit.model.s(freq_hz[:, None], **circuit.linear.drift.samples())[..., 1, 0])
    found = {}
    for name, response in responses.items():
        wanted = response.wanted.target.values
        if not _explains(response, responses[name.removeprefix("stable_")]):
            continue
        if name == "s21":
            found["s21_db"] = db(response.values) - db(wanted)
            found["s21_deg"] = np.angle(response.values * wanted.conj(), deg=True)
        else:
            found[name] = (response.values - wanted) * (gain if name.endswith("s12") else 1)
    worst = {name: maximum_filter1d(abs(errors).max(axis=1), NEIGHBOURS).round(4) for name, errors in found.items()}
    return {name: np.column_stack([freq_hz, errors]) for name, errors in worst.items()}


def _explains(response: Nearest, alone: Nearest) -> bool:
    in_band = response.wanted.target.in_band
    misses_gain = response.wanted.is_gain and np.mean(response.errors_that_matter[in_band] > 1) > MUCH
    return not (response.is_negligible or misses_gain or alone.is_beyond_reach)


def _mismatch_error_db(circuit: FittedParts) -> float:
    """How far the circuit's own S12 S21 moves the gain between 2:1 ends, at the worst of their phases.

    gain = S21 / ((1 - S11 Gs)(1 - S22 Gl) - S12 S21 Gs Gl), but for the ends' own factors
    """
    at = _band_points(circuit)
    s, own = circuit.model.s(*at), circuit.s(*at)
    source, load = MISMATCH[:, None, None, None], MISMATCH[:, None, None]
    one_way = (1 - s[..., 0, 0] * source) * (1 - s[..., 1, 1] * load)
    true, turned = (one_way - each[..., 0, 1] * each[..., 1, 0] * source * load for each in (s, own))
    return float(abs(db(turned / true)).max())


def _band_points(circuit: FittedParts) -> tuple[Array, Array]:
    model = circuit.model
    freq_hz = small_signal_grid(model)[0]
    temps_c = np.union1d(circuit.linear.drift.samples()["temp_c"], model.data.temps_c)
    return freq_hz[bands.in_band(freq_hz, model.bands_hz), None], temps_c


def _polar_errors(name: str, ratio: Array) -> dict[str, float]:
    return {f"{name}_db": float(abs(db(ratio)).max()), f"{name}_deg": float(abs(np.angle(ratio, deg=True)).max())}


def _small_signal_errors(circuit: FittedParts) -> dict[str, float]:
    points = _band_points(circuit)
    own, wanted = circuit.undelayed_s(*points), circuit.model.s(*points)
    errors = tolerances.in_limits(own, wanted)
    differences = {name: float(errors[name].max() * tolerances.S_LIMITS[name]) for name in ("s11", "s22", "s12")}
    return _polar_errors("s21", own[..., 1, 0] / wanted[..., 1, 0]) | differences


def _driven_hz(circuit: FittedParts, count: int) -> Array:
    model = circuit.model
    assert model.sweep_range_hz is not None
    swept_hz = np.linspace(*overlap(model.band_hz, model.sweep_range_hz), count)
    return np.clip(bands.into_band(swept_hz, model.bands_hz), *swept_hz[[0, -1]])


def _drive_probes(circuit: FittedParts) -> PowerSweep:
    """Few, because each costs a transient, and short of the top, where harmonic balance is least exact."""
    freq_hz, temp_c = _driven_hz(circuit, 4), np.linspace(*circuit.model.temp_range_c, 4)[[0, 3, 1, 2]]
    pin_dbm = circuit.model.top_pin_dbm(freq_hz, temp_c) - np.array([8.0, 5.0, 11.0, 6.0])
    gain = circuit.gain(freq_hz, temp_c, pin_dbm)
    return PowerSweep(temp_c, freq_hz, pin_dbm, pin_dbm + db(gain), np.angle(gain, deg=True))


def _drive_errors(circuit: FittedParts) -> dict[str, float]:
    model = circuit.model
    freq_hz, temp_c = _driven_hz(circuit, 81)[:, None, None], circuit.linear.drift.samples()["temp_c"][:, None]
    points = freq_hz, temp_c, model.top_pin_dbm(freq_hz, temp_c) - np.arange(30.0)
    return _polar_errors("pout", circuit.undelayed_gain(*points) / model.s(*points)[..., 1, 0])
