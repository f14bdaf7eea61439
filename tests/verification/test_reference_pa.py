"""Against the transistor circuit, at temperatures that the model never saw."""

from pathlib import Path

import numpy as np
import pytest
import skrf

import pabehav
from pabehav import metrics, verify
from pabehav.errors import InputError
from pabehav.simulators import Drive, SmallSignal, TwoPort, TwoTones, measure
from pabehav.simulators.equivalent import equivalent
from tests.simulators_available import each_simulator, needs_vacask

TEMPS_C, FREQ_HZ = [-20, 60, 100], [2.05e9, 2.55e9, 2.95e9]
CHAIN = Path(pabehav.__file__).parent.parent / "examples" / "chain"


def spec(limits, **conditions):
    return {"conditions": {"temp_c": TEMPS_C, "freq": FREQ_HZ} | conditions, "limits": limits}


@pytest.fixture(scope="module")
def truth(reference_pa):
    transistor = TwoPort.from_file(reference_pa / "circuit" / "wideband.inc")
    sweep = pabehav.read(reference_pa / "check").sweep
    curves = list(sweep.take(np.isin(sweep.temp_c, TEMPS_C) & np.isin(sweep.freq_hz, FREQ_HZ)).curves())
    s21 = np.ravel([block.s[:, 1, 0] for block in measure(transistor, SmallSignal(FREQ_HZ, TEMPS_C)).sparams])
    tones = measure(transistor, TwoTones(*np.ix_(TEMPS_C, FREQ_HZ), 12, steps_per_period=32)).two_tone
    phases_deg = np.array([np.interp(22, curve.pin_dbm, np.unwrap(curve.phase_deg, period=360)) for curve in curves])
    return {
        "gain_db": metrics.db(s21),
        "p1db_dbm": [metrics.p1db_dbm(curve) for curve in curves],
        "oip3_dbm": metrics.oip3_dbm(tones.pout_dbm, tones.im3_dbm),
        "psat_dbm": [curve.pout_dbm.max() for curve in curves],
        "pout_dbm": [np.interp(22, curve.pin_dbm, curve.pout_dbm) for curve in curves],
        "am_pm_deg": abs(metrics.wrap_deg(phases_deg - np.angle(s21, deg=True))),
    }


@needs_vacask
@pytest.mark.parametrize(
    ("name", "drive", "within"),
    [
        ("gain_db", {}, 0.05),
        ("p1db_dbm", {}, 0.2),
        ("oip3_dbm", {"pin_dbm": 12}, 1.0),
        ("psat_dbm", {}, 0.4),
        ("pout_dbm", {"pin_dbm": 22}, 0.15),
        ("am_pm_deg", {"pin_dbm": 22}, 1.0),
    ],
)
def test_figures_and_verdicts_agree_with_the_transistor(pa, truth, name, drive, within):
    worst = min(truth[name])
    limits = [{"min": bound, **drive} for bound in (worst + 2 * within, max(worst - 3 * within, 0))]
    missed, met = verify(pa, spec({name: limits})).outcomes
    np.testing.assert_allclose(met.values.ravel(), truth[name], atol=within)
    assert missed.verdict == "fail"
    assert met.verdict == "pass" or met.bound == 0


@each_simulator
def test_a_chain_is_scikit_rfs_cascade_of_the_models(pa, simulator, tmp_path):
    frequency = skrf.Frequency(2, 3, 11, unit="GHz")
    line = skrf.media.DefinedGammaZ0(frequency)
    low_pass = line.inductor(3e-9) ** line.shunt_capacitor(1.8e-12) ** line.resistor(15)
    low_pass.write_touchstone(str(tmp_path / "filter.s2p"))
    limits = {name: {"min": 0} for name in ("gain_db", "input_return_loss_db", "output_return_loss_db")}
    conditions = {"freq": frequency.f.tolist(), "trise": [5, 0, 20]}
    result = verify([pa, tmp_path / "filter.s2p", pa], spec(limits, **conditions), simulator=simulator)
    model = pabehav.load(pa / "pa.model.json")
    s = np.array(
        [(model.network(t + 5, frequency.f) ** low_pass ** model.network(t + 20, frequency.f)).s for t in TEMPS_C]
    )
    np.testing.assert_allclose(result.outcomes[0].values, metrics.db(s[..., 1, 0]), atol=0.02)
    for outcome, port in zip(result.outcomes[1:], (0, 1), strict=True):
        np.testing.assert_allclose(10 ** (-outcome.values / 20), abs(s[..., port, port]), atol=0.005)


