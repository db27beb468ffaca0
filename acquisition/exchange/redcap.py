"""The files that set up a longitudinal REDCap project, and fill it."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from blake3 import blake3

from rascan.acquisition.exchange.columns import Cells, Column, distinct, slug
from rascan.acquisition.exchange.tables import Tables
from rascan.acquisition.exchange.wide import Occasions
from rascan.core.errors import InputError
from rascan.core.files import make_folder, write_atomically
from rascan.core.tables.writing import write_csv

FILES = ("dictionary.csv", "events.csv", "designations.csv", "records.csv", "about-redcap.txt")
MAX_EVENTS = 200

_DICTIONARY = (
    *("Variable / Field Name", "Form Name", "Section Header", "Field Type", "Field Label"),
    *("Choices, Calculations, OR Slider Labels", "Field Note"),
    *("Text Validation Type OR Show Slider Number", "Text Validation Min", "Text Validation Max"),
    *("Identifier?", "Branching Logic (Show field only if...)", "Required Field?"),
    *("Custom Alignment", "Question Number (surveys only)", "Matrix Group Name"),
    *("Matrix Ranking?", "Field Annotation"),
)
_FIELD_TYPES = {"boolean": "yesno", "choice": "dropdown", "checkboxes": "checkbox"}
_VALIDATIONS = {"number": "number", "integer": "integer", "date": "date_ymd"}
_PROSE = ("withheld", "notes")
_EVENT_LETTERS = 18
"""REDCap derives an event's unique name from so much of its name."""
_RESERVED = re.compile(r"redcap_.*|.*_(complete|timestamp)|record_id|record|submit_action")
_RECORD_ID = Column("record_id", "Record")
_STEPS = """
1. Create a project, and enable "Use longitudinal data collection".
2. Upload dictionary.csv as its data dictionary. That replaces all of the project's instruments.
3. Under "Define My Events", upload events.csv, once only.
4. Under "Designate Instruments for My Events", upload designations.csv.
5. Import records.csv with the Data Import Tool. Its dates are year first.
   To bring a project up to date, let blank values overwrite what it has.

These files follow REDCap's documented rules, and have not been tried on a REDCap server.
"""


@dataclass(frozen=True)
class _Field:
    variable: str
    form: str
    column: Column

    @property
    def headings(self) -> list[str]:
        """The field's headings in the import file, where each checkbox has a column."""
        column = self.column
        if column.type != "checkboxes":
            return [self.variable]
        return [self.variable + column.box(c).removeprefix(column.name) for c in column.choices]

    def values(self, cells: Cells) -> list[object]:
        column, value = self.column, cells.get(self.column.name)
        if column.type == "checkboxes":
            return [_code(cells.get(column.box(code))) for code in column.choices]
        if column.type == "choice" and value is not None:
            return [next(code for code, choice in column.choices.items() if choice == value)]
        return [_code(value) if column.type == "boolean" else value]

    def definition(self) -> list[object]:
        column = self.column
        kind = "notes" if column.name in _PROSE else _FIELD_TYPES.get(column.type, "text")
        choices = " | ".join(
            f"{code}, {_shown(value).replace('|', '&#124;')}"
            for code, value in column.choices.items()
        )
        limits = [f"{limit:.15g}" for limit in column.range or ()]
        if column.type == "integer":
            limits = [str(int(float(limit))) for limit in limits]
        cells = [self.variable, self.form, None, kind, _shown(column.caption), choices]
        cells += [_shown(column.meaning), _VALIDATIONS.get(column.type), *limits]
        return [*cells, *[None] * (len(_DICTIONARY) - len(cells))]


