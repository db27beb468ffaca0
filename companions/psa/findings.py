"""Which columns may serve as objective findings, and which deserve a second look."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from rascan.core.coding import Scaling
from rascan.core.errors import InputError
from rascan.core.findings import Findings, pick_findings
from rascan.core.tables import Table
from rascan.core.tables.table import listed

MAX_COLUMNS, MAX_VALUES = 2_000, 25_000_000

_DIAGNOSIS_NAME = re.compile(r"diagnos|^(has.?)?(psa|dx)(.?(status|detected|present))?$", re.I)
_RATING_NAME = re.compile(r"(?<![a-z])(rating|vas|nrs|global|p[ht]?ga)(?![a-z])", re.I)


def usable_findings(
    table: Table,
    include: Sequence[str],
    exclude: Sequence[str],
    categorical: Sequence[str],
    reserved: Sequence[str],
) -> Findings:
    """As `pick_findings`, less a diagnosis that was not named as one, and less copies."""
    picked = pick_findings(
        table, include=include, exclude=exclude, reserved=reserved, categorical=categorical
    )
    frame, left_out = picked.frame, dict(picked.left_out)
    width = sum(len(v.cat.categories) if v.dtype == "category" else 1 for _, v in frame.items())
    if width > MAX_COLUMNS or width * len(frame) > MAX_VALUES:
        raise InputError(
            f"{table.path} has {len(frame):,} rows of {width:,} numbers and categories; the limits "
            f"are {MAX_COLUMNS:,} a row and {MAX_VALUES:,} in all. Pick some with --columns."
        )
    diagnoses = [] if include else [name for name in frame.columns if _is_diagnosis(frame, name)]
    if len(diagnoses) == len(frame.columns):
        raise InputError(f"{table.path} has no findings, only the diagnosis {listed(diagnoses)}.")
    frame = frame.drop(columns=diagnoses)
    copies = dict(_copies(frame))
    left_out |= dict.fromkeys(diagnoses, "is named like a diagnosis")
    left_out |= {copy: f"says the same as {original!r}" for copy, original in copies.items()}
    return Findings(frame.drop(columns=list(copies)), left_out)


def named_like_ratings(findings: Findings) -> Iterator[str]:
    if names := [name for name in findings.frame.columns if _RATING_NAME.search(name)]:
        yield (
            f"Used as objective findings, though named like ratings: {listed(names)}. "
            "If they are opinions, leave them out with --exclude."
        )


def identifiers(findings: Findings) -> list[str]:
    return [name for name, reason in findings.left_out.items() if reason.endswith("identifier")]


def repeated_identifiers(table: Table, findings: Findings) -> Iterator[str]:
    for name in identifiers(findings):
        values = table.categories(name).dropna()
        # A handful of values names sites or studies, not patients.
        if max(10, len(values) / 50) <= values.nunique() < len(values):
            yield (
                f"Values of {name!r} repeat. If it names patients, give it as --patient: "
                "otherwise a patient's visits test each other, and the figures look too good."
            )


def _is_diagnosis(frame: pd.DataFrame, name: str) -> bool:
    """Years since diagnosis, or a PSA level, is a finding like any other."""
    return bool(_DIAGNOSIS_NAME.search(name)) and (
        frame[name].dtype == "category" or frame[name].nunique() == 2
    )


def _copies(frame: pd.DataFrame) -> Iterator[tuple[str, str]]:
    """Numbers that repeat an earlier column in another unit. A fit would ask for both."""
    probe = np.random.default_rng(0).normal(size=len(frame))
    first: dict[tuple[str, bytes], str] = {}
    for name in frame.select_dtypes("number").columns:
        values = frame[name].to_numpy(float)
        fingerprint = abs(probe @ Scaling.fit(values).apply(values))
        key = (f"{fingerprint:.10e}", np.packbits(np.isnan(values)).tobytes())
        if first.setdefault(key, name) != name:
            yield name, first[key]
