"""The errors that the validation judged, over frequency and temperature, and how training converged."""

from collections.abc import Iterator

import numpy as np

from pabehav.dataset import Array
from pabehav.report.overlay import Layer, Overlay
from pabehav.report.plots import Plot, Section, Trace
from pabehav.surrogates import Model
from pabehav.validation.differences import LIMITS, Errors, differences

TITLES = {
    "s21_db": ("Gain error", "dB"),
    "s21_deg": ("Phase error", "deg"),
    "s11": ("S11 error", "Complex difference"),
    "s22": ("S22 error", "Complex difference"),
    "s12": ("S12 error", "Complex difference × |S21|"),  # noqa: RUF001
    "pout_db": ("Output power error, worst over drive", "dB"),
    "pout_deg": ("Phase error, worst over drive", "deg"),
    "nf_db": ("Noise figure error, worst of three sources", "dB"),
}
MAP_ROWS, MAP_COLUMNS = 25, 80


def error_section(overlay: Overlay) -> Section:
    found = [(layer, _judged(overlay, layer)) for layer in overlay.layers[1:]]
    plots = [_map(overlay, layer, errors) for layer, errors in found[:2] if errors]
    for quantity, (title, y_title) in TITLES.items():
        traces = [t for layer, errors in found if quantity in errors for t in _traces(overlay, layer, errors[quantity])]
        plots.append(overlay.over_frequency(title, y_title, traces, limits=(LIMITS[quantity],)))
    caption = "Distance from the data, in band. A map shows the worst of all quantities, as a share of its limit."
    return Section("Error", caption, plots)


def training_section(model: Model) -> Section:
    traces = {
        name: Trace("model", "Model", np.arange(1.0, len(errors) + 1), np.where(errors > 0, errors, np.nan))
        for name, errors in model.history.items()
    }
    plots = [
        Plot(name[:1].upper() + name[1:], "Step", "Mean squared error", [trace], "log")
        for name, trace in traces.items()
    ]
    caption = "How each network converged. The error is in units of the data's noise plus the training tolerance."
    return Section("Training", caption, plots)


def _judged(overlay: Overlay, layer: Layer) -> dict[str, Errors]:
    judged, (low_hz, high_hz) = {}, overlay.model.band_hz
    quantities = {check.quantity for check in overlay.checks}
    for quantity, errors in differences(layer.values, overlay.data).items():
        freq_hz = errors.where[:, 1]
        in_band = np.isclose(freq_hz, freq_hz.clip(low_hz, high_hz), rtol=1e-12)
        if quantity in quantities and in_band.any():
            judged[quantity] = Errors(errors.values[in_band], errors.where[in_band])
    return judged


def _traces(overlay: Overlay, layer: Layer, errors: Errors) -> Iterator[Trace]:
    for temp_c in overlay.temps_c(errors.where[:, 0]):
        own = errors.where[:, 0] == temp_c
        freq_hz, cells = np.unique(errors.where[own, 1], return_inverse=True)
        worst = np.zeros(len(freq_hz))
        np.maximum.at(worst, cells, errors.values[own])
        yield Trace(layer.role, layer.name, overlay.axis(freq_hz), worst, temp_c)


def _map(overlay: Overlay, layer: Layer, errors: dict[str, Errors]) -> Plot:
    where = np.concatenate([found.where for found in errors.values()])
    percent = np.concatenate([100 * found.values / LIMITS[quantity] for quantity, found in errors.items()])
    (temps_c, rows), (freq_hz, columns) = _cells(where[:, 0], MAP_ROWS), _cells(where[:, 1], MAP_COLUMNS)
    worst = np.full((len(temps_c), len(freq_hz)), np.nan)
    np.fmax.at(worst, (rows, columns), percent)
    traces = [
        Trace(layer.role, layer.name, overlay.axis(freq_hz), row, temp_c)
        for temp_c, row in zip(temps_c.tolist(), worst, strict=True)
    ]
    return Plot(f"Worst error: {layer.name}", overlay.axis.title, "Temperature (°C)", traces, "map")


def _cells(values: Array, most: int) -> tuple[Array, Array]:
    """At most `most` of the values, evenly spread, and the nearest of them to each value."""
    every = np.unique(values)
    centres = every[np.linspace(0, len(every) - 1, min(most, len(every))).round().astype(int)]
    return centres, np.searchsorted((centres[1:] + centres[:-1]) / 2, values)
