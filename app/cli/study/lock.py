"""`rascan study lock`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rascan.cli.options import common_options
from rascan.cli.output import print_json, progress, say
from rascan.core.errors import InputError
from rascan.core.plain import plain

if TYPE_CHECKING:
    from rascan.acquisition.exchange.source import Source
    from rascan.acquisition.study.lock import OpenItems


@click.command()
@click.option("--reason", metavar="TEXT", help="For the audit trail.")
@click.option("--by", metavar="NAME", help="Who locks it.")
@click.option("--yes", is_flag=True, help="Do not ask, though there are conflicts or no grades.")
@click.option("--dry-run", is_flag=True, help="Only list the conflicts and missing grades.")
@common_options
def main(
    reason: str | None, by: str | None, yes: bool, dry_run: bool, home: Path, as_json: bool
) -> None:
    """Refuse further changes to the records, and print their fingerprint.

    It first lists open conflicts and missing grades; on a terminal it then asks whether to go on.
    Exports repeat the fingerprint. The active model is fixed too. Only an erasure can change a
    locked study.
    """
    from rascan.acquisition.archive import Archive
    from rascan.acquisition.exchange.source import Source
    from rascan.acquisition.study.lock import current_lock, lock, open_items

    with Archive(home) as archive:
        with progress("Reading"):
            items, locked = open_items(archive), current_lock(archive)
        source = Source.of(archive)
        will_ask = bool(items) and sys.stdin.isatty() and not (yes or dry_run or locked)
        if will_ask or not as_json:
            _list(items, source, say if as_json else click.echo)
        if will_ask and not click.confirm("Lock the study all the same?", err=True):
            raise InputError("The study is not locked.")
        if not dry_run:
            with progress("Locking") as report:
                locked = lock(archive, reason, by, report)
    if as_json:
        print_json(
            {"locked": bool(locked), "fingerprint": None} | plain(items) | plain(locked or {})
        )
    elif locked:
        click.echo(f"The study is locked since {locked.at:%Y-%m-%d %H:%M}.")
        click.echo(f"Fingerprint: {locked.fingerprint}")
    else:
        say("This was a dry run: the study is not locked.")


def _list(items: "OpenItems", source: "Source", show: Callable[[str], None]) -> None:
    for conflict in items.conflicts:
        show(f"Conflict: {conflict}")
    for each in items.missing_grades:
        show(f"Missing grade: {each.subject}, visit {each.visit}: {' '.join(each.joints)}")
    if not items:
        show("There is no open conflict, and no grade is missing.")
    show(source.model_line)
