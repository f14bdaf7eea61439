import ast
import sys
from pathlib import Path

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


def test_only_its_record_names_a_simulator():
    """But for `exports/`, where ngspice is also the name of a dialect."""
    names = {name for simulator in programs.SIMULATORS.values() for name in (simulator.name, simulator.title)}
    naming = {
        path.name
        for path in Path(programs.__file__).parents[1].rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant) and node.value in names and path.parent.name != "exports"
    }
    assert naming == {"programs.py"}
