"""From a file to rows of text, each with its line number."""

import codecs
import csv
import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import python_calamine as calamine
from bs4 import UnicodeDammit

from rascan.core.errors import InputError

MAX_FILE_MB = 500
Row = tuple[int, list[str]]

_ENCODINGS = ["utf-8", "windows-1252"]
"""In this order, after any byte-order mark. Guessing by statistics misreads small UTF-8 files."""
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# The comma comes last because it loses ties: it may be a decimal mark.
_SEPARATORS = "\t;|,"


@dataclass(frozen=True)
class Source:
    rows: Iterator[Row]
    separator: str | None
    """None for a workbook."""
    notes: tuple[str, ...] = ()


def open_source(path: Path, sheet: str | None) -> Source:
    try:
        with path.open("rb") as file:
            if path.stat().st_size > MAX_FILE_MB * 1e6:
                raise InputError(f"{path} is larger than {MAX_FILE_MB} MB, the limit for a table.")
            content = file.read()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    if content.startswith(_WORKBOOK_SIGNATURES):
        return _open_workbook(path, content, sheet)
    return _open_text(path, content)


def _open_text(path: Path, content: bytes) -> Source:
    if not content.strip(codecs.BOM_UTF8 + codecs.BOM_UTF16):
        return Source(iter(()), None)
    text = UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"{path} is not a table that can be read. Save it as Excel or UTF-8 CSV.")
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    sample = list(islice(lines, 200))
    lines.seek(0)
    separator = max(_SEPARATORS, key=lambda candidate: _rows_that_agree(sample, candidate))
    if not _rows_that_agree(sample, separator):
        separator = ","
    return Source(_text_rows(path, lines, separator), separator)


def _rows_that_agree(sample: list[str], separator: str) -> int:
    """How many rows this separator cuts into the same number of cells, two or more."""
    rows = csv.reader((line[:100_000] for line in sample), delimiter=separator)
    widths: Counter[int] = Counter()
    try:
        widths.update(len(row) for row in rows if len(row) > 1)
    except csv.Error:
        return 0
    return max(widths.values(), default=0)


def _text_rows(path: Path, lines: Iterator[str], separator: str) -> Iterator[Row]:
    # Strict, or a stray quotation mark would swallow the rows after it without a word.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quotation mark is not closed where its cell ends ({error})."
        ) from error


def _open_workbook(path: Path, content: bytes, wanted: str | None) -> Source:
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet
            and (wanted or sheet.visible == calamine.SheetVisibleEnum.Visible)
        ]
        chosen = [name for name in names if not wanted or name.lower() == wanted.lower()]
        loaded = (book.get_sheet_by_name(name, load_merged_cells=False) for name in chosen)
        sheets = [sheet for sheet in loaded if sheet.start]
    except calamine.CalamineError as error:
        raise InputError(
            f"{path} cannot be read as a workbook; it may be damaged or have a password ({error})."
        ) from error
    if not chosen:
        raise InputError(f"{path} has no sheet {wanted!r}. Its sheets: {', '.join(names)}.")
    if not sheets:
        return Source(iter(()), None)
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    note = f"{path.name} has {len(sheets)} sheets; the largest, {sheet.name!r}, was read."
    rows = ([_cell_text(value) for value in row] for row in sheet.iter_rows())
    return Source(enumerate(rows, 1), None, (note,) if len(sheets) > 1 else ())


def _cell_text(value: object) -> str:
    # Fifteen digits are what a spreadsheet shows; the rest is rounding noise from its formulas.
    return f"{value:.15g}" if isinstance(value, float) else str(value)
