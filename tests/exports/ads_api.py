"""A stand-in for ADS's Python API, with only names and signatures that the reference of ADS 2025 Update 2 lists.

Anything else raises. It is also as strict as ADS may be: a symbol needs a writable library with a technology.
"""

from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from types import SimpleNamespace

LibraryMode = Enum("LibraryMode", "SHARED NON_SHARED READ_ONLY")
WindowType = Enum("WindowType", "MAIN_WINDOW SCHEMATIC_WINDOW LAYOUT_WINDOW")


@dataclass(slots=True)
class Library:
    path: Path
    is_writable: bool
    has_tech: bool = False

    def setup_schematic_tech(self, interoperable=False):
        assert self.is_writable
        assert not self.has_tech
        self.has_tech = True


class Workspace:
    def __init__(self, path, lib_defs):
        self.path, self.libraries, self._lib_defs = path, {}, lib_defs

    @property
    def library_names(self):
        return set(self.libraries)

    def add_library(self, library_name, library_path, mode=LibraryMode.READ_ONLY):
        assert library_name not in self._lib_defs
        assert Path(library_path, ".oalib").is_file()
        self._lib_defs[library_name] = mode

    def open_library(self, lib_name, lib_path=None, mode=LibraryMode.READ_ONLY):
        self.libraries[lib_name] = Library(Path(lib_path), mode != LibraryMode.READ_ONLY)
        return self.libraries[lib_name]


class Design:
    def __init__(self, save):
        self._save, self._pins = save, {}

    def add_line(self, layer_id, outline):
        assert len(outline) > 1

    def add_dot(self, layer_id, loc):
        return loc

    def find_or_add_net(self, name):
        return name

    def add_numbered_term(self, net, term_name, term_number):
        return term_number, term_name

    def add_pin(self, term, pin_figs, *, angle=0.0):
        self._pins.update([term])

    def save_design(self):
        self._save(self._pins)


@dataclass(slots=True)
class Action:
    title: str
    callback: object
    ui_callback: object = None


@dataclass(slots=True)
class Menu:
    name: str
    actions: list = field(default_factory=list)
    menus: list = field(default_factory=list)

    def add_action(self, new_action):
        self.actions.append(new_action)

    def add_menu(self, new_menu):
        self.menus.append(new_menu)

    def find_menu(self, name):
        return next((menu for menu in self.menus if menu.name == name), None)


def main_window():
    return SimpleNamespace(window_type=WindowType.MAIN_WINDOW, menubar=Menu("", menus=[Menu("Tools")]))


class Ads:
    """One session. `modules` is what a script may import; the rest is for a test to look at."""

    def __init__(self, workspace_path):
        self.lib_defs = {}  # the mode of each library that was added
        self.symbols = {}  # the pins of each saved symbol, by number
        self.workspace = Workspace(workspace_path, self.lib_defs)
        de = SimpleNamespace(
            LibraryMode=LibraryMode,
            workspace_is_open=lambda: True,
            active_workspace=lambda: self.workspace,
            cellview_exists=lambda *names: ":".join(names) in self.symbols,
            app=SimpleNamespace(Action=Action, Menu=Menu, WindowType=WindowType),
            db_uu=SimpleNamespace(create_symbol=self._create_symbol),
        )
        ael = SimpleNamespace(call=SimpleNamespace(db_get_layerid_for_symbol_body=lambda design: "symbol body"))
        ads = SimpleNamespace(de=de, ael=ael)
        self.modules = {"keysight": SimpleNamespace(ads=ads), "keysight.ads": ads, "keysight.ads.de": de}

    def _create_symbol(self, name):
        library = self.workspace.libraries[name.partition(":")[0]]
        assert library.is_writable
        assert library.has_tech
        return Design(lambda pins: self.symbols.update({name: pins}))
