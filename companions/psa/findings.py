"""Which columns may serve as objective findings, and which deserve a second look."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from rascan.companions.psa.rare import rare_categories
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
    """As `pick_findings`, less a diagnosis that was not named as one, sparse text and copies."""
    picked = pick_findings(
        table, include=include, exclude=exclude, reserved=reserved, categorical=categorical
    )
    frame = picked.frame
    width = sum(len(v.cat.categories) if v.dtype == "category" else 1 for _, v in frame.items())
    if width > MAX_COLUMNS or width * len(frame) > MAX_VALUES:
        raise InputError(
            f"{table.path} has {len(frame):,} rows of {width:,} numbers and categories; the limits "
            f"are {MAX_COLUMNS:,} a row and {MAX_VALUES:,} in all. Pick some with --columns."
        )
    diagnoses = [] if include else [name for name in frame.columns if _is_diagnosis(frame, name)]
    unfit = dict.fromkeys(diagnoses, "is named like a diagnosis")
    unfit |= {
        name: "has too few rows in its categories"
        for name, rare in rare_categories(frame).items()
        if frame[name].nunique() - len(rare) < 2
    }
    if len(unfit) == len(frame.columns):
        reasons = "".join(f" {name!r} {reason}." for name, reason in unfit.items())
        raise InputError(f"{table.path} has no column left to predict from.{reasons}")
    copies = dict(_copies(frame.drop(columns=list(unfit))))
    unfit |= {copy: f"says the same as {original!r}" for copy, original in copies.items()}
    return Findings(frame.drop(columns=list(unfit)), {**picked.left_out, **unfit})


def named_like_ratings(findings: Findings) -> Iterator[str]:
    if names := [name for name in findings.frame.columns if _RATING_NAME.search(name)]:
        yield (
            f"Used as objective findings, though named like ratings: {listed(names)}. "
            "If they are opinions, leave them out with --exclude."
        )


def identifiers(findings: Findings) -> list[str]:
    return [name for name, reason in findings.left_out.items() if reason.endswith("identifier")]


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
