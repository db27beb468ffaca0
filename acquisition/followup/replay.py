"""Recorded frames through the live code again. Stored results stay unless asked otherwise."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from rascan.acquisition.archive import Archive, scan_file
from rascan.acquisition.archive.calibrations import basis_of, cached_calibration, measure_on
from rascan.acquisition.archive.catalogue import EVERYTHING, Selection
from rascan.acquisition.archive.entries import Judgment, ScanEntry, VerdictEntry
from rascan.acquisition.archive.facts import in_order
from rascan.acquisition.archive.hiding import without_figures
from rascan.acquisition.followup.amending import watching
from rascan.acquisition.followup.comparison import compare
from rascan.acquisition.followup.judging import Judging
from rascan.acquisition.recording import Recording, result_of
from rascan.acquisition.records import Result, Scan, Setup
from rascan.calibration.record import Geometry
from rascan.classify import Change, Model, Repeatability, Verdict, judge
from rascan.core.errors import InputError, RascanError
from rascan.core.parallel import in_parallel

Recalibration = Path | Literal["recorded", "none"]
"""A calibration file to use in place of each scan's own."""

Call = tuple[str, float]
"""A verdict's outcome and probability."""
_SET_BY_RULE = (0.4, 0.5)
"""What format 1 stored in place of the model's probability, where a rule had decided."""


@dataclass(frozen=True)
class Replayed:
    file: str
    id: str | None = None
    stored: Result | None = None
    new: Result | None = None
    stored_verdict: Call | None = None
    new_verdict: Call | None = None
    error: str | None = None
    hidden: bool = False

    @property
    def problems(self) -> tuple[str, ...]:
        found = self.new.problems if self.new else ()
        return tuple(map(without_figures, found)) if self.hidden else found

    @property
    def differences(self) -> tuple[str, ...]:
        """What came out differently, in words; nothing if it is identical to the bit."""
        stored, new = self.stored, self.new
        if stored is None or new is None:
            return ()
        found = []
        if stored.basis.calibration != new.basis.calibration:
            versions = [result.basis.calibration or "none" for result in (stored, new)]
            found.append("calibration {} -> {}".format(*versions))
        if stored.problems != new.problems:
            found.append(f"now refused: {' '.join(self.problems)}" if new.problems else "now good")
        if stored.features and new.features:
            moved = [
                f"{name} {old:.6g} -> {new.features[name]:.6g}"
                for name, old in stored.features.items()
                if old != new.features.get(name, old)
            ]
            found += ["features"] if moved and self.hidden else moved
        if not found and stored.but(notes=()) != new.but(notes=()):
            found.append("position, scale or feature version")
        if self.stored_verdict != self.new_verdict:
            found.append(
                f"verdict {_call_text(self.stored_verdict)} -> {_call_text(self.new_verdict)}"
            )
        return tuple(found)

    def to_json(self) -> dict[str, Any]:
        new = None if self.hidden else self.new
        return {
            "id": self.id,
            "file": self.file,
            "error": self.error,
            "identical": self.error is None and not self.differences,
            "differences": self.differences,
            "ok": bool(self.new and self.new.ok),
            "problems": self.problems,
            "features": new and new.features,
            "verdict": self.new_verdict and self.new_verdict[0],
            "probability": self.new_verdict and self.new_verdict[1],
        }


