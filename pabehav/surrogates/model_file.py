"""The model file: versioned, plain JSON that mirrors the dataclasses, with a checksum."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pabehav import limits
from pabehav.errors import InputError
from pabehav.output.ownership import MODEL
from pabehav.output.staging import write_file
from pabehav.serialising import DAMAGE, build, checksum, to_json

FORMAT, VERSION = "pabehav model", 1

Record = TypeVar("Record")


def write(model: Any, path: Path) -> None:
    text = to_json({"format": FORMAT, "version": VERSION, "checksum": checksum(model), "model": model})
    limits.check(len(text), limits.MAX_FILE_BYTES, f"{path}: the size in bytes", "Train on fewer rows.")
    try:
        write_file(path, MODEL, text.encode("ascii"))
    except OSError as error:
        raise InputError(f"{path}: cannot write the model ({error.strerror}). Choose another place.") from error


def read(model_type: type[Record], path: Path, try_out: Callable[[Record], None]) -> Record:
    """`try_out` uses the model once, so that parts that do not fit together count as damage too."""
    try:
        limits.check(path.stat().st_size, limits.MAX_FILE_BYTES, f"{path}: the size in bytes", "Is it a model file?")
        document = json.loads(path.read_bytes())
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise InputError(f"{path}: this is not a pabehav model. Make one with `pabehav fit`.")
        if document["version"] != VERSION:
            raise InputError(
                f"{path}: the model file has version {document['version']!r:.20}, and this pabehav reads "
                f"version {VERSION}. Upgrade pabehav, or train the model again."
            )
        model = build(model_type, document["model"])
        if checksum(model) != document["checksum"]:
            raise ValueError("its values do not match its checksum")
        try_out(model)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot read the model ({error.strerror}). Check the path.") from error
    except (*DAMAGE, IndexError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: the model file is damaged ({reason}). Restore it, or train it again.") from error
    return model
