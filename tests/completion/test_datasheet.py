from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pabehav import metrics
from pabehav.completion import complete
from pabehav.completion.datasheet import implied_oip3_dbm
from pabehav.dataset import Dataset, Datasheet, NoiseParameters, PowerSweep, SParameters
from pabehav.errors import InputError

NAN = np.nan
FREQ_HZ = np.linspace(1e9, 3e9, 5)


def amplifier(*rows, temps_c=(-40, 85)):
    blocks = tuple(SParameters(t, FREQ_HZ, np.tile([[0.1, 0], [10 - t / 50, 0.1j]], (5, 1, 1))) for t in temps_c)
    return Dataset(blocks, datasheet=Datasheet(*np.transpose(rows)))


def curve_at(data, temp_c, freq_hz):
    return next(c for c in data.sweep.curves() if (c.temp_c[0], c.freq_hz[0]) == (temp_c, freq_hz))


def two_tone_oip3_dbm(curve, tone_dbm):
    """From the spectrum of a two-tone envelope put through the curve."""
    linear_dbm = curve.pin_dbm + metrics.small_signal_gain_db(curve)
    envelope = 2 * 10 ** (tone_dbm / 20) * np.cos(2 * np.pi * np.arange(256) / 256)
    gain = np.interp(envelope**2, [0, *10 ** (linear_dbm / 10)], [1, *10 ** ((curve.pout_dbm - linear_dbm) / 20)])
    spectrum = metrics.db(np.fft.rfft(envelope * gain) / 256)
    return metrics.oip3_dbm(spectrum[1], spectrum[3])


@given(gap_db=st.floats(0.2, 15), oip3_db=st.floats(3.01, 30))
def test_the_curve_meets_any_consistent_numbers(gap_db, oip3_db):
    curve = curve_at(complete(amplifier([NAN, NAN, 30, 30 + gap_db, 30 + oip3_db])), 85, 2e9)
    assert metrics.p1db_dbm(curve) == pytest.approx(30, abs=0.1)
    assert metrics.psat_dbm(curve) == pytest.approx(30 + gap_db, abs=1e-6)
    assert metrics.small_signal_gain_db(curve) == pytest.approx(20 * np.log10(8.3), abs=0.02)
    assert (np.diff(curve.pout_dbm) > 0).all()
    assert (np.diff(curve.gain_db) < 0).all()


@pytest.mark.parametrize(("psat_dbm", "oip3_dbm"), [(32, 40), (31.5, 42), (33, 38), (35, 41), (32, 45)])
def test_two_tones_show_the_stated_oip3(psat_dbm, oip3_dbm):
    curve = curve_at(complete(amplifier([NAN, NAN, 30, psat_dbm, oip3_dbm])), -40, 1e9)
    assert two_tone_oip3_dbm(curve, 10) == pytest.approx(oip3_dbm, abs=0.5)


@pytest.mark.parametrize(
    ("numbers", "p1db_dbm", "psat_dbm"),
    [([30, NAN, NAN], 30, 32), ([NAN, 40, NAN], 38, 40), ([NAN, NAN, 45], 35, 37), ([NAN, 40, 45], 35, 40)],
)
def test_numbers_not_given_are_assumed_and_said(numbers, p1db_dbm, psat_dbm):
    data = complete(amplifier([NAN, NAN, *numbers]))
    curve = curve_at(data, 85, 3e9)
    assert (metrics.p1db_dbm(curve), metrics.psat_dbm(curve)) == pytest.approx((p1db_dbm, psat_dbm), abs=0.01)
    assert data.sweep.from_datasheet
    assert "assumed)" in data.notes[-1]


def test_a_sparse_temperature_follows_the_shape_of_the_full_one():
    rows = [25, 1e9, 30, NAN, NAN], [25, 2e9, 32, NAN, NAN], [25, 3e9, 31, NAN, NAN], [85, 2e9, 31.5, NAN, NAN]
    data = complete(amplifier(*rows))
    for temp_c, freq_hz, p1db_dbm in [(25, 2e9, 32), (85, 2e9, 31.5), (85, 1e9, 29.5), (-40, 3e9, 31)]:
        assert metrics.p1db_dbm(curve_at(data, temp_c, freq_hz)) == pytest.approx(p1db_dbm, abs=0.01)


