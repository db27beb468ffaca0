"""`rascan psa score`."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rascan.cli.analysis import AnalysisCommand, Outputs, paragraph, show
from rascan.cli.options import PATH, common_options
from rascan.cli.output import progress, say
from rascan.cli.psa import shared
from rascan.cli.tables import read_rows
from rascan.core.errors import InputError

if TYPE_CHECKING:
    from rascan.companions.psa.scoring import Check, Scored


@click.command(cls=AnalysisCommand)
@click.option(
    "--rating",
    "ratings",
    metavar="COL",
    multiple=True,
    help="Which of the model's ratings to estimate; the table need not have it.  [default: all]",
)
@shared.table_options
@shared.model_option("The model that `fit` wrote.")
@click.option("--csv", type=PATH, metavar="FILE", help="Write the rows there, for a spreadsheet.")
@common_options
def score(
    path: Path,
    ratings: tuple[str, ...],
    diagnosis: str | None,
    positive: tuple[str, ...],
    patient: str | None,
    sheet: str | None,
    where: tuple[str, ...],
    report: Path | None,
    figures: Path | None,
    model: Path,
    csv: Path | None,
    as_json: bool,
) -> None:
    """Apply a model to new rows, with each finding's contribution.

    Where the table has the rating, or a --diagnosis, the scores are compared with it.
    """
    from rascan.companions.psa.model import load_model
    from rascan.companions.psa.scoring import check_scores, pick_scores, row_labels, score_table
    from rascan.reports import psa_text as text

    if positive and not diagnosis:
        raise InputError("--positive needs --diagnosis, to say which column holds that value.")
    outputs = Outputs([path, model], None, report, figures, [csv])
    scores = pick_scores(load_model(model), ratings)
    with progress("Scoring"):
        table = read_rows(path, sheet, where)
        labels = row_labels(table, scores[0], patient)
        all_scored = [score_table(each, table) for each in scores]
        results = [
            (one, check_scores(one, table, diagnosis, positive, labels.get("Patient")))
            for one in all_scored
        ]
    shared.say_each([*table.notes, *(m for r in results for m in text.score_cautions(*r))])
    if outputs.wants_report:
        from rascan.reports.psa import scores_report

        outputs.write(scores_report(path.name, results, labels))
    if csv:
        _write_csv(csv, all_scored, labels)
    if as_json:
        outputs.print_json(
            {"model": model, "scores": [_as_json(*result, labels) for result in results]}
        )
        return
    for scored, check in results:
        if csv:
            paragraph(text.score_summary(scored, check))
        else:
            show(text.score_summary(scored, check), text.scores_grid(scored, labels))


def _as_json(scored: "Scored", check: "Check", labels: dict[str, list[str]]) -> dict[str, object]:
    names = [term.finding for term in scored.score.terms]
    totals, points, empty = (
        a.tolist() for a in (scored.totals, scored.contributions, scored.empty)
    )
    rows = [
        {
            "line": int(line),
            "patient": patient[0] if patient else None,
            "score": totals[row],
            "contributions": dict(zip(names, points[row], strict=True)),
            "empty": list(compress(names, empty[row])),
        }
        for row, (line, *patient) in enumerate(zip(*labels.values(), strict=True))
    ]
    return {
        "rating": scored.score.rating,
        "start": scored.score.start,
        "synthetic": scored.score.synthetic,
        "correlation": check.correlation,
        "auc": check.auc,
        "sensitivity_at_90_specificity": check.sensitivity_at_90_specificity,
        "notes": scored.notes,
        "rows": rows,
    }


def _write_csv(path: Path, all_scored: "Sequence[Scored]", labels: dict[str, list[str]]) -> None:
    from rascan.core.tables import write_csv

    header: list[str] = list(labels)
    columns: list[Sequence[object]] = list(labels.values())
    for scored in all_scored:
        rating, terms = scored.score.rating, scored.score.terms
        mark = " (synthetic model)" * scored.score.synthetic
        header += [f"{rating} score{mark}", f"{rating} empty findings", f"{rating} start"]
        header += [f"{rating} points: {term.finding}" for term in terms]
        columns += [scored.totals.tolist(), scored.empty.sum(axis=1).tolist()]
        columns += [[scored.score.start] * len(scored.totals), *scored.contributions.T.tolist()]
    write_csv(path, header, zip(*columns, strict=True))
    say(f"Wrote the scores to {path}.")
