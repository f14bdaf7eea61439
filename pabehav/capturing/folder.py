"""The folder that `capture` writes: Touchstone files, a power sweep and a log."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pabehav import __version__
from pabehav.dataset import S_INDEX, Array, Dataset, PowerSweep
from pabehav.errors import InputError
from pabehav.exports import header
from pabehav.exports.formats import signed
from pabehav.exports.rendering import Templates
from pabehav.exports.tables import SParameterTable
from pabehav.output import ownership

LOG = "capture.log"
WRITTEN = re.compile(r"^Wrote (\S+)(?: with SHA-256 (\w+))?$", re.M)
SWEEP = "power_sweep.csv"
LOAD_PULL = "load_pull.csv"
COORDINATES = ("temp_c", "vdd_v", "freq_hz", "load_mag", "load_deg", "pin_dbm")
VALUES = ("pout_dbm", "gain_db", "phase_deg", "s11_db", "s11_deg", "idd_a", "h2_dbc", "h2_deg", "h3_dbc", "h3_deg")


def earlier_files(out_dir: Path) -> set[Path]:
    """Those of an earlier capture. Any other is refused, since `export` would read it along with ours."""
    ownership.check_replaceable(out_dir / LOG, ownership.CAPTURE_LOG)
    log = (out_dir / LOG).read_text("ascii", "replace") if (out_dir / LOG).is_file() else ""
    files = ownership.recorded_files(out_dir, {LOG: "", **dict(WRITTEN.findall(log))})
    if foreign := sorted({Path(path.name) for path in out_dir.glob("[!.]*")} - files):
        raise InputError(f"{out_dir} holds {foreign[0]}, which capture did not write. Give -o a new or empty folder.")
    return files


def write(data: Dataset, failed: Sequence[Array], origin: str, folder: Path) -> None:
    title = f"Simulated by pabehav {__version__} from {origin}"
    noise = {tuple(block.conditions.values()): block for block in data.noise}
    templates = Templates()
    for row, block in enumerate(data.sparams):
        lines, name = [title], f"{signed(block.temp_c)}C"
        if quiescent := data.quiescent:  # its rows are in the order of the blocks
            vdd_v, idd_a = quiescent.vdd_v[row], quiescent.idd_a[row]
            lines += [f"Vdd = {vdd_v:.12g} V", f"Idq = {1e3 * idd_a:.6f} mA"]
            name = f"{signed(vdd_v).removeprefix('p')}V_{name}" if data.bias else name
        columns = {key: block.s[:, *index] for key, index in S_INDEX.items()}
        table = SParameterTable(
            block.temp_c,
            block.freq_hz,
            **columns,
            noise=noise.get(tuple(block.conditions.values())),
            row_noise=None,
            bias=None,
        )
        text = templates.render("touchstone/table.s2p.j2", {"table": table, "header": header.plain(lines)})
        (folder / f"amplifier_{name}.s2p").write_text(text, "ascii")
    for name, sweep in ((SWEEP, data.sweep), (LOAD_PULL, data.load_pull)):
        if sweep:
            _write_sweep(sweep, folder / name)
    lines = header.plain([title, *data.notes])
    lines += [f"No steady state at {_place(point, has_supply=bool(data.quiescent))}" for point in failed]
    lines += [f"Wrote {path.name} with SHA-256 {ownership.fingerprint(path)}" for path in sorted(folder.iterdir())]
    (folder / LOG).write_text("\n".join(lines) + "\n", "ascii")


def _write_sweep(sweep: PowerSweep, path: Path) -> None:
    names = [name for name in (*COORDINATES, *VALUES) if getattr(sweep, name, None) is not None]
    formats = ["%.12g" if name in COORDINATES else "%.7g" if name == "idd_a" else "%.6f" for name in names]
    rows = np.transpose([getattr(sweep, name) for name in names])
    np.savetxt(path, rows, formats, delimiter=",", header=",".join(names), comments="")


def _place(point: Array, has_supply: bool) -> str:
    """Of a row of `ConvergenceError.failed`."""
    words = ["{:g} C, {:.12g} Hz, {:g} dBm".format(*point[:3])] + [
        f"{volts:g} V" for volts in point[3 : 3 + has_supply]
    ]
    load = point[3 + has_supply :]
    return ", ".join(words + (["load {:g}/{:g}".format(*load)] if load.size else []))
