"""Finds a part's supply by its name, among its pins and the voltage sources inside it."""

import re
from dataclasses import replace

import numpy as np

from pabehav.errors import InputError
from pabehav.simulators.bench import Bench
from pabehav.simulators.running import run_bench
from pabehav.simulators.two_port import Supply, TwoPort

ROOM_C = 25.0
MAX_LISTED = 20


def supplied(
    part: TwoPort,
    volts: float | None = None,
    name: str | None = None,
    *,
    ohm: float = 0.0,
    henry: float = 0.0,
    farad: float = 0.0,
) -> TwoPort:
    """The part with a supply, whose current `measure` then records.

    `name` is a pin, by default the last, or a voltage source inside the part, in any letter case. It stands for every
    source of that name, unless it is a path such as `x1.vcc`. Without `volts`, a source keeps its own. A pin may be
    fed through `ohm` and `henry` in series, and have `farad` to ground.
    """
    pins = [pin.lower() for pin in part.pin_names]
    if name is not None and name.lower() not in pins:
        if ohm or henry or farad:
            raise InputError(f"{name} is no pin of {part.name}, so nothing can be put in series with it.")
        return _with_inner_supply(part, name, volts)
    pin = part.pins - 1 if name is None else pins.index(name.lower())
    if part.pins < 3:
        raise InputError(f"{part.name} has no pin but its input and its output. Name a source inside it as the supply.")
    if volts is None:
        name = name or "vdd"
        raise InputError(f"{name} is a pin of {part.name}, so it needs a voltage. Give it like --supply {name}=5.")
    return replace(part, supply=Supply(volts, pin, ohm=ohm, henry=henry, farad=farad))


def _with_inner_supply(part: TwoPort, name: str, volts: float | None) -> TwoPort:
    paths, netlist = _sources_named(part, name), part.netlist
    last_name = re.split("[.:]", paths[0])[-1]
    if re.search(part.program.varying_source.format(re.escape(last_name)), netlist):
        raise InputError(f"The supply {paths[0]} of {part.name} changes with time. Give it a DC value alone.")
    own_v = _own_volts(part, paths)
    if re.search(bound := part.program.bound_source.format(re.escape(last_name)), netlist):
        netlist = re.sub(bound, rf"\1 dc={_own_volts(part, _sources_named(part, last_name))!r}", netlist)
    return replace(part, netlist=netlist, supply=Supply(own_v if volts is None else volts, sources=paths))


def _sources_named(part: TwoPort, name: str) -> tuple[str, ...]:
    unknowns = run_bench(Bench([_unfed(part)]), "unknowns", ROOM_C).results["unknowns"]
    paths = sorted(part.program.voltage_sources(unknowns, part.netlist))

    def dotted(path: str) -> str:
        return "." + path.lower().replace(":", ".")

    if found := tuple(path for path in paths if dotted(path).endswith(dotted(name))):
        return found
    known = f"Its voltage sources are {', '.join(paths[:MAX_LISTED])}" if paths else "It holds no voltage source"
    raise InputError(
        f"{part.name} has no supply {name!r}. {known}, and its pins are {', '.join(part.pin_names[:MAX_LISTED])}. "
        "Give --supply one of those names."
    )


def _unfed(part: TwoPort) -> TwoPort:
    return replace(part, supply=None)


def _own_volts(part: TwoPort, paths: tuple[str, ...]) -> float:
    sources = [part.program.inner_source(1, 1, path) for path in paths]
    vectors = run_bench(Bench([_unfed(part)]), "sources", ROOM_C, sources=sources).results["sources"]
    own_v = [round(float(vector[0]), 9) for name, vector in vectors.items() if re.search(r"(\[dc\]|\.v)$", name)]
    if np.ptp(own_v) > 0:
        raise InputError(f"{' and '.join(paths[:MAX_LISTED])} differ in voltage. Give --supply one of those names.")
    return own_v[0]
