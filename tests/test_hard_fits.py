"""Made-up parts in `faults/`, each of a kind that is hard to fit, with their right values."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import pabehav
from pabehav import health
from pabehav.circuit import synthesize
from pabehav.cli import main
from pabehav.dataset import Dataset, PowerSweep, SParameters
from pabehav.metrics import from_db, oip3_dbm, p1db_dbm
from pabehav.report import summary
from pabehav.simulators import TwoPort, TwoTones, measure, programs
from tests.circuit.test_bad_places import FREQ_HZ, gain_block
from tests.simulators_available import needs_ngspice, needs_vacask
from tests.surrogates.analytic import Analytic, gain_errors

FAULTS = Path(__file__).parent / "faults"


@pytest.fixture
def no_simulators(monkeypatch):
    monkeypatch.setattr(programs, "locate", lambda simulator: None)


def fitted(name, **options):
    return pabehav.fit(FAULTS / name, model="elm", **options)


def model_p1db_dbm(model, freq_hz, temp_c):
    columns = model.predict(freq_hz, temp_c, np.arange(-40, 40, 0.1))
    return p1db_dbm(PowerSweep(*(columns[name] for name in ("temp_c", "freq_hz", "pin_dbm", "pout_dbm"))))


def one_temperature(s, freq_hz=FREQ_HZ):
    return Dataset((SParameters(25, freq_hz, s),))


def test_a_bare_transistor():
    model = fitted("bare-fet")
    block = model.data.sparams[0].take(model.data.sparams[0].freq_hz <= model.band_hz[1])
    error_db, error_deg = gain_errors(synthesize(model).s(block.freq_hz, 25), block.s)
    assert error_db < 0.25 and error_deg < 2


def test_echoes_are_followed():
    model = fitted("echoes")
    block = model.data.sparams[0]
    assert abs(model.s(block.freq_hz, 25) - block.s)[:, 1, 1].max() < 0.05


def test_ripple_is_followed_and_its_coarse_grid_is_named():
    model = fitted("ripple")
    assert all(gain_errors(model.s(b.freq_hz, b.temp_c), b.s)[0] < 0.25 for b in model.data.sparams)
    assert [finding.topic for finding in health.export_findings(model.data, model.bands_hz)] == ["coarse grid"]


def test_both_bands_are_fitted_and_judged(tmp_path, no_simulators):
    result = pabehav.export(FAULTS / "dual-band", tmp_path, model="elm", formats="veriloga")
    model, top_dbm = result.model, result.model.pin_range_dbm[1]
    (low_hz, _), (_, high_hz) = model.bands_hz
    assert model.band_hz == (low_hz, high_hz) and low_hz < 0.88e9 and high_hz > 2.45e9
    assert model.predict(2.45e9, 25, top_dbm)["pout_dbm"] == pytest.approx(29.95, abs=0.05)
    assert result.ok and result.rows[0].check("data", "pout_db").points == len(model.data.sweep.pin_dbm)
    assert pabehav.load(tmp_path / "pa.model.json").bands_hz == model.bands_hz


def test_a_swept_frequency_is_in_band_unless_a_band_is_given(tmp_path):
    amplifier = Analytic(quality=20)
    data = amplifier.data(np.linspace(1e9, 3e9, 101), [25], [2e9, 2.9e9], np.arange(-15.0, 26))
    assert pabehav.fit(replace(data, sweep=None), model="elm").band_hz[1] < 2.9e9
    assert pabehav.fit(data, model="elm").band_hz[1] == 2.9e9
    result = pabehav.export(data, tmp_path, model="elm", band_hz=(1.9e9, 2.1e9), formats="touchstone")
    assert result.model.bands_hz == ((1.9e9, 2.1e9),)
    remarks = " ".join(summary.remarks(result))
    assert "41 points of the power sweep lie outside the band" in remarks
    assert "Touchstone" in remarks.partition("Outside the band")[2]


def test_class_c():
    model = fitted("class-c")
    sweep = model.data.sweep
    gain = synthesize(model).gain(sweep.freq_hz, sweep.temp_c, sweep.pin_dbm)
    assert abs(20 * np.log10(abs(gain)) - sweep.gain_db).max() < 0.5


@needs_ngspice
@needs_vacask
def test_audio_frequencies(tmp_path):
    assert pabehav.export(FAULTS / "audio", tmp_path, model="elm", strict=True).ok


@needs_vacask
def test_a_calibration_offset_leaves_p1db_and_oip3_the_sweeps_own(tmp_path):
    result = pabehav.export(FAULTS / "sweep-gap", tmp_path, model="elm", formats="veriloga")
    assert model_p1db_dbm(result.model, 2.5e9, 25) == pytest.approx(33.1, abs=0.05)
    tones = measure(TwoPort.from_file(tmp_path / "veriloga" / "pa.va"), TwoTones(25, 2.5e9, 0.0)).two_tone
    assert oip3_dbm(tones.pout_dbm, tones.im3_dbm) == pytest.approx(43.0, abs=0.5)
    spec = {"conditions": {"temp_c": 25, "freq": "2.5 GHz"}, "limits": {"oip3_dbm": {"min": 45, "pin_dbm": 0}}}
    assert pabehav.verify(tmp_path, spec).outcomes[0].verdict == "fail"


def test_one_bad_reading_is_named_and_left_out():
    model = fitted("one-bad-reading")
    assert model_p1db_dbm(model, 2e9, 25) == pytest.approx(17.0, abs=0.05)
    assert any("4.49 dBm out for -12 dBm in" in note for note in model.notes)


@pytest.mark.parametrize("row", [0, 1, 7, 25, 31, 39, 40])
@pytest.mark.parametrize("error_db", [-2.0, 0.8])
def test_a_bad_reading_is_found_anywhere_on_a_curve(row, error_db):
    sweep = Analytic().sweep([2e9], [25], np.arange(-15.0, 26))
    errors_db = np.random.default_rng(row).normal(0, 0.01, 41) + error_db * (np.arange(41) == row)
    kept = health.mask_faults(Dataset(sweep=replace(sweep, pout_dbm=sweep.pout_dbm + errors_db))).sweep
    assert np.setdiff1d(sweep.pin_dbm, kept.pin_dbm).tolist() == [sweep.pin_dbm[row]]


@pytest.mark.parametrize("scatter_db", [0, 3])
@pytest.mark.parametrize("seed", range(4))
def test_readings_near_the_meters_floor_are_left_out(seed, scatter_db):
    true = Analytic().sweep([2e9], [25], np.arange(-60.0, 26))
    floor_dbm = -34 + np.random.default_rng(seed).normal(0, scatter_db, len(true.pin_dbm))
    read_dbm = 10 * np.log10(10 ** (true.pout_dbm / 10) + 10 ** (floor_dbm / 10))
    model = pabehav.fit(Dataset(sweep=replace(true, pout_dbm=read_dbm)), model="elm")
    assert "meter's floor" in model.notes[0]
    assert model_p1db_dbm(model, 2e9, 25) == pytest.approx(p1db_dbm(true), abs=0.1)


@pytest.mark.parametrize("step_db", [0.25, 1, 3])
@pytest.mark.parametrize("amplifier", [Analytic(), Analytic(sharpness=20), Analytic(expansion_db=3)])
@pytest.mark.parametrize("noise_db", [0, 0.05])
def test_good_readings_stay(amplifier, step_db, noise_db):
    sweep = amplifier.sweep([1e9, 2e9, 3e9], [-40, 25, 85], np.arange(-20, 26, step_db))
    noisy = replace(sweep, pout_dbm=sweep.pout_dbm + np.random.default_rng(0).normal(0, noise_db, len(sweep.pin_dbm)))
    assert health.mask_faults(Dataset(sweep=noisy)).notes == ()


@needs_ngspice
def test_the_delay_is_stated_and_the_tables_have_none(tmp_path):
    s = gain_block(FREQ_HZ, feedback=0.001)
    s[:, 1, 0] *= np.exp(2j * np.pi * FREQ_HZ * 0.2e-9)
    pabehav.fit(one_temperature(s), model="elm").save(tmp_path / "m.json")
    command = ["export", str(tmp_path / "m.json"), "--format", "spice", "--format", "touchstone", "-o"]
    screen = CliRunner().invoke(main, [*command, str(tmp_path / "out")])
    delay_s = json.loads((tmp_path / "out" / "manifest.json").read_text())["transmission_delay_s"][0]
    for text in (screen.output, (tmp_path / "out" / "spice" / "pa.ngspice.lib").read_text().replace("*", "")):
        assert f"{delay_s * 1e12:.4g} ps to S21" in " ".join(text.split())
    rows = {row.export: row for row in pabehav.validate(tmp_path / "out").rows}
    assert (screen.exit_code, rows["Touchstone"].verdict, rows["ngspice"].verdict) == (0, "pass", "limited")
    assert rows["ngspice"].check("data", "s21_deg").error < 4

    assert (
        CliRunner().invoke(main, [*command, str(tmp_path / "moved"), "--port-delay", "auto", "--strict"]).exit_code == 0
    )


def test_noise_at_one_end_excuses_nothing_at_the_other(tmp_path):
    s, rows = gain_block(FREQ_HZ), np.arange(len(FREQ_HZ))
    s[:, 1, 0] *= from_db((rows >= 80) * np.random.default_rng(0).normal(0, 0.5, len(rows)))
    pabehav.export(one_temperature(gain_block(FREQ_HZ)), tmp_path, model="elm", formats="touchstone")
    assert pabehav.validate(tmp_path, one_temperature(s)).rows[0].verdict == "limited"
    s[:, 1, 0] *= from_db(0.4 * np.exp(-(((rows - 55) / 8) ** 2)))
    check = pabehav.validate(tmp_path, one_temperature(s)).rows[0].check("data", "s21_db")
    assert (check.verdict, check.freq_hz) == ("fail", FREQ_HZ[55])


def test_a_circuit_that_is_known_to_be_wrong_fails_without_a_simulator(tmp_path, no_simulators):
    freq_hz = np.linspace(0.1e9, 6e9, 801)
    s = gain_block(freq_hz, feedback=0)
    s[:, 1, 0] *= np.exp(-2j * np.pi * freq_hz * 25e-9)  # 150 turns, which is more than any circuit of ours follows
    result = pabehav.export(one_temperature(s, freq_hz), tmp_path, model="elm", formats="spice")
    assert [row.verdict for row in result.rows[:3]] == ["pass", "fail", "fail"]
    assert not pabehav.validate(tmp_path).ok


def test_phase_that_gives_way_to_gain_is_limited_and_no_failure(shared_data, tmp_path, no_simulators):
    source = shared_data / "fleet" / "HMC311LP3_deembedded.s2p"
    result = pabehav.export(f"{source}@25", tmp_path, formats="spice")
    assert result.ok
    assert 20e-12 < json.loads((tmp_path / "manifest.json").read_text())["transmission_delay_s"][0] < 200e-12
    assert "not causal" in result.rows[1].check("data", "s21_deg").cause
