"""A signal, a line-up, stages and units on the page of a verification."""

from dataclasses import replace

import numpy as np
import pytest

from pabehav.report.signal_plots import against_output
from pabehav.signals import Channel, Spectrum
from pabehav.signals.evm import Constellation
from pabehav.verification import Sweep, Verification
from pabehav.verification.records import BudgetRow, LineUp, SignalCurves
from pabehav.verification.results import StageRecord, judge
from pabehav.verification.spec import read_spec
from tests.report.mouse import hover, plot
from tests.report.pages import plots, written

TEMPS_C = np.array([-40.0, 85.0])


def curves():
    """ACLR rises 2 dB a dB, and reaches -40 dBc at 30 dBm cold and 28 dBm hot. The shoulders are 36 dB down."""
    pout_dbm, highest_dbm = np.tile(np.arange(20.0, 35, 2), (2, 1)), np.array([30.0, 28.0])
    aclr_dbc = -40 + 2 * (pout_dbm - highest_dbm[:, None])
    offset_hz = np.arange(-511.5, 512) * 1e5
    inside = abs(offset_hz) < 5e6
    sent = np.repeat([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j], 1000) / 2**0.5
    return SignalCurves(
        *(TEMPS_C, np.full(2, 2e9), pout_dbm, aclr_dbc, 100 * 10 ** (aclr_dbc / 20), np.nan * pout_dbm),
        *(highest_dbm, highest_dbm - 1, 85.0),
        Spectrum(offset_hz, np.where(inside, 1, 10**-3.6)),
        Spectrum(offset_hz, 1e-3 * inside),
        Channel(10e6, 10e6),
        Constellation(sent, 1.02 * sent),
    )


def line_up(name, temp_c):
    rows = [
        BudgetRow(n, f"stage{n}", 15, 15 * n, 9, 1, temp_c, 3, np.nan, 40, share) for n, share in ((1, 20), (2, 80))
    ]
    return LineUp(name, temp_c, 2e9, 0.0, tuple(rows), replace(rows[1], number=0, gain_db=30, im3_pct=100))


@pytest.fixture(scope="module")
def page_file(tmp_path_factory):
    stated = {"max": -40, "pout_dbm": 30, "signal": "two-tone:spacing=1MHz"}
    (limit,) = read_spec({"conditions": {"temp_c": [-40, 85], "freq": 2e9}, "limits": {"aclr_dbc": stated}}).limits
    values = np.array([[-40.0], [-36.0]])
    stages = tuple(StageRecord(n, f"stage{n}", {"case_temp_c": TEMPS_C[:, None] + 6.5 * n}) for n in (1, 2))
    sweep = Sweep(TEMPS_C, np.array([2e9]), values, values, 0 * values, np.empty(0), stages=stages, signal=curves())
    worst = replace(judge(limit, "max", sweep), unit="B", cause="part 2, stage2, makes 80 % of the distortion.")
    outcome = replace(worst, by_unit=(replace(worst, unit="A", worst=-43.0, margin=3.0), worst))
    budget = (line_up("cold", -40.0), line_up("hot", 85.0))
    result = Verification("chain", "ngspice", (outcome,), (), False, ("A", "B"), budget)
    return written(result, tmp_path_factory.mktemp("signal"))


def test_the_plots_hold_the_signals_values(page_file):
    offset_mhz, level_db = plots(page_file)["Spectrum (85 °C; ACLR -36.0 dBc)"]["Output", 85.0]
    assert np.interp([-10, 0, 10], offset_mhz, level_db) == pytest.approx([-36, 0, -36], abs=0.01)
    marks = plots(page_file, "mark")["ACLR against output (2 GHz)"]
    assert np.ravel([marks["Output", temp_c] for temp_c in TEMPS_C]) == pytest.approx([30, -40, 28, -40])
    i, q = plots(page_file, "cloud")["Constellation (85 °C; EVM 2.00 %)"]["Output", 85.0]
    assert len(i) == 2000 and np.hypot(i, q) == pytest.approx(1.02, abs=1e-3)
    assert len(set(zip(i > 0, q > 0, strict=True))) == 4
    assert not any(title.startswith(("Droop", "Share of the added noise")) for title in plots(page_file))


def test_a_droops_limit_is_drawn_both_ways():
    rising = replace(curves(), droop_db=-0.01 * curves().pout_dbm)
    aclr, _, droop = against_output(rising, "droop_db", 0.3)
    assert (aclr.limits, [(line.y, line.sign) for line in droop.limits]) == ((), [(0.3, -1), (-0.3, 1)])


def test_the_page_names_the_cause_and_answers_the_mouse(page_file, visit):
    page = visit(page_file)
    assert "4 dB too high. Part 2, stage2, makes 80 % of the distortion." in page.inner_text("#verdict")
    tables = " ".join(page.inner_text("#section1 .tables").split())
    assert "85 C 28.0 27.0" in tables and "2 stage2 98.0" in tables
    assert tables.index("B -36.00") < tables.index("A -43.00")
    assert "Line-up, hot: 85 C" in page.inner_text("#section2")
    assert "-52 dBc" in hover(page, plot(page, "ACLR against output (2 GHz)"), 22, -52)
    assert "85 °C: 80 %" in hover(page, plot(page, "Share of the IM3 voltage"), 2.15, 40)
