"""A clinic's sheet of image files, read into checked rows. One wrong cell refuses them all."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from rascan.acquisition.fields import Checked, Grade, Name, Positive, name_key
from rascan.acquisition.records import Exposure, Label, Setup
from rascan.core.errors import InputError
from rascan.core.tables import DateOrder, Table

MAX_ROWS = 200_000

_TEXT_HEADINGS = {
    "file": ("file", "filename", "image", "image file", "path"),
    "subject": ("subject", "subject id", "patient", "patient id", "pseudonym"),
    "joint": ("joint",),
    "date": ("date", "visit date", "scan date"),
    "visit": ("visit",),
    "dark": ("dark", "dark frame", "dark file", "dark image"),
    "orientation": ("orientation", "fingertip", "rotation", "rotation deg"),
    "station": ("station", "site"),
    "operator": ("operator",),
    "grader": ("grader",),
}
# Each heading with the factor that brings its unit to ours.
_NUMBER_HEADINGS: dict[str, Mapping[str, float]] = {
    "circumference_mm": {"circumference mm": 1, "circumference": 1, "circumference cm": 10},
    "grade": {"grade": 1, "grade 0-3": 1},
    "exposure_ms": {
        **dict.fromkeys(("exposure ms", "exposure", "exposure time ms", "exposure time"), 1),
        **dict.fromkeys(("exposure s", "exposure time s"), 1e3),
        **dict.fromkeys(("exposure us", "exposure µs", "exposure time us"), 1e-3),
    },
    "gain_db": {"gain db": 1, "gain": 1},
    "power_mw": dict.fromkeys(("power mw", "power", "laser power mw", "laser power"), 1),
    "mm_per_px": dict.fromkeys(
        ("mm per px", "scale", "scale mm per px", "scale mm/px", "mm/px"), 1
    ),
    "wavelength_nm": {"wavelength nm": 1, "wavelength": 1},
    "full_scale": {"full scale": 1},
}
_REQUIRED = ("file", "subject", "joint", "date")
_MUST_NOT_BE_MISSED = ("circumference", "exposure", "gain", "grade", "power", "scale", "dark")
_ROTATION_DEG = {"right": 0, "down": 90, "left": 180, "up": 270} | {
    str(turn_deg): turn_deg for turn_deg in (0, 90, 180, 270)
}


class Row(Checked):
    line: int
    file: Path
    dark: Path | None
    date: date
    label: Label
    grade: Grade | None
    grader: Name | None
    operator: Name | None
    setup: Setup
    exposure: Exposure
    mm_per_px: Positive | None


@dataclass(frozen=True)
class Sheet:
    rows: tuple[Row, ...]
    """By date, so that a baseline is stored before its follow-ups."""
    unused_columns: tuple[str, ...]


def read_sheet(
    table: Table,
    folder: Path,
    date_order: DateOrder | None = None,
    defaults: Mapping[str, Any] | None = None,
) -> Sheet:
    """File names are relative to `folder`. `defaults` fill empty cells, by the column's name."""
    if not 0 < len(table) <= MAX_ROWS:
        raise InputError(f"{table.path} has {len(table)} rows; 1 to {MAX_ROWS:,} can be imported.")
    columns, unused = _columns(table, date_order)
    locate = _locator(folder)
    rows, faults = [], []
    for index, line in enumerate(table.lines):
        cells = {name: None if pd.isna(cells[index]) else cells[index] for name, cells in columns}
        cells = {**(defaults or {}), **{k: cell for k, cell in cells.items() if cell is not None}}
        try:
            rows.append(_row(int(line), cells, locate))
        except InputError as error:
            faults.append(f"line {line}: {error}")
    if faults := faults or _contradictions(rows):
        others = f" {len(faults) - 1} more lines have faults." if len(faults) > 1 else ""
        raise InputError(f"{table.path}, {faults[0]}{others} Nothing was imported.")
    return Sheet(tuple(sorted(rows, key=lambda row: row.date)), unused)