def write_redcap(tables: Tables, folder: Path) -> int:
    """Write `FILES`, and return the number of subjects.

    The project has one arm and an event for each occasion. The subject, the visit and each joint
    have a form, so that nothing has to repeat.
    """
    there = [name for name in FILES if (folder / name).exists()]
    if there and FILES[4] not in there:
        raise InputError(f"{folder} has a {there[0]} that is not from rascan. Name another folder.")
    occasions = Occasions(tables.protocol)
    subjects: list[tuple[Cells, dict[str, dict[str, Cells]]]] = []
    for history, results in tables.subjects():
        of_visit = occasions.of(history)
        events: dict[str, dict[str, Cells]] = {name: {} for name in of_visit.values()}
        for table in ("visits", "joints"):
            for cells in tables.rows_of(table, history, results):
                events[of_visit[cells["visit_id"]]][slug(cells.get("joint", "visit"))] = cells
        subjects.append((tables.subject_cells(history), events))
    met = occasions.in_order() or ["visit 1"]
    if len(met) > MAX_EVENTS:
        raise InputError(
            f"The visits have {len(met)} different names, and each would be an event in REDCap. "
            f"The limit is {MAX_EVENTS}: give the same visit one name for all subjects."
        )
    names = _event_names(met)
    unique = {occasion: f"{name}_arm_1" for occasion, name in zip(met, names, strict=True)}
    fields = _fields(tables, subjects)
    forms = list(dict.fromkeys(field.form for field in fields))

    def records() -> Iterator[list[object]]:
        for own, events in subjects:
            for occasion in (each for each in met if each in events or each == met[0]):
                of_forms = events.get(occasion, {}) | (
                    {"subject": own} if occasion == met[0] else {}
                )
                row: list[object] = [_record_id(own["subject"]), unique[occasion]]
                for field in fields[1:]:
                    row += field.values(of_forms.get(field.form, {}))
                yield row

    designations = (
        (1, event, form)
        for place, event in enumerate(unique.values())
        for form in forms
        if form != "subject" or place == 0
    )
    headings = (heading for field in fields[1:] for heading in field.headings)
    make_folder(folder)
    write_atomically(folder / FILES[4], "\n".join([*tables.source.lines, _STEPS]).encode())
    for name, header, rows in (
        (FILES[3], ["record_id", "redcap_event_name", *headings], records()),
        (FILES[0], _DICTIONARY, (field.definition() for field in fields)),
        (
            FILES[1],
            ["event_name", "arm_num", "unique_event_name", "custom_event_label"],
            ((name.replace("_", " "), 1, None, None) for name in names),
        ),
        (FILES[2], ["arm_num", "unique_event_name", "form"], designations),
    ):
        write_csv(folder / name, header, rows, _guarded)
    return len(subjects)


def _fields(
    tables: Tables, subjects: Sequence[tuple[Cells, dict[str, dict[str, Cells]]]]
) -> list[_Field]:
    filled: dict[str, list[Cells]] = {"subject": [own for own, _ in subjects], "visit": []}
    filled |= {slug(joint): [] for joint in tables.protocol.joints}
    for _, events in subjects:
        for of_forms in events.values():
            for form, cells in of_forms.items():
                filled.setdefault(form, []).append(cells)
    of_visits = tables.columns("visits")
    own = [column for column in of_visits if column.level == "subject"]
    of_joints = [c for c in tables.columns("joints") if c.name not in ("visit", "date", "joint")]
    columns = {"subject": own, "visit": [column for column in of_visits if column not in own]}
    for form in sorted(filled.keys() - columns.keys()):
        columns[form] = [column for column in of_joints if column not in own]
    found = [
        (form, column.fitted(cells.get(column.name) for cells in filled[form]))
        for form, each in columns.items()
        for column in each
        if not column.is_box
    ]
    variables = distinct(_variable(form, column) for form, column in found)
    fields = (_Field(name, *each) for name, each in zip(variables, found, strict=True))
    return [_Field("record_id", "subject", _RECORD_ID), *fields]


def _variable(form: str, column: Column) -> str:
    name = slug(column.name if form in ("subject", "visit") else f"{form} {column.name}")
    return f"x_{name}_x" if _RESERVED.fullmatch(name) else name


def _event_names(occasions: Sequence[str]) -> list[str]:
    """Event names so plain that the unique names which REDCap derives are certain."""
    wanted = (slug(name)[:_EVENT_LETTERS].rstrip("_") or "visit" for name in occasions)
    return distinct(wanted, _EVENT_LETTERS)


def _record_id(pseudonym: str) -> str:
    """REDCap bars some characters from it. If it had to change, a hash keeps it apart."""
    safe = re.sub(r"""[#&+'"<>\\]|^[=@-]""", "_", pseudonym)
    return safe if safe == pseudonym else f"{safe}-{blake3(pseudonym.encode()).hexdigest(3)}"


def _code(truth: object) -> int | None:
    return None if truth is None else int(bool(truth))


def _shown(text: str) -> str:
    """REDCap reads a label as HTML, and [name] or {name} in it as another field."""
    return re.sub(r"[\[{]", lambda found: f"&#{ord(found[0])};", html.escape(text, quote=False))


def _guarded(text: str) -> str:
    """The text, with a space before a formula. An apostrophe would join the value."""
    is_number_or_choices = re.match(r"-[0-9.]+($|, )", text)
    return f" {text}" if text.startswith(tuple("=+-@")) and not is_number_or_choices else text
