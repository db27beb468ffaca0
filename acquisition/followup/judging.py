"""Comparisons within an archive. They are worked out on request, and so are never stale."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from rascan.acquisition.archive import Archive
from rascan.acquisition.archive.act import Act
from rascan.acquisition.archive.catalogue import Catalogue
from rascan.acquisition.archive.entries import Judgment, VerdictEntry
from rascan.acquisition.followup.comparison import Comparison, comparisons_of
from rascan.acquisition.followup.pairing import Earlier, Pairing, Since
from rascan.acquisition.followup.pairs import NO_SITE_MODEL, Judge, Pair, judges_of
from rascan.acquisition.followup.placements import LATEST_REPEATS
from rascan.acquisition.records import Scan, repeat_groups
from rascan.classify import Model, Repeatability, retraining_advice
from rascan.core.errors import InputError

_KEPT_SUBJECTS = 16


class Judging:
    """Comparisons within an archive. It caches the model, subjects and repeats: keep it briefly."""

    def __init__(
        self, archive: Archive, model: str | None = None, records: Catalogue | None = None
    ) -> None:
        self._archive, self.records = archive, records or archive.view
        self._asked_for = archive.models.load(model) if model else None
        self._active, self._unusable = None, None
        if model is None and (name := archive.models.active_name):
            try:
                self._active = archive.models.load(name)
            except InputError as error:  # this must not cost a scan, nor let another model judge
                self._unusable = f"The active model cannot be used. {error}"
        self.pairing = lru_cache(_KEPT_SUBJECTS)(self._pairing)
        self.repeatability = lru_cache(self._repeatability)

    def compare(self, baseline: Scan, followup: Scan) -> Comparison:
        return self.with_repeats(self.compare_all([(baseline, followup)])[0])

    def compare_all(self, pairs: Sequence[Pair]) -> list[Comparison]:
        return comparisons_of(pairs, self.judges_of(pairs))

    def judges_of(self, pairs: Sequence[Pair]) -> list[Judge]:
        """The model that judges each pair here, or the reasons why none does."""
        found = judges_of(pairs, self._asked_for, self._active)
        if self._unusable is None:
            return found
        withheld = (() if isinstance(each, Model) else each for each in found)
        return [(self._unusable, *(r for r in each if r != NO_SITE_MODEL)) for each in withheld]

    def since(self, since: Since, pairing: Pairing, scans: Iterable[Scan]) -> dict[str, Comparison]:
        """The comparison of each of these good scans that has an earlier one, by scan id."""
        return self._since(since, [(pairing.before(scan.visit_id), scan) for scan in scans])

    def of_history(
        self, *pairings: Pairing, others: Iterable[Since] = ("first", "previous")
    ) -> dict[Since, dict[str, Comparison]]:
        """Each accepted scan's comparisons, by its id. The same two scans give one object."""
        accepted = [
            (pairing.before(scan.visit_id), scan)
            for pairing in pairings
            for scan in pairing.history.scans
            if scan.status == "accepted"
        ]
        found: dict[Since, dict[str, Comparison]] = {}
        found["baseline"] = usual = self._since("baseline", accepted)
        for since in others:
            differing = [
                (earlier, scan)
                for earlier, scan in accepted
                if earlier.scans(since).get(scan.joint) is not earlier.baseline.get(scan.joint)
            ]
            found[since] = usual | self._since(since, differing)
        return found

    def _since(self, since: Since, scans: Iterable[tuple[Earlier, Scan]]) -> dict[str, Comparison]:
        paired = [
            (earlier, baseline, scan)
            for earlier, scan in scans
            if scan.result.ok and (baseline := earlier.scans(since).get(scan.joint))
        ]
        comparisons, found = self.compare_all([each[1:] for each in paired]), {}
        for (earlier, baseline, scan), comparison in zip(paired, comparisons, strict=True):
            stand_in = earlier.stand_in(since, baseline)
            found[scan.id] = replace(comparison, stand_in=stand_in) if stand_in else comparison
        return found

    def with_baseline(self, scan: Scan, since: Since = "baseline") -> Comparison | None:
        comparison = self.since(since, self.pairing(scan.subject_id), [scan]).get(scan.id)
        return comparison and self.with_repeats(comparison)

    def with_repeats(self, comparison: Comparison) -> Comparison:
        """The same, with what the station's repeats say of each input."""
        if comparison.change is None:
            return comparison
        setup = comparison.followup.setup
        return replace(comparison, repeatability=self.repeatability(setup.station, setup.is_real))

    def retraining_advice(self, is_real: bool) -> str | None:
        """Whether this station's later repeats show that the active model should be renewed."""
        if self._active is None or self._active.simulated == is_real:
            return None
        scans = self.records.repeated_scans(self._archive.home.station, is_real, LATEST_REPEATS)
        seen = {(scan.visit_id, scan.joint) for scan in scans if scan.id in self._active.scan_ids}
        later = (scan for scan in scans if (scan.visit_id, scan.joint) not in seen)
        return retraining_advice(self._active, repeat_groups(later))

    def _pairing(self, subject_id: str) -> Pairing:
        return Pairing(self.records.history_of(subject_id))

    def _repeatability(self, station: str, is_real: bool) -> Repeatability | None:
        scans = self.records.repeated_scans(station, is_real, LATEST_REPEATS)
        return Repeatability.from_repeats(repeat_groups(scans))


def record_verdict(archive: Archive, act: Act, scan_id: str, given: Comparison | None) -> None:
    """Journal the verdict that a scan has now, or that it has none."""
    judgment = None
    if given and given.verdict and given.model and given.change:
        assert isinstance(given.baseline, Scan)
        judgment = Judgment(
            baseline_scan=given.baseline.id,
            baseline=dict(given.change.baseline),
            followup=dict(given.change.followup),
            placements=given.change.placements,
            model=given.model.name,
            model_id=archive.models.id_of(given.model.name),
            outcome=given.verdict.outcome,
            probability=given.verdict.probability,
            change_grades=given.verdict.change_grades,
            worsened=bool(given.verdict.worsened),
        )
    act.add(VerdictEntry, scan_id, {"verdict": judgment})


def record_first_verdicts(archive: Archive, act: Act, subject: str, scan_ids: set[str]) -> None:
    """Journal the verdicts on one subject's scans that have just been entered, hidden or not."""
    pairing = Pairing(archive.catalogue.history(subject))
    scans = list(pairing.history.scans)
    # A further placement changes the reading, and so the verdict, of its joint's accepted scan.
    placed = {(s.visit_id, s.joint) for s in scans if s.id in scan_ids and s.placement}
    new = [
        scan
        for scan in scans
        if scan.id in scan_ids or (scan.placement == 1 and (scan.visit_id, scan.joint) in placed)
    ]
    judging = Judging(archive, records=archive.catalogue)
    for scan_id, comparison in judging.since("baseline", pairing, new).items():
        if comparison.verdict:
            record_verdict(archive, act, scan_id, comparison)
