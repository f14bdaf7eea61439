"""The amplifiers' data with supply current: over the supply's voltage, over loads, and with self-heating."""

from dataclasses import dataclass, replace

import numpy as np

from pabehav.capturing.loads import spread_loads
from pabehav.dataset import LoadPull, PowerSweep
from pabehav.simulators import Drive, SmallSignal, measure, supplied
from tests.amplifiers.plain import CLASS_AB, FOLDER, SELF_HEATED, TWO_STAGE, Amplifier

COORDINATES = ("temp_c", "vdd_v", "freq_hz", "load_mag", "load_deg", "pin_dbm")
FORMATS = dict.fromkeys(COORDINATES, "%.6g") | {"pout_dbm": "%.3f", "phase_deg": "%.2f", "idd_a": "%.5f"}
FORMATS |= {"s11_db": "%.3f", "s11_deg": "%.2f"}
LOADS = {
    "train": np.append(0, spread_loads(3)),
    "check": np.outer([0.333, 0.5], np.exp(1j * np.radians(np.arange(10, 360, 60)))).ravel(),  # 2:1 and 3:1
}


@dataclass(frozen=True, eq=False)
class SuppliedSet:
    """`check` lies midway between the values of `train` on every axis that has several, and has other loads."""

    amplifier: Amplifier
    kind: str
    temps_c: tuple
    vdd_v: tuple
    sweep_freq_hz: np.ndarray
    pin_dbm: np.ndarray
    has_loads: bool = False
    harmonics: int | None = None  # None: by transient

    @property
    def name(self):
        return f"{self.amplifier.name}_{self.kind}"

    @property
    def two_port(self):
        return supplied(self.amplifier.two_port, name="vdd")

    def train(self):
        return self._dataset("train")

    def check(self):
        """With loads it has no sweep at 50 ohm."""
        return self._dataset("check")

    def drive(self, temp_c, vdd_v, freq_hz, pin_dbm, load=0):
        drive = Drive(temp_c, freq_hz, pin_dbm, vdd_v=vdd_v, load=load, harmonics=self.harmonics)
        return measure(self.two_port, drive).load_pull

    def stored(self, role):
        """The file's columns by name."""
        rows = np.genfromtxt(self._file(role), delimiter=",", names=True)
        return {name: rows[name] for name in rows.dtype.names}

    def store(self, role):
        rows = self.drive(*np.ix_(*self._axes(role)), LOADS[role].reshape(-1, 1, 1, 1, 1) if self.has_loads else 0)
        formats = {name: form for name, form in FORMATS.items() if self.has_loads or not name.startswith("load")}
        table = np.transpose([rows.columns[name] for name in formats])
        np.savetxt(self._file(role), table, [*formats.values()], delimiter=",", header=",".join(formats), comments="")

    def _axes(self, role):
        axes = np.array(self.temps_c), np.array(self.vdd_v), self.sweep_freq_hz, self.pin_dbm
        return [(axis[1:] + axis[:-1]) / 2 if role == "check" and axis.size > 1 else axis for axis in axes]

    def _file(self, role):
        return FOLDER / f"{self.name}_{role}.csv"

    def _dataset(self, role):
        temps_c, vdd_v, *_ = self._axes(role)
        data = measure(self.two_port, SmallSignal(self.amplifier.freq_hz, temps_c, vdd_v=vdd_v))
        columns = self.stored(role)
        if vdd_v.size > 1:
            columns["bias"] = columns["vdd_v"]
        if not self.has_loads:
            return replace(data, sweep=PowerSweep(columns=columns))
        matched = columns["load_mag"] == 0
        sweep = PowerSweep(columns={name: own[matched] for name, own in columns.items() if "load" not in name})
        return replace(data, sweep=sweep if matched.any() else None, load_pull=LoadPull(columns=columns).take(~matched))


TWO_STAGE_SUPPLY = SuppliedSet(
    TWO_STAGE, "supply", (-40, 10, 70, 120), (20, 24, 28), np.linspace(1.6e9, 2.2e9, 4), np.arange(-16.0, 13, 2)
)
CLASS_AB_SUPPLY = SuppliedSet(
    CLASS_AB, "supply", (-40, 10, 70, 120), (24, 28, 32), np.linspace(2.3e9, 2.5e9, 5), np.arange(-2.0, 29, 2)
)
TWO_STAGE_LOADS = SuppliedSet(
    TWO_STAGE, "loads", (0, 40, 80), (24,), np.linspace(1.8e9, 2.2e9, 3), np.arange(-14.0, 11, 2), has_loads=True
)
# Harmonic balance gives the heat's steady state at once.
SELF_HEATED_CW = SuppliedSet(
    SELF_HEATED, "cw", SELF_HEATED.temps_c, (28,), SELF_HEATED.sweep_freq_hz, SELF_HEATED.pin_dbm, harmonics=21
)
SUPPLIED_SETS = (TWO_STAGE_SUPPLY, CLASS_AB_SUPPLY, TWO_STAGE_LOADS, SELF_HEATED_CW)
