import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pabehav import metrics
from pabehav.errors import InputError, SimulationError, SimulatorMissingError
from pabehav.simulators import (
    Baseband,
    ConvergenceError,
    Drive,
    Noise,
    SmallSignal,
    TwoPort,
    TwoTones,
    measure,
    run_deck,
)
from pabehav.simulators.small_signal import linear_sweeps
from tests.simulators.circuits import CUBIC, LOSSY, cubic_input_volts, cubic_s, written
from tests.simulators_available import each_simulator, needs_ngspice, needs_vacask


@each_simulator
def test_s_parameters_are_exact_on_an_uneven_grid_with_0_hz(simulator, tmp_path):
    amp = written(tmp_path / "a folder; with $signs", *CUBIC[simulator], trise=12.5)
    freq_hz = np.unique([0, *np.geomspace(1e3, 9.7e9, 30), *np.linspace(1e10, 4e10, 301), 5e10])
    data = measure(amp, SmallSignal(freq_hz[::-1], [85, -40]))
    assert data.temps_c == (-40, 85)
    for block in data.sparams:
        np.testing.assert_allclose(block.s, cubic_s(freq_hz, block.temp_c + 12.5), atol=1e-11)
    assert len(list(tmp_path.rglob("*.*"))) == 1


@each_simulator
def test_drive_follows_the_describing_function_in_the_order_asked(simulator, tmp_path):
    temp_c, freq_hz, pin_dbm = np.array([[85, 3e9, 14], [0, 1e9, -40], [85, 3e9, 0], [85, 3e9, 14]]).T
    sweep = measure(written(tmp_path, *CUBIC[simulator]), Drive(temp_c, freq_hz, pin_dbm)).sweep
    gain = cubic_s(freq_hz, temp_c)[:, 1, 0] * (1 - 0.75 * 0.05 * cubic_input_volts(pin_dbm) ** 2)
    np.testing.assert_array_equal(sweep.pin_dbm, pin_dbm)
    np.testing.assert_allclose(metrics.from_db(sweep.gain_db, sweep.phase_deg), gain, rtol=2e-5)
    np.testing.assert_allclose(metrics.from_db(sweep.s11_db, sweep.s11_deg), 1 / 3, atol=2e-5)


@each_simulator
def test_two_tones_give_the_cubic_product(simulator, tmp_path):
    pin_dbm = np.array([-20, 5])
    tones = measure(written(tmp_path, *CUBIC[simulator]), TwoTones(25, 1e9, pin_dbm)).two_tone
    linear_dbm, cubic = pin_dbm + metrics.db(cubic_s(1e9, 25)[1, 0]), 0.05 * cubic_input_volts(pin_dbm) ** 2
    np.testing.assert_allclose(tones.pout_dbm, linear_dbm + metrics.db(1 - 2.25 * cubic), atol=0.002)
    np.testing.assert_allclose(tones.im3_dbm, linear_dbm + metrics.db(0.75 * cubic), atol=0.02)


@each_simulator
@pytest.mark.parametrize("freq_hz", [[1e7, 3e8, 1e9, 2.2e9, 9e9], [1e9]])
def test_a_passive_has_the_noise_of_its_loss_from_any_source(simulator, freq_hz, tmp_path):
    lossy = written(tmp_path, *LOSSY[simulator])
    (block,) = measure(lossy, SmallSignal(freq_hz, 100)).sparams
    (noise,) = measure(lossy, Noise(freq_hz, 100)).noise
    (s11, s12), (s21, s22) = np.moveaxis(block.s, 0, -1)
    for source in (0, 0.5j, -0.4 - 0.3j):
        output = s22 + s12 * s21 * source / (1 - s11 * source)
        gain = abs(s21 / (1 - s11 * source)) ** 2 * (1 - abs(source) ** 2) / (1 - abs(output) ** 2)
        expected_db = 10 * np.log10(1 + (1 / gain - 1) * 373.15 / 290)
        np.testing.assert_allclose(metrics.noise_figure_db(noise, source), expected_db, atol=1e-4)


@each_simulator
def test_a_noiseless_part_has_no_noise_figure(simulator, tmp_path):
    (noise,) = measure(written(tmp_path, *CUBIC[simulator]), Noise([1e9, 2e9], 25)).noise
    np.testing.assert_allclose(metrics.noise_figure_db(noise, 0.3j), 0, atol=1e-6)


@each_simulator
def test_a_cascade_keeps_apart_two_parts_of_one_name(simulator, tmp_path):
    name, text = CUBIC[simulator]
    first = written(tmp_path / "first", name, text, trise=50)
    second = written(tmp_path / "second", name, text.replace("10*", "30*").replace("10 *", "30 *"))
    (block,) = measure([first, second], SmallSignal(2e9, 0)).sparams
    a, b = cubic_s(2e9, 50), cubic_s(2e9, 0)
    assert block.s[0, 1, 0] == pytest.approx(3 * a[1, 0] * b[1, 0] / (1 - a[1, 1] * b[0, 0]))


