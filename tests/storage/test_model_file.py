import json
import pickle
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pabehav import limits
from pabehav.dataset import Datasheet, PowerSweep
from pabehav.errors import InputError
from pabehav.metrics import noise_figure_db
from pabehav.storage.documents import checksum
from pabehav.surrogates import load
from pabehav.surrogates.block import Block
from pabehav.surrogates.loading import BLOCKS
from tests.surrogates.analytic import Analytic, gain_errors

# Files as each release wrote them, with what it predicted at POINTS. Every later release must load them as they are.
FILES = Path(__file__).with_name("files")
PREDICTIONS = json.loads((FILES / "predictions.json").read_bytes())
POINTS = np.ix_([1.8e9, 2.05e9], [-60, 55], [-20, 18])
VERSION_1 = FILES / "version-1.model.json"  # of `Analytic()`, with a noise figure of 3 dB
VERSION_2 = FILES / "version-2.model.json"
each_version = pytest.mark.parametrize("file", [VERSION_1, VERSION_2], ids=["1", "2"])


@pytest.fixture(scope="module")
def model():
    return load(VERSION_2)


def rewritten(path, change):
    """The version 2 file as another release might have written it, with a true checksum."""
    document = json.loads(VERSION_2.read_bytes())
    change(document["model"])
    path.write_text(json.dumps(document | {"checksum": checksum(document["model"])}))
    return path


@pytest.mark.parametrize("name", PREDICTIONS)
def test_a_released_file_predicts_what_it_did_and_can_be_saved_again(name, tmp_path):
    model = load(FILES / name)
    real, imag = np.array(PREDICTIONS[name])
    assert model.s(*POINTS).ravel() == pytest.approx(real + 1j * imag, abs=1e-8)
    assert list(model.data.temps_c) == [block.temp_c for block in model.data.sparams]
    model.save(tmp_path / "m.json")
    assert np.array_equal(load(tmp_path / "m.json").s(*POINTS), model.s(*POINTS))


def test_a_version_2_file_holds_all_that_was_saved(model):
    data = model.data
    assert (data.sweep.s22_db.size, data.sweep.s22_deg, data.two_tone.im3_dbm.tolist()) == (36, None, [-30, -27])
    assert data.datasheet.p1db_dbm == 33 and np.isnan(data.datasheet.psat_dbm)
    assert (data.sources[0].name, data.notes, data.noise[1].gamma_opt[0]) == ("amp.s2p", ("A note.",), 0.2j)
    assert model.bands_hz == ((1.7e9, 1.9e9), (2e9, 2.3e9))
    assert model.noise(2e9, -40).nfmin_db == pytest.approx(1.6, abs=0.01)


def test_a_version_2_file_with_bias_supply_harmonics_loads_and_heat_predicts_what_it_did(tmp_path):
    load(FILES / "version-2-powered.model.json").save(tmp_path / "m.json")
    model, saved = load(tmp_path / "m.json"), json.loads((FILES / "predictions-powered.json").read_bytes())
    columns = model.predict(2.3e9, 60, [-30, 10, 22], bias=[[24], [40]], load=[0.3j, 0.9, -0.2 + 0.1j])
    assert list(columns) == list(saved) and model.heat.tau_s == (5e-5, 2e-3) and model.bias_axis.default == 22
    assert np.array(list(columns.values())) == pytest.approx(np.array(list(saved.values())), abs=1e-6)
    assert (model.data.load_pull.load.size, model.data.bias.unit) == (84, "V")


def test_the_networks_of_version_1_go_by_what_trained_them():
    assert "gain by ELM-LM" in load(VERSION_1).description  # asked for as bpnn
    model = load(FILES / "version-1-datasheet.model.json")  # asked for as pso-elm
    assert model.kind == "pso-lm" and "datasheet-derived compression by PSO-LM" in model.description


