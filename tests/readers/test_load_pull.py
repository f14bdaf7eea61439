"""Load-pull in each format, against cases worked by hand."""

import numpy as np
import pytest

from pabehav import InputError, read
from pabehav.health import assess

MAURY = """! Power sweep plan data file
Number of Frequencies = 1
VAR=<F1 Load Gamma>, Units=<>
! Freq  Points per VAR
2.0000 1 3

Freq = 2.0000 GHz
num_src_harmonics = 1, num_ld_harmonics = 1
valid gamma_src1 gamma_ld1 Freq Pin_avail_dBm Pout_dBm Gt_dB Vout_v Iout_mA Eff_%
1 0.0 0.0 0.0 0.2 2.0000 20.0 26.812 6.812 28.0 200.0 6.786
1 0.0 0.0 0.0 0.2 2.0000 26.0 32.812 6.812 28.0 500.0 10.81
0
"""
CST = """#VERSION: 3.5
#TC: 25.0
#FUNDAMENTAL FREQUENCY: 2.000000 GHz
#HARMONICS: 1
#Z0SOURCE: +5.00000E+01
#Z0LOAD: +5.00000E+01
#GAMMALOAD: +2.00000E-01 +9.00000E+01
#Frequency(Hz) V1(V) I1(A) V2(V) I2(A) Re[a1] Im[a1] Re[b1] Im[b1] Re[a2] Im[a2] Re[b2] Im[b2]
#BEGIN
2e9 -2.7 0 28 0.20 0 0.1 0 0.01 -0.2 0 0 1.0
4e9 0 0 0 0 0 0 0 0 0 0 0.1 0
2e9 -2.7 0 28 0.50 0.4 0 0.04 0 0 0.7 3.5 0
4e9 0 0 0 0 0 0 0 0 0 0 -0.35 0
#END
"""
FOCUS = """! Power Sweep Load Pull Measurement Data
! Frequency = 2 GHz
! Char.Impedances = Source: 50 + 0j Ohm   Load: 50 + 0j Ohm
! Source Impedance = 50.00 + 0.00j Ohm
! Gamma/Phi
Point Gamma Phase[deg] PinWaves[dBm] PoutWaves[dBm] V2[V] I2[mA] A1reF0 A1imF0 B1reF0 B1imF0 A2reF0 A2imF0 B2reF0 B2imF0
!-----
# 001  0.200  90.0
  10.00  29.82  28.0  200.0  0.1  0    0.01  0     0     0.2  1.0  0
  19.54  38.45  28.0  500.0  0    0.3  0     0.03  -0.54 0    0    2.7
  N/A  N/A  28.0  500.0  0    0.3  0     0.03  -0.54 0    0    2.7
"""
AWR = """BEGIN HEADER
% index(0) NHARM(0) Z0(3) F1(1)
1 2 50 0 2e9
END
VAR<> iPower(0)
VAR<> iGammaL1(0)
BEGIN<> ABWAVES
% harm(1) a1(3) b1(3) a2(3) b2(3) V1(1) I1(1) V2(1) I2(1)
V V V V V V V V V
V V V V V M M M M
END<>
1
1
1 0.1 0 0.01 0 0 0.2 1 0 -2.7 0 28 0.2
2 0 0 0 0 0 0 0 0.1
2
1
1 0.4 0 0.04 0 0 0.7 3.5 0 -2.7 0 28 0.5
2 0 0 0 0 0 0 0 0.35
"""
PEAK = {"pin_dbm": 6.99, "pout_dbm": 26.81, "phase_deg": 0, "s11_db": -20, "h2_dbc": -20}


def pulled(write, titles, *rows, above=""):
    return read(write("pa.csv", "\n".join([above + titles, *rows])), temp_c=25, freq_hz=2e9)


