"""Other software's images into the archive, by the rows of a sheet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rascan.acquisition import scan_file
from rascan.acquisition.archive import Archive
from rascan.acquisition.entries import ScanAdded
from rascan.acquisition.recording import Recording, result_of
from rascan.acquisition.records import Basis, Scan, ScanRecord, new_scan_id
from rascan.acquisition.sheet import Row
from rascan.core.errors import InputError
from rascan.core.frame import Pixels
from rascan.core.images import read_image
from rascan.core.parallel import in_parallel

_NOT_IN_OME = ("int64", "uint64", "float16")


@dataclass(frozen=True)
class Imported:
    line: int
    file: str
    action: Literal["added", "refused", "completed", "present", "failed"]
    """A refused image is stored, and cannot be measured. A failed one is not stored."""
    id: str | None = None
    message: str = ""


def import_rows(archive: Archive, rows: Sequence[Row], *, dry_run: bool) -> Iterator[Imported]:
    """An image is known by its content, so importing it again adds nothing."""
    with archive.home.importing():
        yield from _import(archive, rows, dry_run)


def _import(archive: Archive, rows: Sequence[Row], dry_run: bool) -> Iterator[Imported]:
    fingerprints = in_parallel(_fingerprint, rows)
    first_with: dict[str, Row] = {}
    work = [
        (row, mark, first_with.setdefault(mark, row) if mark else row)
        for row, mark in zip(rows, fingerprints, strict=True)
    ]

    def prepare(item: tuple[Row, str | None, Row]) -> Imported | Scan | ScanAdded:
        row, mark, first = item
        try:
            if first is not row:
                raise InputError(f"It is the same image as on line {first.line}.")
            key = f"image:{mark}"
            while stored := archive.catalogue.scan_with_key(key):
                if stored.status != "void" or _is_exposed_alike(row, stored):
                    return stored
                key = f"after:{stored.id}"  # it was voided to make way for these details
            record, recording = _read(archive, row, mark or "", key)
        except InputError as error:
            return Imported(row.line, str(row.file), "failed", message=str(error))
        if dry_run:
            return ScanAdded(record=record, checksum="")
        return archive.write_file(record, recording)

    for row, prepared in zip(rows, in_parallel(prepare, work), strict=True):
        if isinstance(prepared, Imported):
            yield prepared
        elif isinstance(prepared, Scan):
            yield _complete(archive, row, prepared, dry_run)
        else:
            if not dry_run:
                archive.enter(prepared)
            record, result = prepared.record, prepared.record.result
            message = " ".join(result.problems + result.notes)
            action: Literal["added", "refused"] = "added" if result.ok else "refused"
            yield Imported(row.line, str(row.file), action, record.id, message)


def _fingerprint(row: Row) -> str | None:
    """None for a file that cannot be read; the image reader then says why."""
    try:
        return scan_file.checksum_of(row.file) if row.file.is_file() else None
    except OSError:
        return None


def _is_exposed_alike(row: Row, scan: Scan) -> bool:
    stated = (row.exposure.but(full_scale=None), row.mm_per_px, row.setup)
    return stated == (scan.exposure.but(full_scale=None), scan.result.basis.mm_per_px, scan.setup)


def _read(archive: Archive, row: Row, fingerprint: str, key: str) -> tuple[ScanRecord, Recording]:
    image = read_image(row.file)
    dark = read_image(row.dark).pixels if row.dark else image.dark
    full_scale = row.exposure.full_scale or image.full_scale
    exposure = row.exposure.but(full_scale=full_scale and float(full_scale))
    recording = Recording(
        _storable(image.pixels), dark if dark is None else _storable(dark), exposure
    )
    basis = Basis(mm_per_px=row.mm_per_px)
    # An id that follows from the image lets a second try replace the file of an interrupted one.
    scan_id = new_scan_id(row.date, fingerprint)
    record = ScanRecord(
        id=new_scan_id(row.date) if archive.catalogue.has_scan(scan_id) else scan_id,
        date=row.date,
        taken_at=None,
        label=row.label,
        grade=row.grade,
        grader=row.grader,
        operator=row.operator,
        setup=row.setup,
        exposure=exposure,
        result=result_of(archive.measure(recording, row.setup, basis), basis, image.notes),
        once_key=key,
    )
    return record, recording


def _storable(pixels: Pixels) -> Pixels:
    """OME-TIFF has no 64-bit integers and no 16-bit floats."""
    return pixels.astype(np.float64) if pixels.dtype.name in _NOT_IN_OME else pixels


def _complete(archive: Archive, row: Row, scan: Scan, dry_run: bool) -> Imported:
    """Take a grade or circumference that the archive lacks. Never replace one that it has."""
    first, label = archive.catalogue.as_stored(scan.id), row.label
    if not any(one.names_joint(label.subject, label.joint) for one in (first.label, scan.label)):
        message = f"This image is stored already, as {scan.joint} of {scan.subject}."
        return Imported(row.line, str(row.file), "failed", scan.id, message)
    # What the sheet says, what it said at first, and what the archive says now.
    stated = {
        "grade": (row.grade, first.grade, scan.grade),
        "circumference": (
            label.circumference_mm,
            first.label.circumference_mm,
            scan.circumference_mm,
        ),
        "date": (row.date, first.date, scan.date),
    }
    differing = [
        name
        for name, (now, at_first, stored) in stated.items()
        if None not in (now, stored) and now not in (at_first, stored)
    ]
    if differing:
        message = f"It is stored with another {differing[0]}. `rascan amend` changes that."
        return Imported(row.line, str(row.file), "failed", scan.id, message)
    if not _is_exposed_alike(row, scan):
        message = "It is stored with another exposure, scale or set-up. Void it, and import again."
        return Imported(row.line, str(row.file), "failed", scan.id, message)
    new = [name for name, (now, _, stored) in stated.items() if now is not None and stored is None]
    if row.grade is not None and "grade" in new and not dry_run:
        archive.grade(scan.subject, scan.visit, scan.joint, row.grade, row.grader)
    if "circumference" in new and not dry_run:
        archive.correct(scan.id, "Added by import.", circumference_mm=label.circumference_mm)
    message = f"Added its {' and '.join(new)}." if new else ""
    return Imported(row.line, str(row.file), "completed" if new else "present", scan.id, message)
