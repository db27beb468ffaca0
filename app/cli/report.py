"""`rascan report`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from rascan.cli.amend import print_conflicts
from rascan.cli.analysis import AnalysisCommand, Outputs, figures_option
from rascan.cli.destinations import check_outputs
from rascan.cli.options import PATH, common_options
from rascan.cli.output import print_json, print_table, progress, say
from rascan.cli.verdicts import print_score
from rascan.core.plain import plain
from rascan.reports.wording import estimate_text, verdict_word

if TYPE_CHECKING:
    from rascan.acquisition.followup.course import Course


@click.command(cls=AnalysisCommand)
@click.argument("subject")
@click.option(
    "--visit", metavar="NAME", help="The visit that the page is about.  [default: latest]"
)
@click.option("--model", metavar="M", help="A model's name or file.  [default: the active one]")
@click.option("--field", metavar="NAME", help="The clinical value to draw.  [default: the first]")
@click.option("--report", type=PATH, metavar="FILE", help="[default: SUBJECT_VISIT.html]")
@figures_option
@common_options
def main(
    subject: str,
    visit: str | None,
    model: str | None,
    field: str | None,
    report: Path | None,
    figures: Path | None,
    home: Path,
    as_json: bool,
) -> None:
    """Show SUBJECT's course, and write it as a printable page with one visit's joints.

    With --json, a page is written only if you name it.
    """
    from rascan.acquisition.archive import Archive
    from rascan.acquisition.followup.course import course
    from rascan.acquisition.study.audit import note_export
    from rascan.reports.course.drawing import course_page, file_stem
    from rascan.reports.page import save

    outputs = Outputs([home], None, figures=figures, others=[report])
    with Archive(home) as archive, progress("Drawing the course"):
        whole = course(archive, subject, model)
        chosen = whole.visit(visit)
        if report is None and not as_json:
            report = Path(f"{file_stem(whole.subject.name, chosen.name)}.html")
        if report:
            check_outputs([], [report])
            save(report, course_page(archive, whole, chosen, field))
        if report or figures:
            note_export(archive, "report", subject)
    if as_json:
        print_json(whole)
    else:
        print_course(whole)
    if report:
        say(f"Wrote {report}.")
    if figures:
        from rascan.reports.course.figures import course_report

        outputs.fingerprint(whole)
        outputs.write(course_report(whole))


def print_course(course: "Course") -> None:
    """The patient's score at each visit, then each joint's verdict."""
    rows, footnotes = [], dict[str, None]()
    for visit in plain(course)["visits"]:
        for score in filter(None, (visit["score"], visit["period_score"])):
            print_score(f"{course.subject.name} at {visit['name']}", score)
        scans = {scan["id"]: scan for scan in visit["scans"]}
        for joint in (joint for joint in visit["joints"] if joint["accepted"]):
            scan, comparison = scans[joint["accepted"]], joint["comparison"]
            cells = ["baseline", None, None, None]
            if comparison:
                footnotes |= dict.fromkeys(comparison["withheld"] + comparison["cautions"])
                previous = joint["since_previous"] or comparison
                mark = " (in training)" if comparison["in_training"] else ""
                cells = [verdict_word(comparison) + mark, comparison["baseline_visit"]]
                cells += [estimate_text(comparison), estimate_text(previous)]
            footnotes |= dict.fromkeys(filter(None, [joint["stand_in"]]))
            where = (visit["name"], visit["date"], joint["joint"])
            rows.append((*where, scan["grade"], scan["circumference_mm"], *cells))
    click.echo()
    header = ("visit", "date", "joint", "grade", "mm", "verdict", "against")
    print_table((*header, "change (95%)", "since last visit"), rows)
    for footnote in footnotes:
        click.echo(footnote)
    print_conflicts(course.conflicts)
