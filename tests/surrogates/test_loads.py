from dataclasses import replace

import numpy as np
import pytest
import skrf
from hypothesis import given
from hypothesis import strategies as st

import pabehav
from pabehav.comparison.contest import INTO_LOADS, compare
from pabehav.dataset import LoadPull, PowerSweep
from pabehav.load_plane import Region
from pabehav.metrics import from_db
from tests.surrogates import powered

PLACES = [(-40, 28), (85, 28), (25, 28)]
DATA = powered.data(PLACES, PLACES, loads=powered.RINGS)
PULL = DATA.load_pull
FREQ_HZ, PINS_DBM = np.array([2.1e9, 2.6e9])[:, None, None], np.arange(-7.0, 24, 2)[:, None]
UNSEEN = 0.45 * np.exp(1j * np.arange(9))


def fit(data=DATA, **parts):
    return pabehav.fit(replace(data, **parts), model="elm")


def errors(model, temp_c=25, pins_dbm=PINS_DBM, loads=UNSEEN):
    return powered.worst_errors(model, FREQ_HZ, temp_c, pins_dbm, 28.0, loads)


@pytest.fixture(scope="module")
def model():
    return fit()


def test_everything_follows_the_load(model):
    found = errors(model)
    assert found["pout_dbm"] < model.expected_error.load_pout_db < 0.15
    assert max(found[name] for name in ("gain", "gamma_in", "idd_a", "h2", "h3")) < 0.006
    assert errors(fit(load_pull=None))["pout_dbm"] > 1


def test_a_load_pull_at_one_temperature_serves_the_others(model):
    assert errors(model, temp_c=80)["pout_dbm"] < 0.06
    assert any("pulled only at 25 C" in note for note in model.notes)
    with pytest.warns(Warning, match="not pulled at that temperature"):
        model.predict(2.5e9, 80, 10, load=0.1)


@pytest.mark.parametrize("pin_dbm", [None, -80])
def test_small_signal_is_the_two_ports_with_its_planes_moved(model, pin_dbm):
    moved = model.with_port_delay((20e-12, 70e-12))
    network = moved.network(25, [2.5e9])
    load = skrf.Network(frequency=network.frequency, s=[0.9j])
    found = moved.evaluate(2.5e9, 25, pin_dbm, load=0.9j)
    assert found["gamma_in"] == pytest.approx((network**load).s.item(), abs=1e-7)
    assert found["gain"] == pytest.approx(network.s[0, 1, 0] / (1 - 0.9j * network.s[0, 1, 1]), rel=1e-7)


def test_moved_planes_agree_with_the_data_moved_alike(model):
    delays_s = (20e-12, 70e-12)
    moved, pull = model.with_port_delay(delays_s), DATA.delayed(delays_s).load_pull
    found = moved.evaluate(pull.freq_hz, 25, pull.pin_dbm, load=pull.load)
    assert found["pout_dbm"] == pytest.approx(pull.pout_dbm, abs=0.05)
    assert found["h3"] == pytest.approx(from_db(pull.h3_dbc, pull.h3_deg), abs=0.003)


def test_a_vanishing_load_is_50_ohm(model):
    assert model.evaluate(2.3e9, 50, 20, load=1e-9)["gain"] == pytest.approx(model.s(2.3e9, 50, 20)[1, 0], rel=1e-6)


@given(st.floats(0.6, 0.999), st.floats(-np.pi, np.pi), st.floats(-20, 50))
def test_beyond_the_pulled_loads_it_stays_near_the_truth(model, size, angle, pin_dbm):
    assert errors(model, pins_dbm=pin_dbm, loads=size * np.exp(1j * angle))["pout_dbm"] < 1.5


def test_the_pulled_region(model):
    assert model.is_pulled([0, 0.55j, -0.6, 0.7]).tolist() == [True, True, True, False]
    assert model.is_pulled(0.3, [2.1e9, 3.5e9]).tolist() == [True, False]
    line = Region.around([-0.2, 0.2])
    assert line.nearest([0.1 + 0.3j, 0.5, 0]) == pytest.approx([0.1, 0.2, 0], abs=1e-6)


@pytest.mark.parametrize("dropped", [(), ("phase_deg", "s11_deg", "h2_deg", "h3_deg")], ids=["phase", "no phase"])
def test_scattered_loads_far_from_50_ohm_need_nothing_else(dropped):
    rng = np.random.default_rng(0)
    loads = -0.65 + 0.25 * np.sqrt(rng.random(30)) * np.exp(7j * rng.random(30))
    data = powered.data([], loads=loads)
    model = fit(data, load_pull=data.load_pull.with_columns(**dict.fromkeys(dropped)))
    found = errors(model, loads=-0.65 + 0.1 * np.exp(1j * np.arange(6)))
    assert found["pout_dbm"] < 0.05 and found["idd_a"] < 0.01
    assert model.s(2.5e9, 25)[1, 1] == pytest.approx(powered.s(2.5e9, 25)[1, 1], abs=0.01)
    assert model.has_phase != bool(dropped) and not model.is_pulled(0)


@pytest.mark.parametrize("loads", [powered.RINGS, [0.3j, -0.3j], [0.3j]], ids=len)
def test_one_drive_and_few_loads_come_back_as_measured(loads):
    model = fit(powered.data([], loads=loads, pins_dbm=[20.0]))
    assert errors(model, pins_dbm=20.0, loads=np.array(loads))["pout_dbm"] < 0.05


def test_loads_may_drift_with_the_drive():
    loads = PULL.load * (1 + 0.1 * np.tanh(10 ** (PULL.pin_dbm / 10 - 1.8)))
    pout_dbm = powered.truth(PULL.freq_hz, 25, PULL.pin_dbm, 28, loads)["pout_dbm"]
    pull = LoadPull(25, PULL.freq_hz, PULL.pin_dbm, pout_dbm, abs(loads), np.angle(loads, deg=True))
    assert errors(fit(load_pull=pull))["pout_dbm"] < 0.05


def test_noise_is_averaged_and_a_calibration_offset_taken_out():
    noise_db = 0.05 * np.random.default_rng(1).normal(size=len(PULL.pin_dbm))
    model = fit(load_pull=PULL.with_columns(pin_dbm=PULL.pin_dbm - 0.5, pout_dbm=PULL.pout_dbm + noise_db))
    assert errors(model)["pout_dbm"] < 0.12 and any("offset in its Pin" in note for note in model.notes)


def test_a_plain_sweep_takes_current_and_phase_from_the_load_pull():
    found = errors(fit(sweep=PowerSweep(*(DATA.sweep.columns[name] for name in PowerSweep.REQUIRED))))
    assert max(found["gain"], found["idd_a"], found["gamma_in"]) < 0.01


def test_every_kind_is_closer_than_the_table_at_loads_left_out():
    pull = powered.sweep([(25, 28)], [2.5e9], loads=powered.RINGS).with_columns(bias=None, h2_dbc=None, h3_dbc=None)
    scores = compare(pabehav.Dataset(load_pull=pull)).scores
    *networks, table = (score.rms_db for score in scores if score.quantity == INTO_LOADS)
    assert len(networks) == 5 and max(networks) < table / 2
