"""Which rows are visits of one patient, and so must stay on one side of every split."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from rascan.companions.psa.sample import FEWEST_PATIENTS
from rascan.core.errors import InputError
from rascan.core.folds import Rows, group_numbers
from rascan.core.tables import Table

_NUMBER = "(id|no|nr|number)"
_PATIENT_NAME = re.compile(f"(patient|pat|subject|participant){_NUMBER}?|pid|mrn|pseudonym")
_PATIENT_OR_ROW_NAME = re.compile(
    f"id|record|(patient|full)?name|(record|study|case|chart|hospital|screening){_NUMBER}"
)


def evident_patient_column(table: Table) -> str | None:
    """A column that is named like the patients' identifier, if its values repeat.

    One that says "patient" settles it. A mere `id` may number the rows, so the search goes on.
    """
    for pattern in _PATIENT_NAME, _PATIENT_OR_ROW_NAME:
        for name in table.columns:
            if pattern.fullmatch("".join(filter(str.isalnum, name.lower()))):
                values, settles = table.categories(name), pattern is _PATIENT_NAME
                if values.nunique() < FEWEST_PATIENTS or (values.hasnans and not settles):
                    continue
                if values.dropna().duplicated().any():
                    return name
                if settles:
                    return None
    return None


def patient_numbers(table: Table, column: str | None) -> Rows:
    if column is None:
        return np.arange(len(table))
    codes = table.categories(column).cat.codes.to_numpy()
    if (codes < 0).any():
        raise InputError(
            f"{table.path}, line {table.lines[codes < 0][0]}: the patient column {column!r} is "
            "empty, so this visit cannot be kept with the patient's others."
        )
    return group_numbers(codes, len(codes))


def repeated_identifiers(table: Table, identifiers: Iterable[str]) -> Iterator[str]:
    for name in identifiers:
        values = table.categories(name).dropna()
        # A handful of values names sites or studies, not patients.
        if max(10, len(values) / 50) <= values.nunique() < len(values):
            yield (
                f"Values of {name!r} repeat. If it names patients, give it as --patient: "
                "otherwise a patient's visits test each other, and the figures look too good."
            )
