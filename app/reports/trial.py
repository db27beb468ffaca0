"""The report on a comparison of arms: its charts and tables."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rascan.acquisition.study.cohort import FATES
from rascan.acquisition.study.trial import Trial
from rascan.reports import trial_text as text
from rascan.reports.charts import INK, MUTED, PALETTE, RULE, chart
from rascan.reports.report import Report
from rascan.reports.validation import SIMULATED_MARK

_MARKERS = "osD^v<>PXph*"
_MOST_NEEDED_SHOWN = 10_000


def trial_report(trial: Trial, status: str) -> Report:
    charts = {"course": _course(trial), "contrasts": _contrasts(trial), "flow": _flow(trial)}
    if len(trial.measures) > 1:
        charts["patients_needed"] = _patients_needed(trial)
    tables = {
        "contrasts": text.contrasts_grid(trial),
        "course": text.course_grid(trial),
        "flow": text.flow_grid(trial),
        "responses": text.responses_grid(trial),
        "next_trial": text.next_trial_grid(trial),
        "left_out": text.left_out_grid(trial),
        "patients": text.patients_grid(trial),
    }
    is_demonstration = any(model.simulated for model in trial.models)
    mark = "Demonstration: the model was trained on simulation" * is_demonstration
    return Report(
        "trial",
        "trial.html",
        charts,
        tables,
        {"trial": trial, "text": text, "status": status},
        tuple(text.cautions(trial)),
        SIMULATED_MARK if trial.simulated == trial.analysed else mark,
    )


def _style(arm: int) -> dict[str, Any]:
    """An arm's colour and marker. Control is grey, and markers tell the arms apart in print."""
    return {
        "color": PALETTE[(arm - 1) % (len(PALETTE) - 1)] if arm else MUTED,
        "marker": _MARKERS[arm],
    }


def _legend(axes: Axes, names: list[str], lines: Sequence[Artist]) -> None:
    # Given by hand, because matplotlib passes over a label that begins with an underscore.
    axes.legend(
        lines, [textwrap.fill(n, 24) for n in names], loc="upper left", bbox_to_anchor=(1, 1)
    )


def _course(trial: Trial) -> Figure:
    visits, lines = trial.arms[0].course, []
    apart = 0.012 * max(visits[-1].day, 1)
    with chart(7.2, 3.3) as figure:
        axes = figure.subplots()
        axes.axhline(0, color=RULE, linewidth=1)
        for place, arm in enumerate(trial.arms):
            points = [point for point in arm.course if point.patients]
            days = [point.day + (place - (len(trial.arms) - 1) / 2) * apart for point in points]
            means = [point.change.value for point in points]
            lows, highs = [p.change.low for p in points], [p.change.high for p in points]
            axes.vlines(days, lows, highs, color=_style(place)["color"], alpha=0.4, linewidth=3)
            lines += axes.plot([0, *days], [0, *means], markevery=slice(1, None), **_style(place))
        labels = ["baseline", *(textwrap.fill(point.visit, 16) for point in visits)]
        axes.set_xticks([0, *(point.day for point in visits)], labels)
        if min(np.diff(axes.get_xticks())) < 9 * apart:
            axes.tick_params(axis="x", labelrotation=60)
        axes.set_ylabel(textwrap.fill(f"Change: {text.label(trial.measures[0])}", 40))
        _legend(axes, [arm.arm for arm in trial.arms], lines)
        return figure


def _contrasts(trial: Trial) -> Figure:
    analyses = {"": trial.contrasts, "unadjusted": trial.unadjusted, "gaps imputed": trial.imputed}
    rows = [
        (place + 1, analysis, found[place])
        for place in range(len(trial.contrasts))
        for analysis, found in analyses.items()
        if found and not math.isnan(found[place].difference)
    ]
    with chart(7.2, 0.75 + 0.26 * len(rows)) as figure:
        axes = figure.subplots()
        axes.axvline(0, color=INK, linewidth=0.8)
        for row, (arm, analysis, each) in enumerate(rows):
            style, strength = _style(arm), 0.45 if analysis else 1
            width = 1.2 if analysis else 2.5
            axes.hlines(row, each.low, each.high, style["color"], alpha=strength, linewidth=width)
            axes.plot(each.difference, row, alpha=strength, ms=4 if analysis else 7, **style)
        labels = [analysis or textwrap.shorten(each.arm, 40) for _, analysis, each in rows]
        axes.set_yticks(range(len(rows)), labels)
        for label, (_, analysis, _) in zip(axes.get_yticklabels(), rows, strict=True):
            label.set(color=MUTED if analysis else INK, fontweight="normal" if analysis else "bold")
        axes.set_ylim(len(rows) - 0.4, -0.6)
        axes.set_xlabel(
            f"Difference from {trial.control}: {text.label(trial.measures[0])}", wrap=True
        )
        return figure


