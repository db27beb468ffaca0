"""The records as they may be seen. Everything that shows or exports them reads them here."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import lru_cache

from rascan.acquisition.archive.catalogue import Catalogue
from rascan.acquisition.archive.entries import Entry, ScanEntry, VerdictEntry
from rascan.acquisition.archive.hiding import why_hidden, why_scan_is_hidden, without_figures
from rascan.acquisition.author import AUTHOR
from rascan.acquisition.history import Visit
from rascan.acquisition.protocol import Protocol
from rascan.acquisition.records import Result, Scan

_FOR_GRADERS = "A grader sees no measurement."
_IS_UNBLINDED = ContextVar("is_unblinded", default=False)


class View(Catalogue):
    """A catalogue whose hidden scans hold no measurement, so that no output can give one away."""

    def __init__(self, catalogue: Catalogue, protocol: Callable[[], Protocol]) -> None:
        super().__init__(catalogue._home, catalogue._ledger)
        # Records are kept as they are, and hidden as they leave, so each is read once for both.
        self._visits, self._subjects = catalogue._visits, catalogue._subjects
        self._protocol = protocol

    @property
    def is_blinded(self) -> bool:
        """Whether the study is."""
        return self._protocol().blinded

    def entries_of(self, *things: str) -> list[Entry]:
        return list(self.entries_as_seen(super().entries_of(*things)))

    def entries_filing_under(self, *owners: str) -> list[Entry]:
        return list(self.entries_as_seen(super().entries_filing_under(*owners)))

    def entries_as_seen(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """The same entries, without what was measured on hidden scans, or concluded from them."""
        if not self._hides():
            yield from entries
            return

        @lru_cache(maxsize=1024)
        def is_hidden(scan_id: str) -> bool:
            return (scan := self.find_scan(scan_id)) is None or scan.hidden

        unshown = set()
        for entry in entries:
            if isinstance(entry, VerdictEntry):
                judgment = entry.facts["verdict"]
                if is_hidden(entry.about) or (
                    is_hidden(judgment.baseline_scan) if judgment else entry.about in unshown
                ):
                    unshown.add(entry.about)
                    continue
            elif isinstance(entry, ScanEntry) and is_hidden(entry.about):
                entry = _hidden_entry(entry)
            yield entry

    def _hides(self) -> bool:
        return AUTHOR.get().role == "grader" or (not _IS_UNBLINDED.get() and self.is_blinded)

    def _sight(self) -> Callable[[Visit], Visit]:
        if not self._hides():
            return super()._sight()
        if AUTHOR.get().role == "grader":
            return lambda visit: _hiding(visit, _FOR_GRADERS)
        graders = self._protocol().graders
        return lambda visit: _hiding(visit, why_hidden(visit, graders, visit.is_current))


@contextmanager
def hiding_nothing() -> Iterator[None]:
    """Lift the blinding for this thread.

    It is for `study.blinding.unblinded` alone, which first puts it into the audit trail.
    """
    mark = _IS_UNBLINDED.set(True)
    try:
        yield
    finally:
        _IS_UNBLINDED.reset(mark)


def _hiding(visit: Visit, why: str | None) -> Visit:
    """The visit with all its scans hidden for that reason; given none, only the ungraded ones."""
    reasons = [why or why_scan_is_hidden(scan) for scan in visit.scans]
    if not any(reasons):
        return visit
    scans = (
        _hidden(scan, reason) if reason else scan
        for scan, reason in zip(visit.scans, reasons, strict=True)
    )
    conflicts = (
        replace(each, claims=tuple(replace(c, value=_hidden_result(c.value)) for c in each.claims))
        if each.fact == "result"
        else each
        for each in visit.conflicts
    )
    return replace(visit, scans=tuple(scans), conflicts=tuple(conflicts))


def _hidden(scan: Scan, why: str) -> Scan:
    """The scan without anything that follows from its frames, as the exposure does."""
    return replace(
        scan,
        result=_hidden_result(scan.result),
        exposure=scan.exposure.but(exposure_ms=None),
        setup=scan.setup.but(camera_settings={}),
        checksum="",
        other_checksums=(),
        fellows=(),
        hidden=True,
        hidden_because=why,
    )


def _hidden_result(result: Result) -> Result:
    """The result reduced to whether the scan could be measured, and if not, what to do."""
    return Result(
        feature_version=result.feature_version,
        basis=result.basis,
        problems=tuple(map(without_figures, result.problems)),
        center_x_px=None,
        line_y_px=None,
        fwhm_px=None,
        features={} if result.ok else None,
    )


def _hidden_entry(entry: ScanEntry) -> ScanEntry:
    facts = entry.facts.copy()
    if "result" in facts:
        facts["result"] = _hidden_result(facts["result"])
    if "unnamed_checksum" in facts:
        facts["unnamed_checksum"] = ""
    if taking := facts.get("taking"):
        facts["taking"] = taking.but(
            exposure=taking.exposure.but(exposure_ms=None),
            setup=taking.setup.but(camera_settings={}),
            checksum="",
            once_key=None,
        )
    return entry.but(facts=facts)
