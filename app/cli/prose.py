"""Paragraphs and titled tables, for commands whose result is a short report."""

import click

from rascan.cli.output import print_table
from rascan.reports.grid import Grid


def paragraph(text: str) -> None:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    click.echo(click.wrap_text(printable, 100) + "\n")


def show(heading: str, grid: Grid) -> None:
    paragraph(heading)
    print_table(grid.header, grid.rows)
    click.echo()
