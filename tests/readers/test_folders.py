import re
import shlex
import zipfile

import numpy as np
import pytest

from pabehav import limits
from pabehav.errors import InputError
from pabehav.readers import read
from tests.readers.samples import SWEEP, TOUCHSTONE


def folder_of(write, *names):
    paths = [write(f"{name}.s2p", TOUCHSTONE) for name in names]
    return next(folder for folder in paths[0].parents if folder.name == "data")


def offered(source, **options):
    """The data sets that the refusal's own --where lines lead to."""
    with pytest.raises(InputError, match="never blended") as refusal:
        read(source, **options)
    lines = re.findall(r"^  (--where .*?)    ", str(refusal.value), re.MULTILINE)
    return [read(source, where=shlex.split(line)[1::2], **options) for line in lines]


@pytest.mark.parametrize(
    "groups",
    [
        [["lna_3V_25C", "lna_3V_85C"], ["driver_5V_25C", "driver_5V_85C"]],
        [["amp_SN1_3V_25C"], ["amp_SN2_5V_25C"]],
        [["amp_3V_25C"], ["amp_5V_m40C", "amp_5V_85C"]],
        [["amp_60mA_m40C", "amp_60mA_25C"], ["amp_80mA_85C"]],
        [["amp_26V_25C"], ["amp_28V_85C"]],
        [["amp_28mA_m40C"], ["amp_35mA_25C"], ["amp_42mA_85C"]],
        [["amp_SN1_25C"], ["amp_SN2_85C"]],
        [["amp_25C_unit1", "amp_85C_unit1"], ["amp_25C_unit2"]],
        [["driver_25C", "driver_85C"], ["final_m40C"]],
        [["a/25C/amp", "a/85C/amp"], ["b/25C/amp"]],
        [["amp_25C", "amp_85C"], ["amp_25C_repeat"]],
        [["amp_25C"], ["amp_35mA_25C"]],
        [["M5_25C"], ["N5_85C"]],
        [["amp_1_25C", "amp_1_85C"], ["amp_2_25C", "amp_2_85C"]],
        [["amp_5V_60mA_25C"], ["amp_5V_80mA_25C"], ["amp_3V_60mA_25C"]],
    ],
)
def test_mixed_folders_are_listed_with_a_where_that_works(write, groups):
    found = offered(folder_of(write, *(name for group in groups for name in group)))
    names = [sorted(source.name.removesuffix(".s2p") for source in data.sources) for data in found]
    assert sorted(names) == sorted(map(sorted, groups))


@pytest.mark.parametrize(
    "names",
    [
        ["amp_95mA_m40C", "amp_85mA_25C", "amp_78mA_85C"],
        ["amp_cold_m40C", "amp_room_25C", "amp_hot_85C"],
        ["2024-01-02_amp_m40C_run1", "2024-01-03_amp_25C_run2", "2024-01-03_AMP_85C_run3"],
        ["amp_35mA_3.42V_m40C", "amp_35mA_3.2V_25C", "amp_35mA_3.03V_85C"],
        ["m40C/amp", "25C/amp", "85C/amp"],
        ["amp_LT_m40C_11Mar2024_10h15", "amp_RT_25C_12Mar2024_9h05_retest", "amp_HT_85C - Copy"],
        ["amp_5.02V_m40C", "amp_5V_25C", "amp_4.97V_85C"],
    ],
)
def test_differences_that_follow_temperature_are_one_set(write, names):
    assert read(folder_of(write, *names)).temps_c == (-40, 25, 85)


def test_stated_temperatures_vouch_for_any_names(write):
    assert read(f"{write('a_3V.s2p', TOUCHSTONE)}@25", f"{write('b_5V.s2p', TOUCHSTONE)}@m40C").temps_c == (-40, 25)


def test_a_bias_in_the_header_tells_sets_apart(write):
    paths = [write(f"{n}.s2p", f"! Vdd = {v} V, Temp = {t} C\n{TOUCHSTONE}") for n, v, t in ((1, 3, 25), (2, 5, 85))]
    assert [data.temps_c for data in offered(paths[0].parent)] == [(25,), (85,)]


def test_a_repeated_temperature_is_refused_with_both_names(write):
    with pytest.raises(InputError, match=r"(?s)amp_25C\.s2p.*amp_p25C\.s2p"):
        read(folder_of(write, "amp_25C", "amp_p25C"))


def test_files_of_one_name_are_told_apart_by_their_folders(write):
    with pytest.raises(InputError, match=r"(?s)a/amp_25C\.s2p.*b/amp_25C\.s2p"):
        read(write("a/amp_25C.s2p", TOUCHSTONE), write("b/amp_25C.s2p", TOUCHSTONE))


def test_a_supply_read_on_a_meter_is_one_supply(write):
    for temp_c, volts in ((25, 27.9), (85, 28.1)):
        path = write(f"sweep_{temp_c}C.csv", f"Sample,Vdd (V),pin_dbm,pout_dbm\n1,{volts},0,20\n2,{volts},1,21")
    assert read(path.parent, freq_hz=1e9).temps_c == (25, 85)


