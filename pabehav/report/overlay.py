"""What the plots of a validation lay over each other, and the frequencies and biases that a reader can choose from."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pabehav.axes import BIAS
from pabehav.bands import in_band
from pabehav.dataset import Array, Dataset
from pabehav.report.plots import MOST_TEMPERATURES, Choice, FrequencyScale, Plot, PlotTrace, Role, spread
from pabehav.surrogates import Model
from pabehav.units import format_freq
from pabehav.validation import Check, Row, Validation

FREQUENCY = "Frequency"
MOST_FREQUENCIES, MOST_BIASES = 12, 5
MOST_PAIRS = 25  # of a frequency and a bias
FEW_FREQUENCIES = 3  # if fewer were swept, the S-parameters add some
WORST_KEPT = 4


@dataclass(frozen=True)
class OverlayLayer:
    role: Role
    name: str
    values: Dataset  # at the data's points


@dataclass(frozen=True)
class Overlay:
    model: Model
    layers: list[OverlayLayer]  # the data, the model, then exports
    fitted: list[OverlayLayer]  # the circuit as Python worked it out, if that was recorded
    supplied: list[OverlayLayer]  # the circuits with a supply pin
    checks: list[Check]  # against the data, the worst first
    axis: FrequencyScale
    offered_hz: list[float]
    biases: list[float]  # those on offer; none without that axis
    bias: float | None = None  # the one that the layers are cut down to

    @property
    def data(self) -> Dataset:
        return self.layers[0].values

    @property
    def conditions(self) -> dict[str, Any]:
        """Keywords for the model."""
        return {} if self.bias is None else {BIAS.name: self.bias}

    @property
    def chosen(self) -> dict[str, Choice]:
        """What the page opens with."""
        middle_hz = (self.offered_hz[0] + self.offered_hz[-1]) / 2
        bias = nearest(self.biases, self.model.bias_axis.default) if self.model.bias_axis else None
        # The bias comes first, so that it decides where a section lacks the pair.
        return replace(self, bias=bias).at() | self.at(nearest(self.offered_hz, middle_hz))

    def at(self, freq_hz: float | None = None) -> dict[str, Choice]:
        """The choices under which a plot of these layers is shown."""
        choices = {} if freq_hz is None else {FREQUENCY: Choice(freq_hz, format_freq(freq_hz))}
        if self.bias is not None and (bias := self.model.data.bias):
            choices["Bias"] = Choice(self.bias, bias.label(self.bias))
        return choices

    def each_bias(self) -> list[Self]:
        return [self._at_bias(bias) for bias in self.biases] or [self]

    def _at_bias(self, bias: float) -> Self:
        def cut(layer: OverlayLayer) -> OverlayLayer:
            parts: dict[str, Any] = {
                part: [block for block in getattr(layer.values, part) if block.conditions[BIAS.name] == bias]
                for part in ("sparams", "noise")
            }
            for part in ("sweep", "load_pull", "quiescent"):
                if (table := getattr(layer.values, part)) and (rows := table.bias == bias).any():
                    parts[part] = table.take(rows)
            return replace(layer, values=Dataset(**parts))

        layers, fitted, supplied = (list(map(cut, each)) for each in (self.layers, self.fitted, self.supplied))
        return replace(self, layers=layers, fitted=fitted, supplied=supplied, bias=bias)

    def frequencies(self, own_hz: Array) -> list[float]:
        """Of some table's frequencies, the nearest to each that is on offer."""
        return sorted({nearest(np.unique(own_hz), freq_hz) for freq_hz in self.offered_hz})

    def temps_c(self, every_c: Array | list[float]) -> list[float]:
        return spread(np.asarray(every_c), MOST_TEMPERATURES, [check.temp_c for check in self.checks])

    def blocks(self, part: str) -> list[tuple[OverlayLayer, Any]]:
        """Each layer's `sparams` or `noise` at the temperatures to show."""
        shown_c = self.temps_c([block.temp_c for block in getattr(self.data, part)])
        return [
            (layer, block) for layer in self.layers for block in getattr(layer.values, part) if block.temp_c in shown_c
        ]

    def over_frequency(self, title: str, y_title: str, traces: list[PlotTrace], **options: Any) -> Plot:
        band = tuple(self.axis(np.ravel(self.model.bands_hz)).tolist())
        return Plot(title, self.axis.title, y_title, traces, band=band, at=self.at(), **options)


