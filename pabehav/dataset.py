"""Immutable data of one two-port over temperature, in Hz, dBm and degrees Celsius, referred to 50 ohm."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import Any, Self, TypeVar

import numpy as np

from pabehav.errors import InputError
from pabehav.serialising import added

Array = np.ndarray
_ARRAY_TYPES = (Array, Array | None)

Z0_OHM = 50.0
S_INDEX = {"s11": (0, 0), "s21": (1, 0), "s12": (0, 1), "s22": (1, 1)}


@dataclass(frozen=True, eq=False)
class _Arrays:
    """A record whose arrays are private, read-only copies, with one entry a row. A single number fills its column."""

    def __post_init__(self) -> None:
        columns = {
            name: np.array(value, dtype=complex if np.iscomplexobj(value) else float)
            for name, value in self._columns().items()
        }
        rows = max((len(column) for column in columns.values() if column.ndim), default=1)
        for name, column in columns.items():
            column = column if column.ndim else np.full(rows, column)
            shape = (rows, 2, 2) if name == "s" else (rows,)
            if column.shape != shape:
                raise InputError(
                    f"{type(self).__name__}.{name} has the shape {column.shape}, not {shape}. "
                    "Give every array one entry for each point."
                )
            column.flags.writeable = False
            object.__setattr__(self, name, column)

    def _columns(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self) if field.type in _ARRAY_TYPES}
        return {name: value for name, value in values.items() if value is not None}

    def take(self, rows: Array | slice) -> Self:
        """The given rows, by index, mask or slice."""
        return replace(self, **{name: column[rows] for name, column in self._columns().items()})


@dataclass(frozen=True, eq=False)
class SParameters(_Arrays):
    """Small-signal data at one temperature. `s[:, 1, 0]` is S21; an entry is NaN where it is unknown or masked."""

    temp_c: float  # NaN only when a file is read to be inspected and states none
    freq_hz: Array  # (n,); strictly ascending within a Dataset
    s: Array  # (n, 2, 2), complex
    has_phase: bool = True  # False: `s` holds magnitudes


@dataclass(frozen=True, eq=False)
class NoiseParameters(_Arrays):
    """Noise parameters at one temperature, on a frequency grid of their own."""

    temp_c: float
    freq_hz: Array
    nfmin_db: Array
    gamma_opt: Array  # complex
    rn_ohm: Array


@dataclass(frozen=True, eq=False)
class PowerSweep(_Arrays):
    """Single-tone results in long form: one row a point, in any order, on any grid. Pin is available power."""

    temp_c: Array
    freq_hz: Array
    pin_dbm: Array
    pout_dbm: Array
    phase_deg: Array | None = None  # of the large-signal S21; absolute, or relative to low power
    s11_db: Array | None = None
    s11_deg: Array | None = None
    s22_db: Array | None = None
    s22_deg: Array | None = None
    from_datasheet: bool = False  # made from datasheet numbers, not measured

    @property
    def gain_db(self) -> Array:
        return self.pout_dbm - self.pin_dbm

    def curve_rows(self) -> list[Array]:
        """The row numbers of each (temperature, frequency) curve, by rising Pin."""
        order = np.lexsort((self.pin_dbm, self.freq_hz, self.temp_c))
        starts = (np.diff(self.temp_c[order]) > 0) | (np.diff(self.freq_hz[order]) != 0)
        return np.split(order, np.flatnonzero(starts) + 1)

    def curves(self) -> Iterator[Self]:
        return map(self.take, self.curve_rows())


@dataclass(frozen=True, eq=False)
class TwoToneSweep(_Arrays):
    """Two-tone results in long form. Powers are per tone, the mean in dB of the lower and the upper one."""

    temp_c: Array
    freq_hz: Array  # midway between the tones
    pin_dbm: Array
    pout_dbm: Array
    im3_dbm: Array


@dataclass(frozen=True, eq=False)
class Datasheet(_Arrays):
    """Output-referred datasheet numbers. A NaN, in a condition or in a number, means "not stated"."""

    temp_c: Array
    freq_hz: Array
    p1db_dbm: Array
    psat_dbm: Array
    oip3_dbm: Array
    nf_db: Array | None = added()


@dataclass(frozen=True)
class Source:
    """A file that was read. `name` has no absolute path, because it is printed into exports."""

    name: str
    content: str  # such as "S-parameters" or "power sweep"
    temps_c: tuple[float, ...]
    temp_origin: str  # such as "name, confirmed by header line 20"


@dataclass(frozen=True, eq=False)
class Dataset:
    """Everything known of one part at one bias.

    `sparams` and `noise` have one block a temperature. They may be given in any order, and so may a block's rows:
    both are sorted here, and a repeat is refused.
    """

    sparams: tuple[SParameters, ...] = ()
    sweep: PowerSweep | None = None
    noise: tuple[NoiseParameters, ...] = ()
    two_tone: TwoToneSweep | None = None
    datasheet: Datasheet | None = None
    sources: tuple[Source, ...] = ()
    notes: tuple[str, ...] = ()  # what was corrected, masked or assumed on the way here, for the user to see

    def __post_init__(self) -> None:
        object.__setattr__(self, "sparams", _in_order(self.sparams, SParameters))
        object.__setattr__(self, "noise", _in_order(self.noise, NoiseParameters))

    @property
    def temps_c(self) -> tuple[float, ...]:
        """Every temperature with S-parameters or a measured sweep."""
        swept = [] if self.sweep is None else np.unique(self.sweep.temp_c).tolist()
        return tuple(sorted({*(block.temp_c for block in self.sparams), *swept}))

    @property
    def freq_range_hz(self) -> tuple[float, float]:
        grids = [block.freq_hz for block in self.sparams] + ([] if self.sweep is None else [self.sweep.freq_hz])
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
        sweep = self.sweep
        if sweep is not None:
            paths_s = {"phase_deg": input_s + output_s, "s11_deg": 2 * input_s, "s22_deg": 2 * output_s}
            angles = {name: getattr(sweep, name) for name in paths_s if getattr(sweep, name) is not None}
            sweep = replace(sweep, **{name: deg - 360 * sweep.freq_hz * paths_s[name] for name, deg in angles.items()})
        return replace(self, sparams=sparams, noise=noise, sweep=sweep)


_Block = TypeVar("_Block", SParameters, NoiseParameters)


def _in_order(given: Iterable[_Block], kind: type[_Block]) -> tuple[_Block, ...]:
    blocks = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(block, kind) and np.ndim(block.temp_c) == 0 for block in blocks):
        raise InputError(f"A Dataset takes one {kind.__name__} for each temperature. `read` takes files and networks.")
    blocks.sort(key=lambda block: block.temp_c)
    for colder, warmer in pairwise(blocks):
        if not colder.temp_c < warmer.temp_c:
            raise InputError(
                f"The Dataset has {kind.__name__} at {colder.temp_c:g} C and at {warmer.temp_c:g} C. "
                "Give each its own temperature, or join them."
            )
    return tuple(map(_by_frequency, blocks))


def _by_frequency(block: _Block) -> _Block:
    what = f"A frequency of the {type(block).__name__} at {block.temp_c:g} C"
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
