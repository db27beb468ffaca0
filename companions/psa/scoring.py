"""Apply a score to the rows of a table."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rascan.companions.psa.figures import sensitivity
from rascan.companions.psa.model import CategoryTerm, NumberTerm, Score
from rascan.companions.psa.rating import evident_direction
from rascan.companions.psa.sample import correlation
from rascan.core.errors import InputError
from rascan.core.folds import group_numbers
from rascan.core.frame import Floats
from rascan.core.stats import Estimate, auc_interval
from rascan.core.tables import Table
from rascan.core.tables.answers import ANSWERS, UNTICKED, read_outcome, undetermined
from rascan.core.tables.cells import YES_NO, folded
from rascan.core.tables.strays import refuse_codes
from rascan.core.tables.table import column_key, listed


@dataclass(frozen=True, eq=False)
class Scored:
    score: Score
    totals: Floats
    """The start plus the row's contributions; NaN for a row with none of the findings."""
    contributions: Floats
    """(rows, terms), in the rating's units."""
    empty: NDArray[np.bool_]
    """(rows, terms): where the average patient's points stand in for an empty cell."""
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Check:
    """How the scores agree with what the table says of the same rows."""

    correlation: float | None
    auc: Estimate | None
    sensitivity_at_90_specificity: float | None


def pick_scores(scores: Sequence[Score], ratings: Sequence[str]) -> list[Score]:
    """Those for the named ratings, or all if none is named."""
    by_key = {column_key(score.rating): score for score in scores}
    if unknown := [rating for rating in ratings if column_key(rating) not in by_key]:
        known = listed(score.rating for score in scores)
        raise InputError(f"The model has no score for {listed(unknown)}, only for {known}.")
    return [by_key[column_key(rating)] for rating in ratings] or list(scores)


def row_labels(table: Table, score: Score, patient: str | None) -> dict[str, list[str]]:
    """What tells scored rows apart: the line in the file and, if known, the patient."""
    labels = {"Line": list(map(str, table.lines))}
    if not patient and score.identifier and table.has(score.identifier):
        patient = score.identifier
    if patient and (patient.lower() != "none" or table.has(patient)):
        labels["Patient"] = table.text(patient).fillna("").tolist()
    return labels


def score_table(score: Score, table: Table) -> Scored:
    if missing := [term.finding for term in score.terms if not table.has(term.finding)]:
        try:
            table.column(missing[0])
        except InputError as error:
            raise InputError(
                f"The score needs {listed(missing)}. {error} "
                "If it was not examined, add the column and leave it empty."
            ) from None
    points = np.empty((len(table), len(score.terms)))
    notes: list[str] = []
    for place, term in enumerate(score.terms):
        if isinstance(term, CategoryTerm):
            points[:, place] = _category_points(term, table)
        else:
            known = table.reworded(undetermined(), [term.finding])
            values = np.asarray(known.numbers(term.finding), float)
            points[:, place] = term.points_per_unit * (values - term.reference)
            notes += _far_outside_training(term, values, table)
    empty = np.isnan(points)
    # Adding zero turns -0.0, which prints with its sign, into 0.0.
    points = np.where(empty, [term.points_if_empty for term in score.terms], points) + 0.0
    blank = empty.all(axis=1)
    if blank.any():
        notes.append(f"No score for {_lines(table.lines[blank])}: every finding is empty.")
    if (partial := empty.any(axis=1) & ~blank).any():
        notes.append(
            f"Empty findings got the average patient's points in {_lines(table.lines[partial])}."
        )
    points[blank] = np.nan
    return Scored(score, score.start + points.sum(axis=1), points, empty, tuple(notes))


def check_scores(
    scored: Scored,
    table: Table,
    diagnosis: str | None = None,
    positive: Sequence[str] = (),
    patients: Sequence[str] | None = None,
) -> Check:
    """Against the rating if the table has it, and against the diagnosis if one is named.

    `patients` names each row's patient. Their visits count as one in the interval.
    """
    has_score = ~np.isnan(scored.totals)
    rows, totals, rating = table.where(has_score), scored.totals[has_score], scored.score.rating
    agreement, auc, found = None, None, None
    if table.has(rating) and len(rows) > 2:
        with suppress(InputError):  # an unreadable rating must not hold up the scores
            agreement = correlation(totals, np.asarray(rows.numbers(rating), float))
    if diagnosis:
        _, truth = read_outcome(rows, diagnosis, positive, notes=[])
        # A row without a name is a patient of its own.
        named = patients and [name or f"\n{row}" for row, name in enumerate(patients)]
        groups = group_numbers(named, len(table))[has_score]
        direction = scored.score.higher_is or evident_direction(totals, truth, groups)
        known, sign = ~np.isnan(truth), -1 if direction == "healthier" else 1
        auc = auc_interval(truth[known] == 1, sign * totals[known], groups[known])
        found = sensitivity(truth[known] == 1, sign * totals[known])
    return Check(agreement, auc, found)


def _category_points(term: CategoryTerm, table: Table) -> Floats:
    by_key = {folded(level): points for level, points in term.points.items()}
    words = undetermined(unless=term.points) | (UNTICKED if term.ticked else {})
    if set(by_key) >= {"yes", "no"}:
        words |= ANSWERS
        by_key |= {word: by_key["yes" if answer else "no"] for word, answer in YES_NO.items()}
    table = table.reworded(words, [term.finding])
    cells = table.categories(term.finding)
    points = cells.map(lambda cell: by_key.get(folded(cell), np.nan), na_action="ignore")
    found: Floats = points.to_numpy(float, na_value=np.nan, copy=True)
    for level, level_points in term.points.items():
        if not (unseen := np.isnan(found) & cells.notna().to_numpy()).any():
            break
        # The same answer may be spelt another way: 2.0 for 2, 1 for yes.
        same = table.matches(term.finding, level).to_numpy(bool, na_value=False)
        found[unseen & same] = level_points
    if len(rows := np.flatnonzero(np.isnan(found) & cells.notna().to_numpy())):
        raise InputError(
            f"{table.path}, line {table.lines[rows[0]]}, column {term.finding!r}: the category "
            f"{cells.iloc[rows[0]][:60]!r} was not seen in training, which had "
            f"{listed(term.points)}. Correct or empty the cell, or fit again."
        )
    return found


def _far_outside_training(term: NumberTerm, values: Floats, table: Table) -> Iterator[str]:
    room = (term.highest_seen - term.lowest_seen) / 2
    if (far := (values < term.lowest_seen - room) | (values > term.highest_seen + room)).any():
        refuse_codes(table, table.column(term.finding), values, far)
        yield (
            f"{term.finding!r} is far outside what training saw ({term.lowest_seen:g} to "
            f"{term.highest_seen:g}) in {_lines(table.lines[far])}. Check its unit."
        )


def _lines(lines: NDArray[np.int64]) -> str:
    shown = ", ".join(map(str, lines[:5])) + (
        f" and {len(lines) - 5:,} more" if lines[5:].size else ""
    )
    return f"line{'s' * (len(lines) > 1)} {shown}"
