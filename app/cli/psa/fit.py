"""`rascan psa fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rascan.cli.analysis import AnalysisCommand, Outputs, paragraph, show
from rascan.cli.options import common_options
from rascan.cli.output import progress, say
from rascan.cli.psa import shared
from rascan.cli.tables import read_rows
from rascan.core.errors import InputError

if TYPE_CHECKING:
    from rascan.companions.psa.fitting import Compared, Fitted


@click.command(cls=AnalysisCommand)
@click.option(
    "--rating",
    "ratings",
    metavar="COL",
    required=True,
    multiple=True,
    help="The rating to align. Give it twice to compare two, such as physician and patient.",
)
@shared.table_options
@shared.training_options
@click.option(
    "--max-findings",
    type=click.IntRange(1),
    metavar="N",
    help="The best score with at most N findings.  [default: a short list, up to 15]",
)
@click.option(
    "--resamples",
    type=click.IntRange(1, 10_000),
    help="How often to resample the patients, to see which findings stay.  "
    "[default: 100; 20 above 20,000 rows]",
)
@shared.model_option("Where to write the model.")
@common_options
def fit(
    path: Path,
    ratings: tuple[str, ...],
    sheet: str | None,
    where: tuple[str, ...],
    report: Path | None,
    figures: Path | None,
    max_findings: int | None,
    resamples: int | None,
    model: Path,
    seed: int,
    as_json: bool,
    **options: Any,
) -> None:
    """Make a score for the clinic: findings and their points.

    The points add up to an estimate of the rating. They are saved as a model for `score`.
    """
    from rascan.companions.psa.cohort import read_cohorts
    from rascan.companions.psa.fitting import fit_score, side_by_side
    from rascan.companions.psa.model import save_model
    from rascan.reports import psa_text as text

    if len(ratings) > 2:
        raise click.UsageError("Give one --rating, or two to compare.")
    outputs = Outputs([path], seed, report, figures, [model])
    replacing = _holds_a_model(model)
    request = shared.as_request(**options)
    fits = []
    with progress("Reading"):
        cohorts = read_cohorts(read_rows(path, sheet, where), ratings, request)
    for cohort in cohorts:
        with progress("Fitting and resampling") as advance:
            fits.append(fit_score(cohort, max_findings, resamples, seed, advance))
    shared.say_each(m for f in fits for m in (*text.fit_cautions(f), *text.left_out(f.data)))
    save_model(model, tuple(fitted.score for fitted in fits))
    say(f"{'Replaced' if replacing else 'Wrote'} the model {model}.")
    if outputs.wants_report:
        from rascan.reports.psa import fit_report

        outputs.write(fit_report(fits))
    compared = side_by_side(fits) if fits[1:] else None
    if as_json:
        outputs.print_json({"model": model, "fits": fits, "side_by_side": compared})
    else:
        _print(fits, compared)


def _holds_a_model(path: Path) -> bool:
    """A model may replace a model, and nothing else."""
    from rascan.companions.psa.model import load_model

    if not path.exists() or not path.stat().st_size:
        return False
    try:
        return bool(load_model(path))
    except InputError as error:
        raise InputError(f"{error} It is left as it is: name another file with --model.") from None


def _print(fits: "list[Fitted]", compared: "list[Compared] | None") -> None:
    from rascan.reports import psa_text as text

    for fitted in fits:
        paragraph(text.fit_summary(fitted))
    for fitted in fits:
        paragraph(text.overview(fitted.data))
        show(
            "Add each finding's points to the start. Selected: how often it was chosen in "
            f"{fitted.resamples} resamples.",
            text.points_grid(fitted),
        )
        show("Means over five held-out folds:", text.accuracy_grid(fitted))
    if compared:
        show(f"What each rating weighs. {text.WEIGHTS}", text.weights_grid(compared))
