"""Results go to stdout; messages and progress go to stderr."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

import click

from rascan.core.plain import plain
from rascan.core.progress import Progress, no_progress

if TYPE_CHECKING:
    from rich.console import Console


def print_json(result: object) -> None:
    click.echo(json.dumps(plain(result), indent=2))


def print_json_list(results: Iterable[object]) -> None:
    """One item a line, each as soon as it is known, so that a long list takes no memory."""
    before = "["
    for result in results:
        sys.stdout.write(f"{before}\n{json.dumps(plain(result))}")
        before = ","
    click.echo("[]" if before == "[" else "\n]")


def printable(text: str) -> str:
    """The text with spaces for its control characters: users' text must not steer the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned plain text that never wraps or cuts a cell. Floats get four significant digits."""
    columns = map(_column, zip(header, *rows, strict=True))
    click.echo("\n".join(map(str.rstrip, map("  ".join, zip(*columns, strict=True)))))


def say(message: str) -> None:
    click.echo(message, err=True)


@contextmanager
def progress(description: str) -> Iterator[Progress]:
    """Yield a function to call with (done, total). The bar shows only on a terminal."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import progress as rich

    bar = rich.Progress(
        *(rich.SpinnerColumn(), "{task.description}", rich.BarColumn()),
        *(rich.TaskProgressColumn(), rich.TimeElapsedColumn()),
        console=_console(),
        transient=True,
        # Left to itself, rich would send to the terminal what is meant for a file or a pipe.
        redirect_stdout=sys.stdout.isatty(),
    )
    task, shown_percent = bar.add_task(description, total=None), -1

    def report(done: int, total: int) -> None:
        nonlocal shown_percent
        # Work may go on after the last step, and a full bar would stand still.
        if (percent := min(100 * done // max(total, 1), 99)) != shown_percent:
            bar.update(task, completed=(shown_percent := percent), total=100)

    with bar:
        bar.refresh()  # inside another bar, it would wait for that one to be drawn again
        yield report


@cache
def _console() -> "Console":
    """The one console of all bars, so that a bar begun inside another stands under it."""
    from rich.console import Console

    return Console(stderr=True)


def _column(values: Sequence[object]) -> list[str]:
    """A heading and the values under it, as cells of one width with a rule between."""
    cells = [value if type(value) is str else _cell(value) for value in values]
    if not "".join(cells).isprintable():
        cells = list(map(printable, cells))
    cells.insert(1, "-" * (width := max(map(len, cells))))
    return [cell.ljust(width) for cell in cells]


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"
    return "-" if value is None else str(value)
