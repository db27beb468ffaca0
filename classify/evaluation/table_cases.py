"""Any table as cases to evaluate."""

from collections.abc import Sequence

import numpy as np

from rascan.classify.change import INPUT_NAMES
from rascan.classify.evaluation.cases import Cases, Wording
from rascan.core.coding import one_hot
from rascan.core.errors import InputError
from rascan.core.tables import Table
from rascan.core.tables.choosing import values_in
from rascan.core.tables.dataset import Choices, Needs, negatives_note, read_dataset
from rascan.core.tables.findings import likely_leaks
from rascan.core.tables.table import listed

MAX_ROWS = 20_000
MAX_FEATURES = 300
_LARGEST_VALUE = 1e100
_EXPORTED_CHANGES = tuple(f"{name}_change" for name in INPUT_NAMES)


def table_cases(
    table: Table,
    label: str,
    positive: Sequence[str] = (),
    group: str | None = None,
    columns: Sequence[str] = (),
    exclude: Sequence[str] = (),
    categorical: Sequence[str] = (),
) -> Cases:
    """The rows that have a label, with their findings coded as numbers."""
    label, notes = table.column(label), list(table.notes)
    if len(table) > MAX_ROWS:
        raise InputError(f"{table.path} has {len(table):,} rows; the limit is {MAX_ROWS:,}.")
    if group and table.has(group) and table.column(group) == label:
        raise InputError(f"Column {label!r} cannot be both the label and the group.")
    is_export = not columns and all(map(table.has, _EXPORTED_CHANGES))
    if is_export:
        columns = [name for name in _EXPORTED_CHANGES if table.column(name) != label]
        notes.append(
            "Only the ten changes are used, as an export's grades and verdicts give the label "
            "away. --columns names others."
        )
    choices = Choices(label, positive, group, columns, exclude, categorical)
    data = read_dataset(table, choices, Needs(MAX_FEATURES, filled=[label]))
    notes += [*data.notes, *negatives_note(data, choices)]
    labels, coded = data.outcome == 1, one_hot(data.findings)
    if len(coded.names) > MAX_FEATURES:
        raise InputError(
            f"{table.path} gives {len(coded.names):,} features; the limit is {MAX_FEATURES}. "
            "Choose some with --columns."
        )
    if (too_large := (np.abs(coded.values) > _LARGEST_VALUE).any(axis=0)).any():
        name = coded.sources[too_large.argmax()]
        raise InputError(f"{table.path}, column {name!r} holds a number too large to work with.")
    notes += [f"Column {name!r} {why}, and is not used." for name, why in data.left_out.items()]
    notes += [
        f"Likely leak: {name!r} alone has a ROC area of {area:.2f}. If it was not known before "
        "the label, --exclude it."
        for name, area in likely_leaks(data.findings, labels).items()
        if not is_export  # its changes are measured, however well they predict
    ]
    if gaps := int(data.findings.isna().sum().sum()):
        notes.append(f"Empty cells ({gaps:,}) take the mean of each fold's training rows.")
    # Rows of a few coarse findings are often alike by chance; rows of measurements are not.
    copies = int(data.findings.duplicated().sum())
    if copies and not data.group and len(coded.names) > 2 and data.findings.nunique().max() >= 20:
        notes.append(
            f"Rows that repeat another ({copies:,}) flatter every method. Remove them, or name "
            "the patient with --group."
        )
    value = listed(positive or values_in(data.table, label, labels) or ["yes"], " or ")
    return Cases(
        coded.values,
        labels,
        data.patients,
        coded.names,
        table.path.name,
        Wording("rows", "groups" if data.group else "rows", value, f"not {value}"),
        {f"no {column}": len(lines) for column, lines in data.without.items()},
        tuple(notes),
    )
