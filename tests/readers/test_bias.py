"""The bias axis, the supply current and several units, on files whose values can be checked by eye."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from pabehav import InputError, read, read_units
from pabehav.cli.inspect import inspect
from pabehav.dataset import Dataset, PowerSweep
from tests.readers.samples import TOUCHSTONE


def folder_of(write, *names, header=""):
    paths = [write(f"{name}.s2p", header + TOUCHSTONE) for name in names]
    return next(folder for folder in paths[0].parents if folder.name == "data")


def sweep_of(write, titles, *rows, **options):
    text = "\n".join([f"pin_dbm,pout_dbm,{titles}", *rows])
    return read(write("pa.csv", text), temp_c=25, freq_hz=1e9, **options)


@pytest.mark.parametrize(
    ("names", "label", "is_supply", "values"),
    [
        (["a_3V_25C", "a_5V_25C", "a_5V_85C"], "Vdd 1 V", True, [3, 5]),
        (["3V3/a_25C", "5V/a_25C"], "Vdd 1 V", True, [3.3, 5]),
        (["a_Vcc=4p5V_25C", "a_Vcc=5V_25C"], "Vcc 1 V", True, [4.5, 5]),
        (["a_Vdd24_25C", "a_Vdd28_25C"], "Vdd 1 V", True, [24, 28]),
        (["a_3V_40mA_25C", "a_5V_70mA_25C", "a_3V_38mA_85C", "a_5V_66mA_85C"], "Vdd 1 V", True, [3, 5]),
        (["a_28V_100mA_25C", "a_28V_0.2A_25C"], None, False, None),
        (["a_5V_60mA_25C", "a_5V_80mA_25C"], "Idq 1 mA", False, [60, 80]),
        (["a_0.5A_25C", "a_1A_25C"], "Idq 1 A", False, [0.5, 1]),
        (["a_28V_Vg-2.5V_25C", "a_28V_Vg-2.7V_25C"], "Vg 1 V", False, [-2.7, -2.5]),
        (["a_Vgs_m0p5V_25C", "a_Vgs_p0p5V_25C"], "Vgs 1 V", False, [-0.5, 0.5]),
        (["a_-2.5V_25C", "a_-2.7V_25C"], "Vg 1 V", False, [-2.7, -2.5]),
        (["a_Vctl_0V_25C", "a_Vctl_1.2V_25C"], "Vctl 1 V", False, [0, 1.2]),
    ],
)
def test_names_that_differ_in_one_setting_make_an_axis(write, names, label, is_supply, values):
    data = read(folder_of(write, *names))
    assert (data.bias.is_supply, len(data.sparams)) == (is_supply, len(names))
    if label:
        assert (data.bias.label(1), data.conditions["bias"].tolist()) == (label, values)
    else:  # in the unit of either
        assert data.quiescent.idd_a.tolist() == [0.1, 0.2]


def test_a_control_voltage_in_the_header_is_not_the_supply(write):
    for index, volts in enumerate((0, 1.2)):
        path = write(f"a_{index}_25C.s2p", f"! Vdd = +3V Idd = 9.6 mA Vctl = {volts}V\n{TOUCHSTONE}")
    data = read(path.parent)
    assert (data.bias.label(1), data.bias.is_supply) == ("Vctl 1 V", False)
    assert (data.quiescent.vdd_v.tolist(), data.quiescent.idd_a[0]) == ([3, 3], pytest.approx(0.0096))
    assert read(path.parent, where="Vctl=1.2").bias is None


@pytest.mark.parametrize(
    ("header", "vdd_v", "idd_a"),
    [
        ("Misc: 12 V, 96 mA, Room", 12, 0.096),
        ("Vdd1,2,3 = 5 V, Idd = 200 mA", 5, 0.2),
        ("Vgg2 = 1.5V, Vdd = 8V, Ig = 1 mA, Idd = 6.5 A", 8, 6.5),
        ("Vdd1 = Vdd2 = +5V", 5, np.nan),
        ("Vpd=3.6V,Vs=5V", 5, np.nan),
        ("Vds=28V Idq=100mA Vgs=-2.7V", 28, 0.1),
        ("ID = 1234, Vdd=+10V", 10, np.nan),
    ],
)
def test_the_quiescent_supply_of_a_header(write, header, vdd_v, idd_a):
    stated = read(folder_of(write, "ZHL-2A_25C", header=f"! {header}\n")).quiescent
    np.testing.assert_allclose([stated.vdd_v[0], stated.idd_a[0]], [vdd_v, idd_a])


@pytest.mark.parametrize(("title", "label"), [("Vds", "Vds 1 V"), ("Vgs", "Vgs 1 V"), ("Icc_mA", "Icc 1 mA")])
def test_a_variable_of_an_mdif_is_an_axis(write, title, label):
    block = "VAR {} = {}\nBEGIN A\n% freq(real) S[2,1](complex)\n1e9 3 4\n2e9 3 5\nEND\n"
    data = read(write("a_25C.mdf", block.format(title, 3) + block.format(title, 4)))
    assert (data.bias.label(1), data.conditions["bias"].tolist()) == (label, [3, 4])


def test_two_biases_are_refused_until_one_is_fixed(write):
    folder = folder_of(write, *(f"a_{volts}V_{ma}mA_25C" for volts in (24, 28) for ma in (100, 200)))
    with pytest.raises(InputError, match="just one voltage or current"):
        read(folder)
    assert read(folder, where="bias=28V").conditions["bias"].tolist() == [100, 200]
    assert read(folder, where="100mA").conditions["bias"].tolist() == [24, 28]


@pytest.mark.parametrize("where", ["bias=5V", "Vdd=5", "vdd_v=5"])
def test_one_where_picks_from_names_and_columns(write, where):
    write("sweep_25C.csv", "vdd_v,freq_hz,pin_dbm,pout_dbm\n3,1e9,0,18\n3,1e9,5,22\n5,1e9,0,20\n5,1e9,5,25")
    data = read(folder_of(write, "a_3V_25C", "a_5V_25C"), where=where)
    assert (data.bias, len(data.sparams), data.sweep.pout_dbm.tolist()) == (None, 1, [20, 25])


def test_a_sweep_that_states_no_bias_is_placed_with_a_note_or_by_vdd(write):
    write("sweep_25C.csv", "freq_hz,pin_dbm,pout_dbm\n1e9,0,18\n1e9,5,22")
    folder = folder_of(write, "a_3V_25C", "a_4V_25C", "a_5V_25C")
    assert "taken to be at Vdd 4 V" in read(folder).notes[0]
    assert read(folder, vdd_v=5).sweep.bias.tolist() == [5, 5]


# At 10 V, 1 W out for 0.1 W in draws 0.2 A, and 10 W for 1 W draws 1.6 A.
@pytest.mark.parametrize(
    ("titles", "low", "high"),
    [
        ("Id (mA)", "200", "1600"),
        ("Supply Current [A]", "-0.2", "-1.6"),
        ("Pdc (W)", "2", "16"),
        ("PAE (%)", "45", "56.25"),
        ("PAE", "0.45", "0.5625"),
        ("PAE", "45%", "56.25%"),
        ("Drain Efficiency (%)", "50", "62.5"),
        ("Idd (A),PAE (%),DE (%)", "0.2,0.45,0.5", "1.6,0.5625,0.625"),
    ],
)
def test_any_column_gives_the_current(write, titles, low, high):
    sweep = sweep_of(write, titles, f"20,30,{low}", f"30,40,{high}", vdd_v=10).sweep
    np.testing.assert_allclose([sweep.idd_a, sweep.vdd_v], [[0.2, 1.6], [10, 10]])


@pytest.mark.parametrize(
    ("titles", "low", "high", "message"),
    [
        ("Idd (A),PAE (%)", "0.20,45", "1.61,40", "line 3: the PAE is 40 %"),
        ("Idd (A),Pdc (W)", "0.20,2", "1.61,20", "line 3: the DC power"),
        ("PAE (%)", "45", "104", "line 3: the PAE is over 100%"),
        ("Idd (mA)", "0.2", "1.6", "line 2: .* over 100%"),
    ],
)
def test_an_impossible_supply_is_refused_with_its_line(write, titles, low, high, message):
    with pytest.raises(InputError, match=message):
        sweep_of(write, titles, f"20,30,{low}", f"30,40,{high}", vdd_v=10)


def test_a_pae_lost_in_rounding_gives_no_wild_current(write):
    pin_dbm = np.arange(-20, 21.0)
    added_w = 10 ** (pin_dbm / 10 - 3) * 99
    rows = [f"{pin},{pin + 20},{100 * watts / 20:.1f}" for pin, watts in zip(pin_dbm, added_w, strict=True)]
    np.testing.assert_allclose(sweep_of(write, "PAE (%)", *rows, vdd_v=10).sweep.idd_a, 2, rtol=0.02)


@pytest.mark.parametrize("title", ["Idd (A)", "PAE (%)", "Idd"])
def test_without_a_voltage_or_a_unit_the_sweep_still_reads(write, title):
    data = sweep_of(write, title, "20,30,20", "30,40,N/A")
    assert data.sweep.idd_a is None
    assert ("--vdd" if "(" in title else "Idd") in " ".join(data.notes).replace("vdd_v=", "--vdd")


def test_a_datasheet_may_state_the_supply(write):
    write("sheet.csv", "Freq (GHz),Psat (dBm),Vdd (V),Idq (mA),PAE (%)\n1,40,28,100,55\n2,39,28,100,-")
    sheet = read(folder_of(write, "a_25C")).datasheet
    np.testing.assert_allclose([sheet.vdd_v, sheet.idq_a, sheet.pae_pct], [[28, 28], [0.1, 0.1], [55, np.nan]])


@pytest.mark.parametrize(("vdd_v", "has_axis"), [([24, 24, 28, 28], True), ([28, 27.9, 28, 27.9], False)])
def test_a_sweep_built_in_python_gets_its_axis(vdd_v, has_axis):
    data = Dataset(sweep=PowerSweep(25, 1e9, [0, 5, 0, 5], [20, 25, 21, 26], vdd_v=vdd_v))
    assert (data.bias is not None) == has_axis


def test_units_are_read_apart_and_share_a_datasheet(write):
    write("sheet.csv", "Freq (GHz),Psat (dBm)\n1,40\n2,39")
    write(
        "sweep_25C.csv", "Serial,freq_hz,pin_dbm,pout_dbm\nSN02,1e9,0,18\nSN02,1e9,5,22\nSN10,1e9,0,20\nSN10,1e9,5,25"
    )
    folder = folder_of(write, "a_SN2_3V_25C", "a_SN2_5V_25C", "a_SN10_5V_25C")
    with pytest.raises(InputError, match="read_units"):
        read(folder)
    found = {key: (bool(d.bias), d.sweep.pout_dbm[0], bool(d.datasheet)) for key, d in read_units(folder).items()}
    assert found == {"2": (True, 18, True), "10": (False, 20, True)}
    assert list(read_units(folder, where="unit=2")) == [""]
    shown = json.loads(CliRunner().invoke(inspect, [str(folder), "--json"]).output)
    assert shown["units"]["2"]["bias"]["values"] == [3, 5]


def test_serial_numbers_are_safe_as_folder_names(write):
    rows = [f"{serial},1e9,{pin},20" for serial in ("../x", "NUL", "a:b", "A?B") for pin in (0, 1)]
    path = write("sweep_25C.csv", "\n".join(["Serial,freq_hz,pin_dbm,pout_dbm", *rows]))
    assert set(read_units(path)) == {"x", "NUL_", "A_B", "a_b_"}
