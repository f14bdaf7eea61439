import json

import pytest
from click.testing import CliRunner

from pabehav.cli import main
from tests.readers.samples import SWEEP, TOUCHSTONE


def inspect(*arguments):
    return CliRunner().invoke(main, ["inspect", *map(str, arguments)])


def test_one_file_with_no_temperature(write):
    path = write("amp.s2p", TOUCHSTONE)
    summary = json.loads(inspect(path, "--json").stdout)
    assert (summary["temperatures_c"], summary["frequency_points"]) == ([], 2)
    assert summary["peak_gain_db"] == pytest.approx(20.0432, abs=1e-4)
    assert "No temperature is stated" in inspect(path).stdout


def test_the_reading_options_reach_the_reader(write):
    path = write("sweep.csv", SWEEP.replace("pin_dbm", "Level"))
    options = ["--column", "Level=pin_dbm", "--where", "temp=85", "--output-loss", "10", "--input-loss", "1", "--json"]
    sweep = json.loads(inspect(path, *options).stdout)["sweep"]
    assert (sweep["pin_range_dbm"], sweep["pout_range_dbm"]) == ([-1, 19], pytest.approx([29.65, 45.15]))


def test_it_shows_where_each_temperature_came_from(reference_pa):
    shown = inspect(reference_pa / "noisy").stdout
    assert "name, confirmed by header line 2" in shown
    assert "Unconditionally stable" in shown
    assert "scatters" in shown


def test_bad_input_is_status_2(write):
    result = inspect(write("amp.s2p", ""))
    assert result.exit_code == 2
    assert "amp.s2p, line 1" in result.output


def test_fit_does_not_write_over_a_data_file(write):
    path = write("amp_25C.s2p", TOUCHSTONE)
    result = CliRunner().invoke(main, ["fit", str(path), "-o", str(path)])
    assert (result.exit_code, path.read_text()) == (2, TOUCHSTONE)
