"""The baseband module in a simulator, against `predict` and `apply`."""

from dataclasses import replace

import numpy as np
import pytest

from pabehav.dataset import Dataset, SParameters
from pabehav.exports import baseband
from pabehav.exports.rendering import Templates
from pabehav.metrics import db, from_db, peak_volts, power_dbm
from pabehav.simulators import Baseband, Playback, TwoPort, measure, play
from tests.amplifiers.waveforms import multisine
from tests.exports import samples
from tests.signals.amplifiers import biased, heated, with_supply
from tests.simulators_available import needs_vacask

pytestmark = needs_vacask


def module_text(model):
    context = {"name": "pa", "header": [], **baseband.context(model, 2e9)}
    return Templates().render("veriloga/baseband.va.j2", context)


def module(folder, text):
    (folder / "pa_baseband.va").write_text(text)
    return TwoPort.from_file(folder / "pa_baseband.va")


@pytest.fixture(scope="module")
def model():
    return heated((8.0, 12.0), (10e-6, 200e-6))


def test_with_heat_it_still_equals_predict_in_cw(model, tmp_path):
    temps_c, pins_dbm = np.array([[-120.0], [40], [100]]), [-60, 0, 10, 20, 60]
    own = measure(module(tmp_path, module_text(model)), Baseband(temps_c, 1.7e9, pins_dbm)).sweep
    wanted = model.evaluate(1.7e9, own.temp_c, own.pin_dbm)["gain"]
    np.testing.assert_allclose(from_db(own.gain_db, own.phase_deg), wanted, rtol=1e-7)


@pytest.mark.parametrize("bias", [None, 4.6, 7.0])
def test_its_bias_is_the_models(bias, tmp_path):
    analysis = Baseband(60, 1.7e9, [-60, 0, 10, 20], parameters={"bias": bias} if bias else {})
    own = measure(module(tmp_path, module_text(biased())), analysis).sweep
    wanted = biased().evaluate(1.7e9, 60, own.pin_dbm, bias=bias)["gain"]
    np.testing.assert_allclose(from_db(own.gain_db, own.phase_deg), wanted, rtol=1e-7)


@pytest.mark.parametrize("freq_hz", [1.1e9, 2.6e9])
def test_its_slope_is_that_of_apply(freq_hz, tmp_path):
    volts = peak_volts(5) * multisine()
    found = play(module(tmp_path, module_text(with_supply())), Playback(60, freq_hz, volts, 320e6))
    wanted, flat = (with_supply().apply(volts, freq_hz, 60, 5, sample_rate_hz=hz).samples for hz in (320e6, 320.0))
    assert np.linalg.norm(found - wanted) < 0.05 * np.linalg.norm(flat - wanted)


@pytest.mark.parametrize(("has_bias", "temp_c"), [(False, -40), (False, 85), (True, 25)])
def test_its_heat_is_that_of_apply(model, has_bias, temp_c, tmp_path):
    """Two pulses, so that it cools too."""
    model, bias = (biased(), {"bias": 5.4}) if has_bias else (model, {})
    volts = np.repeat([0, 1.0, 0, 0.5j, 0], [10, 300, 60, 100, 10])
    analysis = Playback(temp_c, 2e9, volts, 2e6, periodic=False, parameters=bias)
    found = play(module(tmp_path, module_text(model)), analysis)
    pin_dbm, is_on = float(power_dbm(np.sqrt(np.mean(abs(volts) ** 2)))), volts != 0
    wanted, steady = (
        own.apply(volts, 2e9, temp_c, pin_dbm, sample_rate_hz=2e6, **bias).samples[is_on]
        for own in (model, replace(model, blocks=model.blocks[:-1]))
    )
    assert abs(db(found[is_on] / wanted)).max() < 0.05 * abs(db(steady / wanted)).max()


def test_the_slope_of_a_band_far_narrower_than_its_carrier(tmp_path):
    freq_hz, delay_s = 1e9 + np.linspace(-2e5, 2e5, 41), 2e-6
    s = samples.true_s(freq_hz, 25) * np.exp(-2j * np.pi * (freq_hz - 1e9) * delay_s)[:, None, None]
    model = samples.trained(Dataset((SParameters(25.0, freq_hz, s),)))
    tone = np.exp(2j * np.pi * np.arange(16) / 16)
    found = play(module(tmp_path, module_text(model)), Playback(25, 1e9, tone, 16e4))
    np.testing.assert_allclose(found / tone, s[21, 1, 0], rtol=0.003)
    assert baseband.complex_delay_s(model, 1e9, 25) == pytest.approx(delay_s, rel=0.01)
