import numpy as np
import pytest

from pabehav.scatter import scatter

UNEVEN_HZ = np.concatenate([np.geomspace(1e7, 1e9, 200), np.linspace(1.01e9, 6e9, 400)])


def notched_line(freq_hz):
    return np.exp(-2j * np.pi * freq_hz * 2e-9) * (1 - 1 / (1 + 200j * (freq_hz / 3e9 - 1)))


def test_recovers_known_noise_on_an_uneven_grid():
    noise = np.random.default_rng(0).normal(0, 0.01, (2, len(UNEVEN_HZ)))
    clean = notched_line(UNEVEN_HZ)
    assert np.median(scatter(UNEVEN_HZ, clean.real + noise[0])) == pytest.approx(0.01, rel=0.15)
    assert np.median(scatter(UNEVEN_HZ, clean + noise[0] + 1j * noise[1])) == pytest.approx(0.01414, rel=0.15)


def test_follows_noise_that_changes_along_the_trace():
    found = scatter(UNEVEN_HZ, np.random.default_rng(1).normal(0, np.where(UNEVEN_HZ < 1e9, 0.1, 0.001)))
    assert found[:150].min() > 0.03
    assert found[250:].max() < 0.003


def test_a_notch_or_a_long_delay_is_not_noise():
    assert scatter(UNEVEN_HZ, notched_line(UNEVEN_HZ)).max() < 1e-3
    coarse_hz = np.linspace(1e9, 5e9, 21)
    assert scatter(coarse_hz, np.exp(-2j * np.pi * coarse_hz * 2e-9)).max() < 1e-9


def test_short_and_masked_traces_give_zero():
    assert not scatter(np.arange(5.0), np.array([0, 1, 0, 1, 0.0])).any()
    assert not scatter(np.arange(50.0), np.full(50, np.nan)).any()
