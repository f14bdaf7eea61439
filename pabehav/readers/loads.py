"""Load-pull columns as powers into a load whose reflection is against 50 ohm, driven from a 50 ohm source.

The functions change `values`, a table's columns by quantity, and give notes. Waves are peak: power is |b|^2 / 2.
"""

import re

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from pabehav.dataset import Z0_OHM, Array
from pabehav.metrics import db, from_db, wrap_deg
from pabehav.readers.raw_table import RawTable
from pabehav.readers.tokens import header_lines

MATCHED = 0.025  # a reflection under this, a VSWR of 1.05, is a bench's 50 ohm
PEAK_DBM = 30 - 10 * np.log10(2)  # the power of a peak wave of size 1

_AGREE_DB = 0.3
_DRIVE_STEP_DB, _DRIVE_SPAN_DB = 0.1, 3.0  # the least, of a drive sweep
_WANDER_PER_STEP, _REPEATS_WITHIN = 0.05, 0.01  # of a load, from one drive to the next; and when a tuner comes back
_REFERENCE = re.compile(
    r"(?<![a-z])(?:z_?[0o]|z_?ref|(?:ref(?:erence|\.)?|char(?:acteristic|\.)?) ?impedance)"
    r" *(?:[(\[]ohms?[)\]])? *[=: ] *(\d+(?:[.,]\d+)?)",
    re.IGNORECASE,
)


def waves_at_50_ohm(a: ArrayLike, b: ArrayLike, reference_ohm: ArrayLike) -> tuple[Array, Array]:
    """The power waves into and out of a port, from those against another reference Z = R + jX.

    V = (Z* a + Z b) / sqrt(R) and I = (a - b) / sqrt(R): K. Kurokawa, IEEE Trans. MTT 13, 194 (1965).
    """
    a, b, z = np.asarray(a), np.asarray(b), np.asarray(reference_ohm)
    volts, amps = (z.conj() * a + z * b) / np.sqrt(z.real), (a - b) / np.sqrt(z.real)
    return (volts + Z0_OHM * amps) / (2 * np.sqrt(Z0_OHM)), (volts - Z0_OHM * amps) / (2 * np.sqrt(Z0_OHM))


def termination_at_50_ohm(gamma: ArrayLike, reference_ohm: ArrayLike) -> Array:
    """The reflection of a source or a load, which is a / b of the port that it ends."""
    a, b = waves_at_50_ohm(gamma, 1.0, reference_ohm)
    return a / b


def refer_to_50_ohm(table: RawTable, values: dict[str, Array]) -> list[str]:
    """Leaves `load_mag` and `load_deg` in a table that has loads. A load that is not passive has NaN."""
    waves = {name: _popped(values, name) for name in ("a1", "b1", "a2", "b2", "b2h2", "b2h3")}
    has_waves = waves["a1"] is not None and waves["b2"] is not None
    if not has_waves and not (
        values.keys() & {"pin_dbm", "pout_dbm"} and any(re.match("z?(load|source)_", name) for name in values)
    ):
        return []
    reference_ohm = _reference_ohm(table, values)
    load, source = (_termination(table, values, port, reference_ohm) for port in ("load", "source"))
    if source is not None and not (is_passive := abs(source) < 1).all():
        message = (
            'the source reflects 1 or more. Correct the row, or leave the source out with --column "TITLE=ignore".'
        )
        raise table.file.error(message, table.lines[np.argmin(is_passive)])
    notes = []
    if (reference_ohm != Z0_OHM).any():
        notes.append(f"Reflections against {reference_ohm[0]:g} ohm were referred to 50 ohm.")
    if has_waves:
        known = {name: wave for name, wave in waves.items() if wave is not None}
        load = _from_waves(table, values, known, load, source, reference_ohm, notes)
    elif "pin_dbm" in values or "gain_db" in values:
        if "pin_dbm" not in values:
            values["pin_dbm"] = np.round(values["pout_dbm"] - values["gain_db"], 9)
        _from_powers(values, load, source, reference_ohm, notes)
    if load is not None:
        load = _settled(np.where(abs(load) < 1, load, np.nan), values, notes)
        load = np.where(abs(load) < MATCHED, 0, load)
        if load.any():
            values["load_mag"] = np.round(abs(load), 9)
            values["load_deg"] = wrap_deg(np.round(np.angle(load, deg=True), 7)).round(7)
    return notes


def _popped(values: dict[str, Array], name: str) -> Array | None:
    """A complex quantity, from whichever pair of columns holds it."""
    real, imaginary, size, angle = (values.pop(f"{name}_{part}", None) for part in ("re", "im", "mag", "deg"))
    if real is not None and (imaginary is not None or name.startswith("z")):
        return real + 1j * (0 if imaginary is None else imaginary)
    return None if size is None or angle is None else size * from_db(0, angle)


