"""The plots of data that no model has been fitted to."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from pabehav.axes import BIAS
from pabehav.dataset import S_INDEX, Array, Dataset, PowerSweep
from pabehav.metrics import am_pm_deg, db, noise_figure_db
from pabehav.report import large_signal, small_signal
from pabehav.report.overlay import FREQUENCY, MOST_BIASES, MOST_FREQUENCIES
from pabehav.report.plots import MOST_TEMPERATURES, Choice, FrequencyScale, Plot, PlotGroup, PlotTrace, spread
from pabehav.units import format_freq

UNDER_DRIVE = large_signal.OUTPUT | large_signal.MATCH | large_signal.SUPPLY | large_signal.HARMONICS


def sections(data: Dataset) -> list[PlotGroup]:
    small: list[Plot] = []
    driven: list[Plot] = []
    pulled: list[Plot] = []
    shown_c = spread(data.temps_c, MOST_TEMPERATURES, [])
    biases: list[Any] = spread(data.conditions[BIAS.name], MOST_BIASES, []) if data.bias else [None]
    for bias in biases:
        at = {"Bias": Choice(bias, data.bias.label(bias))} if data.bias else {}

        def is_shown(conditions: Mapping[str, Any], bias: float = bias) -> Array:
            return np.isin(conditions["temp_c"], shown_c) & (conditions.get(BIAS.name, bias) == bias)

        sparams, noise = ([b for b in blocks if is_shown(b.conditions)] for blocks in (data.sparams, data.noise))
        small += _over_frequency(sparams, noise, at)
        if data.sweep:
            driven += _against_drive(data.sweep.take(is_shown(data.sweep.conditions)), at)
        if data.load_pull:
            pulled += _over_the_load(data.load_pull.take(is_shown(data.load_pull.conditions)), at)
    return [
        PlotGroup("Small signal", "Referred to 50 ohm.", small),
        PlotGroup("Under drive", "Into 50 ohm.", driven),
        PlotGroup("Loads", "Hover over a load for its highest output. A fitted model's plots have contours.", pulled),
    ]


def _over_frequency(sparams: list[Any], noise: list[Any], at: dict[str, Choice]) -> Iterator[Plot]:
    axis = FrequencyScale.up_to(max((block.freq_hz[-1] for block in sparams + noise), default=0.0))
    for name, title in ({"s21": "Gain"} | small_signal.NAMES).items():
        traces = [
            PlotTrace("simulated", "Data", axis(block.freq_hz), s_db, block.temp_c)
            for block in sparams
            for s in [block.s[:, *S_INDEX[name]]]
            for s_db in [np.where(abs(s) > small_signal.UNMEASURED, db(s), np.nan)]
        ]
        yield Plot(title, axis.title, f"{name.upper()} (dB)", traces, at=at)
    traces = [PlotTrace("simulated", "Data", axis(each.freq_hz), noise_figure_db(each), each.temp_c) for each in noise]
    yield Plot("Noise figure from 50 ohm", axis.title, "NF (dB)", traces, at=at)


def _by_frequency(table: PowerSweep, at: dict[str, Choice]) -> Iterator[tuple[list[PowerSweep], dict[str, Choice]]]:
    for freq_hz in spread(table.freq_hz, MOST_FREQUENCIES, []):
        curves = list(table.take(table.freq_hz == freq_hz).curves())
        yield curves, {FREQUENCY: Choice(freq_hz, format_freq(freq_hz))} | at


def _against_drive(sweep: PowerSweep, at: dict[str, Choice]) -> Iterator[Plot]:
    for curves, place in _by_frequency(sweep, at):
        tables = [
            curve.columns
            | {"gain_db": curve.gain_db}
            | ({} if curve.phase_deg is None else {"am_pm_deg": am_pm_deg(curve.pin_dbm, curve.phase_deg)})
            for curve in curves
        ]
        for column, (title, y_title, span) in UNDER_DRIVE.items():
            if column in tables[0]:
                traces = [PlotTrace("simulated", "Data", t["pin_dbm"], t[column], t["temp_c"][0]) for t in tables]
                yield Plot(title, large_signal.PIN_TITLE, y_title, traces, least_span=span, at=place)


def _over_the_load(pull: PowerSweep, at: dict[str, Choice]) -> Iterator[Plot]:
    for curves, place in _by_frequency(pull, at):
        temps_c, loads, tops_dbm = map(
            np.array, zip(*((c.temp_c[0], c.load[0], c.pout_dbm.max()) for c in curves), strict=True)
        )
        for temp_c in spread(temps_c, 2, []):
            trace = PlotTrace("data", "Data", tops_dbm[temps_c == temp_c], loads[temps_c == temp_c], temp_c, "points")
            yield Plot(f"Loads, {temp_c:g} °C", "Highest output (dBm)", "Load", [trace], "loads", at=place)
