"""Any table as cases to evaluate."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from rascan.classify.change import INPUT_NAMES
from rascan.classify.evaluation.cases import Cases, Wording
from rascan.core.coding import one_hot
from rascan.core.errors import InputError
from rascan.core.findings import likely_leaks, pick_findings
from rascan.core.folds import group_numbers
from rascan.core.tables import Table
from rascan.core.tables.choosing import read_outcome, values_in
from rascan.core.tables.table import column_key, listed

MAX_ROWS = 20_000
MAX_FEATURES = 300
_LARGEST_VALUE = 1e100
_EXPORTED_CHANGES = tuple(f"{name}_change" for name in INPUT_NAMES)
_PATIENT = re.compile(r"(patient|pat|subject|participant)(id|no|nr|num|number|code)?|pseudonym|mrn")


def table_cases(
    table: Table,
    label: str,
    positive: Sequence[str] = (),
    group: str | None = None,
    columns: Sequence[str] = (),
    exclude: Iterable[str] = (),
) -> Cases:
    """Without `group`, a column that is named like the patient and has repeats serves as one."""
    label, notes = table.column(label), list(table.notes)
    if len(table) > MAX_ROWS:
        raise InputError(f"{table.path} has {len(table):,} rows; the limit is {MAX_ROWS:,}.")
    if group is None and (group := _patient_column(table, label)):
        notes.append(f"Rows that share their {group!r} stay in one fold. --group names another.")
    if group and table.column(group) == label:
        raise InputError(f"Column {label!r} cannot be both the label and the group.")
    outcome = read_outcome(table, label, positive)
    labelled = ~np.isnan(outcome)
    usable = labelled & (table.categories(group).notna().to_numpy() if group else True)
    left_out = {f"no {label}": (~labelled).sum(), f"no {group}": (labelled & ~usable).sum()}
    if not usable.any():
        raise InputError(f"{table.path} has no row with a {listed(filter(None, [label, group]))}.")
    table, labels = table.where(usable), outcome[usable] == 1

    if not columns and all(map(table.has, _EXPORTED_CHANGES)):
        columns = [name for name in _EXPORTED_CHANGES if table.column(name) != label]
        notes.append(
            "Only the ten changes are used, as an export's grades and verdicts give the label "
            "away. --columns names others."
        )
    findings = pick_findings(table, include=columns, exclude=exclude, reserved=[label, group])
    coded = one_hot(findings.frame)
    if len(coded.names) > MAX_FEATURES:
        raise InputError(
            f"{table.path} gives {len(coded.names):,} features; the limit is {MAX_FEATURES}. "
            "Choose some with --columns."
        )
    if (too_large := (np.abs(coded.values) > _LARGEST_VALUE).any(axis=0)).any():
        name = coded.sources[too_large.argmax()]
        raise InputError(f"{table.path}, column {name!r} holds a number too large to work with.")
    notes += [f"Column {name!r} {why}, and is not used." for name, why in findings.left_out.items()]
    notes += [
        f"Likely leak: {name!r} alone has a ROC area of {area:.2f}. If it was not known before "
        "the label, --exclude it."
        for name, area in likely_leaks(findings.frame, labels).items()
    ]
    if gaps := int(findings.frame.isna().sum().sum()):
        notes.append(f"Empty cells ({gaps:,}) take the mean of each fold's training rows.")
    # Rows of a few coarse findings are often alike by chance; rows of measurements are not.
    copies = int(findings.frame.duplicated().sum())
    if copies and not group and len(coded.names) > 2 and findings.frame.nunique().max() >= 20:
        notes.append(
            f"Rows that repeat another ({copies:,}) flatter every method. Remove them, or name "
            "the patient with --group."
        )
    groups = table.categories(group).cat.codes.to_numpy() if group else None
    value = listed(positive or values_in(table, label, labels) or ["yes"], " or ")
    return Cases(
        coded.values,
        labels,
        group_numbers(groups, len(table)),
        coded.names,
        table.path.name,
        Wording("rows", "groups" if group else "rows", value, f"not {value}"),
        {reason: int(count) for reason, count in left_out.items() if count},
        tuple(notes),
    )


def _patient_column(table: Table, label: str) -> str | None:
    for name in table.columns:
        if name != label and _PATIENT.fullmatch(column_key(name)):
            values = table.categories(name).dropna()
            if 2 < values.nunique() < len(values):
                return name
    return None
