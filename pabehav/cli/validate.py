"""`pabehav validate`, and the table that `export` prints too."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pabehav.cli.params import data_options
from pabehav.cli.table import echo_table
from pabehav.units import format_bands

if TYPE_CHECKING:
    from pabehav.serials import Lot
    from pabehav.validation import Validation


@click.command(short_help="Check an export's files against its own data, or other data.")
@click.argument("out_dir", metavar="OUT", type=click.Path(file_okay=False, exists=True, path_type=Path))
@data_options(required=False)
@click.option("--strict", is_flag=True, help="Also fail on 'limited' and 'not run'.")
@click.option("--full", is_flag=True, help="Simulate every point of the data, not a spread of them.")
def validate(out_dir: Path, sources: tuple[str, ...], reading: dict[str, Any], strict: bool, full: bool) -> None:
    """Read back or simulate the files in OUT, and compare them with their model and with DATA.

    Without DATA it takes the data that the model was trained on. The result also goes to OUT/validation.json.
    If OUT holds several units, each is checked.
    """
    from pabehav import pipeline, readers, serials

    if reading and not sources:
        raise click.UsageError("The options for reading data need DATA after OUT.")
    read = readers.units_or_errors if serials.unit_folders(out_dir) else readers.read
    data = read(*sources, **reading) if sources else None
    result = pipeline.validate(out_dir, data, strict=strict, full=full)
    if isinstance(result, serials.Lot):
        echo_lot(result, out_dir, "not checked")
        raise SystemExit(result.exit_status)
    echo_validation(result)
    raise SystemExit(0 if result.ok else 1)


def echo_lot(lot: "Lot", out_dir: Path, undone: str) -> None:
    """A line for each unit. `undone` is the word for one that has no verdict."""
    from pabehav.report.summary import unit_cells

    rows = [[unit.serial, *(unit_cells(unit.validation) if unit.validation else (undone, ""))] for unit in lot.units]
    echo_table(["Unit", "Verdict", "Nearest its limit, or furthest over"], rows)
    for unit in lot.units:
        if unit.reason:
            click.echo(f"Unit {unit.serial} was {undone}: {unit.reason}", err=True)
    click.echo(f"Each unit's errors, notes and plots are in {out_dir / 'UNIT' / 'report.html'}.")


def echo_validation(result: "Validation") -> None:
    from pabehav.report import summary

    bands = format_bands(result.model.bands_hz if result.model else [result.band_hz])
    click.echo(f"Worst errors against the data, {bands}; 'vs model' is the gain's, in dB.")
    echo_table(*summary.validation_table(result))
    if further := summary.further_table(result):
        click.echo()
        echo_table(*further)
    for remark in dict.fromkeys(summary.remarks(result)):
        click.echo(textwrap.fill(remark.encode("ascii", "backslashreplace").decode(), 118, subsequent_indent="    "))
