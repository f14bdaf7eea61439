"""Loads, sources, supplies and harmonics, against hand-worked circuits and the reference amplifier's data."""

import numpy as np
import pytest

from pabehav import metrics
from pabehav.errors import InputError
from pabehav.simulators import Drive, Noise, SmallSignal, TwoPort, measure, supplied
from tests.simulators.circuits import CUBIC, LOSSY, cubic_input_volts, cubic_s, written
from tests.simulators_available import each_simulator, needs_ngspice, needs_vacask

# Matched. With x at its input, it sends out vdd (x + 0.2 x^2 - 0.1 x^3) / 2 and draws vdd / ohm + 0.01 x^2.
FED = {
    "ngspice": (
        "fed.lib",
        """.subckt fed a b ref vdd params: ohm=100
ra a ref 50
bgain g ref v=v(vdd,ref)*v(a,ref)*(1+0.2*v(a,ref)-0.1*v(a,ref)*v(a,ref))
rb g b 50
bsupply vdd ref i=v(vdd,ref)/ohm+0.01*v(a,ref)*v(a,ref)
.ends
""",
    ),
    "vacask": (
        "fed.va",
        """`include "disciplines.vams"
module fed(a, b, ref, vdd);
  inout a, b, ref, vdd;
  electrical a, b, ref, vdd;
  (* type="instance" *) parameter real ohm = 100;
  analog begin
    I(a, ref) <+ V(a, ref) / 50;
    I(b, ref) <+ (V(b, ref) - V(vdd, ref) * V(a, ref) * (1 + 0.2 * V(a, ref) - 0.1 * V(a, ref) * V(a, ref))) / 50;
    I(vdd, ref) <+ V(vdd, ref) / ohm + 0.01 * V(a, ref) * V(a, ref);
  end
endmodule
""",
    ),
}
# The same, with its supply of 6 V two levels down.
NESTED = {
    "ngspice": (
        "top.cir",
        ".include fed.lib\n.subckt psu p params: half=3\nVcc p 0 {2*half}\nVgg q 0 -1\nrq q 0 1\n.ends\n"
        ".subckt top a b\nx1 a b 0 p fed\nXpsu p psu\n.ends\n",
    ),
    "vacask": (
        "top.inc",
        "subckt psu (p)\nparameters half=3\nVcc (p 0) vsource dc=2*half\nVgg (q 0) vsource dc=-1\n"
        "lq (q r) inductor l=1n\nrq (r 0) resistor r=1\nends\nsubckt top (a b)\nx1 (a b 0 p) fed\nXpsu (p) psu\nends\n",
    ),
}
LOADS = np.array([0, 0.5, 0.4 + 0.3j, -0.2 - 0.6j, 1, -1, 1j, -1j])


def nested(folder, simulator):
    written(folder, *FED[simulator])
    return written(folder, *NESTED[simulator])


def phasor(sweep, name):
    unit = "db" if name == "s11" else "dbc"
    return metrics.from_db(sweep.columns[f"{name}_{unit}"], sweep.columns[f"{name}_deg"])


def outgoing(pulled):
    """b2 over the source's wave, at the angle of b2 / a1."""
    return metrics.from_db(pulled.gain_db, pulled.phase_deg) / np.sqrt(1 - pulled.load_mag**2)


@each_simulator
def test_a_linear_part_between_any_source_and_load_follows_its_s_parameters(simulator, tmp_path):
    lossy, source = written(tmp_path, *LOSSY[simulator]), np.roll(LOADS, 3)
    (s11, s12), (s21, s22) = measure(lossy, SmallSignal(2e9, 25)).sparams[0].s[0]
    pulled = measure(lossy, Drive(25, 2e9, 0, load=LOADS, source=source)).load_pull
    gamma_in = s11 + s12 * s21 * LOADS / (1 - s22 * LOADS)
    np.testing.assert_allclose(pulled.load, LOADS, atol=2e-6)
    np.testing.assert_allclose(phasor(pulled, "s11"), gamma_in, atol=5e-4)
    np.testing.assert_allclose(outgoing(pulled), s21 / (1 - s22 * LOADS) / abs(1 - source * gamma_in), rtol=1e-3)


@each_simulator
def test_compression_into_a_load_follows_the_describing_function(simulator, tmp_path):
    pulled = measure(written(tmp_path, *CUBIC[simulator]), Drive(25, 1e9, 12, load=LOADS[2:4])).load_pull
    s = cubic_s(1e9, 25)
    gain = s[1, 0] * (1 - 0.75 * 0.05 * cubic_input_volts(12) ** 2) / (1 - s[1, 1] * LOADS[2:4])
    np.testing.assert_allclose(outgoing(pulled), gain, rtol=1e-4)


@each_simulator
@pytest.mark.parametrize("where", ["pin", "inside"])
def test_supply_current_and_harmonics(simulator, where, tmp_path):
    part = written(tmp_path, *FED[simulator]) if where == "pin" else supplied(nested(tmp_path, simulator), name="VCC")
    vdd_v = np.array([8, 4])
    pulled = measure(part, Drive(25, 1e9, 10, vdd_v=vdd_v, load=0.3j, recorded_harmonics=3)).load_pull  # 1 V in
    np.testing.assert_array_equal([pulled.vdd_v, pulled.bias], [vdd_v, vdd_v])
    np.testing.assert_allclose(pulled.idd_a, vdd_v / 100 + 0.005, rtol=1e-4)
    np.testing.assert_allclose(outgoing(pulled), vdd_v / 2 * 0.925, rtol=1e-4)
    np.testing.assert_allclose(phasor(pulled, "h2"), 0.1 / 0.925, rtol=1e-3)
    np.testing.assert_allclose(phasor(pulled, "h3"), -0.025 / 0.925, rtol=1e-3)
    data = measure(part, SmallSignal(1e9, [0, 50], vdd_v=vdd_v))
    assert [block.s[0, 1, 0] / block.conditions["bias"] for block in data.sparams] == pytest.approx([0.5] * 4)
    np.testing.assert_allclose(data.quiescent.idd_a, data.quiescent.bias / 100)
    assert len(measure(part, Noise([1e9, 2e9], 25, vdd_v=vdd_v)).noise) == 2


