"""`pabehav doctor`."""

import click


@click.command()
def doctor() -> None:
    """Show which simulators were found, and how to get the rest.

    Each one found is tried on a small circuit. The exit status is 1 if one of them is there but does not work.
    """
    from pabehav.simulators.checkup import check_simulator
    from pabehav.simulators.programs import SIMULATORS

    found = {simulator: check_simulator(simulator) for simulator in SIMULATORS.values()}
    for simulator, (state, details) in found.items():
        click.echo("\n  ".join([f"{simulator.title}, for {simulator.purpose}: {state}", *details]))
    raise SystemExit(int(any(state == "broken" for state, _ in found.values())))
