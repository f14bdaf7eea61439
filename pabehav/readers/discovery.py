"""From what the user names (files, folders, wildcards, archives, FILE@85) to the files to read."""

import glob
import os
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePosixPath, PureWindowsPath

from pabehav import limits
from pabehav.errors import InputError
from pabehav.readers.input_file import InputFile, Location
from pabehav.readers.temperature import parse_stated

_HIDDEN = re.compile(r"\.|~\$|__MACOSX$|__pycache__$|thumbs\.db$|desktop\.ini$", re.IGNORECASE)
_OURS = re.compile(
    r"ads|custom|spice|touchstone|veriloga|manifest\.json|validation\.json|(report|verify)\.html|.*\.model\.json"
)


def find_files(source: str | os.PathLike[str], temp_c: float | None = None) -> list[InputFile]:
    text = os.fspath(source)
    paths = _matches(text)
    if not paths and "@" in text:
        head, _, tail = text.rpartition("@")
        if paths := _matches(head):
            temp_c = parse_stated(tail)
    if not paths:
        raise InputError(f"{text}: there is no such file or folder.")
    return [file for path in paths for file in _unpacked(InputFile(path, path.name, temp_c))]


def _matches(text: str) -> list[Path]:
    """Windows shells leave wildcards to the program, and no shell expands `*.s2p@25`."""
    if os.path.exists(text):  # noqa: PTH110 - unlike Path.exists, it takes any text without raising
        names = [text]
    else:
        names = sorted(glob.glob(os.path.expanduser(text).replace("[", "[[]"))) if "\0" not in text else []  # noqa: PTH111, PTH207
    return [Path(os.path.abspath(name)) for name in names]  # noqa: PTH100 - a link keeps its own name


def _unpacked(file: InputFile) -> list[InputFile]:
    if file.location.is_dir():
        return [member for inner in _inside(file, file.location) for member in _unpacked(inner)]
    if file.suffix != ".zip":
        return [file]
    archive = file.open_archive()
    for name in archive.namelist():
        if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
            raise file.error(f"its member {name!r} points outside the archive. Pack the files again.")
    members = _inside(file, zipfile.Path(archive))
    if nested := [member.name for member in members if member.suffix == ".zip"]:
        raise file.error(f"it holds another archive, {nested[0]}. Unpack it and name the one that you mean.")
    return [replace(member, name=f"{file.name}/{member.name}") for member in members]


def _inside(container: InputFile, folder: Location) -> list[InputFile]:
    entries = list(islice(_walk(folder, PurePosixPath()), limits.MAX_FILES + 1))
    if len(entries) > limits.MAX_FILES:
        raise container.error(f"it holds over {limits.MAX_FILES:,} files, the limit. Name the folder of one part.")
    files = [replace(container, location=at, name=str(name), in_folder=True) for at, name in entries if at.is_file()]
    if not files:
        raise container.error("it holds no files.")
    return files


def _walk(folder: Location, prefix: PurePosixPath) -> Iterator[tuple[Location, PurePosixPath]]:
    entries: list[Location] = sorted(folder.iterdir(), key=lambda entry: entry.name)
    names = {entry.name for entry in entries}
    is_our_output = "manifest.json" in names and any(name.endswith(".model.json") for name in names)
    for entry in entries:
        if _HIDDEN.match(entry.name) or (is_our_output and _OURS.fullmatch(entry.name)):
            continue
        yield entry, prefix / entry.name
        if entry.is_dir():
            depth = len(prefix.parts) + 1
            limits.check(depth, limits.MAX_FOLDER_DEPTH, f"{prefix / entry.name}: its depth", "Does a link loop?")
            yield from _walk(entry, prefix / entry.name)
