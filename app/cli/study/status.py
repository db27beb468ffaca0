"""`rascan study status`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from rascan.acquisition.archive import Archive
from rascan.acquisition.study.quality import Quality
from rascan.acquisition.study.status import KINDS, VISIT_KINDS, Case, StudyStatus, study_status
from rascan.cli.analysis import AnalysisCommand, Outputs, figures_option
from rascan.cli.options import common_options
from rascan.cli.output import print_json, print_table, progress, say
from rascan.core.parallel import without_cycle_collection
from rascan.reports.wording import STUDY_COUNTS

_NAMES = {kind.replace("_", "-"): kind for kind in KINDS}
_MOST_PRESSING = 10


@click.command(cls=AnalysisCommand)
@click.option(
    "--cases",
    type=click.Choice(list(_NAMES), case_sensitive=False),
    metavar="COUNT",
    help=f"List what is behind one count: {', '.join(_NAMES)}.",
)
@click.option(
    "--months", type=click.IntRange(0), default=3, help="How many to show.  [default: the last 3]"
)
@figures_option
@common_options
def main(cases: str | None, months: int, figures: Path | None, home: Path, as_json: bool) -> None:
    """Show enrolment, the visits that are due, what is missing, and how well each site scans."""
    outputs = Outputs([home], None, figures=figures)
    with without_cycle_collection(), Archive(home) as archive, progress("Reading") as report:
        status = study_status(archive, progress=report)
    if cases:
        (print_json if as_json else _print_cases)(status.cases[_NAMES[cases]])
    elif as_json:
        print_json(status)
    else:
        _print_status(status, months)
    for difference in status.protocol_differences:
        say(f"The protocols differ: {difference}.")
    if outputs.wants_report:
        from rascan.reports.study_status import status_report

        outputs.fingerprint((status.sites, status.visits, status.quality))
        outputs.write(status_report(status))


def _print_status(status: StudyStatus, months: int) -> None:
    if not status.counts["enrolled"]:
        click.echo("Nobody is enrolled yet.")
        return
    sites = status.sites if len(status.sites) > 1 else {}
    kinds = [kind for kind in KINDS if status.visits or kind not in VISIT_KINDS]
    print_table(
        (f"On {status.today}", "all", *sites),
        ((STUDY_COUNTS[k], status.counts[k], *(each[k] for each in sites.values())) for k in kinds),
    )
    visits = [(name, *counts.values()) for name, counts in status.visits.items()]
    _section("Visits", ("visit", *map(_words, VISIT_KINDS)), visits)
    for kind in ("overdue", "due"):
        if found := status.cases[kind]:
            shown = f", the first {_MOST_PRESSING}" * (len(found) > _MOST_PRESSING)
            click.echo(f"\n{kind.capitalize()}{shown}")
            _print_cases(found[:_MOST_PRESSING])
    _print_quality("Scanning", (row for row in status.quality if row.month is None))
    latest = sorted({row.month for row in status.quality if row.month}, reverse=True)[:months]
    _print_quality("By month", (row for row in status.quality if row.month in latest))
    if not status.visits:
        say("The protocol plans no visits, so none is due. Give `visits` under [study].")
    say("`rascan study status --cases missing-grades` lists what is behind a count.")


def _print_quality(title: str, rows: Iterable[Quality]) -> None:
    """A site's own rows are left out where they would repeat those of its only operator."""
    found = list(rows)
    named = {(row.site, row.operator) for row in found if row.operator}
    shared = {site for site, _ in named if sum(site == other for other, _ in named) > 1}
    header = ("site", "operator", "month", "scans", "refused", "unchecked", "repeats")
    table = [
        (
            *(row.site, row.operator or "all", row.month or "all", row.scans),
            f"{row.refused} ({row.refused / row.scans:.0%})",
            *(row.unchecked, row.repeats),
            None if row.repeatability_percent is None else f"{row.repeatability_percent:.1f}%",
            None if row.drift_percent is None else f"{row.drift_percent:+z.1f}%",
        )
        for row in found
        if row.operator or row.site in shared
    ]
    _section(title, (*header, "peak's SD", "drift"), table)


def _print_cases(cases: Sequence[Case]) -> None:
    if not cases:
        click.echo("There are none.")
        return
    header = ("subject", "visit", "date", "joints", "site", "operator", "scan", "detail")
    rows = [
        (
            *(case.subject, case.planned or case.visit, case.date, " ".join(case.joints) or None),
            *(case.site, case.operator, case.scan, case.detail or None),
        )
        for case in cases
    ]
    filled = [place for place in range(len(header)) if any(row[place] for row in rows)]
    print_table([header[place] for place in filled], ([r[p] for p in filled] for r in rows))


def _section(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        click.echo(f"\n{title}")
        print_table(header, rows)


def _words(kind: str) -> str:
    return kind.replace("_", " ")
