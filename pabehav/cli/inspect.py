"""`pabehav inspect`."""

import json
from typing import Any

import click

from pabehav.cli.params import BAND, data_options
from pabehav.cli.table import echo_table
from pabehav.units import format_band, format_bands


@click.command()
@data_options()
@click.option("--band", "band_hz", type=BAND, help="Judge the data over this band.  [default: where it has gain]")
@click.option("--json", "as_json", is_flag=True, help="Print JSON for a program to read.")
def inspect(
    sources: tuple[str, ...], reading: dict[str, Any], band_hz: tuple[float, float] | None, as_json: bool
) -> None:
    """Show what is read from DATA, where each temperature came from, and the data's health."""
    from pabehav.health.summary import summarise
    from pabehav.readers import read_units

    units = read_units(*sources, require_temperature=False, **reading)
    summaries = {serial: summarise(data, band_hz) for serial, data in units.items()}
    if as_json:
        click.echo(json.dumps(summaries.get("", {"units": summaries}), indent=2))
        return
    if len(units) > 1:
        click.echo(f"{len(units)} units: {', '.join(units)}. `export` makes one model of each.")
    for serial, summary in summaries.items():
        if serial:
            click.echo(f"\nUnit {serial}")
        _echo(summary)


def _echo(summary: dict[str, Any]) -> None:
    rows = [
        [source["name"], source["content"], _temperatures(source["temps_c"]), source["temp_origin"]]
        for source in summary["sources"]
    ]
    echo_table(["File", "Content", "Temperature, C", "Taken from"], rows)
    click.echo("\n" + "\n".join(_overview(summary)))
    for title, affects_export in (("Findings that affect an export", True), ("Other findings", False)):
        if findings := [finding for finding in summary["findings"] if finding["affects_export"] == affects_export]:
            click.echo(f"\n{title}:")
        for finding in findings:
            click.echo(f"- {finding['topic'].capitalize()}: {finding['cause']} {finding['remedy']}".rstrip())


def _temperatures(temps_c: tuple[float, ...]) -> str:
    if len(temps_c) > 8:
        return f"{len(temps_c)} from {temps_c[0]:g} to {temps_c[-1]:g}"
    return ", ".join(f"{temp_c:g}" for temp_c in temps_c) or "-"


def _overview(summary: dict[str, Any]) -> list[str]:
    lines = [
        f"{summary['frequency_points']} frequencies, {format_band(summary['frequency_range_hz'])}. "
        f"Peak gain {summary['peak_gain_db']:.2f} dB. Band {format_bands(summary['bands_hz'])}."
    ]
    if bias := summary["bias"]:
        lines.append(f"Bias: {bias['name']} {', '.join(f'{value:g}' for value in bias['values'])} {bias['unit']}.")
    if summary["quiescent"] and (supply := _supply(summary["quiescent"])):
        lines.append(f"Supply as stated: {supply}.")
    if sweep := summary["sweep"]:
        lines.append(f"Power sweep: {_sweep(sweep)}")
    if pulled := summary["load_pull"]:
        lines.append(f"Load-pull: {pulled['loads']} loads, VSWR {_span(pulled['vswr_range'])}, {_sweep(pulled)}")
    if summary["noise_points"]:
        lines.append(f"Noise parameters at {summary['noise_points']} frequencies.")
    if not summary["temperatures_c"]:
        lines.append("No temperature is stated. To export, give one: FILE@25, or --temp 25.")
    return [*lines, *summary["notes"]]


def _sweep(sweep: dict[str, Any]) -> str:
    orders = " and ".join(map(str, sweep["harmonics"]))
    return (
        f"{sweep['rows']} rows, {format_band(sweep['frequency_range_hz'])}, "
        f"{'with' if sweep['has_phase'] else 'without'} phase. Pin {_powers(sweep['pin_range_dbm'])}, "
        f"P1dB {_powers(sweep['p1db_range_dbm'])}, Psat {_powers(sweep['psat_range_dbm'])}."
        + f" Supply {_supply(sweep)}." * bool(sweep["idd_range_a"])
        + f" Harmonics: {orders}." * bool(orders)
    )


def _supply(ranges: dict[str, Any]) -> str:
    units = {"vdd_range_v": "V", "idd_range_a": "A"}
    return ", ".join(f"{_span(ranges[key])} {unit}" for key, unit in units.items() if ranges[key])


def _span(ends: tuple[float, float]) -> str:
    return " to ".join(dict.fromkeys(f"{end:.3g}" for end in ends))


def _powers(range_dbm: tuple[float, float] | None) -> str:
    return "not reached" if range_dbm is None else "{:.1f} to {:.1f} dBm".format(*range_dbm)
