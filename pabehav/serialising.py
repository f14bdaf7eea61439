"""Dataclasses with arrays, to JSON and back.

Reading builds only the types that the dataclasses declare, so nothing in a file is ever executed.
A field made with `added` may be missing, so that adding one leaves earlier files and their checksums valid.
"""

import hashlib
import json
import math
from dataclasses import Field, field, fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

# What `json.loads` and `build` raise on text that is not what was written.
DAMAGE = (ValueError, TypeError, KeyError, OverflowError, RecursionError)


def added(default: Any = None) -> Any:
    """A dataclass field that is stored only when it is not at its default."""
    return field(default=default, metadata={"added": True})


def to_json(value: Any) -> str:
    return json.dumps(_plain(value), separators=(",", ":"), default=_listed)


def checksum(value: Any) -> str:
    """Of the values, not of their text, so that a file may be reformatted."""

    def digest(array: np.ndarray) -> list[Any]:
        canonical = np.where(np.isfinite(array), array + 0.0, np.inf).astype("<f8")
        return [array.shape, hashlib.sha256(canonical.tobytes()).hexdigest()]

    outline = json.loads(json.dumps(_plain(value), default=digest), parse_int=float)  # 25 and 25.0 check alike
    return hashlib.sha256(json.dumps(outline, sort_keys=True).encode()).hexdigest()


def build(declared: Any, value: Any) -> Any:
    """The `declared` type from what `json.loads` gave."""
    origin, arguments = get_origin(declared), get_args(declared)
    if origin in (Union, UnionType):
        return None if value is None else build(next(item for item in arguments if item is not NoneType), value)
    if declared is np.ndarray:
        return _array(value)
    if origin is tuple:
        items = [arguments[0]] * len(value) if arguments[-1] is ... else arguments
        return tuple(build(*pair) for pair in zip(items, _expect(list, value), strict=True))
    if origin is dict:
        return {key: build(arguments[1], item) for key, item in _expect(dict, value).items()}
    if isinstance(declared, type) and is_dataclass(declared):
        hints, stored = get_type_hints(declared), _expect(dict, value)
        names = [each.name for each in fields(declared) if each.name in stored or not each.metadata.get("added")]
        return declared(**{name: build(hints[name], stored[name]) for name in names})
    if declared in (int, float):
        if not math.isfinite(value):
            raise ValueError("a number is not finite")
        return declared(value)
    return _expect(declared, value)


def _plain(value: Any) -> Any:
    """Dictionaries, lists, scalars and real arrays."""
    if is_dataclass(value):
        return {each.name: _plain(getattr(value, each.name)) for each in fields(value) if _is_stored(value, each)}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    if isinstance(value, np.ndarray):
        return {"real": value.real, "imag": value.imag} if np.iscomplexobj(value) else value
    return value.item() if isinstance(value, np.generic) else value


def _is_stored(record: Any, declared: Field) -> bool:
    value = getattr(record, declared.name)
    return not declared.metadata.get("added") or isinstance(value, np.ndarray) or value != declared.default


def _listed(array: np.ndarray) -> list[Any]:
    """JSON has no NaN."""
    known = np.isfinite(array)
    return (array if known.all() else np.where(known, array.astype(object), None)).tolist()  # type: ignore[call-overload]


def _array(value: Any) -> np.ndarray:
    if not isinstance(value, dict):
        return np.array(_expect(list, value), dtype=float)
    array = np.array(value["real"], dtype=float).astype(complex)
    array.imag = np.array(value["imag"], dtype=float)
    return array


def _expect(expected: type, value: Any) -> Any:
    if not isinstance(value, expected):
        raise TypeError(f"{type(value).__name__} in place of {expected.__name__}")
    return value
