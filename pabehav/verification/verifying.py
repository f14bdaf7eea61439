"""Takes each limit of a specification to the code that sweeps its figure."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pabehav.simulators import Simulator
from pabehav.simulators.programs import TITLES
from pabehav.verification import linear
from pabehav.verification.design import Design, load_design
from pabehav.verification.large_signal import LargeSignal
from pabehav.verification.noise import noise_sweep
from pabehav.verification.parts import Export
from pabehav.verification.results import Sweep, Verification, judge
from pabehav.verification.small_signal import small_signal_sweep
from pabehav.verification.spec import Axis, Limit, read_spec
from pabehav.verification.support import check_supported

FilePath = str | PathLike[str]


def verify(
    parts: FilePath | Sequence[FilePath],
    spec: FilePath | Mapping[str, Any],
    *,
    netlist: FilePath | None = None,
    subckt: str | None = None,
    simulator: Simulator | None = None,
    allow_marginal: bool = False,
) -> Verification:
    """Simulate an export, or a chain of exports and Touchstone parts from input to output, against a specification.

    With `netlist`, that two-port is simulated instead, and `parts` are the exports that it uses.
    """
    stated = read_spec(spec)
    paths = [Path(parts)] if isinstance(parts, str | PathLike) else [Path(part) for part in parts]
    design = load_design(paths, stated.trise_c, simulator, Path(netlist) if netlist else None, subckt)
    for limit in stated.limits:
        check_supported(design, limit)
    swept = list(zip(stated.limits, _sweeps(design, stated.limits), strict=True))
    outcomes = tuple(judge(limit, side, sweep) for limit, sweep in swept for side in limit.bounds)
    notes = dict.fromkeys([*_notes(design, stated.limits), *(note for _, sweep in swept for note in sweep.notes)])
    label = str(netlist) if netlist else " + ".join(part.label for part in design.parts)
    return Verification(label, TITLES[design.simulator], outcomes, tuple(notes), allow_marginal)


def _sweeps(design: Design, limits: Sequence[Limit]) -> Iterator[Sweep]:
    @cache
    def response(temp_c: Axis, freq_hz: Axis) -> linear.Response:
        return linear.simulate(design, *linear.grid(design, temp_c, freq_hz))

    large_signal = LargeSignal(design)
    for limit in limits:
        if limit.name == "mu" and design.netlist is None:
            for export in design.exports:  # mu comes from the data, but a circuit that does not run must not pass
                export.s(np.array(limit.temp_c.span), np.array(export.model.band_hz))
            yield small_signal_sweep(design, limit, linear.from_data(design, limit))
        elif limit.figure.large_signal:
            yield large_signal.sweep(limit, response(limit.temp_c, limit.freq_hz))
        elif limit.name == "noise_figure_db":
            yield noise_sweep(design, limit, response(limit.temp_c, limit.freq_hz))
        else:
            yield small_signal_sweep(design, limit, response(limit.temp_c, limit.freq_hz))


def _notes(design: Design, limits: Sequence[Limit]) -> Iterator[str]:
    """What the verdicts rest on, beyond measured data."""
    names = {limit.name for limit in limits}
    for part in design.parts:
        if not isinstance(part, Export):
            if len(part.sparams) == 1:
                yield f"{part.label} is taken to be the same at every temperature."
            continue
        if part.model.expected_error.gain_db is None and len(part.data.temps_c) > 1:
            yield f"{part.label} has too few temperatures to tell its error between them. Cover that with a guard."
        if part.model.from_datasheet and any(limit.figure.large_signal for limit in limits):
            yield f"{part.label} compresses as its datasheet numbers say, not as measured."
        if "noise_figure_db" in names and part.model.has_noise and not part.data.noise:
            yield f"{part.label} has a stated noise figure, not a measured one."
        if not design.alone and not all(block.has_phase and np.isfinite(block.s).all() for block in part.sparams):
            yield f"{part.label} lacks some S-parameters or their phase, so its mismatch to its neighbours is assumed."
    if "oip3_dbm" in names:
        yield "OIP3 follows from one-tone data, without bias or thermal memory. Its model error is an allowance."
    if "mu" in names and design.netlist:
        yield "mu is simulated, so it is known only within the exports' bands."
