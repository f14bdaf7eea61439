"""Installs the add-on that gives ADS a pabehav menu."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from pabehav import __version__
from pabehav.errors import InputError
from pabehav.exports.rendering import Templates
from pabehav.output.ownership import ADS_ADDON
from pabehav.output.staging import replace_file, write_file

NAME = "pabehav"
REGISTRY_KEY = r"Software\Keysight\ADS"  # of the current user, with one key under it for each version


def default_home() -> Path:
    """On Windows ADS has a home folder of its own, chosen when it was installed."""
    used = [home for home in _registered_homes() if (home / "hpeesof").is_dir()]
    return used[0] if used else Path(os.environ.get("HOME") or Path.home())


def _registered_homes() -> list[Path]:
    """The newest version's first."""
    if sys.platform != "win32":
        return []
    import winreg

    homes = {}
    with suppress(OSError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, REGISTRY_KEY) as ads:
        key_count = winreg.QueryInfoKey(ads)[0]
        for version in (winreg.EnumKey(ads, index) for index in range(key_count)):
            with suppress(OSError), winreg.OpenKey(ads, rf"{version}\eeenv") as settings:
                numbers = tuple(map(int, re.findall(r"\d+", version)))
                homes[numbers] = Path(os.path.expandvars(str(winreg.QueryValueEx(settings, "HOME")[0])))
    return [homes[numbers] for numbers in sorted(homes, reverse=True)]


def install(ads_home: Path) -> Path:
    """Write the add-on under ADS's per-user folder, and list it among the user's add-ons. Returns its file."""
    settings = ads_home.absolute() / "hpeesof"
    if not settings.is_dir():
        raise InputError(
            f"{settings} is not there, so ADS has not been started with this home folder. Start ADS once, or give the "
            "folder that holds its hpeesof folder with --ads-home."
        )
    listing = settings / "config" / "eesof_addons.xml"
    try:
        addons = ElementTree.parse(listing).getroot() if listing.is_file() else ElementTree.Element("EESof_Addons")
    except ElementTree.ParseError as error:
        raise InputError(f"{listing} is damaged ({error}), so it was left alone. Mend it, or delete it.") from error

    # ADS has a Python of its own, so the add-on must know which one has pabehav.
    text = Templates().render("addon/addon.py.j2", {"version": __version__, "python": ascii(sys.executable)})
    module = settings / "addons" / "pabehav_addon" / "__init__.py"
    write_file(module, ADS_ADDON, text.encode("ascii"))

    for earlier in addons.findall(f"Addon[@Name='{NAME}']"):
        addons.remove(earlier)
    ElementTree.SubElement(addons, "Addon", Name=NAME, FilePath=module.as_posix(), Enabled="1")
    replace_file(listing, ElementTree.tostring(addons, encoding="utf-8", xml_declaration=True))
    return module
