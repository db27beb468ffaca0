"""`rascan study compare`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rascan.cli.analysis import AnalysisCommand, Outputs, paragraph, report_options, show
from rascan.cli.options import PATH, common_options
from rascan.cli.output import progress
from rascan.cli.tables import read_rows, row_options
from rascan.core.errors import InputError
from rascan.core.parallel import without_cycle_collection

if TYPE_CHECKING:
    from rascan.acquisition.study.trial import Trial


@click.command(cls=AnalysisCommand, short_help="Compare the trial's arms with its control.")
@click.option(
    "--arms", type=PATH, metavar="FILE", required=True, help="A table with `subject` and `arm`."
)
@click.option("--control", metavar="ARM", required=True, help="The arm to compare the others with.")
@click.option("--visit", metavar="NAME", required=True, help="The follow-up to compare them at.")
@click.option(
    "--outcome",
    metavar="MEASURE",
    default="score",
    show_default=True,
    help="Or grade, a numeric clinical field, or brightness, width or circumference.",
)
@click.option(
    "--severity",
    metavar="MEASURE",
    help="What to adjust for, at baseline: grade, brightness or a numeric clinical field.  "
    "[default: grade, if most have one]",
)
@click.option("--model", metavar="NAME", help="Score with this model, not the active one.")
@click.option("--unblind", is_flag=True, help="Compare a blinded study that is not locked.")
@click.option("--reason", help="Why it is unblinded, for the audit trail.")
@click.option("--by", metavar="NAME", help="Who unblinds it.")
@report_options
@row_options
@common_options
@without_cycle_collection()
def main(
    arms: Path,
    control: str,
    visit: str,
    outcome: str,
    severity: str | None,
    model: str | None,
    unblind: bool,
    reason: str | None,
    by: str | None,
    report: Path | None,
    figures: Path | None,
    where: tuple[str, ...],
    sheet: str | None,
    home: Path,
    as_json: bool,
) -> None:
    """Give each arm's course, and its difference from control in the patients' scores.

    The randomisation list is read from a file each time, and is never stored in the home.
    """
    from rascan.acquisition.archive import Archive
    from rascan.acquisition.archive.models import DEMO
    from rascan.acquisition.followup.judging import Judging
    from rascan.acquisition.study.arms import read_allocation
    from rascan.acquisition.study.audit import note_export
    from rascan.acquisition.study.blinding import unblinded
    from rascan.acquisition.study.contrasts import IMPUTATION_SEED
    from rascan.acquisition.study.trial import analyse, asked
    from rascan.reports import trial_text as text

    outputs = Outputs([home, arms], IMPUTATION_SEED, report, figures)
    with Archive(home) as archive:
        lock, judging = archive.view.lock(), Judging(archive, model)
        needs_unblinding = archive.view.is_blinded and not lock
        if needs_unblinding and not (unblind and reason):
            raise InputError(
                "The study is blinded and not locked. Lock it first with `rascan study lock`, or "
                "give --unblind and a --reason, which go into the audit trail."
            )
        question = asked(archive.protocol, visit, outcome, severity)
        allocation = read_allocation(
            read_rows(arms, sheet, where), control, archive.view.subjects()
        )
        with (
            unblinded(archive, "study compare", reason or "The study is locked.", by),
            progress("Scoring the patients") as step,
        ):
            trial = analyse(archive, judging, allocation, question, step)
        if lock and trial.models and model not in (None, archive.models.active_name or DEMO):
            trial = replace(trial, departs_from_lock=True)
        note_export(archive, "study compare", visit=trial.visit, outcome=trial.outcome)
    outputs.fingerprint(trial.patients)
    status = text.status(lock, needs_unblinding)
    if as_json:
        outputs.print_json(_json(trial) | {"lock": lock, "unblinded": needs_unblinding})
    else:
        _print(trial, status)
    if outputs.wants_report:
        from rascan.reports.trial import trial_report

        outputs.write(trial_report(trial, status))


def _json(trial: "Trial") -> dict[str, object]:
    from rascan.reports import trial_text as text

    models = [{"name": m.name, "scale": m.scale, "simulated": m.simulated} for m in trial.models]
    return {
        "cautions": text.cautions(trial),
        "demonstration": any(model.simulated for model in trial.models),
        "summary": " ".join(text.answers(trial)),
        "method": text.method(trial),
        "missing_visits": text.missing_visits(trial),
        "randomised": len(trial.patients),
        "analysed": trial.analysed,
        **{name: value for name, value in vars(trial).items() if name != "notes"},
        "models": models,
    }


def _print(trial: "Trial", status: str) -> None:
    from rascan.reports import trial_text as text

    for words in (*text.cautions(trial), *text.answers(trial), f"{text.overview(trial)} {status}"):
        paragraph(words)
    show(text.method(trial), text.contrasts_grid(trial))
    show(f"Each arm's course: {text.label(trial.measures[0])}.", text.course_grid(trial))
    show(text.missing_visits(trial), text.flow_grid(trial))
    show(text.RESPONSES, text.responses_grid(trial))
    show(text.NEXT_TRIAL, text.next_trial_grid(trial))
