"""Small-signal figures of an amplifier simple enough to work by hand."""

import json
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner

from pabehav import verify
from pabehav.cli import main
from pabehav.errors import InputError, SimulationError, SimulatorMissingError
from pabehav.metrics import db
from pabehav.simulators import programs
from tests.simulators_available import each_simulator, needs_ngspice
from tests.verification.conftest import export_circuits, flat_data

pytestmark = needs_ngspice

CONDITIONS = {"temp_c": [-40, 85], "freq": ["1.5 GHz", "2.5 GHz"]}
PAD = "# GHz S DB R 50\n1 -200 0 -3 0 -3 0 -200 0\n3 -200 0 -3 0 -3 0 -200 0\n"
BOARDS = {
    "ngspice": '.include "{lna}/spice/pa.ngspice.lib"\n.param hot=20\n.subckt board in out\nr1 in a 50\n'
    "x1 a out 0 pa trise={{hot}}\n.ends\n",
    "vacask": "subckt board (in out)\nr1 (in a) resistor r=50\nx1 (a out 0) pa trise=20\nends\n",
}


def spec(limits, **conditions):
    return {"conditions": CONDITIONS | conditions, "limits": limits}


@each_simulator
def test_each_figure_is_the_hand_worked_one(lna, simulator):
    expected = {
        "gain_db": 18.8,
        "flatness_db": 0,
        "drift_db_per_c": 0.02,
        "input_return_loss_db": 20,
        "output_return_loss_db": 6.02,
        "mu": 0.99 / (0.5 - 0.1 * (0.05 - 0.1161) + 0.1161),
        "noise_figure_db": 2,
    }
    outcomes = verify(lna, spec({name: {"min": 0} for name in expected}), simulator=simulator).outcomes
    for outcome, value in zip(outcomes, expected.values(), strict=True):
        assert outcome.measured == pytest.approx(value, rel=1e-3, abs=1e-6), outcome.label
        assert abs(outcome.worst - value) <= outcome.model_error + 1e-3 * value + 1e-5, outcome.label
        assert outcome.model_error < (0.25 if "drift" in outcome.label else 0.1) * value or value == 0
    assert (outcomes[0].temp_c, outcomes[5].temp_c) == (85, -40)


def test_a_mismatched_load_is_tried_at_every_phase(lna):
    low, high = verify(lna, spec({"gain_db": {"min": 0, "max": 30, "load_vswr": 3}}, temp_c=25)).outcomes
    assert [low.worst, high.worst] == pytest.approx(db(10 * np.sqrt(0.75) / np.array([1.25, 0.75])), abs=0.03)


@pytest.mark.parametrize(
    ("limit", "verdict", "status", "status_if_allowed"),
    [("min = 18.5", "pass", 0, 0), ("min = 18.5, guard = 0.4", "marginal", 1, 0), ("min = 19", "fail", 1, 1)],
)
def test_the_command_gates_on_the_verdict(lna, limit, verdict, status, status_if_allowed, tmp_path):
    (tmp_path / "s.toml").write_text(f"[conditions]\ntemp_c = [-40, 85]\nfreq = 2e9\n[limits]\ngain_db = {{ {limit} }}")
    command = ["verify", str(lna), "--spec", str(tmp_path / "s.toml")]
    result = CliRunner().invoke(main, [*command, "--json", tmp_path / "r.json", "--junit", tmp_path / "ci" / "r.xml"])
    assert (result.exit_code, verdict in result.output, "85 C, 2 GHz" in result.output) == (status, True, True)
    record = json.loads((tmp_path / "r.json").read_text())
    assert (record["ok"], record["limits"][0]["verdict"]) == (not status, verdict)
    assert record["limits"][0]["worst"] == pytest.approx(18.8, abs=0.02)
    assert len(ElementTree.parse(tmp_path / "ci" / "r.xml").findall("testsuite/testcase/failure")) == status
    assert json.loads(CliRunner().invoke(main, [*command, "--json"]).stdout) == record
    assert CliRunner().invoke(main, [*command, "--allow-marginal"]).exit_code == status_if_allowed


def test_a_specification_may_hold_numpys_numbers(lna):
    conditions = {"temp_c": np.array([-40, 85]), "freq": np.float32(2e9)}
    limits = {"conditions": conditions, "limits": {"gain_db": {"min": np.int64(18)}}}
    assert verify(lna, limits).ok
    with pytest.raises(InputError, match="'spice' is not a simulator"):
        verify(lna, limits, simulator="spice")


def test_an_edited_circuit_cannot_buy_a_pass(lna, tmp_path):
    """The written file is what is simulated, and its distance from the data counts against the margin."""
    copy = shutil.copytree(lna, tmp_path / "edited")
    netlist = copy / "spice" / "pa.ngspice.lib"
    netlist.write_text(netlist.read_text().replace("temper + trise", "temper + trise - 30"))
    (outcome,) = verify(copy, spec({"gain_db": {"min": 19}}), simulator="ngspice").outcomes
    assert (outcome.worst, outcome.model_error) == pytest.approx((19.4, 0.6), abs=0.03)
    assert (outcome.verdict, "failed its own validation" in outcome.reason) == ("fail", True)


