"""`rascan backup`."""

from pathlib import Path

import click

from rascan.cli.options import PATH, common_options
from rascan.cli.output import print_json, progress
from rascan.core.plain import number_of


@click.command()
@click.argument("folder", type=PATH)
@common_options
def main(folder: Path, home: Path, as_json: bool) -> None:
    """Copy the home to FOLDER, which then opens as a home. The daemon may be running.

    Run it again on the same folder, and it copies only what is new. The token is not copied.
    """
    from rascan.acquisition.archive import Archive
    from rascan.acquisition.archive.backup import back_up

    with Archive(home) as archive, progress("Copying") as report:
        backup = back_up(archive, folder, report)
    if as_json:
        print_json(backup)
    else:
        click.echo(f"{folder} has {number_of(backup.scans, 'scan')}. Copied now: {backup.copied}.")
    if backup.problems:
        raise click.ClickException("\n".join(backup.problems))
