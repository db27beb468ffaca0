"""Which rows are visits of one patient, and so must stay on one side of every split."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rascan.core.errors import InputError
from rascan.core.folds import Rows
from rascan.core.frame import Floats
from rascan.core.tables.dates import is_date
from rascan.core.tables.findings import is_named_like_an_identifier, name_words
from rascan.core.tables.table import Table, column_key

_NUMBER = "(id|no|nr|num|number|nummer|code|key|#)"
_PATIENT = re.compile(
    f"(id)?(patient(en|in)?|pat|pt|u?subj(ect)?|participant|person|proband|pa[cz]iente){_NUMBER}?"
    "|pid|mrn|pseudonym"
)
_PATIENT_OR_ROW = re.compile(
    f"id|record|(patient|full)?name|(record|study|case|chart|hospital|screening){_NUMBER}"
)
_SOMETHING_ELSE = re.compile(
    r"\b(site|cent(er|re)|clinic|ward|country|visit|week|day|month|year|time|date|age|dose|count"
    r"|score|grade|stage|diagnos[ie]s|icd|joint|reader|rater|trial)s?\b"
)
_QUANTITY = re.compile(r"[<>]?[\d.,:/ -]+[^\W\d]{0,6}%?")

_OCCASION = (
    r"left|right|links|rechts|[lr]|o[ds]|hand|(mcp|pip|dip)\d?|baseline|bl|follow-?up|pre|post"
    r"|fu\d*|(v|visit|w|wk|week|month|day)[ _-]?\d+"
)
_WITH_OCCASION = re.compile(rf"(.*?\d)((?:[ _./-]{{0,3}}(?:{_OCCASION})){{1,4}})", re.IGNORECASE)

_FEWEST_PATIENTS = 10
_MOST_ROWS_EACH = 30
_MOST_WITNESSES = 60
_MOST_PAIRS = 2000
_MOST_COLUMNS = 400


def patient_codes(table: Table, column: str) -> tuple[Rows, bool]:
    """A number for each row's patient (-1 for none), and whether empty cells were filled.

    Where no patient is written twice, an empty cell is the one above: so merged cells are saved.
    """
    whole = table.all_rows()
    codes = _levels(whole, column)[0]
    rows = np.searchsorted(whole.lines, table.lines)
    if (codes >= 0).sum() > codes.max(initial=-1) + 1:
        return codes[rows], False
    filled = codes[np.maximum.accumulate(np.where(codes < 0, 0, np.arange(len(codes))))]
    return filled[rows], bool((filled != codes)[rows].any())


def occasion_note(table: Table, column: str) -> list[str]:
    """A note that the column's labels are read without their side or visit, if they are."""
    if table.plain_numbers(column) is not None:
        return []
    labels = list(table.all_rows().categories(column).cat.categories)
    pairs = zip(labels, _stems(labels), strict=True)
    label, stem = next((pair for pair in pairs if pair[0] != pair[1]), (None, None))
    return [f"In {column!r}, a label such as {label!r} counts as patient {stem!r}."] if stem else []


