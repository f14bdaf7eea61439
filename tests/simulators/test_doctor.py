import sys

from click.testing import CliRunner

from pabehav.cli import main
from pabehav.simulators import checkup, programs
from tests.simulators_available import needs_ngspice, needs_vacask


@needs_ngspice
@needs_vacask
def test_doctor_tries_both_simulators():
    result = CliRunner().invoke(main, ["doctor"])
    assert (result.exit_code, result.output.count(": works")) == (0, 2)


def test_doctor_says_how_to_get_what_is_missing(monkeypatch):
    monkeypatch.setattr(checkup, "locate", lambda simulator: None)
    result = CliRunner().invoke(main, ["doctor"])
    assert (result.exit_code, result.output.count("not found")) == (0, 2)
    assert "pip install" in result.output
    assert "conda install" in result.output


def test_doctor_fails_on_a_program_that_is_no_simulator(monkeypatch):
    for module in (checkup, programs):
        monkeypatch.setattr(module, "locate", lambda simulator: sys.executable)
    result = CliRunner().invoke(main, ["doctor"])
    assert (result.exit_code, result.output.count(": broken")) == (1, 2)
