"""`pabehav fit`, and what `export` takes from it: the options that train a model, and its summary."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pabehav.cli.params import BAND, PORT_DELAY, Command, Parsed, data_options, noise_figure_option
from pabehav.units import format_band, format_span, parse_in, parse_list, parse_scaled

if TYPE_CHECKING:
    from pabehav.surrogates import Model

_OPTIONS = (
    click.option(
        "--model",
        type=click.Choice(["auto", "elm", "pso-elm", "pso-lm", "bpnn"], case_sensitive=False),
        help="Kind of network.  [default: auto]",
    ),
    click.option(
        "--band", "band_hz", type=BAND, help="Where accuracy counts: 2GHz:20GHz.  [default: where it has gain]"
    ),
    click.option("--seed", type=click.IntRange(0), metavar="N", help="Same seed, same model.  [default: 0]"),
    click.option(
        "--port-delay", "port_delay_s", type=PORT_DELAY, help="Move the reference planes out: auto, 80ps or 80ps,160ps."
    ),
    noise_figure_option,
    click.option(
        "--idq",
        "idq_a",
        type=Parsed("current", partial(parse_scaled, unit="A")),
        help="Datasheet quiescent current: 350mA.",
    ),
    click.option(
        "--pae",
        "pae_pct",
        type=Parsed("number", lambda text: parse_in(text, "%")),
        metavar="PERCENT",
        help="Datasheet PAE at Psat.",
    ),
    click.option(
        "--rth",
        "rth_c_per_w",
        type=Parsed("list", partial(parse_list, parse=lambda text: parse_in(text, "C/W", "\u00b0C/W", "K/W"))),
        help="From channel to case, in C/W. A list is a Foster network.",
    ),
    click.option(
        "--tau",
        "tau_s",
        type=Parsed("list", partial(parse_list, parse=partial(parse_scaled, unit="s"))),
        help="The time constant of each --rth: 50us,2ms.",
    ),
)


def training_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were typed, so that each default stands once, in `pipeline`."""
    return {name: value for name, value in options.items() if value not in (None, ())}


def echo_model(model: "Model") -> None:
    from pabehav.health import export_findings

    temps = ", ".join(f"{temp_c:g}" for temp_c in model.data.temps_c)
    bias, axis = model.data.bias, model.bias_axis
    biases = (
        f"{bias.name} {format_span(axis.range)} {bias.unit} (by default {axis.default:g}), " if bias and axis else ""
    )
    click.echo(f"Data:  {len(model.data.sources)} file(s) at {temps} C, {biases}{format_band(model.freq_range_hz)}")
    click.echo(f"Model: {model.description}")
    if any(model.port_delay_s):
        input_ps, output_ps = (1e12 * delay_s for delay_s in model.port_delay_s)
        click.echo(f"Reference planes moved out by {input_ps:g} ps at the input and {output_ps:g} ps at the output.")
    click.echo(f"Expected error at an unmeasured temperature: {model.expected_error}")
    for note in (*model.notes, *export_findings(model.data, model.bands_hz)):
        click.echo(f"Note: {note}")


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
