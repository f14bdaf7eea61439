"""Model format 2. Files in it must open for ever: a field may be added with a default, and nothing else may change.

A new quantity is a new tag of `Block` and a new column of a `DataTable`, and a new condition is a new name of `Axis`.
None of them changes this module.
"""

import msgspec
from numpy import ndarray

Range = tuple[float, float]


class Record(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A field at its default is left out. An unknown one is refused, since it may change the predictions."""


class Axis(Record):
    name: str
    unit: str
    symbol: str
    reach: float
    range: Range
    middle: float | None = None


class Layer(Record):
    weights: ndarray  # (inputs, neurons)
    bias: ndarray


class Surface(Record):
    kind: str
    layers: list[Layer]  # of tanh neurons, but the last is linear
    freq_range_hz: Range
    freq_offset_hz: float
    axes: list[Axis]
    exponents: tuple[tuple[int, ...], ...]  # (terms, axes)


class Block(Record):
    """One learnt quantity. The tag and the version say what its surfaces and numbers mean."""

    tag: str
    version: int
    surfaces: dict[str, Surface]
    numbers: dict[str, float | tuple[float, ...]] = {}


class DataTable(Record):
    tag: str
    columns: dict[str, ndarray]  # one entry a row
    constants: dict[str, bool | float] = {}  # what all its rows share


class Source(Record):
    name: str
    content: str
    temps_c: tuple[float, ...]
    temp_origin: str


class Bias(Record):
    name: str
    unit: str
    is_supply: bool


class Data(Record):
    tables: list[DataTable]
    sources: list[Source]
    notes: tuple[str, ...]
    bias: Bias | None = None


class Model(Record):
    kind: str
    band_hz: Range
    port_delay_s: tuple[float, float]
    axes: list[Axis]
    pin_range_dbm: Range | None
    from_datasheet: bool
    has_phase: bool
    expected_error: dict[str, float | None]
    notes: tuple[str, ...]
    blocks: list[Block]
    history: dict[str, ndarray]
    data: Data
    stop_bands_hz: tuple[Range, ...] = ()
