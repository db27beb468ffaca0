"""A home's records: the way in to reading them, and to adding to them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from blake3 import blake3

from rascan.acquisition.archive import incoming, scan_file, sweeping
from rascan.acquisition.archive.act import Act
from rascan.acquisition.archive.calibrations import Calibrations, measure_on
from rascan.acquisition.archive.catalogue import Catalogue
from rascan.acquisition.archive.entries import SubjectEntry, VisitEntry
from rascan.acquisition.archive.migration import opened_ledger
from rascan.acquisition.archive.models import Models
from rascan.acquisition.archive.protocols import Protocols
from rascan.acquisition.archive.view import View
from rascan.acquisition.fields import checked_reason
from rascan.acquisition.history import Visit
from rascan.acquisition.home import Home
from rascan.acquisition.protocol import Protocol
from rascan.acquisition.recording import Recording
from rascan.acquisition.records import Basis, Scan, ScanRecord, Setup
from rascan.acquisition.schedule import offered_visit, usual_joints
from rascan.acquisition.settings import Settings, read_settings
from rascan.core.errors import InputError, RascanError
from rascan.core.files import make_folder, write_atomically
from rascan.core.joint import Joint

if TYPE_CHECKING:
    from rascan.features import Measurement


class Archive:
    """A home's records. Threads may share one, and any number of processes may have their own."""

    def __init__(self, home: Path | str, *, create: bool = False) -> None:
        self.home = Home(Path(home))
        self.home.open(create=create)
        with ExitStack() as stack:
            self.ledger = stack.enter_context(opened_ledger(self.home))
            incoming.settle(self.home, self.ledger)
            sweeping.settle(self.home, self.ledger)
            self._closing = stack.pop_all()
        self.catalogue = Catalogue(self.home, self.ledger)
        """Hides nothing: it is for the station and for the archive's own upkeep."""
        self.protocols = Protocols(self.home, self.ledger)
        self.view = View(self.catalogue, self.protocols.in_force)
        self.models = Models(self.home.models, self.catalogue, self.choose)
        self.calibrations = Calibrations(self.home, self.catalogue)
        self.journal_protocol()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    @cached_property
    def settings(self) -> Settings:
        """The settings as first read. The study's part is kept current in `protocol`."""
        return read_settings(self.home.settings)

    @property
    def protocol(self) -> Protocol:
        """The study's protocol, as it is in force at this moment."""
        return self.protocols.in_force()

    def journal_protocol(self) -> None:
        """Enter an edit of `[study]` in the journal, if there has been one."""
        # Spoilt settings and read-only media are told by the commands that they hinder.
        with suppress(RascanError, OSError):
            if not self.protocols.is_journalled():
                with self.act() as act:
                    self.protocols.journal(act)

    def check_settings_are_current(self) -> None:
        """Refuse to go on after an edit: whoever lowered the power must not get the old one."""
        self.journal_protocol()
        if read_settings(self.home.settings).but(study=self.settings.study) != self.settings:
            raise InputError(f"{self.home.settings} has changed. Restart the daemon to use it.")

    @contextmanager
    def act(
        self, by: str | None = None, reason: str | None = None, *, keep: bool = True
    ) -> Iterator[Act]:
        """One transaction, which any begun inside it join. Without `keep` it is only tried."""
        reason = reason if reason is None else checked_reason(reason)
        with self.ledger.writing(keep=keep):
            yield Act(
                self.ledger,
                self.catalogue,
                self.home.station,
                by,
                reason,
                protocol=self.protocols.in_force,
                has_users=self.home.users.exists,
            )

    def choose(self, what: str, value: object) -> None:
        with self.act() as act:
            act.choose(what, value)

    def measure(self, recording: Recording, setup: Setup, basis: Basis) -> "Measurement":
        return measure_on(recording, setup, basis, self.calibrations.file_of(setup, basis))

    def recording(self, scan: Scan) -> Recording:
        """A scan's raw frames, checked against their checksum. A hidden scan's are refused."""
        if scan.hidden:
            raise InputError(f"The study is blinded. {scan.hidden_because}")
        scan_file.check(path := Path(scan.file), scan.checksums)
        return scan_file.read_recording(path, scan.exposure)

    def measurement(self, scan: Scan) -> "Measurement":
        """A scan measured again, which gives its curve too."""
        return self.measure(self.recording(scan), scan.setup, scan.result.basis)

    def write_file(self, record: ScanRecord, recording: Recording) -> str:
        """Store a scan's file, and return its checksum. The scan shows once it is entered."""
        return store_file(self.home.scan_file(record.id), scan_file.encode(record, recording))

    def grade(self, subject: str, visit: str, joint: str, grade: int, by: str | None) -> None:
        with self.act(by) as act:
            act.grade(self.catalogue.history(subject).visit(visit), str(Joint.parse(joint)), grade)

    def set_baseline(
        self, subject: str, visit: str, reason: str, by: str | None = None, is_baseline: bool = True
    ) -> None:
        """Begin a new treatment period at this visit, as when the drug changes; or undo that."""
        with self.act(by, reason) as act:
            chosen = self.catalogue.history(subject).visit(visit)
            act.state(VisitEntry, chosen.id, is_baseline=is_baseline)

    def date_visit(self, subject: str, visit: str, day: date, reason: str, by: str | None) -> None:
        with self.act(by, reason) as act:
            act.state(VisitEntry, self.catalogue.history(subject).visit(visit).id, date=day)

    def note_subject(self, subject: str, notes: str, by: str | None = None) -> None:
        """Add a subject, or replace their notes."""
        with self.act(by) as act:
            act.state(SubjectEntry, act.subject(subject).ids, notes=notes)

    def open_visit(
        self, subject: str, name: str | None, joints: tuple[str, ...] | None, by: str | None = None
    ) -> Visit:
        """Make it the visit at the bench: by default the one due, with the baseline's joints."""
        self.check_clock()
        self.check_takes_scans(subject)
        self.journal_protocol()
        with self.act(by) as act:
            history = self.catalogue.history_of(act.subject(subject).id)
            name = name or offered_visit(history, self.protocol)
            visit = history.visit_for(name, date.today())
            visit_id = visit.id if visit else act.new_visit(history.subject, name, date.today())
            planned = (
                joints or (visit and visit.joints) or usual_joints(history, self.protocol, visit)
            )
            act.state(VisitEntry, visit_id, joints=tuple(str(Joint.parse(j)) for j in planned))
            act.plan_placements(visit_id, visit)
            act.choose("visit", visit_id)
        opened = self.view.visit(visit_id)
        assert opened is not None
        return opened

    def visit_at_bench(self) -> Visit | None:
        """The one opened last, while it goes on: yesterday's patient has gone home."""
        for opening in self.catalogue.choices("visit", 1):
            visit = self.view.visit(self.catalogue.chosen("visit"))
            # An earlier day's visit can be opened again today, for a joint that was missed.
            is_reopened = visit and visit.last_active and visit.spans(date.today())
            if visit and (visit.is_current or (is_reopened and opening.at.date() == date.today())):
                return visit
        return None

    def check_takes_scans(self, subject: str) -> None:
        """Refuse early what entering the scan would: a locked study, or a withdrawn subject."""
        self.ledger.check_unlocked()
        if known := self.catalogue.find_subject(subject):
            known.check_takes_scans()

    def check_clock(self) -> None:
        """Refuse a clock that was set back, which would turn a follow-up into a baseline."""
        latest = self.catalogue.last_scanned_visit(self.home.station)
        if latest and latest.date > date.today():
            raise InputError(
                f"This computer says that today is {date.today()}, but it has taken scans dated "
                f"{latest.date}. Set its clock. If it is their date that is wrong, correct it "
                "with `rascan amend SCAN --date`."
            )


def store_file(path: Path, content: bytes | memoryview) -> str:
    """Write one of the archive's files durably, folders included, and return its checksum."""
    make_folder(path.parent)
    write_atomically(path, content)
    return blake3(content).hexdigest()
