"""What the commands that analyse a user's table have in common."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rascan.cli.options import PATH, Function
from rascan.core.errors import InputError

if TYPE_CHECKING:
    from rascan.core.tables import Table

Decorator = Callable[[Any], Any]


def repeatable(name: str, metavar: str, text: str, required: bool = False) -> Decorator:
    return click.option(name, metavar=metavar, multiple=True, required=required, help=text)


def together(*options: Decorator) -> Callable[[Function], Function]:
    """One decorator for several options, which the help lists in this order."""

    def decorate(function: Function) -> Function:
        for option in reversed(options):
            option(function)
        return function

    return decorate


row_options = together(
    repeatable("--where", "COL=VALUE", "Use only such rows; COL!=VALUE leaves them out."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
)
column_options = together(
    repeatable("--columns", "COL,...", "Use only these findings; lab_* is a pattern."),
    repeatable("--exclude", "COL,...", "Never use these as findings."),
    repeatable("--categorical", "COL,...", "Columns whose numbers are codes with no order."),
)
report_option = click.option(
    "--report", type=PATH, metavar="FILE", help="Also write a report as one HTML page."
)


def read_rows(path: Path, sheet: str | None, where: Sequence[str]) -> "Table":
    from rascan.core.tables import read_table
    from rascan.core.tables.choosing import select_rows

    return select_rows(read_table(path, sheet), where)


def write_example(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """An example may replace itself, and no other file."""
    from rascan.core.files import write_atomically
    from rascan.core.tables import csv_text

    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"The example is a CSV file. Call it {path.with_suffix('.csv')}.")
    content = csv_text(header, rows).encode()
    if path.is_file() and path.read_bytes() not in (b"", content):
        raise InputError(f"{path} exists and holds something else. Name another file.")
    write_atomically(path, content)
