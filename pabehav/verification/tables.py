"""The highest outputs and the line-up, as text that fits 100 columns."""

from collections.abc import Iterable, Iterator
from pathlib import PurePath

import numpy as np

from pabehav.units import format_freq
from pabehav.verification.records import BudgetRow, LineUp
from pabehav.verification.results import Outcome

# By the member of a row: its title, and its digits.
COLUMNS = {
    "gain_db": ("Gain dB", ".2f"),
    "pout_dbm": ("Out dBm", ".1f"),
    "back_off_db": ("Back-off dB", ".1f"),
    "pdiss_w": ("Pdiss W", ".3f"),
    "case_temp_c": ("Case C", ".0f"),
    "noise_figure_db": ("NF dB", ".2f"),
    "noise_pct": ("Noise %", ".0f"),
    "oip3_dbm": ("OIP3 dBm", ".1f"),
    "im3_pct": ("IM3 %", ".0f"),
}
LONGEST_NAME = 15

Table = tuple[str, list[str], list[list[str]]]  # a caption, the columns' titles, and the rows


def highest_output_tables(outcomes: Iterable[Outcome]) -> Iterator[Table]:
    for outcome in outcomes:
        if curves := outcome.sweep.signal:
            limit = outcome.limit
            load = f" into {limit.load_vswr:g}:1" * (limit.load_vswr > 1)
            rows = zip(curves.temps_c, curves.highest_pout_dbm, curves.assured_pout_dbm, strict=True)
            yield (
                f"Highest mean output with {limit.name} <= {outcome.bound:g} for {limit.signal_name}{load}",
                ["Temperature", "Meets the limit, dBm", "With the model's error and guard, dBm"],
                [[f"{temp_c:.4g} C", *(_number(each, ".1f", "none") for each in own)] for temp_c, *own in rows],
            )


def line_up_tables(budget: Iterable[LineUp]) -> Iterator[Table]:
    for line_up in budget:
        titles = ["Part", *(title for title, _ in COLUMNS.values())]
        yield _caption(line_up), titles, list(map(_cells, (*line_up.rows, line_up.total)))


def _caption(line_up: LineUp) -> str:
    drive = "without drive" if np.isnan(line_up.pin_dbm) else f"{line_up.pin_dbm:.1f} dBm in"
    return f"Line-up, {line_up.name}: {line_up.temp_c:.4g} C, {format_freq(line_up.freq_hz)}, {drive}"


def _cells(row: BudgetRow) -> list[str]:
    name = f"{row.number} {PurePath(row.label).name}" if row.number else "Whole"
    return [name[:LONGEST_NAME], *(_number(getattr(row, key), digits) for key, (_, digits) in COLUMNS.items())]


def _number(value: float, digits: str, missing: str = "-") -> str:
    return missing if np.isnan(value) else format(value, f"z{digits}")