@each_simulator
def test_a_touchstone_part_keeps_its_s_parameters_in_a_power_sweep(simulator):
    s = np.array([[0.2 - 0.3j, 0.1j], [-0.5 + 0.6j, -0.4 - 0.1j]])
    part = equivalent(simulator, "part", s, 2e9)
    np.testing.assert_allclose(measure(part, SmallSignal(2e9, 25)).sparams[0].s[0], s, atol=1e-9)
    sweep = measure(part, Drive(25, 2e9, 10)).sweep
    assert metrics.from_db(sweep.gain_db, sweep.phase_deg)[0] == pytest.approx(s[1, 0], abs=1e-4)


@each_simulator
def test_a_pad_before_the_amplifier_keeps_its_p1db_and_one_after_it_lowers_it(pa, simulator, tmp_path):
    pad = tmp_path / "pad.s2p"
    pad.write_text("# GHz S DB R 50\n1 -200 0 -6 0 -6 -50 -200 0\n4 -200 0 -6 0 -6 -50 -200 0\n")
    stated = spec({"p1db_dbm": {"min": 0}}, temp_c=80, freq=2.5e9)
    alone, before, after = (
        verify(chain, stated, simulator=simulator).outcomes[0].worst for chain in (pa, [pad, pa], [pa, pad])
    )
    assert (before, after) == pytest.approx((alone, alone - 6), abs=0.03)


@needs_vacask
def test_compression_is_found_behind_a_pad_in_ones_own_netlist(pa, tmp_path):
    pad = "r1 (in a) resistor r=247.5\nr2 (in 0) resistor r=61.11\nr3 (a 0) resistor r=61.11"  # 20 dB
    (tmp_path / "board.inc").write_text(f"subckt board (in out)\n{pad}\nx1 (a out 0) pa\nends\n")
    alone, inside = (
        verify(pa, spec({"p1db_dbm": {"min": 0}, "pout_dbm": {"min": 0, "pin_dbm": pin}}, temp_c=80, freq=2.5e9), **own)
        for pin, own in ((25, {}), (45, {"netlist": tmp_path / "board.inc"}))
    )
    assert [o.worst for o in inside.outcomes] == pytest.approx([o.worst for o in alone.outcomes], abs=0.03)


@needs_vacask
def test_the_example_chain_fails_hot_and_passes_with_a_compensating_attenuator(pa):
    fixed = verify([pa, CHAIN / "fixed-pad.s2p", pa], CHAIN / "spec.toml")
    assert [(o.label, o.temp_c) for o in fixed.outcomes if o.verdict != "pass"] == [("gain_db >= 31.2", 95)]
    assert verify([pa, CHAIN / "thermal-pad", pa], CHAIN / "spec.toml").ok


@needs_vacask
@pytest.mark.parametrize("limits", [{"pout_dbm": {"min": 0, "pin_dbm": 31}}, {"oip3_dbm": {"min": 0, "pin_dbm": 25}}])
def test_a_drive_past_the_sweep_is_refused(pa, limits):
    with pytest.raises(InputError, match="past the power data"):
        verify(pa, spec(limits))


@needs_vacask
def test_a_narrow_dip_between_the_even_frequencies_is_found(pa, tmp_path):
    rows = [(2, 0), (2.32, 0), (2.33, -3), (2.34, 0), (3, 0)]
    text = "".join(f"{ghz} -200 0 {level} 0 {level} 0 -200 0\n" for ghz, level in rows)
    (tmp_path / "dip.s2p").write_text("# GHz S DB R 50\n" + text)
    (outcome,) = verify(
        [pa, tmp_path / "dip.s2p"], spec({"p1db_dbm": {"min": 35}}, temp_c=80, freq=[2e9, 3e9])
    ).outcomes
    assert (outcome.verdict, outcome.freq_hz) == ("fail", 2.33e9)
