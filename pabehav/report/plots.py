"""What a plot shows, and what it lays over what. How it looks is up to templates/report/report.js.j2."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from pabehav.axes import BIAS
from pabehav.dataset import Array, Dataset
from pabehav.surrogates import Model
from pabehav.units import HZ_PER_UNIT, format_freq
from pabehav.validation import Check, Row, Validation

MOST_TEMPERATURES = 7  # in one plot: more colours cannot be told apart

Role = Literal["data", "model", "export", "simulated", "worst"]
MOST_CHOICES = 12


@dataclass(frozen=True, eq=False)
class PlotTrace:
    role: Role
    name: str
    x: Array
    y: Array  # NaN where there is no value; complex on a Smith chart
    temp_c: float | None = None

    @property
    def is_drawn(self) -> bool:
        return bool(np.isfinite(self.y).any())


class LimitLine(NamedTuple):
    y: float
    marginal: float  # the width of the strip beside it
    sign: int  # 1 if the values must be above it, -1 if below


@dataclass(frozen=True)
class Plot:
    title: str
    x_title: str
    y_title: str
    traces: list[PlotTrace]
    kind: Literal["lines", "log", "smith", "map"] = "lines"  # a map has a trace for each of its rows
    limits: tuple[LimitLine, ...] = ()
    least_span: float = 0.5  # of y, so that a hundredth of a dB does not fill the frame
    band: tuple[float, ...] | None = None  # the two edges of each pass band; x outside them is shaded
    choice: str = ""  # it is shown only while its section is set to this


@dataclass(frozen=True)
class PlotGroup:
    title: str
    caption: str
    plots: list[Plot]
    chosen: str = ""
    verdicts: list[tuple[str, str]] = field(default_factory=list)  # a verdict, and of what


@dataclass(frozen=True)
class FrequencyScale:
    unit: str

    @classmethod
    def up_to(cls, freq_hz: float) -> "FrequencyScale":
        return cls(format_freq(freq_hz).split()[1])

    @property
    def title(self) -> str:
        return f"Frequency ({self.unit})"

    def __call__(self, freq_hz: Array | tuple[float, ...] | list[float]) -> Array:
        return np.asarray(freq_hz) / HZ_PER_UNIT[self.unit.lower()]


def spread(values: Array | tuple[float, ...], most: int, keep: list[float]) -> list[float]:
    """At most `most` of the values, ascending: both ends, those nearest to the first of `keep`, and an even spread."""
    every = np.unique(values)
    if len(every) <= most:
        return every.tolist()
    rows = list(dict.fromkeys([0, len(every) - 1, *(int(np.argmin(abs(every - value))) for value in keep)]))[:most]
    while len(rows) < most:
        rows.append(int(np.argmax(abs(np.arange(len(every))[:, None] - rows).min(axis=1))))
    return every[sorted(rows)].tolist()


@dataclass(frozen=True)
class OverlayLayer:
    role: Role
    name: str
    values: Dataset  # at the data's points


@dataclass(frozen=True)
class Overlay:
    model: Model
    layers: list[OverlayLayer]  # the data, the model, then exports
    checks: list[Check]  # against the data, the worst first
    axis: FrequencyScale

    @property
    def data(self) -> Dataset:
        return self.layers[0].values

    def temps_c(self, every_c: Array | list[float]) -> list[float]:
        return spread(np.asarray(every_c), MOST_TEMPERATURES, [check.temp_c for check in self.checks])

    def blocks(self, part: str) -> list[tuple[OverlayLayer, Any]]:
        """Each layer's `sparams` or `noise` at the temperatures to show."""
        shown_c = self.temps_c([block.temp_c for block in getattr(self.data, part)])
        return [
            (layer, block) for layer in self.layers for block in getattr(layer.values, part) if block.temp_c in shown_c
        ]

    def choices(self, freq_hz: Array, keep_hz: list[float]) -> tuple[dict[str, float], str]:
        """The frequencies to choose from, by label, and the label of the one in the middle."""
        middle_hz = (freq_hz.min() + freq_hz.max()) / 2
        offered = {format_freq(value): value for value in spread(freq_hz, MOST_CHOICES, [middle_hz, *keep_hz])}
        return offered, min(offered, key=lambda label: abs(offered[label] - middle_hz))

    def over_frequency(self, title: str, y_title: str, traces: list[PlotTrace], **options: Any) -> Plot:
        band = tuple(self.axis(np.ravel(self.model.bands_hz)).tolist())
        return Plot(title, self.axis.title, y_title, traces, band=band, **options)


def at_middle_bias(result: Validation) -> Validation:
    """Only the middle one of the data's biases, which becomes the model's default."""
    data, model = result.data, result.model
    if model is None or model.bias_axis is None:
        return result
    middle = BIAS.over(data.sweep.bias if data.sweep else data.conditions[BIAS.name]).default

    def nearest(blocks: tuple[Any, ...]) -> tuple[Any, ...]:
        bias = min((block.conditions[BIAS.name] for block in blocks), key=lambda own: abs(own - middle), default=None)
        return tuple(block for block in blocks if block.conditions[BIAS.name] == bias)

    def cut(values: Dataset) -> Dataset:
        sweep = values.sweep and values.sweep.take(values.sweep.bias == middle)
        return Dataset(nearest(values.sparams), sweep, nearest(values.noise))

    model = replace(model, axes=(model.temp_axis, replace(model.bias_axis, middle=middle)))
    rows = tuple(replace(row, measured=cut(row.measured)) for row in result.rows)
    return replace(result, model=model, data=cut(data), rows=rows)


def overlay(result: Validation, model: Model) -> Overlay:
    """The data, the model and the exports that are worth showing."""
    first, *others = result.rows
    layers = [OverlayLayer("data", "Data", result.data), OverlayLayer("model", "Model", first.measured)]
    layers += [OverlayLayer("export", layer_name(row), row.measured) for row in _shown(others)]
    checks = [check for row in result.rows for check in row.checks if check.against == "data"]
    checks.sort(key=lambda check: -check.error / check.limit)
    return Overlay(model, layers, checks, FrequencyScale.up_to(model.band_hz[1]))


def layer_name(row: Row) -> str:
    if row.method == "reader":
        return f"{row.export}, read back"
    return row.export if row.export == row.method else f"{row.export} in {row.method}"


def _shown(rows: list[Row]) -> list[Row]:
    """The first export that failed and the circuits that ran; where none ran, the first tables that hold each part."""
    rows = [row for row in rows if any(check.against == "data" for check in row.checks)]
    failed = [row for row in rows if row.verdict == "fail"][:1]
    circuits = [row for row in rows if row.is_simulated_circuit and not row.has_supply_pin]
    tables = [row for row in rows if row.measured.sparams][:1] + [row for row in rows if row.measured.sweep][:1]
    return list({row.export: row for row in failed + (circuits or tables)}.values())
