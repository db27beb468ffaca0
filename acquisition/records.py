"""What is known about a scan. A `ScanRecord` is written once, into the scan's own file."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from datetime import date, datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from rascan.acquisition.fields import (
    Checked,
    CircumferenceMm,
    FileName,
    Grade,
    JointName,
    Name,
    Positive,
    Reason,
    name_key,
)
from rascan.core.frame import Frame, Orientation

SCAN_FORMAT = 2

Status = Literal["accepted", "repeat", "refused", "void"]
_NOT_LISTED = (
    "setup",
    "exposure",
    "result",
    "pseudonym",
    "subject_id",
    "visit_id",
    "rank_s",
    "other_checksums",
    "basis",
    "camera_settings",
    "frame_px",
    "fellows",
)


class Label(Checked):
    """What the operator says the scan is of: the part that can be corrected later."""

    subject: Name
    joint: JointName
    visit: Name
    circumference_mm: CircumferenceMm | None

    def names_joint(self, subject: str, joint: str, visit: str | None = None) -> bool:
        is_same_visit = visit is None or name_key(visit) == name_key(self.visit)
        return is_same_visit and (name_key(subject), joint) == (name_key(self.subject), self.joint)


UNNAMED_STATION = "imported"
"""The station of an image whose sheet names none."""


class Setup(Checked):
    """The instrument that took the frames."""

    origin: Literal["camera", "simulated", "imported", "playback"]
    station: Name
    camera: str | None = None
    laser: str | None = None
    wavelength_nm: Positive | None = None
    beam_diameter_mm: Positive | None = None
    rotation_deg: Literal[0, 90, 180, 270] = 0
    mirrored: bool = False
    camera_settings: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    frame_px: tuple[int, int] | None = None
    """(height, width) of an imported image, which is all that tells of its binning."""

    @property
    def orientation(self) -> Orientation:
        return Orientation(self.rotation_deg, self.mirrored)

    @property
    def is_real(self) -> bool:
        """Whether the frames show the subject named. Others never enter a real model."""
        return self.origin in ("camera", "imported")


class Exposure(Checked):
    """How the frames were exposed, as read back from camera and laser. None is unknown."""

    full_scale: Positive | None
    exposure_ms: Positive | None
    gain_db: float = 0.0
    power_mw: Positive | None
    lost_frames: int = 0

    @classmethod
    def of_frame(cls, frame: Frame, power_mw: float, lost_frames: int = 0) -> "Exposure":
        return cls(
            full_scale=frame.full_scale,
            exposure_ms=frame.exposure_ms,
            gain_db=frame.gain_db,
            power_mw=power_mw,
            lost_frames=lost_frames,
        )


class Basis(Checked):
    """The calibration that a result rests on."""

    calibration: int | None = None
    """The version, among those of the station that made it."""
    calibration_id: Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")] | None = None
    """A hash of its file, which tells it from another of that version."""
    flat_field: bool = False
    mm_per_px: Positive | None = None
    reference: str | None = None
    """Names the scale of brightness: one phantom's, carried over by any bridging measurements."""
    light_factor: Positive = 1.0
    """The station's light on that day, relative to the reference."""
    daily_check: Literal["passed", "failed", "missing"] | None = None


class Result(Checked):
    """What was computed from the frames, and can be computed again."""

    feature_version: int
    basis: Basis
    problems: tuple[str, ...]
    notes: tuple[str, ...] = ()
    center_x_px: float | None
    line_y_px: float | None
    fwhm_px: float | None
    features: dict[str, float] | None

    @property
    def ok(self) -> bool:
        return self.features is not None


class Doubt(Checked):
    """Why a scan may be of another finger. It holds no figure, and nothing of the veins."""

    unlike: Literal["baseline", "accepted scan"] | None
    """What it should have matched. None at a joint's first scan."""
    resembles: JointName | None
    """The subject's other joint that it matches clearly."""

    def __str__(self) -> str:
        if self.unlike is None:
            return f"The veins match those of {self.resembles}, which was scanned just before."
        other = f" They match those of {self.resembles}." if self.resembles else ""
        return f"The veins do not match the {self.unlike}'s.{other}"


class ScanRecord(Checked):
    format: int = SCAN_FORMAT
    id: FileName
    date: date
    taken_at: datetime | None
    """Unknown for imported images."""
    label: Label
    grade: Grade | None = None
    grader: Name | None = None
    operator: Name | None = None
    setup: Setup
    exposure: Exposure
    result: Result
    once_key: str | None = None
    """An archive stores one scan per key: a request's id, or an imported image's fingerprint."""
    retakes: FileName | None = None
    """The scan that this one voids and replaces, for `reason`, if it can be measured."""
    reason: Reason | None = None


