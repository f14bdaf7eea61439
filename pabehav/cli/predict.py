"""`pabehav predict`."""

import sys
from pathlib import Path

import click

from pabehav.cli.params import FREQUENCIES, NUMBERS

ROWS_AT_ONCE = 50_000


@click.command()
@click.argument("model_file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--freq", "freqs_hz", required=True, type=FREQUENCIES, help="2GHz,3GHz or 2GHz:3GHz:100MHz.")
@click.option("--temp", "temps_c", required=True, type=NUMBERS, help="Celsius: -10,55,105 or -40:120:10.")
@click.option("--pin", "pins_dbm", type=NUMBERS, help="Available input power in dBm.  [default: small signal]")
def predict(model_file: Path, freqs_hz: list[float], temps_c: list[float], pins_dbm: list[float] | None) -> None:
    """Print a model's S-parameters, output power and gain as CSV."""
    import numpy as np

    from pabehav import limits
    from pabehav.surrogates import load

    count = len(temps_c) * len(freqs_hz) * len(pins_dbm or [0])
    limits.check(count, limits.MAX_GRID_POINTS, "points asked for", "Use larger steps, or several calls.")
    model = load(model_file)
    temp_c, freq_hz, pin_dbm = np.array(temps_c), np.array(freqs_hz), np.array(pins_dbm or [0.0])
    # Whatever the model would refuse lies at an end of its axis, and is refused before a row is printed.
    names = list(model.predict([min(freqs_hz), max(freqs_hz)], min(temps_c)))
    low_c, high_c = model.temp_range_c
    if not model.temp_axis.covers(*temps_c):
        click.echo(f"Note: temperatures outside the measured {low_c:g} to {high_c:g} C are extrapolated.", err=True)
    if pins_dbm is not None and model.linear_only:
        click.echo("Note: the model is linear only, so it does not compress.", err=True)

    # Without a drive there is no Pin or Pout, and their cells stay empty.
    filled = [name for name in names if pins_dbm is not None or not name.endswith("_dbm")]
    row = ",".join("%.12g" if name in filled else "" for name in names) + "\n"
    sys.stdout.write(",".join(names) + "\n")
    # In blocks of whole curves, so that the memory needed does not grow with the grid.
    curves, at_once = temp_c.size * freq_hz.size, max(ROWS_AT_ONCE // pin_dbm.size, 1)
    for start in range(0, curves, at_once):
        temp_index, freq_index = np.divmod(np.arange(start, min(start + at_once, curves))[:, None], freq_hz.size)
        columns = model.predict(freq_hz[freq_index], temp_c[temp_index], None if pins_dbm is None else pin_dbm)
        rows = np.stack([columns[name].ravel() for name in filled], axis=1)
        sys.stdout.write(row * len(rows) % tuple(rows.ravel().tolist()))
