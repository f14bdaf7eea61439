"""Files as network analysers and field solvers write them, which are easily taken for something else."""

import numpy as np
import pytest

from pabehav.errors import InputError
from pabehav.metrics import db
from pabehav.readers import read
from tests.readers.samples import ROWS, SWEEP, TOUCHSTONE, S, sweep_rows


def gain_db(data):
    return db(data.sparams[0].s[0, 1, 0])


@pytest.mark.parametrize("options", ["s S RI R 50", "S s RI", "ms S DB R 50", "s Y MA", "SEC S RI"])
def test_a_time_sweep_is_refused(write, options):
    with pytest.raises(InputError, match=r"line 1: .* time sweep"):
        read(write("t_25C.s2p", f"# {options}\n{ROWS}"))


@pytest.mark.parametrize("options", ["MHz GHz S RI", "MHz S RI MA", "MHz S Z RI"])
def test_an_option_line_that_contradicts_itself_is_refused(write, options):
    with pytest.raises(InputError, match="says both"):
        read(write("t_25C.s2p", f"# {options}\n{ROWS}"))


@pytest.mark.parametrize(
    "block",
    [
        "ACDATA\n# MHz S RI R 50\n% F n11x n11y n21x n21y\n\tn12x n12y n22x n22y\n1000 .1 .2 10 1\n\t.01 .02 .3 -.4",
        "a\n% freq(real) S[1,1](complex)\nS[2,1](complex)\nS[1,2](complex) S[2,2](3)\n1e9 .1 .2 10 1 .01 .02 .3 -.4",
    ],
)
def test_titles_that_go_on_over_lines(write, block):
    assert read(write("a.mdf", f"VAR T = 25\nBEGIN {block}\nEND")).sparams[0].s == pytest.approx(S[:1])


@pytest.mark.parametrize(
    "impedances", ["75 0\n! 75 0", "75 0 0 0\n!      0 0 75 0", " 75 0 0 0 0 0 75 0", "\n! 7.5E+01 0\n! 75 0"]
)
def test_port_impedances_that_go_on_over_lines(write, impedances):
    """A 100 ohm resistor in series reflects 0.4 in 75 ohm, and 0.5 in 50 ohm."""
    row = f" 0.4 0 0.6 0 0.6 0 0.4 0\n! Gamma ! 0 61.5 0 0\n!  0 0 0 61.5\n! Port Impedance{impedances}\n"
    assert read(write("r_25C.s2p", f"# GHz S MA\n1{row}2{row}")).sparams[0].s == pytest.approx(np.full((2, 2, 2), 0.5))
    with pytest.raises(InputError, match="1 comments give port impedances, for 2 rows"):
        read(write("r_25C.s2p", f"# GHz S MA\n1{row}2 0.4 0 0.6 0 0.6 0 0.4 0"))


@pytest.mark.parametrize(
    ("titles", "row"),
    [("S21_Magnitude", "20"), ("S11_Magnitude,S21_Magnitude", "-15,20"), ("S11 mag,S21 mag", "-15,20")],
)
def test_a_magnitude_that_may_be_in_db_is_asked_about(write, titles, row):
    path = write("amp_25C.csv", f"Frequency,{titles}\n1000000000,{row}\n2000000000,{row}\n")
    with pytest.raises(InputError, match=r"the unit of .*S21.* is not stated"):
        read(path)
    assert gain_db(read(path, columns=dict.fromkeys(titles.split(","), "dB"))) == pytest.approx(20)


@pytest.mark.parametrize(
    ("titles", "row"),
    [("S11 Magnitude,S21 Magnitude", "0.1,10"), ("S21 Magnitude (linear)", "10"), ("Magnitude S21 (dB)", "20")],
)
def test_a_magnitude_whose_unit_shows_is_read(write, titles, row):
    assert gain_db(read(write("amp_25C.csv", f"freq_ghz,{titles}\n1,{row}\n"))) == pytest.approx(20)


