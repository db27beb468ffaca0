"""The declarations that would let a sheet's other columns be imported, guessed from their cells."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from rascan.acquisition.exchange.clinical_columns import Heading, yes_or_no
from rascan.acquisition.exchange.clinical_sheet import ClinicalSheet
from rascan.acquisition.protocol import ClinicalField, Level, Protocol, field_toml
from rascan.core.errors import InputError
from rascan.core.tables import Table
from rascan.core.tables.answers import undetermined
from rascan.core.tables.dates import is_date
from rascan.core.tables.numbers import is_number
from rascan.core.tables.table import column_key, listed

_MOST_CHOICES, _MOST_FIELDS = 12, 100
_UNIT_LAST = re.compile(r"(.+?)\s*[(\[]([^()\[\]]{1,20})[)\]]")
_IDENTIFYING = re.compile(
    r"(^|_)((first|last|sur|full|patient)?_?name|initials|dob|birth\w*|address|street|zip|postcode"
    r"|\w*phone|e_?mail|mrn|ssn|nhs|hospital_(no|number))($|_)"
)
_ALLOCATING = re.compile(
    r"((study|treatment|trial)_)?arm|treatment_group|allocation|randomi[sz]ed_to"
)


def declarations(sheet: ClinicalSheet, protocol: Protocol) -> str:
    """Text for `station.toml`, in which what is left out is told in comments."""
    table, by_stem = sheet.table, defaultdict[str, dict[str, Heading]](dict)
    for column in sheet.unused:
        if table.heading(column) and table.text(column).notna().any():
            heading = Heading.parse(table.heading(column))
            by_stem[heading.stem][column] = heading
    taken, parts = {name.lower() for name in protocol.fields}, []
    for stem, columns in list(by_stem.items())[:_MOST_FIELDS]:
        with_unit = _UNIT_LAST.fullmatch(stem)
        called, unit = with_unit.groups() if with_unit else (stem, None)
        name = _plain_name(called)
        if _IDENTIFYING.search(name):
            parts.append(f"# Left out, since it may identify a person: {listed([stem])}")
            continue
        if protocol.blinded and _ALLOCATING.fullmatch(name):
            parts.append(
                f"# Left out, since a blinded home must not hold the arms: {listed([stem])}"
            )
            continue
        if name in taken:
            parts.append(f"# Left out, since there is a field {name} already: {listed([stem])}")
            continue
        kind = _kind(table, columns)
        unit = unit if kind["type"] in ("number", "integer") else None
        is_plain = column_key(f"{name} {unit or ''}") == column_key(stem)
        try:
            field = ClinicalField.of(
                level=_level(sheet, columns),
                unit=unit,
                label=None if is_plain else called if unit else stem,
                **kind,
            )
            Protocol.of(fields={name: field})
        except InputError as error:
            parts.append(f"# Left out: {listed([stem])}. {error}")
        else:
            taken.add(name)
            parts.append("\n".join([field_toml(name, field), *_range_hint(table, columns, field)]))
    return "\n\n".join(parts)


def _plain_name(heading: str) -> str:
    letters = unicodedata.normalize("NFKD", heading).encode("ascii", "ignore").decode().lower()
    name = "_".join(re.findall(r"[a-z0-9]+", letters))[:40].rstrip("_")
    return name if name[:1].isalpha() else f"field_{name or heading.encode().hex()[:8]}"


def _kind(table: Table, columns: dict[str, Heading]) -> dict[str, object]:
    if boxes := [heading.choice for heading in columns.values() if heading.choice]:
        return {"type": "checkboxes", "choices": list(dict.fromkeys(boxes))}
    known = table.reworded(undetermined(), columns)
    cells = list(dict.fromkeys(cell for each in columns for cell in known.text(each).dropna()))
    # A few cells such as <5 do not make a measurement a list of choices.
    if 2 * sum(map(is_number, cells)) > len(cells):
        return {"type": "number"}
    if cells and all(map(is_date, cells)):
        return {"type": "date"}
    if cells and all(yes_or_no(cell) in ("yes", "no") for cell in cells):
        return {"type": "boolean"}
    spellings = {cell.casefold(): cell for cell in reversed(cells)}
    if 0 < len(spellings) <= _MOST_CHOICES and max(map(len, cells)) <= 40:
        return {"type": "choice", "choices": sorted(spellings.values())}
    return {"type": "text"}


def _level(sheet: ClinicalSheet, columns: dict[str, Heading]) -> Level:
    """The widest at which the cells agree. With one row for each subject, nothing shows that."""
    if any(heading.joint for heading in columns.values()):
        return "joint"
    of_visit, of_subject = defaultdict(set), defaultdict(set)
    cells = zip(*(sheet.table.text(column).fillna("").tolist() for column in columns), strict=True)
    has_joint = False
    for row, cell in zip(sheet.rows, cells, strict=True):
        is_unticked = len(columns) > 1 and all(yes_or_no(each) == "no" for each in cell)
        if any(cell) and not is_unticked:
            of_visit[row.subject, row.visit or row.date].add(cell)
            of_subject[row.subject].add(cell)
            has_joint |= row.joint is not None
    if has_joint and any(len(each) > 1 for each in of_visit.values()):
        return "joint"
    visits = {(row.subject, row.visit or row.date) for row in sheet.rows if row.visit or row.date}
    has_followups = len(visits) > len({subject for subject, _ in visits})
    if not visits or (has_followups and all(len(each) == 1 for each in of_subject.values())):
        return "subject"
    joints = {(row.subject, row.visit or row.date, row.joint) for row in sheet.rows if row.joint}
    return "joint" if has_joint and len(joints) == len({each[:2] for each in joints}) else "visit"


def _range_hint(table: Table, columns: dict[str, Heading], field: ClinicalField) -> Iterator[str]:
    """A suggested range. It is only offered, since it might refuse the next sheet's values."""
    if field.is_numeric:
        with suppress(InputError):
            known = table.reworded(undetermined(), columns)
            numbers = [number for each in columns for number in known.numbers(each).dropna()]
            yield f"# range = [{min(numbers):g}, {max(numbers):g}]  # As in the sheet."
