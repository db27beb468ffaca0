"""`rascan study import`."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rascan.cli.options import PATH, common_options
from rascan.cli.output import print_json, print_table, progress, say
from rascan.cli.tables import read_rows, row_options
from rascan.core.errors import InputError
from rascan.core.plain import plain

if TYPE_CHECKING:
    from rascan.acquisition.archive import Archive
    from rascan.acquisition.exchange.clinical_import import Differing, ImportedValues, LeftOut
    from rascan.acquisition.exchange.clinical_sheet import ClinicalSheet

_MOST_LISTED = 20


@click.command()
@click.argument("source", metavar="SHEET", type=PATH)
@click.option("--dry-run", is_flag=True, help="Check everything; store nothing.")
@click.option("--add", is_flag=True, help="Add the subjects and visits that the archive lacks.")
@click.option(
    "--yes", "none_is_erased", is_flag=True, help="With --add: no new subject is an erased one."
)
@click.option("--prefix", default="", help="Put this before each pseudonym, as for their bundle.")
@click.option("--reason", metavar="TEXT", help="For the trail. It lets the sheet undo corrections.")
@click.option("--by", metavar="NAME", help="Who imports it.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="Settles 03/04/2027.")
@row_options
@common_options
def main(
    source: Path,
    dry_run: bool,
    prefix: str,
    date_order: Any,
    sheet: str | None,
    where: tuple[str, ...],
    home: Path,
    as_json: bool,
    **how: Any,
) -> None:
    """Read clinical values from a clinic's sheet or REDCap's export: all of them, or none.

    The sheet needs a column subject, and visit or date. Its other columns are named after the
    protocol's fields. If it has none of those, the command says what to declare.
    """
    from rascan.acquisition.archive import Archive
    from rascan.acquisition.exchange.clinical_import import import_values
    from rascan.acquisition.exchange.clinical_sheet import read_clinical_sheet
    from rascan.core.tables.table import listed

    with Archive(home) as archive:
        known = [subject.name for subject in archive.view.subjects()]
        table = read_rows(source, sheet, where)
        with progress("Reading the sheet"):
            read = read_clinical_sheet(table, archive.protocol, known, date_order, prefix)
        if not read.used:
            what = _declaring(archive, read) or "It has no other column with values either."
            raise InputError(f"{source} has no column that the protocol declares. {what}")
        with progress("Importing") as report:
            result = import_values(archive, read, dry_run=dry_run, progress=report, **how)
        if as_json:
            print_json({"dry_run": dry_run, **plain(result), "unused_columns": read.unused})
        else:
            print_values(result, dry_run)
        for note in (*read.notes, *_left_out(result.left_out)):
            say(note)
        if read.unused:
            more = _declaring(archive, read) if dry_run else "--dry-run shows how to declare them."
            say(f"Columns not used: {listed(read.unused)}. {more}")
    if result.left_out and not (result.added or result.present or result.amended or result.kept):
        raise InputError("No row fits a subject and visit of the archive.")


def _declaring(archive: "Archive", sheet: "ClinicalSheet") -> str:
    from rascan.acquisition.exchange.clinical_declaring import declarations

    if not (text := declarations(sheet, archive.protocol)):
        return ""
    where = f"to the end of {archive.home.settings}"
    if archive.protocols.adopted_from():
        # With a table of its own, the home no longer follows the protocol that it has adopted.
        where += ", with the first table in place of any line [study]"
        text = f"{archive.protocol.to_toml()}\n\n{text}"
    return (
        "To import its columns, check these guesses, add those that you want "
        f"{where}, and run this again.\n\n{text}"
    )


def print_values(result: "ImportedValues", dry_run: bool) -> None:
    counts = {
        "added": result.added,
        "amended": len(result.amended),
        "there already": result.present,
        "kept as corrected": len(result.kept),
    }
    words = ", ".join(f"{count} {word}" for word, count in counts.items() if count) or "none"
    click.echo(f"Dry run, nothing stored. Values: {words}." if dry_run else f"Values: {words}.")
    if result.new_subjects or result.new_visits:
        click.echo(f"New subjects: {result.new_subjects}. New visits: {result.new_visits}.")
    _print_differing("Amended, with the old value in the trail:", result.amended)
    _print_differing(
        "Kept as corrected here, unless `study import` is given a --reason:", result.kept
    )


def _print_differing(title: str, found: "list[Differing]") -> None:
    from rascan.acquisition.study.clinical import value_text

    if found:
        click.echo(f"\n{title}")
        rows = (
            (
                d.line,
                d.subject,
                d.visit,
                d.joint,
                d.field,
                *map(value_text, (d.in_archive, d.in_sheet)),
            )
            for d in found[:_MOST_LISTED]
        )
        print_table(("line", "subject", "visit", "joint", "field", "archive", "sheet"), rows)
    if found[_MOST_LISTED:]:
        click.echo(f"And {len(found) - _MOST_LISTED} more, which --json lists.")


def _left_out(rows: "list[LeftOut]") -> list[str]:
    from rascan.core.tables.table import listed

    by_reason = defaultdict(list)
    for row in rows:
        by_reason[row.reason].append(" ".join(filter(None, (row.subject, row.visit))))
    return [
        f"Rows left out: {len(names)}, of {listed(dict.fromkeys(names))}. {why}"
        for why, names in by_reason.items()
    ]
