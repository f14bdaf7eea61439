"""Everything that `read` accepts as a source, as tables."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from skrf import Network

from pabehav.errors import InputError
from pabehav.readers.discovery import find_files
from pabehav.readers.formats import follow_indexes, read_tables
from pabehav.readers.input_file import InputFile
from pabehav.readers.raw_table import RawTable, make_table
from pabehav.readers.touchstone import network_columns
from pabehav.readers.wide_tables import unstacked


def source_tables(sources: Iterable[Any], meanings: dict[str, str]) -> tuple[list[RawTable], list[str]]:
    """The tables, and the names of the files that were passed over as not being data."""
    tables, files = [], []
    for source, temp_c in _flatten(sources):
        if isinstance(source, Network):
            tables += _network_tables(source, temp_c)
        else:
            files += find_files(source, temp_c)
    stated = {str(file.location) for file in files if file.temp_c is not None and not file.in_folder}
    files = [
        file for file in files if str(file.location) not in stated or (file.temp_c is not None and not file.in_folder)
    ]
    once = {(str(file.location), file.temp_c): file for file in files}
    by_file = {file: read_tables(file) for file in _with_distinct_names(follow_indexes(list(once.values()), meanings))}
    tables += [part for own in by_file.values() for table in own for part in unstacked(table)]
    return tables, [file.name for file, own in by_file.items() if not own]


def _with_distinct_names(files: list[InputFile]) -> list[InputFile]:
    """Files of one name from different folders get their folder's name in front."""
    counts = Counter(name for name, _ in {(file.name, str(file.location)) for file in files})
    return [replace(f, name=f"{f.folders[-1]}/{f.name}") if counts[f.name] > 1 else f for f in files]


def _flatten(sources: Iterable[Any]) -> Iterator[tuple[Any, float | None]]:
    for source in sources:
        if isinstance(source, str | os.PathLike | Network):
            yield source, None
        elif isinstance(source, Mapping) and all(isinstance(key, Real) for key in source):
            yield from _flatten((item, temp_c) for temp_c, item in source.items())
        elif isinstance(source, tuple | list) and len(source) == 2 and isinstance(source[1], Real):
            yield from ((item, float(source[1])) for item, _ in _flatten(source[:1]))
        elif isinstance(source, Iterable) and not isinstance(source, bytes) and not hasattr(source, "keys"):
            yield from _flatten(source)
        else:
            forms = "a path, a pair such as (network, 85), or {85: network}"
            raise InputError(f"This {type(source).__name__} is not a source of data. Give {forms}.")


def _network_tables(network: Network, temp_c: float | None) -> list[RawTable]:
    name = f"{Path(network.name or 'network').name}.s2p"
    file = InputFile(Path(name), name, temp_c)
    if not len(network.f) or network.nports != 2:
        raise file.error("the network must be a two-port with at least one frequency.")
    comments = list(enumerate((network.comments or "").splitlines(), 1))
    rows = np.arange(1, len(network.f) + 1)
    tables = [make_table(file, rows, network_columns(network.f, network.s, network.z0), comments)]
    if network.noisy:
        noise = Network(frequency=network.noise_freq, s=np.zeros((len(network.noise_freq), 2, 2)), z0=50)
        noise.noise, noise.noise_freq = network.noise, network.noise_freq  # else it is read on the grid of S
        columns = {"freq_hz": noise.f, "NFmin": noise.nfmin_db, "Sopt": noise.g_opt, "Rn": noise.rn}
        tables.append(make_table(file, np.arange(1, len(noise.f) + 1), columns, comments))
    return tables
