"""Contours of output power and efficiency over the loads that were pulled, when cold and when hot."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pabehav.dataset import Array, Dataset, LoadPull
from pabehav.interpolation import thinned
from pabehav.load_plane import Chart, Region, charts_of, smoothed
from pabehav.report.contours import Mesh, levels
from pabehav.report.large_signal import supply_columns
from pabehav.report.overlay import Overlay, OverlayLayer
from pabehav.report.plots import Choice, Plot, PlotGroup, PlotTrace
from pabehav.units import format_span

TITLES = {"pout_dbm": ("output power", "Pout (dBm)"), "pae_pct": ("efficiency", "PAE (%)")}
DRIVE = "Drive"
DRIVES = [Choice(0.0, "full drive"), Choice(-4.0, "4 dB less drive"), Choice(-8.0, "8 dB less drive")]
MOST_SETTINGS = 21  # of frequency, bias and drive; the lower drives give way
REACHED_BY = 0.75  # full drive is the one that this share of the loads were swept up to
SAME_DRIVE_DB = 0.5
POINTS_PER_LINE = 32
CAPTION = (
    "Contours are interpolated between the measured loads, which are dotted, and end with the region that those "
    "cover. The large star is the data's best load."
)


def load_section(overlay: Overlay) -> PlotGroup:
    if (pull := overlay.data.load_pull) is None:
        return PlotGroup("Loads", "", [])
    ends_c, offered_hz = [pull.temp_c.min(), pull.temp_c.max()], overlay.frequencies(pull.freq_hz)
    layers = [layer for layer in (*overlay.layers, *overlay.fitted, *overlay.supplied) if layer.values.load_pull]
    tables = [_with_50_ohm(layer.values, overlay.data) for layer in layers]
    shown = np.isin(tables[0].temp_c, ends_c) & np.isin(tables[0].freq_hz, offered_hz)
    data, modelled, *_ = tables = [table.take(shown) for table in tables]
    columns = [table.columns | supply_columns(table, modelled, overlay.model) for table in tables]
    drives = DRIVES[: max(MOST_SETTINGS // (len(offered_hz) * max(len(overlay.biases), 1)), 1)]

    plots = []
    for column, (name, axis_title) in TITLES.items():
        values = [(layer, own[column]) for layer, own in zip(layers, columns, strict=True) if column in own]
        for chart in charts_of(data) if column in columns[0] else []:
            temp_c, by_drive = chart.conditions["temp_c"], _rows_by_drive(data, chart, drives)
            for drive, rows in by_drive.items():
                traces = _traces(data.load[rows], [(layer, own[rows]) for layer, own in values])
                at = overlay.at(chart.freq_hz) | ({DRIVE: drive} if len(by_drive) > 1 else {})
                remark = f"Pin {format_span(data.pin_dbm[rows], '.1f')} dBm"
                own = [replace(trace, temp_c=temp_c) for trace in traces]
                plots.append(Plot(f"{temp_c:g} °C: {name}", axis_title, "Load", own, "loads", at=at, remark=remark))
    return PlotGroup("Loads", CAPTION, plots, {DRIVE: DRIVES[0]})


def _with_50_ohm(values: Dataset, data: Dataset) -> LoadPull:
    """The load-pull, and then the sweep's rows as one more load, if that lies among the others."""
    pull, sweep = values.load_pull, data.sweep
    assert pull and data.load_pull
    if not sweep or sweep.from_datasheet or not Region.around(data.load_pull.load).contains(0j):
        return pull
    zeros = np.zeros(len(sweep.pin_dbm))
    swept = {"load_mag": zeros, "load_deg": zeros} | (values.sweep.columns if values.sweep else {})
    return LoadPull(
        columns={name: np.append(own, swept.get(name, zeros + np.nan)) for name, own in pull.columns.items()}
    )


def _rows_by_drive(pull: LoadPull, chart: Chart, drives: list[Choice]) -> dict[Choice, Array]:
    """One measured row for each load that was driven so hard.

    Where most loads have a drive of their own, as in a pull at constant compression, each is taken at its highest.
    """
    if not chart.loads.any():  # the sweep alone
        return {}
    tops = np.array([rows[-1] for rows in chart.curves])
    full_dbm = np.quantile(pull.pin_dbm[tops], 1 - REACHED_BY, method="lower")

    def nearest_rows(pin_dbm: float) -> Array:
        return np.array([rows[abs(pull.pin_dbm[rows] - pin_dbm).argmin()] for rows in chart.curves])

    found: dict[Choice, Array] = {}
    for drive in drives:
        pin_dbm = np.quantile(pull.pin_dbm[nearest_rows(full_dbm + drive.value)], 0.5, method="lower")
        rows = nearest_rows(pin_dbm)
        rows = rows[abs(pull.pin_dbm[rows] - pin_dbm) <= SAME_DRIVE_DB]
        is_new = not any(np.isin(rows, earlier).any() for earlier in found.values())
        if len(rows) >= REACHED_BY * len(tops) and is_new:
            found[drive] = rows
    every = np.concatenate(chart.curves)  # without sweeps, a curve is only loads that lie close together
    return found or {drives[0]: tops if len(every) >= 2 * len(tops) else every}


def _traces(loads: Array, values: list[tuple[OverlayLayer, Array]]) -> Iterator[PlotTrace]:
    """Every layer at the measured loads; and contours of the data, and of the circuit or else the model."""
    for layer, own in values:
        yield PlotTrace(layer.role, layer.name, own, np.where(np.isfinite(own), loads, np.nan), shape="points")
    by_role = {layer.role: (layer, own) for layer, own in values if np.isfinite(own).mean() >= REACHED_BY}
    if "data" not in by_role:
        return
    drawn = [by_role["data"], *[by_role[role] for role in ("fitted", "model") if role in by_role][:1]]
    known = np.column_stack([own for _, own in drawn])
    rows = np.isfinite(known).all(axis=1)
    region = Region.around(loads[rows])
    if (mesh := Mesh.over(region)) is None:
        return
    surfaces = smoothed(loads[None, rows], known[None, rows], mesh.points, from_50_ohm=False)[0][0].T
    outline = np.append(region.corners, region.corners[0])
    yield PlotTrace("data", "Data", np.zeros(len(outline)), outline, shape="outline")
    for (layer, _), surface in zip(drawn, surfaces, strict=True):
        for level in levels(surfaces[0]):
            for line in (thinned(line, POINTS_PER_LINE) for line in mesh.lines(surface, level)):
                yield PlotTrace(layer.role, layer.name, np.full(len(line), level), line, shape="contour")
        best = [surface.argmax()]
        label = "Best load, at the edge" if mesh.on_edge[best] else "Best load"
        yield PlotTrace(layer.role, layer.name, surface[best], mesh.points[best], shape="mark", label=label)
