"""The folder that `capture` writes: Touchstone files, a power sweep and a log."""

import re
from pathlib import Path

import numpy as np

from pabehav import __version__
from pabehav.dataset import S_INDEX, Array, Dataset
from pabehav.errors import InputError
from pabehav.exports import header
from pabehav.exports.formats import signed
from pabehav.exports.rendering import Templates
from pabehav.exports.tables import SParameterTable
from pabehav.output import ownership

LOG = "capture.log"
WRITTEN = re.compile(r"^Wrote (\S+)(?: with SHA-256 (\w+))?$", re.M)
SWEEP = "power_sweep.csv"
COLUMNS = ("temp_c", "freq_hz", "pin_dbm", "pout_dbm", "gain_db", "phase_deg", "s11_db", "s11_deg")


def earlier_files(out_dir: Path) -> set[Path]:
    """Those of an earlier capture. Any other is refused, since `export` would read it along with ours."""
    ownership.check_replaceable(out_dir / LOG, ownership.CAPTURE_LOG)
    log = (out_dir / LOG).read_text("ascii", "replace") if (out_dir / LOG).is_file() else ""
    files = ownership.recorded_files(out_dir, {LOG: "", **dict(WRITTEN.findall(log))})
    if foreign := sorted({Path(path.name) for path in out_dir.glob("[!.]*")} - files):
        raise InputError(f"{out_dir} holds {foreign[0]}, which capture did not write. Give -o a new or empty folder.")
    return files


def write(data: Dataset, failed: Array, origin: str, folder: Path) -> None:
    title = f"Simulated by pabehav {__version__} from {origin}"
    noise = {block.temp_c: block for block in data.noise}
    templates = Templates()
    for block in data.sparams:
        columns = {name: block.s[:, *index] for name, index in S_INDEX.items()}
        table = SParameterTable(block.temp_c, block.freq_hz, **columns, noise=noise.get(block.temp_c), row_noise=None)
        text = templates.render("touchstone/table.s2p.j2", {"table": table, "header": header.plain([title])})
        (folder / f"amplifier_{signed(block.temp_c)}C.s2p").write_text(text, "ascii")
    if data.sweep:
        rows = np.transpose([getattr(data.sweep, name) for name in COLUMNS])
        formats = ["%.12g"] * 3 + ["%.6f"] * 5
        np.savetxt(folder / SWEEP, rows, formats, delimiter=",", header=",".join(COLUMNS), comments="")
    lines = header.plain([title, *data.notes])
    lines += [f"No steady state at {temp_c:g} C, {hz:.12g} Hz, {dbm:g} dBm" for temp_c, hz, dbm in failed]
    lines += [f"Wrote {path.name} with SHA-256 {ownership.fingerprint(path)}" for path in sorted(folder.iterdir())]
    (folder / LOG).write_text("\n".join(lines) + "\n", "ascii")