@needs_vacask
def test_an_edited_module_is_compiled_again(tmp_path):
    name, text = CUBIC["vacask"]
    gains = [
        measure(written(tmp_path, name, source), SmallSignal(0, 0)).sparams[0].s[0, 1, 0]
        for source in (text, text.replace("10 *", "30 *"))
    ]
    assert gains == pytest.approx([20 / 3, 20])


@needs_vacask
def test_baseband_module_gets_its_carrier_and_temperature(tmp_path):
    text = """`include "disciplines.vams"
    module bb(i_in, q_in, i_out, q_out, ref);
      inout i_in, q_in, i_out, q_out, ref;
      electrical i_in, q_in, i_out, q_out, ref;
      (* type="instance" *) parameter real carrier = 1;
      (* type="instance" *) parameter real trise = 0;
      real g;
      analog begin
        g = carrier / 1e9 * ($temperature + trise) / 300 / (1 + V(i_in, ref) ** 2 + V(q_in, ref) ** 2);
        V(i_out, ref) <+ -g * V(q_in, ref);
        V(q_out, ref) <+ g * V(i_in, ref);
      end
    endmodule"""
    sweep = measure(written(tmp_path, "bb.va", text, trise=6.85), Baseband(20, 8e9, [10, 0])).sweep
    np.testing.assert_allclose(sweep.gain_db, metrics.db([8 / 2, 8 / 1.1]), atol=1e-9)
    np.testing.assert_allclose(sweep.phase_deg, 90)


@needs_ngspice
def test_a_slow_circuit_is_run_until_it_has_settled(tmp_path):
    tank = written(tmp_path, "tank.cir", ".subckt tank a b\nl1 a m 1e-6\nc1 m b 2.533029591e-14\n.ends\n")
    sweep = measure(tank, Drive(25, 1e9, 0)).sweep  # Q is 63
    assert (sweep.gain_db[0], sweep.phase_deg[0]) == pytest.approx((0, 0), abs=0.01)


@needs_ngspice
def test_an_oscillating_point_is_reported_and_left_out(tmp_path):
    text = """.subckt singer a b
    r1 a b 100
    l1 b 0 1e-9
    c1 b 0 1e-11
    b1 0 b i=0.1*tanh(v(b))*(temper>50)
    .ends"""
    with pytest.raises(ConvergenceError, match="1 of 2 points, the first at 85 C, 1 GHz") as caught:
        measure(written(tmp_path, "singer.cir", text), Drive([25, 85], 1e9, -10))
    assert caught.value.partial.sweep.temp_c.tolist() == [25]


@each_simulator
@pytest.mark.parametrize("analysis", [SmallSignal(1e9, 25), Drive(25, 1e9, 0)])
def test_a_broken_netlist_gives_the_simulators_complaint(simulator, analysis, tmp_path):
    name, text = LOSSY[simulator]
    broken = text.replace("r2 m 0 150", "x2 m 0 nonesuch").replace("resistor r=150", "nonesuch")
    with pytest.raises(SimulationError, match="nonesuch") as caught:
        measure(written(tmp_path, name, broken), analysis)
    assert len(str(caught.value).splitlines()) < 10


@needs_vacask
def test_a_broken_module_gives_the_compilers_complaint(tmp_path):
    name, text = CUBIC["vacask"]
    with pytest.raises(SimulationError, match=r"(?s)could not compile cubic\.va.*nonesuch"):
        measure(written(tmp_path, name, text.replace("/ 100", "/ nonesuch")), SmallSignal(1e9, 25))


def test_a_missing_simulator_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SimulatorMissingError, match="install"):
        measure(written(tmp_path, *LOSSY["ngspice"]), SmallSignal(1e9, 25))


@needs_ngspice
def test_a_whole_deck_as_saved_on_windows_keeps_our_temperature(tmp_path):
    (tmp_path / "my models").mkdir()
    (tmp_path / "my models" / "amp.lib").write_text(CUBIC["ngspice"][1])
    deck = """My amplifier at 27 \u00b0C
.include "my models/amp.lib"
.SUBCKT Top in
+ out
X1 in out 0 AMP
.ENDS
.temp 27
.options temp=27
.tran 1n 1u
.control
quit
.endc
.END
"""
    (tmp_path / "top.cir").write_text(deck, encoding="utf-8-sig", newline="\r\n")
    (block,) = measure(TwoPort.from_file(tmp_path / "top.cir"), SmallSignal(1e9, 100)).sparams
    np.testing.assert_allclose(block.s[0], cubic_s(1e9, 100), atol=1e-11)


