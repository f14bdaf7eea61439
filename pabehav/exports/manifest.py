"""The record of an export: which files were written, and what the validator needs to judge each."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pabehav import __version__
from pabehav.circuit.record import CircuitRecord
from pabehav.dataset import Array
from pabehav.errors import InputError
from pabehav.exports.dialects import DIALECTS
from pabehav.exports.grids import Grids
from pabehav.output.ownership import MANIFEST_NAME, is_inside
from pabehav.serialising import DAMAGE, added, build, checksum, to_json

FILE_NAME = MANIFEST_NAME
FORMAT = "pabehav export 1"
TABLE_KINDS = ("touchstone", "mdif", "s2pmdif", "dscr", "power", "p2d", "s2d")
NETLIST_KINDS = ("veriloga", "baseband", *DIALECTS)
KINDS = ("model", *TABLE_KINDS, *NETLIST_KINDS, "script")


@dataclass(frozen=True)
class File:
    kind: str
    temp_c: float | None = None  # of a Touchstone file
    pin_dbm: float | None = None
    statements: tuple[str, ...] = ()  # of a script: a wrapper, bench or kit file, which holds no table
    coefficients: Array | None = None  # of a netlist
    sha256: str = added("")  # shows the next export that the file is still ours


@dataclass(frozen=True)
class Manifest:
    name: str
    band_hz: tuple[float, float]
    port_delay_s: tuple[float, float]
    files: dict[str, File]  # by path within the folder, with forward slashes
    grids: Grids
    circuit: CircuitRecord | None
    weak_points: Array  # of the circuit under drive: rows of temp_c, freq_hz and pin_dbm
    transmission_delay_s: tuple[float, float] = added((0.0, 0.0))  # that the circuits add to S21 and to S12
    model_was_there: bool = added(False)  # it was exported where it lay, and is not the export's to replace

    def paths(self, kind: str) -> list[str]:
        return [path for path, file in self.files.items() if file.kind == kind]

    def _checksum(self) -> str:
        """Of the numbers that the validator takes on trust."""
        return checksum((self.grids, self.circuit, self.weak_points))

    def save(self, folder: Path) -> None:
        record = {"format": FORMAT, "version": __version__, "checksum": self._checksum(), **json.loads(to_json(self))}
        (folder / FILE_NAME).write_text(json.dumps(record, indent=1) + "\n", encoding="ascii")

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        path = Path(folder) / FILE_NAME
        if not path.is_file():
            raise InputError(f"{folder}: no {FILE_NAME} here. Give the folder that `pabehav export -o` wrote.")
        try:
            record = json.loads(path.read_bytes())
            if record["format"] != FORMAT:
                raise ValueError(f"its format is not {FORMAT!r}")
            manifest = build(cls, record)
            if manifest._checksum() != record["checksum"]:
                raise ValueError("its values do not match its checksum")
            for name, file in manifest.files.items():
                if (
                    not is_inside(name)
                    or file.kind not in KINDS
                    or (file.kind == "touchstone") == (file.temp_c is None)
                ):
                    raise ValueError(f"it lists {name!a}")
            if len(manifest.paths("model")) != 1:
                raise ValueError("it does not list one model")
        except DAMAGE as error:
            raise InputError(f"{path} is damaged, or is not ours ({error}). Export again, to a new folder.") from error
        return manifest
