"""Puts a file or a folder's worth of files in place, whole or not at all."""

import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from pabehav.errors import InputError
from pabehav.output.ownership import Purpose, check_folder, check_replaceable, fingerprint, holds_anything

SWAP_FOLDER = ".pabehav-swap"


def write_file(path: Path, purpose: Purpose, content: bytes) -> None:
    check_replaceable(path, purpose)
    replace_file(path, content)


def replace_file(path: Path, content: bytes) -> None:
    with drafted(path) as file:
        file.write(content)


@contextmanager
def drafted(path: Path) -> Iterator[BinaryIO]:
    """Replaced in one step, so that an interruption leaves the earlier file whole. The caller answers for that one."""
    if path.exists() and not path.is_file():  # a pipe or a device, such as /dev/null
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()  # a link stays a link
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".pabehav-{uuid.uuid4().hex[:8]}.draft")
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


@dataclass(frozen=True)
class Stage:
    """New files on their way from `folder` to `out_dir`."""

    folder: Path
    out_dir: Path
    earlier_files: Callable[[], set[Path]]
    at_start: dict[Path, int]  # when each earlier file had been written, in ns

    @property
    def files(self) -> list[Path]:
        return sorted(path.relative_to(self.folder) for path in self.folder.rglob("*") if path.is_file())

    def check(self) -> None:
        """Refuse if a file that has been built so far could not be put in place."""
        if _times_ns(self.out_dir, self.earlier_files()).items() - self.at_start.items():
            raise InputError(
                f"Another command wrote to {self.out_dir} while this one ran, so this one wrote nothing. "
                "Run it again, or give each its own -o."
            )
        for path in self.files:
            target = self.out_dir / path
            check_folder(target.parent)
            is_foreign = holds_anything(target) and path not in self.at_start
            if target.is_dir() or (is_foreign and fingerprint(target) != fingerprint(self.folder / path)):
                raise InputError(
                    f"{target} is in the way: nothing shows that pabehav wrote it. Move it, or give another -o."
                )


@contextmanager
def staging(out_dir: Path, earlier_files: Callable[[], set[Path]]) -> Iterator[Stage]:
    """An empty folder to write into. Only if all goes well does its content take the earlier files' place.

    `earlier_files` gives those that may be replaced, within `out_dir`, or refuses. It is asked before the work and
    again after it.
    """
    check_folder(out_dir)
    if (out_dir / SWAP_FOLDER).exists():
        raise _busy(out_dir)
    at_start = _times_ns(out_dir, earlier_files())
    with tempfile.TemporaryDirectory(prefix="pabehav-") as temporary:
        stage = Stage(Path(temporary), out_dir, earlier_files, at_start)
        yield stage
        _publish(stage)


def _times_ns(out_dir: Path, files: set[Path]) -> dict[Path, int]:
    return {path: (out_dir / path).stat().st_mtime_ns for path in files}


def _busy(out_dir: Path) -> InputError:
    return InputError(
        f"Another command is writing to {out_dir}. Give each its own -o. If none is running, one was killed: "
        f"delete {out_dir / SWAP_FOLDER}, which may hold files of the earlier output."
    )


def _publish(stage: Stage) -> None:
    out_dir, new = stage.out_dir, stage.files
    swap = out_dir / SWAP_FOLDER  # beside the files, so that each move is a rename
    out_dir.mkdir(parents=True, exist_ok=True)
    try:
        swap.mkdir()  # only one command can succeed in this, on every file system, so it is the lock too
    except FileExistsError:
        raise _busy(out_dir) from None
    touched: list[Path] = []
    try:
        shutil.copytree(stage.folder, swap / "new")
        stage.check()
        touched = sorted({*stage.at_start, *new})
        present = [path for path in touched if (out_dir / path).is_file()]
        # Where case does not count, an old and a new name can be one file.
        leaving = {(str(path).lower(), (out_dir / path).stat().st_ino): path for path in present}.values()
        moves = [(out_dir / path, swap / "old" / path) for path in leaving]
        _move_all(moves + [(swap / "new" / path, out_dir / path) for path in new])
    finally:
        for folder in sorted({folder for path in touched for folder in path.parents[:-1]}, reverse=True):
            with suppress(OSError):  # still in use
                (out_dir / folder).rmdir()
        shutil.rmtree(swap, ignore_errors=True)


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
