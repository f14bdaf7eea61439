import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pabehav import limits
from pabehav.dataset import Datasheet
from pabehav.errors import InputError
from pabehav.metrics import noise_figure_db
from pabehav.surrogates import load
from tests.surrogates.analytic import Analytic, gain_errors

# A BPNN of `Analytic()` with a noise figure of 3 dB. Every later release must load it as it is.
VERSION_1 = Path(__file__).with_name("version-1.model.json")
POINTS = np.ix_([1.8e9, 2.05e9], [-10, 55], [-20, 12, 18])


def test_a_version_1_file_still_gives_its_amplifier():
    model = load(VERSION_1)
    error_db, error_deg = gain_errors(model.s(*POINTS), Analytic().s(*POINTS))
    assert error_db < 0.1 and error_deg < 0.5
    assert noise_figure_db(model.noise(2e9, 25)) == pytest.approx(3, abs=0.01)


def test_a_loaded_model_is_identical_and_holds_its_data(model, tmp_path):
    block = replace(model.data.sparams[0], s=model.data.sparams[0].s * [[1, np.nan], [1, 1]])
    data = replace(model.data, sparams=(block,), datasheet=Datasheet([np.nan], [2e9], [30], [33], [np.nan]))
    model = replace(model, data=data, notes=("25 \N{DEGREE SIGN}C",)).with_port_delay((1e-11, 0))
    model.save(path := tmp_path / "new folder" / "m.json")
    loaded = load(path)
    assert np.array_equal(loaded.s(*POINTS), model.s(*POINTS))
    assert np.array_equal(loaded.data.sparams[0].s, block.s, equal_nan=True)
    assert np.array_equal(loaded.data.sweep.pout_dbm, data.sweep.pout_dbm)
    assert (loaded.notes, loaded.expected_error) == (model.notes, model.expected_error)
    json.loads(path.read_text("ascii"), parse_constant=pytest.fail)  # NaN is not JSON
    assert list(path.parent.iterdir()) == [path]


def test_a_file_that_an_editor_reformatted_loads(tmp_path):
    text = json.dumps(json.loads(VERSION_1.read_bytes()), indent=2, sort_keys=True)
    (path := tmp_path / "m.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert np.array_equal(load(path).s(*POINTS), load(VERSION_1).s(*POINTS))


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: b"", "damaged"),
        (lambda text: b"[" * 100_000, "damaged"),
        (lambda text: pickle.dumps({"format": "pabehav model"}), "damaged"),
        (lambda text: b'{"name": "pa"}', "not a pabehav model"),
        (lambda text: text.replace(b'"version":1', b'"version":2'), "version 2"),
        (lambda text: text.replace(b'"bias":[', b'"bias":[1,', 1), "checksum"),
        (lambda text: text.replace(b'"delay_s"', b'"delay"'), "'delay_s' is missing"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage, words):
    (path := tmp_path / "m.json").write_bytes(damage(VERSION_1.read_bytes()))
    with pytest.raises(InputError, match=rf"m\.json.*{words}"):
        load(path)


@given(st.floats(0, 1), st.sampled_from([b"", b"7", b"-", b"[", b'"', b"null", b"e999", b"\xff"]))
def test_a_mutated_file_is_refused_or_gives_the_same_model(tmp_path_factory, place, insert):
    text = VERSION_1.read_bytes()
    at = int(place * (len(text) - 1))
    (path := tmp_path_factory.getbasetemp() / "mutated.json").write_bytes(text[:at] + insert + text[at + 1 :])
    try:
        model = load(path)
    except InputError as error:
        assert "mutated.json" in str(error)
    else:
        assert np.array_equal(model.s(*POINTS), load(VERSION_1).s(*POINTS))


def test_parts_that_do_not_fit_together_are_refused(model, tmp_path):
    wrong = replace(model.small_signal, s21=model.compression.s21)
    replace(model, small_signal=wrong).save(tmp_path / "m.json")
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "m.json")


def test_a_missing_or_oversized_file_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="cannot read"):
        load(tmp_path / "none.json")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    with pytest.raises(InputError, match="over the limit"):
        load(VERSION_1)


def test_an_interrupted_save_leaves_the_earlier_file(model, tmp_path, monkeypatch):
    def interrupted(path, content):
        path.write_text(content[:100].decode())
        raise KeyboardInterrupt

    model.save(path := tmp_path / "m.json")
    earlier = path.read_text()
    monkeypatch.setattr(Path, "write_bytes", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == [earlier]
