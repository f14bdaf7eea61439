"""SigMF 1 recordings: raw samples beside a JSON description, or the two in a tar archive.

The format's own library is under the LGPL, so they are read with `json`, `tarfile` and NumPy.
"""

import io
import json
import re
import tarfile
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pabehav.dataset import Array
from pabehav.errors import DAMAGE, InputError

META, DATA, ARCHIVE = ".sigmf-meta", ".sigmf-data", ".sigmf"
DATATYPE = re.compile(r"([cr])(f32|f64|[iu](?:8|16|32))(?:_([lb])e)?")


def read(path: Path) -> tuple[Array, float | None]:
    try:
        if path.suffix.lower() == ARCHIVE:
            return _decoded(*_unpacked(path))
        return _decoded(path.read_bytes(), path.with_suffix(DATA).read_bytes())
    except FileNotFoundError as error:
        raise InputError(f"{error.filename} is missing. A SigMF recording needs its {META} and {DATA}.") from error
    except (*DAMAGE, tarfile.TarError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path.name} cannot be read as SigMF: {cause}. Save one channel of I and Q.") from error


def _unpacked(path: Path) -> list[bytes]:
    with tarfile.open(path, "r:") as archive:
        members = [member for member in archive if member.isfile() and not member.issparse()]
        found = [[member for member in members if member.name.endswith(suffix)] for suffix in (META, DATA)]
        if list(map(len, found)) != [1, 1]:
            raise ValueError("it does not hold exactly one recording")
        return [archive.extractfile(own[0]).read() for own in found]  # type: ignore[union-attr]


def _decoded(meta: bytes, data: bytes) -> tuple[Array, float | None]:
    record = json.loads(meta)
    facts = record["global"]
    if not (match := DATATYPE.fullmatch(facts["core:datatype"])):
        raise ValueError(f"{facts['core:datatype']!r:.40} is not a type of sample")
    if facts.get("core:num_channels", 1) != 1:
        raise ValueError("it has several channels")
    if facts.get("core:trailing_bytes") or any(each.get("core:header_bytes") for each in record.get("captures", [])):
        raise ValueError("its data file holds more than samples")
    kind, bits, is_complex = match[2][0], int(match[2][1:]), match[1] == "c"
    if len(data) % (bits // 8 * (1 + is_complex)):
        raise ValueError("its data is cut short within a sample")
    values = np.frombuffer(data, f"{'>' if match[3] == 'b' else '<'}{kind}{bits // 8}")
    values = values.astype(np.float64 if bits == 64 else np.float32, copy=False)
    if kind == "u":  # zero lies in the middle of the range
        values -= 2 ** (bits - 1)
    complex_type = np.result_type(values, np.complex64)
    rate_hz = facts.get("core:sample_rate")
    return values.view(complex_type) if is_complex else values.astype(complex_type), rate_hz and float(rate_hz)


def metadata(recorder: str, sample_rate_hz: float, freq_hz: float) -> bytes:
    facts = {
        "core:recorder": recorder,
        "core:version": "1.0.0",
        "core:datatype": "cf32_le",
        "core:sample_rate": sample_rate_hz,
        "core:description": "An amplifier's output, in peak volts across 50 ohm",
    }
    captures = [{"core:sample_start": 0, "core:frequency": freq_hz}]
    return (json.dumps({"global": facts, "captures": captures, "annotations": []}, indent=1) + "\n").encode()


def write_archive(file: BinaryIO, name: str, meta: bytes, samples: Array) -> None:
    with tarfile.open(fileobj=file, mode="w") as archive:
        for suffix, content in ((META, meta), (DATA, samples.tobytes())):
            member = tarfile.TarInfo(f"{name}/{name}{suffix}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
