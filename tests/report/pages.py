"""An amplifier with hand-worked figures, and a reader of the numbers inside a page."""

import json
import re
from dataclasses import replace

import numpy as np

import pabehav
from pabehav import report
from pabehav.dataset import Dataset, LoadPull, PowerSweep, SParameters
from pabehav.metrics import watts

TEMPS_C = (-40.0, 25.0, 85.0)
S11 = 0.2 + 0.4j  # 50 + 50j ohm
BEST_LOAD = -0.6 + 0.3j
PSAT_DBM = 30.0
P1DB_DBM = PSAT_DBM + 10 * np.log10(1 - 10**-0.1)  # of a gain that is divided by 1 + linear output / Psat


def gain_db(freq_hz, temp_c):
    return 22 - freq_hz / 1e9 - 0.02 * (temp_c - 25)


def sparams(temps_c=TEMPS_C, points=21):
    freq_hz = np.linspace(1e9, 3e9, points)
    s = np.tile([[S11, 0.01], [1, -0.1j]], (points, 1, 1))
    blocks = []
    for temp_c in temps_c:
        s[:, 1, 0] = 10 ** (gain_db(freq_hz, temp_c) / 20) * np.exp(-2j * np.pi * freq_hz * 2e-10)
        blocks.append(SParameters(temp_c, freq_hz, s))
    return tuple(blocks)


def sweep(temps_c=TEMPS_C, freq_hz=(1e9, 2e9, 3e9)):
    temp_c, freq_hz, pin_dbm = (axis.ravel() for axis in np.meshgrid(temps_c, freq_hz, np.arange(-20.0, 27)))
    linear_dbm = pin_dbm + gain_db(freq_hz, temp_c)
    drive = 10 ** ((linear_dbm - PSAT_DBM) / 10)
    return PowerSweep(temp_c, freq_hz, pin_dbm, linear_dbm - 10 * np.log10(1 + drive), 10 * drive / (1 + drive))


def amplifier():
    return Dataset(sparams(), sweep())


def supplied_amplifier():
    """It gains 0.5 dB a volt and draws 0.1 A and 2 W for each watt of output."""
    temps_c, blocks, tables = (-40.0, 85.0), [], []
    for vdd_v in (4.0, 5.0):
        more_db, own = 0.5 * (vdd_v - 5), sweep(temps_c).columns
        for block in sparams(temps_c):
            s = block.s * [[1, 1], [10 ** (more_db / 20), 1]]
            blocks.append(replace(block, s=s, other_conditions={"bias": vdd_v}))
        pout_dbm = own["pout_dbm"] + more_db
        added = {"pout_dbm": pout_dbm, "idd_a": 0.1 + 2 * watts(pout_dbm) / vdd_v, "h2_dbc": pout_dbm - 55}
        tables.append(PowerSweep(columns=own, bias=vdd_v, vdd_v=vdd_v).with_columns(**added))
    both = PowerSweep(columns={name: np.concatenate([t.columns[name] for t in tables]) for name in tables[0].columns})
    return Dataset(tuple(blocks), both.take(both.pin_dbm % 2 == 0))


def pulled_transistor(pin_dbm=(10.0,)):
    """At one temperature and frequency, without current or phase. Output falls on circles about `BEST_LOAD`."""
    random = np.random.default_rng(0)
    loads = BEST_LOAD + 0.03 + 0.2 * np.sqrt(random.random(40)) * np.exp(2j * np.pi * random.random(40))
    load, pin_dbm = (axis.ravel() for axis in np.meshgrid(loads, pin_dbm))
    pout_dbm = pin_dbm + 20.2 - 100 * abs(load - BEST_LOAD) ** 2
    return Dataset(load_pull=LoadPull(25.0, 2e9, pin_dbm, pout_dbm, abs(load), np.angle(load, deg=True)))


def exported(data, folder, formats=("touchstone",), **options):
    return pabehav.export(data, folder / "out", formats=formats, model="elm", **options)


def written(result, folder):
    write = report.write_verification if hasattr(result, "outcomes") else report.write_validation
    write(result, page := folder / f"{write.__name__}.html")
    return page


def _unpacked(column):
    return np.cumsum(column[1]) / 10.0 ** column[0] if isinstance(column[-1], list) else np.array(column, float)


def plots(path, shape="curve"):
    """By title, each plot's traces of one shape, as {(name, temp_c): columns}."""
    stored = json.loads(re.search(r'<script id="plots"[^>]*>(.*?)</script>', path.read_text("utf-8"))[1])
    return {
        plot["heading"]: {
            (name, temp_c): [_unpacked(stored["columns"][index]) for index in columns]
            for _, name, temp_c, columns, *further in plot["traces"]
            if (further or ["curve"])[0] == shape
        }
        for section in stored["sections"]
        for plot in section
    }
