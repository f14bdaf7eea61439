import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skrf.io import Mdif, Touchstone

from pabehav import exports, readers
from pabehav.dataset import Dataset, NoiseParameters, Source, SParameters
from pabehav.errors import InputError
from pabehav.exports import grids
from pabehav.exports.rendering import Templates
from pabehav.exports.tables import LoadedCurve, PowerCurve, PowerTable, SParameterTable, rising
from pabehav.metrics import db
from tests.exports import samples


def touchstone_only(model, folder, **options):
    return exports.write(model, None, folder, exports.Options(formats=["touchstone"], **options))


@pytest.mark.parametrize("name", ["pa.mdf", "pa_s2p.mdf"])
def test_scikit_rf_reads_the_ads_tables_with_s21_in_its_place(full_export, name):
    networks = Mdif(full_export / "ads/circuit/data" / name).networks
    assert {network.params["temp_c"] for network in networks} >= {-40, 0, 25, 85}
    for network in networks:
        temp_c = network.params["temp_c"]
        np.testing.assert_allclose(network.s, samples.full()[0].s(network.f, temp_c), rtol=1e-7)
        np.testing.assert_allclose(network.s, samples.true_s(network.f, temp_c), rtol=0.005, atol=0.001)


def test_scikit_rf_reads_the_noise(full_export):
    true = samples.true_noise(85.0)
    rows = Touchstone(full_export / "touchstone/pa_p85C.s2p").noise
    network = Mdif(full_export / "ads/circuit/data/pa_s2p.mdf").networks[-1]
    assert (rows[0, 0], rows[-1, 0]) == (true.freq_hz[0], true.freq_hz[-1])
    columns = true.nfmin_db, abs(true.gamma_opt), np.angle(true.gamma_opt, deg=True), true.rn_ohm / 50
    for column, wanted in zip(rows.T[1:], columns, strict=True):
        np.testing.assert_allclose(np.interp(true.freq_hz, rows[:, 0], column), wanted, rtol=0.01)
    assert network.interpolate(true.freq_hz).nfmin_db == pytest.approx(true.nfmin_db, abs=0.01)


def test_p2d_is_absolute_and_s2d_starts_from_zero(full_export):
    def first_power_row(name, titles):
        text = (full_export / "ads/circuit/data" / name).read_text()
        assert text.startswith("VAR")
        return np.array(re.search(rf"% {titles}.*\n(.*)", text)[1].split(), dtype=float)

    s = samples.true_s(1e9, -40)
    pin_dbm, p2_dbm, _, _, s21_db, s21_deg, s12_db, *_ = first_power_row("pa.p2d", "P1")
    assert (s21_db, s12_db, p2_dbm - pin_dbm) == pytest.approx(db([s[1, 0], s[0, 1], s[1, 0]]), abs=0.2)
    assert s21_deg == pytest.approx(np.angle(s[1, 0], deg=True), abs=0.2)
    assert first_power_row("pa.s2d", "PIN")[1:] == pytest.approx([0, 0], abs=0.01)


def test_port_2_power_rises_even_where_the_output_folds_back():
    assert rising(np.array([10.0, 20, 19, 19.5, 25])) == pytest.approx([10, 20, 20.001, 20.002, 25])


def test_a_set_at_a_drive_is_compressed_and_says_so(full_export):
    path = full_export / "touchstone/pin_p10dBm/pa_p10dBm_p25C.s2p"
    sweep = samples.true_sweep()
    wanted = sweep.take((sweep.temp_c == 25) & (sweep.pin_dbm == 10))
    freq_hz, s = Touchstone(path).get_sparameter_arrays()
    np.testing.assert_allclose(np.interp(wanted.freq_hz, freq_hz, db(s[:, 1, 0])), wanted.gain_db, atol=0.05)
    assert "10 dBm available" in path.read_text()


def test_real_and_imaginary_parts_can_be_interpolated_despite_a_long_delay(tmp_path):
    model = samples.linear()[0].with_port_delay((1e-9, 1e-9))  # 36 degrees from one measured point to the next
    touchstone_only(model, tmp_path, temps_c=[27.5])
    freq_hz, s = Touchstone(tmp_path / "touchstone/pa_p27.5C.s2p").get_sparameter_arrays()
    at_hz = np.random.default_rng(0).uniform(1e9, 3e9, 2000)
    assert abs(db(np.interp(at_hz, freq_hz, s[:, 1, 0]) / model.s(at_hz, 27.5)[:, 1, 0])).max() < 0.02


def test_temperatures_are_added_where_the_gain_bends(tmp_path):
    def bent(temp_c):
        return SParameters(
            temp_c, samples.FREQ_HZ, samples.true_s(samples.FREQ_HZ, 25) * 10 ** (-((temp_c / 40) ** 2) / 20)
        )

    model = samples.trained(Dataset(tuple(map(bent, (-60.0, -20.0, 20.0, 60.0, 100.0)))))
    temps_c = touchstone_only(model, tmp_path).grids.touchstone_temps_c
    at_c = np.linspace(-60, 100, 641)
    assert abs(np.interp(at_c, temps_c, (temps_c / 40) ** 2) - (at_c / 40) ** 2).max() < 0.012


def test_the_power_tables_can_be_interpolated(full_export):
    model, chosen = samples.full()[0], exports.Manifest.load(full_export).grids
    assert 0 < grids.power_error_db(model, chosen) < 0.02
    assert grids.shortfall(model, chosen) is None
    assert "narrower --band" in grids.shortfall(model, replace(chosen, pins_dbm=chosen.pins_dbm[::6]))


