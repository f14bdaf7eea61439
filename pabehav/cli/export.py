"""`pabehav export`."""

from pathlib import Path
from typing import Any

import click

from pabehav.cli.fit import echo_model, given, training_options
from pabehav.cli.params import BIASES, NUMBERS, data_options
from pabehav.cli.validate import echo_lot, echo_validation


@click.command()
@data_options()
@click.option("-o", "--output", "out_dir", required=True, type=click.Path(path_type=Path), help="The folder to write.")
@training_options
@click.option("--name", help="Of the module, the subcircuit and the files.  [default: pa]")
@click.option(
    "--format",
    "formats",
    multiple=True,
    type=click.Choice(["touchstone", "veriloga", "spice", "ads"], case_sensitive=False),
    help="Repeatable.  [default: all]",
)
@click.option("--temps", "temps_c", type=NUMBERS, help="Of the Touchstone set: -10,55,105 or -40:120:10.")
@click.option("--bias", "biases", type=BIASES, help="Of the Touchstone set, in the data's unit: 24,28 or 22:34:2.")
@click.option("--pin", "pins_dbm", type=NUMBERS, help="Add a Touchstone set at each of these drives, in dBm.")
@click.option("--extrapolate", is_flag=True, help="Allow tables beyond the measured temperatures and biases.")
@click.option("--templates", type=click.Path(exists=True, file_okay=False), help="A folder of your own templates.")
@click.option("--strict", is_flag=True, help="Fail on 'limited' and 'not run' too.")
@click.option("--full", is_flag=True, help="Simulate every point of the power sweep.")
def export(sources: tuple[str, ...], reading: dict[str, Any], out_dir: Path, **options: Any) -> None:
    """Read, train, write every format, and check the files in simulators.

    DATA is files or folders, or a model that `fit` saved. FILE@85 states a file's temperature in Celsius. Several
    serial numbers get a folder each in OUT.
    """
    from pabehav import pipeline
    from pabehav.exports import Manifest, grids
    from pabehav.serials import Lot

    validation = pipeline.export(pipeline.model_or_data(*sources, **reading), out_dir, **given(options))
    if isinstance(validation, Lot):
        echo_lot(validation, out_dir, "not exported")
        lacking = ", ".join(unit.serial for unit in validation.units if unit.reason)
        click.echo(f"Wrote {out_dir}" + f", which now holds no export of unit {lacking}" * bool(lacking))
        raise SystemExit(validation.exit_status)
    if validation.model:
        echo_model(validation.model)
        manifest = Manifest.load(out_dir)
        if manifest.paths("power") and (note := grids.shortfall(validation.model, manifest.grids)):
            click.echo(f"Note: {note}")
    echo_validation(validation)
    click.echo(f"Wrote {out_dir}")
    raise SystemExit(0 if validation.ok else 1)