@each_simulator
def test_a_supply_behind_a_resistor_and_a_bias_tee_sags(simulator, tmp_path):
    part = supplied(written(tmp_path, *FED[simulator]), 10, "VDD", ohm=25, henry=1e-4, farad=1e-6)
    sweep = measure(part, Drive(25, 1e9, 10, find_slow_modes=True)).sweep
    pin_v = (10 - 25 * 0.005) / 1.25
    assert (sweep.vdd_v[0], sweep.idd_a[0]) == pytest.approx((10, (10 - pin_v) / 25), rel=1e-3)
    assert sweep.gain_db == pytest.approx(metrics.db(pin_v / 2 * 0.925), abs=0.005)


@each_simulator
def test_a_cascade_gives_each_part_its_own_supply_and_parameters(simulator, tmp_path):
    first = supplied(written(tmp_path, *FED[simulator], ohm=20), 4)
    last = supplied(nested(tmp_path / "last", simulator), name="xpsu.vcc")
    sweep = measure([first, written(tmp_path, *CUBIC[simulator]), last], Drive(25, 1e9, -70)).sweep
    assert [sweep.idd1_a[0], sweep.idd3_a[0], sweep.idd_a[0]] == pytest.approx([0.2, 0.06, 0.26], rel=1e-4)
    assert (sweep.vdd_v[0], "bias" in sweep.columns) == (6, False)


@each_simulator
def test_a_part_without_its_supply_is_off(simulator, tmp_path):
    sweep = measure(written(tmp_path, *FED[simulator]), Drive(25, 1e9, -20, vdd_v=0, recorded_harmonics=2)).sweep
    assert sweep.gain_db[0] < -200


@each_simulator
def test_a_wrong_name_lists_the_sources(simulator, tmp_path):
    with pytest.raises(InputError, match=r"(?i)sources are xpsu.vcc, xpsu.vgg, and its pins are a, b"):
        supplied(nested(tmp_path, simulator), 5, "vdd")


@needs_ngspice
@pytest.mark.parametrize(
    ("lines", "message"),
    [("x1 p psu v=1\nx2 q psu v=2", "x1.vdd and x2.vdd differ"), ("vdd p 0 pwl(0 0 1n 5)", "changes with time")],
)
def test_a_supply_without_one_voltage_is_refused(lines, message, tmp_path):
    text = f".subckt psu p params: v=1\nvdd p 0 {{v}}\n.ends\n.subckt top a b\nr1 a b 1\n{lines}\n.ends\n"
    (tmp_path / "top.cir").write_text(text)
    with pytest.raises(InputError, match=message):
        supplied(TwoPort.from_file(tmp_path / "top.cir", "top"), 5, "vdd")


@needs_ngspice
@pytest.mark.parametrize(
    ("options", "message"),
    [({"load": 1.1}, "at most 1"), ({"vdd_v": 5}, "no supply"), ({"recorded_harmonics": 4}, "second or the third")],
)
def test_an_impossible_bench_is_refused(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        measure(written(tmp_path, *LOSSY["ngspice"]), Drive(25, 1e9, 0, **options))


@needs_vacask
@pytest.mark.parametrize("name", ["supply/check/power_sweep.csv", "load-pull/check/load_pull.csv"])
def test_the_reference_circuit_gives_its_data(shared_data, name):
    rows = np.genfromtxt(shared_data / "reference-pa" / name, delimiter=",", names=True)
    rows = np.random.default_rng(1).choice(rows[rows["pin_dbm"] > 10], 8)
    load = rows["load_mag"] * np.exp(1j * np.radians(rows["load_deg"])) if "load" in name else 0
    amp = supplied(TwoPort.from_file(shared_data / "reference-pa/circuit/wideband.inc"), name="vdd")
    points = (rows[axis] for axis in ("temp_c", "freq_hz", "pin_dbm"))
    pulled = measure(amp, Drive(*points, vdd_v=rows["vdd_v"], load=load, recorded_harmonics=3)).load_pull
    for column in rows.dtype.names:
        within = {"deg": 0.3, "a": 2e-4, "dbm": 0.003}.get(column.rpartition("_")[2], 0.05)
        within = 1 if column == "h3_deg" else within  # the weakest line
        np.testing.assert_allclose(pulled.columns[column], rows[column], atol=within, err_msg=column)


@needs_vacask
def test_netlists_in_a_cascade_may_define_the_same_models(tmp_path):
    text = "subckt {} (a b)\nr1 (a b) resistor r={}\nends\n"
    first, second = (written(tmp_path, f"r{ohm}.inc", text.format(f"r{ohm}", ohm)) for ohm in (20, 60))
    (block,) = measure([first, second, first], SmallSignal(1e9, 25)).sparams
    assert block.s[0, 1, 0] == pytest.approx(0.5)
