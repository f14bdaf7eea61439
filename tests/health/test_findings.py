from dataclasses import replace

import numpy as np
import pytest

from pabehav import health
from pabehav.bands import pass_bands_hz
from pabehav.dataset import Dataset, NoiseParameters
from pabehav.metrics import from_db
from pabehav.readers import read
from pabehav.scatter import relative_scatter


@pytest.fixture(scope="module")
def train(reference_pa):
    return read(reference_pa / "train")


def altered(data, index, factor):
    blocks = list(data.sparams)
    blocks[index] = replace(blocks[index], s=blocks[index].s * factor)
    return replace(data, sparams=tuple(blocks), sweep=None)


def warnings_of(data):
    return " ".join(map(str, health.export_findings(data, pass_bands_hz(data))))


def test_clean_data_has_nothing_that_affects_an_export(train):
    assert not [finding for finding in health.assess(train) if finding.affects_export]
    assert health.mask_faults(train).notes == ()


def test_the_noise_that_was_added_is_found(train, reference_pa):
    noisy, clean = read(reference_pa / "noisy").sparams[0], train.sparams[0]
    added = np.sqrt(np.mean(abs(noisy.s[:, 1, 0] / clean.s[:, 1, 0] - 1) ** 2))
    assert np.median(relative_scatter(noisy.freq_hz, noisy.s[:, 1, 0])) == pytest.approx(added, rel=0.2)


@pytest.mark.parametrize("index", range(5))
@pytest.mark.parametrize("factor", [from_db(2.5), from_db(0, 30)])
def test_an_outlying_file_is_named(train, index, factor):
    name = next(s.name for s in train.sources if s.temps_c == (train.temps_c[index],))
    assert f"S21 in {name}" in warnings_of(altered(train, index, factor))


def test_drift_along_a_curve_is_no_outlier(train):
    blocks = [replace(b, s=b.s * from_db(-7 * ((b.temp_c + 40) / 160) ** 2)) for b in train.sparams]
    assert "trend" not in warnings_of(Dataset(tuple(blocks)))


def test_a_copied_file_and_swapped_ports_are_found(train):
    first = train.sparams[0]
    assert "same numbers" in warnings_of(Dataset((first, replace(first, temp_c=25))))
    assert "Port 1 must be the input" in warnings_of(Dataset((replace(first, s=first.s[:, ::-1, ::-1]),)))


def test_instability_outside_the_band_is_found(train):
    factor = np.ones((241, 2, 2))
    factor[-1] = [[8, 1], [0.01, 1]]
    assert "Not unconditionally stable at points within 5 GHz" in warnings_of(altered(train, 0, factor))


def test_a_sweep_behind_a_cable_disagrees_with_the_s_parameters(train):
    data = replace(train, sweep=replace(train.sweep, pout_dbm=train.sweep.pout_dbm - 0.7))
    assert any("-0.70 dB on average" in finding.cause for finding in health.assess(data))


def test_a_sweep_that_misses_either_end_is_found(train):
    assert "start already compressed" in warnings_of(Dataset(sweep=train.sweep.take(train.sweep.pin_dbm > 18)))
    assert "never compress" in warnings_of(Dataset(sweep=train.sweep.take(train.sweep.pin_dbm < 8)))


def test_an_amplifiers_copied_reverse_path_is_masked(train):
    first = train.sparams[0]
    s = first.s.copy()
    s[:, 0, 1], s[:, 1, 1] = s[:, 1, 0], s[:, 0, 0]
    masked = health.mask_faults(Dataset((replace(first, s=s),))).sparams[0].s
    assert np.isnan(masked[:, :, 1]).all()
    assert (masked[:, :, 0] == s[:, :, 0]).all()


def test_a_zero_column_is_masked_only_where_another_temperature_has_it(train):
    one_way = np.array([[1, 0], [1, 1]])
    assert np.isnan(health.mask_faults(altered(train, 0, one_way)).sparams[0].s[:, 0, 1]).all()
    ideal = Dataset(tuple(replace(block, s=block.s * one_way) for block in train.sparams))
    assert not health.mask_faults(ideal).sparams[0].s[:, 0, 1].any()


def test_angles_of_zero_mean_magnitudes_only(train):
    first = train.sparams[0]
    assert not health.mask_faults(Dataset((replace(first, s=abs(first.s) + 0j),))).sparams[0].has_phase


def test_impossible_noise_rows_are_left_out(train):
    noise = NoiseParameters(25, [1e9, 2e9, 3e9], [1, -1, 1], [0.1j, 0.1, 1.2], [10, 10, 10])
    assert health.mask_faults(replace(train, noise=(noise,))).noise[0].freq_hz.tolist() == [1e9]


def test_the_makers_faulty_column_is_masked(shared_data):
    data = health.mask_faults(read(shared_data / "measured" / "TAMP-72LN+"))
    assert [int(np.isnan(block.s).sum()) for block in data.sparams] == [0, 0, 1601]
    assert np.isnan(data.sparams[2].s[:, 0, 1]).all()


@pytest.mark.parametrize(
    ("folder", "cause"),
    [("NanoVNA", "S12 is a copy of S21"), ("yadg_VNA", "S22 is zero"), ("Agilent_ENA", "S12 is zero or filler")],
)
def test_instruments_missing_reverse_paths(shared_data, folder, cause):
    assert cause in warnings_of(read(shared_data / "instrument-files" / folder, require_temperature=False))
