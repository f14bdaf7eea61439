"""A Dataset as tagged tables, and back. Columns and conditions go by their names, whichever they are."""

from typing import Any

from pabehav.axes import Bias
from pabehav.dataset import (
    Dataset,
    Datasheet,
    LoadPull,
    NoiseParameters,
    PowerSweep,
    Quiescent,
    Source,
    SParameters,
    TwoToneSweep,
)
from pabehav.storage import schema
from pabehav.storage.documents import recast

# By tag, which is also the attribute of the Dataset.
ONE_FOR_EACH_CONDITION: dict[str, Any] = {
    "sparams": SParameters,
    "noise": NoiseParameters,
}
LONG_TABLES = {
    "sweep": PowerSweep,
    "two_tone": TwoToneSweep,
    "datasheet": Datasheet,
    "load_pull": LoadPull,
    "quiescent": Quiescent,
}


def stored(data: Dataset) -> schema.Data:
    tagged = [(tag, table) for tag in ONE_FOR_EACH_CONDITION for table in getattr(data, tag)]
    tagged += [(tag, table) for tag in LONG_TABLES if (table := getattr(data, tag))]
    tables = [schema.DataTable(tag, table.columns, table.constants) for tag, table in tagged]
    bias = recast(data.bias, schema.Bias) if data.bias else None
    return schema.Data(tables, recast(data.sources, list[schema.Source]), data.notes, bias)


def restored(data: schema.Data) -> Dataset:
    parts: dict[str, Any] = {tag: [] for tag in ONE_FOR_EACH_CONDITION}
    for table in data.tables:
        if table.tag in ONE_FOR_EACH_CONDITION:
            parts[table.tag].append(ONE_FOR_EACH_CONDITION[table.tag].of(table.columns | table.constants))
        else:
            parts[table.tag] = LONG_TABLES[table.tag](columns=table.columns, **table.constants)
    bias = recast(data.bias, Bias) if data.bias else None
    return Dataset(**parts, sources=recast(data.sources, tuple[Source, ...]), notes=data.notes, bias=bias)
