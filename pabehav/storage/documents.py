"""Typed records with arrays, to the plain values of JSON and back. Reading builds only the declared types."""

import hashlib
import json
from typing import Any, TypeVar

import msgspec
import numpy as np

from pabehav.dataset import Array

Declared = TypeVar("Declared")


def to_plain(record: Any) -> Any:
    return msgspec.to_builtins(record, enc_hook=_from_numpy)


def from_plain(value: Any, declared: type[Declared]) -> Declared:
    # Not strict, because a program that reformats JSON may write 2 as 2.0.
    return msgspec.convert(value, declared, strict=False, dec_hook=lambda _, plain: _to_array(plain))


def recast(record: Any, declared: type[Declared]) -> Declared:
    """The same fields in another class."""
    return from_plain(to_plain(record), declared)


def checksum(plain: Any, not_arrays: tuple[str, ...] = ()) -> str:
    """SHA-256 of the values as they stand in the file, so that neither its layout nor a later schema counts.

    A list of numbers enters as its shape and the hash of its doubles, unless its dotted path ends in one of
    `not_arrays`.
    """

    def outline(value: Any, path: str = "") -> Any:
        if isinstance(value, dict):
            return {name: outline(item, f"{path}.{name}") for name, item in value.items()}
        if not isinstance(value, list | tuple):
            return float(value) if type(value) is int else value  # 25 and 25.0 check alike
        if path.endswith(not_arrays) or (value and isinstance(value[0], dict | str)):
            return [outline(item) for item in value]
        array = np.array(value, dtype=float)
        canonical = np.where(np.isfinite(array), array + 0.0, np.inf).astype("<f8")  # one zero, and one unknown
        return [list(map(float, array.shape)), hashlib.sha256(canonical.tobytes()).hexdigest()]

    return hashlib.sha256(json.dumps(outline(plain), sort_keys=True).encode()).hexdigest()


def _from_numpy(value: Array) -> Any:
    """JSON has no complex numbers and no NaN."""
    if np.iscomplexobj(value):
        return {"real": value.real, "imag": value.imag}
    unknown = np.ndim(value) and ~np.isfinite(value)
    return (np.where(unknown, np.array(None), value) if np.any(unknown) else value).tolist()


def _to_array(plain: Any) -> Array:
    if not isinstance(plain, dict):
        return np.array(plain, dtype=float)
    array = np.array(plain["real"], dtype=float).astype(complex)
    array.imag = np.array(plain["imag"], dtype=float)
    return array
