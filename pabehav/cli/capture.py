"""`pabehav capture`."""

from pathlib import Path
from typing import Any

import click

from pabehav.cli import params
from pabehav.units import format_band


@click.command()
@click.argument("netlist", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--out", "out_dir", required=True, type=click.Path(path_type=Path), help="The folder to write.")
@click.option("--subckt", help="The two-port's name, if the netlist has several.")
@click.option("--temps", "temps_c", type=params.NUMBERS, default="-40:120:40", show_default=True, help="In Celsius.")
@click.option("--freq", "freq_hz", type=params.FREQUENCIES, help="For S-parameters and noise, like 1GHz:3GHz:20MHz.")
@click.option("--sweep-freq", "sweep_freq_hz", type=params.FREQUENCIES, help="For the power sweep.")
@click.option("--pin", "pin_dbm", type=params.NUMBERS, help="Available input power in dBm, like 0:30:1.")
@click.option("--power/--no-power", default=True, help="Whether to sweep power.")
@click.option("--noise/--no-noise", default=None, help="By default, unless a Verilog-A device has no noise.")
@click.option("--transient", is_flag=True, help="In VACASK, use transient in place of harmonic balance.")
@click.option("--settle", "settle_s", type=params.NUMBER, default=0.0, help="Least time for a transient, in seconds.")
@click.option("--supply", metavar="NAME[=LIST]", help="A source or pin to sweep, with its current: vdd=24:32:4.")
@click.option("--vswr", type=params.NUMBER, help="Also sweep loads, to a little beyond this VSWR.")
@click.option("--harmonics", type=int, default=1, metavar="2|3", help="Record harmonics up to this one.")
def capture(netlist: Path, out_dir: Path, **options: Any) -> None:
    """Sweep a transistor-level circuit over temperature into data that `export` reads.

    NETLIST defines an ngspice or VACASK subcircuit with pins for input, output and perhaps a reference, and its
    supplies inside. Frequencies and powers that you do not give are found by probing the circuit.
    """
    from pabehav import capturing

    result = capturing.capture(netlist, out_dir, **options)
    data, sweep = result.data, result.data.sweep
    click.echo(f"Temperatures: {', '.join(f'{temp_c:g}' for temp_c in data.temps_c)} C")
    click.echo(
        f"S-parameters{' and noise' if data.noise else ''}: {format_band(data.freq_range_hz)}, "
        f"{data.sparams[0].freq_hz.size} points"
    )
    if sweep:
        click.echo(
            f"Power sweep: {format_band((sweep.freq_hz.min(), sweep.freq_hz.max()))}, "
            f"{sweep.pin_dbm.min():g} to {sweep.pin_dbm.max():g} dBm in, {sweep.pin_dbm.size} points"
        )
    if quiescent := data.quiescent:
        click.echo(f"Supply: {', '.join(f'{volts:g}' for volts in sorted(set(quiescent.vdd_v)))} V, with its current")
    if pulled := data.load_pull:
        click.echo(f"Load-pull: {len(set(pulled.load))} loads, {pulled.pin_dbm.size} points")
    for note in data.notes:
        click.echo(f"Note: {note}")
    click.echo(f"Wrote {out_dir}" + ("." if result.ok else ", without the points that its capture.log lists."))
    raise SystemExit(0 if result.ok else 1)
