"""What becomes of a modulated signal: its spectrum and constellation, and its figures against output power."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pabehav.report.plots import FrequencyScale, LimitLine, Plot, PlotTrace
from pabehav.signals import Spectrum, Transmission
from pabehav.units import format_band
from pabehav.verification.records import SignalCurves

SPECTRUM_LINES, FEW_LINES = 400, 40
SPECTRUM_DEPTH_DB = 100.0  # under the peak; a built-in signal's own floor is only rounding
BEYOND_CHANNELS = 1.15  # how much wider than the adjacent channels a spectrum is drawn
MOST_SYMBOLS = 2000
FIGURES = {"aclr_dbc": ("ACLR", "ACLR (dBc)"), "evm_pct": ("EVM", "EVM (%)"), "droop_db": ("Droop", "Droop (dB)")}


def at_one_level(signal: Transmission | SignalCurves, temp_c: float | None = None) -> list[Plot]:
    remark = "" if temp_c is None else f"{temp_c:.4g} °C"
    return [_spectrum(signal, temp_c, remark), *_constellation(signal, temp_c, remark)]


def _spectrum(signal: Transmission | SignalCurves, temp_c: float | None, remark: str) -> Plot:
    """Input and output are scaled to the same total power, so that the gap between them is the regrowth."""
    channel = signal.channel
    reach_hz = BEYOND_CHANNELS * channel.reach_hz if channel else signal.spectrum.offset_hz[-1]
    axis = FrequencyScale.up_to(reach_hz)

    def density(spectrum: Spectrum) -> tuple[np.ndarray, np.ndarray]:
        near = abs(spectrum.offset_hz) <= reach_hz
        shown = Spectrum(spectrum.offset_hz[near], spectrum.power_w[near]).coarse(SPECTRUM_LINES)
        x, y = axis(shown.offset_hz), shown.power_w / spectrum.power_w.sum() / shown.step_hz
        if len(x) <= FEW_LINES:  # such as two tones and their products, with nothing between them
            return np.repeat(x, 3), np.outer(y, [0, 1, 0]).ravel()
        return x, y

    (in_x, sent), (out_x, received) = density(signal.input_spectrum), density(signal.spectrum)
    sent_db, received_db = (
        10 * np.log10(np.maximum(each / received.max(), 10 ** (-SPECTRUM_DEPTH_DB / 10))) for each in (sent, received)
    )
    traces = [PlotTrace("fitted", "Input", in_x, sent_db), PlotTrace("simulated", "Output", out_x, received_db, temp_c)]
    band: tuple[float, ...] = ()
    if channel:
        centres_hz = channel.centre_hz + channel.spacing_hz * np.array([[-1], [0], [1]])
        band = tuple(axis(centres_hz + channel.bandwidth_hz * np.array([-0.5, 0.5])).ravel().tolist())
        remark = "; ".join(filter(None, [remark, f"ACLR {max(signal.spectrum.aclr_dbc(channel)):.1f} dBc"]))
    x_title = f"Offset from the carrier ({axis.unit})"
    return Plot("Spectrum", x_title, "Density under the peak (dB)", traces, band=band, remark=remark)


def _constellation(signal: Transmission | SignalCurves, temp_c: float | None, remark: str) -> Iterator[Plot]:
    if (symbols := signal.constellation) is None:
        return
    # At random, since an even step could pick a few subcarriers only.
    rows = np.random.default_rng(0).permutation(symbols.sent.size)[:MOST_SYMBOLS]
    sent, received = np.ravel(symbols.sent)[rows], np.ravel(symbols.received)[rows]
    traces = [
        PlotTrace("fitted", "Input", sent.real, sent.imag, None, "cloud"),
        PlotTrace("simulated", "Output", received.real, received.imag, temp_c, "cloud"),
    ]
    remark = "; ".join(filter(None, [remark, f"EVM {symbols.evm_pct:.2f} %"]))
    yield Plot("Constellation", "I", "Q", traces, "plane", remark=remark)


def against_output(curves: SignalCurves, limited: str, bound: float) -> Iterator[Plot]:
    """The figure that is `limited` has its limit, and a mark at the highest output that meets it."""
    carriers = format_band((curves.freq_hz.min(), curves.freq_hz.max()))
    for name, (title, y_title) in FIGURES.items():
        traces = []
        for temp_c, pout_dbm, values, highest_dbm in zip(
            curves.temps_c.tolist(), curves.pout_dbm, getattr(curves, name), curves.highest_pout_dbm, strict=True
        ):
            curve = PlotTrace("simulated", "Output", pout_dbm, values, temp_c)
            traces.append(curve)
            if name == limited and (known := np.isfinite(pout_dbm + values)).any():
                at_dbm = np.array([highest_dbm])
                there = np.interp(at_dbm, np.maximum.accumulate(pout_dbm[known]), values[known])
                traces.append(replace(curve, x=at_dbm, y=there, shape="mark", label="Highest output"))
        # A pulse may rise as well as droop, and the limit is on the size of either.
        both = (LimitLine(bound, 0.0, -1), LimitLine(-bound, 0.0, 1))
        limits, span = (both[: 1 + (name == "droop_db")], 0.0) if name == limited else ((), 0.5)
        heading = f"{title} against output"
        yield Plot(heading, "Mean output (dBm)", y_title, traces, limits=limits, least_span=span, remark=carriers)