def new_scan_id(day: date, fingerprint: str | None = None) -> str:
    return f"{day:%Y%m%d}-{(fingerprint or secrets.token_hex())[:8]}"


@dataclass(frozen=True)
class Reading:
    """One side of a comparison."""

    setup: Setup
    exposure: Exposure
    result: Result
    circumference_mm: float | None
    fellows: "tuple[Reading, ...]" = field(default=(), kw_only=True, repr=False)
    """If it is one of its joint's planned placements at a visit, the others."""

    @property
    def length_unit(self) -> Literal["mm", "px"]:
        return "px" if self.result.basis.mm_per_px is None else "mm"

    @property
    def values(self) -> dict[str, float]:
        """The classifier's inputs, as far as they are known."""
        tape = {} if self.circumference_mm is None else {"circumference": self.circumference_mm}
        return (self.result.features or {}) | tape


@dataclass(frozen=True)
class Labelled(Reading):
    """A reading that says what it is of, as one of rascan's own scan files does."""

    id: str
    subject: str
    pseudonym: str
    """As the subject's own station gave it. `subject` may have this home's prefix before it."""
    joint: str
    visit: str
    date: date


@dataclass(frozen=True)
class Scan(Labelled):
    """A stored scan as it stands today, with all its amendments."""

    taken_at: datetime | None
    operator: str | None
    status: Status
    void_reason: str | None
    grade: int | None
    grader: str | None
    checksum: str
    file: str
    subject_id: str
    visit_id: str
    taken_on: date
    """Its own day, as first given. `date` is its visit's."""
    retakes: str | None
    conflicts: tuple[str, ...]
    """Which facts about it two homes have corrected in different ways."""
    rank_s: float
    other_checksums: tuple[str, ...]
    """Of its file with the pseudonym blanked, or as another home imported the same image."""
    site: str = field(kw_only=True)
    """Its station, or for an image that names none, the station of the home that imported it."""
    placement: int | None = field(default=None, kw_only=True)
    """Which of its joint's planned placements it is, from 1. None if it is not in the reading."""
    withdrawn: bool = False
    """Whether its subject has withdrawn from the study."""
    hidden: bool = False
    """In a blinded study, until its joint and every other of its visit has a grade."""
    hidden_because: str | None = None
    regraded: bool = False
    """Whether its grade was changed after the visit's results could be seen."""
    doubt: Doubt | None = None
    right_finger: bool | None = None
    """What somebody has said, when asked whether it is of the joint that it is filed under."""

    if not TYPE_CHECKING:
        # A frozen dataclass sets its fields one by one, which is a tenth of reading an archive.
        def __init__(self, **given):
            object.__setattr__(self, "__dict__", _SCAN_DEFAULTS | given)

    @property
    def is_in_doubt(self) -> bool:
        """Whether its veins suggest another finger, and nobody has answered."""
        return self.doubt is not None and self.right_finger is None

    @property
    def checksums(self) -> tuple[str, ...]:
        """Those that its file may have."""
        return (self.checksum, *self.other_checksums)

    @property
    def label(self) -> Label:
        return Label(
            subject=self.subject,
            joint=self.joint,
            visit=self.visit,
            circumference_mm=self.circumference_mm,
        )

    def to_json(self) -> dict[str, Any]:
        result = self.result
        listed = {"id": self.id, **vars(self), "ok": result.ok, **vars(result)}
        listed |= {"features": result.features or None, "length_unit": self.length_unit}
        listed |= {"calibrated": result.basis.calibration is not None, **vars(result.basis)}
        listed |= vars(self.exposure) | vars(self.setup)
        doubt = self.doubt
        listed |= {"doubt": doubt and str(doubt), "resembles": doubt and doubt.resembles}
        for name in _NOT_LISTED:
            del listed[name]
        return listed


_SCAN_DEFAULTS = {each.name: each.default for each in fields(Scan)}


def repeat_groups(scans: Iterable[Scan]) -> list[list[dict[str, float]]]:
    """The values of good scans that differ only in how the finger was put in."""
    groups: dict[object, list[dict[str, float]]] = {}
    for scan in scans:
        is_suspect = scan.is_in_doubt or scan.right_finger is False
        if scan.status in ("accepted", "repeat") and scan.exposure.exposure_ms and not is_suspect:
            joint = (scan.visit_id, scan.joint)
            conditions = (scan.setup.station, scan.result.feature_version, scan.result.basis)
            groups.setdefault((joint, conditions), []).append(scan.values)
    return [group for group in groups.values() if len(group) > 1]