def _columns(
    table: Table, date_order: DateOrder | None
) -> tuple[list[tuple[str, list[Any]]], tuple[str, ...]]:
    columns, used = [], set()
    for name, headings in (_TEXT_HEADINGS | _NUMBER_HEADINGS).items():
        present = {table.column(heading): heading for heading in headings if table.has(heading)}
        if len(present) > 1:
            raise InputError(f"{table.path} has {' and '.join(map(repr, present))}. Keep one.")
        if not present and name in _REQUIRED:
            raise InputError(
                f"{table.path} has no column {name!r}. It needs {', '.join(_REQUIRED)}, and has "
                f"{', '.join(table.columns)}."
            )
        for column, heading in present.items():
            used.add(column)
            cells: pd.Series[Any]
            if name in _NUMBER_HEADINGS:
                cells = table.numbers(column) * _NUMBER_HEADINGS[name][heading]
            else:
                cells = table.dates(column, date_order) if name == "date" else table.text(column)
            columns.append((name, cells.tolist()))
    unused = tuple(column for column in table.columns if column not in used)
    for column in unused:
        for word in _MUST_NOT_BE_MISSED:
            name = next(name for name in [*_NUMBER_HEADINGS, "dark"] if _is_about(name, word))
            if word in column.casefold() and name not in dict(columns):
                raise InputError(
                    f"{table.path}: column {column!r} is not understood. Rename it {name!r} if it "
                    f"holds that, or to something without {word!r} if it does not."
                )
    return columns, unused


def _is_about(name: str, word: str) -> bool:
    return name == "mm_per_px" if word == "scale" else name.startswith(word)


def _row(line: int, cells: Mapping[str, Any], locate: Callable[[str], Path]) -> Row:
    if missing := [name for name in _REQUIRED if name not in cells]:
        raise InputError(f"the {missing[0]} is empty.")
    day = cells["date"].date()
    if not date(1990, 1, 1) <= day <= date.today():
        raise InputError(f"the date {day} is in the future, or before 1990.")
    words = cells.get("orientation", "right").casefold().replace(",", " ").split()
    direction = " ".join(word for word in words if word not in ("mirrored", "fingertip")) or "right"
    if direction not in _ROTATION_DEG:
        raise InputError(
            f"the orientation {cells['orientation']!r} is not understood. Say where the fingertip "
            "points: right, left, up or down."
        )
    return Row.of(
        line=line,
        file=locate(cells["file"]),
        dark=locate(cells["dark"]) if "dark" in cells else None,
        date=day,
        label=Label.of(
            subject=cells["subject"],
            joint=cells["joint"],
            visit=cells.get("visit", day.isoformat()),
            circumference_mm=cells.get("circumference_mm"),
        ),
        setup=Setup.of(
            origin="imported",
            station=name_key(cells.get("station", "imported")),
            wavelength_nm=cells.get("wavelength_nm"),
            rotation_deg=_ROTATION_DEG[direction],
            mirrored="mirrored" in words,
        ),
        exposure=Exposure.of(
            gain_db=cells.get("gain_db", 0.0),
            **{name: cells.get(name) for name in ("full_scale", "exposure_ms", "power_mw")},
        ),
        **{name: cells.get(name) for name in ("grade", "grader", "operator", "mm_per_px")},
    )


def _contradictions(rows: list[Row]) -> list[str]:
    first_with: dict[object, Row] = {}
    faults = []
    for row in rows:
        visit = (name_key(row.label.subject), name_key(row.label.visit))
        if (other := first_with.setdefault(row.file, row)) is not row:
            faults.append(f"line {row.line}: {row.file.name} is on line {other.line} too.")
        elif abs((row.date - (other := first_with.setdefault(visit, row)).date).days) > 7:
            faults.append(f"line {row.line}: line {other.line} gives this visit another date.")
        elif row.grade is not None:
            other = first_with.setdefault((visit, row.label.joint), row)
            if other.grade != row.grade:
                faults.append(f"line {row.line}: line {other.line} gives this joint another grade.")
    return faults


def _locator(folder: Path) -> Callable[[str], Path]:
    """Sheets from Windows have backslashes, and no care for letter case."""

    @cache
    def by_folded_name(parent: Path) -> dict[str, Path]:
        return {path.name.casefold(): path for path in parent.glob("*")}

    def locate(name: str) -> Path:
        path = folder
        if "\0" in name or len(name) > 1000:
            raise InputError(f"{name[:40]!r} is not a file name.")
        for part in Path(name.replace("\\", "/")).parts:
            exact = path / part
            path = exact if exact.exists() else by_folded_name(path).get(part.casefold(), exact)
        return path

    return locate
