"""What each ADS part that a wrapper may place does, as ADS's manuals describe it. Arrays hold one entry a point."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from pabehav.completion.conditions import places_of
from pabehav.dataset import S_INDEX, Z0_OHM, Array
from pabehav.metrics import from_db
from pabehav.surrogates import Model
from pabehav.validation.ads_data import DOMAINS, DataFiles, Grid
from pabehav.validation.ads_expressions import NetlistError, Value
from pabehav.validation.differences import NOISE_COLUMNS

GROUND = "0"


@dataclass(frozen=True)
class Element:
    """A placed part. Each port is a pair of nodes, with a reference of 50 ohm."""

    ports: list[tuple[str, str]]
    s: Callable[[Array], Array]  # from the dBm incident on its first port, to S of the shape (points, ports, ports)
    noise: Array | None = None  # (points, 3), in the order of `NOISE_COLUMNS`


@dataclass(frozen=True)
class Placed:
    """An instance with its settings worked out. Each is taken out as it is used, so those left over are not known."""

    nodes: list[str]
    settings: dict[str, Value]
    freq_hz: Array
    files: DataFiles

    def pins(self, count: int) -> list[str]:
        if len(self.nodes) != count:
            raise NetlistError(f"this part takes {count} nodes, and has {len(self.nodes)}")
        return self.nodes

    def take(self, setting: str, default: Value = None) -> Array:
        if setting not in self.settings and default is None:
            raise NetlistError(f"this part needs the setting {setting}")
        return np.broadcast_to(self.settings.pop(setting, default), self.freq_hz.shape)

    def number(self, setting: str, default: float | None = None, kind: type = float) -> Array:
        values = self.take(setting, default)
        if not (np.can_cast(values.dtype, kind) and np.isfinite(values).all()):
            raise NetlistError(f"{setting} is not a finite {'real ' if kind is float else ''}number at every point")
        return values.astype(kind)

    def text(self, setting: str, *allowed: str, default: str | None = None) -> str:
        first, *others = set(map(str, self.take(setting, default)))
        if others or (allowed and first not in allowed):
            wanted = " or ".join(f'"{word}"' for word in allowed) or "one fixed text"
            raise NetlistError(f"pabehav can work through {setting} only as {wanted}")
        return first

    def interpolation(self) -> tuple[str, bool]:
        """The domain, and whether the table is continued beyond its ends."""
        self.text("InterpMode", "linear", default="linear")
        domain = self.text("InterpDom", *DOMAINS)
        return domain, self.text("ExtrapMode", "interpMode", "constant") == "interpMode"

    def conditions(self, file: str, first: tuple[str, str] = ("iVar1", "iVal1")) -> list[Array]:
        """The values given to the file's VARs, in its order. `first` are the settings for the first of them."""
        variables, given = self.files.variables(file), {}
        for name, value in [first, *((f"iVar{n}", f"iVal{n}") for n in range(2, len(variables) + 1))]:
            if (variable := self.text(name)) not in variables or variable in given:
                raise NetlistError(f"{file} has no {'second ' * (variable in given)}VAR {variable!a}")
            given[variable] = self.number(value)
        return [given[variable] for variable in variables]


def data_access(part: Placed) -> Callable[[str], Array]:
    """A DAC, as the function from a column's title to its values."""
    part.pins(0)
    grid = part.files.table(part.text("File"))
    part.text("Type", "dscr" if grid.name.endswith(".dscr") else "gmdif")
    count = sum(setting.startswith("iVar") for setting in part.settings)
    given = {part.text(f"iVar{n}"): part.number(f"iVal{n}") for n in range(1, count + 1)}
    if set(given) != set(grid.axes):
        raise NetlistError(f"{grid.name} is a table over {', '.join(grid.axes)}, not over {', '.join(given)}")
    place = [given[title] for title in grid.axes]
    if part.text("InterpMode", "linear", "index_lookup") == "linear":
        domain, extend = part.interpolation()
        return lambda title: grid.at(title, place, domain, extend)
    for axis, positions in zip(grid.axes.values(), place, strict=True):
        if not np.isin(positions, np.arange(len(axis))).all():
            raise NetlistError(f"{grid.name} has only the rows 0 to {len(axis) - 1}")
    return lambda title: grid.column(title)[tuple(positions.astype(int) for positions in place)]


def _s_port(part: Placed) -> Element:
    plus_1, minus_1, plus_2, minus_2 = part.pins(4)
    entries = [part.number(f"S[{row},{column}]", 0.0, complex) for row in (1, 2) for column in (1, 2)]
    if any((part.number(f"Z[{port}]", Z0_OHM) != Z0_OHM).any() for port in (1, 2)):
        raise NetlistError(f"pabehav can work through an S_Port only with Z = {Z0_OHM:g}, as the tables have it")
    noise = None
    if "NFmin" in part.settings:
        noise = np.column_stack([part.number("NFmin"), part.number("Sopt", kind=complex), part.number("Rn")])
    s = np.column_stack(entries).reshape(-1, 2, 2)
    return Element([(plus_1, minus_1), (plus_2, minus_2)], lambda pin_dbm: s, noise)


