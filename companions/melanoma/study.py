"""A reader study as a table gives it: who read which lesion, what they saw and concluded."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rascan.companions.melanoma.columns import SYNTHETIC_COLUMN, UNDETERMINED, read_findings
from rascan.companions.melanoma.declared import declared_guidelines, named_in
from rascan.companions.melanoma.guidelines import Guideline
from rascan.companions.melanoma.layout import Layout, completed
from rascan.companions.melanoma.leaks import leak_notes
from rascan.companions.melanoma.readings import Findings, Mask, Readings
from rascan.companions.melanoma.rows import (
    matching,
    place_of,
    positive_rows,
    repeats,
    select_rows,
    values_in,
)
from rascan.core.errors import InputError
from rascan.core.findings import named_columns
from rascan.core.frame import Floats
from rascan.core.tables import Table
from rascan.core.tables.cells import folded
from rascan.core.tables.table import listed

MAX_READERS = 100
MAX_LESIONS = 5000
"""For one reader. An SVM's time and memory grow with the square of this."""
SINGLE_READER = "the reader"

_MALIGNANT = ("melanoma*", "malignan*", "yes")


@dataclass(frozen=True, eq=False)
class Reader:
    name: str
    lesions: NDArray[np.intp]
    """Each row's place in `Study.lesions`."""
    readings: Readings
    guideline: Guideline | None


@dataclass(frozen=True, eq=False)
class Study:
    path: Path
    findings: Findings
    readers: tuple[Reader, ...]
    lesions: tuple[str, ...]
    paired: bool
    """The table names its lesions, so that readers can be compared."""
    histology: Floats | None
    """For each lesion 1, 0, or NaN where it is unknown."""
    verdict_names: tuple[str, str]
    """Negative, then positive."""
    synthetic: bool
    notes: tuple[str, ...]

    def reader(self, name: str) -> Reader:
        names = [reader.name for reader in self.readers]
        return self.readers[place_of(name, names, "reader")]

    def lesion(self, name: str) -> int:
        return place_of(name, list(self.lesions), "lesion")


def load_study(table: Table, layout: Layout) -> Study:
    """The result does not depend on the order of columns, nor of rows if lesions are named."""
    notes = list(table.notes)
    layout = completed(layout, table, named_columns(table, layout.exclude), notes)
    table = select_rows(table, layout.where)
    table = table.reworded(UNDETERMINED, filter(None, [layout.judgment, layout.truth]))
    table = _with_verdict_reader_and_lesion(table, layout, notes)
    verdicts = positive_rows(table, layout.judgment, layout.positive)
    verdict_names = _verdict_names(table, layout, verdicts, notes)
    reader_names, reader = _named(table, layout.rater, [SINGLE_READER] * len(table))
    lesion_names, lesion = _named(table, layout.case, [f"line {line}" for line in table.lines])
    _check_size(table, layout, reader)
    guidelines = declared_guidelines(table, layout, reader_names, reader, notes)
    findings, values = read_findings(table, layout, named_in(guidelines), notes)
    shared = [finding.objective for finding in findings]
    values[:, shared] = _filled_from_other_rows(values[:, shared], lesion)
    histology = _histology(table, layout, lesion, lesion_names, notes)
    everyone = Readings(findings, values, verdicts)
    notes += leak_notes(everyone, None if histology is None else histology[lesion])
    kept = _without_repeats(table, everyone, (reader_names, reader), (lesion_names, lesion), notes)
    readers = []
    for i, name in enumerate(reader_names):
        rows = np.flatnonzero(kept & (reader == i))
        rows = rows[np.argsort(lesion[rows])]
        readers.append(Reader(name, lesion[rows], everyone.rows(rows), guidelines.get(name)))
    if len(readers) > 1 and not layout.case:
        notes.append("Readers are not compared: name the lesions' column with --case.")
    synthetic = table.has(SYNTHETIC_COLUMN) and matching(table, SYNTHETIC_COLUMN, ["yes"]).any()
    return Study(
        table.path,
        findings,
        tuple(readers),
        tuple(lesion_names),
        paired=bool(layout.case),
        histology=histology,
        verdict_names=verdict_names,
        synthetic=bool(synthetic),
        notes=tuple(notes),
    )


def _with_verdict_reader_and_lesion(table: Table, layout: Layout, notes: list[str]) -> Table:
    for column in filter(None, (layout.judgment, layout.rater, layout.case)):
        empty = table.text(column).isna().to_numpy()
        if empty.all():
            raise InputError(f"Column {column!r} of {table.path} is empty in the rows chosen.")
        if empty.any():
            notes.append(f"Left out, with nothing in {column!r}: {_lines(table, empty)}.")
        table = table.where(~empty)
    return table