def _patients_needed(trial: Trial) -> Figure:
    others = range(1, len(trial.arms))
    with chart(7.2, 0.8 + len(trial.measures) * (0.2 + 0.13 * len(others))) as figure:
        axes, lines = figure.subplots(), []
        for arm in others:
            offset, style = 0.7 * (arm - (len(others) + 1) / 2) / len(others), _style(arm)
            found = {
                row + offset: each
                for row, measure in enumerate(trial.measures)
                if (each := measure.arms[arm]).patients_needed
            }
            fewest = [each.fewest_needed or 2 for each in found.values()]
            most = [each.most_needed or _MOST_NEEDED_SHOWN for each in found.values()]
            needed = [each.patients_needed or 0 for each in found.values()]
            axes.hlines(list(found), fewest, most, style["color"], alpha=0.4, linewidth=3)
            lines += axes.plot(needed, list(found), linestyle="", **style)
        labels = [textwrap.shorten(each.label, 40) for each in trial.measures]
        axes.set_yticks(range(len(labels)), labels)
        axes.set(xscale="log", xlim=(1.5, _MOST_NEEDED_SHOWN), ylim=(len(labels) - 0.5, -0.5))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.set_xlabel("Patients in each arm of a next trial")
        _legend(axes, [arm.arm for arm in trial.arms[1:]], lines)
        return figure


def _flow(trial: Trial) -> Figure:
    """The chart of patients from enrolled to analysed, with a column for each arm."""
    arms = trial.arms
    losses = [
        "\n".join(f"{text.FATE_WORDS[f]}: {arm.flow[f]:,}" for f in FATES[:-1] if arm.flow[f])
        or "None left out"
        for arm in arms
    ]
    names = [textwrap.fill(arm.arm, 28) for arm in arms]
    name_in, loss_in = (0.16 * max(s.count("\n") for s in each) for each in (names, losses))
    depths_in = [
        0.2,
        0.8,
        1.55 + name_in / 2,
        2.25 + name_in + loss_in / 2,
        2.85 + name_in + loss_in,
    ]
    with chart(max(7.2, 2.3 * len(arms)), depths_in[-1] + 0.3) as figure:
        axes = figure.subplots()
        axes.set(xlim=(0, len(arms)), ylim=(depths_in[-1] + 0.2, 0))
        axes.set_axis_off()

        def box(x: float, level: int, words: str, edge: str = MUTED) -> None:
            frame = {"boxstyle": "round,pad=0.5", "facecolor": "white", "edgecolor": edge}
            axes.text(x, depths_in[level], words, ha="center", va="center", bbox=frame)

        def line(across: list[float], down: list[float]) -> None:
            axes.plot(across, down, color=MUTED, linewidth=1)

        middle, fork_in = len(arms) / 2, 1.13
        line([middle, middle], [depths_in[0], fork_in])
        line([0.5, len(arms) - 0.5], [fork_in, fork_in])
        box(middle, 0, f"Enrolled: {trial.enrolled:,}")
        box(middle, 1, f"Randomised: {len(trial.patients):,}")
        if trial.not_randomised:
            aside = f"  Not on the list: {len(trial.not_randomised):,}"
            line([middle, 1.3 * middle], [0.5, 0.5])
            axes.text(1.3 * middle, 0.5, aside, va="center", color=MUTED)
        for place, arm in enumerate(arms):
            x, colour = place + 0.5, _style(place)["color"]
            line([x, x], [fork_in, depths_in[-1]])
            box(x, 2, f"{names[place]}\nAllocated: {arm.randomised:,}", colour)
            box(x, 3, losses[place], RULE)
            box(x, 4, f"Analysed: {arm.flow['analysed']:,}", colour)
        return figure