def _resistor(part: Placed) -> Element:
    plus, minus = part.pins(2)
    ohm = part.number("R")
    part.take("Noise", 1.0)
    return Element([(plus, minus)], lambda pin_dbm: ((ohm - Z0_OHM) / (ohm + Z0_OHM))[:, None, None])


def _noise(grid: Grid | None, place: list[Array], domain: str) -> Array | None:
    return None if grid is None else np.column_stack([grid.at(title, place, domain) for title in NOISE_COLUMNS])


def _s2p(part: Placed) -> Element:
    """Each point may name another Touchstone file."""
    port_1, port_2, ref = part.pins(3)
    part.text("Type", "touchstone")
    names, (domain, extend) = part.take("File").astype(str), part.interpolation()
    s, noise = np.empty((len(names), 2, 2), complex), np.full((len(names), 3), np.nan, complex)
    for name in np.unique(names).tolist():
        if part.files.variables(name):
            raise NetlistError(f"{name} is not a Touchstone file")
        file, rows = part.files.amplifier(name), names == name
        place = [np.zeros(rows.sum()), part.freq_hz[rows]]
        s[rows] = file.small_signal.at("s", place, domain, extend)
        if file.noise:
            noise[rows] = _noise(file.noise, place, domain)
    return Element([(port_1, ref), (port_2, ref)], lambda pin_dbm: s, None if np.isnan(noise).any() else noise)


def _s2pmdif(part: Placed) -> Element:
    plus_1, minus_1, plus_2, minus_2 = part.pins(4)
    part.text("Type", "s2pmdif")
    name, (domain, extend) = part.text("File"), part.interpolation()
    file, place = part.files.amplifier(name), [*part.conditions(name), part.freq_hz]
    if file.driven:
        raise NetlistError(f"{name} is not an S2PMDIF file")
    s = file.small_signal.at("s", place, domain, extend)
    return Element([(plus_1, minus_1), (plus_2, minus_2)], lambda pin_dbm: s, _noise(file.noise, place, domain))


def _compressing(suffix: str, settings: tuple[str, str, str, str], part: Placed) -> Element:
    """At its carrier. Above the table's highest drive the output is taken to hold.

    `settings` are the part's names for its file, its carrier, and the name and the value of the file's first VAR.
    """
    name = part.text(settings[0])
    place = [*part.conditions(name, settings[2:]), part.number(settings[1])]
    port_1, port_2 = part.pins(2)
    file = part.files.amplifier(name)
    if (driven := file.driven) is None or not name.endswith(suffix):
        raise NetlistError(f"{name} is not a {suffix} file with power tables")
    for title, values in zip(driven.axes, place, strict=False):
        driven.require_listed(title, values)
    small_signal = file.small_signal.at("s", place, "ma")

    def s(pin_dbm: Array) -> Array:
        values = small_signal.copy()
        for title in driven.columns:
            values[:, *S_INDEX[title]] = driven.at(title, [*place, pin_dbm], "db")
        values[:, 1, 0] *= saturated(driven.axes["pin_dbm"], pin_dbm)
        return values

    return Element([(port_1, GROUND), (port_2, GROUND)], s, _noise(file.noise, place, "ma"))


def saturated(pins_dbm: Array, pin_dbm: Array) -> Array:
    """The factor on S21 that holds the output above a table's highest drive."""
    return from_db(np.minimum(pins_dbm[-1] - pin_dbm, 0))


def module(part: Placed, model: Model, simulator_c: Array) -> Element:
    """The Verilog-A module has a row of its own, in which it is run, so here the model stands for it."""
    port_1, port_2, ref = part.pins(3)
    conditions = {"temp_c": simulator_c + part.number("trise", 0.0)}
    conditions |= {axis.name: part.number(axis.name, axis.default) for axis in model.axes[1:]}
    is_noisy = model.has_noise and part.number("noisy", 1.0).all()
    noise = model_noise(model, part.freq_hz, conditions) if is_noisy else None
    return Element(
        [(port_1, ref), (port_2, ref)], lambda pin_dbm: model.s(part.freq_hz, pin_dbm=pin_dbm, **conditions), noise
    )


def model_noise(model: Model, freq_hz: Array, conditions: dict[str, Array]) -> Array:
    """In the shape of `Element.noise`."""
    noise = np.empty((len(freq_hz), 3), complex)
    places, which = places_of(conditions)
    for index, place in enumerate(places):
        rows = which == index
        own = model.noise(freq_hz[rows], **place)
        noise[rows] = np.column_stack([getattr(own, title) for title in NOISE_COLUMNS])
    return noise


PARTS: dict[str, Callable[[Placed], Element]] = {
    "S_Port": _s_port,
    "R": _resistor,
    "S2P": _s2p,
    "S2PMDIF": _s2pmdif,
    "AmplifierP2D": partial(_compressing, ".p2d", ("P2DFile", "Freq", "iVar1", "iVal1")),
    "AmplifierS2D": partial(_compressing, ".s2d", ("S2DFile", "GCFreq", "VarName", "VarValue")),
}
LIBRARIES = {"DAC": "ckt", "S2P": "ckt", "S2PMDIF": "ckt", "AmplifierP2D": "sml", "AmplifierS2D": "sml"}  # for #uselib
