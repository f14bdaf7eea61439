"""The add-on against a stand-in for ADS's Python API. The pabehav command that it starts is the real one."""

import runpy
import sys
from contextlib import nullcontext
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from pabehav.cli.ads_addon import install_ads_addon
from pabehav.exports import ads_addon
from tests.exports import ads_api


def install(home):
    return CliRunner().invoke(install_ads_addon, ["--ads-home", str(home)])


def registered(home):
    root = ElementTree.parse(home / "hpeesof/config/eesof_addons.xml").getroot()
    return [(addon.get("Name"), addon.get("FilePath")) for addon in root]


@pytest.fixture
def ads(tmp_path, monkeypatch):
    """The stand-in, with the installed add-on's menu actions in `actions`, and Qt's dialogs mocked in `qt`."""
    api = ads_api.Ads(tmp_path / "my wrk")
    api.qt = MagicMock(__spec__=ModuleSpec("PySide6", None))
    for name, module in (api.modules | {"PySide6": api.qt, "PySide6.QtWidgets": api.qt}).items():
        monkeypatch.setitem(sys.modules, name, module)

    (tmp_path / "hpeesof").mkdir()
    assert install(tmp_path).exit_code == 0
    addon = {}  # ADS gives an add-on no __file__
    exec(Path(registered(tmp_path)[0][1]).read_text(), addon)
    window = ads_api.main_window()
    addon["generate_menu"](None, window)
    addon["generate_menu"](None, window)
    (menu,) = window.menubar.find_menu("Tools").menus
    api.actions = [action.callback for action in menu.actions]
    return api


def add_kit(ads, folder):
    """What the add-on then says."""
    ads.qt.QFileDialog.getExistingDirectory.return_value = str(folder)
    ads.actions[1](None, None)
    return ads.qt.QMessageBox().setText.call_args.args[0]


def test_the_menu_runs_an_export_and_adds_its_kit(ads, full_export, monkeypatch):
    monkeypatch.setenv("PYTHONHOME", "ADS has a Python of its own")
    ads.qt.QFileDialog.getExistingDirectory.return_value = str(full_export / "touchstone" / "pa_p25C.s2p")
    ads.qt.QInputDialog.getText.return_value = ('drv --model elm --format ads --band "1 GHz:2 GHz"', True)
    ads.actions[0](None, None)
    kit = ads.workspace.path / "pabehav_models" / "drv" / "ads"
    assert ads.workspace.libraries["drv_lib"].path == (kit / "drv_lib").resolve()
    assert "Valid: 1 GHz to 2 GHz" in (kit / "veriloga" / "drv.va").read_text()
    assert "read back" in ads.qt.QMessageBox().setDetailedText.call_args.args[0]


def test_a_failed_export_is_shown_and_adds_nothing(ads, tmp_path):
    ads.qt.QFileDialog.getExistingDirectory.return_value = str(tmp_path)
    ads.qt.QInputDialog.getText.return_value = ("pa --no-such-option", True)
    ads.actions[0](None, None)
    assert "--no-such-option" in ads.qt.QMessageBox().setDetailedText.call_args.args[0]
    assert not ads.workspace.libraries


def test_adding_a_kit_draws_a_symbol_for_each_part(ads, full_export):
    assert add_kit(ads, full_export).startswith("Added pa_lib")
    assert list(ads.symbols)[:2] == ["pa_lib:pa_include:symbol", "pa_lib:pa_circuit:symbol"]
    assert list(ads.symbols.values()) == [{}] + [{1: "rf_in", 2: "rf_out", 3: "ref"}] * 7
    assert ads.lib_defs == {"pa_lib": ads_api.LibraryMode.SHARED}  # so that it is writable in the next session too


def test_a_kit_that_is_there_already_is_left_alone(ads, full_export):
    runpy.run_path(str(full_export / "ads" / "add_kit.py"))
    ads.symbols["pa_lib:pa_circuit:symbol"] = "the user's own"
    runpy.run_path(str(full_export / "ads" / "add_kit.py"))
    assert ads.symbols["pa_lib:pa_circuit:symbol"] == "the user's own"


def test_another_kit_of_the_same_name_is_not_taken_for_this_one(ads, full_export, linear_export):
    add_kit(ads, linear_export)
    assert "has another pa_lib" in add_kit(ads, full_export)
    assert "pa_lib:pa_p2d:symbol" not in ads.symbols


def test_on_windows_the_home_is_that_of_the_newest_ads_that_was_started(tmp_path, monkeypatch):
    homes = {"6.9": "older", "6.20": "newest started", "6.30": "never started", "Licensing": None}
    for folder in ("older", "newest started", "user"):
        (tmp_path / folder / "hpeesof").mkdir(parents=True)
    keys = {rf"HKCU\Software\Keysight\ADS\{version}\eeenv": home for version, home in homes.items() if home}

    def open_key(parent, name):
        if not any(key.startswith(rf"{parent}\{name}") for key in keys):
            raise FileNotFoundError(name)
        return nullcontext(rf"{parent}\{name}")

    winreg = SimpleNamespace(
        HKEY_CURRENT_USER="HKCU",
        OpenKey=open_key,
        QueryInfoKey=lambda key: (len(homes), 0, 0),
        EnumKey=lambda key, index: list(homes)[index],
        QueryValueEx=lambda key, name: ({"HOME": str(tmp_path / keys[key])}[name], 1),
    )
    monkeypatch.setitem(sys.modules, "winreg", winreg)
    monkeypatch.setattr(ads_addon, "sys", SimpleNamespace(platform="win32", executable=sys.executable))
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    assert CliRunner().invoke(install_ads_addon).exit_code == 0
    assert [path.parts[-4] for path in tmp_path.rglob("eesof_addons.xml")] == ["newest started"]
    keys.clear()
    assert ads_addon.default_home() == tmp_path / "user"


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
