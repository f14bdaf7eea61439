"""Each command replaces its own earlier output, and nothing else."""

import json
import os
import re
import shutil

import pytest
from click.testing import CliRunner

import pabehav
from pabehav import InputError, exports, pipeline, validation, verification
from pabehav.cli import main
from pabehav.output.staging import SWAP_FOLDER
from tests.conftest import ROOT
from tests.exports import samples
from tests.exports.test_output_folder import snapshot, write
from tests.simulators.circuits import LOSSY
from tests.simulators_available import needs_ngspice

EXPORT = "export data -o out --model elm --format touchstone --temps 0,25"
EXPORT_IN_PLACE = "export out/pa.model.json -o out --format touchstone --temps 0,25"
VERIFY = "verify --spec spec.toml"
CAPTURE = "capture amp.cir -o captured --temps 25 --freq 1GHz --no-power"


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    for temp_c in (0, 25, 85):
        samples.linear()[0].network(temp_c).write_touchstone(tmp_path / "data" / f"amp_{temp_c}C.s2p")
    (tmp_path / "spec.toml").write_text("[conditions]\ntemp_c = 25\nfreq = 2e9\n[limits]\ngain_db = { min = 10 }")
    (tmp_path / "amp.cir").write_text(LOSSY["ngspice"][1])
    shutil.copy(ROOT / "examples" / "chain" / "fixed-pad.s2p", "pad.s2p")
    return tmp_path


def run(command):
    result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture
def refused(work, monkeypatch):
    """Runs a command that must end with this message before any slow work, and change nothing."""

    def check(command, message):
        before = snapshot(work)
        with monkeypatch.context() as patch:
            for module, slow_work in ((pipeline, "fit"), (validation, "validate"), (verification, "verify")):
                patch.setattr(module, slow_work, lambda *_, **__: pytest.fail("the work was begun"))
            result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
        assert (result.exit_code, message in result.output) == (2, True), result.output
        assert snapshot(work) == before

    return check


def other_model():
    return samples.linear()[0].with_port_delay((1e-11, 0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--json pad.s2p out", "pad.s2p names a Touchstone part"),
        ("--json mistyped.s2p out", "put --json last"),
        ("out --junit spec.toml", "spec.toml is in the way"),
        ("out --report amp.cir", "amp.cir is in the way"),
        ("out --json out/manifest.json", "manifest.json is in the way"),
        ("out --json out/pa.model.json", "pa.model.json is in the way"),
        ("out --json spec.toml/r.json", "a folder is needed"),
        ("out --json results --junit out/../results", "two outputs"),
    ],
)
def test_verify_writes_over_no_input(work, refused, options, message):
    write(work / "out")
    refused(f"{VERIFY} {options}", message)


@needs_ngspice
def test_verify_replaces_its_own_results_each_with_its_like(work, refused):
    write(work / "out", formats=["spice"])
    (work / "r.xml").touch()
    for _ in range(2):
        run(f"{VERIFY} out --json r.json --junit r.xml")
    assert json.loads((work / "r.json").read_text())["ok"]
    run(f"{VERIFY} out --report {os.devnull}")
    refused(f"{VERIFY} out --junit r.json", "r.json is in the way")
    refused(f"{VERIFY} out --json r.xml", "r.xml is in the way")
    run(EXPORT)
    assert not (work / "out" / "verify.html").exists()
    refused(f"{VERIFY} out --report out/report.html", "report.html is in the way")
    (work / "out" / "verify.html").write_text("<!DOCTYPE html><title>My notes on pabehav</title>")
    refused(f"{VERIFY} out", "give another --report")


@pytest.mark.parametrize("name", ["report.html", "validation.json"])
def test_a_users_file_named_like_a_report_stops_validate_and_export(work, refused, name):
    write(work / "out")
    (work / "out" / name).write_text("What I think of pabehav")
    refused("validate out", f"{name} is in the way")
    refused(EXPORT, f"{name} is in the way")


def test_a_table_in_the_way_is_refused_before_the_simulators_run(work, refused):
    samples.linear()[0].save("m.json")
    (work / "out" / "touchstone").mkdir(parents=True)
    (work / "out" / "touchstone" / "pa_p25C.s2p").write_text("! pa: written by pabehav, and tuned by hand")
    refused("export m.json -o out --format touchstone --temps 25", "pa_p25C.s2p is in the way")


