"""Which daily check counts for a scan, and what a new check does to the scans before it."""

import json
from collections import defaultdict
from datetime import date

from rascan.acquisition.archive import Archive
from rascan.acquisition.archive.calibrations import DAILY_CHECK, checked
from rascan.acquisition.archive.catalogue import Catalogue
from rascan.acquisition.archive.entries import ScanEntry
from rascan.acquisition.followup.amending import watching
from rascan.acquisition.history import Visit
from rascan.acquisition.recording import result_of
from rascan.acquisition.records import Basis, Result, Scan, Setup
from rascan.calibration.drift import DailyCheck


def basis_now(
    archive: Archive, setup: Setup, mm_per_px: float | None, visit: Visit | None
) -> Basis:
    """What a scan taken now rests on. A visit that runs on past midnight keeps its day's check."""
    if setup.origin == "playback":
        return Basis(mm_per_px=mm_per_px)
    days = {date.today(), *([visit.date] if visit and visit.is_current else [])}
    return archive.calibrations.basis(setup, mm_per_px, days)


def check_warning(archive: Archive, setup: Setup, basis: Basis) -> str | None:
    """What to say before a scan on this basis, if its daily check has not passed."""
    if basis.daily_check == "failed":
        return (
            "The daily check has failed, so a scan taken now gets no verdict. "
            "Mend the cause, and pass a check first."
        )
    latest = archive.calibrations.latest()
    if basis.daily_check != "missing" or not (latest and latest.reference):
        return None
    if (setup.camera, setup.laser) != (latest.reference.parts.camera, latest.reference.parts.laser):
        return (
            "The reference was taken with another laser or camera, so a scan taken now gets no "
            "verdict. Take a bridging measurement first."
        )
    return "The daily check is due. Run it first: if it fails later, the scans must be retaken."


def keep_check(archive: Archive, check: DailyCheck, setup: Setup, by: str | None) -> list[Scan]:
    """Store a check, and let it count for the day's scans. Returns those to be retaken.

    Any check counts for the scans that had none. A failed one also counts for all since the last
    passed one, as nobody knows when the light changed; and what is mended before a second try was
    not mended for them.
    """
    passed_at = archive.calibrations.last_passed_at()
    touched = [
        scan
        for scan in _scans_checked(archive, check, setup)
        if scan.result.basis.daily_check == "missing"
        or (
            not check.passed
            and scan.result.basis.daily_check == "passed"
            and not (passed_at and scan.taken_at and scan.taken_at < passed_at)
        )
    ]
    results = [_under(archive, scan, check) for scan in touched]
    reason = f"The daily check {'was done' if check.passed else 'failed'} later that day."
    with archive.act(by) as act:
        act.choose(DAILY_CHECK, json.dumps(check.to_json()))
        act.reason = reason
        with watching(archive, act, {scan.subject_id for scan in touched}):
            for scan, result in zip(touched, results, strict=True):
                act.state(ScanEntry, scan.id, result=result)
    if check.passed:
        return []
    spoilt = (scan for scan in _scans_checked(archive, check, setup) if scan.status == "accepted")
    return [scan for scan in spoilt if scan.result.basis.daily_check == "failed"]


def awaiting_retake(archive: Archive) -> list[Scan]:
    """This station's accepted scans under a failed check, in visits that are still going on."""
    return [
        scan
        for scan in _days_scans(archive.view, archive.home.station, date.today())
        if (scan.status, scan.result.basis.daily_check) == ("accepted", "failed")
    ]


def retake_text(scans: list[Scan]) -> str:
    joints = defaultdict(list)
    for scan in scans:
        joints[scan.subject].append(f"{scan.joint} ({scan.id})")
    listed = "; ".join(f"{subject}: {', '.join(each)}" for subject, each in joints.items())
    return f"Then retake today's scans ({len(scans)}), whose verdicts are withheld. {listed}."


def _days_scans(records: Catalogue, station: str, day: date) -> list[Scan]:
    """A station's scans of that day, and of visits that ran on into it."""
    return [
        scan
        for scan in records.scans_around(station, day)
        if scan.taken_on == day or ((visit := records.visit(scan.visit_id)) and visit.is_current)
    ]


def _scans_checked(archive: Archive, check: DailyCheck, setup: Setup) -> list[Scan]:
    """The day's scans that were taken with the check's camera, laser and reference."""
    return [
        scan
        for scan in _days_scans(archive.catalogue, setup.station, check.taken_at.date())
        if (scan.setup.camera, scan.setup.laser) == (setup.camera, setup.laser)
        and scan.result.basis.reference == check.series
        and scan.status != "void"
    ]


def _under(archive: Archive, scan: Scan, check: DailyCheck) -> Result:
    basis = checked(scan.result.basis, check)
    if not check.passed:
        return scan.result.but(basis=basis)
    return result_of(archive.measure(archive.recording(scan), scan.setup, basis), basis)
