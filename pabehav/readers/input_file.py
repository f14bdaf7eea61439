"""One file to be read, on disk or in an archive."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path, PurePath, PurePosixPath

from pabehav import limits
from pabehav.errors import InputError

Location = Path | zipfile.Path


@dataclass(frozen=True, eq=False)
class InputFile:
    location: Location
    name: str  # with the folders below the one that the user gave; never absolute
    temp_c: float | None = None  # stated by the user or an index, which wins over what the file says
    temp_origin: str = "stated"
    in_folder: bool = False  # found in a folder or archive, not named by the user
    sheet: str = ""
    labels: dict[str, str] = field(default_factory=dict)  # conditions that an index gives it

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    @property
    def folders(self) -> list[str]:
        """From its own folder outwards, as far as the one that the user gave."""
        return [folder.name for folder in PurePath(str(self.location)).parents][: len(PurePosixPath(self.name).parts)]

    @property
    def names(self) -> list[str]:
        """Of its sheet, itself and its folders, the innermost first."""
        return [self.sheet, self.stem, *self.folders]

    @property
    def title(self) -> str:
        return f"{self.name}, sheet {self.sheet}" if self.sheet else self.name

    def error(self, message: str, line: int | None = None) -> InputError:
        place = "" if line is None else f", {'row' if self.sheet else 'line'} {line}"
        return InputError(f"{self.title}{place}: {message}")

    def read_bytes(self) -> bytes:
        if isinstance(self.location, Path):
            size = self.location.stat().st_size
            limits.check(size, limits.MAX_FILE_BYTES, f"{self.name}: the size in bytes", "Save fewer points.")
        with self.unpacking():
            return self.location.read_bytes()

    def read_lines(self) -> list[str]:
        text = self.read_bytes().decode("utf-8-sig", errors="replace")
        if "\0" in text:
            raise self.error("this is a binary or UTF-16 file. Save it as plain text in UTF-8 or ASCII.", 1)
        text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a \n")  # DOS ends a file with Ctrl-Z
        if not text.strip():
            raise self.error("the file is empty. Save it again, or move it away.", 1)
        limits.check(text.count("\n"), limits.MAX_ROWS, f"{self.name}: the number of lines", "Save fewer points.")
        lines = text.split("\n")
        longest = max(map(len, lines))
        limits.check(longest, limits.MAX_LINE_CHARS, f"{self.name}: the longest line", "Save one point a row.")
        return lines

    def open_archive(self) -> zipfile.ZipFile:
        """A ZIP or XLSX, once its table of contents shows it to be of a sane size."""
        content = BytesIO(self.read_bytes())
        with self.unpacking():
            archive = zipfile.ZipFile(content)
        archive.filename = self.name
        members, remedy = archive.infolist(), "Keep only the data of one part in it."
        limits.check(len(members), limits.MAX_FILES, f"{self.name}: the number of files in it", remedy)
        size = sum(member.file_size for member in members)
        limits.check(size, limits.MAX_ARCHIVE_BYTES, f"{self.name}: the unpacked size in bytes", remedy)
        return archive

    @contextmanager
    def unpacking(self) -> Iterator[None]:
        try:
            yield
        except (OSError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            raise self.error(f"cannot be read ({error}). Is it damaged, locked or protected by a password?") from error
