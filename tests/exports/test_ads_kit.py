import re
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pabehav import exports
from pabehav.exports.rendering import real
from pabehav.exports.statements import statements
from pabehav.metrics import db
from pabehav.validation.ads_kit import Kit
from tests.exports import samples


@pytest.fixture(scope="module")
def moved_kit(full_export, tmp_path_factory):
    return shutil.copytree(full_export / "ads", tmp_path_factory.mktemp("elsewhere") / "my kit")


@pytest.fixture(scope="module")
def kit(moved_kit):
    return Kit(moved_kit, "pa", samples.full()[0])


def s21(response):
    return response.s[0, 1, 0]


@pytest.mark.parametrize("part", ["pa_table", "pa_s2pmdif", "pa_dscr"])
@pytest.mark.parametrize(("temp_c", "within_db"), [(-33.3, 0.02), (56, 0.02), (85, 0.02), (-60, 0.04), (105, 0.04)])
def test_small_signal_wrappers_follow_temp_plus_trise(kit, part, temp_c, within_db):
    gain = s21(kit.run(part, temp_c - 12, 1.777e9, trise=12))
    ratio = gain / samples.full()[0].s(1.777e9, temp_c)[1, 0]
    assert abs(db(ratio)) < within_db
    assert abs(np.angle(ratio, deg=True)) < 0.2


@pytest.mark.parametrize("part", ["pa_power", "pa_p2d", "pa_s2d"])
@pytest.mark.parametrize(("temp_c", "within_db"), [(-35.1, 0.03), (54.9, 0.03), (110, 0.08)])
@pytest.mark.parametrize("pin_dbm", [-20, 8.5, 19])
def test_power_wrappers_compress_like_the_model(kit, part, temp_c, within_db, pin_dbm):
    parameters = {"pin_dbm": pin_dbm} if part == "pa_power" else {}
    gain = s21(kit.run(part, temp_c, 1.0, pin_dbm, carrier=1.8e9, **parameters))
    assert db(gain) == pytest.approx(db(samples.full()[0].s(1.8e9, temp_c, pin_dbm)[1, 0]), abs=within_db)


@pytest.mark.parametrize("part", ["pa_table", "pa_s2pmdif", "pa_dscr", "pa_power", "pa_p2d", "pa_s2d"])
def test_wrappers_continue_the_slope_for_30_degrees_and_say_so(kit, part):
    inner, edge, far, further = (kit.run(part, temp_c, 2e9) for temp_c in (55, 85, 115, 200))
    assert [run.out_of_range_c for run in (inner, edge, far, further)] == [0, 0, 30, 115]
    assert db(s21(far) / s21(edge)) == pytest.approx(db(s21(edge) / s21(inner)), rel=0.15)
    assert s21(further) == s21(far)


def test_a_set_at_few_temperatures_still_gives_the_gain_between_them(tmp_path):
    model, circuit = samples.linear()
    exports.write(model, circuit, tmp_path, exports.Options("Amp", ["ads"], temps_c=[0, 60]))
    for part in ("amp_table", "amp_s2pmdif", "amp_dscr"):
        gain = s21(Kit(tmp_path / "ads", "Amp", model).run(part, 33, 2e9))
        assert db(gain) == pytest.approx(db(model.s(2e9, 33)[1, 0]), abs=0.02)