def find_patient_column(table: Table, barred: Collection[str]) -> str | None:
    """The column that groups the rows, by its name or by what it holds. A doubt is refused.

    `barred` columns have another part, but still show whether rows are alike.
    """
    names = [name for name in table.columns if name not in barred]
    is_settled = False
    for name in names:
        if _PATIENT.fullmatch(column_key(name)):
            sizes = _sizes(patient_codes(table, name)[0])
            if len(sizes) > 2 and sizes.max() > 1:
                return name
            is_settled |= len(sizes) == len(table)
    ends = {*table.columns[: _MOST_COLUMNS // 2], *table.columns[-_MOST_COLUMNS // 2 :]}
    seen = [name for name in table.columns if name in ends or is_named_like_an_identifier(name)]
    levels = {name: _levels(table, name) for name in seen}
    varied = sorted(name for name in seen if np.ptp(levels[name][0]))
    witnesses = {
        name: _witness(*levels[name]) for name in varied[:: 1 + len(varied) // _MOST_WITNESSES]
    }
    candidates = [
        _Candidate(table, name, *levels[name], witnesses) for name in varied if name not in barred
    ]
    candidates = [each for each in candidates if each.has_repeats]
    certain = sorted((each for each in candidates if each.is_certain), key=lambda e: len(e.sizes))
    certain = [each for each in certain if not any(map(each.is_finding_of, candidates))]
    # Visits within patients: the wider group keeps the narrower ones whole too.
    if certain and all(certain[0].contains(other) for other in certain):
        return certain[0].name
    doubtful = certain or [each for each in candidates if not is_settled and each.is_possible]
    if not doubtful:
        return None
    best = max(doubtful, key=lambda each: each.likeness.share + 0.1 * each.is_label)
    alike = ", and rows that share one are alike" * best.likeness.is_clear
    raise InputError(
        f"{table.path}: column {best.name!r} may name patients: its {len(best.sizes):,} values "
        f"each have up to {best.sizes.max():,} rows{alike}. A patient's rows must not test each "
        f"other. Name the patients' column with --group, as in --group {best.name!r}, or give "
        "--group none if every row is another patient."
    )


@dataclass(frozen=True)
class _Likeness:
    """How much more alike rows are that share a value, than rows with neighbouring values."""

    share: float = 0.0
    """Of the difference between any two rows, averaged over the other columns."""
    is_clear: bool = False
    columns: int = 0
    """How many of the other columns show it on their own."""
    is_gradual: bool = False
    """Neighbouring values have like rows too, as with a measurement and not with a label."""


@dataclass(eq=False)
class _Candidate:
    table: Table
    name: str
    written: Rows
    values: Floats | list[str]
    witnesses: dict[str, tuple[Floats, bool]]

    @cached_property
    def is_sparse(self) -> bool:
        return bool((self.written < 0).mean() > 0.2)

    @cached_property
    def codes(self) -> Rows:
        return patient_codes(self.table, self.name)[0] if self.is_sparse else self.written

    @cached_property
    def sizes(self) -> Rows:
        return _sizes(self.codes)

    @property
    def has_repeats(self) -> bool:
        return len(self.sizes) >= 5 and self.sizes.max() > 1 and (self.codes < 0).mean() <= 0.2

    @property
    def is_even(self) -> bool:
        """Whether no value is far commoner than the rest, as some category or count always is."""
        return bool(self.sizes.max() <= max(12, 4 * self.sizes.mean()))

    @property
    def is_something_else(self) -> bool:
        is_dated = isinstance(self.values, list) and is_date(self.values[0])
        return is_dated or bool(_SOMETHING_ELSE.search(" ".join(name_words(self.name))))

    @property
    def is_coded(self) -> bool:
        """Like P007, or a hash."""
        if not isinstance(self.values, list):
            return False
        texts = self.values[:: 1 + len(self.values) // 50]
        codes = [t for t in texts if re.search(r"\d", t) and not _QUANTITY.fullmatch(t)]
        codes += [t for t in texts if re.fullmatch(r"\d+-\d{3,}|0\d+-\d+", t)]
        return len(codes) >= 0.9 * len(texts) and max(len(text.split()) for text in texts) < 3

    @property
    def is_numbered(self) -> bool:
        """Like 1, 2, 3 and so on, or numbers of four digits and more that are equally long."""
        if isinstance(self.values, list) or (self.values % 1).any() or self.values[0] < 0:
            return False
        low, high = self.values[[0, -1]]
        if low > 1900 and high < 2100:  # years
            return False
        is_dense = len(self.values) >= 0.9 * (high - low + 1) and (low < 2 or low > 99)
        return bool(is_dense or (low >= 1000 and high < 10 * low))

    @property
    def is_arranged(self) -> bool:
        """Whether the groups are of one size, or each stands in one piece though not sorted."""
        if self.is_sparse or self.sizes.mean() < 1.5:
            return False
        steps = np.diff(self.codes[self.codes >= 0])
        is_sorted = (steps >= 0).all() or (steps <= 0).all()
        is_in_pieces = np.count_nonzero(steps) < len(self.sizes)
        is_regular = np.bincount(self.sizes)[2:].max() >= 0.8 * len(self.sizes)
        return bool(is_regular or (is_in_pieces and (self.is_numbered or not is_sorted)))

    @property
    def is_label(self) -> bool:
        is_fraction = not isinstance(self.values, list) and (self.values % 1).any()
        is_named = is_named_like_an_identifier(self.name, numbering=True)
        return is_named or self.is_coded or (self.is_arranged and not is_fraction)

    @property
    def is_certain(self) -> bool:
        if len(self.sizes) < _FEWEST_PATIENTS or self.is_something_else:
            return False
        is_usual = bool(_PATIENT_OR_ROW.fullmatch(column_key(self.name)))
        if self.is_sparse:
            return (is_usual or self.is_coded) and self.written[0] >= 0 and self.likeness.is_clear
        if is_usual:
            return True
        # Such a column is no finding anyway, so nothing is lost if it is not the patient.
        if self.is_coded and self.is_even and len(self.sizes) >= max(20, len(self.codes) / 4):
            return True
        # An age or a weight that each of a patient's rows repeats is arranged as well.
        is_named = is_named_like_an_identifier(self.name, numbering=True)
        is_numbered = self.is_numbered and self.is_even and self.sizes.mean() >= 1.5
        is_text = isinstance(self.values, list) and self.is_arranged and self.is_even
        if not (is_named or self.is_coded or is_numbered or is_text):
            return False
        return self.likeness.is_clear and self.likeness.share > 0.3 * (not self.is_label)

    @property
    def is_possible(self) -> bool:
        likeness = self.likeness
        if len(self.sizes) < _FEWEST_PATIENTS:
            is_words = isinstance(self.values, list) and not self.is_coded
            return likeness.is_clear and likeness.share > 0.6 and (self.is_arranged or not is_words)
        is_small = self.is_even and self.sizes.mean() <= _MOST_ROWS_EACH
        if self.is_label and is_small and not self.is_something_else and not self.is_sparse:
            return likeness.is_clear or not likeness.is_gradual
        is_fraction = not isinstance(self.values, list) and (self.values % 1).any()
        if not likeness.is_clear or (
            (is_fraction or self.is_something_else) and self.sizes.mean() < 1.5
        ):
            return False
        if is_small and not self.is_something_else:
            return likeness.share > 0.15 or likeness.columns > 1
        return likeness.share > (0.3 if self.is_even else 0.5)

    def contains(self, other: "_Candidate") -> bool:
        pairs = pd.DataFrame({"own": self.codes, "other": other.codes})
        return not pairs[(pairs >= 0).all(axis=1)].drop_duplicates()["other"].duplicated().any()

    def is_finding_of(self, other: "_Candidate") -> bool:
        """Like a count that a patient's rows repeat: those who share it are otherwise unlike."""
        if self.is_coded or is_named_like_an_identifier(self.name, numbering=True):
            return False
        if len(self.sizes) >= len(other.sizes) or not self.contains(other):
            return False
        if not (other.is_certain or other.is_possible):
            return False
        is_first = ~pd.Series(other.codes).duplicated().to_numpy() & (other.codes >= 0)
        return not self._likeness(np.where(is_first, self.codes, -1)).is_clear

    @cached_property
    def likeness(self) -> _Likeness:
        return self._likeness(self.codes)

    def _likeness(self, codes: Rows) -> _Likeness:
        others = [witness for name, witness in self.witnesses.items() if name != self.name]
        sizes = _sizes(codes)
        rng = np.random.default_rng(0)
        rows = rng.permutation(np.flatnonzero(codes >= 0))
        rows = rows[np.argsort(codes[rows], kind="stable")]
        group = np.repeat(np.arange(len(sizes)), sizes)
        same = rng.permutation(np.flatnonzero(group[1:] == group[:-1]))[:_MOST_PAIRS]
        if not others or len(same) < 5:
            return _Likeness()
        some = rng.permutation(len(rows))[:_MOST_PAIRS]
        beside = np.where(group[some] + 1 < len(sizes), group[some] + 1, group[some] - 1)
        near = (sizes.cumsum() - sizes)[beside] + rng.integers(sizes[beside])
        pairs = (same, same + 1), (some, near), (some, np.roll(some, 1))
        within, between, anyhow = (_differences(others, rows[a], rows[b]) for a, b in pairs)
        usual = np.maximum(anyhow.mean(axis=1), 1e-9)
        gain = (between.mean(axis=1) - within.mean(axis=1)) / usual
        error = np.maximum(anyhow.std(axis=1) / usual, 0.3) * np.hypot(
            len(same) ** -0.5, len(some) ** -0.5
        )
        is_own = between.mean(axis=1) > 0.7 * usual
        columns = int((is_own & (gain > 0.4) & (gain > 4 * error)).sum())
        is_overall = gain.mean() > 0.1 and (gain / error).sum() > 4.5 * np.sqrt(len(gain))
        is_gradual = (between.mean(axis=1) / usual).mean() < 0.7
        return _Likeness(float(gain.mean()), bool(columns or is_overall), columns, bool(is_gradual))


def _levels(table: Table, column: str) -> tuple[Rows, Floats | list[str]]:
    """Each row's place among the column's sorted values (-1 for a gap), and those values."""
    numbers = table.plain_numbers(column)
    if numbers is None:
        try:
            numbers = np.asarray(table.numbers(column), float)
        except InputError:
            numbers = None
    if numbers is None or (np.abs(numbers) > 1e15).any():
        cells = table.categories(column).cat
        labels = list(cells.categories)
        if (stems := _stems(labels)) is labels:
            return np.asarray(cells.codes, np.intp), labels
        places, patients = pd.factorize(np.array(stems, object), sort=True)
        return np.append(places, -1)[cells.codes], list(patients)
    codes, values = pd.factorize(numbers, sort=True)
    return codes, np.asarray(values, float)


def _stems(labels: list[str]) -> list[str]:
    """`P07` for `P07_left` or `P07-V2`, where many labels are so made; else the same list."""
    sample = [label[:80] for label in labels[:30] + labels[-30:]]
    if 4 * sum(bool(_WITH_OCCASION.fullmatch(label)) for label in sample) < len(sample):
        return labels
    parts = [_WITH_OCCASION.fullmatch(label) if len(label) < 80 else None for label in labels]
    stems = [part[1] if part else label for part, label in zip(parts, labels, strict=True)]
    # With more endings than stems, as in S1-V001, the stem is a site and the ending the patient.
    endings = {part[2] for part in parts if part}
    return stems if len(endings) < len(set(stems)) < len(labels) else labels


def _sizes(codes: Rows) -> Rows:
    counts = np.bincount(codes[codes >= 0])
    return counts[counts > 0]


def _witness(codes: Rows, values: Floats | list[str]) -> tuple[Floats, bool]:
    """Ranks, so that no outlier counts for much, and whether they are only categories."""
    return np.asarray(pd.Series(codes).rank(pct=True), float), isinstance(values, list)


def _differences(witnesses: list[tuple[Floats, bool]], first: Rows, second: Rows) -> Floats:
    """(witnesses, pairs)"""
    gaps = [(np.abs(ranks[first] - ranks[second]), is_text) for ranks, is_text in witnesses]
    return np.array([gap > 0 if is_text else gap for gap, is_text in gaps], float)