@pytest.mark.parametrize(
    ("name", "text", "first"),
    [
        ("a.spl", MAURY, {"pin_dbm": 20, "pout_dbm": 26.81}),
        ("a.cst", CST, PEAK),
        ("a.mdf", AWR, PEAK | {"h2_deg": 90}),
        ("a.lpcwave", FOCUS, {"pin_dbm": 10, "pout_dbm": 29.82, "phase_deg": 0, "s11_db": -20}),
        ("a.txt", FOCUS, {"pin_dbm": 10}),
    ],
    ids=["Maury", "cst", "AWR", "Focus", "by content"],
)
def test_a_bench_file(write, name, text, first):
    (curve,) = read((write(name, text.replace("\n", "\r")).parent, 25)).load_pull.curves()
    np.testing.assert_allclose([curve.load, curve.idd_a, curve.vdd_v], [[0.2j] * 2, [0.2, 0.5], [28] * 2], atol=1e-6)
    assert {name: curve.columns[name][0] for name in first} == pytest.approx(first, abs=0.01)
    assert curve.freq_hz[0] == 2e9


def test_a_harmonic_is_turned_with_the_incident_wave(write):
    assert abs(read(write("a.cst", CST)).load_pull.h2_deg) == pytest.approx([180, 180])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "a.lpcwave",
            FOCUS.replace("38.45", "36.45").replace("  N/A  N/A", "19.54 38.45"),
            "line 10: the output power",
        ),
        ("a.spl", MAURY.replace(" 10.81", ""), "line 11: this row has 11 numbers"),
        ("a.cst", CST.replace("#END", ""), "no #END"),
        ("a.mdf", AWR.replace("1 0.1 0 0.01", "1 0.1 0.01"), "line 14: this row"),
    ],
    ids=["Focus", "Maury", "cst", "AWR"],
)
def test_a_bad_bench_file_is_refused_with_its_line(write, name, text, message):
    with pytest.raises(InputError, match=message):
        read((write(name, text), 25))


def test_focus_loads_are_against_its_own_reference(write):
    text = FOCUS.partition("Point")[0].replace("Load: 50", "Load: 10") + "Point Gamma Phase[deg] Pin[dBm] Pout[dBm]\n"
    assert read((write("a.lpd", text + "1 0.5 0 10 30\n"), 25)).load_pull.load == pytest.approx([-0.25])  # 30 ohm


def test_waves_against_another_reference_keep_their_power(write):
    pull = read(write("a.cst", CST.replace("Z0LOAD: +5.00000E+01", "Z0LOAD: 5"))).load_pull
    ohm = 50 * (1 + pull.load[0]) / (1 - pull.load[0])
    assert (ohm, pull.pout_dbm[0]) == pytest.approx((5 * (1 + 0.2j) / (1 - 0.2j), 26.812), abs=1e-3)


# 50 + j50 ohm reflects 0.2 + j0.4.
@pytest.mark.parametrize(
    ("titles", "cells", "above"),
    [
        ("load_mag,load_deg", "0.447214,63.435", ""),
        ("|GammaL|,Phase (deg)", "0.447214,63.435", ""),
        ("Gamma Load Mag,Gamma Load Angle", "0.447214,63.435", ""),
        ("|\u0393L|,\u2220\u0393L (\u00b0)", "0.447214,63.435", ""),
        ("Re(GammaL),Im(GammaL)", "0.2,0.4", ""),
        ("gamma_re,gamma_im", "0.2,0.4", ""),
        ("GammaL", "0.2+0.4j", ""),
        ("GammaL", "0.447214 / 63.435", ""),
        ("Load VSWR,Load Phase (deg)", "2.618034,63.435", ""),
        ("RL (ohm),XL (ohm)", "50,50", ""),
        ("Re(ZL) [\u03a9],Im(ZL) [\u03a9]", "50,50", ""),
        ("load_r_ohm,load_x_ohm", "50,50", ""),
        ("Zload (ohm)", "50+j50", ""),
        ("load_re,load_im,Z0 (ohm)", "0.538462,0.307692,25", ""),
        ("load_re,load_im", "0.538462,0.307692", "# Reference impedance = 25 ohm\n"),
    ],
)
def test_a_load_in_any_form(write, titles, cells, above):
    pull = pulled(write, f"{titles},pin_dbm,pout_dbm", f"{cells},0,20", f"{cells},5,24", above=above).load_pull
    assert pull.load == pytest.approx([0.2 + 0.4j] * 2, abs=1e-5)
    assert pull.phase_deg is None


@pytest.mark.parametrize(("title", "cell"), [("Gamma", 0.3), ("Reflection", 0.3), ("Load VSWR", 1.02), ("A1", 4)])
def test_a_column_that_only_resembles_a_load_leaves_a_plain_sweep(write, title, cell):
    data = pulled(write, f"pin_dbm,pout_dbm,{title}", f"0,20,{cell}", f"5,24,{cell}")
    assert (data.load_pull, data.sweep.pout_dbm.tolist()) == (None, [20, 24])