def test_ordinary_reruns_need_no_flag(work):
    for command in (EXPORT, f"{EXPORT} --seed 1", "validate out", f"{EXPORT_IN_PLACE} --port-delay 5ps", EXPORT):
        run(command)
    for path in (work / "out" / "touchstone").iterdir():  # as a checkout on Windows leaves them
        path.write_bytes(path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    (work / "out" / "pa.model.json").unlink()
    write(work / "out", temps_c=[10])
    assert [path.name for path in (work / "out" / "touchstone").iterdir()] == ["pa_p10C.s2p"]


def test_a_fitted_model_is_exported_where_it_lies_and_stays_the_users(refused):
    for seed in (0, 1):
        run(f"fit data -o out/pa.model.json --model elm --seed {seed}")
        run(EXPORT_IN_PLACE)
    refused(EXPORT, "no export in that folder wrote it")


def test_another_model_under_the_exports_name_is_kept(work, refused):
    other_model().save("out/pa.model.json")
    refused(EXPORT, "pa.model.json is in the way")
    (work / "out" / "pa.model.json").replace("other.json")
    write(work / "out")
    shutil.copy("other.json", "out/pa.model.json")
    refused(EXPORT, "pa.model.json is in the way")
    run(EXPORT_IN_PLACE)


def test_a_model_is_saved_over_no_other_file_and_no_exports_model(work, refused):
    write(work / "out")
    (work / "settings.json").write_text('{"tool": "pabehav model"}')
    for path in ("settings.json", "out/manifest.json", "out/pa.model.json"):
        refused(f"fit data -o {path}", "is in the way")
        with pytest.raises(InputError, match="is in the way"):
            other_model().save(path)


def test_a_second_name_does_not_delete_the_first_export(work, refused):
    write(work / "out")
    refused(f"{EXPORT} --name driver", "holds the export 'pa'")


def test_a_file_edited_since_the_export_is_kept(work, refused):
    write(work / "out")
    with (work / "out" / "touchstone" / "pa_p0C.s2p").open("a") as file:
        file.write("! checked on the bench\n")
    refused(EXPORT, "pa_p0C.s2p is in the way: it has changed")


def test_an_export_of_the_first_release_has_no_fingerprints_and_is_replaced(work, refused):
    write(work / "out", temps_c=[10])
    manifest = work / "out" / "manifest.json"
    manifest.write_text(re.sub(r',\s*"sha256": "\w+"', "", manifest.read_text()))
    shutil.copytree("out", "with another model")
    run(EXPORT)
    assert not (work / "out" / "touchstone" / "pa_p10C.s2p").exists()
    shutil.copytree("with another model", "changed")
    other_model().save("other.json")
    shutil.copy("other.json", "changed/pa.model.json")
    refused("export data -o changed", "pa.model.json is in the way")


@pytest.mark.parametrize("is_first_export", [True, False])
def test_of_two_exports_at_once_the_slower_says_so_and_writes_nothing(work, monkeypatch, is_first_export):
    if not is_first_export:
        write(work / "out")
    validate = pipeline._validate_one

    def overtaken(*arguments, **options):
        write(work / "out", temps_c=[10])
        return validate(*arguments, **options)

    monkeypatch.setattr(pipeline, "_validate_one", overtaken)
    with pytest.raises(InputError, match="Another command wrote to out"):
        pabehav.export(samples.linear()[0], "out", formats="touchstone", temps_c=[50])
    assert exports.Manifest.load("out").paths("touchstone") == ["touchstone/pa_p10C.s2p"]
    assert not (work / "out" / SWAP_FOLDER).exists()


def test_an_export_keeps_out_of_a_folder_whose_files_are_being_swapped(work, refused):
    (work / "out" / SWAP_FOLDER / "old").mkdir(parents=True)
    refused(EXPORT, "Another command is writing to out")


@needs_ngspice
def test_capture_keeps_an_edited_file_and_anothers_log(work, refused):
    log, table = work / "captured" / "capture.log", work / "captured" / "amplifier_p25C.s2p"
    run(CAPTURE)
    log.write_text(re.sub(" with SHA-256.*", "", log.read_text()) + "Wrote capture.log\n")  # as the first release's
    run(CAPTURE)
    table.write_text(table.read_text() + "! de-embedded by hand\n")
    refused(CAPTURE, "it has changed")
    log.write_text("Wrote amplifier_p25C.s2p\nWrote capture.log\n")
    refused(CAPTURE, "capture.log is in the way")


def test_the_ads_addon_replaces_only_itself(work, refused):
    (work / "hpeesof").mkdir()
    for _ in range(2):
        run("install-ads-addon --ads-home .")
    (work / "hpeesof" / "addons" / "pabehav_addon" / "__init__.py").write_text("# My own menu for pabehav")
    refused("install-ads-addon --ads-home .", "__init__.py is in the way")
