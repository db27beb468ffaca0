"""Whether each scan is of the finger that it is filed under. Only the doubt is ever stored."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

from rascan.acquisition.archive import Archive
from rascan.acquisition.archive.entries import ScanEntry
from rascan.acquisition.followup.pairing import Pairing
from rascan.acquisition.history import Visit
from rascan.acquisition.recording import Recording
from rascan.acquisition.records import Doubt, Scan, Setup
from rascan.core.errors import InputError, StorageError
from rascan.features import FingerMatch, Identity, VeinPattern, match_fingers

CLEARLY_SAME = 0.55
"""Many joints are tried, so naming one takes a likeness that chance hardly ever gives."""
_KEPT_PATTERNS = 128

Patterns = Mapping[str, VeinPattern]
"""By scan id, of frames that are at hand and need not be read again."""


@dataclass(frozen=True)
class _Filed:
    """A good scan, with what it can be held against."""

    scan: Scan
    visit: Visit
    baselines: Mapping[str, Scan]

    @property
    def place(self) -> tuple[str, str]:
        return self.scan.subject_id, self.scan.joint

    @property
    def basis(self) -> tuple[object, ...]:
        """All that the answer depends on, so that it can be kept while this stays the same."""
        joint = self.scan.joint
        baseline = self.baselines.get(joint)
        return *self.place, self.visit.accepted[joint].id, baseline and baseline.id


def pattern_of(recording: Recording, setup: Setup) -> VeinPattern:
    return VeinPattern.of(recording.lit, setup.orientation)


@contextmanager
def checking_fingers(
    archive: Archive,
    subject_ids: Iterable[str],
    at_hand: Patterns | None = None,
    *,
    reads_frames: bool = True,
) -> Iterator[dict[str, Doubt]]:
    """A block of an act whose added, moved or newly paired scans are checked after it.

    An answer lapses when its scan moves. What is yielded gets the new doubts, by scan id.
    """
    people, raised = list(subject_ids), dict[str, Doubt]()
    before = _filed(archive, people)
    yield raised
    after, check = _filed(archive, people), _Check(archive, at_hand or {})
    upset = {key for key, then in before.items() if key not in after}
    upset |= {key for key in before.keys() - upset if after[key].basis != before[key].basis}
    for scan_id, now in after.items():
        scan, answer = now.scan, now.scan.right_finger
        if answer is not None and before.get(scan_id, now).place != now.place:
            _state(archive, scan_id, right_finger=(answer := None))
        doubt = scan.doubt
        if reads_frames and (scan_id not in before or scan_id in upset or (upset and doubt)):
            doubt = check.doubt_of(now)
        if doubt != scan.doubt:
            _state(archive, scan_id, doubt=doubt)
            raised |= {scan_id: doubt} if doubt else {}
        check.note(now, doubt, answer)


def _state(archive: Archive, scan_id: str, **facts: object) -> None:
    """State a scan's facts in the open act, without its reason, which may name another subject."""
    with archive.act() as act:
        act.state(ScanEntry, scan_id, "", **facts)


def _filed(archive: Archive, subject_ids: list[str]) -> dict[str, _Filed]:
    """The subjects' good scans by id: visit by visit, and the accepted before their repeats."""
    catalogue, found = archive.catalogue, {}
    for person in sorted({s.id for s in map(catalogue.subject_with_id, subject_ids) if s}):
        pairing = Pairing(catalogue.history_of(person))
        for visit in pairing.history.visits:
            baselines = pairing.before(visit.id).baseline
            for scan in (*visit.accepted.values(), *visit.scans):
                if scan.status in ("accepted", "repeat") and scan.id not in found:
                    found[scan.id] = _Filed(scan, visit, baselines)
    return found


class _Check:
    """Goes through scans in their order. It reads beneath the blinding, and tells no figure."""

    def __init__(self, archive: Archive, at_hand: Patterns) -> None:
        self._archive, self._at_hand = archive, at_hand
        self._pattern = lru_cache(_KEPT_PATTERNS)(self._read)
        self._suspect: set[str] = set()
        self._vouched: dict[tuple[str, str], Scan] = {}
        """By subject and joint, the latest scan that somebody has said is of the right finger."""
        self._last_of_visit: dict[str, Scan] = {}

    def note(self, filed: _Filed, doubt: Doubt | None, right_finger: bool | None) -> None:
        if right_finger:
            self._vouched[filed.place] = filed.scan
        elif doubt or right_finger is False:
            self._suspect.add(filed.scan.id)
        self._last_of_visit[filed.visit.id] = filed.scan

    def doubt_of(self, filed: _Filed) -> Doubt | None:
        scan, accepted = filed.scan, filed.visit.accepted[filed.scan.joint]
        baseline = filed.baselines.get(scan.joint)
        is_repeat = accepted.id != scan.id and not (baseline and accepted.id in self._suspect)
        if (own := accepted if is_repeat else baseline) is None:
            # All that can show at a joint's first scan is that the finger was not changed.
            last = self._last_of_visit.get(filed.visit.id)
            joint = self._resembled(scan, [last] if last else [])
            return Doubt(unlike=None, resembles=joint) if joint else None
        match = self._match(scan, own)
        if match is None or match.identity is Identity.SAME:
            return None
        # A false alarm that has been answered must not come back at every visit.
        vouched = None if is_repeat else self._vouched.get(filed.place)
        if vouched and (again := self._match(scan, vouched)) and again.identity is Identity.SAME:
            return None
        others = {**filed.visit.accepted, **filed.baselines}.values()
        joint = self._resembled(scan, others) if match.can_tell else None
        if joint is None and match.identity is not Identity.DIFFERENT:
            return None
        return Doubt(unlike="accepted scan" if is_repeat else "baseline", resembles=joint)

    def _resembled(self, scan: Scan, others: Iterable[Scan]) -> str | None:
        """The other joint that the scan is clearly of, if there is one."""
        found = [
            (match.likeness, other.joint)
            for other in others
            if other.joint != scan.joint and other.id not in self._suspect
            if (match := self._match(scan, other)) and match.identity is Identity.SAME
        ]
        return max(found)[1] if found and max(found)[0] >= CLEARLY_SAME else None

    def _match(self, scan: Scan, other: Scan) -> FingerMatch | None:
        earlier = self._pattern(other.id)
        now = earlier and self._pattern(scan.id)
        return match_fingers(now, earlier) if now and earlier else None

    def _read(self, scan_id: str) -> VeinPattern | None:
        if scan_id in self._at_hand:
            return self._at_hand[scan_id]
        scan = self._archive.catalogue.scan(scan_id)
        try:
            return pattern_of(self._archive.recording(scan), scan.setup)
        except (StorageError, InputError):  # a damaged baseline must not cost today's scan
            return None
