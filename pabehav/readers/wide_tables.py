"""Tables with a column for each frequency, such as `Pin, Pout 1 GHz, Pout 2 GHz`."""

from dataclasses import replace

import numpy as np

from pabehav.readers.labels import frequencies
from pabehav.readers.raw_table import Column, RawTable
from pabehav.readers.titles import quantity_named


def unstacked(table: RawTable) -> list[RawTable]:
    """One table for each frequency that the titles state. Any other table stays as it is."""
    shared = list(table.columns)
    by_frequency: dict[float, list[Column]] = {}
    for column in table.columns:
        for token, freq_hz in list(frequencies(column.title).items())[:1]:
            if quantity_named(title := (token.before + token.after).strip(" _@")):
                by_frequency.setdefault(freq_hz, []).append(replace(column, title=title, alias=column.title))
                shared.remove(column)
    if len(by_frequency) < 2 or any(quantity_named(column.title) == "freq_hz" for column in shared):
        return [table]
    return [
        replace(table, columns=(*shared, Column("freq_hz", np.full(len(table.lines), freq_hz)), *own))
        for freq_hz, own in by_frequency.items()
    ]
