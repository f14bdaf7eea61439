"""Waveform files: CSV, NumPy, MATLAB and SigMF."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from pabehav import __version__, limits
from pabehav.dataset import Array
from pabehav.errors import InputError
from pabehav.output.ownership import Purpose, check_replaceable
from pabehav.output.staging import drafted
from pabehav.signals import iq_tables, sigmf

MARK = f"pabehav {__version__} apply"
MAT_TEXT_BYTES = 116  # at the start of a MAT-file, free for a description
NPY_ALIGNMENT = 64
ROWS_AT_ONCE = 50_000
RATE_NAMES = ("sampleratehz", "samplerate", "fs")
_REMEDY = "Move it, or give another -o"
# A CSV file has no room for a comment. Its mark is this many further zeros in I and Q of the first rows, which change
# no value, and which no other program writes.
CSV_MARK = ((7, 2), (2, 3), (4, 2), (8, 1))
_CSV_ROW = r"[-+]\d\.\d{8}0{%d}e[-+]\d\d,[-+]\d\.\d{8}0{%d}e[-+]\d\d\r?\n"
PURPOSES = {
    suffix: Purpose("a waveform", opening, _REMEDY)
    for suffix, opening in {
        ".csv": r"I,Q\r?\n" + "".join(_CSV_ROW % zeros for zeros in CSV_MARK),
        ".npy": r".NUMPY.{4}\{[^}]*\} # pabehav \S+ apply",
        ".mat": r"MATLAB 5\.0 MAT-file, pabehav \S+ apply",
        sigmf.META: r'\{\s*"global":\s*\{\s*"core:recorder":\s*"pabehav \S+ apply"',
        sigmf.ARCHIVE: r'.{0,4000}?"core:recorder":\s*"pabehav \S+ apply"',
    }.items()
}


def parts(path: Path) -> list[Path]:
    """The files that a name stands for. The first says what they are."""
    is_pair = path.suffix.lower() in (sigmf.META, sigmf.DATA)
    return [path.with_suffix(sigmf.META), path.with_suffix(sigmf.DATA)] if is_pair else [path]


def read(path: Path) -> tuple[Array, float | None]:
    """I + jQ, and the sample rate if the file states it."""
    for part in filter(Path.is_file, parts(path)):
        limits.check(part.stat().st_size, limits.MAX_FILE_BYTES, f"{part.name}: the size in bytes", "Save less.")
    suffix = parts(path)[0].suffix.lower()
    if suffix in (sigmf.META, sigmf.ARCHIVE):
        return sigmf.read(parts(path)[0])
    if suffix in (".npy", ".mat"):
        return _read_mat(path) if suffix == ".mat" else (_read_npy(path), None)
    return iq_tables.read(path)


def as_samples(values: Any, origin: str) -> Array:
    """From a vector, or from I and Q as two columns or two rows."""
    try:
        array = np.squeeze(values)
    except ValueError:
        array = np.empty(0, object)
    if array.dtype.kind in "iufc" and array.ndim == 1:
        return array if array.dtype.kind == "c" else array.astype(complex)
    if array.dtype.kind in "iuf" and array.ndim == 2 and 2 in array.shape:
        return np.ascontiguousarray(array if array.shape[1] == 2 else array.T, dtype=float).view(complex)[:, 0]
    raise InputError(
        f"{origin} holds {array.dtype} of shape {array.shape}. Give one vector of I + jQ, or the two columns I and Q."
    )


def _read_npy(path: Path) -> Array:
    try:
        with path.open("rb") as file:
            values = np.lib.format.read_array(file, allow_pickle=False)
    except Exception as error:  # a damaged header raises whatever its parser meets
        raise InputError(
            f"{path.name} cannot be read as a NumPy array of numbers ({error}). Save one with numpy.save; "
            "pickled objects are never loaded."
        ) from error
    return as_samples(values, path.name)


def _read_mat(path: Path) -> tuple[Array, float | None]:
    from scipy.io import loadmat

    try:
        with warnings.catch_warnings(action="ignore"):
            found = loadmat(path)
    except Exception as error:  # scipy raises whatever a damaged part leads it to
        raise InputError(
            f"{path.name} cannot be read as a MAT-file ({error}). Save it with save(name, 'x', '-v7'), not -v7.3."
        ) from error
    numeric = {name: value for name, value in found.items() if isinstance(value, np.ndarray)}
    numeric = {re.sub("_", "", name.lower()): value for name, value in numeric.items() if value.dtype.kind in "iufc"}
    rates_hz = [float(numeric[name].real.item()) for name in RATE_NAMES if name in numeric and numeric[name].size == 1]
    arrays = {name: value for name, value in numeric.items() if value.size > 1}
    if {"i", "q"} <= arrays.keys() and arrays["i"].size == arrays["q"].size:
        arrays = {"iq": np.column_stack([arrays["i"].ravel(), arrays["q"].ravel()])}
    arrays = {name: value for name, value in arrays.items() if np.iscomplexobj(value)} or arrays
    if len(arrays) != 1:
        raise InputError(
            f"{path.name} holds {len(arrays)} arrays that could be the waveform{': ' * bool(arrays)}"
            f"{', '.join(arrays):.200}. Save one complex vector, or two named I and Q."
        )
    return as_samples(arrays.popitem()[1], path.name), next(iter(rates_hz), None)


def check_output(path: Path, inputs: Sequence[Path]) -> None:
    """Refuse a name of no known format, an input, and any file that is not an earlier output."""
    first, *others = parts(path)
    if first.suffix.lower() not in PURPOSES:
        raise InputError(f"{path}: the name does not say a format. End it in one of {', '.join(PURPOSES)}.")
    read_from = [part for source in inputs for part in parts(source) if part.exists()]
    if any(part.exists() and part.samefile(source) for part in parts(path) for source in read_from):
        raise InputError(f"{path} is an input of this command, and is never written over. Give another -o.")
    purpose = PURPOSES[first.suffix.lower()]
    for part in [first] if purpose.is_proved_by(first) else [first, *others]:
        check_replaceable(part, purpose)


def write(path: Path, samples: Array, sample_rate_hz: float, freq_hz: float) -> None:
    """Whole or not at all."""
    check_output(path, [])
    first, *others = parts(path)
    suffix, samples = first.suffix.lower(), np.ascontiguousarray(samples, "<c8")
    with drafted(first) as file:
        if suffix == ".csv":
            _write_csv(file, samples)
        elif suffix == ".npy":
            _write_npy(file, samples)
        elif suffix == ".mat":
            _write_mat(file, samples, sample_rate_hz, freq_hz)
        elif suffix == sigmf.ARCHIVE:
            sigmf.write_archive(file, first.stem, sigmf.metadata(MARK, sample_rate_hz, freq_hz), samples)
        else:
            file.write(sigmf.metadata(MARK, sample_rate_hz, freq_hz))
            with drafted(others[0]) as data_file:
                data_file.write(samples.data)


def _write_csv(file: BinaryIO, samples: Array) -> None:
    file.write(b"I,Q\n")
    for sample, zeros in zip(samples.tolist(), CSV_MARK, strict=False):
        texts = (f"{value:+.8e}" for value in (sample.real, sample.imag))
        marked = (text.replace("e", "0" * count + "e") for text, count in zip(texts, zeros, strict=True))
        file.write(f"{','.join(marked)}\n".encode())
    for start in range(len(CSV_MARK), len(samples), ROWS_AT_ONCE):
        values = samples[start : start + ROWS_AT_ONCE].view("<f4")
        file.write(b"%+.8e,%+.8e\n" * (len(values) // 2) % tuple(values.tolist()))


def _write_npy(file: BinaryIO, samples: Array) -> None:
    """The header is a Python literal, so it can end in a comment, which marks the file as ours."""
    start = np.lib.format.magic(1, 0)
    header = f"{{'descr': '<c8', 'fortran_order': False, 'shape': ({len(samples)},), }} # {MARK}"
    header += " " * (-(len(start) + len(header) + 3) % NPY_ALIGNMENT) + "\n"
    file.write(start + len(header).to_bytes(2, "little") + header.encode())
    file.write(samples.data)


def _write_mat(file: BinaryIO, samples: Array, sample_rate_hz: float, freq_hz: float) -> None:
    from scipy.io import savemat

    savemat(file, {"iq": samples, "sample_rate_hz": sample_rate_hz, "freq_hz": freq_hz}, oned_as="column")
    file.seek(0)
    file.write(f"MATLAB 5.0 MAT-file, {MARK}".ljust(MAT_TEXT_BYTES).encode())
