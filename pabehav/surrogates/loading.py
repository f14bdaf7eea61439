"""A Model from its file."""

from os import PathLike
from pathlib import Path

import numpy as np

from pabehav.axes import Axis
from pabehav.storage import datasets, model_file, schema
from pabehav.storage.documents import recast
from pabehav.surrogates.block import Block, evaluated
from pabehav.surrogates.compression import Compression
from pabehav.surrogates.expected_error import ExpectedError
from pabehav.surrogates.harmonics import Harmonics
from pabehav.surrogates.loads import Loads
from pabehav.surrogates.model import STORED_AS_THEY_ARE, Model
from pabehav.surrogates.noise import Noise
from pabehav.surrogates.small_signal import SmallSignal
from pabehav.surrogates.supply import Heat, Supply

BLOCKS: dict[str, type[Block]] = {
    kind.TAG: kind for kind in (SmallSignal, Compression, Noise, Supply, Harmonics, Loads, Heat)
}


def load(path: str | PathLike[str]) -> Model:
    """The model that `Model.save`, `fit` or `export` wrote to `path`. A damaged file raises `InputError`.

    Example:
        >>> model = pabehav.load("pa.model.json")
    """
    return model_file.read(Path(path), _restored)


def _restored(stored: schema.Model) -> Model:
    for block in stored.blocks:
        if block.tag not in BLOCKS or block.version > BLOCKS[block.tag].VERSION:
            raise model_file.NewerFileError(f"version {block.version} of the block {block.tag!r:.40}")
    model = Model(
        **{name: getattr(stored, name) for name in STORED_AS_THEY_ARE},
        axes=recast(stored.axes, tuple[Axis, ...]),
        expected_error=ExpectedError(**stored.expected_error),
        blocks=tuple(BLOCKS[block.tag].restored(block) for block in stored.blocks),
        data=datasets.restored(stored.data),
    )
    # It is used once, so that parts that do not fit together count as damage too.
    with np.errstate(all="ignore"):
        at = {"freq_hz": model.band_hz, "pin_dbm": 0.0, "load": 0.1j} | {
            axis.name: axis.range[0] for axis in model.axes
        }
        point = {name: np.asarray(value) for name, value in at.items()}
        results = evaluated(model.into_load(point), filter(None, [model.block(Noise)]))
    if not all(np.isfinite(each).all() for each in results.values()):
        raise ValueError("it does not give numbers")
    return model
