"""Immutable data of one two-port over temperature, in Hz, dBm and degrees Celsius, referred to 50 ohm."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from itertools import pairwise
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from pabehav.axes import AXES, BIAS, Bias, describe
from pabehav.display import Displayed, Plotted
from pabehav.errors import InputError

Array = np.ndarray

Z0_OHM = 50.0
SUPPLY_STEP = 0.01  # voltages that differ by less than this fraction are readings of one supply
S_INDEX = {"s11": (0, 0), "s21": (1, 0), "s12": (0, 1), "s22": (1, 1)}


def _frozen(owner: object, given: Mapping[str, Any]) -> dict[str, Array]:
    """Private, read-only copies of a table's columns, with one entry a row. A single number fills its column."""
    columns = {
        name: np.array(value, dtype=complex if np.iscomplexobj(value) else float) for name, value in given.items()
    }
    rows = max((len(column) for column in columns.values() if column.ndim), default=1)
    columns = {name: column if column.ndim else np.full(rows, column) for name, column in columns.items()}
    for name, column in columns.items():
        if column.shape != (shape := (rows, 2, 2) if name == "s" else (rows,)):
            raise InputError(
                f"{type(owner).__name__}.{name} has the shape {column.shape}, not {shape}. "
                "Give every array one entry for each point."
            )
        column.flags.writeable = False
    return columns


@dataclass(frozen=True, eq=False, repr=False)
class _OverFrequency(Displayed):
    """Columns over frequency, under one set of conditions."""

    temp_c: float  # NaN only when a file is read to be inspected and states none
    freq_hz: Array  # (n,); strictly ascending within a Dataset
    other_conditions: Mapping[str, float] = field(default_factory=dict, kw_only=True)  # by axis

    def __post_init__(self) -> None:
        vars(self).update(_frozen(self, self.columns))

    @classmethod
    def of(cls, entries: Mapping[str, Any]) -> Self:
        """From its `columns` and `constants` together."""
        own = {each.name: entries[each.name] for each in fields(cls) if each.name in entries}
        return cls(**own, other_conditions={name: entries[name] for name in entries if name not in own})

    @property
    def conditions(self) -> dict[str, float]:
        return {"temp_c": self.temp_c, **self.other_conditions}

    @property
    def columns(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self) if each.type is Array}

    @property
    def constants(self) -> dict[str, Any]:
        return self.conditions | {each.name: getattr(self, each.name) for each in fields(self) if each.type is bool}

    def take(self, rows: Array | slice) -> Self:
        """The given rows, by index, mask or slice."""
        return replace(self, **{name: column[rows] for name, column in self.columns.items()})


@dataclass(frozen=True, eq=False, repr=False)
class SParameters(_OverFrequency):
    """`s[:, 1, 0]` is S21; an entry is NaN where it is unknown or masked."""

    s: Array  # (n, 2, 2), complex
    has_phase: bool = True  # False: `s` holds magnitudes


