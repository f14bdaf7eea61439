import csv
import io
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import pabehav
from pabehav.axes import BIAS, Bias
from pabehav.basis import Basis
from pabehav.cli import main
from pabehav.comparison.samples import at_one_bias
from pabehav.dataset import Dataset, Datasheet, PowerSweep, Quiescent
from pabehav.errors import InputError
from pabehav.metrics import db, watts
from pabehav.primitives import Parameter
from pabehav.surrogates.expansion import determined_basis
from pabehav.units import parse_load
from tests.surrogates import powered

FULL = list(product([-40, 25, 85], [22, 26, 34]))
ONE_BIAS = [(temp_c, 26) for temp_c in (-40, 25, 85)]
BETWEEN = np.array([[2.1e9], [2.6e9]]), 60, np.arange(-7.0, 24, 2), 30.0
LINEAR = powered.data(ONE_BIAS)


def fit(data, **options):
    return pabehav.fit(data, model="elm", **options)


@pytest.fixture(scope="module")
def model():
    return fit(powered.data(FULL, FULL), rth_c_per_w=[3, 5], tau_s=[1e-5, 1e-3])


def test_everything_follows_the_bias_between_the_measured_ones(model):
    errors = powered.worst_errors(model, *BETWEEN)
    assert errors["pout_dbm"] < 0.05 and errors["idd_a"] < 0.005 and max(errors["h2"], errors["h3"]) < 0.002
    assert errors["pout_dbm"] < model.expected_error.bias_pout_db < 1
    assert "at an unmeasured bias" in str(model.expected_error)


@pytest.mark.parametrize(
    ("places", "swept"),
    [(FULL[:-1], FULL[:-1]), ([*ONE_BIAS, (25, 22), (25, 34)],) * 2, (ONE_BIAS, FULL)],
    ids=["no corner", "a cross", "only the sweep"],
)
def test_the_grid_need_not_be_full(places, swept):
    errors = powered.worst_errors(fit(powered.data(places, swept)), *BETWEEN)
    assert errors["pout_dbm"] < 0.1 and errors["idd_a"] < 0.01


def test_a_sweep_at_one_bias_holds_its_saturation_and_says_so():
    model = fit(powered.data(FULL, ONE_BIAS))
    assert np.ptp(model.predict(2.5e9, 25, 40, bias=[22, 34])["pout_dbm"]) < 0.01
    assert model.s(2.5e9, 25, bias=30) == pytest.approx(powered.s(2.5e9, 25, 30), rel=0.005)
    assert any("swept only at Vdd 26 V" in note for note in model.notes)


@given(st.sets(st.tuples(st.sampled_from([-40, 0, 25, 85]), st.sampled_from([3, 3.3, 5, 8])), min_size=1))
def test_no_term_is_taken_that_the_grid_leaves_open(places):
    conditions = dict(zip(["temp_c", "bias"], np.array(sorted(places), dtype=float).T, strict=True))
    basis = determined_basis(conditions)
    assert np.linalg.matrix_rank(basis(conditions)) == basis.size
    assert basis.under(range(basis.size)) == list(range(basis.size))


def test_two_biases_at_one_temperature_give_a_line():
    model = fit(powered.data([(25, 22), (25, 34)]))
    ends_db, middle_db = db(powered.s(2.5e9, 25, [22, 34])[:, 1, 0]), model.predict(2.5e9, 85, bias=28)["gain_db"]
    assert middle_db == pytest.approx(ends_db.mean(), abs=0.01) and model.expected_error.bias_gain_db is None


def test_the_default_bias_is_the_middle_measured_one(model):
    assert model.predict(2.5e9, 25)["bias"] == 26
    assert Parameter("bias", 26) in Basis.up_to(1, model.axes).primitives()
    assert BIAS.over([22, 26, 30, 34, 34]).default == 26
    data, words = at_one_bias(model.data)
    assert (data.bias, len(data.sparams), set(data.sweep.vdd_v), words) == (None, 3, {26}, ", all at Vdd 26 V")


