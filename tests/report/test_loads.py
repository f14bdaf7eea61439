from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pabehav.dataset import Dataset
from pabehav.load_plane import Region
from pabehav.report.contours import Mesh
from pabehav.report.loads import load_section
from pabehav.report.overlay import overlay
from pabehav.validation import Check
from tests.report.mouse import hover, plot
from tests.report.pages import BEST_LOAD, exported, pulled_transistor, written


@pytest.fixture(scope="module")
def pulled(tmp_path_factory):
    """With a circuit that is 0.3 dB low."""
    result = exported(pulled_transistor([4.0, 7.0, 10.0]), tmp_path_factory.mktemp("pulled"))
    pull = result.data.load_pull
    return replace(result, as_fitted=Dataset(load_pull=pull.with_columns(pout_dbm=pull.pout_dbm - 0.3)))


def charts(result):
    return load_section(overlay(result, result.model)).plots


def with_rows(result, rows):
    """Only the data and the model."""
    data, modelled = (Dataset(load_pull=own.load_pull.take(rows)) for own in (result.data, result.rows[0].measured))
    return replace(result, data=data, rows=(replace(result.rows[0], measured=modelled),), as_fitted=Dataset())


def test_contours_far_from_50_ohm_are_the_known_circles_and_stay_in_the_region(pulled):
    full, *lower = charts(pulled)
    assert [chart.remark for chart in lower] == ["Pin 7.0 dBm", "Pin 4.0 dBm"]
    region = Region.around(pulled.data.load_pull.load)
    for name, peak_dbm in (("Data", 30.2), ("Circuit as fitted", 29.9)):
        lines = [trace for trace in full.traces if (trace.name, trace.shape) == (name, "contour")]
        assert len(lines) >= 4
        for line in lines:
            assert peak_dbm - 100 * abs(line.y - BEST_LOAD) ** 2 == pytest.approx(line.x, abs=0.1)
            assert region.nearest(line.y) == pytest.approx(line.y, abs=1e-6)
        (best,) = (trace for trace in full.traces if (trace.name, trace.shape) == (name, "mark"))
        assert (best.x[0], best.y[0]) == pytest.approx((peak_dbm, BEST_LOAD), abs=0.02)


def test_a_changed_circuit_is_not_shown_by_its_fitted_values(pulled):
    changed = replace(pulled.rows[1], checks=(Check("circuit", "s", 1.0, 1e-6, "fail", 1, 25.0, 2e9),))
    chart = charts(replace(pulled, rows=(pulled.rows[0], changed)))[0]
    assert {trace.name for trace in chart.traces if trace.shape == "contour"} == {"Data", "Model"}


def test_loads_that_each_have_their_own_drive_are_all_shown(pulled):
    (chart,) = charts(with_rows(pulled, np.arange(40) + 40 * (np.arange(40) % 3)))
    assert (chart.remark, len(chart.traces[0].y)) == ("Pin 4.0 to 10.0 dBm", 40)


def test_two_loads_are_marked_and_have_no_contours(pulled):
    (chart,) = charts(with_rows(pulled, np.arange(2)))
    assert {trace.shape for trace in chart.traces} == {"points"}


def test_a_measured_load_answers_the_mouse(pulled, visit, tmp_path):
    page, pull = visit(written(pulled, tmp_path)), pulled.data.load_pull
    page.select_option("[name=Drive]", "8 dB less drive")
    row = abs(pull.load[:40] - BEST_LOAD).argmax()
    box = plot(page, "25 °C: output power at 2 GHz, 8 dB less drive (Pin 4.0 dBm)")
    label = hover(page, box, pull.load[row].real, pull.load[row].imag)
    assert f"Data: {round(pull.pout_dbm[row], 2):g} dBm" in label
    assert f"Circuit as fitted: {round(pull.pout_dbm[row] - 0.3, 2):g} dBm" in label


@given(st.integers(0, 1000), st.floats(-0.05, 0.05))
def test_a_slope_has_one_straight_line_from_edge_to_edge(seed, level):
    random = np.random.default_rng(seed)
    region = Region.around(random.uniform(-0.5, 0.5, 30) + 1j * random.uniform(-0.5, 0.5, 30))
    mesh = Mesh.over(region)
    (line,) = mesh.lines(mesh.points.real, level)
    assert line.real == pytest.approx(level, abs=1e-9)
    beyond = line[[0, -1]] + 1e-3j * np.sign(line[[0, -1]].imag - line.imag.mean())
    assert (region.nearest(beyond) != beyond).all()
