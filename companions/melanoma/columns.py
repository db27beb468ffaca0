"""From a table's columns to findings with types."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from rascan.companions.melanoma.layout import Layout
from rascan.companions.melanoma.readings import MAX_GRADES, Finding, Findings, Kind
from rascan.companions.melanoma.vocabulary import name_key, term_for
from rascan.companions.melanoma.words import BENIGN, MELANOMA, names_any, undetermined
from rascan.core.errors import InputError
from rascan.core.findings import named_columns, pick_findings
from rascan.core.frame import Floats
from rascan.core.tables import Table
from rascan.core.tables.cells import YES_NO, folded
from rascan.core.tables.choosing import matching, values_in
from rascan.core.tables.table import listed

MAX_FINDINGS = 500
SYNTHETIC_COLUMN = "synthetic"

_PRESENT = {"present": "yes", "x": "yes", "✓": "yes", "✔": "yes"}
_ROMAN = {numeral: str(i) for i, numeral in enumerate(("i", "ii", "iii", "iv", "v", "vi"), 1)}
_HISTOLOGY = re.compile(r"\bhisto(\b|l|p)|patholog|biops|truth|gold standard|breslow")
_BY_NAME = {
    re.compile(
        r"diagnos[ie]s|\bdx\b"
    ): "is named like a diagnosis (pick it with --columns if it is none)",
    re.compile(r"^(notes?|comments?|remarks?)$"): "holds remarks",
    re.compile(r"^(reading|session|round|repeat|replicate)( n[or]| number)?$"): "numbers readings",
}


def read_findings(
    table: Table, layout: Layout, in_guidelines: Collection[str], notes: list[str]
) -> tuple[Findings, Floats]:
    """The findings in order of name, and their (rows, findings) values.

    `in_guidelines` holds name keys. A criterion that no lesion shows is still an input to a score.
    """
    included, excluded = named_columns(table, layout.columns), named_columns(table, layout.exclude)
    reserved = [*layout.parts().values(), *filter(table.has, [SYNTHETIC_COLUMN])]
    candidates = [c for c in included or table.columns if c not in (*reserved, *excluded)]
    barred = {c: reason for c in candidates if (reason := _barred(table, c, bool(included)))}
    candidates = [column for column in candidates if column not in barred]
    if len(candidates) > MAX_FINDINGS:
        raise InputError(
            f"{table.path} has {len(candidates)} findings, and the limit is {MAX_FINDINGS}. "
            "Pick some with --columns."
        )
    orders = dict(_order(table, text) for text in layout.ordinal)
    table = _in_plain_words(table, [c for c in candidates if c not in orders], notes)
    for column, order in orders.items():
        table = table.reworded(undetermined(unless=order), [column])
    codes = [c for c in candidates if (term := term_for(c)) and term.nominal]
    picked = pick_findings(
        table,
        include=included,
        exclude=[*excluded, *barred],
        reserved=reserved,
        categorical=[*layout.categorical, *codes, *orders],
    )
    typed, left_out = {str(c): v for c, v in picked.frame.items()}, {**barred, **picked.left_out}
    for column in picked.left_out:
        wanted = column in candidates and name_key(column) in in_guidelines
        if wanted and table.categories(column).nunique() == 1:
            typed[column] = table.typed(column)
            del left_out[column]
    notes += [f"Not a finding: {column!r} {reason}." for column, reason in left_out.items()]
    objective = named_columns(table, layout.objective)
    read = [
        _finding(name, typed[name], orders.get(name), name in objective)
        for name in sorted(typed, key=lambda name: (name_key(name), name))
    ]
    return tuple(finding for finding, _ in read), np.column_stack([values for _, values in read])


def _barred(table: Table, column: str, picked: bool) -> str | None:
    words = folded(column.replace("_", " "))
    if _HISTOLOGY.search(words):
        return "is named like histology, which is never a finding"
    if picked or term_for(column):
        return None
    if reason := next((r for pattern, r in _BY_NAME.items() if pattern.search(words)), None):
        return reason
    if any(names_any(value, MELANOMA + BENIGN) for value in values_in(table, column)[:3]):
        return "holds diagnoses (name it with --truth if they are the histology)"
    return None


def _in_plain_words(table: Table, columns: list[str], notes: list[str]) -> Table:
    """Present, absent and ticks become yes and no, and Roman grades numbers."""
    answers, ticks, grades = [], [], []
    for column in columns:
        cells = table.categories(column)
        words = {_PRESENT.get(key, key) for key in map(folded, cells.cat.categories)}
        known = words - undetermined().keys()
        if words and all(YES_NO.get(word) == 1 for word in words) and cells.hasnans:
            ticks.append(column)
        elif not (strays := known - {*YES_NO, "absent"}):
            answers.append(column)
        elif {"yes", "no"} <= known and _rare(table, column, strays):
            notes.append(
                f"{column!r} has {listed(strays)} among its yes and no, so each of its spellings "
                "is a category of its own. If that is a slip, correct it."
            )
        elif known <= {*_ROMAN, *_ROMAN.values()}:
            grades.append(column)
    if ticks:
        notes.append(f"Only ticks and empty cells in {listed(ticks)}: empty is read as no.")
    return (
        table.reworded({**_PRESENT, "": "no", "-": "no"}, ticks)
        .reworded({**_PRESENT, "absent": "no"}, answers)
        .reworded(_ROMAN, grades)
        .reworded(undetermined(), columns)
    )


def _rare(table: Table, column: str, values: Collection[str]) -> bool:
    return bool(matching(table, column, values).sum() <= max(1, len(table) // 100))


def _order(table: Table, text: str) -> tuple[str, tuple[str, ...]]:
    name, _, grades = text.partition("=")
    levels = tuple(filter(None, map(str.strip, grades.split(","))))
    if len(set(map(folded, levels))) < max(len(levels), 2):
        raise InputError(f"{text!r} gives no order. Write it like elevation=flat,palpable,nodular.")
    return table.column(name), levels


def _finding(
    name: str, column: "pd.Series[Any]", order: tuple[str, ...] | None, objective: bool
) -> tuple[Finding, Floats]:
    term = term_for(name)
    objective = objective or bool(term and term.objective)
    if column.dtype == "category":
        levels = order or tuple(column.cat.categories)
        place = {folded(level): float(i) for i, level in enumerate(levels)}
        if strays := [level for level in column.cat.categories if folded(level) not in place]:
            raise InputError(f"The order given for {name!r} leaves out {listed(strays)}.")
        places = np.array([*(place[folded(level)] for level in column.cat.categories), np.nan])
        kind = Kind.ORDINAL if order else Kind.NOMINAL
        return Finding(name, kind, levels, objective), places[column.cat.codes]
    values = column.to_numpy(float)
    distinct = set(column.dropna())
    if distinct <= {0, 1}:
        return Finding(name, Kind.BINARY, ("no", "yes"), objective), values
    kind = Kind.ORDINAL if len(distinct) <= MAX_GRADES else Kind.NUMERIC
    return Finding(name, kind, (), objective), values