@needs_vacask
def test_a_whole_vacask_deck_loads_its_own_modules(tmp_path):
    written(tmp_path / "models", *CUBIC["vacask"])
    deck = """My amplifier
ground 0
load "models/cubic.va"
load "resistor.osdi"
include "builtins.inc"
model stage amp
subckt top (in out)
  x1 (in out 0) stage
  v1 (unused 0) vsource dc=1
  r1 (unused 0) resistor r=1
ends
control
  options temp=27
  analysis op1 op
endc
"""
    (block,) = measure(written(tmp_path, "top.sim", deck), SmallSignal(1e9, 100)).sparams
    np.testing.assert_allclose(block.s[0], cubic_s(1e9, 100), atol=1e-11)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("r1 a b 50\n", "defines no two-port"),
        (".subckt a x y\n.ends\n.subckt b x y\n.ends\n", "Name one of: a, b"),
        (".subckt a x y vdd gnd\n.ends\n", "has 4 pins"),
        (".include bad.cir\n", "includes itself"),
    ],
)
def test_a_netlist_without_one_two_port_is_refused(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        measure(written(tmp_path, "bad.cir", text), SmallSignal(1e9, 25))


@needs_ngspice
def test_a_deck_of_ones_own_gives_its_vectors():
    deck = "divider\nv1 a 0 3\nr1 a b 2\nr2 b 0 1\n.control\nop\nwrite out.raw\nquit\n.endc\n.end\n"
    assert run_deck("ngspice", deck)["out"]["b"] == pytest.approx([1])


@given(st.sets(st.integers(0, 60), min_size=1), st.floats(1, 1e9))
def test_linear_sweeps_pass_through_every_frequency(multiples, step_hz):
    freq_hz = np.array(sorted(multiples)) * step_hz
    swept_hz = np.concatenate([np.linspace(first, last, points) for points, first, last in linear_sweeps(freq_hz)])
    assert np.isclose(freq_hz[:, None], swept_hz, rtol=1e-12, atol=0).any(axis=1).all()
    assert swept_hz.size <= 1.5 * freq_hz.size


@needs_ngspice
@pytest.mark.parametrize(
    ("analysis", "message"),
    [
        (SmallSignal([], 25), "at least one frequency"),
        (SmallSignal(1e9, -300), "above absolute zero"),
        (Noise([0, 1e9], 25), "above 0 Hz"),
        (Drive(25, 1e9, np.nan), "number of dBm"),
        (Drive(25, 1e9, 0, settle_s=200), "over 100,000 periods"),
        (TwoTones(25, 1e9, 0, spacing_hz=20), "10 kHz to 200 MHz"),
    ],
)
def test_impossible_conditions_are_refused(analysis, message, tmp_path):
    with pytest.raises(InputError, match=message):
        measure(written(tmp_path, *LOSSY["ngspice"]), analysis)


@each_simulator
def test_a_name_may_have_capitals(simulator, tmp_path):
    name, text = CUBIC[simulator]
    (block,) = measure(written(tmp_path, name, text.replace("amp", "QPA2962")), SmallSignal(1e9, 25)).sparams
    np.testing.assert_allclose(block.s[0], cubic_s(1e9, 25), atol=1e-11)


@needs_vacask
def test_a_module_beside_a_netlist_is_found_whatever_its_capitals(tmp_path):
    written(tmp_path, "any.va", CUBIC["vacask"][1].replace("amp", "QPA"))
    top = written(tmp_path, "top.inc", "subckt top (a b)\nx1 (a b 0) QPA\nends\n")
    np.testing.assert_allclose(measure(top, SmallSignal(1e9, 25)).sparams[0].s[0], cubic_s(1e9, 25), atol=1e-11)


@each_simulator
def test_an_analysis_sets_any_instance_parameter(simulator, tmp_path):
    netlists = {
        "ngspice": ".subckt series a b params: ohm=1\nr1 a b {ohm}\n.ends\n",
        "vacask": "subckt series (a b)\nparameters ohm=1\nr1 (a b) resistor r=ohm\nends\n",
    }
    (tmp_path / "series.cir").write_text(netlists[simulator])
    part = TwoPort.from_file(tmp_path / "series.cir", ohm=25)
    assert measure(part, SmallSignal(1e9, 25)).sparams[0].s[0, 1, 0] == pytest.approx(0.8)
    assert measure(part, SmallSignal(1e9, 25, parameters={"ohm": 100})).sparams[0].s[0, 1, 0] == pytest.approx(0.5)
    assert measure(part, Drive(25, 1e9, 0, parameters={"ohm": 900})).sweep.gain_db == pytest.approx(-20, abs=0.01)
