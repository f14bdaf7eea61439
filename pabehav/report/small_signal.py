"""Gain, match and noise over frequency, and gain over temperature."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pabehav.bands import in_band
from pabehav.dataset import S_INDEX, Array, Dataset
from pabehav.metrics import db, noise_figure_db, small_signal_gain_db
from pabehav.report.plots import Overlay, Plot, PlotGroup, PlotTrace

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
    if len(data.temps_c) == 1:
        return PlotGroup("Gain", caption, plots)
    grid_hz = data.sparams[0].freq_hz if data.sparams else _swept_gain_table(data)[1]
    in_band_hz = grid_hz[in_band(grid_hz, model.bands_hz)]
    worst_hz = [check.freq_hz for check in overlay.checks if check.quantity == "s21_db"][:1]
    offered, chosen = overlay.choices(in_band_hz if in_band_hz.size else grid_hz, worst_hz)
    plots[1:1] = _over_temperature(overlay, offered)
    return PlotGroup("Gain", f"{caption} Between the measured temperatures the line is the model's.", plots, chosen)


def match_section(overlay: Overlay) -> PlotGroup:
    blocks = overlay.data.sparams
    known = [name for name in NAMES if any((abs(block.s[:, *S_INDEX[name]]) > UNMEASURED).any() for block in blocks)]
    plots = [
        overlay.over_frequency(NAMES[name], f"{name.upper()} (dB)", _in_db(_traces(overlay, name))) for name in known
    ]
    plots += [
        Plot(f"{name.upper()} in band", overlay.axis.title, name.upper(), _with_phase(overlay, name), "smith")
        for name in known
        if name != "s12"
    ]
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
        blocks = [(overlay.layers[1], model.noise(freq_hz, t)) for t in overlay.temps_c(list(model.data.temps_c))]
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
    """Rows of temperature, frequency and low-power gain."""
    assert data.sweep
    return np.array([(c.temp_c[0], c.freq_hz[0], small_signal_gain_db(c)) for c in data.sweep.curves()]).T


def _swept_gains(overlay: Overlay) -> Iterator[PlotTrace]:
    temps_c, freq_hz, gain_db = _swept_gain_table(overlay.data)
    for temp_c in overlay.temps_c(temps_c):
        own_hz = freq_hz[temps_c == temp_c]
        yield PlotTrace("data", "Data", overlay.axis(own_hz), gain_db[temps_c == temp_c], temp_c)
        line_hz = np.union1d(own_hz, np.linspace(own_hz[0], own_hz[-1], LINE_POINTS))
        yield PlotTrace("model", "Model", overlay.axis(line_hz), db(overlay.model.s(line_hz, temp_c)[:, 1, 0]), temp_c)


def _over_temperature(overlay: Overlay, offered: dict[str, float]) -> Iterator[Plot]:
    data = overlay.data
    line_c = np.union1d(np.linspace(data.temps_c[0], data.temps_c[-1], LINE_POINTS), data.temps_c)
    swept = None if data.sparams else _swept_gain_table(data)
    for label, freq_hz in offered.items():
        traces = [PlotTrace("model", "Model", line_c, db(overlay.model.s(freq_hz, line_c)[:, 1, 0]))]
        if swept is not None:
            traces.append(PlotTrace("data", "Data", *swept[::2, swept[1] == freq_hz]))
        for layer in overlay.layers:
            if layer.role != "model" and (blocks := layer.values.sparams):
                gains_db = [_gain_db(block.freq_hz, block.s[:, 1, 0], freq_hz) for block in blocks]
                traces.append(
                    PlotTrace(layer.role, layer.name, np.array([b.temp_c for b in blocks]), np.array(gains_db))
                )
        yield Plot(f"Gain against temperature at {label}", "Temperature (°C)", "Gain (dB)", traces, choice=label)


def _gain_db(grid_hz: Array, s21: Array, freq_hz: float) -> float:
    """Temperatures may have been measured on different grids, and a circuit run on only some of the points."""
    known = np.isfinite(s21)
    return float(np.interp(freq_hz, grid_hz[known], db(s21[known]), np.nan, np.nan)) if known.any() else np.nan
