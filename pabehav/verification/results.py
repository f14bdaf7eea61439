"""Verdicts, and the JSON and JUnit that carry them."""

import json
from dataclasses import dataclass
from typing import Any, Literal, get_args
from xml.etree import ElementTree

import numpy as np

from pabehav import __version__
from pabehav.dataset import Array
from pabehav.errors import InputError
from pabehav.units import format_freq
from pabehav.verification.spec import Condition, Limit, Side

Verdict = Literal["pass", "marginal", "fail", "not checked"]
ROUNDING = 1e-9  # a measured value that equals its limit meets it


@dataclass(frozen=True, eq=False)
class Sweep:
    """A figure over (temperatures, frequencies). Over the phases of a mismatch it has a lowest and a highest value."""

    temps_c: Array
    freq_hz: Array  # one NaN for a figure of the whole band
    lowest: Array
    highest: Array
    error: Array  # how far the truth can lie below `lowest`, then above `highest`; one table stands for both
    measured: Array  # the same figure from the data, wherever that meets the conditions; flat, and perhaps empty
    notes: tuple[str, ...] = ()
    swept_hz: Array | None = None  # the frequencies behind a figure of the whole band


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
    reason: str = ""  # why it fails whatever its margin, or why it was not checked; its numbers are then NaN
    refused: bool = False  # not checked for want of data, and not for a simulation that did not converge

    @property
    def bound(self) -> float:
        return self.limit.bounds[self.side]

    @property
    def values(self) -> Array:
        return self.sweep.lowest if self.side == "min" else self.sweep.highest

    @property
    def verdict(self) -> Verdict:
        if self.reason:
            return "fail" if self.sweep.lowest.size else "not checked"
        if self.margin >= self.model_error + self.limit.guard:
            return "pass"
        return "marginal" if self.margin >= 0 else "fail"

    @property
    def step_c(self) -> float | None:
        """The widest step of the sweep. None unless a range was swept."""
        return _widest_step(self.limit.temp_c, self.sweep.temps_c)

    @property
    def step_hz(self) -> float | None:
        return _widest_step(
            self.limit.freq_hz, self.sweep.freq_hz if self.sweep.swept_hz is None else self.sweep.swept_hz
        )

    @property
    def label(self) -> str:
        drive = f" at {self.limit.pin_dbm:g} dBm" if self.limit.figure.at_drive else ""
        load = f" into {self.limit.load_vswr:g}:1" if self.limit.load_vswr > 1 else ""
        return f"{self.limit.name} {'>=' if self.side == 'min' else '<='} {self.bound:g}{drive}{load}"

    @property
    def place(self) -> str:
        return f"{self.temp_c:.4g} C" + ("" if self.freq_hz is None else f", {format_freq(self.freq_hz)}")


def _widest_step(axis: Condition, points: Array) -> float | None:
    return float(np.diff(points).max()) if axis.is_range and points.size > 1 else None


def unchecked(limit: Limit, side: Side, reason: str, refused: bool) -> Outcome:
    nothing = np.empty((0, 0))
    sweep = Sweep(np.empty(0), np.empty(0), nothing, nothing, nothing, np.empty(0))
    return Outcome(limit, side, sweep, np.nan, np.nan, None, None, np.nan, np.nan, reason, refused)


def judge(limit: Limit, side: Side, sweep: Sweep, fault: str = "") -> Outcome:
    """`fault` is a reason to fail the limit whatever the sweep shows."""
    sign, values = (1, sweep.lowest) if side == "min" else (-1, sweep.highest)
    margins = sign * (values - limit.bounds[side])
    error = np.broadcast_to(sweep.error, (2, *margins.shape))[int(side == "max")]
    row, column = np.unravel_index(np.argmin(margins), margins.shape)
    known = sweep.measured[np.isfinite(sweep.measured)]
    measured = float(sign * np.min(sign * known)) if known.size else None
    if not fault and measured is not None and margins.min() >= 0 and sign * (measured - limit.bounds[side]) < -ROUNDING:
        fault = f"the data's own {measured:.5g} {limit.figure.unit}".rstrip() + " breaks the limit."
    return Outcome(
        limit,
        side,
        sweep,
        worst=float(values[row, column]),
        temp_c=float(sweep.temps_c[row]),
        freq_hz=None if np.isnan(sweep.freq_hz[column]) else float(sweep.freq_hz[column]),
        measured=measured,
        margin=float(margins[row, column]),
        # A point that is nearly as bad, and less sure, can be the worst in truth.
        model_error=float(margins[row, column] - np.min(margins - error)),
        reason=fault,
    )