def nearest(values: Array | list[float], wanted: float) -> float:
    return float(values[np.argmin(abs(np.subtract(values, wanted)))])


def overlay(result: Validation, model: Model) -> Overlay:
    """The data, the model and the exports that are worth showing."""
    first, *others = result.rows
    layers = [OverlayLayer("data", "Data", result.data), OverlayLayer("model", "Model", first.measured)]
    shown = _shown([row for row in others if not row.has_supply_pin])
    supplied = [row for row in others if row.has_supply_pin and row.is_simulated_circuit]
    exports, with_pin = ([OverlayLayer("export", layer_name(r), r.measured) for r in own] for own in (shown, supplied))
    # A file that is no longer the fitted circuit must not be shown by that circuit's values.
    is_changed = any(c.against == "circuit" and c.verdict == "fail" for row in others for c in row.checks)
    fitted = [] if is_changed else [OverlayLayer("fitted", "Circuit as fitted", result.as_fitted)]
    checks = [check for row in result.rows for check in row.checks if check.against == "data"]
    checks.sort(key=lambda check: -check.error / check.limit)
    biases = []
    if model.bias_axis:
        keep = [model.bias_axis.default, *(check.bias for check in checks if check.bias is not None)]
        biases = spread(result.data.conditions[BIAS.name], MOST_BIASES, keep)
    offered_hz = _offered_hz(result.data, model, checks, min(MOST_FREQUENCIES, MOST_PAIRS // max(len(biases), 1)))
    axis = FrequencyScale.up_to(model.band_hz[1])
    return Overlay(model, layers + exports, fitted, with_pin, checks, axis, offered_hz, biases)


def _offered_hz(data: Dataset, model: Model, checks: list[Check], most: int) -> list[float]:
    """One list for the whole page: from the frequencies under drive, which are the fewest."""
    every_hz = np.unique(np.concatenate([[], *(table.freq_hz for table in (data.sweep, data.load_pull) if table)]))
    worst_hz = [check.freq_hz for check in checks if check.pin_dbm is not None or check.quantity == "s21_db"]
    keep_hz = worst_hz[:WORST_KEPT] + (spread(data.load_pull.freq_hz, most // 2, []) if data.load_pull else [])
    if len(every_hz) < FEW_FREQUENCIES and data.sparams:
        grid_hz = np.concatenate([block.freq_hz for block in data.sparams])
        keep_hz = [*every_hz, *keep_hz]
        every_hz = np.union1d(every_hz, grid_hz[in_band(grid_hz, model.bands_hz)])
    return spread(every_hz, most, [(every_hz[0] + every_hz[-1]) / 2, *keep_hz])


def layer_name(row: Row) -> str:
    if row.method == "reader":
        return f"{row.export}, read back"
    return row.export if row.export.startswith(row.method) else f"{row.export} in {row.method}"


def _shown(rows: list[Row]) -> list[Row]:
    """The first export that failed and the circuits that ran; where none ran, the first tables that hold each part."""
    rows = [row for row in rows if any(check.against == "data" for check in row.checks)]
    failed = [row for row in rows if row.verdict == "fail"][:1]
    circuits = [row for row in rows if row.is_simulated_circuit]
    tables = [row for row in rows if row.measured.sparams][:1] + [row for row in rows if row.measured.sweep][:1]
    return list({row.export: row for row in failed + (circuits or tables)}.values())
