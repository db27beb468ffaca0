"""Find the table in a file's rows: below any title, above any footnote, without its gaps."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from os import PathLike
from pathlib import Path

import numpy as np

from rascan.core.errors import InputError
from rascan.core.tables.cells import folded, is_missing, unguarded
from rascan.core.tables.dates import is_date
from rascan.core.tables.numbers import is_number
from rascan.core.tables.sources import Row, open_source
from rascan.core.tables.table import Cells, Sheet, Table

MAX_CELLS = 50_000_000
MAX_COLUMNS = 20_000
_HEAD_ROWS = 60
_CELLS_PER_BLOCK = 50_000
_SUMMARY_WORDS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "mean", "average"}


def read_table(path: str | PathLike[str], sheet: str | None = None) -> Table:
    """Read a CSV, TSV, Excel or OpenDocument file. Of several sheets the default is the largest."""
    path = Path(path)
    source = open_source(path, sheet)
    rows = _filled_rows(source.rows)
    head = list(islice(rows, _HEAD_ROWS))
    if not head:
        raise InputError(f"{path} is empty.")
    start = _header_position([cells for _, cells in head])
    header_line, header = head[start]
    if all(is_number(cell) for cell in header if cell):
        raise InputError(f"{path}, line {header_line}: the first row must name the columns.")
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{path} has {len(header):,} columns; the limit is {MAX_COLUMNS:,}.")
    lines, cells = _body(path, header, chain(head[start + 1 :], rows), source.separator)
    end = _footer_position(lines, cells)
    notes = source.notes + tuple(
        f"Line {line} of {path.name} was taken for a footnote or total, and skipped."
        for line in lines[end:]
    )
    columns, headings = _named_columns(header, cells[:end])
    whole = Sheet(path, columns, headings, np.array(lines[:end], int), source.separator, notes)
    return Table(whole, np.arange(end))


def _filled_rows(rows: Iterator[Row]) -> Iterator[Row]:
    for line, raw in rows:
        cells = list(map(str.strip, raw))
        if any(cells):
            yield line, cells


def _header_position(rows: list[list[str]]) -> int:
    """The first row that spans most of the table, unless a fuller row of names follows it."""
    filled = [sum(map(bool, row)) for row in rows]
    first = next(index for index, count in enumerate(filled) if 2 * count > max(filled))
    if _is_row_of_names(rows, first) and filled[first] + (not rows[first][0]) >= max(filled):
        return first
    for index in range(first + 1, min(first + 10, len(rows) - 1)):
        # Two cells may be a line like "Exported:, 2027-03-04" even above two columns.
        below_titles = filled[index] > max(filled[:index]) or filled[index] == 2 == max(filled)
        if below_titles and _is_row_of_names(rows, index):
            return index
    return first


def _is_row_of_names(rows: list[list[str]], index: int) -> bool:
    """Names are words that do not come again in their columns."""
    others = [row for row in rows[index + 1 :] if row != rows[index]]
    return not any(
        is_number(cell)
        or is_date(cell)
        or is_missing(cell)
        or any(row[column : column + 1] == [cell] for row in others)
        for column, cell in enumerate(rows[index])
        if cell
    )


def _body(
    path: Path, header: list[str], rows: Iterator[Row], separator: str | None
) -> tuple[list[int], Cells]:
    """The cells in one array, at 16 bytes each; Python's own strings would take four times that."""
    width = len(header)
    lines: list[int] = []
    blocks = [np.empty((0, width), "T")]
    while batch := list(islice(rows, 1 + _CELLS_PER_BLOCK // width)):
        block = []
        # Empty cells at the end of every row are padding; at the end of some, they were pushed out.
        may_shift = separator == "," and any(len(cells) == width for _, cells in batch)
        for line, cells in batch:
            if len(cells) != width:
                if any(cells[width:]) or (cells[width:] and may_shift and _has_split_number(cells)):
                    raise InputError(
                        f"{path}, line {line} has {len(cells)} cells, but the header has {width}. "
                        "A cell that holds the separator, such as 1,5, needs quotation marks."
                    )
                cells = (cells + [""] * width)[:width]
            if cells != header or width == 1:  # joined files and printed pages repeat it
                lines.append(line)
                block.append(cells)
        if len(lines) * width > MAX_CELLS:
            raise InputError(f"{path} has more than {MAX_CELLS:,} cells, the limit for a table.")
        blocks.append(np.array(block, "T").reshape(-1, width))
    return lines, np.concatenate(blocks)


def _has_split_number(cells: list[str]) -> bool:
    return any(whole.lstrip("-").isdigit() and rest.isdigit() for whole, rest in pairwise(cells))


def _footer_position(lines: list[int], cells: Cells) -> int:
    """Where the data end: before a last row of totals, or remarks set off by an empty line."""
    end = len(lines)
    for index in range(len(lines) - 1, max(0, len(lines) - 20), -1):
        filled = [cell for cell in cells[index].tolist() if cell]
        is_remark = len(filled) == 1 and cells.shape[1] > 2 and not is_number(filled[0])
        is_total = folded(filled[0]).rstrip(":") in _SUMMARY_WORDS
        if is_total and not (cells[:index] == filled[0]).any():
            end = index
        elif not is_remark:
            break
        elif lines[index] - lines[index - 1] > 1 or len(filled[0].split()) > 2:
            end = index
    return end


def _named_columns(header: list[str], cells: Cells) -> tuple[dict[str, Cells], dict[str, str]]:
    """Each column's cells, and its heading in the file, under a name that is its own."""
    kept: list[tuple[int, str, Cells]] = []
    first_with_heading: dict[str, Cells] = {}
    for position, (cell, column) in enumerate(zip(header, cells.T, strict=True), 1):
        heading = " ".join(unguarded(cell).split())
        first = first_with_heading.setdefault(heading, column)
        is_copy = first is not column and np.array_equal(first, column)
        if not is_copy and (heading or (column != "").any()):
            kept.append((position, heading, column))
    uses = Counter(heading for _, heading, _ in kept)
    columns, headings = {}, {}
    for position, heading, column in kept:
        name = heading
        while not name or uses[name] > (name == heading):
            name = f"{name} (column {position})".lstrip()
        columns[name], headings[name] = column, heading
    return columns, headings
