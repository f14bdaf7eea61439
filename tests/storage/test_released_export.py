"""A folder as pabehav 0.1.0 exported it, less its report."""

import json
import shutil
from pathlib import Path

import pytest

import pabehav
from pabehav.exports import Manifest
from tests.simulators_available import needs_ngspice


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).with_name("files") / "export-1", tmp_path / "out")


@needs_ngspice
def test_it_validates_and_verifies(folder):
    result = pabehav.validate(folder)
    assert result.ok and {row.export: row.verdict for row in result.rows}["ngspice"] == "pass"
    gain_db = float(pabehav.load(folder / "pa.model.json").predict(2e9, 85)["gain_db"])
    for least_db, is_met in ((gain_db - 3, True), (gain_db + 3, False)):
        spec = {"conditions": {"temp_c": [85], "freq": ["2 GHz"]}, "limits": {"gain_db": {"min": least_db}}}
        assert pabehav.verify(folder, spec).ok == is_met


def test_it_can_be_exported_over(folder):
    assert pabehav.export(folder / "pa.model.json", folder, formats="touchstone", temps_c=[30]).ok
    assert [path.name for path in folder.glob("*/*")] == ["pa_p30C.s2p"]
    assert json.loads((folder / "pa.model.json").read_bytes())["version"] == 2


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_changed_value_in_its_manifest_is_refused(folder, saved_again):
    manifest, path = Manifest.load(folder), folder / "manifest.json"
    if saved_again:
        manifest.save(folder)
        assert (Manifest.load(folder).circuit.probes.sweep.pout_dbm == manifest.circuit.probes.sweep.pout_dbm).all()
    record = json.loads(path.read_bytes())
    record["circuit"]["errors"]["s21_db"] += 0.01
    path.write_text(json.dumps(record))
    with pytest.raises(pabehav.InputError, match="checksum"):
        Manifest.load(folder)
