"""A small amplifier in closed form, and its exports. Each is made once for all the tests."""

from dataclasses import replace
from functools import cache

import numpy as np

from pabehav import circuit, completion, surrogates
from pabehav.dataset import Dataset, LoadPull, NoiseParameters, PowerSweep, Source, SParameters
from pabehav.metrics import db, delivered_db, watts

TEMPS_C = (-40.0, 25.0, 85.0)
BIASES_V = (4.5, 5.0, 5.5)
FREQ_HZ = np.linspace(1e9, 3e9, 41)


def true_s(freq_hz, temp_c, vdd_v=5.0):
    """No two entries are alike, so that a swap shows."""
    x, heat = 1j * np.asarray(freq_hz) / 2e9, (np.asarray(temp_c) - 25) / 100
    s21 = 40 * (1 - 0.15 * heat) * x / (1 + x) ** 2 / (1 + x * (0.5 + 0.05 * heat))
    s11, s12, s22 = (0.3 + 0.03 * heat) * (x - 1) / (x + 2), 0.01 * x / (1 + x), (0.2 - 0.02 * heat) / (1 + x)
    more = (np.asarray(vdd_v) - 5) / 5
    s21, s22 = s21 * (1 + 0.5 * more - 0.4 * more**2) / (1 + 0.1 * more * x), s22 * (1 - more)
    entries = np.broadcast_arrays(s11, s12, s21, s22)
    return np.stack(entries, axis=-1).reshape(*entries[0].shape, 2, 2)


def true_sweep(temps_c=TEMPS_C):
    axes = np.meshgrid(temps_c, FREQ_HZ[::8], np.arange(-10.0, 21, 2), indexing="ij")
    temp_c, freq_hz, pin_dbm = (axis.ravel() for axis in axes)
    gain = true_s(freq_hz, temp_c)[:, 1, 0]
    drive = 10 ** ((pin_dbm + db(gain) - 30 + 0.005 * temp_c) / 10)
    gain = gain / (1 + drive**1.5) ** (1 / 3)
    return PowerSweep(temp_c, freq_hz, pin_dbm, pin_dbm + db(gain), np.angle(gain, deg=True))


def true_noise(temp_c):
    freq_hz = np.linspace(1.2e9, 2.8e9, 7)
    gamma_opt = 0.3 * np.exp(1j * freq_hz / 2e9)
    return NoiseParameters(
        temp_c, freq_hz, 1.5 + freq_hz / 4e9 + 0.005 * temp_c, gamma_opt, np.full(7, 15 + temp_c / 50)
    )


def linear_data(temps_c=TEMPS_C):
    return Dataset(
        sparams=tuple(SParameters(temp_c, FREQ_HZ, true_s(FREQ_HZ, temp_c)) for temp_c in temps_c),
        sources=(Source("amplifier.s2p", "S-parameters", tuple(temps_c), "stated"),),
    )


def biased_data(temps_c=TEMPS_C, biases_v=BIASES_V):
    """With noise, and a sweep with current and a harmonic. Saturated power goes as the square of the supply."""
    points = [(temp_c, {"bias": vdd_v}) for temp_c in temps_c for vdd_v in biases_v]
    axes = np.meshgrid(temps_c, biases_v, FREQ_HZ[8:33:12], np.arange(-10.0, 17, 2), indexing="ij")
    temp_c, vdd_v, freq_hz, pin_dbm = (axis.ravel() for axis in axes)
    gain = true_s(freq_hz, temp_c, vdd_v)[:, 1, 0]
    drive = 10 ** ((pin_dbm + db(gain) - 30 + 0.005 * temp_c - db(vdd_v / 5)) / 10)
    gain = gain / (1 + drive**1.5) ** (1 / 3)
    pout_dbm = pin_dbm + db(gain)
    supply = {"bias": vdd_v, "vdd_v": vdd_v, "idd_a": 0.08 * vdd_v + 1.2 * watts(pout_dbm) / vdd_v}
    supply["h2_dbc"] = db(0.05 * np.sqrt(drive / (1 + drive)))
    return Dataset(
        tuple(SParameters(c, FREQ_HZ, true_s(FREQ_HZ, c, own["bias"]), other_conditions=own) for c, own in points),
        PowerSweep(temp_c, freq_hz, pin_dbm, pout_dbm, np.angle(gain, deg=True), **supply),
        tuple(replace(true_noise(c + 20 * own["bias"]), temp_c=c, other_conditions=own) for c, own in points),
    )


def pulled_data(mags=(0.15, 0.3, 0.45, 0.6), degs=range(0, 360, 45)):
    """At 25 C and two frequencies. The load moves the saturated power, and the current follows the output."""

    def table(kind, loads):
        axes = np.meshgrid(FREQ_HZ[[16, 24]], loads, np.arange(-10.0, 15, 2), indexing="ij")
        freq_hz, load, pin_dbm = (axis.ravel() for axis in axes)
        s = true_s(freq_hz, 25)
        gain = s[:, 1, 0] / (1 - s[:, 1, 1] * load)
        drive = 10 ** ((pin_dbm + db(gain * (1 + 0.3 * load)) - 30) / 10)
        gain = gain / (1 + drive**1.5) ** (1 / 3)
        s11, pout_dbm = s[:, 0, 0] + s[:, 0, 1] * load * gain, pin_dbm + db(gain) + delivered_db(load)
        columns = {"vdd_v": 5.0, "idd_a": 0.4 + 0.2 * watts(pin_dbm + db(gain))}
        if kind is LoadPull:
            columns |= {"load_mag": abs(load), "load_deg": np.angle(load, deg=True)}
        angles = {"phase_deg": np.angle(gain, deg=True), "s11_deg": np.angle(s11, deg=True)}
        return kind(25, freq_hz, pin_dbm, pout_dbm, s11_db=db(s11), **angles, **columns)

    loads = np.outer(mags, np.exp(1j * np.radians(degs))).ravel()
    return replace(linear_data([25.0]), sweep=table(PowerSweep, [0j]), load_pull=table(LoadPull, loads))


def trained(data, kind="elm"):
    return surrogates.train(data, completion.complete(data), kind)


@cache
def linear():
    """A noiseless model without compression, and its circuit."""
    model = trained(linear_data())
    return model, circuit.synthesize(model)


@cache
def full():
    """A model with noise and compression, and its circuit."""
    model = trained(replace(linear_data(), sweep=true_sweep(), noise=tuple(map(true_noise, TEMPS_C))))
    return model, circuit.synthesize(model)
