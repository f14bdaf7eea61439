"""Compression and AM/PM curves, and P1dB and Psat over frequency."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pabehav.dataset import Array, PowerSweep
from pabehav.metrics import am_pm_deg, psat_dbm, wrap_deg
from pabehav.report.plots import Overlay, OverlayLayer, Plot, PlotGroup, PlotTrace, layer_name
from pabehav.validation import Row
from pabehav.validation.against_data import knee_of

MEASURED = "Each export is marked at the points where it was checked."
FROM_DATASHEET = "No power sweep was measured: the curves are an assumed shape through the datasheet's numbers."
PIN_TITLE = "Available input power (dBm)"


def compression_section(overlay: Overlay, rows: tuple[Row, ...]) -> PlotGroup:
    sweep = overlay.data.sweep
    if sweep is None:
        return PlotGroup("Compression", "", [])
    if sweep.from_datasheet:
        overlay = replace(overlay, layers=[replace(overlay.layers[0], name="Datasheet"), *overlay.layers[1:]])
    shown_c = overlay.temps_c(sweep.temp_c)
    curves = [curve for curve in sweep.curve_rows() if sweep.temp_c[curve[0]] in shown_c]
    worst_hz = [check.freq_hz for check in overlay.checks if check.pin_dbm is not None][:4]
    offered, chosen = overlay.choices(sweep.freq_hz[[curve[0] for curve in curves]], worst_hz)
    plots = [
        plot
        for label, freq_hz in offered.items()
        for plot in _curves(overlay, label, [curve for curve in curves if sweep.freq_hz[curve[0]] == freq_hz])
    ]
    plots += _knees(overlay, curves, rows)
    return PlotGroup("Compression", FROM_DATASHEET if sweep.from_datasheet else MEASURED, plots, chosen)


def _swept(overlay: Overlay) -> list[tuple[OverlayLayer, PowerSweep]]:
    return [(layer, layer.values.sweep) for layer in overlay.layers if layer.values.sweep]


def _curves(overlay: Overlay, label: str, curves: list[Array]) -> Iterator[Plot]:
    (_, data), (_, modelled), *_ = swept = _swept(overlay)
    gains, outputs, phases = [], [], []
    for rows in curves:
        pin_dbm, temp_c = data.pin_dbm[rows], float(data.temp_c[rows[0]])
        for layer, sweep in swept:
            gains.append(PlotTrace(layer.role, layer.name, pin_dbm, sweep.pout_dbm[rows] - pin_dbm, temp_c))
            outputs.append(replace(gains[-1], y=sweep.pout_dbm[rows]))
            if data.phase_deg is not None and modelled.phase_deg is not None and sweep.phase_deg is not None:
                # All from the model's low-power phase, so that the gap between traces is the error that was judged.
                shift_deg = am_pm_deg(pin_dbm, modelled.phase_deg[rows], tolerance=1.0)
                phases.append(
                    replace(gains[-1], y=shift_deg + wrap_deg(sweep.phase_deg[rows] - modelled.phase_deg[rows]))
                )
    yield Plot(f"Output power at {label}", PIN_TITLE, "Pout (dBm)", outputs, choice=label)
    yield Plot(f"Gain compression at {label}", PIN_TITLE, "Gain (dB)", gains, choice=label)
    yield Plot(f"AM/PM at {label}", PIN_TITLE, "Phase shift (deg)", phases, choice=label)


def _knees(overlay: Overlay, curves: list[Array], rows: tuple[Row, ...]) -> Iterator[Plot]:
    """Of every curve for the data and the model; for an export, of those that the validation worked out."""
    found = {layer.name: [knee_of(sweep.take(curve)) for curve in curves] for layer, sweep in _swept(overlay)[:2]}
    found |= {layer_name(row): list(row.figures.knees) for row in rows}
    tables = [
        (
            layer,
            np.array([(k.temp_c, k.freq_hz, k.p1db_dbm, k.highest_dbm) for k in found[layer.name]], float).reshape(
                -1, 4
            ),
        )
        for layer in overlay.layers
    ]
    data = _swept(overlay)[0][1]
    rising = sum(np.isnan(psat_dbm(data.take(curve))) for curve in curves)
    top = f"Highest output ({rising} of {len(curves)} curves do not reach Psat)" if rising else "Psat"
    short = np.isnan(tables[0][1][:, 2]).sum()
    knee = f"P1dB ({short} of {len(curves)} curves do not reach it)" if short else "P1dB"
    for column, title, y_title in ((2, knee, "Output P1dB (dBm)"), (3, top, "Pout (dBm)")):
        traces = [
            PlotTrace(layer.role, layer.name, overlay.axis(own[:, 1]), own[:, column], temp_c)
            for layer, table in tables
            for temp_c in np.unique(table[:, 0]).tolist()
            for own in [table[table[:, 0] == temp_c]]
        ]
        yield overlay.over_frequency(title, y_title, traces)
