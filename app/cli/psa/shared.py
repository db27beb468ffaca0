"""The options and the printing that the `psa` commands have in common."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rascan.cli.options import PATH, POSITIVE, Function
from rascan.cli.output import say

if TYPE_CHECKING:
    from rascan.companions.psa.cohort import Request
    from rascan.core.tables import Table

DEFAULT_MODEL = Path("psa-model.json")

_COLUMN: dict[str, Any] = {"metavar": "COL"}
_COLUMNS: dict[str, Any] = {"metavar": "COL,...", "multiple": True}


def table_options(function: Function) -> Function:
    """What every command that reads a table takes."""
    for option in (
        click.option("--report", type=PATH, metavar="FILE", help="Also write an HTML report."),
        click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
        click.option(
            "--where",
            metavar="COL=VALUE",
            multiple=True,
            help="Use only such rows; COL!=VALUE leaves them out.",
        ),
        click.option("--patient", **_COLUMN, help="Who each row is, if visits repeat."),
        click.option(
            "--positive",
            metavar="VALUE",
            multiple=True,
            help="The diagnosis that means the disease, if not yes or 1.",
        ),
        click.option("--diagnosis", **_COLUMN, help="Whether the disease is present."),
        click.argument("path", metavar="TABLE", type=PATH),
    ):
        option(function)
    return function


def training_options(function: Function) -> Function:
    """What `evaluate` and `fit` take besides."""
    for option in (
        click.option("--seed", type=click.IntRange(0), default=0, help="Gives other splits."),
        click.option(
            "--higher-is",
            type=click.Choice(["worse", "healthier"], case_sensitive=False),
            help="What a high rating means.  [default: as the diagnosis shows]",
        ),
        click.option(
            "--scale",
            type=(float, float),
            metavar="LOW HIGH",
            help="The rating's scale.  [default: 0 1, 0 10 or 0 100, as it fits]",
        ),
        click.option(
            "--delta",
            type=POSITIVE,
            help="The least gap between two ratings that counts, in their own units.  "
            "[default: 15% of the scale]",
        ),
        click.option("--categorical", **_COLUMNS, help="Columns whose numbers are codes."),
        click.option("--exclude", **_COLUMNS, help="Never use these as findings."),
        click.option("--columns", **_COLUMNS, help="Use only these findings; lab_* is a pattern."),
    ):
        option(function)
    return function


def read_rows(path: Path, sheet: str | None, where: Sequence[str]) -> "Table":
    from rascan.core.tables import read_table
    from rascan.core.tables.choosing import select_rows

    return select_rows(read_table(path, sheet), where)


def as_request(scale: tuple[float, float] | None, **options: Any) -> "Request":
    from rascan.companions.psa.cohort import Request
    from rascan.companions.psa.rating import Scale

    return Request(scale=Scale(*scale) if scale else None, **options)


def say_each(messages: Iterable[str]) -> None:
    for message in dict.fromkeys(messages):
        say(message)
