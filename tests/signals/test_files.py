"""Waveform files as people save them, and the command."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.io import loadmat, savemat

from pabehav import InputError
from pabehav.cli import main
from pabehav.signals import as_waveform, files
from tests.signals.amplifiers import heated

VALUES = np.round(np.exp(0.3j * np.arange(40)) * np.linspace(0.5, 2, 40), 4)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    heated().save("m.json")
    np.savetxt("in.csv", VALUES[:, None].view(float), delimiter=",", header="I,Q", comments="")
    common = ["--freq", "2GHz", "--temp", "25", "--pin", "-3"]
    return lambda text: CliRunner().invoke(main, ["apply", "m.json", *common, *text.split()], catch_exceptions=False)


@pytest.mark.parametrize(
    ("title", "row", "decimal"),
    [
        ("\ufeffi, q\r\n", "{i},{q}\r\n", "."),
        ("", "{i}\t{q}\n", "."),
        ("Test model 1\n\nI;Q\n", "{i};{q}\n\n", ","),
        ("Time (s),Q (V),I (V)\n", "0.1,{q},{i}\n", "."),
        ("real imag\n", "{i} {q}\n", "."),
        ("", "{i}{q:+}i\n", "."),
    ],
)
def test_tables_read_as_the_clean_one(tmp_path, title, row, decimal):
    rows = "".join(row.format(i=value.real, q=value.imag) for value in VALUES).replace(".", decimal)
    (tmp_path / "w.csv").write_text(title + rows, encoding="utf-8")
    np.testing.assert_array_equal(files.read(tmp_path / "w.csv")[0], VALUES)


def test_files_of_other_programs(tmp_path):
    savemat(tmp_path / "a.mat", {"wave": VALUES, "t": np.arange(40.0), "Fs": 2e6})
    savemat(tmp_path / "b.mat", {"I": VALUES.real, "Q": VALUES.imag, "sampleRate": 2e6})
    np.save(tmp_path / "c.npy", [VALUES.real, VALUES.imag])
    np.round(VALUES.view(float) * 1e4).astype(">i2").tofile(tmp_path / "d.sigmf-data")
    (tmp_path / "d.sigmf-meta").write_text(
        json.dumps({"global": {"core:datatype": "ci16_be", "core:sample_rate": 2e6}})
    )
    for name in ("a.mat", "b.mat", "c.npy", "d.sigmf-data"):
        waveform = as_waveform(tmp_path / name, 2e6 if name == "c.npy" else None)
        np.testing.assert_allclose(waveform.samples / waveform.samples[0], VALUES / VALUES[0], rtol=1e-6)
        assert waveform.sample_rate_hz == 2e6


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("w.csv", "I,Q\n1,2\n3,x\n5,6\n", "line 3"),
        ("w.csv", "I,Q\n1,2\nnan,1\n5,6\n", "line 3"),
        ("w.csv", "I,Q\n,2\n3,4\n5,6\n", "line 2"),
        ("w.csv", "I,Q\n#ERROR!,2\n3,4\n5,6\n", "line 2"),
        ("w.csv", "I,Q\n1,2\nabout 3,4\n5,6\n", "line 3"),
        ("w.csv", "mag,deg\n1,2\n3,4\n", "Title one"),
        ("w.csv", "I,Q\n" + "0,0\n" * 20, "all zeros"),
        ("w.csv", "I,Q\n", "no rows"),
        ("w.npy", "text", "NumPy"),
        ("w.mat", "text", "MAT-file"),
        ("w.sigmf", "text", "SigMF"),
        ("w.sigmf-meta", "{}", "is missing"),
    ],
)
def test_bad_files_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=rf"w\..*{message}"):
        as_waveform(tmp_path / name, 1e6)


def test_a_pickle_is_not_loaded(tmp_path):
    np.save(tmp_path / "w.npy", VALUES.astype(object))
    with pytest.raises(InputError, match="pickled"):
        files.read(tmp_path / "w.npy")


@pytest.mark.parametrize("name", ["o.csv", "o.npy", "o.mat", "o.sigmf-meta", "o.sigmf"])
def test_each_format_is_written_and_replaces_only_its_own(run, tmp_path, name):
    wanted = heated().apply(VALUES, 2e9, 25, -3, sample_rate_hz=1e6).samples
    for _ in range(2):
        assert run(f"in.csv --sample-rate 1MHz -o {name}").exit_code == 0
    np.testing.assert_allclose(files.read(tmp_path / name)[0], wanted, rtol=1e-6)
    assert "is an input" in run(f"{name} --sample-rate 1MHz -o {name}").output
    if name == "o.mat":
        assert loadmat(name)["sample_rate_hz"] == 1e6
    (tmp_path / name).write_bytes((tmp_path / "in.csv").read_bytes())
    assert "in the way" in run(f"in.csv --sample-rate 1MHz -o {name}").output


@pytest.mark.parametrize("form", ["%+.8e", "%+.15e", "%.8e"])
def test_a_users_table_in_the_same_notation_is_not_replaced(run, tmp_path, form):
    np.savetxt(tmp_path / "mine.csv", np.ones((20, 2)), form, delimiter=",", header="I,Q", comments="")
    before = (tmp_path / "mine.csv").read_bytes()
    assert "in the way" in run("in.csv --sample-rate 1MHz -o mine.csv").output
    assert (tmp_path / "mine.csv").read_bytes() == before


def test_the_command_prints_its_figures(run):
    assert all(word in run("ofdm:bandwidth=20MHz").output for word in ("ACLR", "EVM", "Efficiency", "peak"))
    assert "Droop" in run("pulse:width=100us,period=1ms --load 25+10j").output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in.csv", "--sample-rate"),
        ("ofdm", "needs its bandwidth"),
        ("ofdm:bandwidth=20", "must be from"),
        ("qam:bandwidth=1MHz,papr=3", "takes bandwidth"),
        ("lte.csv", "no such file"),
        ("in.csv --sample-rate 1MHz --bandwidth 2MHz --spacing 1MHz", "cannot be measured"),
        ("in.csv --sample-rate 1MHz --bandwidth 2GHz", "far beyond"),
        ("in.csv --sample-rate 1MHz --bias 5", "bias"),
    ],
)
def test_refusals_write_nothing(run, tmp_path, arguments, message):
    result = run(f"{arguments} -o o.csv")
    assert (result.exit_code, message in result.output) == (2, True), result.output
    assert not (tmp_path / "o.csv").exists()
