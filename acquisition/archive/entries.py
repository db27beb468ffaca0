"""The entries that an archive is made of.

An entry states facts about one subject, visit or scan, which it names by an id that never changes.
The entry that creates a thing states its first facts together. A correction states one, and names
the entries that it replaces.
"""

import secrets
from collections.abc import Mapping
from datetime import date, datetime
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, ConfigDict, Field, JsonValue, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from rascan.acquisition.author import Via
from rascan.acquisition.fields import (
    Checked,
    CircumferenceMm,
    FileName,
    Grade,
    JointName,
    Name,
    Text,
)
from rascan.acquisition.protocol import Placements
from rascan.acquisition.records import Doubt, Exposure, Result, Setup
from rascan.core.errors import StorageError

STUDY, ERASURE, TOMBSTONE = "study", "erasure", "tombstone"


class Taking(Checked):
    """What can never be corrected about a scan."""

    date: date
    taken_at: datetime | None
    operator: Name | None
    setup: Setup
    exposure: Exposure
    checksum: str
    once_key: str | None


class Judgment(Checked):
    """A verdict as it was given, with all that is needed to reach it again."""

    baseline_scan: FileName
    baseline: dict[str, float]
    followup: dict[str, float]
    placements: tuple[int, int] = (1, 1)
    model: str
    model_id: str | None
    outcome: str
    probability: float
    change_grades: float | None = None
    worsened: bool = False
    repeat_covariance: list[list[float]] | None = None
    """The station's repeats at the time, on which only verdicts of format 1 rest."""
    repeats: int = 0


class SubjectFacts(TypedDict, total=False):
    pseudonym: Name
    same_as: FileName
    """Another id of the same person, from another station. It is the smaller of the two."""
    withdrawn: bool
    prefix: str
    notes: Text
    value: JsonValue
    """Of the clinical field that `part` names."""


class VisitFacts(TypedDict, total=False):
    subject: FileName
    name: Name
    date: date
    began_s: float
    """Orders the visits of one day."""
    joints: tuple[JointName, ...]
    placements: Placements
    """Of each joint. Kept here, so that a later change of the protocol alters no verdict."""
    is_baseline: bool
    value: JsonValue
    """Of the clinical field that `part` names: `field`, or `field@joint`."""


class JointFacts(TypedDict, total=False):
    grade: Grade | None
    grader: Name | None
    """Who gave it, where the entry is another's, who has only moved it."""
    settles: bool
    """The grade is an investigator's word. The graders' own stay, for their agreement."""
    after_results: bool
    """The grade changes an earlier one, after the visit's results could be seen."""
    second_grade: Grade | None
    is_skipped: bool


class ScanFacts(TypedDict, total=False):
    taking: Taking
    visit: FileName
    joint: JointName
    circumference_mm: CircumferenceMm | None
    grade: Grade | None
    grader: Name | None
    after_results: bool
    result: Result
    rank_s: float
    """Of a joint's good scans at one visit, the lowest is accepted. At first, when it was taken."""
    retakes: FileName
    is_void: bool
    doubt: Doubt | None
    right_finger: bool | None
    unnamed_checksum: str
    """Of its file, once the pseudonym that it was first filed under has been blanked."""


class VerdictFacts(TypedDict):
    verdict: Judgment | None


class StudyFacts(TypedDict, total=False):
    protocol: JsonValue
    lock: str | None
    """The fingerprint of the records when they were locked."""


class ModelLoss(TypedDict):
    id: str
    patients: list[int]
    """Places in its list of patients. With none, the file is damaged and goes whole."""


class ErasureFacts(TypedDict):
    lines: list[tuple[int, str]]
    """The number and digest of each line of the journal that becomes a stub."""
    scans: int
    unnamed: list[FileName]
    """Other subjects' scans whose files lose a name."""
    models: dict[FileName, ModelLoss]


class TombstoneFacts(TypedDict):
    marks: list[Annotated[str, Field(pattern=r"^[0-9a-f]{20}$")]]


