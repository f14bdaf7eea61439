"""Verdicts, and the JSON and JUnit that carry them."""

import json
from dataclasses import dataclass
from typing import Any, Literal
from xml.etree import ElementTree

import numpy as np

from pabehav import __version__
from pabehav.dataset import Array
from pabehav.units import format_freq
from pabehav.verification.spec import Limit, Side

Verdict = Literal["pass", "marginal", "fail"]


@dataclass(frozen=True, eq=False)
class Sweep:
    """A figure over (temperatures, frequencies). Over the phases of a mismatch it has a lowest and a highest value."""

    temps_c: Array
    freq_hz: Array  # one NaN for a figure of the whole band
    lowest: Array
    highest: Array
    error: Array  # the model's own
    measured: Array  # the same figure from the data, wherever that meets the conditions; flat, and perhaps empty
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Outcome:
    """One side of one limit."""

    limit: Limit
    side: Side
    sweep: Sweep
    worst: float
    temp_c: float
    freq_hz: float | None
    measured: float | None
    margin: float
    model_error: float

    @property
    def bound(self) -> float:
        return self.limit.bounds[self.side]

    @property
    def values(self) -> Array:
        return self.sweep.lowest if self.side == "min" else self.sweep.highest

    @property
    def verdict(self) -> Verdict:
        if self.margin >= self.model_error + self.limit.guard:
            return "pass"
        return "marginal" if self.margin >= 0 else "fail"

    @property
    def label(self) -> str:
        drive = f" at {self.limit.pin_dbm:g} dBm" if self.limit.figure.at_drive else ""
        load = f" into {self.limit.load_vswr:g}:1" if self.limit.load_vswr > 1 else ""
        return f"{self.limit.name} {'>=' if self.side == 'min' else '<='} {self.bound:g}{drive}{load}"

    @property
    def place(self) -> str:
        return f"{self.temp_c:.4g} C" + ("" if self.freq_hz is None else f", {format_freq(self.freq_hz)}")


def judge(limit: Limit, side: Side, sweep: Sweep) -> Outcome:
    sign, values = (1, sweep.lowest) if side == "min" else (-1, sweep.highest)
    margins = sign * (values - limit.bounds[side])
    row, column = np.unravel_index(np.argmin(margins), margins.shape)
    measured = sweep.measured[np.isfinite(sweep.measured)]
    return Outcome(
        limit,
        side,
        sweep,
        worst=float(values[row, column]),
        temp_c=float(sweep.temps_c[row]),
        freq_hz=None if np.isnan(sweep.freq_hz[column]) else float(sweep.freq_hz[column]),
        measured=float(sign * np.min(sign * measured)) if measured.size else None,
        margin=float(margins[row, column]),
        # A point that is nearly as bad, and less sure, can be the worst in truth.
        model_error=float(margins[row, column] - np.min(margins - sweep.error)),
    )


@dataclass(frozen=True, eq=False)
class Verification:
    design: str
    simulator: str
    outcomes: tuple[Outcome, ...]
    notes: tuple[str, ...]
    allow_marginal: bool

    def fails(self, outcome: Outcome) -> bool:
        return outcome.verdict == "fail" or (outcome.verdict == "marginal" and not self.allow_marginal)

    @property
    def ok(self) -> bool:
        return not any(map(self.fails, self.outcomes))

    @property
    def summary(self) -> str:
        verdicts = [outcome.verdict for outcome in self.outcomes]
        counts = ", ".join(
            f"{verdicts.count(name)} {name}" for name in ("pass", "marginal", "fail") if name in verdicts
        )
        return f"{'PASS' if self.ok else 'FAIL'}: {counts}. {self.design}, simulated in {self.simulator}."

    def to_json(self) -> str:
        record = {
            "program": f"pabehav {__version__}",
            "ok": self.ok,
            "design": self.design,
            "simulator": self.simulator,
        }
        return json.dumps({**record, "notes": self.notes, "limits": list(map(_record, self.outcomes))}, indent=1) + "\n"

    def to_junit(self) -> str:
        counts = {"tests": str(len(self.outcomes)), "failures": str(sum(map(self.fails, self.outcomes))), "errors": "0"}
        suites = ElementTree.Element("testsuites", counts)
        suite = ElementTree.SubElement(suites, "testsuite", counts, name="pabehav verify")
        for number, outcome in enumerate(self.outcomes, 1):
            case = ElementTree.SubElement(
                suite, "testcase", classname="pabehav.verify", name=f"{number}. {outcome.label}"
            )
            message = (
                f"{outcome.verdict}: {outcome.worst:.4g} at {outcome.place}; margin {outcome.margin:.3g}, "
                f"model error {outcome.model_error:.3g}, guard {outcome.limit.guard:g}"
            )
            if self.fails(outcome):
                ElementTree.SubElement(case, "failure", type=outcome.verdict, message=message)
            ElementTree.SubElement(case, "system-out").text = message
        ElementTree.indent(suites)
        return ElementTree.tostring(suites, xml_declaration=True).decode("ascii") + "\n"


def _record(outcome: Outcome) -> dict[str, Any]:
    limit = outcome.limit
    stated = {"name": limit.name, "side": outcome.side, "limit": outcome.bound, "guard": limit.guard}
    found = ("verdict", "worst", "temp_c", "freq_hz", "measured", "margin", "model_error")
    conditions = {
        "temp_c": limit.temp_c.values,
        "freq_hz": limit.freq_hz.values,
        "load_vswr": limit.load_vswr,
        "pin_dbm": limit.pin_dbm if limit.figure.at_drive else None,
    }
    return stated | {name: getattr(outcome, name) for name in found} | {"conditions": conditions}
