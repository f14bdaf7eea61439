"""Tables with a column for each frequency, such as `Pin, Pout 1 GHz, Pout 2 GHz`, as one table for each."""

from dataclasses import replace

import numpy as np

from pabehav.readers.labels import split_frequency
from pabehav.readers.table import Column, Table
from pabehav.readers.titles import recognise


def unstacked(table: Table) -> list[Table]:
    shared: list[Column] = []
    by_frequency: dict[float, list[Column]] = {}
    for column in table.columns:
        title, freq_hz = split_frequency(column.title)
        if freq_hz and recognise(title):
            by_frequency.setdefault(freq_hz, []).append(replace(column, title=title, alias=column.title))
        else:
            shared.append(column)
    if len(by_frequency) < 2:
        return [table]
    return [
        replace(table, columns=(*shared, Column("freq_hz", np.full(len(table.lines), freq_hz)), *own))
        for freq_hz, own in by_frequency.items()
    ]