def test_efficiency_and_heat_follow_from_the_current(model):
    true, found = powered.truth(2.5e9, 85, 20.0, 34.0), model.predict(2.5e9, 85, 20, bias=34)
    dc_w, added_w = 34 * true["idd_a"], watts(true["pout_dbm"]) - 0.1
    assert found["pae_pct"] == pytest.approx(100 * added_w / dc_w, rel=0.01)
    assert found["channel_temp_c"] == pytest.approx(85 + 8 * (dc_w - added_w), abs=0.5)
    assert model.evaluate(2.5e9, 0, bias=28)["idd_a"] == pytest.approx(0.2, rel=0.003)


@given(st.floats(1e9, 4e9), st.floats(-200, 300), st.floats(-100, 70), st.floats(0, 100), st.floats(0, 1))
def test_no_more_power_comes_out_than_the_supply_gives(model, freq_hz, temp_c, pin_dbm, bias, size):
    found = model.evaluate(freq_hz, temp_c, pin_dbm, bias=bias, load=-1j * size)
    assert found["pae_pct"] <= 100 and found["pdiss_w"] >= 0 and found["idd_a"] >= 0


def test_harmonics_fall_with_the_drive_under_the_sweep(model):
    found = model.predict(2.5e9, 25, [-40, -30])
    assert (np.diff(found["h2_dbc"])[0], np.diff(found["h3_dbc"])[0]) == pytest.approx((10, 20), abs=0.05)


@pytest.mark.parametrize("turn_deg", [None, 150], ids=["no angle", "an angle that turns too fast to follow"])
def test_a_harmonic_keeps_its_size_whatever_its_angle(turn_deg):
    data = powered.data([(25, 28)], [(25, 28)])
    angle_deg = turn_deg and data.sweep.h2_deg + turn_deg * data.sweep.freq_hz / 0.25e9
    model = fit(replace(data, sweep=data.sweep.with_columns(h2_deg=angle_deg, h3_dbc=None)))
    assert (model.harmonics, model.has_harmonic_phase) == ((2,), bool(turn_deg))
    true_dbc = db(powered.truth(2.125e9, 25, 15.0)["h2"])
    assert model.predict(2.125e9, 25, 15)["h2_dbc"] == pytest.approx(true_dbc, abs=0.3)


def test_a_linear_model_draws_its_headers_current():
    data = powered.data(FULL)
    temp_c, bias_ma = np.array(FULL, dtype=float).T
    idle = Quiescent(temp_c, 3.5 - 0.002 * temp_c, bias_ma / 1000, bias=bias_ma)
    found = fit(replace(data, quiescent=idle, bias=Bias("Icc", "mA", False))).evaluate(2.5e9, 50, bias=30)
    assert (found["idd_a"], found["vdd_v"], found["pdiss_w"]) == pytest.approx((0.03, 3.4, 0.102), rel=0.002)


@pytest.mark.parametrize(
    ("idq_a", "pae_pct", "peak_pct"), [(0.1, 40, 40), (0, 60, 60), (0.1, None, 50), (2, None, 100 * 10 / 56)]
)
def test_a_datasheets_current_gives_its_efficiency(idq_a, pae_pct, peak_pct):
    data = replace(LINEAR, datasheet=Datasheet(np.nan, np.nan, 38.5, 40, np.nan))
    model = fit(data, idq_a=idq_a, pae_pct=pae_pct, vdd_v=28)
    found = model.predict(2.5e9, 25, np.arange(-40, 40, 0.5))
    drain_pct = 100 * watts(found["pout_dbm"]) / (28 * found["idd_a"])
    assert (found["pae_pct"] if pae_pct else drain_pct).max() == pytest.approx(peak_pct, abs=0.5)
    assert found["idd_a"][0] == pytest.approx(idq_a, abs=1e-3)
    assert any("current under drive is assumed" in note for note in model.notes)


