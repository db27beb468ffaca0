"""A home's calibrations and daily checks, and the basis that they give a scan."""

import json
import re
import zipfile
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from blake3 import blake3

from rascan.acquisition.archive.catalogue import Catalogue
from rascan.acquisition.archive.entries import facts_of
from rascan.acquisition.home import Home
from rascan.acquisition.recording import Recording
from rascan.acquisition.records import Basis, Setup
from rascan.calibration.drift import DailyCheck
from rascan.calibration.record import Calibration
from rascan.calibration.storage import Calibrations as Versions
from rascan.calibration.storage import load_calibration
from rascan.core.errors import InputError, StorageError
from rascan.core.files import make_folder, write_atomically

if TYPE_CHECKING:
    from rascan.features import Measurement

DAILY_CHECK = "daily_check"
_SENSOR_STEPS = ("dark", "flat", "scale", "linearity")
_MOST_CHECKS_A_DAY = 100


class Calibrations:
    def __init__(self, home: Home, catalogue: Catalogue) -> None:
        self._home, self._catalogue = home, catalogue
        self.own = Versions(home.calibrations)

    def file_of(self, setup: Setup, basis: Basis) -> Path | None:
        return calibration_file(self._home, setup.station, basis) if basis.calibration else None

    def keep_copy(self, path: Path, setup: Setup, basis: Basis) -> None:
        """See that the home has a calibration file which a result is about to rest on."""
        if (own := self.file_of(setup, basis)) and not own.exists():
            make_folder(own.parent)
            write_atomically(own, path.read_bytes())

    def latest(self) -> Calibration | None:
        versions = self.own.versions()
        return cached_calibration(self.own.path(versions[-1])) if versions else None

    def latest_if_sound(self) -> Calibration | None:
        """The latest, or None if it is damaged: that must not bar the way to a new one."""
        with suppress(StorageError):
            return self.latest()
        return None

    def calibrated_on(self, latest: Calibration) -> date:
        """The day of its oldest step. Doing one step again does not renew the others."""
        day, now = latest.created_at.date(), _record(self.own.path(latest.version))
        steps = [step for step in _SENSOR_STEPS if now.get(step)]
        for version in reversed(self.own.versions()):
            record = _record(self.own.path(version))
            if not (steps := [step for step in steps if record.get(step) == now[step]]):
                break
            day = datetime.fromisoformat(record["created_at"]).date()
        return day

    @property
    def daily_check(self) -> DailyCheck | None:
        """The latest, of whichever day; None if a calibration step has cancelled it since."""
        stored = self._catalogue.chosen(DAILY_CHECK)
        return DailyCheck.from_json(json.loads(stored)) if stored else None

    def last_passed_at(self) -> datetime | None:
        latest = self._catalogue.choices(DAILY_CHECK, _MOST_CHECKS_A_DAY)
        stored = filter(None, (facts_of(entry)["value"] for entry in latest))
        checks = (DailyCheck.from_json(json.loads(text)) for text in stored)
        return next((check.taken_at for check in checks if check.passed), None)

    def basis(self, setup: Setup, stated_mm_per_px: float | None, days: Collection[date]) -> Basis:
        """What a scan taken now rests on. Only a daily check of one of `days` counts for it."""
        basis = Basis(mm_per_px=stated_mm_per_px)
        if (calibration := self.latest()) is None:
            return basis
        basis = basis_of(self.own.path(calibration.version), basis)
        if (reference := calibration.reference) is None:
            return basis
        basis = basis.but(reference=reference.series, daily_check="missing")
        check, parts = self.daily_check, reference.parts
        if not (check and check.series == reference.series and check.counts_on(days)):
            return basis
        return (
            checked(basis, check)
            if (setup.camera, setup.laser) == (parts.camera, parts.laser)
            else basis
        )


def calibration_path(home: Home, station: str, version: int) -> Path:
    """Where a station's calibration of that version lies. Other stations' have a folder each."""
    if not re.fullmatch(r"[\w\-]+", station):
        raise InputError(f"{station!r} is not the name of a rascan station.")
    folder = home.calibrations if station == home.station else home.calibrations / station
    return Versions(folder).path(version)


def calibration_file(home: Home, station: str, basis: Basis) -> Path:
    """The file that a result of that station rests on, whether or not the home has it.

    A version does not always tell: a restored backup counts on from where it was made, and a replay
    may use any station's. Such a calibration is kept under its id.
    """
    usual = calibration_path(home, station, basis.calibration or 0)
    if basis.calibration_id is None or (
        usual.exists() and calibration_id(usual) == basis.calibration_id
    ):
        return usual
    by_id = home.calibrations / "by-id" / f"{basis.calibration_id}.zip"
    # If neither fits, a damaged file of the usual name is the one to report.
    return usual if usual.exists() and not by_id.exists() and not _record(usual) else by_id


def calibration_id(path: Path) -> str:
    status = path.stat()
    return _id_of_file(path, status.st_mtime_ns, status.st_size)


def id_of_content(pieces: Iterable[bytes]) -> str:
    hasher = blake3()
    for piece in pieces:
        hasher.update(piece)
    return hasher.hexdigest(8)


@lru_cache(maxsize=256)
def _id_of_file(path: Path, modified_ns: int, size_bytes: int) -> str:
    return id_of_content([path.read_bytes()])


def _record(path: Path) -> dict[str, Any]:
    """A calibration's figures without its images; nothing if it is damaged."""
    with suppress(zipfile.BadZipFile, KeyError, ValueError), zipfile.ZipFile(path) as file:
        return dict(json.loads(file.read("record.json")))
    return {}


def basis_of(path: Path, basis: Basis) -> Basis:
    """`basis`, with the calibration in that file in place of its own."""
    calibration = cached_calibration(path)
    return basis.but(
        calibration=calibration.version,
        calibration_id=calibration_id(path),
        flat_field=calibration.flat is not None,
        mm_per_px=calibration.mm_per_px or basis.mm_per_px,
    )


def checked(basis: Basis, check: DailyCheck) -> Basis:
    if not check.passed:
        return basis.but(daily_check="failed")
    return basis.but(daily_check="passed", light_factor=check.light_factor)


def measure_on(
    recording: Recording, setup: Setup, basis: Basis, calibration_file: Path | None
) -> "Measurement":
    """Measure a recording. Live scans, imports and replay all come through here."""
    correction = cached_calibration(calibration_file).correction if calibration_file else None
    return recording.measure(basis.mm_per_px, correction, setup.orientation, basis.light_factor)


def cached_calibration(path: Path) -> Calibration:
    return _load(path, calibration_id(path)) if path.is_file() else load_calibration(path)


@lru_cache(maxsize=2)
def _load(path: Path, calibration_id: str) -> Calibration:
    return load_calibration(path)
