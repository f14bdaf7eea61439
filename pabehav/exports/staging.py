"""Replaces an earlier export as a whole, and leaves the user's own files alone."""

import filecmp
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pabehav.errors import InputError
from pabehav.exports.manifest import FILE_NAME, FORMAT, is_inside

REPORTS = ("validation.json", "report.html", "verify.html")
SWAP_FOLDER = ".pabehav-swap"


@contextmanager
def staging(out_dir: Path | str, earlier: set[Path] | None = None) -> Iterator[Path]:
    """An empty folder to write into. Only if all goes well does its content take the earlier files' place.

    Those are `earlier`, within `out_dir`; by default, the ones that its manifest lists.
    """
    out_dir = Path(out_dir)
    for folder in (out_dir, *out_dir.parents):
        if folder.is_file():
            raise InputError(f"{folder} is a file. Give -o a folder.")
    with tempfile.TemporaryDirectory(prefix="pabehav-") as temporary:
        yield Path(temporary)
        _publish(Path(temporary), out_dir, _earlier_files(out_dir) if earlier is None else earlier)


def _publish(built: Path, out_dir: Path, old: set[Path]) -> None:
    new = sorted(path.relative_to(built) for path in built.rglob("*") if path.is_file())
    for path in set(new) - old:
        _check_free(out_dir, path, built / path)
    swap = out_dir / SWAP_FOLDER  # beside the files, so that each move is a rename
    shutil.rmtree(swap, ignore_errors=True)
    present = [path for path in sorted(old | set(new)) if (out_dir / path).is_file()]
    # Where case does not count, an old and a new name can be one file.
    leaving = {(str(path).lower(), (out_dir / path).stat().st_ino): path for path in present}.values()
    moves = [(out_dir / path, swap / "old" / path) for path in leaving]
    moves += [(swap / "new" / path, out_dir / path) for path in new]
    swap.mkdir(parents=True)
    try:
        shutil.copytree(built, swap / "new")
        _move_all(moves)
    finally:
        shutil.rmtree(swap, ignore_errors=True)
        for folder in sorted({folder for path in (*leaving, *new) for folder in path.parents[:-1]}, reverse=True):
            with suppress(OSError):  # still in use
                (out_dir / folder).rmdir()


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """All or none: Windows refuses to move a file that a simulator has open."""
    started = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            started.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(started):
            if not source.exists():
                target.replace(source)
        raise


def _earlier_files(out_dir: Path) -> set[Path]:
    try:
        record = json.loads((out_dir / FILE_NAME).read_bytes())
        names = [*filter(is_inside, record["files"]), FILE_NAME] if record["format"] == FORMAT else []
    except (OSError, ValueError, KeyError, TypeError):
        names = []
    names += [name for name in REPORTS if _names_us(out_dir / name)]
    return {Path(name) for name in names if (out_dir / name).parent.resolve().is_relative_to(out_dir.resolve())}


def _check_free(out_dir: Path, path: Path, replacement: Path) -> None:
    target = out_dir / path
    blocked = [out_dir / folder for folder in path.parents if (out_dir / folder).is_file()]
    if target.exists() and not (_names_us(target) or filecmp.cmp(target, replacement, shallow=False)):
        blocked.append(target)
    if blocked:
        raise InputError(f"{blocked[0]} is in the way, and pabehav did not write it. Move it, or give another -o.")


def _names_us(path: Path) -> bool:
    """Our files name the program near their start, which tells them from the user's when no manifest does."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b"pabehav" in file.read(1000)
