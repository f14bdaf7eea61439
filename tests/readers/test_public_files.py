"""Files that others wrote, against scikit-rf where it reads them right, and against their own text where not."""

import numpy as np
import pytest
from skrf.io import Touchstone

from pabehav.metrics import from_db
from pabehav.readers import read
from tests.readers.samples import sweep_rows

MISREAD_BY_SCIKIT_RF = ("Touchstone2", "Touchstone2_noise", "comma_separated", "unordered", "time-sweep")


def test_touchstone_files_agree_with_scikit_rf(shared_data):
    paths = [p for p in shared_data.rglob("*.[sS]2[pP]") if p.parent.name not in MISREAD_BY_SCIKIT_RF]
    assert len(paths) > 40
    for path in paths:
        data, theirs = read(path, require_temperature=False), Touchstone(path)
        np.testing.assert_allclose(data.sparams[0].freq_hz, theirs.f, rtol=1e-11)
        np.testing.assert_allclose(data.sparams[0].s, theirs.s, rtol=1e-10, atol=1e-15)
        if theirs.noise is not None:
            np.testing.assert_allclose(data.noise[0].rn_ohm, theirs.noise[:, 4] * 50)


def test_the_files_that_scikit_rf_misreads(shared_data):
    unordered, commas, misspelt, unequal = (
        read(shared_data / "instrument-files" / name, require_temperature=False)
        for name in ("unordered", "comma_separated", "Touchstone2", "Touchstone2_noise")
    )
    assert len(unordered.sparams[0].freq_hz) == 101
    assert unordered.sparams[0].s[1, 0, 0] == pytest.approx(0.849810063 - 0.4147357j)
    assert commas.sparams[0].s[0, 1, 0] == pytest.approx(from_db(-0.154, -15.206))
    assert misspelt.sparams[0].s[0, 1, 0] == pytest.approx(from_db(-99.77370, 151.2575))
    assert unequal.noise[0].rn_ohm.tolist() == [19, 20]
    # A 50 ohm load on its 25 ohm port reflects a third.
    s11, s21, s12, s22 = np.array([0.95, 3.57, 0.04, 0.66]) * from_db(0, [-26, 157, 76, -14])
    assert unequal.sparams[0].s[0, 0, 0] == pytest.approx(s11 + s12 * s21 / (3 - s22))


@pytest.mark.parametrize(
    ("folder", "where", "temps_c"),
    [
        ("QPA2962", None, (-40, 25, 85)),
        ("TAMP-72LN+", None, (-40, 25, 85)),
        ("ZX60-V63+", None, (-45, 25, 85)),
        ("passive_BBP-20R5+", None, (-40, 25, 85)),
        ("ERA-3SM+", "bias=35mA", (-45, 25, 85)),
    ],
)
def test_measured_sets(shared_data, folder, where, temps_c):
    assert read(shared_data / "measured" / folder, where=where).temps_c == temps_c


def test_three_currents_are_one_axis(shared_data):
    data = read(shared_data / "measured" / "ERA-3SM+")
    assert (data.bias.label(35), data.bias.is_supply, len(data.sparams)) == ("Icc 35 mA", False, 9)
    assert data.conditions["bias"].tolist() == [28, 35, 42]
    assert [column[4] for column in data.quiescent.columns.values()] == [25, 3.25, 0.035, 35]


@pytest.mark.parametrize(
    ("folder", "vdd_v", "idd_a"),
    [("QPA2962", 22, [1.68] * 3), ("TAMP-72LN+", np.nan, [0.095, 0.085, 0.078]), ("ZX60-V63+", 5, np.nan)],
)
def test_a_single_bias_is_no_axis(shared_data, folder, vdd_v, idd_a):
    data = read(shared_data / "measured" / folder)
    assert data.bias is None
    np.testing.assert_allclose(data.quiescent.vdd_v, vdd_v)
    np.testing.assert_allclose(data.quiescent.idd_a, idd_a)


def test_the_measured_sweep_at_both_supplies_and_at_one(shared_data):
    folder = shared_data / "power-sweeps" / "ZVE-3W-83+"
    whole = read(folder, temp_c=25)
    assert (whole.bias.is_supply, whole.conditions["bias"].tolist()) == (True, [12, 15])
    assert (whole.sweep.vdd_v[-1], whole.sweep.idd_a[-1]) == (15, 1.447492455)
    rows = sweep_rows(read(folder, temp_c=25, where="Channel 1 Voltages=15"))
    assert len(rows) == 205
    assert rows[-1] == pytest.approx([25, 6e9, 8.7558064, 35.72724589])


@pytest.mark.parametrize(
    ("name", "columns"),
    [("", "P_in=pin_dbm"), ("Put.csv", "indep(__d, 1)=pin_dbm"), ("TransGain.csv", ["P_in=dBm", "Trans_Gain=dB"])],
)
def test_the_data_display_exports(shared_data, name, columns):
    rows = sweep_rows(
        read(shared_data / "power-sweeps/ADS_HB_student_PA" / name, columns=columns, temp_c=25, freq_hz=1e9)
    )
    assert len(rows) == 38
    assert rows[-1] == pytest.approx([25, 1e9, 27, 40.491])
