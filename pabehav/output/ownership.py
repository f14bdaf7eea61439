"""The one rule for writing: a command replaces only a file that it can prove that it wrote for the same purpose.

A single file proves it by opening exactly as that kind of output does. A file of an export or a capture proves it by
the fingerprint that the folder's record keeps of it. An empty file holds nothing to lose.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from pabehav.errors import DAMAGE, InputError

MANIFEST_NAME = "manifest.json"
OPENING_BYTES = 1_000_000


@dataclass(frozen=True)
class Purpose:
    """A kind of output."""

    title: str
    opening: str  # a pattern that the file matches from its first byte
    remedy: str

    def is_proved_by(self, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return bool(re.match(self.opening.encode(), file.read(OPENING_BYTES), re.S))


_JSON = r'\{\s*"format":\s*"pabehav %s"'
_PAGE = r'<!DOCTYPE html>.{0,200}?<meta name="generator" content="pabehav [^"]+">.{0,1000}?<title>[^<]*: %s</title>'
_JUNIT = r'<\?xml[^>]*>\s*<testsuites[^>]*>\s*<testsuite [^>]*name="pabehav verify"(?!.*<testsuite\b)'

MODEL = Purpose("a model", _JSON % "model", "Move it, or choose another name")
MANIFEST = Purpose("a manifest", _JSON % r"export \d+", "Move it, or give another -o")
VALIDATION_JSON = Purpose("a validation", _JSON % r"validation \d+", "Move it")
VALIDATION_PAGE = Purpose("a validation report", _PAGE % "model validation", "Move it")
VERIFY_PAGE = Purpose("a specification report", _PAGE % "specification check", "Move it, or give another --report")
PLOTS_PAGE = Purpose("a page of plots", _PAGE % "plots", "Move it, or choose another name")
VERIFY_JUNIT = Purpose("JUnit results", _JUNIT, "Give --junit another file")
VERIFY_JSON = Purpose(
    "verify's results",
    r'\{\s*"program":\s*"pabehav [^"]+",\s*"ok":',
    "Give --json another file; to print the results instead, put --json last",
)
CAPTURE_LOG = Purpose("a capture's log", r"Simulated by pabehav \S+ from\s", "Give -o a new or empty folder")
ADS_ADDON = Purpose("the ADS add-on", r"# Written by pabehav \S+ Run `pabehav install-ads-addon`", "Move it")


def check_replaceable(path: Path, purpose: Purpose) -> None:
    """Refuse unless `path` is free, or holds earlier output of this purpose that is no part of an export."""
    check_folder(path.parent)
    if path.is_dir() or (holds_anything(path) and not purpose.is_proved_by(path)):
        raise InputError(f"{path} is in the way: pabehav did not write it as {purpose.title}. {purpose.remedy}.")
    real = path.resolve()
    if purpose is MODEL and path.is_file() and any(map(real.samefile, _models_of_export(real.parent))):
        raise InputError(f"{path} is in the way: it is the model of the export in its folder. Choose another name.")


def check_folder(folder: Path) -> None:
    for place in (folder, *folder.parents):
        if place.is_file():
            raise InputError(f"{place} is in the way: it is a file, and a folder is needed. Choose another place.")


def holds_anything(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def fingerprint(path: Path) -> str:
    """SHA-256 of the content. Line endings do not count, since version control changes them."""
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def recorded_files(folder: Path, fingerprints: Mapping[str, str]) -> set[Path]:
    """The files that a folder's record proves to be ours, within it. Refuses if one has been changed.

    The records of pabehav 0.1.0 have no fingerprints, so there the listing is the proof.
    """
    present = {name: folder / name for name in fingerprints if is_inside(name) and (folder / name).is_file()}
    for name, path in present.items():
        if fingerprints[name] and holds_anything(path) and fingerprint(path) != fingerprints[name]:
            raise InputError(
                f"{path} is in the way: it has changed since pabehav wrote it. Move or delete it, or give another -o."
            )
    return set(map(Path, present))


def export_record(folder: Path) -> tuple[str | None, dict[str, str]]:
    """The name of the export in a folder, and the fingerprint of each file that it wrote; None if there is none.

    This asks less of the manifest than the validator does, so that a faulty export can be written again.
    """
    path = folder / MANIFEST_NAME
    if not MANIFEST.is_proved_by(path):
        return None, {}
    try:
        record = json.loads(path.read_bytes())
        files = {name: file for name, file in record["files"].items() if _was_written(folder / name, file, record)}
        return record["name"], {name: file.get("sha256", "") for name, file in files.items()}
    except DAMAGE:
        return None, {}


def is_inside(name: str) -> bool:
    """Whether a path from a record stays within its folder, on every operating system."""
    path = PurePosixPath(name)
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts and not set(name) & set("\\:\0")


def _was_written(path: Path, file: dict[str, Any], record: dict[str, Any]) -> bool:
    """Not so for a model that the export found in place. Without a fingerprint, a model must fit the manifest."""
    if file["kind"] != "model":
        return True
    if "sha256" in file:
        return not record.get("model_was_there")
    model = json.loads(path.read_bytes())["model"] if MODEL.is_proved_by(path) else {}
    return all(model.get(key) == record[key] for key in ("band_hz", "port_delay_s"))


def _models_of_export(folder: Path) -> list[Path]:
    name, fingerprints = export_record(folder)
    model = f"{name}.model.json"
    return [folder / model] if model in fingerprints and (folder / model).is_file() else []
