"""The model file: plain JSON with a version and a checksum."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from pabehav import limits
from pabehav.errors import DAMAGE, InputError
from pabehav.output.ownership import MODEL
from pabehav.output.staging import write_file
from pabehav.storage import format_1, schema
from pabehav.storage.documents import checksum, from_plain, to_plain

FORMAT, VERSION = "pabehav model", 2

Restored = TypeVar("Restored")


class NewerFileError(Exception):
    """Names what a file has that only a later pabehav knows."""


def write(model: schema.Model, path: Path) -> None:
    plain = to_plain(model)
    document = {"format": FORMAT, "version": VERSION, "checksum": checksum(plain), "model": plain}
    text = json.dumps(document, separators=(",", ":"))
    limits.check(len(text), limits.MAX_FILE_BYTES, f"{path}: the size in bytes", "Train on fewer rows.")
    try:
        write_file(path, MODEL, text.encode("ascii"))
    except OSError as error:
        raise InputError(f"{path}: cannot write the model ({error.strerror}). Choose another place.") from error


def read(path: Path, restore: Callable[[schema.Model], Restored]) -> Restored:
    """What `restore` raises counts as damage too."""
    try:
        limits.check(path.stat().st_size, limits.MAX_FILE_BYTES, f"{path}: the size in bytes", "Is it a model file?")
        document = json.loads(path.read_bytes())
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise InputError(f"{path}: this is not a pabehav model. Make one with `pabehav fit`.")
        version, plain = document["version"], document["model"]
        if version not in (1, VERSION):
            raise NewerFileError(f"version {version!r:.20}")
        if checksum(plain, format_1.MODEL_LISTS if version == 1 else ()) != document["checksum"]:
            raise ValueError("its values do not match its checksum")
        return restore(from_plain(format_1.model(plain) if version == 1 else plain, schema.Model))
    except NewerFileError as error:
        raise InputError(
            f"{path}: the model file has {error}, which this pabehav does not know. Upgrade pabehav, or train the "
            "model again."
        ) from error
    except OSError as error:
        raise InputError(f"{path}: cannot read the model ({error.strerror}). Check the path.") from error
    except DAMAGE as error:
        if isinstance(error, InputError) and str(error).startswith(str(path)):
            raise
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path}: the model file is damaged, or from a later pabehav ({reason}). Restore it, or train it again."
        ) from error