class Replay:
    """An archive's replay, by each scan's own calibration and model unless others are named."""

    def __init__(
        self, archive: Archive, calibration: Recalibration = "recorded", model: str | None = None
    ) -> None:
        self._archive, self._calibration = archive, calibration
        self._judging = Judging(archive, model, archive.catalogue)
        self._model = archive.models.load(model) if model else None
        self._model_with_id = lru_cache(archive.models.with_id)
        # A baseline serves several follow-ups, and is usually replayed shortly before them.
        self._result = lru_cache(maxsize=256)(self._measure)

    def run(self, selection: Selection = EVERYTHING, *, keep: bool = False) -> Iterator[Replayed]:
        """Each scan's replay. `keep` makes the changed results current, all at once at the end."""
        if keep:
            self._archive.ledger.check_unlocked()
        changed: list[tuple[Scan, Result]] = []
        scans = self._archive.catalogue.scans(selection)
        for scan, replayed in in_parallel(self._one, ((s, self._is_hidden(s.id)) for s in scans)):
            if (
                keep
                and (new := replayed.new)
                and (new != scan.result or "result" in scan.conflicts)
            ):
                changed.append((scan, new))
            yield replayed
        if changed:
            self._keep(changed)

    def _keep(self, changed: list[tuple[Scan, Result]]) -> None:
        archive = self._archive
        people = {scan.subject_id for scan, _ in changed}
        with archive.act(reason="Replayed.") as act, watching(archive, act, people):
            now = [archive.catalogue.scan(scan.id).result for scan, _ in changed]
            if now != [scan.result for scan, _ in changed]:
                raise InputError(
                    "A scan was measured again meanwhile. Nothing was kept: try again."
                )
            for scan, result in changed:
                if isinstance(self._calibration, Path):
                    archive.calibrations.keep_copy(self._calibration, scan.setup, result.basis)
                act.state(ScanEntry, scan.id, result=result)

    def _is_hidden(self, scan_id: str) -> bool:
        return self._archive.view.scan(scan_id).hidden

    def _one(self, work: tuple[Scan, bool]) -> tuple[Scan, Replayed]:
        scan, is_hidden = work
        replayed = Replayed(scan.file, scan.id, scan.result, hidden=is_hidden)
        try:
            replayed = replace(replayed, new=(new := self._result(scan.id)))
            if not is_hidden:
                stored_verdict, new_verdict = self._verdicts(replace(scan, result=new))
                replayed = replace(replayed, stored_verdict=stored_verdict, new_verdict=new_verdict)
        except RascanError as error:
            replayed = replace(replayed, new=None, error=str(error))
        return scan, replayed

    def _measure(self, scan_id: str) -> Result:
        archive = self._archive
        scan = archive.catalogue.scan(scan_id)
        own_file = archive.calibrations.file_of(scan.setup, scan.result.basis)
        recording = archive.recording(scan)
        return remeasure(recording, scan.setup, scan.result, own_file, self._calibration)

    def _verdicts(self, scan: Scan) -> tuple[Call | None, Call | None]:
        """The verdict as it was given, and as it comes out now."""
        given = self._last_verdict(scan.id)
        baseline = (
            self._judging.pairing(scan.subject_id).before(scan.visit_id).baseline.get(scan.joint)
        )
        then = given and self._archive.catalogue.find_scan(given.baseline_scan)
        if any(self._is_hidden(each.id) for each in (baseline, then) if each):
            return None, None
        model = self._model or (given and self._model_with_id(given.model, given.model_id))
        if not model:  # there was no verdict, or its model has stayed at another station
            return None, None
        if given and self._calibration == "recorded" and self._model is None:
            verdict = _as_at_the_time(scan, given, model)
        elif baseline:
            verdict = compare(self._anew(baseline), self._anew(scan), asked_for=model).verdict
        else:
            verdict = None
        return _stored_call(given, verdict) if given else None, _call(verdict) if verdict else None

    def _anew(self, scan: Scan) -> Scan:
        """The scan, and each placement that is averaged with it, as they are measured now."""
        fellows = tuple(self._anew(each) for each in scan.fellows if isinstance(each, Scan))
        return replace(scan, result=self._result(scan.id), fellows=fellows)

    def _last_verdict(self, scan_id: str) -> Judgment | None:
        """The last that the scan was given; None if it has been measured anew since."""
        given = None
        for entry in in_order(self._archive.catalogue.entries_of(scan_id)):
            if isinstance(entry, VerdictEntry):
                given = entry.facts["verdict"] or given
            elif "result" in entry.facts:
                given = None
        return given


def _as_at_the_time(scan: Scan, given: Judgment, model: Model) -> Verdict | None:
    """The verdict from the inputs of then. None if the model cannot read today's features."""
    if scan.result.features is None:
        return None
    followup = given.followup | (scan.result.features if given.placements[1] == 1 else {})
    if given.repeat_covariance:
        spread = Repeatability(np.array(given.repeat_covariance), given.repeats)
        model = replace(model, repeatability=spread)
    with suppress(InputError):
        return judge(Change(given.baseline, followup, scan.length_unit, given.placements), model)
    return None


def _call(verdict: Verdict) -> Call:
    return verdict.outcome, verdict.probability


def _stored_call(given: Judgment, now: Verdict | None) -> Call:
    """The verdict as stored, or as it is now where that is the same but for rounding."""
    if now and now.outcome == given.outcome:
        by_rule = given.change_grades is None and given.probability in _SET_BY_RULE
        if by_rule or math.isclose(now.probability, given.probability, abs_tol=1e-9):
            return _call(now)
    return given.outcome, given.probability


def replay_files(
    paths: Sequence[Path], archive: Archive | None, calibration: Recalibration = "recorded"
) -> Iterator[Replayed]:
    """Replays of scan files. One whose calibration is not at hand is measured without it."""

    def one(path: Path) -> Replayed:
        try:
            record = scan_file.read_record(path)
            own_file = archive and archive.calibrations.file_of(record.setup, record.result.basis)
            recording = scan_file.read_recording(path, record.exposure)
            at_hand = own_file if own_file and own_file.exists() else None
            new = remeasure(recording, record.setup, record.result, at_hand, calibration)
        except RascanError as error:
            return Replayed(str(path), error=str(error))
        return Replayed(str(path), record.id, record.result, new)

    return in_parallel(one, paths)


def remeasure(
    recording: Recording,
    setup: Setup,
    stored: Result,
    own_file: Path | None,
    calibration: Recalibration,
) -> Result:
    basis, file = stored.basis, own_file
    if isinstance(calibration, Path):
        _, height_px, width_px = recording.lit.shape
        full_scale = int(recording.exposure.full_scale or 0)
        if setup.camera is None:
            raise InputError("Its camera is unknown, so no calibration can be shown to fit it.")
        other = cached_calibration(calibration)
        other.require(Geometry(setup.camera, width_px, height_px, full_scale, setup.orientation))
        basis, file = basis_of(calibration, basis), calibration
    elif calibration == "none" or file is None:
        # The day's drift stays corrected: no calibration file could bring it back.
        basis, file = basis.but(calibration=None, calibration_id=None, flat_field=False), None
    result = result_of(measure_on(recording, setup, basis, file), basis)
    # What was noted about an imported file's format cannot be seen in the stored frames.
    return result.but(notes=tuple(dict.fromkeys(stored.notes + result.notes)))


def _call_text(call: Call | None) -> str:
    if call is None:
        return "none"
    return call[0] if call[1] in _SET_BY_RULE else f"{call[0]} ({call[1]:.3f})"
