"""Reads the tables back."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pabehav import readers
from pabehav.dataset import Array, Dataset, PowerSweep, SParameters
from pabehav.errors import InputError
from pabehav.exports import Manifest
from pabehav.exports.tables import rising
from pabehav.metrics import from_db
from pabehav.readers.input_file import InputFile
from pabehav.readers.mdif import read_blocks, section_numbers
from pabehav.surrogates import Model
from pabehav.validation.against_data import compared
from pabehav.validation.differences import differences, judge, points, relative_differences
from pabehav.validation.reference import Reference, model_sweep, table_at
from pabehav.validation.results import Row

PRINTED = 1e-5  # relative; a file saved again with six digits still passes
PRINTED_DB = 1e-4


def check_touchstone(row: Row, folder: Path, manifest: Manifest, reference: Reference) -> Row:
    """A set must have the model's value at every written point. At small signal it is compared with the data too."""
    files = sorted(row.files, key=lambda path: manifest.files[path].temp_c or 0.0)
    temps_c = [manifest.files[path].temp_c for path in files]
    pin_dbm = manifest.files[files[0]].pin_dbm
    blocks = [_read_touchstone(folder / path, temp_c) for path, temp_c in zip(files, temps_c, strict=True)]
    expected = _expected(reference.model, manifest, "touchstone", pin_dbm)
    if len(files) != len(expected.sparams):
        raise InputError("the manifest does not list one file for each temperature.")
    for index, (path, block) in enumerate(zip(files, blocks, strict=True)):
        _require_points(
            path, block, Dataset(expected.sparams[index : index + 1], None, expected.noise[index : index + 1])
        )
    table = Dataset(sum((block.sparams for block in blocks), ()), None, sum((block.noise for block in blocks), ()))
    row = _against_model(row, table, expected)
    return row if pin_dbm is not None else _against_data(row, table, manifest, reference)


def check_ads_table(
    row: Row, folder: Path, manifest: Manifest, reference: Reference, read: Callable[[Path], Dataset]
) -> Row:
    """It must have the model's value at every written point, and is then interpolated to the data's."""
    path = folder / row.files[0]
    kind = manifest.files[row.files[0]].kind
    table, expected = read(path), _expected(reference.model, manifest, kind)
    _require_points(row.files[0], table, expected)
    if kind in ("p2d", "power") and expected.sweep:
        _check_spare_columns(path, kind, expected.sweep, reference.model, len(manifest.grids.pins_dbm))
    return _against_data(_against_model(row, table, expected), table, manifest, reference)


def _read_touchstone(path: Path, temp_c: float | None) -> Dataset:
    block = readers.read((path, temp_c))
    stated = re.search(rb"^! Temperature = (-?[\d.]+) C", path.read_bytes(), re.MULTILINE)
    if stated and stated[1].decode() != f"{temp_c:.12g}":
        raise InputError(f"{path.name} says that it is for {stated[1].decode()} C, not for {temp_c:g} C.")
    return block


def _expected(model: Model, manifest: Manifest, kind: str, pin_dbm: float | None = None) -> Dataset:
    grids = manifest.grids
    temps_c = {
        **dict.fromkeys(("touchstone", "dscr"), grids.touchstone_temps_c),
        **dict.fromkeys(("mdif", "s2pmdif"), grids.temps_c),
        **dict.fromkeys(("p2d", "s2d"), grids.power_temps_c),
        "power": np.empty(0),
    }[kind].tolist()
    noise_hz = grids.freq_hz if kind == "mdif" else grids.noise_freq_hz
    sweep = None
    if kind in ("power", "p2d", "s2d"):
        sweep = model_sweep(model, grids.power_temps_c[:, None, None], grids.power_freq_hz[:, None], grids.pins_dbm)
    return Dataset(
        tuple(SParameters(temp_c, grids.freq_hz, model.s(grids.freq_hz, temp_c, pin_dbm)) for temp_c in temps_c),
        sweep.with_columns(s11_deg=None, s22_deg=None) if sweep and kind == "s2d" else sweep,
        tuple(model.noise(noise_hz, temp_c) for temp_c in temps_c if model.has_noise and pin_dbm is None),
    )


