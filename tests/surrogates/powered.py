"""An amplifier with a supply and a load, given by formulas that share nothing with the surrogate's form."""

import numpy as np

from pabehav.dataset import Dataset, LoadPull, PowerSweep, SParameters
from pabehav.metrics import db

FREQ_HZ, PINS_DBM = np.linspace(2e9, 3e9, 5), np.arange(-8.0, 25, 2)
RINGS = np.concatenate([size * np.exp(2j * np.pi * np.arange(n) / n) for size, n in [(0.2, 6), (0.4, 8), (0.6, 12)]])


def s(freq_hz, temp_c, vdd_v=28.0):
    freq_hz, temp_c, vdd_v = np.broadcast_arrays(freq_hz, temp_c, vdd_v)
    line, extra_v = np.exp(-2j * np.pi * freq_hz * 0.15e-9), vdd_v - 28
    gain_db = 20 - freq_hz / 1e9 - 0.02 * temp_c * (1 + 0.01 * extra_v) + 0.1 * extra_v - 0.004 * extra_v**2
    rows = [0.3 * line, 0.01 * line], [10 ** (gain_db / 20) * line**2, 0.25j * line]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def truth(freq_hz, temp_c, pin_dbm, vdd_v=28.0, load=0j):
    """A current source that clips when the swing of its voltage or of its current is too large."""
    small, seen = s(freq_hz, temp_c, vdd_v), load * np.exp(-2j * np.pi * freq_hz * 0.05e-9)
    drive = abs(small[..., 1, 0]) ** 2 * 10 ** (pin_dbm / 10 - 3) / 5
    swing = drive * np.hypot(abs(1 + seen) ** 2 * (28 / vdd_v) ** 2, abs(1 - seen) ** 2)
    gain = small[..., 1, 0] / (1 - small[..., 1, 1] * load) * (1 + swing**2) ** -0.25 * np.exp(0.2j * np.tanh(swing))
    depth = swing / (1 + swing)
    return {
        "gain": gain,
        "gamma_in": small[..., 0, 0] + small[..., 0, 1] * load * gain + 0.1 * depth,
        "pout_dbm": pin_dbm + db(gain) + 10 * np.log10(1 - abs(load) ** 2),
        "idd_a": (0.2 - 2e-4 * temp_c) * vdd_v / 28 + 0.25 * depth * abs(1 - seen),
        "h2": 0.1j * np.sqrt(depth) * (gain / abs(gain)) ** 2,
        "h3": -0.1 * depth * (gain / abs(gain)) ** 3,
    }


def sweep(places, freq_hz=FREQ_HZ, pins_dbm=PINS_DBM, loads=None):
    """`places` are (temperature, volts). With loads it is a load-pull."""
    grids = np.meshgrid(np.arange(len(places)), freq_hz, [0j] if loads is None else loads, pins_dbm, indexing="ij")
    index, freq_hz, load, pin_dbm = (grid.ravel() for grid in grids)
    temp_c, vdd_v = np.array(places, dtype=float)[index].T
    true = truth(freq_hz, temp_c, pin_dbm, vdd_v, load)
    columns = {"phase_deg": np.angle(true["gain"], deg=True), "vdd_v": vdd_v, "idd_a": true["idd_a"]}
    for size, angle, name in [
        ("s11_db", "s11_deg", "gamma_in"),
        ("h2_dbc", "h2_deg", "h2"),
        ("h3_dbc", "h3_deg", "h3"),
    ]:
        columns |= {size: db(true[name]), angle: np.angle(true[name], deg=True)}
    if loads is None:
        return PowerSweep(temp_c, freq_hz, pin_dbm, true["pout_dbm"], **columns, bias=vdd_v)
    return LoadPull(
        temp_c, freq_hz, pin_dbm, true["pout_dbm"], abs(load), np.angle(load, deg=True), **columns, bias=vdd_v
    )


def data(places, swept=None, **pulled):
    """S-parameters at the places, a sweep at those of `swept`, and with `pulled` a load-pull at 25 C and 28 V."""
    has_bias = len({vdd_v for _, vdd_v in [*places, *(swept or [])]}) > 1
    freq_hz = np.linspace(2e9, 3e9, 11)
    blocks = [
        SParameters(temp_c, freq_hz, s(freq_hz, temp_c, vdd_v), other_conditions={"bias": vdd_v} if has_bias else {})
        for temp_c, vdd_v in places
    ]
    tables = [swept and sweep(swept), sweep([(25, 28)], **pulled) if pulled else None]
    tables = [table if has_bias or not table else table.with_columns(bias=None) for table in tables]
    return Dataset(blocks, tables[0], load_pull=tables[1])


def worst_errors(model, freq_hz, temp_c, pin_dbm, vdd_v=28.0, load=0j):
    """Of Pout in dB, of the current as a share, and of the complex results as a distance."""
    true = truth(freq_hz, temp_c, pin_dbm, vdd_v, load)
    found = model.evaluate(freq_hz, temp_c, pin_dbm, load=load, bias=vdd_v if model.bias_axis else None)
    scales = {"gain": abs(true["gain"]), "idd_a": true["idd_a"]}
    return {name: np.max(abs(found[name] - true[name]) / scales.get(name, 1)) for name in true if name in found}
