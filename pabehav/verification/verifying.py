"""Takes each limit of a specification to the code that sweeps its figure."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pabehav.errors import InputError
from pabehav.simulators import ConvergenceError
from pabehav.verification import linear
from pabehav.verification.design import Design, load_design
from pabehav.verification.large_signal import LargeSignal
from pabehav.verification.noise import noise_sweep
from pabehav.verification.parts import Export
from pabehav.verification.results import NothingCheckedError, Outcome, Sweep, Verification, judge, unchecked
from pabehav.verification.small_signal import small_signal_sweep
from pabehav.verification.spec import Limit, read_spec
from pabehav.verification.support import check_supported

FilePath = str | PathLike[str]


def verify(
    parts: FilePath | Sequence[FilePath],
    spec: FilePath | Mapping[str, Any],
    *,
    netlist: FilePath | None = None,
    subckt: str | None = None,
    simulator: str | None = None,
    allow_marginal: bool = False,
) -> Verification:
    """Simulate an export, or a chain of exports and Touchstone parts from input to output, against a specification.

    With `netlist`, that two-port is simulated instead, and `parts` are the exports that it uses. A limit that the
    data cannot support is `not checked`, with its reason; if that is every limit, `InputError` is raised.
    """
    stated = read_spec(spec)
    paths = [Path(parts)] if isinstance(parts, str | PathLike) else [Path(part) for part in parts]
    design = load_design(paths, stated.trise_c, simulator, Path(netlist) if netlist else None, subckt)
    sweeper = _Sweeper(design)
    outcomes = tuple(outcome for limit in stated.limits for outcome in sweeper.outcomes(limit))
    checked = [outcome for outcome in outcomes if outcome.verdict != "not checked"]
    notes = [*_notes(design, [outcome.limit for outcome in checked]), *(n for o in checked for n in o.sweep.notes)]
    label = str(netlist) if netlist else " + ".join(part.label for part in design.parts)
    result = Verification(label, design.simulator.title, outcomes, tuple(dict.fromkeys(notes)), allow_marginal)
    if all(outcome.refused for outcome in outcomes):
        raise NothingCheckedError(result)
    return result


class _Sweeper:
    """Holds the simulations of one design, which its limits share."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._large_signal = LargeSignal(design)
        self._response = cache(lambda *ranges: linear.simulate(design, *linear.refined_grid(design, *ranges)))

    def outcomes(self, limit: Limit) -> list[Outcome]:
        try:
            check_supported(self._design, limit)
            sweep = self._sweep(limit)
        except (InputError, ConvergenceError) as error:
            return [unchecked(limit, side, str(error), isinstance(error, InputError)) for side in limit.bounds]
        faults = [
            f"{export.label} failed its own validation ({export.failed[limit.name]}). "
            "Mend that, and export or validate it again."
            for export in self._design.exports
            if limit.name in export.failed and not self._is_from_data(limit)
        ]
        return [judge(limit, side, sweep, *faults[:1]) for side in limit.bounds]

    def _is_from_data(self, limit: Limit) -> bool:
        return limit.name == "mu" and self._design.netlist is None

    def _sweep(self, limit: Limit) -> Sweep:
        design = self._design
        if self._is_from_data(limit):
            for export in design.exports:  # a circuit that does not run must not pass
                export.s(np.array(limit.temp_c.span), np.array(export.model.band_hz))
            grid = linear.refined_grid(design, limit.temp_c, limit.freq_hz)
            return small_signal_sweep(design, limit, linear.from_data(design, *grid))
        response = self._response(limit.temp_c, limit.freq_hz)
        if limit.figure.large_signal:
            return self._large_signal.sweep(limit, response)
        return (noise_sweep if limit.name == "noise_figure_db" else small_signal_sweep)(design, limit, response)


def _notes(design: Design, limits: Sequence[Limit]) -> Iterator[str]:
    """What the verdicts rest on, beyond measured data."""
    names = {limit.name for limit in limits}
    for part in design.parts:
        if not isinstance(part, Export):
            if len(part.sparams) == 1:
                yield f"{part.label} is taken to be the same at every temperature."
            continue
        if part.model.from_datasheet and any(limit.figure.large_signal for limit in limits):
            yield f"{part.label} compresses as its datasheet numbers say, not as measured."
        if "noise_figure_db" in names and part.model.has_noise and not part.data.noise:
            yield f"{part.label} has a stated noise figure, not a measured one."
        if not design.alone and not all(block.has_phase and np.isfinite(block.s).all() for block in part.sparams):
            yield f"{part.label} lacks some S-parameters or their phase, so its mismatch counts as error."
    if "oip3_dbm" in names:
        yield "OIP3 follows from one-tone data, without bias or thermal memory. Its model error is an allowance."
    if "mu" in names and design.netlist:
        yield "mu is simulated, so it is known only within the exports' bands."