@dataclass(frozen=True, eq=False, repr=False)
class NoiseParameters(_OverFrequency):
    nfmin_db: Array
    gamma_opt: Array  # complex
    rn_ohm: Array


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Measurements(Displayed):
    """A long table: one row a point, in any order and on any grid. Each column is also an attribute.

    Its coordinates are the columns that name an axis, frequency and Pin; any other column is a value. A kind of table
    only names its usual columns, which may be given in that order. A keyword must be one of those or an axis,
    so that a misspelt one is not lost. `columns` takes any names, as a saved table may have them.
    """

    REQUIRED: ClassVar[tuple[str, ...]] = ()
    OPTIONAL: ClassVar[tuple[str, ...]] = ()  # as attributes, None if they are absent
    CURVE_KEYS: ClassVar[tuple[str, ...]] = ("freq_hz",)  # with the conditions, what a curve over Pin holds fixed

    columns: dict[str, Array]
    from_datasheet: bool  # made from datasheet numbers, not measured

    def __init__(self, *ordered: Any, columns: Any = (), from_datasheet: Any = False, **named: Any) -> None:
        usual, kind = self.REQUIRED + self.OPTIONAL, type(self).__name__
        known = dict.fromkeys([*usual, *AXES, *dict(columns)])
        if unknown := [name for name in named if name not in known]:
            raise InputError(f"A {kind} has no column {unknown[0]!r}. Name it as one of: {', '.join(known)}.")
        given = dict(columns) | dict(zip(usual, ordered, strict=False)) | named
        given = {name: column for name, column in given.items() if column is not None}
        if not given.keys() >= set(self.REQUIRED) or len(ordered) > len(usual):
            raise InputError(f"A {kind} takes {', '.join(self.REQUIRED)}, and other columns by name.")
        vars(self).update(columns=_frozen(self, given), from_datasheet=bool(from_datasheet))

    def __getattr__(self, name: str) -> Any:
        if name in self.OPTIONAL or name in vars(self).get("columns", ()):
            return self.columns.get(name)
        raise AttributeError(f"{type(self).__name__} has no column {name!r}")

    @property
    def conditions(self) -> dict[str, Array]:
        return {name: self.columns[name] for name in AXES if name in self.columns}

    @property
    def constants(self) -> dict[str, Any]:
        return {"from_datasheet": self.from_datasheet}

    def with_columns(self, **columns: Any) -> Self:
        """With these added or replaced. None takes a column away."""
        return replace(self, **columns)

    def take(self, rows: Array | slice) -> Self:
        """The given rows, by index, mask or slice."""
        return replace(self, columns={name: column[rows] for name, column in self.columns.items()})

    def curve_rows(self) -> list[Array]:
        """The row numbers of each curve over rising Pin, in the order of their conditions and then of frequency."""
        keys = [*self.conditions.values(), *(self.columns[name] for name in self.CURVE_KEYS)]
        order = np.lexsort([self.pin_dbm, *reversed(keys)])
        starts = np.any([abs(np.diff(key[order])) > 0 for key in keys], axis=0)
        return np.split(order, np.flatnonzero(starts) + 1)

    def curves(self) -> Iterator[Self]:
        return map(self.take, self.curve_rows())


class PowerSweep(Measurements):
    """One tone. Pin is available power; `phase_deg` is that of the large-signal S21, or its change from low power.

    `idd_a` is the mean current drawn from the supply `vdd_v`. Harmonics are those of the outgoing wave against its
    fundamental, and their angles are for an incident cosine of phase zero.
    """

    REQUIRED: ClassVar[tuple[str, ...]] = ("temp_c", "freq_hz", "pin_dbm", "pout_dbm")
    OPTIONAL = (
        *("phase_deg", "s11_db", "s11_deg", "s22_db", "s22_deg"),
        *("vdd_v", "idd_a", "h2_dbc", "h2_deg", "h3_dbc", "h3_deg"),
    )

    @property
    def gain_db(self) -> Array:
        return self.pout_dbm - self.pin_dbm


class LoadPull(PowerSweep):
    """A power sweep into loads other than 50 ohm, each given as its reflection at the fundamental, against 50 ohm.

    Pout is the power delivered to the load, |b2|^2 (1 - |load|^2). `phase_deg` is the angle of b2 / a1, and S11 is
    b1 / a1 with that load in place.
    """

    REQUIRED = (*PowerSweep.REQUIRED, "load_mag", "load_deg")
    CURVE_KEYS = ("freq_hz", "load_mag", "load_deg")

    @property
    def load(self) -> Array:
        return self.load_mag * np.exp(1j * np.radians(self.load_deg))


class Quiescent(Measurements):
    """The supply without drive, one row for each set of conditions. A NaN means "not stated"."""

    REQUIRED = ("temp_c", "vdd_v", "idd_a")


class TwoToneSweep(Measurements):
    """Frequency is midway between the tones. Powers are per tone, the mean in dB of the lower and the upper one."""

    REQUIRED = ("temp_c", "freq_hz", "pin_dbm", "pout_dbm", "im3_dbm")


class Datasheet(Measurements):
    """Output-referred datasheet numbers. A NaN, in a condition or in a number, means "not stated"."""

    REQUIRED = ("temp_c", "freq_hz", "p1db_dbm", "psat_dbm", "oip3_dbm")
    OPTIONAL = ("nf_db", "vdd_v", "idq_a", "pae_pct")  # the current without drive, and the PAE at Psat