def test_a_new_block_and_a_new_column_are_saved_and_leave_older_files_readable(model, tmp_path, monkeypatch):
    @dataclass(frozen=True, eq=False)
    class Margin(Block):
        TAG, COLUMNS = "margin", ("margin_db",)
        needed_db: float
        spare_db: float = 1.0

        def evaluate(self, point):
            return {"margin_db": point["gain_db"] - self.needed_db - self.spare_db}

    data = replace(model.data, sweep=PowerSweep(columns=model.data.sweep.columns | {"idd_a": 0.5}))
    replace(model, blocks=(*model.blocks, Margin(10.0)), data=data).save(path := tmp_path / "m.json")
    with pytest.raises(InputError, match=r"the block 'margin'.*Upgrade"):
        load(path)
    monkeypatch.setitem(BLOCKS, "margin", Margin)
    columns = load(path).predict(2e9, 25, [0, 20])
    assert list(columns)[-1] == "margin_db" and columns["margin_db"] == pytest.approx(columns["gain_db"] - 11)
    assert set(load(path).data.sweep.idd_a) == {0.5}
    assert "margin_db" not in load(VERSION_2).predict(2e9, 25)

    block = {"tag": "margin", "version": 1, "surfaces": {}, "numbers": {"needed_db": 3}}  # from before `spare_db`
    assert load(rewritten(path, lambda plain: plain["blocks"].append(block))).blocks[-1].spare_db == 1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda plain: plain["blocks"][0].update(version=2), "version 2 of the block 'small_signal'.*Upgrade"),
        (lambda plain: plain.update(heat=1), "later pabehav.*heat"),
        (lambda plain: plain["blocks"][0]["numbers"].clear(), "damaged.*delay_s"),
        (lambda plain: plain["blocks"].clear(), "damaged"),
        (lambda plain: plain["data"]["tables"][0]["columns"]["freq_hz"].pop(), "damaged.*shape"),
    ],
)
def test_a_file_that_cannot_be_understood_is_refused_in_spite_of_its_checksum(tmp_path, change, words):
    with pytest.raises(InputError, match=rf"m\.json.*{words}"):
        load(rewritten(tmp_path / "m.json", change))


def test_a_version_1_file_still_gives_its_amplifier():
    model = load(VERSION_1)
    points = np.ix_([1.8e9, 2.05e9], [-10, 55], [-20, 12, 18])
    error_db, error_deg = gain_errors(model.s(*points), Analytic().s(*points))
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


@each_version
@pytest.mark.parametrize("whole", [float, int], ids=["25.0", "25"])
def test_a_file_that_an_editor_reformatted_loads(tmp_path, file, whole):
    def number(text):
        return whole(text.removesuffix(".0")) if re.fullmatch(r"-?\d+(\.0)?", text) else float(text)

    text = json.dumps(json.loads(file.read_bytes(), parse_float=number, parse_int=number), indent=2, sort_keys=True)
    (path := tmp_path / "m.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert np.array_equal(load(path).s(*POINTS), load(file).s(*POINTS))


@each_version
@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: b"", "damaged"),
        (lambda text: b"[" * 100_000, "damaged"),
        (lambda text: pickle.dumps({"format": "pabehav model"}), "damaged"),
        (lambda text: b'{"name": "pa"}', "not a pabehav model"),
        (lambda text: re.sub(rb'"version":\d', b'"version":3', text, count=1), "version 3"),
        (lambda text: text.replace(b'"bias":[', b'"bias":[1,', 1), "checksum"),
        (lambda text: text.replace(b'"delay_s"', b'"delay"'), "checksum"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, file, damage, words):
    (path := tmp_path / "m.json").write_bytes(damage(file.read_bytes()))
    with pytest.raises(InputError, match=rf"m\.json.*{words}"):
        load(path)


@each_version
@given(st.floats(0, 1), st.sampled_from([b"", b"7", b"-", b"[", b'"', b"null", b"e999", b"\xff"]))
def test_a_mutated_file_is_refused_or_gives_the_same_model(tmp_path_factory, file, place, insert):
    text = file.read_bytes()
    at = int(place * (len(text) - 1))
    (path := tmp_path_factory.getbasetemp() / "mutated.json").write_bytes(text[:at] + insert + text[at + 1 :])
    try:
        model = load(path)
    except InputError as error:
        assert "mutated.json" in str(error)
    else:
        assert np.array_equal(model.s(*POINTS), load(file).s(*POINTS))


def test_parts_that_do_not_fit_together_are_refused(model, tmp_path):
    wrong = replace(model.small_signal, s21=model.compression.s21)
    replace(model, blocks=(wrong,)).save(tmp_path / "m.json")
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "m.json")


def test_a_missing_or_oversized_file_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="cannot read"):
        load(tmp_path / "none.json")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    with pytest.raises(InputError, match="over the limit"):
        load(VERSION_1)


def test_an_interrupted_save_leaves_the_earlier_file(model, tmp_path, monkeypatch):
    def interrupted(draft, target):
        draft.write_bytes(draft.read_bytes()[:100])
        raise KeyboardInterrupt

    model.save(path := tmp_path / "m.json")
    earlier = path.read_text()
    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == [earlier]
