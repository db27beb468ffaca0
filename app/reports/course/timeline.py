"""The visits side by side, earliest first. Positions are percent of a plot, from its top left."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean

from rascan.acquisition.followup.course import VisitInFull
from rascan.acquisition.followup.score import Score
from rascan.reports.course.marks import KIND_OF_RESPONSE, signed

MOST_VISITS = 12
LEAST_SPAN = {True: 0.5, False: 10.0}
"""How far a plot reaches either way, with scores and without, so that noise looks small."""
_MOST_TICKS = 6
_MOST_DECIMALS = 4
_STRIP_TOP, _STRIP_BOTTOM = 50.0, 90.0
"""A strip's figures stand above its points."""


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    text: str = ""
    kind: str = "baseline"
    interval: tuple[float, float] | None = None
    """The y of its upper and lower end."""


@dataclass(frozen=True)
class Plot:
    runs: list[list[Point]]
    """Points that may be joined: each run counts from one visit, and spans no withheld score."""
    ticks: Sequence[tuple[float, str]] = ()
    zero_y: float | None = None


@dataclass(frozen=True)
class Period:
    number: int
    baseline: VisitInFull
    reason: str | None
    left: float
    right: float


def window(visits: Sequence[VisitInFull], chosen: VisitInFull) -> slice:
    """The visits that are drawn: the dozen that holds the chosen one, counting from the latest."""
    after = len(visits) - 1 - [visit.id for visit in visits].index(chosen.id)
    end = max(len(visits) - after // MOST_VISITS * MOST_VISITS, min(len(visits), MOST_VISITS))
    return slice(max(end - MOST_VISITS, 0), end)


def centre(place: int, count: int) -> float:
    return round(100 * (place + 0.5) / count, 2)


def periods(
    visits: Sequence[VisitInFull], shown: slice, reasons: Mapping[str, str | None]
) -> list[Period]:
    """Each treatment period that reaches into the visits shown."""
    count = shown.stop - shown.start
    starts = [
        place
        for place, visit in enumerate(visits)
        if visit.set_as_baseline or (visit.scans and not any(v.scans for v in visits[:place]))
    ]
    edges = [min(max(centre(place - shown.start, count), 0), 100) for place in starts]
    return [
        Period(number, visits[place], reasons.get(visits[place].id), left, right)
        for number, (place, left, right) in enumerate(
            zip(starts, edges, [*edges[1:], 100], strict=False), 1
        )
        if left < right
    ]


def brightness_of(score: Score | None) -> float | None:
    return next((each.percent for each in score.measured), None) if score else None


def score_plot(visits: Sequence[VisitInFull], has_scores: bool) -> Plot:
    """The score since the first baseline; without scores, the measured change in brightness."""
    origins = {visit.score.since for visit in visits if visit.score}
    values = [
        (0.0,) if visit.name in origins else _figures(visit.score, has_scores) for visit in visits
    ]
    least = LEAST_SPAN[has_scores]
    every = [-least, least, *(figure for each in values for figure in each)]
    ticks = _ticks(min(every), max(every))
    top, bottom = max(ticks[-1], *every), min(ticks[0], *every)

    def y(value: float) -> float:
        return round(6 + 88 * (top - value) / (top - bottom), 2)

    points: list[tuple[str | None, Point]] = []
    for place, (visit, figures) in enumerate(zip(visits, values, strict=True)):
        x, score = centre(place, len(visits)), visit.score
        if visit.name in origins:
            points.append((visit.name, Point(x, y(0))))
        elif score and figures:
            kind = KIND_OF_RESPONSE.get(score.response or "", "measured")
            interval = (y(max(figures)), y(min(figures))) if has_scores else None
            points.append((score.since, Point(x, y(figures[0]), "", kind, interval)))
        elif score:  # a gap where it is withheld, but none for a visit without scans
            points.append((None, Point(x, 0)))
    digits = 0 if all(tick == round(tick) for tick in ticks) else 1
    labels = [(y(tick), signed(tick, digits) + "%" * (not has_scores)) for tick in ticks]
    return Plot(_runs(points), labels, y(0))


def strip(values: Sequence[float | None], span: tuple[float, float] | None = None) -> Plot:
    """A low plot of one value for each visit, over `span` or else over the values' own."""
    known = [value for value in values if value is not None]
    low, high = span or (min(known, default=0), max(known, default=0))
    digits = 1 if span else _digits(known)
    points = []
    for place, value in enumerate(values):
        if value is not None:
            share = (value - low) / (high - low) if high > low else 0.5
            y = round(_STRIP_BOTTOM - share * (_STRIP_BOTTOM - _STRIP_TOP), 2)
            text = f"{value:z.{digits}f}".replace("-", "−")
            points.append(Point(centre(place, len(values)), y, text))
    return Plot([points] if points else [])


def mean_grade(visit: VisitInFull) -> float | None:
    """The mean grade; None while a scanned joint lacks one, since that may be the worst."""
    grades = [scan.grade for scan in visit.scans if scan.status == "accepted"]
    known = [grade for grade in grades if grade is not None]
    return fmean(known) if known and known == grades else None


def _figures(score: Score | None, has_scores: bool) -> tuple[float, ...]:
    """The value to plot, and then the ends of its interval."""
    if score is None:
        return ()
    found = (score.score, score.score_low, score.score_high)
    return tuple(f for f in (found if has_scores else (brightness_of(score),)) if f is not None)


def _digits(values: Sequence[float]) -> int:
    """The fewest decimals that show them all, up to three significant digits of the smallest."""
    smallest = min((abs(value) for value in values if value), default=1)
    most = min(max(2 - math.floor(math.log10(smallest)), 0), _MOST_DECIMALS)
    return next((n for n in range(most) if all(round(v, n) == v for v in values)), most)


def _runs(points: Sequence[tuple[str | None, Point]]) -> list[list[Point]]:
    """Neighbours that share a key; those without one are gaps."""
    grouped = groupby(points, key=lambda each: each[0])
    return [[point for _, point in run] for key, run in grouped if key]


def _ticks(low: float, high: float) -> list[float]:
    """Round values between the two, among them zero."""
    unit = 10.0 ** math.floor(math.log10((high - low) / _MOST_TICKS))
    step = next(unit * each for each in (1, 2, 5, 10) if (high - low) / (unit * each) < _MOST_TICKS)
    return [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
