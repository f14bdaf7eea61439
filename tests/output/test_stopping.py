"""A command that is stopped, or runs out of memory, says so and leaves nothing behind."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from click.testing import CliRunner

from pabehav import Model
from pabehav.cli import main
from tests.exports import samples
from tests.simulators.circuits import LOSSY

PATIENCE_S = 60


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send SIGTERM")
@pytest.mark.parametrize("temps", ["25", "0,25,50,85"], ids=["in the main thread", "in a pool"])
def test_sigterm_ends_the_simulators_and_removes_temporary_folders(tmp_path, temps):
    started, temporary = tmp_path / "started", tmp_path / "temporary"
    temporary.mkdir()
    (tmp_path / "amp.cir").write_text(LOSSY["ngspice"][1])
    (tmp_path / "ngspice").write_text(f'#!/bin/sh\necho $$ >> "{started}"\nexec sleep {2 * PATIENCE_S}\n')
    (tmp_path / "ngspice").chmod(0o755)
    command = [sys.executable, "-m", "pabehav", "capture", "amp.cir", "-o", "data", "--freq", "1GHz", "--temps", temps]
    environment = os.environ | {"TMPDIR": str(temporary), "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (started.exists() and started.read_text()):
            time.sleep(0.05)
        assert any(temporary.iterdir())
        process.terminate()
        _, errors = process.communicate(timeout=PATIENCE_S)
    assert (process.returncode, errors) == (128 + signal.SIGTERM, "Stopped by SIGTERM.\n")
    assert not any(temporary.iterdir())
    assert not (tmp_path / "data").exists()
    for simulator in started.read_text().split():
        with pytest.raises(ProcessLookupError):
            os.kill(int(simulator), 0)


def predict(folder, *options):
    samples.linear()[0].save(folder / "m.json")
    return CliRunner().invoke(main, ["predict", str(folder / "m.json"), *options], catch_exceptions=False)


def test_predict_works_through_a_large_grid_in_blocks(tmp_path, monkeypatch):
    grid = ("--freq", "1GHz:3GHz:500MHz", "--temp", "0,25,85", "--pin", "-10,0")
    whole, sizes, original = predict(tmp_path, *grid), [], Model.tabulate

    def counted(*arguments, **others):
        columns = original(*arguments, **others)
        sizes.append(columns["temp_c"].size)
        return columns

    monkeypatch.setattr(Model, "tabulate", counted)
    monkeypatch.setattr(sys.modules["pabehav.cli.predict"], "ROWS_AT_ONCE", 8)
    tables = [np.loadtxt(run.stdout.splitlines()[1:], delimiter=",") for run in (whole, predict(tmp_path, *grid))]
    np.testing.assert_allclose(*tables)
    assert (len(tables[0]), max(sizes)) == (30, 8)


def test_a_predict_that_is_too_large_ends_with_a_message(tmp_path, monkeypatch):
    result = predict(tmp_path, "--freq", "1GHz:3GHz:100kHz", "--temp", "0:85:0.01")
    assert (result.exit_code, result.stdout, "Use larger steps" in result.stderr) == (2, "", True)
    monkeypatch.setattr(Model, "tabulate", lambda *_, **__: np.empty(2**58))
    result = predict(tmp_path, "--freq", "2GHz", "--temp", "25")
    assert (result.exit_code, result.stdout, "not enough memory" in result.stderr) == (2, "", True)
