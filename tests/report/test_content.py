from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pabehav
from pabehav.dataset import Dataset, PowerSweep
from pabehav.report.packing import extreme_rows
from pabehav.report.plots import spread
from pabehav.report.summary import remarks
from pabehav.validation.results import Check, Figures, Knee, Row, Validation
from tests.report.pages import P1DB_DBM, TEMPS_C, gain_db, plots, sparams, written

SIX_MEGABYTES = 6_000_000


@pytest.fixture(scope="module")
def page(validation, tmp_path_factory):
    return written(validation, tmp_path_factory.mktemp("content"))


def test_the_page_names_the_program_where_an_export_looks_for_it(page):
    assert b"pabehav" in page.read_bytes()[:1000]


def test_data_model_and_export_are_overlaid_at_each_temperature(page):
    traces = plots(page)["Gain"]
    assert len({name for name, _ in traces}) >= 3
    assert set(traces) == {(name, temp_c) for name, _ in traces for temp_c in TEMPS_C}
    for (name, temp_c), (freq_ghz, values_db) in traces.items():
        assert values_db == pytest.approx(gain_db(1e9 * freq_ghz, temp_c), abs=0.001 if name == "Data" else 0.25)


def test_gain_against_temperature_marks_only_the_measured_points(page):
    traces = plots(page)["Gain against temperature at 2 GHz"]
    assert np.array(traces["Data", None]) == pytest.approx(np.array([TEMPS_C, [21.3, 20, 18.8]]))
    temps_c, values_db = traces["Model", None]
    assert len(temps_c) > 20
    assert values_db == pytest.approx(gain_db(2e9, temps_c), abs=0.02)


def test_compression_figures_are_the_hand_worked_ones(page):
    found = plots(page)
    assert found["P1dB"]["Data", 85][1] == pytest.approx(P1DB_DBM, abs=0.05)
    assert found["Psat"]["Data", -40][1] == pytest.approx([29.936, 29.920, 29.899], abs=0.001)
    pin_dbm, shift_deg = found["AM/PM at 2 GHz"]["Data", 25]
    assert shift_deg[pin_dbm == 10] == pytest.approx(5, abs=0.1)


def test_p1db_is_marked_on_its_curves(page):
    marks = plots(page, "mark")
    pin_dbm = P1DB_DBM - 19
    assert np.ravel(marks["Output power at 2 GHz"]["Data", 25]) == pytest.approx([pin_dbm, P1DB_DBM], abs=0.05)
    assert np.ravel(marks["Gain compression at 2 GHz"]["Data", 25]) == pytest.approx([pin_dbm, 19], abs=0.05)


def test_the_supply_is_the_hand_worked_one_at_each_bias(supplied_page):
    found = plots(supplied_page)
    for vdd_v in (4, 5):
        pout_w = 10 ** (0.05 * (vdd_v - 5)) * 0.7586 / 1.7586  # 10 mW and 18.8 dB of gain, against 1 W
        dc_w = 0.1 * vdd_v + 2 * pout_w
        wanted = {
            "Supply current": dc_w / vdd_v,
            "Power-added efficiency": 100 * (pout_w - 0.01) / dc_w,
            "Dissipation": dc_w + 0.01 - pout_w,
            "Channel temperature": 85 + 10 * (dc_w + 0.01 - pout_w),
            "Second harmonic": 10 * np.log10(pout_w) - 25,
        }
        for title, value in wanted.items():
            for name, within in (("Data", 1e-3), ("Model", 0.03)):
                pin_dbm, values = found[f"{title} at 2 GHz, Vdd {vdd_v} V"][name, 85]
                assert values[pin_dbm == 10] == pytest.approx(value, rel=within)
    assert np.ravel(found["Gain against bias at 2 GHz"]["Data", 85]) == pytest.approx([4, 5, 18.3, 18.8])


