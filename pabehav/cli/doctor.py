"""`pabehav doctor`."""

import click


@click.command()
def doctor() -> None:
    """Show which simulators were found, and how to get the rest.

    Each one found is tried on a small circuit. The exit status is 1 if one of them is there but does not work.
    """
    from pabehav.simulators.checkup import check_simulators

    checkups = check_simulators()
    for checkup in checkups:
        click.echo(f"{checkup.title}, for {checkup.purpose}: {checkup.state}")
        click.echo("".join(f"  {line}\n" for line in checkup.details), nl=False)
    if any(checkup.state == "broken" for checkup in checkups):
        raise SystemExit(1)