def _reference_ohm(table: RawTable, values: dict[str, Array]) -> Array:
    stated = _REFERENCE.search("\n".join(header_lines(table.comments).values()))
    in_header_ohm = np.full(len(table.lines), float(stated[1].replace(",", ".")) if stated else Z0_OHM)
    values.pop("z1_ohm", None)
    ohm = values.pop("z0_ohm", values.pop("z2_ohm", in_header_ohm))
    if not (ohm > 0).all():
        raise table.file.error("its reference impedance is not a positive resistance.", table.lines[np.argmin(ohm > 0)])
    return ohm


def _termination(table: RawTable, values: dict[str, Array], port: str, reference_ohm: Array) -> Array | None:
    parts = [name for name in values if re.match(f"z?{port}_", name) and (abs(values[name]) > MATCHED).any()]
    gamma, ohm = _popped(values, port), _popped(values, f"z{port}")
    if ohm is not None:  # which needs no reference
        return (ohm - Z0_OHM) / (ohm + Z0_OHM)
    if gamma is None and parts and port == "load":
        raise table.file.error(
            f'it gives only a part of the load ({parts[0]}). Name both parts, like --column "TITLE=load_mag" '
            '--column "TITLE=load_deg", or zload_re and zload_im in ohm; or leave it out with "TITLE=ignore".'
        )
    return None if gamma is None else termination_at_50_ohm(gamma, reference_ohm)


def _from_powers(
    values: dict[str, Array], load: Array | None, source: Array | None, reference_ohm: Array, notes: list[str]
) -> None:
    gamma_in = from_db(values["s11_db"], values["s11_deg"]) if {"s11_db", "s11_deg"} <= values.keys() else None
    if (reference_ohm != Z0_OHM).any():
        a1, b1 = waves_at_50_ohm(1.0, 0.0 if gamma_in is None else gamma_in, reference_ohm)
        if gamma_in is not None:
            gamma_in = b1 / a1
            values["s11_db"], values["s11_deg"] = db(gamma_in), np.angle(gamma_in, deg=True)
        if "s21_deg" in values and load is not None:  # b2 against the file's reference, for a b2 of 1 against 50 ohm
            stated_b2 = (1 + load) * Z0_OHM + (1 - load) * reference_ohm
            values["s21_deg"] = values["s21_deg"] - np.angle(stated_b2 * a1, deg=True)
    if source is None or not (abs(source) >= MATCHED).any():
        return
    if gamma_in is None:
        notes.append(
            f"The source reflects up to {np.nanmax(abs(source)):.2f}, and the input reflection under drive is not "
            "given. Pin is used as if it came from 50 ohm, so the gain includes that of the source's match."
        )
        return
    # |a1|^2 = Pavailable (1 - |source|^2) / |1 - source gamma_in|^2, and a 50 ohm source makes |a1|^2 available.
    shift_db = 10 * np.log10(1 - abs(source) ** 2) - db(1 - source * gamma_in)
    values["available_dbm"], values["pin_dbm"] = values["pin_dbm"], values["pin_dbm"] + shift_db
    if "gain_db" in values:
        values["gain_db"] = values["gain_db"] - shift_db
    notes.append("Pin was converted to the power from a 50 ohm source that drives the part equally hard.")


