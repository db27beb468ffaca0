"""The one way from a table to the outcome, the patients and the findings of an analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rascan.core.errors import InputError
from rascan.core.folds import Rows, group_numbers
from rascan.core.frame import Floats, Mask
from rascan.core.tables.answers import NOBODY, in_plain_words, read_outcome
from rascan.core.tables.choosing import matching, named_columns, values_in
from rascan.core.tables.findings import reason_against, reason_against_name
from rascan.core.tables.patients import find_patient_column, occasion_note, patient_codes
from rascan.core.tables.strays import stray_numbers
from rascan.core.tables.table import Table, listed


@dataclass(frozen=True)
class Choices:
    """What the user says about a table. Columns are as `named_columns` takes them."""

    outcome: str | None = None
    positive: Sequence[str] = ()
    group: str | None = None
    """The patients' column, or "none". By default it is sought."""
    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()
    """Columns whose numbers are codes with no order."""


@dataclass(frozen=True)
class Needs:
    """What an analysis asks of a table."""

    most_findings: int
    filled: Sequence[str] = ()
    """A row without one of these is left out."""
    reserved: Sequence[str] = ()
    """Columns with a part of their own, which are neither findings nor the patient."""
    barred: Mapping[str, str] = field(default_factory=dict)
    """Columns that are no findings, each with the reason."""
    as_written: Sequence[str] = ()
    """Findings whose words are not turned into yes, no or a gap."""
    case: str | None = None
    reader: str | None = None
    """Where several readers see each case, its rows repeat whoever the patient is."""


@dataclass(frozen=True, eq=False)
class Dataset:
    table: Table
    """The rows that are used, in plain words."""
    outcome: Floats
    """1, 0, or NaN where it is not known."""
    group: str | None
    patients: Rows
    """A number for each row's patient. Without a `group`, every row is another."""
    findings: pd.DataFrame
    """One column a finding, as `Table.typed` gives it."""
    ticked: tuple[str, ...]
    """The findings in which an empty cell means no."""
    left_out: Mapping[str, str]
    """Columns that the user did not exclude but that cannot serve, each with the reason."""
    without: Mapping[str, Rows]
    """By column, the lines that were left out for having nothing in it."""
    notes: tuple[str, ...]


def read_dataset(table: Table, choices: Choices, needs: Needs) -> Dataset:
    """The table as an analysis takes it. What would silently bend the result is refused."""
    notes: list[str] = []
    label = table.column(choices.outcome) if choices.outcome else None
    roles = {*map(table.column, (*needs.filled, *needs.reserved)), *filter(None, [label])}
    outcome = np.full(len(table), np.nan)
    if label:
        table, outcome = read_outcome(table, label, choices.positive, notes)
    lines, without = table.lines, {}
    for column in map(table.column, needs.filled):
        table, without[column] = _without(table, column, _is_empty(table, column))
    group = _group(table, choices, needs, roles, notes)
    codes = np.arange(len(table))
    if group:
        codes = _patients(table, group, needs.case, notes)
        table, without[group] = _without(table, group, codes < 0)
        roles.add(group)
    table, findings, ticked, left_out = _findings(table, choices, needs, roles, notes)
    return Dataset(
        table,
        outcome[np.searchsorted(lines, table.lines)],
        group,
        group_numbers(codes[codes >= 0], len(table)),
        findings,
        ticked,
        left_out,
        {column: dropped for column, dropped in without.items() if len(dropped)},
        tuple(notes),
    )


def negatives_note(data: Dataset, choices: Choices) -> list[str]:
    """Says so if several different values all count as no."""
    if not (choices.outcome and choices.positive):
        return []
    column = data.table.column(choices.outcome)
    others = values_in(data.table, column, data.outcome == 0)
    note = f"In {column!r}, all of {listed(others)} count as no. If one is unknown, use --missing."
    return [note] if others[1:] else []


def _is_empty(table: Table, column: str) -> Mask:
    numbers = table.plain_numbers(column)
    return matching(table, column, [""]) if numbers is None else np.isnan(numbers)


def _without(table: Table, column: str, empty: Mask) -> tuple[Table, Rows]:
    if empty.all():
        raise InputError(f"Column {column!r} of {table.path} is empty in the rows chosen.")
    return table.where(~empty), table.lines[empty]


def _group(
    table: Table, choices: Choices, needs: Needs, roles: set[str], notes: list[str]
) -> str | None:
    if choices.group:
        if choices.group.lower() == "none" and not table.has("none"):
            return None
        if (group := table.column(choices.group)) in roles and group != needs.case:
            raise InputError(f"{group!r} is given twice. Each role needs a column of its own.")
        return group
    if needs.case:
        table = table.where(~table.categories(needs.case).duplicated())
    elif needs.reader:
        table = table.where(matching(table, needs.reader, values_in(table, needs.reader)[:1]))
    # What the user asks for as a finding by its very name is not the patient.
    typed = [name for text in (*choices.columns, *choices.categorical) for name in text.split(",")]
    asked = {table.column(name) for name in map(str.strip, typed) if table.has(name)}
    if found := find_patient_column(table, roles | asked):
        notes.append(
            f"Rows that share their {found!r} stay in one fold, as visits of one patient. "
            "--group names another column, or none."
        )
    return found


def _patients(table: Table, group: str, case: str | None, notes: list[str]) -> Rows:
    codes, was_filled = patient_codes(table.reworded(NOBODY, [group]), group)
    if case:  # one of a case's rows may name the patient for all
        cases = table.categories(case).cat.codes
        own = pd.Series(codes).groupby(cases).transform("max")
        codes = np.where(codes < 0, own, codes)
    notes += occasion_note(table, group)
    if was_filled:
        notes.append(f"No {group!r} is written twice, so an empty cell is read as the one above.")
    return codes


def _findings(
    table: Table, choices: Choices, needs: Needs, roles: set[str], notes: list[str]
) -> tuple[Table, pd.DataFrame, tuple[str, ...], dict[str, str]]:
    """The columns that were asked for, or else all but the likely identifiers."""
    included = named_columns(table, choices.columns)
    excluded = set(named_columns(table, choices.exclude))
    coded = set(named_columns(table, choices.categorical))
    kept, ticked, left_out = {}, [], dict(needs.barred)
    for name in included or table.columns:
        if name in roles and included:
            left_out[name] = "has another role in this analysis"
        if name in roles or name in excluded or name in left_out:
            continue
        if not included and (reason := reason_against_name(table.heading(name))):
            left_out[name] = reason
            continue
        is_ticked = False
        if name not in needs.as_written:
            table, is_ticked = in_plain_words(table, name, notes)
        values = table.categories(name) if name in coded else table.typed(name)
        if reason := reason_against(table.heading(name), values, asked_for=bool(included)):
            left_out[name] = reason
            continue
        kept[name] = values
        ticked += [name] * is_ticked
        if len(kept) > needs.most_findings:
            raise InputError(
                f"{table.path} has too many findings; the limit is {needs.most_findings:,}. "
                "Pick some with --columns."
            )
    if not kept:
        reasons = "".join(f" {name!r} {reason}." for name, reason in list(left_out.items())[:8])
        raise InputError(f"{table.path} has no column left to predict from.{reasons}")
    if ticked:
        notes.append(f"Only ticks and empty cells in {listed(ticked)}: empty is read as no.")
    frame = pd.DataFrame(kept)
    notes += stray_numbers(table, frame)
    return table, frame, tuple(ticked), left_out