def test_where_keeps_the_sweep_of_the_same_bias(write):
    for volts in (3, 5):
        write(f"sweep_{volts}V.csv", SWEEP)
    data = read(folder_of(write, "amp_3V_25C", "amp_5V_25C"), where="bias=5V")
    assert {source.name for source in data.sources} == {"amp_5V_25C.s2p", "sweep_5V.csv"}


def test_where_takes_a_list_in_python(write):
    assert read(folder_of(write, "a_m40C", "a_25C", "a_85C"), where={"temp_c": [-40, 85]}).temps_c == (-40, 85)


def test_a_mapping_is_keyed_by_temperature(write):
    with pytest.raises(InputError, match="This dict is not a source"):
        read({"hot": write("a.s2p", "")})


def test_where_can_leave_out_a_temperature_and_names_what_there_is(write):
    folder = folder_of(write, "amp_5V_25C", "amp_5V_85C", "amp_5V_m40C")
    assert read(folder, where="temp_c=-40,85").temps_c == (-40, 85)
    with pytest.raises(InputError, match="The data has: 5V"):
        read(folder, where={"bias": "3V"})


@pytest.mark.parametrize("title", ["Vdd (V)", "Channel 1"])
@pytest.mark.parametrize("jitter", [0, 0.02])
@pytest.mark.parametrize("supply_innermost", [False, True])
def test_supply_voltages_in_a_table_are_never_blended(write, title, jitter, supply_innermost):
    noise = np.random.default_rng(0).normal
    points = sorted(((v, pin) for v in (12, 15) for pin in range(12)), key=lambda point: point[supply_innermost])
    rows = [f"{v + noise(0, jitter):.3f},{noise() > 0:d},{pin + noise(0, jitter):.3f},{pin + v}" for v, pin in points]
    path = write("sweep.csv", "\n".join([f"{title},Flag,pin_dbm,pout_dbm", *rows]))
    if title == "Vdd (V)":
        curves = read(path, temp_c=25, freq_hz=1e9).sweep.curves()
    else:
        curves = (data.sweep for data in offered(path, temp_c=25, freq_hz=1e9))
    assert [(len(curve.pin_dbm), curve.pout_dbm.min()) for curve in curves] == [(12, 12), (12, 15)]


def test_readings_that_rise_or_flicker_are_not_conditions(write):
    noise = np.random.default_rng(0).normal
    rows = [f"{28 - pin / 100},{1 + pin // 10 / 2},{noise() > 0:d},{pin},{pin + 5}" for pin in range(40)]
    path = write("sweep.csv", "\n".join(["Vdd (V),Id (A),Ig (mA),pin_dbm,pout_dbm", *rows]))
    assert len(read(path, temp_c=25, freq_hz=1e9).sweep.pin_dbm) == 40


def test_documents_hidden_files_and_our_own_output_are_passed_over(write):
    for name in ("sheet.pdf", "README.txt", ".DS_Store", "._amp_25C.s2p", "~$book.xlsx", "out/pa.model.json"):
        write(name, "1 2 3\n\0")
    write("bench.txt", "Measured on bench 4.")
    write("out/manifest.json", "{}")
    data = read(folder_of(write, "amp_25C", "out/touchstone/pa_p30C"))
    assert data.temps_c == (25,)
    assert "sheet.pdf" in data.notes[0]


@pytest.mark.parametrize("name", ["amp_85C.s2p", "log.csv", "old.xls", "book.xlsx", "pack.zip", "amp_85C.s1p"])
def test_one_bad_file_in_a_folder_is_named(write, name):
    write(name, "rubbish")
    with pytest.raises(InputError, match=name):
        read(folder_of(write, "amp_25C"))


def test_awkward_paths_and_wildcards(write):
    path = write("kim@lab [2]/my amp_25C.s2p", TOUCHSTONE)
    assert read(str(path)).temps_c == read(path.parent / "*.s2p").temps_c == (25,)
    assert read(f"{path}@-40").temps_c == read(path.parent, f"{path}@-40").temps_c == (-40,)
    with pytest.raises(InputError, match="no such file"):
        read(path.parent / "*.s3p")
    with pytest.raises(InputError, match="@hot is not a temperature"):
        read(f"{path}@hot")


def zipped(path, names):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, TOUCHSTONE)
    return path


def test_a_makers_archive(tmp_path):
    names = ["amp/25C/amp.s2p", "amp/amp_m40C.S2P", "__MACOSX/amp/._amp_m40C.S2P", "amp/sheet.pdf"]
    assert read(zipped(tmp_path / "amp.zip", names)).temps_c == (-40, 25)
    with pytest.raises(InputError, match="outside the archive"):
        read(zipped(tmp_path / "bad.zip", ["../amp_25C.s2p"]))


@pytest.mark.parametrize(
    "limit",
    [
        "FILE_BYTES",
        "ARCHIVE_BYTES",
        "FILES",
        "FOLDER_DEPTH",
        "LINE_CHARS",
        "ROWS",
        "COLUMNS",
        "FREQUENCIES",
        "TEMPERATURES",
    ],
)
def test_each_limit_refuses(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, f"MAX_{limit}", 1)
    with pytest.raises(InputError, match="over the limit of 1"):
        read(zipped(tmp_path / "amp.zip", ["a/b/amp_25C.s2p", "a/b/amp_85C.s2p"]))
