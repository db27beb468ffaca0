"""`rascan psa evaluate`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from rascan.cli.analysis import AnalysisCommand, Outputs, paragraph, show
from rascan.cli.options import common_options
from rascan.cli.output import progress
from rascan.cli.psa import shared
from rascan.cli.tables import read_rows
from rascan.core.parallel import starting_workers, without_cycle_collection


@click.command(cls=AnalysisCommand)
@click.option("--rating", metavar="COL", required=True, multiple=True, help="The rating to align.")
@shared.table_options
@shared.training_options
@click.option(
    "--runs",
    "--repeats",
    type=click.IntRange(1, 10_000),
    help="Runs of 5-fold cross-validation.  [default: 100; 10 above 1,000 rows]",
)
@common_options
def evaluate(
    path: Path,
    rating: tuple[str, ...],
    sheet: str | None,
    where: tuple[str, ...],
    report: Path | None,
    figures: Path | None,
    runs: int | None,
    seed: int,
    as_json: bool,
    **options: Any,
) -> None:
    """Repeat the paper's study on a table.

    Compares the Ranking SVM with L1 regression, L1 SVR, the raw rating and an SVM trained on the
    diagnosis, on held-out patients, and sweeps delta from 10% to 40% of the scale.
    """
    if len(rating) > 1:
        raise click.UsageError("Evaluate one --rating at a time, and --exclude the other.")
    outputs = Outputs([path], seed, report, figures)
    # A few runs need no workers; the default number always does.
    workers = nullcontext() if runs else starting_workers("rascan.companions.psa.study")
    with progress("Reading"), without_cycle_collection(), workers:
        from rascan.companions.psa import study as studies
        from rascan.companions.psa.cohort import read_cohort
        from rascan.reports import psa_text as text

        request = shared.as_request(**options)
        cohort = read_cohort(read_rows(path, sheet, where), rating[0], request)
    early = text.cautions(cohort.description)
    shared.say_each([*early, *text.left_out(cohort.description)])
    with progress("Cross-validating") as advance:
        study = studies.evaluate(cohort, runs, seed, advance)
    shared.say_each(text.study_cautions(study)[len(early) :])
    if outputs.wants_report:
        from rascan.reports.psa import study_report

        outputs.write(study_report(study))
    if as_json:
        outputs.print_json(study)
        return
    paragraph(text.overview(study.data))
    show(f"{text.over_runs(study.runs)}:", text.methods_grid(study))
    show(f"The Ranking SVM by delta. {text.over_runs(study.sweep_runs)}:", text.sweep_grid(study))
    paragraph(text.leans_on(study))
    paragraph(text.conclusion(study))