def _require_points(name: str, table: Dataset, expected: Dataset) -> None:
    if any("repeated" in note for note in table.notes):  # our reader averages them, but a simulator may not
        raise InputError(f"{name} has a row twice.")
    parts: dict[str, tuple[Sequence, Sequence]] = {
        "S-parameters": (table.sparams, expected.sparams),
        "noise": (table.noise, expected.noise),
        "power sweep": ([table.sweep] if table.sweep else [], [expected.sweep] if expected.sweep else []),
    }
    for what, pair in parts.items():
        found, written = (np.concatenate([np.empty((0, 3)), *map(points, blocks)]) for blocks in pair)
        if len(found) != len(written):
            raise InputError(f"{name} has {len(found)} rows of {what}, and {len(written)} were written.")
        if (moved := ~np.isclose(found, written, rtol=1e-7, atol=1e-5, equal_nan=True)).any():
            row, axis = np.argwhere(moved)[0]
            unit = ("C", "Hz", "dBm")[axis]
            raise InputError(
                f"{name} has {what} at {found[row, axis]:.9g} {unit}, not {written[row, axis]:.9g} {unit}."
            )
    for column in ("phase_deg", "s11_deg", "s22_deg"):
        if getattr(expected.sweep, column, None) is not None and getattr(table.sweep, column) is None:
            raise InputError(f"{name} has lost its column of {column}.")


def _check_spare_columns(path: Path, kind: str, sweep: PowerSweep, model: Model, pins: int) -> None:
    """The columns that ADS reads and a Dataset does not keep."""
    file = InputFile(path, path.name)
    drive, titles = ("p1", ("p2", "n12x", "n12y")) if kind == "p2d" else ("pin_dbm(real)", ("gain_db(real)",))
    found = []
    for section in (section for block in read_blocks(file)[0] for section in block.sections):
        own = [title.lower() for title in section.titles]
        if drive in own and set(titles) <= set(own):
            found.append(section_numbers(file, section)[1][:, [own.index(title) for title in titles]])
    rows: Array = np.concatenate([np.empty((0, len(titles))), *found])
    wanted_db = rising(sweep.pout_dbm.reshape(-1, pins)).ravel() if kind == "p2d" else sweep.gain_db
    right = len(rows) == len(wanted_db) and np.allclose(rows[:, 0], wanted_db, rtol=0, atol=PRINTED_DB * 10)
    if right and kind == "p2d":
        s12 = model.s(sweep.freq_hz[::pins], sweep.temp_c[::pins])[:, 0, 1].repeat(pins)
        right = np.allclose(from_db(rows[:, 1], rows[:, 2]), s12, rtol=PRINTED, atol=1e-12)
    if not right:
        raise InputError(f"{path.name}: {' or '.join(titles)} under drive is not the model's.")


def _against_model(row: Row, table: Dataset, expected: Dataset) -> Row:
    errors = relative_differences(table, expected)
    shown = {name: found for name, found in differences(table, expected).items() if name in ("s21_db", "pout_db")}
    limits = dict.fromkeys(errors, PRINTED) | dict.fromkeys(shown, PRINTED_DB)
    return replace(row, checks=judge("model", errors | shown, limits))


def _against_data(row: Row, table: Dataset, manifest: Manifest, reference: Reference) -> Row:
    # A set at the user's own temperatures may be too sparse to interpolate.
    temps_c = [block.temp_c for block in table.sparams]
    is_dense = table.sweep is not None or len(temps_c) == len(manifest.grids.temps_c)
    return compared(row, table_at(table, reference.data, is_dense), reference, reference.causes.of_table)
