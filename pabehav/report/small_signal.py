"""Gain, match and noise over frequency, and gain over temperature."""

from collections.abc import Iterator

import numpy as np

from pabehav.dataset import S_INDEX, Array, Dataset
from pabehav.metrics import db, noise_figure_db, small_signal_gain_db
from pabehav.report.overlay import Overlay
from pabehav.report.plots import Plot, Section, Trace

UNMEASURED = 1e-9  # instruments fill an unmeasured entry with zero or with -200 dB
LINE_POINTS = 41
NAMES = {"s11": "Input match", "s22": "Output match", "s12": "Reverse gain"}


def gain_section(overlay: Overlay) -> Section:
    data, model = overlay.data, overlay.model
    if data.sparams:
        plots = [overlay.over_frequency("Gain", "S21 (dB)", _traces(overlay, "s21", in_db=True))]
        plots += [overlay.over_frequency("Phase", "S21 (deg)", list(_phases(overlay)))] * _has_phase(data)
        caption = "Small signal."
    else:
        plots = [overlay.over_frequency("Gain", "Gain (dB)", list(_swept_gains(overlay)))]
        caption = "There are no S-parameters, so this is the low-power end of the sweep."
    if len(data.temps_c) == 1:
        return Section("Gain", caption, plots)
    grid_hz = data.sparams[0].freq_hz if data.sparams else _swept_gain_table(data)[1]
    in_band_hz = grid_hz[(grid_hz >= model.band_hz[0]) & (grid_hz <= model.band_hz[1])]
    worst_hz = [check.freq_hz for check in overlay.checks if check.quantity == "s21_db"][:1]
    offered, chosen = overlay.choices(in_band_hz if in_band_hz.size else grid_hz, worst_hz)
    plots[1:1] = _over_temperature(overlay, offered)
    return Section("Gain", f"{caption} Between the measured temperatures the line is the model's.", plots, chosen)


def match_section(overlay: Overlay) -> Section:
    blocks = overlay.data.sparams
    known = [name for name in NAMES if any((abs(block.s[:, *S_INDEX[name]]) > UNMEASURED).any() for block in blocks)]
    plots = [
        overlay.over_frequency(NAMES[name], f"{name.upper()} (dB)", _traces(overlay, name, in_db=True))
        for name in known
    ]
    plots += [
        Plot(f"{name.upper()} in band", overlay.axis.title, name.upper(), _traces(overlay, name, in_db=False), "smith")
        for name in known
        if name != "s12" and _has_phase(overlay.data)
    ]
    return Section("Match and isolation", "Small signal, referred to 50 ohm.", plots)


def noise_section(overlay: Overlay) -> Section:
    model, axis = overlay.model, overlay.axis
    blocks = [(layer, block) for layer, _, block in overlay.blocks("noise")]
    caption = "From the data's noise parameters."
    if not blocks and model.has_noise:
        freq_hz = np.unique(np.linspace(*model.band_hz, LINE_POINTS))
        blocks = [(overlay.layers[1], model.noise(freq_hz, t)) for t in overlay.temps_c(list(model.data.temps_c))]
        caption = "The data has no noise parameters, so this is the model alone."
    figures = [Trace(layer.role, layer.name, axis(n.freq_hz), noise_figure_db(n), n.temp_c) for layer, n in blocks]
    least = [Trace(layer.role, layer.name, axis(n.freq_hz), n.nfmin_db, n.temp_c) for layer, n in blocks]
    plots = [overlay.over_frequency("Noise figure from 50 ohm", "NF (dB)", figures)]
    plots += [overlay.over_frequency("Minimum noise figure", "NFmin (dB)", least)] * bool(overlay.data.noise)
    return Section("Noise", caption, plots)


def _has_phase(data: Dataset) -> bool:
    return any(block.has_phase for block in data.sparams)


def _traces(overlay: Overlay, name: str, in_db: bool) -> list[Trace]:
    """In dB over all the data, or else complex and in band."""
    traces, (low_hz, high_hz) = [], overlay.model.band_hz
    for layer, index, block in overlay.blocks("sparams"):
        values = block.s[:, *S_INDEX[name]]
        if in_db:
            values = np.where(abs(values) > UNMEASURED, db(values), np.nan)
        else:
            shown = (block.freq_hz >= low_hz) & (block.freq_hz <= high_hz) & overlay.data.sparams[index].has_phase
            values = np.where(shown, values, np.nan)
        traces.append(Trace(layer.role, layer.name, overlay.axis(block.freq_hz), values, block.temp_c))
    return traces


def _phases(overlay: Overlay) -> Iterator[Trace]:
    """Each on the model's branch, so that noise or a gap cannot set one trace a whole turn apart."""
    for layer, index, block in overlay.blocks("sparams"):
        if overlay.data.sparams[index].has_phase:
            modelled = overlay.layers[1].values.sparams[index].s[:, 1, 0]
            phase = np.unwrap(np.angle(modelled)) + np.angle(block.s[:, 1, 0] * modelled.conj())
            yield Trace(layer.role, layer.name, overlay.axis(block.freq_hz), np.degrees(phase), block.temp_c)


def _swept_gain_table(data: Dataset) -> Array:
    """Rows of temperature, frequency and low-power gain."""
    assert data.sweep
    return np.array([(c.temp_c[0], c.freq_hz[0], small_signal_gain_db(c)) for c in data.sweep.curves()]).T


def _swept_gains(overlay: Overlay) -> Iterator[Trace]:
    temps_c, freq_hz, gain_db = _swept_gain_table(overlay.data)
    for temp_c in overlay.temps_c(temps_c):
        own_hz = freq_hz[temps_c == temp_c]
        yield Trace("data", "Data", overlay.axis(own_hz), gain_db[temps_c == temp_c], temp_c)
        yield Trace("model", "Model", overlay.axis(own_hz), db(overlay.model.s(own_hz, temp_c)[:, 1, 0]), temp_c)


def _over_temperature(overlay: Overlay, offered: dict[str, float]) -> Iterator[Plot]:
    data = overlay.data
    line_c = np.union1d(np.linspace(data.temps_c[0], data.temps_c[-1], LINE_POINTS), data.temps_c)
    swept = None if data.sparams else _swept_gain_table(data)
    for label, freq_hz in offered.items():
        traces = [Trace("model", "Model", line_c, db(overlay.model.s(freq_hz, line_c)[:, 1, 0]))]
        if swept is not None:
            traces.append(Trace("data", "Data", *swept[::2, swept[1] == freq_hz]))
        for layer in overlay.layers:
            if layer.role != "model" and (blocks := layer.values.sparams):
                gains_db = [_gain_db(block.freq_hz, block.s[:, 1, 0], freq_hz) for block in blocks]
                traces.append(Trace(layer.role, layer.name, np.array([b.temp_c for b in blocks]), np.array(gains_db)))
        yield Plot(f"Gain against temperature at {label}", "Temperature (°C)", "Gain (dB)", traces, choice=label)


def _gain_db(grid_hz: Array, s21: Array, freq_hz: float) -> float:
    """Temperatures may have been measured on different grids."""
    return float(np.interp(freq_hz, grid_hz, db(s21), left=np.nan, right=np.nan))
