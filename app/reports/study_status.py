"""How a study stands, as the tables and the plot that a monitoring report needs."""

from collections.abc import Sequence
from dataclasses import astuple, fields
from datetime import date

from matplotlib.figure import Figure

from rascan.acquisition.study.quality import Quality
from rascan.acquisition.study.status import KINDS, VISIT_KINDS, StudyStatus
from rascan.reports.charts import chart
from rascan.reports.grid import Grid
from rascan.reports.report import Report
from rascan.reports.wording import STUDY_COUNTS


def status_report(status: StudyStatus) -> Report:
    columns = (status.counts, *status.sites.values())
    counts = ([STUDY_COUNTS[kind], *(each[kind] for each in columns)] for kind in KINDS)
    visits = ([name, *each.values()] for name, each in status.visits.items())
    tables = {
        "counts": Grid.of(["Count", "All", *status.sites], counts),
        "visits": Grid.of(["visit", *VISIT_KINDS], visits),
        "scanning": Grid.of(
            [field.name for field in fields(Quality)], map(astuple, status.quality), (0, 1, 2)
        ),
    }
    monthly = [row for row in status.quality if row.month and row.operator is None]
    charts = {"scanning": _scanning(monthly)} if monthly else {}
    return Report("status", "", charts, tables, notices=(f"As on {status.today}.",))


def _scanning(monthly: Sequence[Quality]) -> Figure:
    """Each site's refusals, repeatability and drift, month by month."""
    sites = sorted({row.site for row in monthly})
    known = {name for row in monthly for name, value in _percents(row).items() if value is not None}
    names = [name for name in _percents(monthly[0]) if name in known]
    with chart(7.2, 0.6 + 1.6 * len(names)) as figure:
        panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
        for axes, name in zip(panels, names, strict=True):
            for site in sites:
                rows = [row for row in monthly if row.site == site]
                months = [date.fromisoformat(f"{row.month}-01") for row in rows]
                axes.plot(months, [_percents(row)[name] for row in rows], marker="o", markersize=4)
            # From 0 to 1% at least, or a flat line would get an axis of hundredths around it.
            axes.update_datalim([(0, 0), (0, 1)], updatex=False)
            axes.set_ylabel(f"{name} (%)")
        figure.legend(panels[0].lines, sites, loc="outside right upper")
        return figure


def _percents(row: Quality) -> dict[str, float | None]:
    return {
        "Refused scans": 100 * row.refused / row.scans,
        "Peak's SD": row.repeatability_percent,
        "Drift": row.drift_percent,
    }
