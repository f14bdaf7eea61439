"""The add-on against a stand-in for ADS's Python API. The pabehav command that it starts is the real one."""

import runpy
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from unittest.mock import MagicMock
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from pabehav.cli.ads_addon import install_ads_addon


def install(home):
    return CliRunner().invoke(install_ads_addon, ["--ads-home", str(home)])


def registered(home):
    root = ElementTree.parse(home / "hpeesof/config/eesof_addons.xml").getroot()
    return [(addon.get("Name"), addon.get("FilePath")) for addon in root]


@pytest.fixture
def ads(tmp_path, monkeypatch):
    """The mocked API, with the installed add-on's menu actions in `actions`."""
    api = MagicMock()
    api.qt.__spec__ = ModuleSpec("PySide6", None)
    modules = {
        "keysight": api,
        "keysight.ads": api,
        "keysight.ads.de": api.de,
        "PySide6": api.qt,
        "PySide6.QtWidgets": api.qt,
    }
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    api.workspace = api.de.active_workspace.return_value
    api.workspace.path, api.workspace.library_names = tmp_path / "my wrk", []
    api.de.cellview_exists.return_value = False

    (tmp_path / "hpeesof").mkdir()
    assert install(tmp_path).exit_code == 0
    addon = {}  # ADS gives an add-on no __file__
    exec(Path(registered(tmp_path)[0][1]).read_text(), addon)
    window = MagicMock(window_type=api.de.app.WindowType.MAIN_WINDOW)
    window.menubar.find_menu("Tools").find_menu.return_value = None
    addon["generate_menu"](None, window)
    window.menubar.find_menu("Tools").add_menu.assert_called_once_with(api.de.app.Menu.return_value)
    api.actions = [call.args[1] for call in api.de.app.Action.call_args_list]
    return api


def test_the_menu_runs_an_export_and_adds_its_kit(ads, full_export, monkeypatch):
    monkeypatch.setenv("PYTHONHOME", "ADS has a Python of its own")
    ads.qt.QFileDialog.getExistingDirectory.return_value = str(full_export / "touchstone" / "pa_p25C.s2p")
    ads.qt.QInputDialog.getText.return_value = ('drv --model elm --format ads --band "1 GHz:2 GHz"', True)
    ads.actions[0](None, None)
    kit = ads.workspace.path / "pabehav_models" / "drv" / "ads"
    ads.workspace.add_library_definition_file.assert_called_once_with(str((kit / "lib.defs").resolve()))
    assert "Valid: 1 GHz to 2 GHz" in (kit / "veriloga" / "drv.va").read_text()
    assert "read back" in ads.qt.QMessageBox().setDetailedText.call_args.args[0]


def test_a_failed_export_is_shown_and_adds_nothing(ads, tmp_path):
    ads.qt.QFileDialog.getExistingDirectory.return_value = str(tmp_path)
    ads.qt.QInputDialog.getText.return_value = ("pa --no-such-option", True)
    ads.actions[0](None, None)
    assert "--no-such-option" in ads.qt.QMessageBox().setDetailedText.call_args.args[0]
    ads.workspace.add_library_definition_file.assert_not_called()


def test_adding_a_kit_draws_a_symbol_for_each_part(ads, full_export):
    ads.qt.QFileDialog.getExistingDirectory.return_value = str(full_export)
    ads.actions[1](None, None)
    drawn = [call.args[0] for call in ads.de.db_uu.create_symbol.call_args_list]
    assert len(drawn) == 8
    assert drawn[:2] == ["pa_lib:pa_include:symbol", "pa_lib:pa_circuit:symbol"]
    pins = [call.args[1] for call in ads.de.db_uu.create_symbol().add_term.call_args_list]
    assert pins == ["rf_in", "rf_out", "ref"] * 7


def test_a_kit_that_is_there_already_is_left_alone(ads, full_export):
    ads.workspace.library_names, ads.de.cellview_exists.return_value = ["pa_lib"], True
    runpy.run_path(str(full_export / "ads" / "add_kit.py"))
    ads.workspace.add_library_definition_file.assert_not_called()
    ads.de.db_uu.create_symbol.assert_not_called()


def test_installing_twice_keeps_the_other_add_ons(tmp_path):
    listing = tmp_path / "hpeesof/config/eesof_addons.xml"
    listing.parent.mkdir(parents=True)
    listing.write_text('<EESof_Addons><Addon Name="other" FilePath="x.py" Enabled="0"/></EESof_Addons>')
    install(tmp_path)
    install(tmp_path)
    assert [name for name, _ in registered(tmp_path)] == ["other", "pabehav"]


def test_installing_needs_ads_and_a_sound_list(tmp_path):
    assert "--ads-home" in str(install(tmp_path).exception)
    listing = tmp_path / "hpeesof/config/eesof_addons.xml"
    listing.parent.mkdir(parents=True)
    listing.write_text("<EESof_Addons>")
    assert "left alone" in str(install(tmp_path).exception)
    assert listing.read_text() == "<EESof_Addons>"
