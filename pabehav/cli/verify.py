"""`pabehav verify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pabehav.cli.table import echo_table

if TYPE_CHECKING:
    from pabehav.verification import Outcome

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)


@click.command()
@click.argument("parts", metavar="OUT...", nargs=-1, required=True)
@click.option("--spec", required=True, type=INPUT, help="The conditions and limits, in TOML.")
@click.option("--netlist", type=INPUT, help="Your own ngspice or VACASK two-port, which uses the exports in OUT.")
@click.option("--subckt", help="The two-port's name, if the netlist has several.")
@click.option("--simulator", type=click.Choice(["vacask", "ngspice"]), help="By default VACASK, if it is installed.")
@click.option("--allow-marginal", is_flag=True, help="Pass a margin smaller than the model's error plus the guard.")
@click.option("--json", "json_file", type=OUTPUT, help="Write the results to this file as JSON.")
@click.option("--junit", "junit_file", type=OUTPUT, help="Write the results to this file as JUnit XML.")
def verify(parts: tuple[str, ...], spec: Path, json_file: Path | None, junit_file: Path | None, **options: Any) -> None:
    """Simulate a design over temperature, and check it against a specification.

    OUT is a folder that `export` wrote. For a chain, give several from input to output, with any Touchstone files or
    folders among them. A specification looks like this:

    \b
        [conditions]
        temp_c = [-40, 120]
        freq = ["2 GHz", "3 GHz"]
        [limits]
        gain_db = { min = 17, max = 21 }
        p1db_dbm = { min = 35, guard = 0.2 }
    """
    from pabehav import verification

    result = verification.verify(parts, spec, **options)
    for path, text in ((json_file, result.to_json), (junit_file, result.to_junit)):
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text(), encoding="ascii")
    echo_table(
        ["Limit", "Worst", "At", "Measured", "Margin", "Model error", "Verdict"], list(map(_row, result.outcomes))
    )
    click.echo("".join(f"\nNote: {note}" for note in result.notes) + "\n" * bool(result.notes) + f"\n{result.summary}")
    if not result.ok:
        raise SystemExit(1)


def _row(outcome: "Outcome") -> list[str]:
    digits = 4 if outcome.limit.name == "drift_db_per_c" else 2
    worst, measured, margin, error = (
        "-" if value is None else f"{value:.{digits}f}"
        for value in (outcome.worst, outcome.measured, outcome.margin, outcome.model_error)
    )
    guard = f" + {outcome.limit.guard:g} guard" if outcome.limit.guard else ""
    return [outcome.label, worst, outcome.place, measured, margin, error + guard, outcome.verdict]