@dataclass(frozen=True, eq=False)
class Verification:
    design: str
    simulator: str
    outcomes: tuple[Outcome, ...]
    notes: tuple[str, ...]
    allow_marginal: bool

    def fails(self, outcome: Outcome) -> bool:
        return outcome.verdict != "pass" and not (outcome.verdict == "marginal" and self.allow_marginal)

    @property
    def ok(self) -> bool:
        return not any(map(self.fails, self.outcomes))

    @property
    def exit_status(self) -> int:
        return 2 if any(outcome.refused for outcome in self.outcomes) else int(not self.ok)

    @property
    def reasons(self) -> list[str]:
        return [f"{o.verdict}: {o.label}: {o.reason}" for o in self.outcomes if o.reason]

    @property
    def summary(self) -> str:
        verdicts = [outcome.verdict for outcome in self.outcomes]
        counts = ", ".join(f"{verdicts.count(name)} {name}" for name in get_args(Verdict) if name in verdicts)
        return f"{'PASS' if self.ok else 'FAIL'}: {counts}. {self.design}, simulated in {self.simulator}."

    def to_json(self) -> str:
        record = {
            "program": f"pabehav {__version__}",
            "ok": self.ok,
            "design": self.design,
            "simulator": self.simulator,
            "notes": self.notes,
            "limits": list(map(_record, self.outcomes)),
        }
        return json.dumps(record, indent=1) + "\n"

    def to_junit(self) -> str:
        errors = sum(outcome.verdict == "not checked" for outcome in self.outcomes)
        failures = sum(map(self.fails, self.outcomes)) - errors
        counts = {"tests": str(len(self.outcomes)), "failures": str(failures), "errors": str(errors)}
        suites = ElementTree.Element("testsuites", counts)
        suite = ElementTree.SubElement(suites, "testsuite", counts, name="pabehav verify")
        for number, outcome in enumerate(self.outcomes, 1):
            case = ElementTree.SubElement(
                suite, "testcase", classname="pabehav.verify", name=f"{number}. {outcome.label}"
            )
            message = _message(outcome)
            if self.fails(outcome):
                tag = "error" if outcome.verdict == "not checked" else "failure"
                ElementTree.SubElement(case, tag, type=outcome.verdict, message=message)
            ElementTree.SubElement(case, "system-out").text = message
        ElementTree.indent(suites)
        return ElementTree.tostring(suites, xml_declaration=True).decode("ascii") + "\n"


class NothingCheckedError(InputError):
    """Every limit was refused. `result` has a row for each."""

    def __init__(self, result: Verification) -> None:
        lines = [f"{outcome.limit.name} cannot be verified: {outcome.reason}" for outcome in result.outcomes]
        super().__init__("\n".join(dict.fromkeys(lines)))
        self.result = result


def _message(outcome: Outcome) -> str:
    numbers = (
        f"{outcome.worst:.4g} at {outcome.place}; margin {outcome.margin:.3g}, "
        f"model error {outcome.model_error:.3g}, guard {outcome.limit.guard:g}"
    )
    parts = [outcome.reason] if outcome.verdict == "not checked" else [numbers, outcome.reason]
    return f"{outcome.verdict}: {'; '.join(filter(None, parts))}"


def _record(outcome: Outcome) -> dict[str, Any]:
    limit = outcome.limit
    stated = {"name": limit.name, "side": outcome.side, "limit": outcome.bound, "guard": limit.guard}
    names = ("worst", "temp_c", "freq_hz", "measured", "margin", "model_error", "step_c", "step_hz")
    numbers = {name: getattr(outcome, name) for name in names}
    found = {name: value if value is not None and np.isfinite(value) else None for name, value in numbers.items()}
    conditions = {
        "temp_c": limit.temp_c.values,
        "freq_hz": limit.freq_hz.values,
        "load_vswr": limit.load_vswr,
        "pin_dbm": limit.pin_dbm if limit.figure.at_drive else None,
    }
    return stated | {"verdict": outcome.verdict, "reason": outcome.reason or None, **found, "conditions": conditions}