@pytest.mark.parametrize("limits", [{"gain_db": {"min": 0}}, {"mu": {"min": 1}}])
def test_nothing_passes_without_a_simulation(lna, limits, tmp_path, monkeypatch):
    copy = shutil.copytree(lna, tmp_path / "broken")
    (copy / "spice" / "pa.ngspice.lib").write_text(".subckt pa a b c params: trise=0\nx1 a b nonesuch\n.ends\n")
    with pytest.raises(SimulationError, match="nonesuch"):
        verify(copy, spec(limits), simulator="ngspice")
    monkeypatch.setattr(programs, "locate", lambda simulator: None)
    with pytest.raises(SimulatorMissingError, match="Nothing was verified"):
        verify(lna, spec(limits))


def test_ngspice_serves_when_it_is_alone(lna, monkeypatch):
    locate = programs.locate
    monkeypatch.setattr(programs, "locate", lambda simulator: locate(simulator) if simulator == "ngspice" else None)
    assert verify(lna, spec({"gain_db": {"min": 0}})).simulator == "ngspice"


@pytest.mark.parametrize(
    ("limits", "conditions", "message"),
    [
        ({"gain_db": {"min": 0}}, {"temp_c": [-40, 86]}, "valid at -40 to 85 C, not -40 to 86 C"),
        ({"gain_db": {"min": 0}}, {"trise": 5}, "with its trise of 5"),
        ({"gain_db": {"min": 0}}, {"trise": [0, 0]}, "2 values for 1 parts"),
        ({"gain_db": {"min": 0}}, {"freq": [2e9, 4e9]}, "to 3 GHz, not 2 GHz to 4 GHz"),
        ({"mu": {"min": 1, "freq": ["1 GHz", "10 GHz"]}}, {}, "has data for 1 GHz to 3 GHz"),
        ({"p1db_dbm": {"min": 0}}, {}, "linear only"),
        ({"p1db_dbm": {"min": 0}}, {"load_vswr": 2}, "linear only"),
        ({"oip3_dbm": {"min": 0, "pin_dbm": 0}}, {}, "linear only"),
    ],
)
def test_what_the_data_cannot_support_is_refused(lna, limits, conditions, message):
    with pytest.raises(InputError, match=message):
        verify(lna, spec(limits, **conditions))


def test_instability_outside_the_band_is_found_in_the_data(tmp_path):
    data = flat_data([[0.1, 0.01], [10, 0.5]], temps_c=[25])
    s = data.sparams[0].s.copy()
    s[:3, 0, 1] = 0.1
    data = replace(data, sparams=(replace(data.sparams[0], s=s),))
    out = export_circuits(data, tmp_path / "out", model="elm", band_hz=(2e9, 3e9))
    (outcome,) = verify(out, spec({"mu": {"min": 1}}, temp_c=25, freq=[1e9, 3e9])).outcomes
    assert (outcome.verdict, outcome.worst) == ("fail", pytest.approx(0.99 / 1.595))
    for gain in verify(out, spec({"gain_db": {"min": 0, "max": 30}}, temp_c=25, freq=[2e9, 3e9])).outcomes:
        assert abs(gain.worst - 20) <= 1.1 * gain.model_error + 1e-6  # ripple between the data's points counts too
    with pytest.raises(InputError, match="is noiseless"):
        verify(out, spec({"noise_figure_db": {"max": 3}}, temp_c=25, freq=2.5e9))


@each_simulator
def test_a_warm_pad_adds_its_loss_and_its_noise(lna, simulator, tmp_path):
    (tmp_path / "pad.s2p").write_text(PAD)
    limits = {"gain_db": {"min": 0}, "noise_figure_db": {"max": 9}}
    gain, noise = verify(
        [tmp_path / "pad.s2p", lna], spec(limits, temp_c=25, trise=[50, 10]), simulator=simulator
    ).outcomes
    assert gain.worst == pytest.approx(16.8, abs=0.02)
    assert 10 ** (noise.worst / 10) == pytest.approx(
        1 + (10**0.3 - 1) * 348.15 / 290 + (10**0.2 - 1) * 10**0.3, rel=0.01
    )


@each_simulator
def test_a_netlist_of_ones_own_is_simulated_around_the_export(lna, simulator, tmp_path):
    board = tmp_path / "board.txt"
    board.write_text(BOARDS[simulator].format(lna=lna.as_posix()))
    limits = {"gain_db": {"min": 0}, "mu": {"min": 1}, "noise_figure_db": {"min": 3}}
    result = verify(lna, spec(limits, temp_c=[-60, 65]), netlist=board)
    assert result.outcomes[0].worst == pytest.approx(18.8 + db(2 / 3 / (1 - 0.1 / 3)), abs=0.03)
    assert result.ok
    with pytest.raises(InputError, match=r"not -20 to 86 C \(with its trise of 20\)"):
        verify(lna, spec(limits, temp_c=[-40, 66]), netlist=board)
    board.write_text("\n".join(line for line in board.read_text().splitlines() if not line.startswith("x1")))
    with pytest.raises(InputError, match="does not use the export"):
        verify(lna, spec(limits), netlist=board, subckt="board")