def test_every_path_in_the_kit_leads_somewhere_after_a_move(moved_kit, kit):
    library = moved_kit / re.search(r"DEFINE pa_lib (\S+)", (moved_kit / "lib.defs").read_text())[1]
    settings = dict(re.findall(r"^(\w+)=(.*)", (library / "eesof_lib.cfg").read_text(), re.M))
    assert (library / settings["DESIGN_KIT_ROOT"]).resolve() == moved_kit.resolve()
    boot = library / f"{settings['BOOT_AEL']}.ael"
    components = moved_kit / re.search(r'"/(\S+\.ael)"', boot.read_text())[1]
    wrappers = moved_kit / re.search(r'"/(\S+\.net)', components.read_text())[1]
    search_path = [
        library / place for place in (settings["VERILOGA_DIRECTORY"], *settings["INPUT_DATA_PATH"].split(";"))
    ]
    named = set(re.findall(r'"(pa[\w.]*\.\w+)"', wrappers.read_text()))
    assert len(named) == 7
    assert all(any((place / name).is_file() for place in search_path) for name in named)
    for bench in (moved_kit / "circuit" / "benches").iterdir():
        assert all((bench.parent / name).is_file() for name in re.findall(r'"(\.\./\S+)"', bench.read_text()))
    cells = set(re.findall(r'create_item\("(\w+)"', components.read_text())) - {"pa_include"}
    assert cells == set(kit.netlist.subcircuits) - {"pa_scale"}


def test_the_benches_list_the_numbers_that_their_parts_give(moved_kit, kit):
    def expected(bench):
        text = (moved_kit / "circuit" / "benches" / bench).read_text()
        return text, np.loadtxt(re.findall(r"^;((?: +[-\d.e+]+){4})$", text, re.M))

    for temp_c, freq_hz, circuit_db, table_db in expected("pa_sparams.net")[1]:
        assert db(s21(kit.run("pa_table", temp_c, freq_hz))) == pytest.approx(table_db, abs=0.03)
        assert circuit_db == pytest.approx(db(samples.true_s(freq_hz, temp_c)[1, 0]), abs=0.1)
    text, rows = expected("pa_hb.net")
    carrier_hz = float(re.search(r"bench_carrier=(\S+)", text)[1])
    assert len(rows) == 12
    for temp_c, pin_dbm, circuit_dbm, table_dbm in rows:
        gain = s21(kit.run("pa_p2d", temp_c, carrier_hz, pin_dbm, carrier=carrier_hz))
        assert pin_dbm + db(gain) == pytest.approx(table_dbm, abs=0.1)
        assert circuit_dbm == pytest.approx(table_dbm, abs=0.5)


def test_a_linear_kit_has_no_power_parts(linear_export):
    cells = Kit(linear_export / "ads", "pa", samples.linear()[0]).netlist.subcircuits
    assert set(cells) == {"pa_scale", "pa_circuit", "pa_table", "pa_s2pmdif", "pa_dscr"}
    assert not list(linear_export.rglob("*.p2d"))


def test_no_frequency_is_written_as_an_integer(moved_kit):
    """ADS's integers end at 2^31, which is 2.147 GHz."""
    paths = [*moved_kit.rglob("*.net"), *moved_kit.rglob("*.ael")]
    text = "\n".join(line for path in paths for line in statements(path))
    assert re.findall(r"(?<![\w.])\d{4,}(?![\d.e])", text) == []
    assert all(f in text for f in ("min(max(freq,1e9),3e9)", "Pt=2.5e9", "bench_carrier=2e9", '"StdForm", "2e9"'))


@given(st.floats(1e3, 1e12))
def test_a_large_number_keeps_its_digits_and_gets_an_exponent(value):
    assert re.fullmatch(r"\d(\.\d+)?e\d+", real(value))
    assert float(real(value)) == float(f"{value:.12g}")


@pytest.mark.parametrize("bench", ["pa_sparams", "pa_hb"])
def test_a_bench_asks_for_a_dataset(moved_kit, bench):
    first = statements(moved_kit / "circuit" / "benches" / f"{bench}.net")[0]
    assert first == f'Options ResourceUsage=yes UseNutmegFormat=no TopDesignName="pa_lib:{bench}:schematic"'


def test_the_components_are_loaded_where_they_can_see_the_kits_path(moved_kit):
    assert statements(moved_kit / "de/ael/boot.ael")[-1] == 'load(strcat(pa_lib_path, "/circuit/ael/components.ael"));'
