"""Puts two-ports, in cascade, between a source and a load, and runs an analysis on them."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import jinja2

from pabehav.dataset import Z0_OHM
from pabehav.simulators.running import Run, attempt
from pabehav.simulators.two_port import TwoPort

PORTS = ("bench_in", "bench_out")  # the nodes at the source and at the load


def render(template: str, **values: Any) -> str:
    return _templates().get_template(f"{template}.j2").render(z0_ohm=Z0_OHM, **values)


def run_bench(parts: Sequence[TwoPort], analysis: str, temp_c: float, **values: Any) -> Run:
    """Raises if the circuit is rejected or has no operating point, which no retry of an analysis would mend."""
    simulator = parts[0].program
    nodes = [PORTS[0], *(f"bench_{index}" for index in range(1, len(parts))), PORTS[1]]
    run = attempt(simulator, render(f"{analysis}.{simulator.name}", parts=parts, nodes=nodes, temp_c=temp_c, **values))
    if not any(vector.size for vector in run.results.get("bias", {}).values()):
        raise run.failure(f"could not simulate {' + '.join(part.name for part in parts)} at {temp_c:g} C")
    return run


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pabehav.templates", "decks"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    # Always a float, since VACASK's integers overflow silently.
    environment.filters["real"] = lambda number: repr(float(number))
    environment.filters["reals"] = lambda numbers: f"[{', '.join(repr(float(number)) for number in numbers)}]"
    return environment
