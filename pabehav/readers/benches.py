"""What the readers of load-pull benches' files share: rows under names, and waves as a table at 50 ohm."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from pabehav.dataset import Z0_OHM, Array
from pabehav.readers.input_file import InputFile
from pabehav.readers.loads import waves_at_50_ohm
from pabehav.readers.raw_table import Line, RawTable, Row, make_table, matrix, to_floats

Named = dict[str, Array]  # columns by their name in lower case


def starts_with_number(words: Sequence[str]) -> bool:
    return bool(words) and bool(re.match(r"[-+]?\.?\d|n/a$|nan$", words[0], re.IGNORECASE))


def named_columns(file: InputFile, names: Sequence[str], rows: Sequence[Row]) -> Named:
    """NaN where the bench wrote that it has no reading."""
    if not names:
        raise file.error("no line of column names stands above this row.", rows[0][0])
    words = np.array([re.sub("(?i)^(n/a|nan)$", "nan", word) for _, own in rows for word in own])
    readings = iter(np.where(words == "nan", "0", words).tolist())
    matrix(file, [(line, [next(readings) for _ in own]) for line, own in rows], len(names), "the line of names")
    return dict(zip(map(str.lower, names), to_floats(words).reshape(len(rows), -1).T, strict=True))


def picked(columns: Named, titles: Mapping[str, str]) -> Named:
    """By our title, the first column with readings whose name matches that title's pattern. It leaves `columns`."""
    found = {}
    for title, pattern in titles.items():
        names = (name for each in pattern.split() for name in columns if re.fullmatch(each, name))
        if name := next((name for name in names if np.isfinite(columns[name]).any()), None):
            unit = re.search(r"[\[(_](m?v|[mu]?a)[\])]?$", name)
            found[title.format(unit=unit[1] if unit else "v" if title[0] == "V" else "a")] = columns.pop(name)
    return found


def wave_columns(by_order: Mapping[int, Named], input_ohm: ArrayLike, output_ohm: ArrayLike) -> Named:
    """The peak waves a1, b1, a2 and b2 of each harmonic order, from 1, as the columns of a table at 50 ohm."""
    a1, b1 = waves_at_50_ohm(by_order[1]["a1"], by_order[1]["b1"], input_ohm)
    outputs = {order: waves_at_50_ohm(own["a2"], own["b2"], output_ohm) for order, own in by_order.items()}
    harmonics = {f"b2h{order}": outputs[order][1] for order in (2, 3) if order in outputs}
    return {"a1": a1, "b1": b1, "a2": outputs[1][0], "b2": outputs[1][1], **harmonics}


def bench_table(
    file: InputFile, lines: Sequence[int], columns: Named, comments: Sequence[Line], notes: Sequence[str] = ()
) -> RawTable:
    """Of columns that are referred to 50 ohm, without the rows that have no reading of power."""
    needed = [columns[name] for name in ("a1", "b1", "a2", "b2", "pin_dbm", "pout_dbm") if name in columns]
    kept = np.isfinite(needed).all(axis=0) if needed else np.full(len(lines), True)
    if not kept.any():
        raise file.error("no row has both an input and an output power.", lines[0])
    gaps = [f"{file.title}: {(~kept).sum()} rows without a reading are left out."] * (not kept.all())
    own = {title: np.broadcast_to(cells, len(lines))[kept] for title, cells in (columns | {"z0_ohm": Z0_OHM}).items()}
    return replace(make_table(file, np.asarray(lines)[kept], own, comments), notes=(*notes, *gaps))


def left_out(columns: Named) -> list[str]:
    names = list(columns)
    return [f"Columns not used: {', '.join(names[:12])}{', ...' * (len(names) > 12)}."] if names else []
