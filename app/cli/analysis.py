"""What every analysis writes: its text, and its JSON, page and figures with their provenance."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rascan.cli.destinations import check_outputs, write_report
from rascan.cli.options import PATH
from rascan.cli.output import print_json, print_table, printable, progress, say
from rascan.cli.tables import report_option, together
from rascan.core.errors import InputError
from rascan.core.files import write_atomically
from rascan.core.plain import plain
from rascan.reports.grid import Grid
from rascan.reports.provenance import Provenance, fingerprint_of_file, fingerprint_of_values

if TYPE_CHECKING:
    from rascan.reports.report import Report

_COMMAND_LINE = "rascan.command_line"

figures_option = click.option(
    "--figures",
    type=PATH,
    metavar="FOLDER",
    help="Also write the plots as SVG and PDF, and the tables as CSV.",
)
report_options = together(report_option, figures_option)


class AnalysisCommand(click.Command):
    """A command that remembers how it was typed. Each that uses `Outputs` is of this class."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        names, level = [], ctx
        while level.parent:
            names.append(str(level.info_name))
            level = level.parent
        ctx.meta[_COMMAND_LINE] = shlex.join(["rascan", *reversed(names), *args])
        return super().parse_args(ctx, args)


class Outputs:
    """Where one analysis's results go. Make it before the work: it refuses bad destinations.

    The first of `inputs` is the data. `others` are further files that the command writes itself.
    """

    def __init__(
        self,
        inputs: Sequence[Path],
        seed: int | None,
        report: Path | None = None,
        figures: Path | None = None,
        others: Sequence[Path | None] = (),
    ) -> None:
        self._inputs, self._report, self._figures = inputs, report, figures
        self._written = [report, *others]
        check_outputs(inputs, self._written)
        if figures and figures.exists() and not figures.is_dir():
            raise InputError(f"{figures} is a file. Give --figures the name of a folder.")
        if figures:
            probe = figures / "provenance.json" if figures.is_dir() else figures
            check_outputs(inputs, [*self._written, probe])
        self.provenance = Provenance(
            click.get_current_context().meta[_COMMAND_LINE],
            seed,
            fingerprint_of_file(inputs[0]) if inputs else None,
            {str(path): fingerprint_of_file(path) for path in inputs[1:] if path.is_file()},
        )

    def fingerprint(self, values: object) -> None:
        """Take the fingerprint from values, for data that comes from an archive or a simulation."""
        self.provenance = replace(self.provenance, fingerprint=fingerprint_of_values(values))

    def print_json(self, result: object) -> None:
        print_json(plain(result) | {"provenance": self.provenance})

    @property
    def wants_report(self) -> bool:
        """Whether to `write`. Loading matplotlib for nothing would cost half a second."""
        return bool(self._report or self._figures)

    def write(self, report: "Report") -> None:
        """Write the page and the figures, as far as they were asked for."""
        with progress("Drawing"):
            page = report.page(self.provenance) if self._report else ""
            files = report.files(self.provenance) if self._figures else {}
        if self._report:
            write_report(self._report, page)
        if folder := self._figures:
            folder.mkdir(exist_ok=True)
            check_outputs(self._inputs, [*self._written, *(folder / name for name in files)])
            for name, content in files.items():
                write_atomically(folder / name, content)
            say(f"Wrote {len(files)} files to {folder}.")


def paragraph(text: str) -> None:
    click.echo(click.wrap_text(printable(text), 100) + "\n")


def show(heading: str, grid: Grid) -> None:
    paragraph(heading)
    print_table(grid.header, grid.rows)
    click.echo()