def _from_waves(
    table: RawTable,
    values: dict[str, Array],
    waves: dict[str, Array],
    load: Array | None,
    source: Array | None,
    reference_ohm: Array,
    notes: list[str],
) -> Array:
    """Powers, phase, input match and harmonics, in place of the table's own. Gives the load."""
    if "b1" not in waves and (reference_ohm != Z0_OHM).any():
        raise table.file.error("waves can be referred to 50 ohm only with b1. Add it, or save them at 50 ohm.")
    a1, b1 = waves_at_50_ohm(waves["a1"], waves.get("b1", 0), reference_ohm)
    stated = 0 if load is None else termination_at_50_ohm(load, Z0_OHM**2 / reference_ohm)  # back to the reference
    a2, b2 = waves_at_50_ohm(waves.get("a2", stated * waves["b2"]), waves["b2"], reference_ohm)
    pout_dbm = 10 * np.log10(abs(b2) ** 2 - abs(a2) ** 2) + PEAK_DBM
    scale_db = _wave_scale_db(table, values, pout_dbm, notes)
    if source is not None and "b1" in waves and "pin_dbm" in values:
        available_dbm = db(a1 - source * b1) - 10 * np.log10(1 - abs(source) ** 2) + PEAK_DBM + scale_db
        if abs(gap_db := np.nanmedian(values["pin_dbm"] - available_dbm)) > _AGREE_DB:
            notes.append(f"The stated Pin is {gap_db:+.2f} dB from what the waves make available. The waves are used.")
    if "pin_dbm" in values:
        values["available_dbm"] = values["pin_dbm"]
    if load is not None and (gap := np.nanmedian(abs(a2 / b2 - load))) > _WANDER_PER_STEP:
        notes.append(f"The stated loads lie {gap:.2f} from those that the waves show. The waves are used.")
    for name in ("gain_db", "s21_db"):
        values.pop(name, None)
    values["pin_dbm"], values["pout_dbm"] = db(a1) + PEAK_DBM + scale_db, pout_dbm + scale_db
    values["s21_deg"] = np.angle(b2 / a1, deg=True)
    if "b1" in waves:
        values["s11_db"], values["s11_deg"] = db(b1 / a1), np.angle(b1 / a1, deg=True)
    for order in (2, 3):
        if (harmonic := waves.get(f"b2h{order}")) is not None and np.nan_to_num(harmonic).any():
            values[f"h{order}_dbc"] = np.where(harmonic == 0, np.nan, db(harmonic / b2))
            values[f"h{order}_deg"] = np.angle(harmonic * (abs(a1) / a1) ** order, deg=True)
    return np.where(np.isfinite(pout_dbm) & (abs(a1) > 0), a2 / b2, np.nan)


def _wave_scale_db(table: RawTable, values: dict[str, Array], pout_dbm: Array, notes: list[str]) -> float:
    """3 dB if the stated output power shows the waves to be rms. Waves that contradict it are refused."""
    if "pout_dbm" not in values:
        notes.append("No output power is stated to check the waves against. Their power is taken as |b|^2 / 2.")
        return 0.0
    gap_db = values["pout_dbm"] - pout_dbm
    scale_db = min((0.0, 30 - PEAK_DBM, PEAK_DBM - 30), key=lambda each: abs(np.nanmedian(gap_db) - each))
    if (is_off := abs(gap_db - scale_db) > _AGREE_DB).any():
        raise table.file.error(
            f"the output power is {gap_db[is_off][0] - scale_db:+.2f} dB from that of the waves. Correct or delete the "
            'row, or leave the power out with --column "TITLE=ignore".',
            table.lines[is_off][0],
        )
    return scale_db


def _settled(load: Array, values: dict[str, Array], notes: list[str]) -> Array:
    """One load for each drive sweep, the median of its readings."""
    known = np.flatnonzero(np.isfinite(load))
    if "pin_dbm" not in values or len(known) < 2:
        return load
    settled, pin_dbm = load.copy(), values["pin_dbm"]
    # Steps are measured as the reflection of one load against the other, which is as fine at 2 ohm as at 50.
    steps = abs(np.diff(load[known])) / abs(1 - load[known][1:] * load[known][:-1].conj())
    goes_on = (steps < _WANDER_PER_STEP) & (np.diff(pin_dbm[known]) > _DRIVE_STEP_DB)
    sweeps = [rows for rows in np.split(known, np.flatnonzero(~goes_on) + 1) if _is_drive_sweep(pin_dbm[rows])]
    if not sweeps and len(np.unique(load[known])) > len(known) / 2:  # the tuner came back to each load at each drive
        sweeps = [rows for rows in _near_each_other(load, known, values) if _is_drive_sweep(pin_dbm[rows])]
    for rows in sweeps:
        settled[rows] = np.median(load[rows].real) + 1j * np.median(load[rows].imag)
    if (wander := np.nanmax(abs(settled - load))) > 1e-3:
        notes.append(f"Loads that wander by up to {wander:.2g} within a drive sweep were taken as their median.")
    return settled


def _is_drive_sweep(pin_dbm: Array) -> bool:
    return bool(np.ptp(pin_dbm) >= _DRIVE_SPAN_DB and np.median(np.diff(np.sort(pin_dbm))) > _DRIVE_STEP_DB)


def _near_each_other(load: Array, rows: Array, values: dict[str, Array]) -> list[Array]:
    apart = [values[name][rows] / step for name, step in (("temp_c", 500), ("freq_hz", 1e7)) if name in values]
    pairs = KDTree(np.column_stack([load[rows].real, load[rows].imag, *apart])).query_pairs(
        _REPEATS_WITHIN, output_type="ndarray"
    )
    _, codes = connected_components(coo_array((np.ones(len(pairs)), pairs.T), (len(rows),) * 2), directed=False)
    order = np.argsort(codes, kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(codes[order])) + 1)