def _lines(table: Table, rows: Mask) -> str:
    lines = table.lines[rows]
    shown = ", ".join(map(str, lines[:5])) + (", ..." if len(lines) > 5 else "")
    return f"line {shown}" if len(lines) == 1 else f"{len(lines)} rows (lines {shown})"


def _verdict_names(
    table: Table, layout: Layout, verdicts: Mask, notes: list[str]
) -> tuple[str, str]:
    negatives, positives = (values_in(table, layout.judgment, v) for v in (~verdicts, verdicts))
    if len(negatives) > 1 or len(positives) > 1:
        notes.append(f"Positive verdicts: {listed(positives)}. Negative: {listed(negatives)}.")
    if len(positives) > 1:
        positives = [" or ".join(value.strip("* ") for value in layout.positive)]
    names = negatives[0] if len(negatives) == 1 else f"not {positives[0]}", positives[0]
    if len(names[1]) < 3 or folded(names[1]) in ("yes", "true", "false"):
        return f"{layout.judgment} {names[0]}", f"{layout.judgment} {names[1]}"
    return names


def _named(
    table: Table, column: str | None, otherwise: list[str]
) -> tuple[list[str], NDArray[np.intp]]:
    """The names in a column as people sort them (2 before 10), and each row's place among them."""

    def natural(name: str) -> list[str]:
        return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]

    cells = table.categories(column).tolist() if column else otherwise
    names = sorted(set(cells), key=lambda name: (natural(folded(name)), name))
    return names, pd.Index(names).get_indexer(pd.Index(cells))


def _check_size(table: Table, layout: Layout, reader: NDArray[np.intp]) -> None:
    lesions = np.bincount(reader)
    if len(lesions) > MAX_READERS:
        raise InputError(
            f"Column {layout.rater!r} names {len(lesions)} readers, and the limit is {MAX_READERS}."
        )
    if lesions.max() > MAX_LESIONS:
        raise InputError(
            f"{table.path} has {lesions.max():,} rows for one reader, and the limit is "
            f"{MAX_LESIONS:,}. Name the readers with --rater, or pick rows with --where."
        )


def _filled_from_other_rows(values: Floats, lesion: NDArray[np.intp]) -> Floats:
    """A fact about a lesion may be written in one of its rows only."""
    by_lesion = pd.DataFrame(values).groupby(lesion)
    low, high = by_lesion.min().to_numpy()[lesion], by_lesion.max().to_numpy()[lesion]
    return np.where(low == high, low, values)


def _histology(
    table: Table, layout: Layout, lesion: NDArray[np.intp], names: list[str], notes: list[str]
) -> Floats | None:
    if not (column := layout.truth):
        return None
    usual = [v for v in layout.positive if matching(table, column, [v]).any()]
    usual = usual or [v for v in _MALIGNANT if matching(table, column, [v]).any()]
    if not (positive := layout.truth_positive or usual):
        notes.append(
            f"No sensitivity or specificity: say with --truth-positive which values of {column!r} "
            f"are positive. It has {listed(values_in(table, column)) or 'none'}."
        )
        return None
    found, known = positive_rows(table, column, positive), table.text(column).notna().to_numpy()
    positives, negatives = values_in(table, column, found), values_in(table, column, ~found)
    if tuple(positive) != layout.positive or len(positives) + len(negatives) > 2:
        notes.append(f"Positive in {column!r}: {listed(positives)}. Negative: {listed(negatives)}.")
    by_lesion = pd.Series(np.where(known, found, np.nan)).groupby(lesion)
    low, high = by_lesion.min().to_numpy(), by_lesion.max().to_numpy()
    if torn := [names[i] for i in np.flatnonzero(low < high)]:
        notes.append(f"Rows disagree on {column!r} for lesion {listed(torn)}: taken as unknown.")
    return np.where(low == high, low, np.nan)


def _without_repeats(
    table: Table,
    everyone: Readings,
    readers: tuple[list[str], NDArray[np.intp]],
    lesions: tuple[list[str], NDArray[np.intp]],
    notes: list[str],
) -> Mask:
    keys = pd.DataFrame({"reader": readers[1], "lesion": lesions[1]})
    content = pd.DataFrame(np.column_stack([everyone.values, everyone.verdicts]))
    copies, conflicts = repeats(keys, content)
    if readers[0] == [SINGLE_READER] and 2 * conflicts.sum() > len(table):
        raise InputError(
            f"Most lesions have several rows in {table.path}. Name the readers with --rater."
        )
    for rows, outcome in (
        (copies, "Rows that are exact copies count once"),
        (conflicts, "Rows that differ are all left out (pick one reading with --where)"),
    ):
        if rows.any():
            first = int(np.argmax(rows))
            notes.append(
                f"Repeated reader and lesion, first {readers[0][readers[1][first]]} with lesion "
                f"{lesions[0][lesions[1][first]]}. {outcome}: {_lines(table, rows)}."
            )
    return ~(copies | conflicts)
