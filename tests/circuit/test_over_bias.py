"""The small-signal and noise circuits between and beyond the measured biases."""

from dataclasses import replace

import numpy as np
import pytest

from pabehav.circuit import synthesize
from pabehav.metrics import mu, noise_figure_db
from pabehav.simulators import SmallSignal, TwoPort, measure
from tests.circuit.benches import written
from tests.exports import samples
from tests.simulators_available import each_simulator


@pytest.fixture(scope="module")
def circuit():
    return synthesize(samples.trained(replace(samples.biased_data(), sweep=None)))


@each_simulator
def test_the_parameter_gives_an_unmeasured_bias(circuit, simulator, tmp_path):
    part = TwoPort.from_file(written(circuit, simulator, tmp_path), "pa", bias=5.3)
    s = measure(part, SmallSignal(samples.FREQ_HZ, [60])).sparams[0].s
    np.testing.assert_allclose(s, samples.true_s(samples.FREQ_HZ, 60, 5.3), rtol=0.005, atol=0.003)


def test_noise_follows_the_bias(circuit):
    true = samples.true_noise(60 + 20 * 4.6)
    own = circuit.noise.parameters(true.freq_hz, 60, bias=4.6)
    assert abs(noise_figure_db(own) - noise_figure_db(true)).max() < 0.02


def test_it_is_stable_at_every_bias_and_temperature(circuit):
    random = np.random.default_rng(0)
    freq_hz = np.geomspace(1e5, 1e12, 400)[:, None]
    s = circuit.s(freq_hz, random.uniform(-100, 150, 500), bias=random.uniform(4, 6, 500))
    assert abs(s[..., (0, 1), (0, 1)]).max() < 1
    assert mu(s).min() > 1
