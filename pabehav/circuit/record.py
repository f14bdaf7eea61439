"""What is kept of a fitted circuit, so that its netlists can be checked later without fitting it again."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pabehav import bands, tolerances
from pabehav.circuit.sampling import overlap, small_signal_grid, widened
from pabehav.dataset import Array, Dataset, NoiseParameters, PowerSweep, SParameters
from pabehav.metrics import db, noise_figure_db
from pabehav.temperature_law import EXTRAPOLATION_C

if TYPE_CHECKING:
    from pabehav.circuit.synthesis import Circuit


@dataclass(frozen=True)
class CircuitRecord:
    probes: Dataset  # the circuit's own values, worked out in Python, in and beyond its band and temperatures
    errors: dict[str, float]  # worst against the model: s21_db, s21_deg, s11, s22, s12, pout_db, pout_deg, nf_db


def make_record(circuit: "Circuit") -> CircuitRecord:
    model = circuit.model
    low_c, high_c = model.temp_range_c
    temps_c = np.unique([low_c - 2 * EXTRAPOLATION_C, low_c, 0.3 * low_c + 0.7 * high_c, high_c + EXTRAPOLATION_C / 2])
    top_hz = model.freq_range_hz[1]
    freq_hz = np.union1d(top_hz * np.geomspace(1e-4, 10, 16), np.linspace(*widened(model.band_hz), 41))
    sparams = tuple(SParameters(float(temp_c), freq_hz, circuit.s(freq_hz, temp_c)) for temp_c in temps_c)
    errors = _small_signal_errors(circuit)
    sweep = None
    if circuit.compresses:
        sweep, errors = _drive_probes(circuit), errors | _drive_errors(circuit)
    noise: tuple[NoiseParameters, ...] = ()
    if circuit.noise and model.noise_range_hz:
        noise_hz = np.unique(np.linspace(*overlap(model.band_hz, model.noise_range_hz), 41))
        noise = tuple(circuit.noise.parameters(noise_hz, float(temp_c)) for temp_c in np.unique([low_c, high_c]))
        misses_db = [noise_figure_db(own) - noise_figure_db(model.noise(noise_hz, own.temp_c)) for own in noise]
        errors["nf_db"] = float(np.abs(misses_db).max())
    return CircuitRecord(Dataset(sparams, sweep, noise), errors)


def _polar_errors(name: str, ratio: Array) -> dict[str, float]:
    return {f"{name}_db": float(abs(db(ratio)).max()), f"{name}_deg": float(abs(np.angle(ratio, deg=True)).max())}


def _small_signal_errors(circuit: "Circuit") -> dict[str, float]:
    model = circuit.model
    freq_hz = small_signal_grid(model)[0]
    points = (
        freq_hz[bands.in_band(freq_hz, model.bands_hz), None],
        np.union1d(circuit.linear.temps.samples_c(), model.data.temps_c),
    )
    own, wanted = circuit.s(*points), model.s(*points)
    shares = tolerances.shares(own, wanted)
    limits = {"s11": tolerances.REFLECTION, "s22": tolerances.REFLECTION, "s12": tolerances.LOOP_GAIN}
    differences = {name: float(shares[name].max() * limit) for name, limit in limits.items()}
    return _polar_errors("s21", own[..., 1, 0] / wanted[..., 1, 0]) | differences


def _driven_hz(circuit: "Circuit", count: int) -> Array:
    model = circuit.model
    assert model.sweep_range_hz is not None
    swept_hz = np.linspace(*overlap(model.band_hz, model.sweep_range_hz), count)
    return np.clip(bands.into_band(swept_hz, model.bands_hz), *swept_hz[[0, -1]])


def _drive_probes(circuit: "Circuit") -> PowerSweep:
    """Few, because each costs a transient, and short of the top, where harmonic balance is least exact."""
    freq_hz, temp_c = _driven_hz(circuit, 4), np.linspace(*circuit.model.temp_range_c, 4)[[0, 3, 1, 2]]
    pin_dbm = circuit.model.top_pin_dbm(freq_hz, temp_c) - np.array([8.0, 5.0, 11.0, 6.0])
    gain = circuit.gain(freq_hz, temp_c, pin_dbm)
    return PowerSweep(temp_c, freq_hz, pin_dbm, pin_dbm + db(gain), np.angle(gain, deg=True))


def _drive_errors(circuit: "Circuit") -> dict[str, float]:
    model = circuit.model
    freq_hz, temp_c = _driven_hz(circuit, 81)[:, None, None], circuit.linear.temps.samples_c()[:, None]
    points = freq_hz, temp_c, model.top_pin_dbm(freq_hz, temp_c) - np.arange(30.0)
    return _polar_errors("pout", circuit.gain(*points) / model.s(*points)[..., 1, 0])