def test_tables_stay_within_the_measurements_unless_told(tmp_path):
    model = samples.linear()[0]
    with pytest.raises(InputError, match=r"100 C is outside.*--extrapolate"):
        touchstone_only(model, tmp_path / "out", temps_c=[25, 100])
    assert not (tmp_path / "out").exists()
    touchstone_only(model, tmp_path, temps_c=[25, 100], extrapolate=True)
    assert ["EXTRAPOLATED" in path.read_text() for path in sorted(tmp_path.rglob("*.s2p"))] == [True, False]
    assert touchstone_only(model, tmp_path, extrapolate=True).grids.touchstone_temps_c[[0, -1]].tolist() == [-70, 115]


def test_a_drive_needs_a_sweep_that_reaches_it(tmp_path):
    with pytest.raises(InputError, match="linear only"):
        touchstone_only(samples.linear()[0], tmp_path, pins_dbm=[0])
    with pytest.raises(InputError, match="above the sweep"):
        touchstone_only(samples.full()[0], tmp_path, pins_dbm=[25])


def test_headers_say_what_the_model_is(linear_export, full_export):
    for name in ("touchstone/pa_m40C.s2p", "veriloga/pa.va", "spice/pa.xyce.lib", "ads/circuit/data/pa.mdf"):
        linear, full = ((folder / name).read_text() for folder in (linear_export, full_export))
        assert all(words in linear for words in ("amplifier.s2p", "ELM", "-40 to 85 C", "linear only", "noiseless"))
        assert "linear only" not in full
        assert "noiseless" not in full


def test_a_users_text_stays_in_its_comment(tmp_path):
    model, circuit = samples.linear()
    nasty = 'Verst\u00e4rker\n.control\r\nshell EVIL\u2028*/ `include "x" {{ 7*7 }} EVIL\\'
    data = replace(model.data, sources=(Source(nasty, "S-parameters", (), "name"),))
    manifest = exports.write(replace(model, data=data, notes=(nasty * 9,)), circuit, tmp_path)
    for name in manifest.files.keys() - {"pa.model.json", "ads/README.txt"}:
        for line in (tmp_path / name).read_text(encoding="ascii").splitlines():
            assert "EVIL" not in line or re.fullmatch(r"(!|//|\*|;) [^\\`*]*", line), name


@pytest.mark.parametrize(
    ("template", "suffix"),
    [
        ("touchstone/table.s2p", "s2p"),
        ("ads/table.mdf", "mdf"),
        ("ads/s2p.mdf", "mdf"),
        ("ads/power.mdf", "mdf"),
        ("ads/amplifier.p2d", "p2d"),
        ("ads/amplifier.s2d", "s2d"),
    ],
)
@settings(max_examples=8)
@given(
    seed=st.integers(0, 2**32), count=st.integers(2, 9), temp_c=st.integers(-2000, 2000).map(lambda tenths: tenths / 10)
)
def test_write_then_read_is_the_identity(tmp_path_factory, template, suffix, seed, count, temp_c):
    random = np.random.default_rng(seed)

    def values(*shape, decades=(-3, 2)):
        return 10 ** random.uniform(*decades, shape) * np.exp(2j * np.pi * random.random(shape))

    def pairs(complex_values):
        return np.column_stack([db(complex_values), np.angle(complex_values, deg=True)])

    freq_hz, pins_dbm = np.cumsum(random.integers(10**6, 10**10, count)) * 1.0, np.arange(-count, 0.0)
    s, change, s11, s22 = values(4, count), values(count, decades=(-0.1, 0.1)), values(count), values(count)
    noise = NoiseParameters(
        temp_c, freq_hz, random.uniform(0.1, 9, count), values(count, decades=(-2, -0.1)), abs(s[0])
    )
    table, gain = SParameterTable(temp_c, freq_hz, *s, noise, noise), s[1, -1] * change
    pout_dbm = pins_dbm + db(gain)
    curve = PowerCurve(freq_hz[-1], pins_dbm, pout_dbm, rising(pout_dbm), *map(pairs, (change, s11, gain, s[2], s22)))
    context = {"table": table, "tables": [table], "power_tables": [PowerTable(temp_c, table, (curve,))]}
    columns = {"pin_dbm": pins_dbm, "pout_dbm": pout_dbm, "phase_deg": np.angle(gain, deg=True)}
    context["loaded_curves"] = [LoadedCurve({"temp_c": temp_c, "freq": freq_hz[-1]}, columns)]
    path = tmp_path_factory.mktemp("round trip") / f"amp.{suffix}"
    path.write_text(Templates().render(f"{template}.j2", {"name": "amp", "header": ["test"], **context}))

    data = readers.read(path)
    assert data.temps_c == (temp_c,)
    if "power" not in template:
        np.testing.assert_array_equal(data.sparams[0].freq_hz, freq_hz)
        np.testing.assert_allclose(data.sparams[0].s.transpose(2, 1, 0).reshape(4, -1), s, rtol=1e-7)
        for column in ("freq_hz", "nfmin_db", "gamma_opt", "rn_ohm"):
            np.testing.assert_allclose(getattr(data.noise[0], column), getattr(noise, column), rtol=1e-7)
    if "power" in template or "amplifier" in template:
        np.testing.assert_allclose(data.sweep.pout_dbm, pout_dbm, atol=1e-6)
        np.testing.assert_allclose(np.exp(1j * np.radians(data.sweep.phase_deg)), gain / abs(gain), atol=1e-7)
