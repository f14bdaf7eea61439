from dataclasses import replace

import numpy as np
import pytest

from pabehav import metrics
from pabehav.completion import complete
from pabehav.completion.minimum_phase import minimum_phase_rad
from pabehav.dataset import Dataset, PowerSweep
from pabehav.errors import InputError
from pabehav.readers import read


@pytest.fixture(scope="module")
def train(reference_pa):
    return read(reference_pa / "train")


def at(block, freq_hz):
    return block.s[np.isin(block.freq_hz, freq_hz)]


def test_minimum_phase_is_that_of_a_known_band_pass():
    freq_hz = np.geomspace(1e8, 4e10, 600)
    response = 1 / (1 + 3j * (freq_hz / 2e9 - 2e9 / freq_hz))
    (phase_rad,) = minimum_phase_rad([(freq_hz, metrics.db(response))])
    middle = (freq_hz > 1e9) & (freq_hz < 4e9)
    assert np.degrees(abs(phase_rad - np.angle(response))[middle]).max() < 0.5


def test_a_sweep_alone_gives_the_s_parameters_that_were_simulated_with_it(train):
    data = complete(Dataset(sweep=train.sweep))
    for made, true in zip(data.sparams, train.sparams, strict=True):
        assert made.s[:, 1, 0] == pytest.approx(at(true, made.freq_hz)[:, 1, 0], rel=3e-3)
        assert made.s[:, 0, 0] == pytest.approx(at(true, made.freq_hz)[:, 0, 0], abs=3e-3)
        assert not made.s[:, :, 1].any()
    assert sum("taken as zero" in note for note in data.notes) == 2


def test_phase_relative_to_low_power_is_not_taken_for_absolute():
    sweep = PowerSweep([25] * 4, [1e9, 1e9, 2e9, 2e9], [0, 10, 0, 10], [20, 29, 14, 23], phase_deg=[0, 5, 0, 5])
    data = complete(Dataset(sweep=sweep))
    assert "minimum phase" in " ".join(data.notes)
    assert (np.angle(data.sparams[0].s[:, 1, 0], deg=True) < -20).all()  # a falling gain lags


def test_one_frequency_and_one_temperature_are_said():
    data = complete(Dataset(sweep=PowerSweep([25] * 3, [1e9] * 3, [0, 10, 20], [20, 30, 35])))
    assert data.sparams[0].s[0, 1, 0] == pytest.approx(10)
    assert "one frequency" in data.notes[-1]
    assert "25 C" in data.notes[-2]


def test_a_table_at_one_drive_says_that_it_holds_only_there(train):
    data = complete(Dataset(sweep=train.sweep.take(train.sweep.pin_dbm == 29)))
    assert "right only at that drive" in " ".join(data.notes)


def test_the_sweep_carries_the_gain_to_temperatures_without_s_parameters(train):
    data = complete(replace(train, sparams=train.sparams[2:3]))
    for made, true in zip(data.sparams, train.sparams, strict=True):
        assert made.s[:, 1, 0] == pytest.approx(true.s[:, 1, 0], rel=2e-3)


def test_a_temperature_without_phase_takes_that_of_its_neighbours(train):
    cold, middle, hot = train.sparams[1:4]
    data = complete(Dataset((cold, replace(middle, s=abs(middle.s), has_phase=False), hot)))
    assert data.sparams[1].s[:, 1, 0] == pytest.approx(middle.s[:, 1, 0], rel=0.01)


def test_a_stated_noise_figure_holds_from_50_ohm_and_rises_elsewhere(train):
    noise = complete(train, noise_figure_db=4).noise
    assert len(noise) == 5
    assert metrics.noise_figure_db(noise[0]) == pytest.approx(4)
    assert (metrics.noise_figure_db(noise[0], 0.5) > 4.5).all()
    with pytest.raises(InputError, match="has them"):
        complete(replace(train, noise=noise), noise_figure_db=4)