def test_a_single_bad_point_among_very_many_is_still_drawn(validation, tmp_path):
    blocks = list(sparams(np.linspace(-40, 85, 60), points=3001))
    random = np.random.default_rng(0)
    blocks = [replace(block, s=block.s + 1e-3 * random.normal(size=block.s.shape)) for block in blocks]
    s = blocks[37].s.copy()
    s[1234, 1, 0] *= 10 ** (3 / 20)
    blocks[37] = replace(blocks[37], s=s)
    pabehav.export(validation.model, tmp_path / "out", formats=["touchstone"])

    page = written(pabehav.validate(tmp_path / "out", Dataset(tuple(blocks))), tmp_path)

    assert page.stat().st_size < SIX_MEGABYTES
    found = plots(page)
    freq_ghz, errors_db = found["Gain: limit 0.25 dB"]["Model", blocks[37].temp_c]
    assert (freq_ghz[errors_db.argmax()], errors_db.max()) == pytest.approx((1 + 1234 / 1500, 3), abs=0.02)
    assert max(np.nanmax(row) for _, row in found["Small signal: Model"].values()) == pytest.approx(1200, abs=10)


def test_the_largest_specification_fits_and_its_failure_is_plotted(verification_of, tmp_path):
    limits = [{"min": 10, "max": 30}] * 199 + [{"min": 19}]
    page = written(verification_of(limits, points=1001, ripple_db=0.5), tmp_path)
    assert page.stat().st_size < SIX_MEGABYTES
    assert "fail</span> at least 19 dB" in page.read_text("utf-8")


def test_the_worst_unit_is_named_in_the_banner_and_on_its_plots(verification_of, tmp_path):
    result = verification_of({"min": 18})
    worst = replace(result.outcomes[0], unit="7", bias_label="Vdd 5 V")
    other = replace(worst, unit="9", reason="it oscillates.")
    page = written(replace(result, outcomes=(replace(worst, by_unit=(worst, other)),), units=("7", "8", "9")), tmp_path)
    assert "Over frequency (the worst: unit 7, Vdd 5 V)" in plots(page)
    for words in ("Of 3 units, these do not pass: 7, 9.", "17.8 dB at unit 7, 85 °C", "unit 9 fails: it oscillates."):
        assert words in page.read_text("utf-8")


def test_endless_notes_fit(validation, tmp_path):
    model = replace(validation.model, notes=("<&>" * 1000,) * 2000)
    page = written(replace(validation, model=model), tmp_path)
    assert page.stat().st_size < SIX_MEGABYTES
    assert "And 1960 more." in page.read_text("utf-8")


@given(st.integers(1, 3000), st.integers(4, 500), st.integers(0, 1000))
def test_thinning_keeps_the_ends_and_the_extremes(count, most, seed):
    values = np.random.default_rng(seed).normal(size=count)
    values[1::7] = np.nan
    known = np.flatnonzero(np.isfinite(values))
    rows = extreme_rows(values, most)
    assert len(rows) <= most
    assert {known[0], known[-1], np.nanargmin(values), np.nanargmax(values)} <= set(rows) <= set(known)


def test_a_spread_keeps_the_ends_and_what_is_asked_for():
    assert spread(np.arange(101.0), 4, keep=[20.2]) == [0, 20, 60, 100]


def test_a_port_delay_is_not_advised_once_it_is_applied(shared_data, tmp_path):
    model = pabehav.fit(shared_data / "measured" / "QPA2962", model="elm")
    for delay, advised in ((0.0, True), ("auto", False)):
        pabehav.export(model, tmp_path, formats=["touchstone"], port_delay_s=delay)
        assert ("is not causal" in (tmp_path / "report.html").read_text("utf-8")) == advised


def test_a_circuit_that_was_only_worked_out_is_not_said_to_be_simulated():
    worked_out = Check("data", "pout_db", 0.6, 0.5, "limited", 9, 25, 1e9, 0.0, "A cause.")
    row = Row("Verilog-A", (), "VACASK", "not run", (worked_out,))
    figures, data = Figures(knees=(Knee(25, 1e9, 30, 32, 32),)), Dataset(sweep=PowerSweep(25, 1e9, 0, 20))
    result = Validation("pa", (1e9, 2e9), False, (row,), figures=figures, data=data)
    assert "simulated" not in " ".join(remarks(result))
