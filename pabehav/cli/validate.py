"""`pabehav validate`, and the table that `export` prints too."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pabehav.cli.params import data_options
from pabehav.cli.table import echo_table
from pabehav.units import format_bands

if TYPE_CHECKING:
    from pabehav.validation import Validation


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
    from pabehav.report import summary

    bands = format_bands(result.model.bands_hz if result.model else [result.band_hz])
    click.echo(f"Worst errors against the data, {bands}; 'vs model' is the gain's, in dB.")
    echo_table(*summary.validation_table(result))
    for remark in dict.fromkeys(summary.remarks(result)):
        click.echo(textwrap.fill(remark.encode("ascii", "backslashreplace").decode(), 118, subsequent_indent="    "))
