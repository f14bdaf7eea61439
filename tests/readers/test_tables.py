import numpy as np
import openpyxl
import pytest

from pabehav.errors import InputError
from pabehav.readers import read
from tests.readers.samples import SWEEP, SWEEP_ROWS, SWEEP_TITLES, S, sweep_rows

BODY = SWEEP.partition("\n")[2]


def table(titles, row_text):
    return "\n".join([titles, *(row_text(*row) for row in SWEEP_ROWS)])


def ads_titles(*titles):
    return ",".join(f'"{title}\nReferences : []\nDependency : []\nType : Real"' for title in titles) + "\n"


SAME = {
    "decimal commas": SWEEP.replace(",", ";").replace(".", ","),
    "quoted decimal commas": table(SWEEP_TITLES, lambda *row: ",".join(f'"{v:.12g}"'.replace(".", ",") for v in row)),
    "a long preamble": "Started 2024-01-02 at 10:30 on bench 12\n" * 20 + SWEEP,
    "tabs": SWEEP.replace(",", "\t"),
    "tabs that end every row": SWEEP.replace(",", "\t").replace("\n", "\t\n"),
    "blanks": SWEEP.replace(",", "   "),
    "title and footer": f"Sweep of unit 3\nOperator:,Kim\n\n{SWEEP}\nEnd of data\n",
    "commented titles": f"# made by hand\n# {SWEEP}",
    "a row commented out": SWEEP + "# 85,2400000000,30,99\n",
    "repeated titles": SWEEP.replace("\n85,2400000000,0", f"\n\n{SWEEP_TITLES}\n85,2400000000,0"),
    "row of units": "Temp,Freq,Pin,Pout\n\u00b0C,Hz,dBm,dBm\n" + BODY,
    "units said twice": f"{SWEEP_TITLES}\n-,Hz,dBm,-\n{BODY}",
    "latin-1": ("Temperature (\u00b0C),Frequency [Hz],RF Input Power (dBm),P_out/dBm\n" + BODY).encode("latin-1"),
    "kelvin and watts": table(
        "T (K),f (MHz),Pin (mW),Output Power (W)",
        lambda t, f, i, o: f"{t + 273.15},{f / 1e6},{10 ** (i / 10)},{10 ** (o / 10 - 3)}",
    ),
    "gain": table("TempC,FreqGHz,Pavs_dBm,Gain (dB)", lambda t, f, i, o: f"{t},{f / 1e9},{i},{o - i}"),
    "no pin": table("temp_c,freq_hz,gain_db,pout_dbm", lambda t, f, i, o: f"{t},{f},{o - i},{o}"),
    "units in cells": table("temp,freq,Pin,Pout", lambda t, f, i, o: f"{t} \u00b0C,2.400 GHz,{i}dBm,{o} dBm"),
    "thousands": SWEEP.replace(",", ";").replace(".", ",").replace("hz", "mhz").replace("2400000000", "2.400"),
    "other columns": table(f"Id (A),{SWEEP_TITLES},Note", lambda t, f, i, o: f"{o / 7},{t},{f},{i},{o},ok"),
    "a sensor's readings": table(SWEEP_TITLES, lambda t, f, i, o: f"{t + (i - 10) / 50},{f},{i},{o}"),
    "a case that warms": table(SWEEP_TITLES, lambda t, f, i, o: f"{t + 0.2 + (i == 20) * 2.5},{f},{i},{o}"),
    "a counter's readings": table(SWEEP_TITLES, lambda t, f, i, o: f"{t},{f + 7 * i - t},{i},{o}"),
    "set and measured": table(
        "Temp Meas (C),Temp (C),freq_hz,Pin (dBm),Measured Pin (dBm),pout_dbm",
        lambda t, f, i, o: f"{t + 1.5},{t},{f},{i + 0.3},{i},{o}",
    ),
    "rounded watts too": table(
        f"Pout (W),{SWEEP_TITLES}", lambda t, f, i, o: f"{10 ** (o / 10 - 3):.0f},{t},{f},{i},{o}"
    ),
    "two gains": table(
        f"{SWEEP_TITLES},Small Signal Gain (dB),Gain (dB)", lambda t, f, i, o: f"{t},{f},{i},{o},21,{o - i}"
    ),
    "at the part": "Heatsink Temp (C),Fo (Hz),DUT Pin (dBm),Pout corrected (dBm)\n" + BODY,
    "fixed width": "Temp (C)  Freq (Hz)  Input Power (dBm)  Output Power (dBm)\n" + BODY.replace(",", "  "),
    "settings with two numbers": "Operator,Kim\nPin range,0,20\n\n" + SWEEP,
    "a quiescent current that drifts": table(
        f"{SWEEP_TITLES},Idq (mA)", lambda t, f, i, o: f"{t},{f},{i},{o},{100 - t // 10}"
    ),
    "a header that gives the frequency": table(
        "# Frequency: 2.4 GHz\ntemp_c,pin_dbm,pout_dbm", lambda t, f, i, o: f"{t},{i},{o}"
    ),
    "titles that give the temperature": "".join(
        f"Temperature = {t} C\nfreq_hz,pin_dbm,pout_dbm\n"
        + "".join(f"{f},{i},{o}\n" for at, f, i, o in SWEEP_ROWS if at == t)
        for t in (-40, 85)
    ),
}  # fmt: skip
REFUSED = {
    SWEEP.replace("pin_dbm", "Pin"): "the unit of 'Pin' is not stated",
    SWEEP.replace("freq_hz", "Frequency").replace("000000", ""): "the unit of 'Frequency'",
    SWEEP.replace("freq_hz", "freq").replace("2400000000", "2400000"): "the unit of 'freq'",
    SWEEP.replace("2400000000", "2.4"): "frequencies end at 2.4 Hz",
    SWEEP.replace("temp_c", "Temperature"): "the unit of 'Temperature'",
    SWEEP.replace("pout_dbm", "Gain"): "the unit of 'Gain'",
    SWEEP.replace("pout_dbm", "Level"): "line 2: its columns",
    SWEEP.replace("30.65", "NaN"): "line 3: 'nan' under 'pout_dbm'",
    SWEEP.replace("30.65", ""): "line 3: 'pout_dbm' is empty",
    SWEEP.replace("30.65", "<invalid>"): "line 3: '<invalid>'",
    SWEEP.replace("30.65", "30,65"): "line 3: this row has 5 cells",
    SWEEP.replace("30.65", "9.91e37"): "line 3: pout_dbm = 9.91e",
    SWEEP.replace("\n", ",7\n").replace("dbm,7", "dbm,Id").replace(",10,30.65", ",30.65"): "line 3: this row has 4",
    SWEEP + "85,2400000000,3": "line 8: this row has 3 cells",
    SWEEP + "85,2400000000,20,30\n": "line 8: this repeats the point of sweep.csv, line 7",
    "temp_c;freq_mhz;pin_dbm;pout_dbm\n25;2,400;0;20\n25;2,400;1;21": "line 2: '2,400' .* decimal comma or a thousands",
    table(f"{SWEEP_TITLES},gain_db", lambda t, f, i, o: f"{t},{f},{i},{o},20"): "the gain is .* from Pout minus Pin",
    table(f"{SWEEP_TITLES},Pout (W)", lambda t, f, i, o: f"{t},{f},{i},{o},1"): "both hold pout_dbm",
    "freq_ghz,gain_db,p1db_dbm\n1,20,30\n,20,30": "line 3: .* empty cells",
    table(f"{SWEEP_TITLES},Pout DUT (dBm)", lambda t, f, i, o: f"{t},{f},{i},{o},{o + 0.4}"): "both hold pout_dbm",
    table(f"{SWEEP_TITLES},Measured Pin (dBm)", lambda t, f, i, o: f"{t},{f},{i},{o},{i - 20}"): "both hold pin_dbm",
    SWEEP.replace("temp_c", "Zone 1"): "If one of 'Zone 1' holds it",
    "Temp,Freq,Pin,Pout\n"
    + BODY.replace("000", ""): '"Temp=temp_c" --column "Freq=freq_hz" --column "Pin=pin_dbm" --column "Pout=',
    SWEEP.replace("\n-40,", "\n#DIV/0!,", 1): "line 2: '#DIV/0!' under 'temp_c'",
    "freq_ghz,gain_db\n#N/A,20\n2,19\n3,18": "line 2: '#N/A' under",
    "freq_ghz,gain_db\n1,20\n,19\n3,18": "line 3: 'freq_ghz' is empty",
    f"{SWEEP_TITLES}\n-40,OVLD,,\n{BODY}": "line 2: ",
    f"{SWEEP_TITLES}\n-40\n{BODY}": "line 2: this row has 1 cells",
    f"{SWEEP_TITLES}\n-40;2400000000;-5;16\n{BODY}": "line 2: this row has 1 cells",
    SWEEP.replace("\n85,", "\n85 2400000000 -5 14\n85,", 1): "line 5: this row has 1 cells",
    "freq_ghz,gain_db\n,20\n2,19\n3,18": "line 2: 'freq_ghz' is empty",
    SWEEP_TITLES: "no rows of numbers",
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_reads_like_the_clean_table(write, content):
    assert sweep_rows(read(write("sweep.csv", content))) == pytest.approx(np.array(SWEEP_ROWS))


@pytest.mark.parametrize(("content", "message"), REFUSED.items(), ids=REFUSED.values())
def test_refusals_name_the_cause(write, content, message):
    with pytest.raises(InputError, match=f"sweep.csv.*{message}"):
        read(write("sweep.csv", content))


@pytest.mark.parametrize(
    ("titles", "columns"),
    [
        ("temp_c,freq_hz,Pin,Level", ["Pin=dBm", "Level=pout_dbm"]),
        ("temp_c,freq_hz,A,B", {"pin_dbm": "A", "B": "Pout (dBm)"}),
        ("", ["1=temp_c", "2=freq_hz", "3=pin_dbm", "4=pout_dbm"]),
    ],
)
def test_column_says_the_rest(write, titles, columns):
    path = write("sweep.csv", f"{titles}\n{BODY}")
    assert sweep_rows(read(path, columns=columns)) == pytest.approx(np.array(SWEEP_ROWS))


@pytest.mark.parametrize(
    "options",
    [
        {"columns": "Nothing=pin_dbm"},
        {"columns": "pin_dbm=volts"},
        {"temp_c": 25},
        {"freq_hz": 1e9},
        {"output_loss_db": -1},
    ],
)
def test_options_that_cannot_apply_are_refused(write, options):
    with pytest.raises(InputError, match="--"):
        read(write("sweep.csv", SWEEP), **options)


def test_a_column_that_contradicts_the_name_is_refused(write):
    path = write("sweep_25C.csv", "temp_c,freq_hz,pin_dbm,pout_dbm\n85,1e9,0,20\n85,1e9,1,21")
    with pytest.raises(InputError, match="column says 85 C"):
        read(path)
    assert read(f"{path}@30").temps_c == (30,)


def test_blocks_under_their_own_frequencies(write):
    text = "".join(f"Freq (MHz),{mhz}\npin_dbm,pout_dbm\n0,{mhz / 50}\n5,{mhz / 40}\n" for mhz in (900, 1000))
    rows = [[25, 9e8, 0, 18], [25, 9e8, 5, 22.5], [25, 1e9, 0, 20], [25, 1e9, 5, 25]]
    assert sweep_rows(read(write("pa_25C.csv", text))).tolist() == rows
    with pytest.raises(InputError, match=r"2 GHz .file name., 900 MHz .header."):
        read(write("pa_25C_2GHz.csv", text))


@pytest.mark.parametrize(("second_ghz", "temps_c"), [(2, (85,)), (1, (84.8, 85.3))])
def test_close_readings_are_one_temperature_unless_they_repeat_the_points(write, second_ghz, temps_c):
    files = [
        write(f"run{index}.csv", f"Temp = {temp} C\nfreq_ghz,pin_dbm,pout_dbm\n{ghz},0,20\n{ghz},5,24")
        for index, (temp, ghz) in enumerate([(84.8, 1), (85.3, second_ghz)])
    ]
    assert read(files).temps_c == temps_c


def test_close_settings_among_many_stay_apart(write):
    temps_c = sorted([*range(-40, 130, 10), 25, 27.5])
    rows = "".join(f"{temp_c},{ghz},20\n" for temp_c in temps_c for ghz in (1, 2))
    assert list(read(write("pa.csv", f"temp_c,freq_ghz,s21_db\n{rows}")).temps_c) == temps_c


def test_readings_are_settled_where_two_supplies_repeat_the_points(write):
    noise = np.random.default_rng(0)
    rows = "".join(f"{noise.normal(85, 0.2):.1f},1,{i},{i + v},{v}\n" for v in (24, 28) for i in range(20))
    path = write("pa.csv", f"temp_c,freq_ghz,pin_dbm,pout_dbm,Vdd (V)\n{rows}")
    assert read(path, where="Vdd=28").temps_c == (85,)


def test_an_analysers_trace_names(write):
    data = read(write("pa_25C.csv", "freq[Hz];re:Trc1_S21;im:Trc1_S21;\n1.0E+009;10;1;\n2.0E+009;8;-3;\n"))
    assert data.sparams[0].s[:, 1, 0] == pytest.approx(S[:, 1, 0])


def test_a_saved_model_is_not_taken_for_a_table(write):
    with pytest.raises(InputError, match="a saved model is not data"):
        read(write("pa.model.json", "{}"))


def test_cable_losses_lower_pin_and_raise_pout(write):
    rows = sweep_rows(read(write("sweep.csv", SWEEP), input_loss_db=0.5, output_loss_db=30))
    assert rows - SWEEP_ROWS == pytest.approx(np.tile([0, 0, -0.5, 30], (6, 1)))


def test_close_repeats_are_averaged_and_their_spread_said(write):
    data = read(write("sweep.csv", SWEEP + "85,2400000000,20,35.35\n"))
    assert data.sweep.pout_dbm[-1] == pytest.approx(35.25)
    assert "spread is up to 0.20 dB" in data.notes[0]


def test_files_with_one_quantity_each_are_joined(write):
    write("phase.csv", "Pin (dBm),Phase (rad)\n10,0.1\n0,0\n")
    write("efficiency.csv", "Pin (dBm),PAE (%)\n0,5\n10,40\n")
    folder = write("pout.csv", "Pin (dBm),Pout (dBm)\n0,20\n10,29\n").parent
    data = read(folder, temp_c=25, freq_hz=1e9)
    assert sweep_rows(data).tolist() == [[25, 1e9, 0, 20], [25, 1e9, 10, 29]]
    assert data.sweep.phase_deg == pytest.approx([0, 5.729578])
    with pytest.raises(InputError, match="states no frequency"):
        read(folder, temp_c=25)


def test_a_file_whose_pout_is_not_recognised_is_not_passed_over(write):
    write("sweep_25C.csv", "Pin (dBm),Pout (dBm)\n0,20\n10,29\n")
    with pytest.raises(InputError, match=r"sweep_85C\.csv"):
        read(write("sweep_85C.csv", "Pin (dBm),Reading\n0,20\n10,29\n").parent, freq_hz=1e9)


def test_frequency_and_temperature_from_names(write):
    paths = [write(f"pa_{name}.csv", "pin_dbm,pout_dbm\n0,20\n10,29\n") for name in ("900MHz_25C", "2p4GHz_25C")]
    assert read(paths[0].parent).sweep.freq_hz.tolist() == [9e8, 9e8, 2.4e9, 2.4e9]


@pytest.mark.parametrize("outer", ["temp", "indep(__d, 2)"])
def test_a_data_display_export_over_temperature(write, outer):
    titles = ads_titles(outer, "indep(__d, 1)", "plot_vs(real(P_out_dBm), P_in)")
    path = write("Put.csv", titles + "".join(f"{t:.3f},{i:.3f},{o:.3f}\n" for t, _, i, o in SWEEP_ROWS))
    columns = ["P_in=pin_dbm", *[f"{outer}=temp_c"] * (outer != "temp")]
    assert sweep_rows(read(path, columns=columns, freq_hz=2.4e9)) == pytest.approx(np.array(SWEEP_ROWS))


def test_a_data_display_export_in_tab_blocks(write):
    block = "temp\tfreq\tdB(S(2,1))\tphase(S(2,1))\n{0}\t1.0E9\t2.0E1\t90\n{0}\t2.0E9\t0\t180\n\n"
    data = read(write("list.txt", block.format(-40) + block.format(85)))
    assert data.temps_c == (-40, 85)
    assert data.sparams[1].s[:, 1, 0] == pytest.approx([10j, -1])


def test_complex_cells(write):
    assert read(write("a_25C.csv", "freq,S21\n1 GHz,3 - j4\n2 GHz,1+2j")).sparams[0].s[:, 1, 0] == pytest.approx(
        [3 - 4j, 1 + 2j]
    )
    path = write("b_25C.csv", 'freq,"S(2,1)"\n900.0 MHz,20 / 90\n2 GHz,0.5 / -180')
    with pytest.raises(InputError, match="s21_db, s21_mag"):
        read(path)
    assert read(path, columns="S(2,1)=s21_mag").sparams[0].s[:, 1, 0] == pytest.approx([20j, -0.5])
    assert read(path, columns="S(2,1)=s21_db").sparams[0].s[0, 1, 0] == pytest.approx(10j)


def test_s_parameters_in_a_table(write):
    titles = "Freq (GHz),re:S11,im:S11,S12 Real,S12 Imag,ReS21,ImS21,s22_re,s22_im\n"
    rows = "\n".join(",".join(map(str, [ghz, *s.ravel().view(float)])) for ghz, s in zip((1, 2), S, strict=True))
    assert read(write("amp_25C.csv", titles + rows)).sparams[0].s == pytest.approx(S)


def test_a_makers_table_of_magnitudes(write):
    text = "Freq (MHz),Gain (dB),Input Return Loss (dB),VSWR Out,Isolation (dB)\n100,20,20,3,40\n200,20,20,3,40"
    block = read(write("amp_25C.csv", text)).sparams[0]
    assert not block.has_phase
    assert block.s[0] == pytest.approx(np.array([[0.1, 0.01], [10, 0.5]]))


def test_datasheet_numbers_from_a_table_and_an_option(write, reference_pa):
    path = write("numbers.csv", "Freq (GHz),Temp (C),P1dB (dBm),OIP3 (dBm)\n1,25,30,\n2,25,29.5,41\n")
    sheet = read(reference_pa / "train" / "*.s2p", path, psat_dbm=33).datasheet
    np.testing.assert_equal(
        [sheet.freq_hz, sheet.p1db_dbm, sheet.psat_dbm, sheet.oip3_dbm],
        [[1e9, 2e9, np.nan], [30, 29.5, np.nan], [np.nan, np.nan, 33], [np.nan, 41, np.nan]],
    )
    with pytest.raises(InputError, match="Give it once"):
        read(reference_pa / "train" / "*.s2p", path, p1db_dbm=33)


def test_a_datasheets_gain_serves_only_without_s_parameters(write, reference_pa):
    path = write("numbers_25C.csv", "Freq (GHz),Gain (dB),P1dB (dBm)\n1,40,30\n2,40,29.5\n")
    assert read(path).sparams[0].s[:, 1, 0] == pytest.approx(100)
    assert 25 not in read(path, reference_pa / "train" / "*.s2p").temps_c


def test_a_decimal_comma_is_learnt_from_the_other_columns(write):
    text = "temp_c;freq_hz;pin_dbm;pout_dbm;phase_deg\n25;2000000000;0;20,5;100,220\n25;2000000000;1;21,5;100,330"
    assert read(write("sweep.csv", text)).sweep.phase_deg.tolist() == [100.22, 100.33]


def test_a_workbook_with_a_sheet_for_each_temperature(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes about the bench"])
    for temp_c in (-40, 85):
        sheet = book.create_sheet(f"{temp_c} C")
        sheet.append([])
        sheet.append([None, "Frequency (Hz)", "Pin (dBm)", "Pout (dBm)"])
        for row in SWEEP_ROWS:
            if row[0] == temp_c:
                sheet.append([None, *row[1:]])
    book.save(tmp_path / "book.xlsx")
    assert sweep_rows(read(tmp_path / "book.xlsx")) == pytest.approx(np.array(SWEEP_ROWS))
