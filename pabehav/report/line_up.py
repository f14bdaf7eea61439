"""A chain's budget: each part's level and its shares of noise and IM3, cold, nominal and hot."""

import numpy as np

from pabehav.report.plots import Plot, PlotGroup, PlotTrace
from pabehav.verification import Verification
from pabehav.verification.tables import line_up_tables

# By the member of a row: the titles of its plot and of its axis.
FIGURES = {
    "gain_db": ("Gain of each part", "Gain (dB)"),
    "pout_dbm": ("Level after each part", "Output (dBm)"),
    "back_off_db": ("Back-off from its own P1dB", "Back-off (dB)"),
    "pdiss_w": ("Dissipation", "Dissipation (W)"),
    "noise_pct": ("Share of the added noise", "Share (%)"),
    "im3_pct": ("Share of the IM3 voltage", "Share (%)"),
}


def line_up_section(result: Verification) -> PlotGroup:
    if not result.budget:
        return PlotGroup("Line-up", "", [])
    parts = result.budget[0].rows
    numbers = np.array([part.number for part in parts], float)
    plots = []
    for name, (title, y_title) in FIGURES.items():
        # Only the level runs on from one part to the next, so only it is a line.
        traces = [
            PlotTrace("simulated", "Line-up", numbers, values, each.temp_c, "curve" if name == "pout_dbm" else "bars")
            for each in result.budget
            for values in [np.array([getattr(row, name) for row in each.rows])]
        ]
        plots.append(Plot(title, "Part", y_title, traces, "parts"))
    names = "; ".join(f"{part.number} is {part.label}" for part in parts)
    caption = f"Worked out from the parts' models, into 50 ohm. Part {names}."
    return PlotGroup("Line-up", caption, plots, tables=list(line_up_tables(result.budget)))