@dataclass(frozen=True)
class Source:
    """A file that was read. `name` has no absolute path, because it is printed into exports."""

    name: str
    content: str  # such as "S-parameters" or "power sweep"
    temps_c: tuple[float, ...]
    temp_origin: str  # such as "name, confirmed by header line 20"


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Plotted):
    """Everything known of one part.

    `sparams` and `noise` have one block for each set of conditions. They may be given in any order, and so may a
    block's rows: both are sorted here, and a repeat is refused.
    """

    sparams: tuple[SParameters, ...] = ()
    sweep: PowerSweep | None = None
    noise: tuple[NoiseParameters, ...] = ()
    two_tone: TwoToneSweep | None = None
    datasheet: Datasheet | None = None
    sources: tuple[Source, ...] = ()
    notes: tuple[str, ...] = ()  # what was corrected, masked or assumed on the way here, for the user to see
    load_pull: LoadPull | None = None  # its rows at 50 ohm are in `sweep` instead
    quiescent: Quiescent | None = None
    bias: Bias | None = None  # None without that axis; with it, a supply in volts unless it is stated

    def __post_init__(self) -> None:
        object.__setattr__(self, "sparams", _in_order(self.sparams, SParameters))
        object.__setattr__(self, "noise", _in_order(self.noise, NoiseParameters))
        if (self.bias or Bias()).is_supply and BIAS.name not in self.conditions:
            self._take_supply_as_bias()
        if self.bias is None and BIAS.name in self.conditions:
            object.__setattr__(self, "bias", Bias())

    def _take_supply_as_bias(self) -> None:
        """Where a sweep is repeated at several `vdd_v`. A voltage that only follows temperature or drive is no axis."""
        sweeps = {
            name: own for name in ("sweep", "load_pull") if (own := getattr(self, name)) and own.vdd_v is not None
        }
        if not any(_repeats_over_supply(sweep) for sweep in sweeps.values()):
            return
        tables = sweeps | ({"quiescent": self.quiescent} if self.quiescent else {})
        vars(self).update({name: table.with_columns(bias=table.vdd_v) for name, table in tables.items()})
        middle_v = float(np.quantile(self.conditions[BIAS.name], 0.5, method="lower"))
        if self.sparams or self.noise:
            at_middle = {BIAS.name: middle_v}
            vars(self).update(
                sparams=tuple(replace(block, other_conditions=at_middle) for block in self.sparams),
                noise=tuple(replace(block, other_conditions=at_middle) for block in self.noise),
                notes=(*self.notes, f"The S-parameters state no bias and are taken to be at Vdd {middle_v:g} V."),
            )

    @property
    def conditions(self) -> dict[str, Array]:
        """By axis, every value that has S-parameters or a sweep, ascending."""
        parts: list[Any] = [part.conditions for part in (*self.sparams, self.sweep, self.load_pull) if part]
        found = {name: [part[name] for part in parts if name in part] for name in AXES}
        return {name: np.unique(np.hstack(values)).astype(float) for name, values in found.items() if values}

    @property
    def temps_c(self) -> tuple[float, ...]:
        return tuple(map(float, self.conditions.get("temp_c", ())))

    @property
    def freq_range_hz(self) -> tuple[float, float]:
        grids = [part.freq_hz for part in (*self.sparams, self.sweep, self.load_pull) if part]
        return min(float(grid.min()) for grid in grids), max(float(grid.max()) for grid in grids)

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=self.notes + notes)

    def delayed(self, port_delay_s: tuple[float, float]) -> Self:
        """The same part with each reference plane moved outwards along a matched, lossless line."""
        if not any(port_delay_s):
            return self
        input_s, output_s = port_delay_s
        sparams = tuple(
            replace(block, s=block.s * delay_factor(block.freq_hz, port_delay_s)) if block.has_phase else block
            for block in self.sparams
        )
        noise = tuple(delayed_noise(block, input_s) for block in self.noise)
        sweep, load_pull = (_delayed_sweep(each, input_s, output_s) for each in (self.sweep, self.load_pull))
        return replace(self, sparams=sparams, noise=noise, sweep=sweep, load_pull=load_pull)


