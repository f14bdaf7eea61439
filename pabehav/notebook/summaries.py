"""A heading and a few labelled lines on each kind of object, as text or as HTML."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import singledispatch
from html import escape
from textwrap import fill, shorten
from typing import Any

import numpy as np

from pabehav.axes import BIAS, describe
from pabehav.capturing.sweeping import Capture
from pabehav.dataset import Array, Dataset, Measurements, NoiseParameters, SParameters
from pabehav.report.banners import cause_in_words
from pabehav.report.summary import unit_cells
from pabehav.serials import Lot
from pabehav.signals import Transmission
from pabehav.surrogates import Model
from pabehav.units import format_band, format_bands, format_span
from pabehav.validation import Row, Validation
from pabehav.verification import Outcome, Verification

WIDTH, MOST_LINES, MOST_NOTES, MOST_CHARACTERS = 100, 24, 5, 300
MOST_LISTED = 8  # values; of more, only the span is given
Line = tuple[str, str]  # a label and its text; one without text is left out


@dataclass(frozen=True)
class Summary:
    heading: str
    lines: Sequence[Line] = ()
    notes: Sequence[str] = ()

    def text(self) -> str:
        lines = self._shown()
        indent = min(max((len(label) for label, _ in lines), default=0) + 2, WIDTH // 2)
        body = [
            fill(text, WIDTH, initial_indent=f"  {label}  ".ljust(indent + 2), subsequent_indent=" " * (indent + 2))
            for label, text in lines
        ]
        return "\n".join([_short(self.heading), *body])

    def html(self) -> str:
        left = 'style="text-align:left;vertical-align:top"'
        rows = "".join(f"<tr><th {left}>{escape(a)}</th><td {left}>{escape(b)}</td></tr>" for a, b in self._shown())
        return f"<p><b>{escape(_short(self.heading))}</b></p><table>{rows}</table>"

    def _shown(self) -> list[Line]:
        stated, notes = [line for line in self.lines if line[1]], [("Note", note) for note in self.notes]
        return [(_short(a), _short(b)) for a, b in _first(stated, MOST_LINES) + _first(notes, MOST_NOTES)]


def _first(lines: list[Line], most: int) -> list[Line]:
    return lines if len(lines) <= most + 1 else [*lines[:most], ("", f"And {len(lines) - most} more.")]


def _short(text: str) -> str:
    return shorten(text, MOST_CHARACTERS, placeholder=" ...")


@singledispatch
def summary(shown: Any) -> Summary:
    raise TypeError(f"A {type(shown).__name__} has no summary.")


@summary.register
def _model(model: Model) -> Summary:
    has = {
        "phase": model.has_phase,
        "compression": not model.linear_only,
        "AM/PM": model.has_am_pm,
        "noise": model.has_noise,
        "supply current": model.has_current,
        "heat": model.heat is not None,
        "load-pull": model.has_loads,
        "harmonics": bool(model.harmonics),
    }
    drive = ""
    if model.pin_range_dbm and model.sweep_range_hz:
        origin = ", from datasheet numbers" * model.from_datasheet
        drive = f"{format_span(model.pin_range_dbm, '.3g')} dBm in, at {format_band(model.sweep_range_hz)}{origin}"
    lines = [
        ("Bias", _biases(model.data)),
        ("Drive", drive),
        ("Models", ", ".join(["S-parameters", *(name for name in has if has[name])])),
        ("Lacks", ", ".join(name for name in has if not has[name])),
        ("Expected error", f"At an unmeasured temperature: {model.expected_error}"),
    ]
    return Summary(f"Model: {format_bands(model.bands_hz)}, {format_span(model.temp_range_c)} C", lines, model.notes)


@summary.register
def _dataset(data: Dataset) -> Summary:
    return Summary("Dataset", list(_contents(data)), data.notes)


def _contents(data: Dataset) -> Iterator[Line]:
    yield "Temperatures", f"{_listed(data.temps_c)} C" if data.temps_c else ""
    yield "Bias", _biases(data)
    for label, blocks in (("S-parameters", data.sparams), ("Noise", data.noise)):
        yield label, _frequencies(np.concatenate([block.freq_hz for block in blocks])) if blocks else ""
    tables = {"Power sweep": data.sweep, "Load-pull": data.load_pull, "Two tones": data.two_tone}
    for label, table in (tables | {"Quiescent": data.quiescent, "Datasheet": data.datasheet}).items():
        yield label, _extent(table) if table else ""
    yield "Files", ", ".join(dict.fromkeys(source.name for source in data.sources))


@summary.register
def _table(table: Measurements) -> Summary:
    return Summary(f"{type(table).__name__}: {_extent(table)}", [("Columns", ", ".join(table.columns))])


@summary.register
def _block(block: SParameters | NoiseParameters) -> Summary:
    return Summary(f"{type(block).__name__} at {describe(block.conditions)}: {_frequencies(block.freq_hz)}")


@summary.register
def _capture(result: Capture) -> Summary:
    heading = "Capture" + f": {_counted(len(result.failed), 'point')} found no steady state" * (not result.ok)
    return Summary(heading, list(_contents(result.data)), result.data.notes)


@summary.register
def _validation(result: Validation) -> Summary:
    lines = [(row.export, _verdict(row)) for row in result.rows]
    return Summary(f"Validation of {result.name}: {'ok' if result.ok else 'FAIL'}", lines, result.notes)


@summary.register
def _row(row: Row) -> Summary:
    return Summary(f"{row.export}: {_verdict(row)}")


def _verdict(row: Row) -> str:
    if row.verdict in ("fail", "limited", "not run"):
        return ". ".join(filter(None, unit_cells(Validation("", (0, 0), False, (row,))))).replace(f"{row.export}: ", "")
    return f"{row.verdict} ({row.method})"


@summary.register
def _lot(lot: Lot) -> Summary:
    units = sorted(lot.units, key=lambda unit: unit.ok)
    lines = [(own.serial, ". ".join(unit_cells(own.validation)) if own.validation else own.reason) for own in units]
    return Summary(f"Lot: {sum(unit.ok for unit in units)} of {len(units)} units are ok", lines)


@summary.register
def _verification(result: Verification) -> Summary:
    outcomes = sorted(result.outcomes, key=lambda outcome: outcome.verdict == "pass")
    return Summary(result.summary, [(outcome.verdict, _finding(outcome)) for outcome in outcomes], result.notes)


@summary.register
def _outcome(outcome: Outcome) -> Summary:
    return Summary(f"{outcome.verdict}: {_finding(outcome)}")


def _finding(outcome: Outcome) -> str:
    worst = f"{outcome.worst:.4g} {outcome.limit.figure.unit} at {outcome.place}."
    return " ".join([f"{outcome.label}:", outcome.reason or worst, cause_in_words(outcome)])


@summary.register
def _transmission(result: Transmission) -> Summary:
    figures = [
        ("Mean input", result.pin_dbm, "dBm"),
        ("Mean output", result.pout_dbm, "dBm"),
        ("Peak output", result.peak_pout_dbm, "dBm"),
        ("ACLR", result.aclr_dbc, "dBc"),
        ("EVM", result.evm_pct, "%"),
        ("Efficiency", result.efficiency_pct, "%"),
        ("Droop", result.droop_db, "dB"),
    ]
    lines = [(label, f"{value:z.2f} {unit}") for label, value, unit in figures if value is not None]
    return Summary(f"Transmission of {_counted(len(result.samples), 'sample')}", lines, result.notes)


def _extent(table: Measurements) -> str:
    words = [_counted(len(table.temp_c), "row")]
    known = {name: column[np.isfinite(column)] for name, column in table.columns.items()}
    if len(known.get("freq_hz", ())):
        words.append(_frequencies(known["freq_hz"]))
    if len(known.get("pin_dbm", ())):
        words.append(f"{format_span(known['pin_dbm'], '.3g')} dBm in")
    return "; ".join(words)


def _frequencies(freq_hz: Array) -> str:
    every_hz = np.unique(freq_hz)
    if not len(every_hz):
        return "no frequency"
    return format_band((every_hz[0], every_hz[-1])) + f" in {len(every_hz):,} points" * (len(every_hz) > 1)


def _biases(data: Dataset) -> str:
    values = data.conditions.get(BIAS.name)
    return f"{data.bias.name} {_listed(values)} {data.bias.unit}" if data.bias and values is not None else ""


def _listed(values: Iterable[float]) -> str:
    every = list(values)
    return ", ".join(f"{value:g}" for value in every) if len(every) <= MOST_LISTED else format_span(every)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
