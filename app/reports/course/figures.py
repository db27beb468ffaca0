"""A patient's course, as the plot and the tables that a case report needs."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from rascan.acquisition.followup.course import Course
from rascan.core.plain import plain
from rascan.reports.charts import RULE, TEAL, chart
from rascan.reports.course.drawing import file_stem
from rascan.reports.course.timeline import brightness_of, mean_grade
from rascan.reports.grid import Grid
from rascan.reports.report import Report

_OF_SCORE = ("since", "score", "score_low", "score_high", "response", "scale")
_OF_JOINT = ("baseline_visit", "verdict", "worsened", "change_grades", "change_low", "change_high")


def course_report(course: Course) -> Report:
    name = file_stem(course.subject.name, "course").replace("_", "-")
    scores = [visit.score for visit in course.visits if visit.score]
    visits = (
        [
            *(visit.name, visit.date, *map((plain(visit.score) or {}).get, _OF_SCORE)),
            *(brightness_of(visit.score), mean_grade(visit)),
        ]
        for visit in course.visits
    )
    tables = {
        "visits": Grid.of(
            ["visit", "date", *_OF_SCORE, "brightness_percent", "mean_grade"], visits, (0, 2, 7)
        ),
        "joints": Grid.of(["visit", "joint", *_OF_JOINT], _joint_rows(course), (0, 2)),
    }
    is_demonstration = any(score.model and score.model.simulated for score in scores)
    mark = "Demonstration: the model was trained on simulation" * is_demonstration
    charts = {"score": _score(course)} if scores else {}
    return Report(name, "", charts, tables, notices=(mark,) * is_demonstration, watermark=mark)


def _joint_rows(course: Course) -> Iterator[list[object]]:
    for visit in course.visits:
        for joint in (each for each in visit.joints if each.comparison):
            yield [visit.name, joint.joint, *map(plain(joint.comparison).get, _OF_JOINT)]


def _score(course: Course) -> Figure:
    """The score with its interval; where no visit has one, the measured change in brightness."""
    days = {visit.id: (visit.date - course.visits[0].date).days for visit in course.visits}
    scored = [(days[visit.id], visit.score) for visit in course.visits if visit.score]
    scale = next((s.model.scale for _, s in scored if s.model and s.score is not None), None)
    origins = {score.since for _, score in scored}
    with chart(7.2, 3.3) as figure:
        axes = figure.subplots()
        axes.axhline(0, color=RULE, linewidth=1)
        for visit in course.visits:
            if visit.name in origins:
                axes.plot(days[visit.id], 0, "o", color=TEAL, markerfacecolor="white")
        for day, score in scored:
            if (value := score.score if scale else brightness_of(score)) is not None:
                axes.plot(day, value, "o", color=TEAL)
            if score.score_low is not None and score.score_high is not None:
                axes.plot([day, day], [score.score_low, score.score_high], color=TEAL, alpha=0.4)
        axes.set_ylabel(f"Change in {scale}" if scale else "Change in brightness (%)")
        axes.set_xlabel("Days since the first visit")
        return figure
