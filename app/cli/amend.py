"""`rascan amend`."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rascan.cli.options import common_options
from rascan.cli.output import print_json, print_table, say
from rascan.core.plain import plain

if TYPE_CHECKING:
    from rascan.acquisition.followup.amending import Altered, Consequences
    from rascan.acquisition.followup.trail import OpenConflict


@click.command()
@click.argument("scan_id", metavar="[SCAN]", required=False)
@click.option("--grade", type=click.IntRange(0, 3), help="Grade its joint at its visit.")
@click.option("--clear-grade", is_flag=True, help="Take that grade away.")
@click.option("--circumference-mm", type=float, help="Correct or add the circumference.")
@click.option("--clear-circumference", is_flag=True, help="Take the circumference away.")
@click.option("--subject", help="Move it to this subject.")
@click.option("--joint", help="Move it to this joint.")
@click.option("--visit", metavar="NAME", help="Move it to this visit.")
@click.option("--whole-visit", is_flag=True, help="Move or rename all of its visit.")
@click.option(
    "--on-clash",
    type=click.Choice(["swap", "join", "replace"], case_sensitive=False),
    help="If that place is taken: exchange the two, become a repeat there, or void what is there.",
)
@click.option("--date", "day", type=click.DateTime(["%Y-%m-%d"]), help="Correct its visit's date.")
@click.option("--pseudonym", metavar="NAME", help="Rename its subject, with all their visits.")
@click.option(
    "--baseline/--no-baseline",
    default=None,
    help="Compare later visits with its visit, as when the drug changes; or take that back.",
)
@click.option("--retakes", metavar="OTHER", help="Void that scan, and put this one in its place.")
@click.option(
    "--right-finger/--wrong-finger",
    default=None,
    help="Answer the doubt whether it is of the joint that it is filed under.",
)
@click.option("--void", is_flag=True, help="Leave it out of everything. Its file is kept.")
@click.option("--reason", metavar="TEXT", help="Needed for all but a first grade or an answer.")
@click.option("--by", metavar="NAME", help="Who grades or amends.")
@click.option("--dry-run", is_flag=True, help="Only list what would clash, and what would change.")
@click.option("--conflicts", is_flag=True, help="List what two stations have amended differently.")
@common_options
def main(
    scan_id: str | None,
    day: datetime | None,
    conflicts: bool,
    home: Path,
    as_json: bool,
    **asked: object,
) -> None:
    """Amend the record of SCAN, and show its trail. With no option, only show the trail.

    An amendment happens whole or not at all, and sending it again changes nothing more. Nothing is
    overwritten, and the verdicts that depended on the scan follow at once.
    """
    from rascan.acquisition.archive import Archive
    from rascan.acquisition.followup.amending import Consequences, amend
    from rascan.acquisition.followup.trail import open_conflicts, trail
    from rascan.acquisition.requests import Amendment

    if (scan_id is None) != conflicts:
        raise click.UsageError("Name one SCAN, or ask for --conflicts.")
    amendment = Amendment.of(**asked, date=day and day.date())
    with Archive(home) as archive:
        if scan_id is None:
            found = open_conflicts(archive.view)
            if not (found or as_json):
                say("There are no conflicts.")
            return print_json(found) if as_json else print_conflicts(found)
        done = amend(archive, scan_id, amendment) if amendment.named else Consequences()
        scan, events = archive.view.scan(scan_id), trail(archive.view, scan_id)
        if as_json:
            return print_json(scan.to_json() | {"trail": events} | plain(done))
        if not amendment.dry_run:
            rows = ((f"{one.at:%Y-%m-%d %H:%M}", one.by, one.what, one.reason) for one in events)
            print_table(("when", "who", "what", "why"), rows)
        if amendment.named:
            _print_consequences(done)
        print_conflicts(open_conflicts(archive.view, archive.view.history_of(scan.subject_id)))
    return None


def print_altered(what: str, altered: "Sequence[Altered]") -> None:
    if altered:
        header = ("scan", "subject", "visit", "joint", f"{what} before", "after")
        click.echo()
        print_table(header, (list(vars(each).values()) for each in altered))


def _print_consequences(done: "Consequences") -> None:
    for clash in done.clashes:
        click.echo(f"Clash: {clash}")
    if done.clashes:
        click.echo(f"Settle that with --on-clash {' or '.join(done.settlements)}.")
    elif not done.changed:
        say("The record says that already. Nothing changed.")
    elif done.dry_run and not (done.verdicts or done.statuses):
        click.echo("Nothing would clash, and no verdict would change.")
    print_altered("place", done.moves)
    print_altered("status", done.statuses)
    print_altered("verdict", done.verdicts)
    if done.dry_run:
        say("This was a dry run: nothing was stored.")


def print_conflicts(conflicts: "Sequence[OpenConflict]") -> None:
    for conflict in conflicts:
        click.echo(f"Conflict: {conflict.text}")
