"""The model file: versioned, plain JSON that mirrors the dataclasses, with a checksum."""

import json
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from pabehav.errors import InputError
from pabehav.serialising import DAMAGE, build, checksum, to_json

FORMAT, VERSION = "pabehav model", 1
MAX_BYTES = 500_000_000

Record = TypeVar("Record")


def write(model: Any, path: str | PathLike[str]) -> None:
    """Replace the file in one step, so that an interruption leaves the earlier one whole."""
    path = Path(path)
    document = {"format": FORMAT, "version": VERSION, "checksum": checksum(model), "model": model}
    try:
        with TemporaryDirectory(dir=path.parent, prefix=".pabehav-") as folder:
            draft = Path(folder, "model.json")
            draft.write_text(to_json(document), encoding="ascii")
            draft.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot write the model ({error.strerror}). Choose another place.") from error


def read(model_type: type[Record], path: str | PathLike[str]) -> Record:
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a model file has at most {MAX_BYTES / 1e6:.0f} MB. Is this the right file?")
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
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot read the model ({error.strerror}). Check the path.") from error
    except DAMAGE as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: the model file is damaged ({reason}). Restore it, or train it again.") from error
    return model
