"""`pabehav fit`."""

from pathlib import Path
from typing import Any

import click

from pabehav.cli.data_options import data_options
from pabehav.cli.training import echo_model, given, training_options


@click.command()
@data_options()
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The model file.")
@training_options
def fit(sources: tuple[str, ...], reading: dict[str, Any], output: Path, **options: Any) -> None:
    """Train a model and save it, for `predict` or a later `export`."""
    if output.suffix.lower() != ".json":  # `export` knows a model by it
        raise click.BadParameter(f"the model file's name must end in .json, like {output.stem}.json.", param_hint="-o")
    from pabehav import pipeline, readers
    from pabehav.output import ownership

    ownership.check_replaceable(output, ownership.MODEL)
    model = pipeline.fit(readers.read(*sources, **reading), **given(options))
    model.save(output)
    echo_model(model)
    click.echo(f"Wrote {output}")
