"""An amplifier with hand-worked figures, and a reader of the numbers inside a page."""

import json
import re

import numpy as np

import pabehav
from pabehav import report
from pabehav.dataset import Dataset, PowerSweep, SParameters

TEMPS_C = (-40.0, 25.0, 85.0)
S11 = 0.2 + 0.4j  # 50 + 50j ohm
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


def exported(data, folder, formats=("touchstone",), **options):
    return pabehav.export(data, folder / "out", formats=formats, model="elm", **options)


def written(result, folder):
    write = report.write_verification if hasattr(result, "outcomes") else report.write_validation
    write(result, page := folder / f"{write.__name__}.html")
    return page


def plots(path):
    """By title, each plot's traces as {(name, temp_c): columns}."""
    stored = json.loads(re.search(r'<script id="plots"[^>]*>(.*?)</script>', path.read_text("utf-8"))[1])
    return {
        plot["title"]: {
            (name, temp_c): [np.array(stored["columns"][index], float) for index in columns]
            for _, name, temp_c, *columns in plot["traces"]
        }
        for section in stored["sections"]
        for plot in section
    }