def test_a_table_over_temperature_works_with_s_parameters_at_one():
    data = complete(amplifier([-40, NAN, 31, NAN, NAN], [85, NAN, 29, NAN, NAN], temps_c=[25]))
    assert data.temps_c == (-40, 25, 85)
    assert metrics.p1db_dbm(curve_at(data, 85, 1e9)) == pytest.approx(29, abs=0.01)


@pytest.mark.parametrize("numbers", [[30, 29, NAN], [30, 30, NAN], [30, NAN, 28], [NAN, 40, 30], [10, 40, NAN]])
def test_contradictions_are_refused(numbers):
    with pytest.raises(InputError, match="contradict"):
        complete(amplifier([NAN, NAN, *numbers]))


def test_numbers_beside_a_measured_sweep_are_refused():
    data = replace(amplifier([NAN, NAN, 30, NAN, NAN]), sweep=PowerSweep([85, 85], [1e9, 1e9], [0, 1], [20, 21]))
    with pytest.raises(InputError, match="power sweep"):
        complete(data)


def noise_figures(*rows, temps_c=(-40, 85)):
    temp_c, freq_hz, nf_db = np.transpose(rows)
    return replace(amplifier([NAN] * 5, temps_c=temps_c), datasheet=Datasheet(temp_c, freq_hz, NAN, NAN, NAN, nf_db))


def nf_db_at(data, temp_c, freq_hz):
    (block,) = (block for block in data.noise if block.temp_c == temp_c)
    return np.interp(freq_hz, block.freq_hz, metrics.noise_figure_db(block))


@pytest.mark.parametrize("temps_c", [(-40, 85), (25,)])
def test_a_noise_figure_goes_over_frequency_and_temperature_and_leaves_the_model_linear(temps_c):
    data = complete(noise_figures([-40, 1e9, 2.2], [25, 1e9, 2.7], [85, 1e9, 3.3], [25, 2.2e9, 2.9], temps_c=temps_c))
    assert data.sweep is None
    for temp_c, freq_hz, nf_db in [(-40, 1e9, 2.2), (25, 2.2e9, 2.9), (85, 1e9, 3.3), (85, 2.2e9, 3.5), (25, 3e9, 2.9)]:
        assert nf_db_at(data, temp_c, freq_hz) == pytest.approx(nf_db)


def test_noise_is_stated_once():
    data = noise_figures([25, 1e9, 2.7])
    with pytest.raises(InputError, match="has them"):
        complete(data, noise_figure_db=3)
    measured = complete(replace(data, noise=(NoiseParameters(25, [1e9], 1.0, 0j, 10),)))
    assert nf_db_at(measured, 25, 1e9) == pytest.approx(1)
    assert any("noise figure is not used" in note for note in measured.notes)


@pytest.mark.parametrize("rows", [[[25, 1e9, -1]], [[25, 1e9, 2], [25, 1e9, 3]], [[25, 1e6, 2]], [[25, 1e9, NAN]]])
def test_a_table_of_noise_figures_that_cannot_be_right_is_refused(rows):
    with pytest.raises(InputError, match="table"):
        complete(noise_figures(*rows))


def cubic_sweep(oip3_dbm, cubic_deg=0.0):
    """The gain of y = x - c x^3 falls as 1 - P / OIP3, with P the output that small-signal gain would give."""
    pin_dbm = np.arange(oip3_dbm - 65.0, oip3_dbm - 27, 0.5)
    gain = 10 * (1 - metrics.from_db(2 * (pin_dbm + 20 - oip3_dbm), cubic_deg))
    return PowerSweep(85, 1e9, pin_dbm, pin_dbm + metrics.db(gain), np.angle(gain, deg=True) + 179.9)


@given(oip3_dbm=st.floats(10, 60), cubic_deg=st.floats(-70, 70))
def test_the_oip3_that_a_cubic_implies(oip3_dbm, cubic_deg):
    assert implied_oip3_dbm(cubic_sweep(oip3_dbm, cubic_deg)) == pytest.approx(oip3_dbm, abs=0.1)


@pytest.mark.parametrize("p1db_dbm", [NAN, 20])
def test_an_oip3_beside_a_sweep_is_kept_and_compared(p1db_dbm):
    given = replace(amplifier([NAN, NAN, p1db_dbm, NAN, 43]), sweep=cubic_sweep(40))
    data = complete(given)
    assert data.sweep is given.sweep
    assert data.datasheet.oip3_dbm == [43]
    assert "implies 40.0 dBm (-3.0 dB)" in data.notes[-1]
    assert ("P1dB and Psat are not used" in data.notes[0]) == (p1db_dbm == 20)
