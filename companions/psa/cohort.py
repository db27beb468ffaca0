"""From a table to the rating, diagnosis, patients and findings of an analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rascan.companions.psa.findings import (
    MAX_COLUMNS,
    emptied,
    named_like_ratings,
    rare_categories,
    rare_note,
    unfit_findings,
)
from rascan.companions.psa.pairs import Pairs
from rascan.companions.psa.rating import (
    DELTA_PERCENT,
    Direction,
    Scale,
    evident_direction,
    rating_scale,
)
from rascan.companions.psa.sample import FEWEST_PATIENTS, Sample
from rascan.companions.synthetic import SYNTHETIC_COLUMN, is_synthetic
from rascan.core.coding import Coded, one_hot
from rascan.core.errors import InputError
from rascan.core.folds import Rows
from rascan.core.frame import Floats
from rascan.core.tables import Table
from rascan.core.tables.answers import undetermined
from rascan.core.tables.dataset import Choices, Needs, negatives_note, read_dataset
from rascan.core.tables.findings import likely_leaks

FEWEST_IN_A_CLASS = 5


@dataclass(frozen=True)
class Request:
    """What the user says about a table, beside naming the rating."""

    diagnosis: str | None = None
    positive: Sequence[str] = ()
    patient: str | None = None
    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()
    delta: float | None = None
    scale: Scale | None = None
    higher_is: Direction | None = None


@dataclass(frozen=True)
class Leak:
    column: str
    predicts: str
    strength: float
    """Its ROC area for a target of two values, else its rank correlation."""


@dataclass(frozen=True)
class Description:
    """What was analysed, for the head of every result."""

    table: str
    synthetic: bool
    rating: str
    scale: Scale
    delta: float
    higher_is: Direction | None
    """None if neither the user nor a diagnosis says; no figure then depends on it."""
    diagnosis: str | None
    identifier: str | None
    """The column that names the patients, as stated or guessed."""
    rows: int
    patients: int
    positive_rows: int | None
    pairs: int
    findings: tuple[str, ...]
    left_out: Mapping[str, str]
    leaks: tuple[Leak, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Cohort:
    description: Description
    sample: Sample
    coded: Coded
    frame: pd.DataFrame
    """The findings before coding."""
    rare: Mapping[str, Sequence[str]]
    """By finding, the categories that were emptied in `frame`."""
    ticked: Sequence[str]
    """The findings in which an empty cell means no."""


def read_cohorts(table: Table, ratings: Sequence[str], request: Request) -> list[Cohort]:
    """One cohort for each rating. No rating serves as a finding for another."""
    cohorts = [
        read_cohort(table, rating, request, [*ratings[:place], *ratings[place + 1 :]])
        for place, rating in enumerate(ratings)
    ]
    scales = [cohort.description.scale for cohort in cohorts]
    if request.delta is not None and len({round(np.log10(s.span(100))) for s in scales}) > 1:
        raise InputError(
            f"One --delta cannot suit ratings that run from {' and from '.join(map(str, scales))}. "
            f"Without it, each gets {DELTA_PERCENT}% of its own scale."
        )
    return cohorts


def read_cohort(
    table: Table, rating: str, request: Request, other_ratings: Sequence[str] = ()
) -> Cohort:
    """The rows that have this rating. `other_ratings` are kept out of the findings."""
    rating = table.column(rating)
    diagnosis = table.column(request.diagnosis) if request.diagnosis else None
    roles = [name for name in (rating, *map(table.column, other_ratings), diagnosis) if name]
    if twice := [name for name in roles if roles.count(name) > 1]:
        raise InputError(f"{twice[0]!r} is given twice. Each role needs a column of its own.")
    if request.positive and not diagnosis:
        raise InputError("--positive needs --diagnosis, to say which column holds that value.")

    synthetic = is_synthetic(table)
    choices = Choices(
        diagnosis,
        request.positive,
        request.patient,
        request.columns,
        request.exclude,
        request.categorical,
    )
    needs = Needs(MAX_COLUMNS, [rating], [*roles, SYNTHETIC_COLUMN] if synthetic else roles)
    data = read_dataset(table.reworded(undetermined(), [rating]), choices, needs)
    rated, patients, truth = data.table, data.patients, data.outcome
    notes = [*table.notes, *data.notes, *negatives_note(data, choices)]
    notes += [
        f"Left out {len(lines):,} of {len(table):,} rows, in which {column!r} is empty."
        for column, lines in data.without.items()
    ]
    if (n_patients := len(np.unique(patients))) < FEWEST_PATIENTS:
        raise InputError(
            f"{table.path} has {n_patients} patients with a rating in {rating!r}; "
            f"cross-validation needs at least {FEWEST_PATIENTS}."
        )
    ratings = np.asarray(rated.numbers(rating), float)
    if ratings.min() == ratings.max():
        raise InputError(
            f"The rating {rating!r} is constant (always {ratings[0]:g}), "
            "so there is no order to learn."
        )
    scale = rating_scale(rated, rating, request.scale, request.delta)
    delta = scale.span(DELTA_PERCENT) if request.delta is None else request.delta
    if request.delta is None and not request.scale and ratings.max() <= scale.high / 2:
        notes.append(
            f"{rating!r} is read as {scale}, though it only reaches {ratings.max():g}. "
            "If its scale is shorter, state it with --scale LOW HIGH."
        )
    n_pairs = Pairs(ratings, delta).count

    direction = request.higher_is
    if diagnosis:
        _check_classes(truth, patients, diagnosis)
        evident = evident_direction(ratings, truth, patients)
        direction, remark = _direction(evident, request.higher_is, rating, diagnosis)
        notes += remark

    left_out = {**data.left_out, **unfit_findings(data, asked_for=bool(request.columns))}
    findings = data.findings.drop(columns=list(left_out), errors="ignore")
    if not request.columns:
        notes += named_like_ratings(findings)
    rare = rare_categories(findings)
    notes += rare_note(rare)
    frame = emptied(findings, rare)
    identifiers = (name for name, reason in left_out.items() if reason.endswith("identifier"))
    targets = {rating: ratings} | ({diagnosis: truth} if diagnosis else {})
    description = Description(
        table=table.path.name,
        synthetic=synthetic,
        rating=rating,
        scale=scale,
        delta=delta,
        higher_is=direction,
        diagnosis=diagnosis,
        identifier=data.group or next(identifiers, None),
        rows=len(rated),
        patients=n_patients,
        positive_rows=int((truth == 1).sum()) if diagnosis else None,
        pairs=n_pairs,
        findings=tuple(frame.columns),
        left_out=left_out,
        leaks=tuple(
            Leak(column, name, strength)
            for name, target in targets.items()
            for column, strength in likely_leaks(frame, target).items()
        ),
        notes=tuple(notes),
    )
    with_high_ratings = 1 - truth if direction == "healthier" else truth
    coded = one_hot(frame)
    sample = Sample(coded.values, ratings, with_high_ratings, patients)
    return Cohort(description, sample, coded, frame, rare, data.ticked)


def _check_classes(truth: Floats, patients: Rows, column: str) -> None:
    ill, well = (len(np.unique(patients[truth == value])) for value in (1, 0))
    if min(ill, well) < FEWEST_IN_A_CLASS:
        raise InputError(
            f"The diagnosis {column!r} has {ill} patients with the disease and {well} without; "
            f"cross-validation needs at least {FEWEST_IN_A_CLASS} of each."
        )


def _direction(
    evident: Direction | None, stated: Direction | None, rating: str, diagnosis: str
) -> tuple[Direction, list[str]]:
    if stated and evident and stated != evident:
        return stated, [
            f"Higher {rating!r} was stated to be {stated}, but {diagnosis!r} suggests {evident}. "
            "Check --higher-is and --positive."
        ]
    if stated or evident == "worse":
        return stated or "worse", []
    if evident:
        return evident, [
            f"Patients positive for {diagnosis!r} have lower ratings, so higher {rating!r} is "
            "taken as healthier. If that is wrong, check --positive or give --higher-is worse."
        ]
    return "worse", [
        f"{rating!r} is not clearly related to {diagnosis!r}. Higher is taken as worse; "
        "if it is not, give --higher-is healthier."
    ]
