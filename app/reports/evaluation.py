"""The evaluation's page and its charts."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from rascan.classify.evaluation import Evaluation
from rascan.core.stats import Estimate
from rascan.reports import evaluation_text
from rascan.reports.charts import AMBER, INK, MUTED, PALETTE, TEAL, chart, image_source
from rascan.reports.page import render

MOST_FEATURES = 25
_EDGES = (-0.02, 1.02)


def evaluation_page(result: Evaluation) -> str:
    return render(
        "evaluation.html",
        result=result,
        text=evaluation_text,
        p_values={
            (contrast.first, contrast.second): contrast.p for contrast in result.significance
        },
        most_features=MOST_FEATURES,
        roc_chart=_roc_chart(result),
        calibration_chart=_calibration_chart(result),
        learning_chart=_learning_chart(result),
    )


def _roc_chart(result: Evaluation) -> str:
    panels = [("The methods", result.methods)]
    if instruments := result.baselines[1:]:
        panels.append(("Laser and tape measure", (result.methods[0], *instruments)))
    with chart(4.6 * len(panels), 4.3) as figure:
        for axes, (title, rows) in zip(
            figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
        ):
            _unit_square(axes, "1 − specificity", "Sensitivity")
            axes.set_title(title)
            for row, colour in zip(rows, PALETTE, strict=False):
                leads = row is rows[0]
                axes.plot(
                    row.roc.false_positive_rate,
                    row.roc.true_positive_rate,
                    color=colour,
                    linewidth=2.2 if leads else 1.1,
                    zorder=3 if leads else 2,
                    label=f"{row.name} ({row.auc.value:.2f})",
                )
            axes.legend(loc="lower right", fontsize=8, frameon=True, edgecolor="none")
        return image_source(figure)


def _calibration_chart(result: Evaluation) -> str:
    bins = result.methods[0].calibration
    with chart(4.4, 3.6) as figure:
        axes = figure.subplots()
        _unit_square(axes, "Probability given", "Share that turned out so")
        _with_intervals(axes, [b.predicted for b in bins], [b.observed for b in bins], TEAL)
        for each in bins:
            axes.annotate(
                f"{each.rows:,.0f}" if each.rows >= 1 else "< 1",
                (each.predicted, each.observed.value),
                xytext=(6, -10 if each.observed.value > 0.1 else 5),
                textcoords="offset points",
                color=INK,
                fontsize=8,
            )
        return image_source(figure)


def _learning_chart(result: Evaluation) -> str:
    points = result.learning_curve.points
    with chart(4.4, 3.6) as figure:
        axes = figure.subplots()
        axes.axhline(0.5, color=MUTED, linestyle=":", linewidth=1)
        _with_intervals(axes, [p.groups for p in points], [p.auc for p in points], AMBER)
        axes.set(xlabel=f"Training {result.data.wording.groups}", ylabel="ROC area")
        axes.set_xlim(0, 1.1 * points[-1].groups)
        axes.set_ylim(top=_EDGES[1])
        axes.locator_params("x", integer=True)
        return image_source(figure)


def _unit_square(axes: Axes, across: str, up: str) -> None:
    axes.plot([0, 1], [0, 1], color=MUTED, linestyle=":", linewidth=1)
    axes.set(xlim=_EDGES, ylim=_EDGES, xlabel=across, ylabel=up)


def _with_intervals(
    axes: Axes, places: Sequence[float], estimates: Sequence[Estimate], colour: str
) -> None:
    values, lows, highs = np.array([(e.value, e.low, e.high) for e in estimates]).T
    axes.vlines(places, lows, highs, color=colour, alpha=0.35, linewidth=3)
    axes.plot(places, values, "o-", color=colour)