def test_an_mdif_with_loads_as_variables(write):
    block = "VAR index = {}\nVAR Rload = {}\nVAR Xload = 0\nBEGIN A\n% pin_dbm(real) pout_dbm(real)\n0 20\n5 24\nEND\n"
    text = "".join(block.format(*each) for each in enumerate((25, 50, 100)))
    data = read(write("a.mdf", text), temp_c=25, freq_hz=2e9)
    assert (np.unique(data.load_pull.load.real), len(data.sweep.pin_dbm)) == (pytest.approx([-1 / 3, 1 / 3]), 2)


def test_a_matched_source_is_converted_or_noted(write):
    titles = "load_re,load_im,source_re,source_im,pin_dbm,pout_dbm"
    data = pulled(write, f"{titles},s11_re,s11_im", "0.3,0,0,0.6,10,30,0,-0.6")
    assert data.load_pull.pin_dbm == pytest.approx([10 - 10 * np.log10(0.64)])  # which also delivers 10 dBm
    assert "as if it came from 50 ohm" in pulled(write, titles, "0.3,0,0,0.6,10,30").notes[0]


@pytest.mark.parametrize("load_innermost", [False, True])
def test_wandering_readings_still_give_curves(write, load_innermost):
    noise = np.random.default_rng(0).normal
    points = [(load, pin) for load in (0, 0.3, 0.3j, -0.3, 1.02) for pin in range(8)]
    points.sort(key=lambda point: point[1] * load_innermost)
    rows = [
        f"{2e9 + noise(0, 5e3):.0f},{load.real + noise(0, 2e-3):.4f},{load.imag + noise(0, 2e-3):.4f},{pin},{pin + 20}"
        for load, pin in points
    ]
    data = read(write("a_25C.csv", "\n".join(["freq_hz,load_re,load_im,pin_dbm,pout_dbm", *rows])))
    assert [len(curve.pin_dbm) for curve in (data.sweep, *data.load_pull.curves())] == [8] * 4
    assert any("8 rows whose load takes no power" in note for note in data.notes)


@pytest.mark.parametrize(("title", "cell"), [("H2 (dBc)", -30), ("2nd Harmonic (dBm)", -10), ("HD2 dBc", 30)])
def test_a_harmonic_in_dbc_or_dbm(write, title, cell):
    sweep = pulled(write, f"pin_dbm,pout_dbm,{title}", "-5,15,", f"0,20,{cell}").sweep
    assert sweep.h2_dbc.tolist() == [-35, -30]


@pytest.mark.parametrize(("sign", "offset_db", "found"), [(1, 0, ""), (1, 2, "2.0 dB off"), (-1, 0, "wrong sign")])
def test_health_holds_the_loads_to_the_small_signal_law(write, sign, offset_db, found):
    write("a_25C.s2p", "# GHz S RI R 50\n1 0 0 10 0 0 0 0 0.5\n3 0 0 10 0 0 0 0 0.5\n")
    loads = np.outer([0.25, 0.5], np.exp(1j * np.arange(6))).ravel()
    gains_db = 10 * np.log10(100 * (1 - abs(loads) ** 2) / abs(1 - 0.5j * loads) ** 2)
    gains_db[3] += offset_db
    rows = [
        f"2e9,{load.real},{sign * load.imag},{pin},{pin + gain_db}"
        for load, gain_db in zip(loads, gains_db, strict=True)
        for pin in (0, 4)
    ]
    data = read(write("a_25C.csv", "\n".join(["freq_hz,load_re,load_im,pin_dbm,pout_dbm", *rows])).parent)
    text = " ".join(str(finding) for finding in assess(data) if finding.topic == "load-pull")
    assert found in text if found else not text


def test_the_awr_file_has_the_drives_and_loads_of_its_comments(shared_data):
    data = read(shared_data / "ads-files" / "AWR_load_pull", temp_c=25)
    curves = [data.sweep, *data.load_pull.curves()]
    assert [len(curve.pin_dbm) for curve in curves] == [9] * 61
    assert data.sweep.pin_dbm == pytest.approx(np.arange(4, 13), abs=1e-3)
