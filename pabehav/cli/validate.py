"""`pabehav validate`, and the table that `export` prints too."""

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pabehav.cli.data_options import data_options
from pabehav.cli.table import echo_table
from pabehav.units import format_band, format_freq

if TYPE_CHECKING:
    from pabehav.validation import Check, Row, Validation
    from pabehav.validation.results import Figures

# The columns against the data: title, and digits after the point.
COLUMNS = {
    "s21_db": ("S21 dB", 3),
    "s21_deg": ("deg", 2),
    "s11": ("S11", 3),
    "s22": ("S22", 3),
    "s12": ("S12", 3),
    "pout_db": ("Pout dB", 3),
    "pout_deg": ("deg", 2),
    "nf_db": ("NF dB", 3),
}
NAMES = {
    **{quantity: title for quantity, (title, _) in COLUMNS.items()},
    "s21_deg": "S21 phase",
    "pout_deg": "phase under drive",
    "p1db_db": "P1dB",
    "psat_db": "Psat",
    "s": "S (relative)",
    "driven": "S under drive (relative)",
    "noise": "noise (relative)",
}


@click.command(short_help="Check an export's files against its own data, or other data.")
@click.argument("out_dir", metavar="OUT", type=click.Path(file_okay=False, exists=True, path_type=Path))
@data_options(required=False)
@click.option("--strict", is_flag=True, help="Also fail on 'limited' and 'not run'.")
@click.option("--full", is_flag=True, help="Simulate every point of the data, not a spread of them.")
def validate(out_dir: Path, sources: tuple[str, ...], reading: dict[str, Any], strict: bool, full: bool) -> None:
    """Read back or simulate the files in OUT, and compare them with their model and with DATA.

    Without DATA it takes the data that the model was trained on. The result also goes to OUT/validation.json.
    """
    from pabehav import pipeline, readers

    if reading and not sources:
        raise click.UsageError("The options for reading data need DATA after OUT.")
    data = readers.read(*sources, **reading) if sources else None
    result = pipeline.validate(out_dir, data, strict=strict, full=full)
    echo_validation(result)
    raise SystemExit(0 if result.ok else 1)


def echo_validation(result: "Validation") -> None:
    lines = [{"Export": "Data", **_figures(result.figures), **_limits(result)}, *map(_cells, result.rows)]
    titles = {"Export": "Export", "By": "By", "Verdict": "Verdict", "vs model": "vs model"}
    titles |= {quantity: title for quantity, (title, _) in COLUMNS.items()}
    titles |= {title: title for title in ("RL in/out", "P1dB", "Psat")}
    shown = [key for key in titles if any(key in line for line in lines)]
    click.echo(f"Worst errors against the data, {format_band(result.band_hz)}; 'vs model' is the gain's, in dB.")
    echo_table([titles[key] for key in shown], [[line.get(key, "") for key in shown] for line in lines])
    for remark in dict.fromkeys(_remarks(result)):
        click.echo(textwrap.fill(remark.encode("ascii", "backslashreplace").decode(), 118, subsequent_indent="    "))


def _limits(result: "Validation") -> dict[str, str]:
    checks = [check for row in result.rows for check in row.checks if check.against == "data"]
    return {check.quantity: f"<{check.limit:g}" for check in checks}


def _cells(row: "Row") -> dict[str, str]:
    cells = {"Export": row.export, "By": row.method, "Verdict": row.verdict, **_figures(row.figures)}
    for quantity, (_, digits) in COLUMNS.items():
        if check := row.check("data", quantity):
            cells[quantity] = f"{check.error:.{digits}f}" + {"fail": "!", "limited": "*"}.get(check.verdict, "")
    if errors_db := [check.error for name in ("s21_db", "pout_db") if (check := row.check("model", name))]:
        cells["vs model"] = f"{max(errors_db):.3f}"
    return cells


def _figures(figures: "Figures") -> dict[str, str]:
    cells = {}
    if losses_db := figures.return_loss_db:
        cells["RL in/out"] = "/".join(f"{losses_db[name]:.1f}" if name in losses_db else "-" for name in ("s11", "s22"))
    for knee in figures.knees[-1:]:
        for title, power_dbm in (("P1dB", knee.p1db_dbm), ("Psat", knee.psat_dbm)):
            cells[title] = f">{knee.highest_dbm:.2f}" if power_dbm is None else f"{power_dbm:.2f}"
    return cells


def _remarks(result: "Validation") -> Iterator[str]:
    if result.figures.knees and result.data.sweep:
        knee = result.figures.knees[-1]
        simulated = [
            f"{check.points} in {row.method}"
            for row in result.rows
            if row.export in ("Verilog-A", "ADS Verilog-A", "ngspice") and (check := row.check("data", "pout_db"))
        ]
        yield f"P1dB and Psat are in dBm, at {format_freq(knee.freq_hz)} and {knee.temp_c:g} C; '>' is not reached."
        if simulated:
            yield f"Of {len(result.data.sweep.pin_dbm)} sweep points, these were simulated: {', '.join(simulated)}."
    if outside_db := result.rows[0].outside_band_db:
        yield f"Outside the band, which is not judged, the model's S21 is up to {outside_db:.2g} dB from the data."
    yield from result.notes
    yield from _causes(result)
    for row in result.rows:
        if row.verdict == "not run" and row.method != "text":
            yield f"not run: {row.remark}"
        elif row.remark and row.method == "reader":
            yield f"{row.export}: {row.remark}."
        yield from (f"fail: {row.export}: {problem}" for problem in row.problems)
        failed = [check for check in row.checks if check.verdict == "fail"]
        if failed:
            yield f"fail: {row.export}: {_failure(max(failed, key=lambda check: check.error / check.limit))}"
    if any(row.verdict == "read back" for row in result.rows):
        yield "read back: the file holds the right values, but its own simulator did not run it."


def _causes(result: "Validation") -> Iterator[str]:
    by_cause: dict[str, dict[str, None]] = {}
    for check in (check for row in result.rows for check in row.checks if check.verdict == "limited"):
        by_cause.setdefault(check.cause, {})[NAMES[check.quantity]] = None
    yield from (f"limited (*): {', '.join(names)}. {cause}" for cause, names in by_cause.items())


def _failure(check: "Check") -> str:
    drive = "" if check.pin_dbm is None else f", {check.pin_dbm:g} dBm in"
    origin = "the circuit as fitted" if check.against == "circuit" else f"the {check.against}"
    return (
        f"{NAMES[check.quantity]} is {check.error:.3g} from {origin} at {format_freq(check.freq_hz)}, "
        f"{check.temp_c:g} C{drive}; the limit is {check.limit:.3g}."
    )