class ValueFacts(TypedDict):
    value: JsonValue


class _Entry(Checked):
    id: FileName
    at: AwareDatetime
    station: str
    via: Via
    by: Name | None = None
    reason: Text | None = None
    about: FileName
    part: Annotated[str, Field(max_length=200)] = ""
    replaces: tuple[FileName, ...] = ()


class SubjectEntry(_Entry):
    kind: Literal["subject"] = "subject"
    facts: SubjectFacts


class VisitEntry(_Entry):
    kind: Literal["visit"] = "visit"
    facts: VisitFacts


class JointEntry(_Entry):
    """About the joint that `part` names, at the visit that `about` names."""

    kind: Literal["joint"] = "joint"
    facts: JointFacts


class ScanEntry(_Entry):
    kind: Literal["scan"] = "scan"
    facts: ScanFacts


class VerdictEntry(_Entry):
    """The verdict that a scan got when it was taken, or when an amendment changed it."""

    kind: Literal["verdict"] = "verdict"
    facts: VerdictFacts


class StudyEntry(_Entry):
    """About the study as a whole, which `STUDY` names."""

    kind: Literal["study"] = "study"
    facts: StudyFacts


class EventEntry(_Entry):
    """Something that happened at this home and changed no record. `about` says what it was."""

    kind: Literal["event"] = "event"
    facts: ValueFacts


class ChoiceEntry(_Entry):
    """One home's active model, daily check or open visit. The last one counts."""

    kind: Literal["choice"] = "choice"
    facts: ValueFacts


class ErasureEntry(_Entry):
    """What this home took out of its own files. It is about `ERASURE`, and names nobody."""

    kind: Literal["erasure"] = "erasure"
    facts: ErasureFacts


class TombstoneEntry(_Entry):
    """Hashes of the ids that no home may hold again. It is about `TOMBSTONE`, and names nobody."""

    kind: Literal["tombstone"] = "tombstone"
    facts: TombstoneFacts


Entry = (
    SubjectEntry
    | VisitEntry
    | JointEntry
    | ScanEntry
    | VerdictEntry
    | StudyEntry
    | EventEntry
    | ChoiceEntry
    | ErasureEntry
    | TombstoneEntry
)


def facts_of(entry: Entry) -> Mapping[str, Any]:
    """The entry's facts, for code that treats all kinds alike."""
    return entry.facts


def owner_in(entry: Entry) -> str | None:
    """The visit that the entry files a scan in, or the subject that it gives a visit to."""
    facts = facts_of(entry)
    return facts.get("visit") or facts.get("subject")


def stays_at_home(entry: Entry) -> bool:
    """Whether no bundle carries it: notes may identify a person, and a lock is one home's."""
    is_own = not {"notes", "prefix", "lock"}.isdisjoint(entry.facts)
    return is_own or entry.kind in ("choice", "event", "erasure")


def is_barred_by_lock(entry: Entry) -> bool:
    """Whether it changes the study's records, other than by an erasure."""
    is_upkeep = entry.facts.keys() <= {"lock", "unnamed_checksum"}
    return not is_upkeep and entry.kind not in ("choice", "event", "erasure", "tombstone")


def is_record(entry: Entry) -> bool:
    """Whether it is among what a study's fingerprint stands for."""
    return is_barred_by_lock(entry) and not stays_at_home(entry)


def new_id() -> str:
    return secrets.token_hex(12)


def parse_entry(text: str | bytes) -> Entry:
    """The entry in a text whose checksum holds, so that what does not fit is not damage."""
    try:
        return _adapter().validate_json(text)
    except ValidationError as error:
        raise StorageError("These records were written by a newer rascan. Upgrade.") from error


@cache
def _adapter() -> TypeAdapter[Entry]:
    # Left to itself, pydantic keeps thousands of the ids that it has read, and is no faster for it.
    keys_only = ConfigDict(cache_strings="keys")
    return TypeAdapter(Annotated[Entry, Field(discriminator="kind")], config=keys_only)
