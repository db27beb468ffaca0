"""The pages of the PsA companion: the study, a fitted score, and scored rows."""

import warnings
from collections.abc import Sequence

from rascan.companions.psa.fitting import Fitted, side_by_side
from rascan.companions.psa.scoring import Check, Scored
from rascan.companions.psa.study import Study
from rascan.reports import psa_charts, psa_text
from rascan.reports.page import render

MOST_ROWS = 2000


def study_page(study: Study) -> str:
    return _page("psa_study.html", study=study)


def fit_page(fits: Sequence[Fitted]) -> str:
    return _page("psa_fit.html", fits=fits, compared=side_by_side(fits) if fits[1:] else None)


def scores_page(
    table_name: str, results: Sequence[tuple[Scored, Check]], labels: dict[str, list[str]]
) -> str:
    return _page(
        "psa_scores.html",
        table_name=table_name,
        results=results,
        labels=labels,
        most_rows=MOST_ROWS,
    )


def _page(template: str, **values: object) -> str:
    with warnings.catch_warnings():
        # Charts keep their text as text, so the browser finds the glyphs that matplotlib lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        return render(template, text=psa_text, charts=psa_charts, **values)