@pytest.mark.parametrize("titles", ["Pin (dBm),Pout (W)", "Pin (dBm),S21 (linear)"])
def test_a_value_that_its_unit_cannot_have_names_the_unit(write, titles):
    with pytest.raises(InputError, match=r"line 2: -15.* cannot be in the unit"):
        read(write("amp_25C_1GHz.csv", f"{titles}\n0,-15\n1,-14\n"))


@pytest.mark.parametrize(
    "titles", ["S21_Real,S21_Imaginary", "Real part S21,Imaginary part S21", "S21(REAL),S21(IMAG)"]
)
def test_real_and_imaginary_parts(write, titles):
    block = read(write("amp_25C.csv", f"Frequency,{titles}\n1000000000,6,8\n2000000000,5,7\n")).sparams[0]
    assert (block.freq_hz[0], block.s[0, 1, 0]) == pytest.approx((1e9, 6 + 8j))


@pytest.mark.parametrize("title", ["Power(dBm)", "power[dBm]", "Stimulus (dBm)"])
def test_an_analysers_power_sweep(write, title):
    head = "!CSV A.01.01\n!Source: Standard\n!CW Freq: 2400000000 Hz\n\nBEGIN CH1_DATA\n"
    data = read(write("amp_25C.csv", f"{head}{title},S21(DB),S21(DEG)\n-20,20,40\n-10,19.8,41\n0,16,50\nEND\n"))
    assert sweep_rows(data) == pytest.approx(np.array([[25, 2.4e9, -20, 0], [25, 2.4e9, -10, 9.8], [25, 2.4e9, 0, 16]]))


def test_a_power_beside_gain_may_be_the_output_and_is_not_guessed(write):
    with pytest.raises(InputError):
        read(write("amp_25C_1GHz.csv", "Power (dBm),Gain (dB)\n20,20\n30,19\n"))


@pytest.mark.parametrize(
    "head",
    [
        "# Freq (Hz);Gain (dB);",
        "Bench 4\n# Freq (Hz);Gain (dB)",
        "# Freq (Hz);Gain (dB)\n# made by;Kim",
        "# Freq;Gain;\n# Hz;dB;",
        "% Freq (Hz);Gain (dB);;",
    ],
)
def test_titles_in_a_comment(write, head):
    assert gain_db(read(write("amp_25C.csv", f"{head}\n1e9;20;\n2e9;19;\n"))) == pytest.approx(20)


def driven(write, gains_db):
    for name, gain in gains_db.items():
        path = write(f"{name}.s2p", "# GHz S DB R 50\n" + "".join(f"{f} -20 0 {gain} 0 -40 0 -9 0\n" for f in (0, 1)))
    return next(folder for folder in path.parents if folder.name == "data")


@pytest.mark.parametrize(
    "names",
    [
        ("amp_25C_-10dBm", "amp_25C_0dBm", "amp_25C_10dBm"),
        ("amp_m10dBm_25C", "amp_0dBm_25C", "amp_p10dBm_25C"),
        ("25C/Pin-10dBm", "25C/Pin0dBm", "25C/Pin10dBm"),
        ("-10 dBm/amp_25C", "0 dBm/amp_25C", "+10 dBm/amp_25C"),
    ],
)
def test_a_file_for_each_drive_is_one_sweep(write, names):
    data = read(driven(write, dict(zip(names, (20, 19.8, 17), strict=True))))
    assert sweep_rows(data) == pytest.approx(np.array([[25, 1e9, -10, 10], [25, 1e9, 0, 19.8], [25, 1e9, 10, 27]]))
    assert db(data.sparams[0].s[1]) == pytest.approx(np.array([[-20, -40], [20, -9]]))
    assert not any("not used" in note for note in data.notes)


@pytest.mark.parametrize("names", [("a_25C_-30dBm", "a_85C_-30dBm"), ("a_25C-30dBm", "a_85C-25dBm")])
def test_one_drive_at_each_temperature_is_small_signal(write, names):
    data = read(driven(write, dict.fromkeys(names, 20)))
    assert (data.sweep, data.temps_c) == (None, (25, 85))


