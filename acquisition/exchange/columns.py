"""The exported columns: rascan's own from `columns.toml`, and the protocol's clinical fields."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from rascan.acquisition.protocol import FieldType, Level, Protocol

Cells = dict[str, Any]
"""One row, by column name. A column that it lacks is missing."""

_HELD: dict[str, set[type]] = {"number": {int, float}, "integer": {int}, "boolean": {bool}}
_WHOLE_NUMBER = re.compile("0|-?[1-9][0-9]{0,8}")


@dataclass(frozen=True)
class Column:
    name: str
    label: str
    type: FieldType = "text"
    unit: str = ""
    range: tuple[float, float] | None = None
    choices: Mapping[str, str] = field(default_factory=dict)
    """By code, each value that it allows."""
    meaning: str = ""
    level: Level | None = None
    """Set for what belongs to the subject, and for all clinical fields."""
    is_box: bool = False
    """Whether it is one box of the column of checkboxes before it."""

    @property
    def caption(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label

    @property
    def numbered(self) -> dict[int, str]:
        """The choices as statistics programs store them: by their codes, or else from 1."""
        if all(map(_WHOLE_NUMBER.fullmatch, self.choices)):
            return {int(code): value for code, value in self.choices.items()}
        return dict(enumerate(self.choices.values(), 1))

    @property
    def allowed(self) -> str:
        if self.range:
            return "{:g} to {:g}".format(*self.range)
        return "; ".join(("True", "False") if self.type == "boolean" else self.choices.values())

    def box(self, code: str) -> str:
        """The name of one checkbox's column, as REDCap has it."""
        return f"{self.name}___{code.replace('-', '_')}"

    def fitted(self, values: Iterable[object]) -> "Column":
        """The same, widened to hold values that were stored under an earlier protocol."""
        given = [value for value in values if value is not None]
        kinds = set(map(type, given))
        if self.type == "choice" and kinds <= {str}:
            choices = dict(self.choices)
            for extra in sorted(set(map(str, given)) - set(choices.values())):
                choices[next(str(n) for n in count(1) if str(n) not in choices)] = extra
            return replace(self, choices=choices)
        if self.type == "integer" and float in kinds:
            return replace(self, type="number").fitted(given)
        if kinds <= _HELD.get(self.type, {str}) and (
            self.type != "date" or all(map(is_date, set(given)))
        ):
            return self
        return replace(self, type="text", choices={}, range=None)


@dataclass(frozen=True)
class Sheet:
    """A table on its way out. Its rows can be read once."""

    name: str
    columns: Sequence[Column]
    rows: Iterable[Sequence[object]]

    @property
    def header(self) -> list[str]:
        return [column.name for column in self.columns]


def is_date(value: object) -> bool:
    """Whether it is a day in the form 2024-03-18."""
    try:
        return date.fromisoformat(str(value)).isoformat() == value
    except ValueError:
        return False


def slug(text: str) -> str:
    """Small ASCII letters and digits, with _ between words. It may be empty."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return "_".join(re.findall("[a-z0-9]+", "".join(letters).casefold()))


def distinct(names: Iterable[str], most_letters: int = 1000) -> list[str]:
    """The same names, with a number on each that an earlier one has, in any letter case."""
    found, taken = [], set()
    for wanted in names:
        numbered = (f"{wanted[: most_letters - len(f'_{n}')].rstrip('_')}_{n}" for n in count(2))
        name = wanted
        while name.lower() in taken:
            name = next(numbered)
        taken.add(name.lower())
        found.append(name)
    return found


@cache
def declared() -> dict[str, dict[str, Column]]:
    """The columns that rascan declares itself, by table and name."""
    tables: dict[str, dict[str, Column]] = {}
    text = Path(__file__).with_suffix(".toml").read_text("utf-8")
    for table, columns in tomllib.loads(text).items():
        tables[table] = {
            name: tables[given][name] if isinstance(given, str) else _column(table, name, given)
            for name, given in columns.items()
        }
    return tables


def _column(table: str, name: str, given: dict[str, Any]) -> Column:
    if values := given.pop("values", None):
        given |= {"type": "choice", "choices": {slug(value): value for value in values}}
    is_subjects = table == "source" or name in ("subject", "withdrawn")
    return Column(name, **given, level="subject" if is_subjects else None)


class Clinical:
    """The columns of the protocol's fields of one level, perhaps for one side of a change."""

    def __init__(self, protocol: Protocol, level: Level, side: str = "") -> None:
        own = {name for columns in declared().values() for name in columns}
        self._fields: dict[str, Column] = {}
        for name, given in protocol.fields_of(level).items():
            column = f"{side}_{name}" if side else name
            taken = own | {other.lower() for other in protocol.fields if other != name}
            while column.lower() in taken:
                column = f"clinical_{column}"
            codes = distinct(
                code if _WHOLE_NUMBER.fullmatch(code) else slug(code) or "other"
                for code in given.choices
            )
            when = {"": "", "baseline": " at baseline", "followup": " at follow-up"}[side]
            self._fields[name] = Column(
                column,
                (given.label or name) + when,
                given.type,
                given.unit or "",
                given.range,
                dict(zip(codes, given.choices.values(), strict=True)),
                f"The clinical field {name}, of the {level}.",
                level,
            )

    def __bool__(self) -> bool:
        return bool(self._fields)

    @property
    def columns(self) -> Iterator[Column]:
        for column in self._fields.values():
            yield column
            for code, choice in column.choices.items() if column.type == "checkboxes" else ():
                label = f"{column.label}: {choice}"
                yield Column(column.box(code), label, "boolean", level=column.level, is_box=True)

    def cells(self, values: Mapping[str, Any], joint: str | None = None) -> Cells:
        cells = {}
        for name, column in self._fields.items():
            value = values.get(f"{name}@{joint}" if joint else name)
            cells[column.name] = "; ".join(value) if isinstance(value, list) else value
            if column.type == "checkboxes" and value is not None:
                ticked = value if isinstance(value, list) else [value]
                cells |= {column.box(code): each in ticked for code, each in column.choices.items()}
        return cells
