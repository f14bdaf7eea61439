"""Gain, match and noise over frequency, and gain over temperature."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pabehav.axes import BIAS
from pabehav.bands import in_band
from pabehav.dataset import S_INDEX, Array, Dataset
from pabehav.metrics import db, noise_figure_db, small_signal_gain_db
from pabehav.report.overlay import Overlay, OverlayLayer
from pabehav.report.plots import Plot, PlotGroup, PlotTrace
from pabehav.units import format_freq

UNMEASURED = 1e-9  # instruments fill an unmeasured entry with zero or with -200 dB
LINE_POINTS = 81
WIDER_THAN_BAND = 0.98
NAMES = {"s11": "Input match", "s22": "Output match", "s12": "Reverse gain"}


def gain_section(overlay: Overlay) -> PlotGroup:
    data, model = overlay.data, overlay.model
    if not (data.sparams or data.sweep):
        return PlotGroup("Gain", "", [])
    if data.sparams:
        gains = _traces(overlay, "s21")
        plots = [
            overlay.over_frequency("Gain", "S21 (dB)", _in_band(overlay, _in_db(gains))),
            overlay.over_frequency("Phase", "S21 (deg)", list(_phases(overlay))),
        ]
        if np.ptp(model.band_hz) < WIDER_THAN_BAND * np.ptp(model.freq_range_hz):
            plots.append(overlay.over_frequency("Gain over all the data", "S21 (dB)", _in_db(gains)))
        caption = "Small signal, in band."
    else:
        plots = [overlay.over_frequency("Gain", "Gain (dB)", list(_swept_gains(overlay)))]
        caption = "There are no S-parameters, so this is the low-power end of the sweep."
    if len(data.temps_c) > 1:
        plots[1:1] = _over_temperature(overlay)
        caption += " Between the measured temperatures the line is the model's."
    return PlotGroup("Gain", caption, plots)


def bias_section(overlay: Overlay) -> PlotGroup:
    """Of all the biases together."""
    model, bias, plots = overlay.model, overlay.model.data.bias, []
    if bias and model.bias_axis and (overlay.data.sparams or overlay.data.sweep):
        line = np.union1d(np.linspace(*model.bias_axis.range, LINE_POINTS // 2), overlay.data.conditions[BIAS.name])
        for freq_hz, found in _gains_by_frequency(overlay):
            traces = []
            for temp_c in overlay.temps_c(found[0][1][0]):
                s21 = model.s(freq_hz, temp_c, bias=line)[:, 1, 0]
                traces.append(PlotTrace("model", "Model", line, db(s21), temp_c))
                traces += [
                    PlotTrace(layer.role, layer.name, x, y, temp_c)
                    for layer, own in found
                    for _, x, y in [own[:, own[0] == temp_c]]
                ]
            x_title = f"{bias.name} ({bias.unit})"
            plots.append(Plot("Gain against bias", x_title, "Gain (dB)", traces, at=overlay.at(freq_hz)))
    return PlotGroup("Gain", "", plots)


def match_section(overlay: Overlay) -> PlotGroup:
    blocks = overlay.data.sparams
    known = [name for name in NAMES if any((abs(block.s[:, *S_INDEX[name]]) > UNMEASURED).any() for block in blocks)]
    plots = [
        overlay.over_frequency(NAMES[name], f"{name.upper()} (dB)", _in_db(_traces(overlay, name))) for name in known
    ]
    plots += [_smith_chart(overlay, name) for name in known if name != "s12"]
    return PlotGroup(
        "Match and isolation",
        "Small signal, referred to 50 ohm. Anything on grey is outside the band, and not judged.",
        plots,
    )


def noise_section(overlay: Overlay) -> PlotGroup:
    model, axis = overlay.model, overlay.axis
    blocks = overlay.blocks("noise")
    caption = "From the data's noise parameters."
    if not blocks and model.has_noise:
        freq_hz = np.unique(np.linspace(*model.band_hz, LINE_POINTS))
        temps_c = overlay.temps_c(list(model.data.temps_c))
        blocks = [(overlay.layers[1], model.noise(freq_hz, temp_c, **overlay.conditions)) for temp_c in temps_c]
        caption = "The data has no noise parameters, so this is the model alone."
    figures = [PlotTrace(layer.role, layer.name, axis(n.freq_hz), noise_figure_db(n), n.temp_c) for layer, n in blocks]
    least = [PlotTrace(layer.role, layer.name, axis(n.freq_hz), n.nfmin_db, n.temp_c) for layer, n in blocks]
    plots = [overlay.over_frequency("Noise figure from 50 ohm", "NF (dB)", figures)]
    plots += [overlay.over_frequency("Minimum noise figure", "NFmin (dB)", least)] * bool(overlay.data.noise)
    return PlotGroup("Noise", caption, plots)


def _traces(overlay: Overlay, name: str) -> list[PlotTrace]:
    return [
        PlotTrace(layer.role, layer.name, overlay.axis(block.freq_hz), block.s[:, *S_INDEX[name]], block.temp_c)
        for layer, block in overlay.blocks("sparams")
    ]


def _in_db(traces: list[PlotTrace]) -> list[PlotTrace]:
    return [replace(trace, y=np.where(abs(trace.y) > UNMEASURED, db(trace.y), np.nan)) for trace in traces]


def _in_band(overlay: Overlay, traces: list[PlotTrace]) -> list[PlotTrace]:
    inside = [in_band(trace.x, tuple(overlay.axis(overlay.model.band_hz))) for trace in traces]
    return [replace(trace, x=trace.x[rows], y=trace.y[rows]) for trace, rows in zip(traces, inside, strict=True)]


def _with_phase(overlay: Overlay, name: str) -> list[PlotTrace]:
    """In band, at the temperatures where the phase was measured."""
    temps_c = {block.temp_c for block in overlay.data.sparams if block.has_phase}
    return _in_band(overlay, [trace for trace in _traces(overlay, name) if trace.temp_c in temps_c])


def _smith_chart(overlay: Overlay, name: str) -> Plot:
    """With the band's edges, the worst match in the data, and the worst error against it."""
    traces = [trace for trace in _with_phase(overlay, name) if trace.is_drawn]
    marks = []
    if data := {trace.temp_c: trace for trace in traces if trace.role == "data"}:
        for index, trace in enumerate(data.values()):
            known = np.flatnonzero(np.isfinite(trace.y))
            edges_x = overlay.axis(np.ravel(overlay.model.bands_hz))
            rows = np.unique(known[abs(trace.x[known, None] - edges_x).argmin(axis=0)])
            marks.append(replace(trace, x=trace.x[rows], y=trace.y[rows], shape="points" if index else "flags"))

        def worst(text: str, sizes: list[tuple[PlotTrace, Array]]) -> PlotTrace:
            trace, own = max(sizes, key=lambda pair: np.nan_to_num(pair[1], nan=-np.inf).max())
            row = [np.nan_to_num(own, nan=-np.inf).argmax()]
            place = f"{format_freq(trace.x[row][0] / overlay.axis([1.0])[0])}, {trace.temp_c:g} °C"
            return PlotTrace("worst", f"{text.format(own[row][0])} at {place}", trace.x[row], trace.y[row])

        marks.append(worst("Worst match: {:.1f} dB", [(trace, db(trace.y)) for trace in data.values()]))
        others = [trace for trace in traces if trace.role != "data" and trace.temp_c in data]
        marks.append(worst("Worst error: {:.2g}", [(trace, abs(trace.y - data[trace.temp_c].y)) for trace in others]))
    return Plot(f"{name.upper()} in band", overlay.axis.title, name.upper(), traces + marks, "smith", at=overlay.at())