def test_a_sweep_that_starts_under_drive_takes_the_quiescent_current_from_the_header():
    sweep = powered.sweep([(25, 28)], pins_dbm=np.arange(10.0, 25)).with_columns(bias=None)
    model = fit(replace(LINEAR, sweep=sweep, quiescent=Quiescent(25, 28, 0.195)))
    assert model.evaluate(2.5e9, 25)["idd_a"] == pytest.approx(0.195, rel=0.002)
    assert powered.worst_errors(model, 2.5e9, 25, 15.5)["idd_a"] < 0.01


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"rth_c_per_w": 8}, "no supply current"),
        ({"idq_a": 0.1}, "vdd_v="),
        ({"pae_pct": 40}, "idq_a="),
        ({"idq_a": 0.1, "vdd_v": 28, "pae_pct": 40}, "Psat"),
        ({"idq_a": 0.1, "vdd_v": 28, "pae_pct": 0.4}, "in percent"),
        ({"idq_a": 0.1, "vdd_v": 28, "rth_c_per_w": [1, 2], "tau_s": 1e-3}, "for each time"),
        ({"idq_a": 0.1, "vdd_v": 28, "rth_c_per_w": -1}, "above zero"),
    ],
)
def test_stated_numbers_that_cannot_be_used_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        fit(LINEAR, **options)


def test_a_current_without_a_voltage_asks_for_one():
    sweep = PowerSweep(25, 2e9, [0, 5, 10], [20, 24.9, 29], idd_a=[0.2, 0.21, 0.3])
    assert any("vdd_v=" in note for note in fit(Dataset(sweep=sweep)).notes)
    assert fit(Dataset(sweep=sweep), vdd_v=12).predict(2e9, 25, 10)["pae_pct"] == pytest.approx(21.8, abs=0.3)


def test_the_command_adds_its_columns_and_flags_what_is_extrapolated(model, tmp_path):
    model.save(path := tmp_path / "m.json")
    words = "--freq 2.5GHz --temp 25 --pin 20 --bias 28,40 --load 0.5/90 --load 25-j10,50"
    result = CliRunner().invoke(main, ["predict", str(path), *words.split()])
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    added = "gain_db bias load_mag load_deg idd_a pae_pct pdiss_w h2_dbc h3_dbc channel_temp_c"
    assert list(rows[0])[12:] == added.split()
    assert [float(row["load_mag"]) for row in rows] == pytest.approx([0.5, 0.3559, 0] * 2, abs=1e-4)
    assert float(rows[2]["idd_a"]) == pytest.approx(powered.truth(2.5e9, 25, 20.0)["idd_a"], rel=0.005)
    assert "outside the measured 22 to 34 V" in result.stderr and "no load-pull" in result.stderr


@pytest.mark.parametrize("load", ["1.2/0", "-5+3j", "short", "nan", "0.3/", "0.3"])
def test_the_command_refuses_a_load_that_is_not_one(load):
    result = CliRunner().invoke(main, ["predict", __file__, "--freq", "2GHz", "--temp", "25", "--load", load])
    assert result.exit_code == 2 and "MAG/DEG" in result.stderr


@pytest.mark.parametrize("text", ["0.3/-45", "0.3/-45deg", "0.3 \u2220 -45\u00b0", "0.3@315"])
def test_a_reflection_may_be_spelt_in_the_usual_ways(text):
    assert parse_load(text) == pytest.approx(0.3 * (1 - 1j) / np.sqrt(2))


def test_a_supply_of_no_volts_is_refused(model):
    with pytest.raises(InputError, match="above 0 V"):
        model.predict(2.5e9, 25, 10, bias=0)


def test_a_supply_far_under_the_data_is_refused_under_drive(model):
    least_v = 0.75 * model.bias_axis.range[0]
    for ask in (lambda bias: model.predict(2.5e9, 25, 10, bias=bias), lambda bias: model.figures(2.5e9, 25, bias=bias)):
        with pytest.raises(InputError, match="too far under the measured"):
            ask([least_v, 1])
    assert np.isfinite(model.tabulate(2.5e9, 25, bias=1)["gain_db"])
    assert model.tabulate(2.5e9, 25, 10, bias=least_v)["pdiss_w"] > 0
