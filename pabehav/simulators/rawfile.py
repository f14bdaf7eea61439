"""Binary SPICE raw files, which both simulators write."""

import re

import numpy as np

from pabehav.dataset import Array

Vectors = dict[str, Array]

_HEADER = re.compile(
    rb"Flags: *(?P<kind>\w+).*?No\. Points: *(?P<points>\d+).*?^Variables:(?P<names>.*?)Binary:\r?\n", re.S | re.M
)


def parse_raw(content: bytes) -> Vectors:
    """The vectors by name, with ngspice's `v(node)` as `node`. Plots that follow each other are joined."""
    tables, names, position = [], [], 0
    while header := _HEADER.search(content, position):
        names = [line.split()[1] for line in header["names"].decode("latin-1").strip().splitlines()]
        number = np.dtype(complex if header["kind"] == b"complex" else float)
        # A run that stopped early leaves fewer points than its header says.
        points = min(int(header["points"]), (len(content) - header.end()) // (number.itemsize * len(names)))
        tables.append(np.frombuffer(content, number, points * len(names), header.end()).reshape(points, len(names)))
        position = header.end() + tables[-1].nbytes
    columns = np.concatenate(tables).T if tables else np.empty(0)
    return {
        re.sub(r"^v\((.*)\)$", r"\1", name): np.asarray(column) for name, column in zip(names, columns, strict=True)
    }