def test_a_file_without_a_drive_is_the_small_signal_one(write):
    data = read(driven(write, {"a_25C": 20, "a_25C_0dBm": 19, "a_25C_5dBm": 17}))
    assert (gain_db(data), *data.sweep.pout_dbm) == pytest.approx((20, 19, 22))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (("a_25C-10dBm", "a_25C-20dBm"), "its drive"),
        (("a_25C_-20dBm", "a_25C_0dBm", "a_85C_0dBm"), "may compress"),
        (("a_25C_Pout_20dBm", "a_25C_Pout_30dBm"), "2 sets"),
        (("a_3V_25C_0dBm", "a_5V_25C_5dBm"), "bias=3V"),
    ],
)
def test_a_drive_is_not_guessed(write, names, message):
    with pytest.raises(InputError, match=message):
        read(driven(write, dict.fromkeys(names, 20)))


@pytest.mark.parametrize("where", ["unit1", "unit=unit1", "unit=1", "SN01", "3V3", "bias=3.3V"])
def test_where_takes_what_the_name_says(write, where):
    write("amp_unit1_3V3_25C.s2p", TOUCHSTONE)
    (source,) = read(write("amp_unit2_5V_25C.s2p", TOUCHSTONE).parent, where=where).sources
    assert source.name == "amp_unit1_3V3_25C.s2p"


@pytest.mark.parametrize("title", ["Pout @ {} GHz (dBm)", "Pout_{}000MHz_dBm", "{}GHz Pout (dBm)"])
def test_a_column_for_each_frequency(write, title):
    data = read(write("pa_25C.csv", f"Pin (dBm),{title.format(1)},{title.format(2)}\n0,20,19\n10,29,28\n"))
    assert sweep_rows(data).tolist() == [[25, 1e9, 0, 20], [25, 1e9, 10, 29], [25, 2e9, 0, 19], [25, 2e9, 10, 28]]


@pytest.mark.parametrize(
    "titles",
    ["1 GHz,2 GHz", "Pout 1GHz,Pout 2GHz", "Pout f1 (dBm),Pout f2 (dBm)", "Pout (dBm),Pout (dBm)", "1000,2000"],
)
def test_other_wide_tables_are_told_one_point_a_row(write, titles):
    with pytest.raises(InputError, match="one point a row"):
        read(write("pa.csv", f"Pin (dBm),{titles}\n0,20,19\n10,29,28\n"))


@pytest.mark.parametrize(
    ("title", "columns"),
    [("NF (dB)", None), ("OIP3 (dBm)", None), ("S12 (dB)", None), ("S11 real", None), ("X", "X=nfmin_db")],
)
def test_a_known_column_that_has_no_place_is_named(write, title, columns):
    text = SWEEP.replace("\n", ",1,2,3,4,5,6,0.5\n").replace("1,2,3,4,5,6,0.5", f"a,b,c,d,e,h,{title}", 1)
    assert any(title in note and "not used" in note for note in read(write("pa.csv", text), columns=columns).notes[1:])


def test_an_empty_column_with_a_title_is_named(write):
    text = SWEEP.replace("\n", ",,\n").replace(",,", ",Phase (deg),", 1)
    assert read(write("pa.csv", text)).notes == ("Columns not used: Phase (deg).",)


def test_tables_of_output_power_with_the_drive_in_their_names(write):
    for name, pout_dbm in (("m2.5dBm", 17.5), ("5dBm", 24)):
        path = write(f"pa_25C_{name}.csv", f"Freq (GHz),Pout (dBm)\n1,{pout_dbm}\n")
    assert sweep_rows(read(path.parent)).tolist() == [[25, 1e9, -2.5, 17.5], [25, 1e9, 5, 24]]


def test_a_columns_number_does_not_reach_into_touchstone_files(write):
    write("amp_25C.s2p", TOUCHSTONE)
    folder = write("amp_85C.csv", "1000,20\n2000,19\n").parent
    assert gain_db(read(folder, columns=["1=freq_mhz", "2=gain_db"])) == pytest.approx(db(S[0, 1, 0]))
