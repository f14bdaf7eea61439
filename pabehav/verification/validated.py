"""The figures for which an export's own validation failed."""

import json
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pabehav import validation
from pabehav.errors import DAMAGE
from pabehav.exports.manifest import FILE_NAME as MANIFEST_NAME
from pabehav.exports.manifest import Manifest
from pabehav.output.ownership import fingerprint
from pabehav.validation.results import FILE_NAME
from pabehav.verification.spec import FIGURES, GAIN_FIGURES

_POWERS = ("p1db_dbm", "psat_dbm", "pout_dbm", "oip3_dbm")
# By the validator's quantity. Any other, and a damaged file, bears on every figure.
BEARS_ON = {
    "s21_db": (*GAIN_FIGURES, "pout_dbm", "mu"),
    "s21_deg": ("mu",),
    "s12": ("mu",),
    "s11": ("input_return_loss_db", "mu"),
    "s22": ("output_return_loss_db", "mu"),
    "nf_db": ("noise_figure_db",),
    "pout_db": _POWERS,
    "p1db_db": ("p1db_dbm", "pout_dbm", "oip3_dbm"),
    "psat_db": ("psat_dbm", "pout_dbm"),
    "pout_deg": ("am_pm_deg", "oip3_dbm"),
    **dict.fromkeys(("load_db", "far_load_db"), _POWERS),
    **dict.fromkeys(("load_deg", "far_load_deg"), ("am_pm_deg",)),
    **dict.fromkeys(("idd_pct", "idq_pct", "load_idd_pct"), ("idd_a", "pae_pct", "pdiss_w", "channel_temp_c")),
    **dict.fromkeys(("driven_s11", "load_s11"), ()),
    "h2_db": ("h2_dbc",),
    "h3_db": ("h3_dbc",),
}


def failed_figures(folder: Path, manifest: Manifest, circuit: str) -> dict[str, str]:
    """For each figure that the model or the file `circuit` failed, what failed.

    If the record is missing or is another export's, or either file has changed, a copy of the two is validated now.
    So neither a lost record nor an old one can lift a failure.
    """
    files = [*manifest.paths("model"), circuit]
    with suppress(OSError, *DAMAGE):
        if all(manifest.files[path].sha256 in ("", fingerprint(folder / path)) for path in files):
            return _recorded(folder, manifest, files)
    with TemporaryDirectory(prefix="pabehav-") as name:
        copy = Path(name)
        for path in (MANIFEST_NAME, *files):
            (copy / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / path, copy / path)
        validation.validate(copy)
        return _recorded(copy, manifest, files)


def _recorded(folder: Path, manifest: Manifest, files: list[str]) -> dict[str, str]:
    record = json.loads((folder / FILE_NAME).read_bytes())
    rows = [row for row in record["exports"] if set(files) & set(row["files"])]
    is_whole = {path for row in rows for path in row["files"]} >= set(files)
    if (record["name"], tuple(record["band_hz"])) != (manifest.name, manifest.band_hz) or not is_whole:
        raise ValueError("it is the record of another export")
    return {figure: what for row in rows for figure, what in _failures(row).items()}


def _failures(row: dict[str, Any]) -> dict[str, str]:
    failures: dict[str, str] = {}
    for check in row["checks"]:
        if check["verdict"] == "fail":
            what = f"{row['export']}: {check['quantity']} is {check['error']:.3g} off, over {check['limit']:.3g}"
            failures |= dict.fromkeys(BEARS_ON.get(check["quantity"], FIGURES), what)
    for problem in row["problems"][:1]:
        failures |= dict.fromkeys(FIGURES, f"{row['export']}: {problem.splitlines()[0].rstrip('.:')}")
    return failures
