"""The errors that the validation judged, over frequency and temperature, and how training converged."""

from collections.abc import Iterator

import numpy as np

from pabehav.bands import in_band
from pabehav.dataset import Array
from pabehav.interpolation import thinned
from pabehav.report.overlay import Overlay, OverlayLayer
from pabehav.report.plots import LimitLine, Plot, PlotGroup, PlotTrace
from pabehav.report.quantities import QUANTITIES
from pabehav.surrogates import Model
from pabehav.validation.differences import LIMITS, Errors, differences

MAPS = {"Small signal": ("s21_db", "s21_deg", "s11", "s22", "s12", "nf_db"), "Under drive": ("pout_db", "pout_deg")}
MAP_ROWS, MAP_COLUMNS = 25, 80
NEAR_LIMIT = 0.25  # errors under this fraction of the limit would be a flat line on its scale
CAPTION = (
    "Distance from the data, in band: the worst over any drives, biases, loads and sources. A map shows the worst "
    "quantity as a share of its limit, and is blank where nothing was compared."
)


def error_section(overlay: Overlay) -> PlotGroup:
    if len(overlay.data.temps_c) == 1 and np.ptp(overlay.data.freq_range_hz) == 0:  # the table has the one point
        return PlotGroup("Error", CAPTION, [])
    found = [(layer, _in_band_errors(overlay, layer)) for layer in overlay.layers[1:]]
    plots = [plot for title in MAPS for plot in _maps(overlay, title, found)]
    # The circuit with a supply pin differs from the other only in its current, unless it is damaged.
    telling = {"idd_pct", "load_idd_pct", *(check.quantity for check in overlay.checks if check.verdict == "fail")}
    for layer in overlay.supplied:
        found.append((layer, {name: own for name, own in _in_band_errors(overlay, layer).items() if name in telling}))
    for quantity, limit in LIMITS.items():
        name, unit = QUANTITIES[quantity]
        traces = [t for layer, errors in found if quantity in errors for t in _traces(overlay, layer, errors[quantity])]
        is_near = any(trace.y.max() > NEAR_LIMIT * limit for trace in traces)
        titles = f"{name[0].upper()}{name[1:]}: limit {limit:g} {unit}".strip(), f"Error ({unit})" if unit else "Error"
        plots.append(
            overlay.over_frequency(*titles, traces, limits=(LimitLine(limit, 0.0, -1),) * is_near, least_span=0.0)
        )
    return PlotGroup("Error", CAPTION, plots)


def training_section(model: Model) -> PlotGroup:
    traces = {
        name: PlotTrace("model", "Model", np.arange(1.0, len(errors) + 1), np.where(errors > 0, errors, np.nan))
        for name, errors in model.history.items()
    }
    plots = [Plot(name[:1].upper() + name[1:], "Step", "MSE", [trace], "log") for name, trace in traces.items()]
    caption = "How each network converged. MSE is in units of the data's noise plus the training tolerance."
    return PlotGroup("Training", caption, plots)


def _in_band_errors(overlay: Overlay, layer: OverlayLayer) -> dict[str, Errors]:
    found = {}
    quantities = {check.quantity for check in overlay.checks}
    for quantity, errors in differences(layer.values, overlay.data).items():
        rows = in_band(errors.where[:, 1], overlay.model.bands_hz)
        if quantity in quantities and rows.any():
            found[quantity] = Errors(errors.values[rows], errors.where[rows])
    return found


def _traces(overlay: Overlay, layer: OverlayLayer, errors: Errors) -> Iterator[PlotTrace]:
    for temp_c in overlay.temps_c(errors.where[:, 0]):
        own = errors.where[:, 0] == temp_c
        freq_hz, cells = np.unique(errors.where[own, 1], return_inverse=True)
        worst = np.zeros(len(freq_hz))
        np.maximum.at(worst, cells, errors.values[own])
        yield PlotTrace(layer.role, layer.name, overlay.axis(freq_hz), worst, temp_c)


def _maps(overlay: Overlay, title: str, found: list[tuple[OverlayLayer, dict[str, Errors]]]) -> Iterator[Plot]:
    """Of the model and the first export that have these quantities, on the same cells."""
    over_limit = [
        (layer, np.concatenate([np.column_stack([e.where[:, :2], e.values / LIMITS[name]]) for name, e in own]))
        for layer, errors in found
        if (own := [(name, errors[name]) for name in MAPS[title] if name in errors])
    ][:2]
    if not over_limit or len(overlay.data.temps_c) == 1:
        return
    temps_c = thinned(np.unique(over_limit[0][1][:, 0]), MAP_ROWS)
    freq_hz = thinned(np.unique(over_limit[0][1][:, 1]), MAP_COLUMNS)
    for layer, points in over_limit:
        worst = np.full((len(temps_c), len(freq_hz)), np.nan)
        np.fmax.at(worst, (_nearest(temps_c, points[:, 0]), _nearest(freq_hz, points[:, 1])), 100 * points[:, 2])
        rows = zip(worst, temps_c.tolist(), strict=True)
        traces = [PlotTrace(layer.role, layer.name, overlay.axis(freq_hz), *row) for row in rows]
        yield Plot(f"{title}: {layer.name}", overlay.axis.title, "Temperature (°C)", traces, "map")


def _nearest(centres: Array, values: Array) -> Array:
    return np.searchsorted((centres[1:] + centres[:-1]) / 2, values)
