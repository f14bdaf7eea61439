"""The folder that `capture` writes: Touchstone files, a power sweep and a log."""

from pathlib import Path

import numpy as np

from pabehav import __version__
from pabehav.dataset import S_INDEX, Array, Dataset
from pabehav.errors import InputError
from pabehav.exports import header, staging
from pabehav.exports.formats import signed
from pabehav.exports.rendering import Templates
from pabehav.exports.tables import Table

LOG = "capture.log"
SWEEP = "power_sweep.csv"
COLUMNS = ("temp_c", "freq_hz", "pin_dbm", "pout_dbm", "gain_db", "phase_deg", "s11_db", "s11_deg")


def earlier_files(out_dir: Path) -> set[Path]:
    """Those of an earlier capture. Any other is refused, since `export` would read it along with ours."""
    if any(folder.is_file() for folder in (out_dir, *out_dir.parents)):
        raise InputError(f"{out_dir} is a file, or lies under one. Give -o a folder.")
    log = (out_dir / LOG).read_text("ascii", "replace").splitlines() if (out_dir / LOG).is_file() else []
    names = {path.name for path in out_dir.glob("[!.]*")}
    if foreign := sorted(name for name in names if f"Wrote {name}" not in log):
        raise InputError(f"{out_dir} holds {foreign[0]}, which capture did not write. Give -o a new or empty folder.")
    return set(map(Path, names))


def write(data: Dataset, failed: Array, origin: str, out_dir: Path) -> None:
    title = f"Simulated by pabehav {__version__} from {origin}"
    noise = {block.temp_c: block for block in data.noise}
    templates = Templates()
    with staging(out_dir, earlier_files(out_dir)) as folder:
        for block in data.sparams:
            columns = {name: block.s[:, *index] for name, index in S_INDEX.items()}
            table = Table(block.temp_c, block.freq_hz, **columns, noise=noise.get(block.temp_c), row_noise=None)
            text = templates.render("touchstone/table.s2p.j2", {"table": table, "header": header.plain([title])})
            (folder / f"amplifier_{signed(block.temp_c)}C.s2p").write_text(text, "ascii")
        if data.sweep:
            rows = np.transpose([getattr(data.sweep, name) for name in COLUMNS])
            formats = ["%.12g"] * 3 + ["%.6f"] * 5
            np.savetxt(folder / SWEEP, rows, formats, delimiter=",", header=",".join(COLUMNS), comments="")
        lines = header.plain([title, *data.notes])
        lines += [f"No steady state at {temp_c:g} C, {hz:.12g} Hz, {dbm:g} dBm" for temp_c, hz, dbm in failed]
        lines += [f"Wrote {name}" for name in (*sorted(path.name for path in folder.iterdir()), LOG)]
        (folder / LOG).write_text("\n".join(lines) + "\n", "ascii")