def _phases(overlay: Overlay) -> Iterator[PlotTrace]:
    """Each on the model's branch, so that noise or a gap cannot set one trace a whole turn apart."""
    traces = [trace for trace in _with_phase(overlay, "s21") if trace.x.size]
    models = {trace.temp_c: trace.y for trace in traces if trace.role == "model"}
    first = next((values[0] for values in models.values()), 1)
    for trace in traces:
        modelled = models[trace.temp_c]
        phase = np.angle(first) + np.unwrap(np.angle(modelled / first)) + np.angle(trace.y * modelled.conj())
        yield replace(trace, y=np.degrees(phase))


def _swept_gain_table(data: Dataset) -> Array:
    """Rows of temperature, bias, low-power gain and frequency."""
    assert data.sweep
    curves = [(curve, curve.columns.get(BIAS.name, [0.0])) for curve in data.sweep.curves()]
    return np.array([(c.temp_c[0], bias[0], small_signal_gain_db(c), c.freq_hz[0]) for c, bias in curves]).T


def _swept_gains(overlay: Overlay) -> Iterator[PlotTrace]:
    temps_c, _, gain_db, freq_hz = _swept_gain_table(overlay.data)
    for temp_c in overlay.temps_c(temps_c):
        own_hz = freq_hz[temps_c == temp_c]
        yield PlotTrace("data", "Data", overlay.axis(own_hz), gain_db[temps_c == temp_c], temp_c)
        line_hz = np.union1d(own_hz, np.linspace(own_hz[0], own_hz[-1], LINE_POINTS))
        s21 = overlay.model.s(line_hz, temp_c, **overlay.conditions)[:, 1, 0]
        yield PlotTrace("model", "Model", overlay.axis(line_hz), db(s21), temp_c)


def _over_temperature(overlay: Overlay) -> Iterator[Plot]:
    temps_c = overlay.data.temps_c
    line_c = np.union1d(np.linspace(temps_c[0], temps_c[-1], LINE_POINTS // 2), temps_c)
    for freq_hz, found in _gains_by_frequency(overlay):
        s21 = overlay.model.s(freq_hz, line_c, **overlay.conditions)[:, 1, 0]
        traces = [PlotTrace("model", "Model", line_c, db(s21))]
        traces += [PlotTrace(layer.role, layer.name, own[0], own[2]) for layer, own in found]
        yield Plot("Gain against temperature", "Temperature (°C)", "Gain (dB)", traces, at=overlay.at(freq_hz))


def _gains_by_frequency(overlay: Overlay) -> Iterator[tuple[float, list[tuple[OverlayLayer, Array]]]]:
    """At each frequency on offer, the data's and each export's rows of temperature, bias and gain."""
    if not overlay.data.sparams:
        table = _swept_gain_table(overlay.data)
        for freq_hz in overlay.frequencies(table[3]):
            yield freq_hz, [(overlay.layers[0], table[:3, table[3] == freq_hz])]
        return
    layers = [layer for layer in overlay.layers if layer.role != "model" and layer.values.sparams]
    for freq_hz in overlay.offered_hz:
        rows = [
            [(b.temp_c, b.conditions.get(BIAS.name, 0.0), _gain_db(b.freq_hz, b.s[:, 1, 0], freq_hz)) for b in blocks]
            for blocks in (layer.values.sparams for layer in layers)
        ]
        yield freq_hz, [(layer, np.transpose(own)) for layer, own in zip(layers, rows, strict=True)]


def _gain_db(grid_hz: Array, s21: Array, freq_hz: float) -> float:
    """Temperatures may have been measured on different grids, and a circuit run on only some of the points."""
    known = np.isfinite(s21)
    return float(np.interp(freq_hz, grid_hz[known], db(s21[known]), np.nan, np.nan)) if known.any() else np.nan
