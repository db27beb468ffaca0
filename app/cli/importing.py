"""`rascan import`."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rascan.acquisition.archive import Archive
from rascan.acquisition.exchange.bundle import is_bundle
from rascan.acquisition.exchange.bundle_import import Arrivals, import_bundle
from rascan.acquisition.exchange.bundle_screening import ErasureNotAgreedError
from rascan.acquisition.home import Home
from rascan.cli.amend import print_altered, print_conflicts
from rascan.cli.options import PATH, POSITIVE, common_options
from rascan.cli.output import print_json, progress, say
from rascan.cli.study.import_ import print_values
from rascan.cli.tables import open_table, reading_options
from rascan.cli.withdraw import confirm_erasure, print_erasure
from rascan.core.errors import InputError
from rascan.core.plain import plain

if TYPE_CHECKING:
    from rascan.acquisition.exchange.image_import import Imported

_MOST_ALIKE = 10
_WORDS = {
    "added": "added",
    "refused": "added but not measurable",
    "replaced": "replaced",
    "completed": "completed",
    "present": "there already",
    "failed": "failed",
}


@click.command()
@click.argument("source", type=PATH)
@click.option("--dry-run", is_flag=True, help="Check and measure everything; store nothing.")
@click.option(
    "--replace",
    is_flag=True,
    help="Void and import anew the images whose exposure, scale or set-up the sheet now changes.",
)
@click.option("--images", type=PATH, help="Where the files are.  [default: beside the sheet]")
@reading_options
@click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="Settles 03/04/2027.")
@click.option("--exposure-ms", type=POSITIVE, help="For rows that give none.")
@click.option("--gain-db", type=float, help="For rows that give none.")
@click.option("--power-mw", type=POSITIVE, help="For rows that give none.")
@click.option("--mm-per-px", type=POSITIVE, help="For rows that give none.")
@click.option("--prefix", default="", help="For a bundle: put this before each pseudonym.")
@click.option(
    "--same-subjects", is_flag=True, help="For a bundle: equal pseudonyms are one person."
)
@click.option("--yes", is_flag=True, help="For a bundle: carry out its erasures without asking.")
@common_options
def main(
    source: Path,
    dry_run: bool,
    prefix: str,
    same_subjects: bool,
    yes: bool,
    home: Path,
    as_json: bool,
    **of_sheet: Any,
) -> None:
    """Take in the images that a CSV or Excel sheet lists, or a bundle from `rascan export`.

    A sheet needs the columns file, subject, joint and date. A verdict also needs circumference_mm
    and exposure_ms, and training needs grade. It may have gain_db, power_mw, dark, mm_per_px,
    wavelength_nm, orientation, time, visit, station, operator, grader and the protocol's
    clinical fields. Importing twice adds
    nothing.
    """
    if source.is_dir():
        raise InputError(f"{source} is a folder. Name the sheet that lists its images.")
    if not is_bundle(source):
        if prefix or same_subjects:
            raise click.UsageError("--prefix and --same-subjects are for bundles.")
        _import_sheet(source, home, dry_run, as_json, **of_sheet)
        return

    def take_in(may_erase: bool) -> Arrivals:
        with _archive(home, dry_run) as archive, progress("Importing") as report:
            return import_bundle(
                archive,
                source,
                prefix=prefix,
                same_subjects=same_subjects,
                dry_run=dry_run,
                may_erase=may_erase,
                progress=report,
            )

    try:
        arrived = take_in(yes)
    except ErasureNotAgreedError as asking:
        say("The bundle tells of an erasure at another station.")
        confirm_erasure(asking.erasure)
        arrived = take_in(True)
    if as_json:
        print_json({"dry_run": dry_run, **plain(arrived)})
        return
    kinds = ("scans", "amendments", "calibrations", "models")
    added = ", ".join(f"{getattr(arrived, kind)} {kind}" for kind in kinds)
    click.echo(f"{'Would add' if dry_run else 'Added'} {added}.")
    if arrived.scans_held_back:
        click.echo(f"Left out, because their subject is erased: {arrived.scans_held_back} scans.")
    if arrived.erased:
        print_erasure(arrived.erased, dry_run)
    if arrived.protocol_adopted_from:
        click.echo(f"This home now follows the protocol of {arrived.protocol_adopted_from}.")
    if arrived.became_blinded:
        click.echo("The bundle comes from a blinded study, so this home is blinded too.")
    for difference in arrived.protocol_differences:
        click.echo(f"The protocols differ: {difference}.")
    print_conflicts(arrived.conflicts)
    print_altered("verdict", arrived.verdicts)


def _import_sheet(
    source: Path,
    home: Path,
    dry_run: bool,
    as_json: bool,
    replace: bool,
    images: Path | None,
    sheet: str | None,
    date_order: Any,
    **defaults: float | None,
) -> None:
    from rascan.acquisition.exchange.clinical_import import ImportedValues
    from rascan.acquisition.exchange.image_import import import_rows
    from rascan.acquisition.exchange.sheet import read_sheet

    with _archive(home, dry_run=True) as archive:  # a refused sheet makes no home
        protocol, values = archive.protocol, ImportedValues()
    table = open_table(source, sheet)
    with progress("Reading the sheet"):
        listed = read_sheet(table, images or source.parent, date_order, defaults, protocol)
    with _archive(home, dry_run) as archive, progress("Importing") as report:
        options = {"dry_run": dry_run, "replace": replace}
        results = list(import_rows(archive, listed.rows, progress=report, values=values, **options))
    results.sort(key=lambda result: result.line)
    counts = Counter[str](result.action for result in results)
    if as_json:
        totals = {**dict.fromkeys(_WORDS, 0), **counts}
        print_json({"dry_run": dry_run, **totals, "rows": results, "values": values})
    else:
        _print_faults(results)
        _print_doubts([each for each in results if each.doubt])
        words = ", ".join(f"{count} {_WORDS[action]}" for action, count in counts.items())
        click.echo(f"Dry run, nothing stored: {words}." if dry_run else f"Images: {words}.")
        if any(row.values for row in listed.rows):
            print_values(values, dry_run)
    remarks = Counter(each.message for each in results if each.action in ("added", "replaced"))
    del remarks[""]
    for note in (
        *listed.notes,
        *(f"{n} of the images: {text}" for text, n in remarks.most_common(5)),
    ):
        say(note)
    if counts["failed"]:
        raise InputError(f"{counts['failed']} of {len(results)} images cannot be imported.")


def _print_faults(results: "list[Imported]") -> None:
    """Print a few of the rows that failed.

    One slip in a sheet can fail every row alike; a few of them tell as much as all.
    """
    alike = Counter[str]()
    for result in results:
        if result.action in ("refused", "failed"):
            alike[result.message] += 1
            if alike[result.message] <= _MOST_ALIKE:
                click.echo(f"Line {result.line}, {Path(result.file).name}: {result.message}")
    for message, count in alike.items():
        if count > _MOST_ALIKE:
            click.echo(f"And {count - _MOST_ALIKE} more, which --json lists: {message}")


def _print_doubts(doubted: "list[Imported]") -> None:
    for each in doubted[:_MOST_ALIKE]:
        where = f"Line {each.line}, {Path(each.file).name} (scan {each.id})"
        click.echo(f"{where}: is this the right finger? {each.doubt}")
    if len(doubted) > _MOST_ALIKE:
        click.echo(f"And {len(doubted) - _MOST_ALIKE} more in doubt, which --json lists.")
    if doubted:
        say("Answer each with `rascan amend SCAN --right-finger` or `--wrong-finger`.")


@contextmanager
def _archive(home: Path, dry_run: bool) -> Iterator[Archive]:
    """The archive to import into. A dry run does not even make the home."""
    with tempfile.TemporaryDirectory() as scratch:
        is_imagined = dry_run and not Home(home).exists
        with Archive(scratch if is_imagined else home, create=True) as archive:
            yield archive