def _repeats_over_supply(sweep: PowerSweep) -> bool:
    """Whether some curve goes back and forth between supply voltages as its Pin rises, or has two at one Pin."""
    for rows in sweep.curve_rows() if len(np.unique(sweep.vdd_v)) > 1 else ():
        steps_v = np.diff(sweep.vdd_v[rows])
        is_step = abs(steps_v) > SUPPLY_STEP * abs(sweep.vdd_v[rows[1:]])
        if (is_step & (np.diff(sweep.pin_dbm[rows]) == 0)).any() or len(set(np.sign(steps_v[is_step]))) > 1:
            return True
    return False


def _delayed_sweep(sweep: PowerSweep | None, input_s: float, output_s: float) -> Any:
    """Each angle falls by its path at the fundamental. The load that gave a row now lies that far ahead."""
    if sweep is None:
        return None
    through_s = input_s + output_s
    paths_s = {"phase_deg": through_s, "h2_deg": 2 * through_s, "h3_deg": 3 * through_s}
    paths_s |= {"s11_deg": 2 * input_s, "s22_deg": 2 * output_s, "load_deg": -2 * output_s}
    turned = {name: -360 * sweep.freq_hz * path_s for name, path_s in paths_s.items() if name in sweep.columns}
    return sweep.with_columns(**{name: sweep.columns[name] + deg for name, deg in turned.items()})


_Block = TypeVar("_Block", SParameters, NoiseParameters)


def _in_order(given: Iterable[_Block], kind: type[_Block]) -> tuple[_Block, ...]:
    blocks = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(block, kind) and np.ndim(block.temp_c) == 0 for block in blocks):
        raise InputError(f"A Dataset takes one {kind.__name__} for each temperature. `read` takes files and networks.")
    blocks.sort(key=_place)
    for first, second in pairwise(blocks):
        if not _place(first) < _place(second) or np.isnan(first.temp_c) != np.isnan(second.temp_c):
            raise InputError(
                f"The Dataset has {kind.__name__} at {describe(first.conditions)} and at "
                f"{describe(second.conditions)}. Give each its own temperature, or join them."
            )
    return tuple(map(_by_frequency, blocks))


def _place(block: _OverFrequency) -> list[float]:
    return [float(np.nan_to_num(block.conditions[name])) for name in AXES if name in block.conditions]


def _by_frequency(block: _Block) -> _Block:
    what = f"A frequency of the {type(block).__name__} at {describe(block.conditions)}"
    if not (np.isfinite(block.freq_hz) & (block.freq_hz >= 0)).all():
        raise InputError(f"{what} is negative or not a number. Leave that row out.")
    if (np.diff(block.freq_hz) > 0).all():
        return block
    _, rows, counts = np.unique(block.freq_hz, return_index=True, return_counts=True)
    if counts.max() > 1:
        raise InputError(f"{what}, {block.freq_hz[rows[np.argmax(counts)]]:g} Hz, is repeated. Keep one row of it.")
    return block.take(rows)


def delay_factor(freq_hz: Array, port_delay_s: tuple[float, float]) -> Array:
    """What a line of the given one-way delay at each port multiplies S by; shape (..., 2, 2)."""
    path_s = np.add.outer(port_delay_s, port_delay_s)
    return np.exp(-2j * np.pi * np.asarray(freq_hz)[..., None, None] * path_s)


def delayed_noise(noise: NoiseParameters, input_delay_s: float) -> NoiseParameters:
    """Noise parameters behind a lossless line: it turns the optimum source and keeps Rn / |1 + gamma_opt|^2."""
    gamma_opt = noise.gamma_opt * np.exp(4j * np.pi * noise.freq_hz * input_delay_s)
    return replace(noise, gamma_opt=gamma_opt, rn_ohm=noise.rn_ohm * abs((1 + gamma_opt) / (1 + noise.gamma_opt)) ** 2)
