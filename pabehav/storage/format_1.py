"""The one migration: what pabehav 0.1.0 wrote, as the plain values of format 2."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

Plain = dict[str, Any]

# The lists that its checksums took item by item.
DATA_LISTS = ("sparams", "data.noise", "probes.noise", "sources", "notes")
MODEL_LISTS = (
    *DATA_LISTS,
    *("temps_c", "band_hz", "temp_range_c", "pin_range_dbm", "port_delay_s", "range_hz", "drive_range_db", "hidden"),
)
# Both were grown neuron by neuron, and then moved by Levenberg-Marquardt.
TRUE_KINDS = {"pso-elm": "pso-lm", "bpnn": "elm-lm"}


def model(old: Plain) -> Plain:
    noise = old["noise_surface"] and {"parameters": old["noise_surface"]}
    members = {"small_signal": old["small_signal"], "compression": old["compression"], "noise": noise}
    kept = "band_hz", "port_delay_s", "pin_range_dbm", "from_datasheet", "has_phase", "expected_error", "notes"
    return {name: old[name] for name in kept} | {
        "kind": TRUE_KINDS.get(old["kind"], old["kind"]),
        "axes": _axes(old),
        "blocks": [_block(tag, own) for tag, own in members.items() if own],
        "history": old["history"],
        "data": data(old["data"]),
    }


def data(old: Plain) -> Plain:
    tables = [_table(tag, own) for tag in ("sparams", "noise") for own in _without_repeats(old[tag])]
    tables += [_table(tag, old[tag]) for tag in ("sweep", "two_tone", "datasheet") if old[tag]]
    return {"tables": tables, "sources": old["sources"], "notes": old["notes"]}


def _axes(old: Plain) -> list[Plain]:
    return [{"name": "temp_c", "unit": "C", "symbol": "t", "reach": 30.0, "range": old["temp_range_c"]}]


def _block(tag: str, members: Plain) -> Plain:
    surfaces = {name: _surface(member) for name, member in members.items() if isinstance(member, dict)}
    numbers = {name: member for name, member in members.items() if name not in surfaces and member is not None}
    return {"tag": tag, "version": 1, "surfaces": surfaces, "numbers": numbers}


def _surface(old: Plain) -> Plain:
    return {
        "kind": TRUE_KINDS.get(old["kind"], old["kind"]),
        "layers": [*old["network"]["hidden"], old["network"]["output"]],
        "freq_range_hz": old["freq_axis"]["range_hz"],
        "freq_offset_hz": old["freq_axis"]["offset_hz"],
        "axes": _axes(old),
        "exponents": [[power] for power in range(int(old["degree"]) + 1)],
    }


def _table(tag: str, members: Plain) -> Plain:
    columns = {name: member for name, member in members.items() if isinstance(member, list | dict)}
    constants = {name: member for name, member in members.items() if name not in columns and member is not None}
    return {"tag": tag, "columns": columns, "constants": constants}


def _without_repeats(blocks: list[Plain]) -> Iterator[Plain]:
    """A Dataset made by hand could hold a temperature or a frequency twice. The first row of each stays."""
    for temp_c in dict.fromkeys(block["temp_c"] for block in blocks):
        own = [block for block in blocks if block["temp_c"] == temp_c]
        rows = np.unique(np.concatenate([block["freq_hz"] for block in own]), return_index=True)[1]
        yield _joined(own, rows)


def _joined(members: list[Any], rows: np.ndarray) -> Any:
    if isinstance(members[0], dict):
        return {name: _joined([member[name] for member in members], rows) for name in members[0]}
    return np.array([*chain(*members)], dtype=float)[rows].tolist() if isinstance(members[0], list) else members[0]
