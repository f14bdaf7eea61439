"""Works out a wrapper's gain as ADS's manuals describe its parts, with scikit-rf and scipy reading the tables.

It shows that the wrappers' arithmetic and file names are right. Whether ADS takes their syntax, only ADS can show.
"""

import re
from functools import cache

import numpy as np
from scipy.interpolate import RegularGridInterpolator
from skrf.io import Mdif, Touchstone

from pabehav import readers

FUNCTIONS = {"min": min, "max": max, "polar": lambda size, deg: size * np.exp(1j * np.radians(deg))}


class Kit:
    def __init__(self, root, name="pa"):
        self.data = root / "circuit" / "data"
        text = re.sub(r";.*", "", (root / "circuit" / "models" / f"{name}.net").read_text()).replace("\\\n", " ")
        self.bodies = dict(re.findall(r"^define (\w+) .*\n((?s:.*?))^end \1$", text, re.M))

    def run(self, part, drive_dbm=-100.0, **given):
        """The part's variables, with `gain` the product of its stages' S21. `given` has temp, freq and parameters."""
        scope = FUNCTIONS | given
        stages = {}
        for line in self.bodies[part].splitlines():
            if line.startswith("parameters"):
                scope = {name: float(value) for name, value in re.findall(r"(\w+)=(\S+)", line)} | scope
            elif equation := re.match(r"(\w+)=(.*)", line):
                scope[equation[1]] = _value(equation[2], scope)
            elif instance := re.match(r"(\w+):(\w+)", line):
                pairs = re.findall(r" ([\w\[\],]+)=(.*?)(?= +[\w\[\],]+=|$)", line)
                settings = {key: _value(value, scope) for key, value in pairs}
                if instance[1] == "DAC":
                    scope[instance[2]] = self._look_up(settings)
                else:
                    stages[instance[2]] = instance[1], settings
        scope["gain"] = 1.0
        for label in ("Input", "Amp", "Output", "Scale"):
            if label in stages:
                scope["gain"] *= self._gain(
                    *stages[label], scope["freq"], drive_dbm + 20 * np.log10(abs(scope["gain"]))
                )
        return scope

    def _look_up(self, settings):
        path = self.data / settings["File"]
        if settings["Type"] == "dscr":
            rows = [line.split() for line in path.read_text().splitlines() if line[0].isdigit()]
            index, temp_c, name = rows[int(settings["iVal1"])]
            assert int(index) == settings["iVal1"]
            return {"temp_c": float(temp_c), "fname": name}
        at = {settings[f"iVar{n}"]: settings[f"iVal{n}"] for n in (1, 2, 3) if f"iVar{n}" in settings}
        axes, columns = _generalized(path)
        point = [at[axis] for axis in axes]
        assert settings["ExtrapMode"] == "interpMode"
        return {name: _interpolated(axes.values(), values, point) for name, values in columns.items()}

    def _gain(self, kind, settings, freq_hz, drive_dbm):
        if kind in self.bodies:
            return self.run(kind, freq=freq_hz, **settings)["gain"]
        if kind == "S_Port":
            return settings["S[2,1]"]
        if kind == "S2P":
            grid_hz, s = Touchstone(self.data / settings["File"]).get_sparameter_arrays()
            return _interpolated([grid_hz], s[:, 1, 0], [freq_hz])
        if kind == "S2PMDIF":
            networks = _networks(self.data / settings["File"])
            axes = [[network.params[settings["iVar1"]] for network in networks], networks[0].f]
            assert axes[0][0] <= settings["iVal1"] <= axes[0][-1]
            return _interpolated(axes, np.array([n.s[:, 1, 0] for n in networks]), [settings["iVal1"], freq_hz])
        sweep = _sweep(self.data / (settings.get("P2DFile") or settings["S2DFile"]))
        temp_c, carrier_hz = settings.get("iVal1", settings.get("VarValue")), settings.get("Freq") or settings["GCFreq"]
        curve = sweep.take((sweep.temp_c == temp_c) & (sweep.freq_hz == carrier_hz))  # no interpolation is relied on
        gain_db, deg = (np.interp(drive_dbm, curve.pin_dbm, column) for column in (curve.gain_db, curve.phase_deg))
        return FUNCTIONS["polar"](10 ** (gain_db / 20), deg)


def _value(expression, scope):
    python = re.sub(r'file\{(\w+), ("[^"]+")\}', r"\1[\2]", expression).replace("^", "**")
    python = re.sub(r"(?:else)?if (\(.*?\)) then (\S+)", r"\2 if \1 else", python)
    return eval(re.sub(r"else\s+else (\S+) endif", r"else \1", python), scope)


def _interpolated(axes, values, point):
    def linear(real_values):
        return RegularGridInterpolator(list(axes), real_values, bounds_error=False, fill_value=None)(point).item()

    if not np.iscomplexobj(values):
        return linear(values)
    return linear(abs(values)) * np.exp(1j * linear(np.unwrap(np.unwrap(np.angle(values)), axis=0)))


@cache
def _generalized(path):
    lines = path.read_text().splitlines()
    axes = {}
    for name, value in re.findall(r"^VAR (\w+)\(real\) = (\S+)", "\n".join(lines), re.M):
        axes.setdefault(name, {})[float(value)] = None
    titles = re.findall(r"(\S+)\((real|complex)\)", next(line for line in lines if line.startswith("%")))
    numbers = iter(np.loadtxt([line for line in lines if line[0] in "-0123456789"]).T)
    columns = {name: next(numbers) + (1j * next(numbers) if kind == "complex" else 0) for name, kind in titles}
    axes = {name: list(values) for name, values in axes.items()} | {titles[0][0]: np.unique(columns.pop(titles[0][0]))}
    return axes, {name: values.reshape([len(axis) for axis in axes.values()]) for name, values in columns.items()}


@cache
def _networks(path):
    return Mdif(path).networks


@cache
def _sweep(path):
    return readers.read(path).sweep
