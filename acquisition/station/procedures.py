"""The steps of a calibration: what the operator puts in, which frames are taken, what is kept."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

import numpy as np

from rascan.acquisition.archive import Archive
from rascan.acquisition.archive.calibrations import DAILY_CHECK
from rascan.acquisition.records import Scan, Setup
from rascan.acquisition.requests import CalibrationRequest, Step
from rascan.acquisition.station.beam import MAX_EXPOSURE_MS, Beam
from rascan.acquisition.station.burst import record_with, take
from rascan.acquisition.station.daily_check import keep_check, retake_text
from rascan.calibration.dark import DARK_FRAMES, measure_dark
from rascan.calibration.drift import Parts, PhantomReference
from rascan.calibration.flat import FLAT_FRAMES, measure_flat
from rascan.calibration.linearity import EXPOSURE_STEPS, measure_linearity
from rascan.calibration.record import Calibration, Geometry
from rascan.calibration.scale import measure_scale
from rascan.classify.repeatability import MIN_REPEATS
from rascan.core.errors import InputError
from rascan.core.files import make_folder
from rascan.core.frame import Frame, Pixels

FIRST_PHANTOM = "A"
INSTRUCTIONS: dict[Step, str] = {
    "dark": "Put the cap on the lens. The laser stays off.",
    "flat": "Take the cap off, and lay the clean diffuser in the finger rest.",
    "linearity": "Leave the diffuser in the finger rest.",
    "scale": "Lay the printed scale target flat on the diffuser, facing the camera.",
    "reference": "Seat the reference phantom in the finger rest.",
    "check": "Seat the reference phantom in the finger rest.",
    "bridge": "For a new laser or camera, seat the reference phantom. For a new phantom, run the "
    "daily check with the old one first, then seat the new one and give its name.",
}
FULL_CALIBRATION: tuple[Step, ...] = ("dark", "flat", "linearity", "scale", "reference")
REPEATS_INSTRUCTION = "Take the finger right out of the rest, and put it in again."
REPEATS_SCANS = MIN_REPEATS + 1
_BRIDGE_WITHIN = timedelta(minutes=15)
_MOST_CLIPPED = 0.05


@dataclass(frozen=True)
class StepResult:
    step: Step
    passed: bool
    message: str
    calibration: int
    """The version in force after the step."""
    next_step: Step | None
    """In a whole calibration."""
    retake: tuple[str, ...]
    """The scans that a failed daily check has cost their verdicts."""


class Procedure:
    """One step. It refuses unsuitable frames, and then keeps nothing."""

    def __init__(
        self,
        archive: Archive,
        beam: Beam,
        setup: Setup,
        geometry: Geometry,
        request: CalibrationRequest,
    ) -> None:
        self._archive, self._store = archive, archive.calibrations
        self._beam, self._setup, self._geometry, self._request = beam, setup, geometry, request
        self._now = datetime.now().astimezone()
        self._last = self._latest()
        self._passed, self._cancels_check, self._retake = True, False, list[Scan]()

    @property
    def phantom(self) -> str:
        reference = self._last.reference
        return self._request.phantom or (reference.parts.phantom if reference else FIRST_PHANTOM)

    def run(self) -> StepResult:
        step = self._request.step
        message = getattr(self, f"_{step}")()
        if self._cancels_check:
            message += " Today's daily check no longer counts: run it again before the next scan."
        retake = tuple(scan.id for scan in self._retake)
        return StepResult(
            step, self._passed, message, self._last.version, self._next_step(), retake
        )

    def _next_step(self) -> Step | None:
        step, reference = self._request.step, self._last.reference
        if step not in FULL_CALIBRATION[:-1]:
            return None
        following = FULL_CALIBRATION[FULL_CALIBRATION.index(step) + 1]
        if following != "reference" or reference is None or self._request.anew:
            return following
        return "bridge" if self._parts.changes_from(reference.parts) else "check"

    def _dark(self) -> str:
        short, long = self._unlit(1e-3, DARK_FRAMES), self._unlit(MAX_EXPOSURE_MS / 2, DARK_FRAMES)
        dark = measure_dark(short, long, self._geometry.full_scale)
        self._keep(self._last.revised(self._now, self._geometry, dark=dark), changes_light=True)
        text = f"Read noise is {dark.read_noise:.1f} counts; {len(dark.bad_pixels)} pixels are hot."
        if dark.clipped_share > _MOST_CLIPPED:
            text += (
                f" {dark.clipped_share:.0%} of the pixels read zero, so faint light is lost: raise "
                "the black level in the camera maker's viewer, and do this step again."
            )
        return text

    def _flat(self) -> str:
        with closing(self._diffuser_frames(FLAT_FRAMES)) as lit:
            flat = measure_flat(lit, self._unlit(None, DARK_FRAMES), self._geometry.full_scale)
        self._keep(self._last.revised(self._now, self._geometry, flat=flat), changes_light=True)
        low, high = np.percentile(flat.response[::4, ::4], (1, 99))
        return f"The response runs from {low:.0%} to {high:.0%} of its mean across the frame."

    def _scale(self) -> str:
        with closing(self._diffuser_frames(4)) as lit:
            frames = list(lit)
        scale = measure_scale(frames, self._request.ruler_mm)
        self._keep(self._last.revised(self._now, self._geometry, scale=scale))
        return f"One pixel is {scale.mm_per_px:.5f} mm, from {scale.dots} dots."

    def _linearity(self) -> str:
        beam, lit = self._beam, []
        beam.watch_diffuser()
        with beam.lit():
            usual_ms = beam.settle_exposure().exposure_ms
            for share in EXPOSURE_STEPS:
                beam.expose(min(usual_ms * share, MAX_EXPOSURE_MS))
                lit.append((beam.exposure_ms, _pixels(take(beam.lit_frames(), 2))))
                self._check_covered()
        steps = ((exposure_ms, frames, self._unlit(exposure_ms, 2)) for exposure_ms, frames in lit)
        linearity = measure_linearity(steps, self._geometry.full_scale)
        self._keep(self._last.revised(self._now, self._geometry, linearity=linearity))
        return f"Counts follow exposure within {linearity.worst_deviation:.2%}."

    def _reference(self) -> str:
        if self._last.reference and not self._request.anew:
            raise InputError(
                "There is a reference already, and no scan after a new one can be compared with "
                "any before it. After a change of phantom, laser or camera, bridge instead; "
                "otherwise confirm that you want to start anew."
            )
        self._keep_reference(PhantomReference.first(self._parts, self._brightness(), self._now))
        return f"Phantom {self.phantom} is the reference. Check against it on each day of use."

    def _check(self) -> str:
        check = self._known_reference().check(self._parts, self._brightness(), self._now)
        self._retake = keep_check(self._archive, check, self._setup, self._request.operator)
        self._passed = check.passed
        return f"{check.message} {retake_text(self._retake)}" if self._retake else check.message

    def _bridge(self) -> str:
        old, check = self._known_reference(), self._store.daily_check
        if self.phantom == old.parts.phantom:
            bridged = old.bridge(self._parts, self._brightness(), self._now)
        elif self._parts.changes_from(old.parts) != ("phantom",):
            raise InputError(f"Bridge the laser or camera first, with phantom {old.parts.phantom}.")
        elif check and timedelta(0) <= self._now - check.taken_at <= _BRIDGE_WITHIN:
            old_brightness = old.brightness * (1 + check.drift)
            bridged = old.bridge(self._parts, old_brightness, self._now, self._brightness())
        else:
            raise InputError(
                f"Both phantoms must see the same light. Run the daily check with phantom "
                f"{old.parts.phantom}, and bridge to {self.phantom} straight after it."
            )
        self._keep_reference(bridged)
        new = " and ".join(bridged.parts.changes_from(old.parts))
        return f"Scans with the new {new} can be compared with earlier ones."

    @property
    def _parts(self) -> Parts:
        setup = self._setup
        return Parts(self.phantom, setup.laser or "", setup.camera or "", setup.wavelength_nm)

    def _latest(self) -> Calibration:
        begins_anew = self._request.step == FULL_CALIBRATION[0]
        latest = self._store.latest_if_sound() if begins_anew else self._store.latest()
        return latest or Calibration(self._store.own.next_version() - 1, self._now, self._geometry)

    def _known_reference(self) -> PhantomReference:
        if self._last.reference is None:
            raise InputError("There is no reference phantom yet. Calibrate the station first.")
        return self._last.reference

    def _brightness(self) -> float:
        last = self._last
        last.require(self._geometry)
        measurement = record_with(self._beam).measure(
            last.mm_per_px, last.correction, self._setup.orientation
        )
        if measurement.features is None:
            causes = " ".join(map(str, measurement.problems))
            raise InputError(f"The phantom could not be measured. {causes}")
        return measurement.features["peak"]

    def _diffuser_frames(self, count: int) -> Generator[Pixels, None, None]:
        """Lit frames of the diffuser, one at a time, so that a long series needs little memory."""
        self._beam.watch_diffuser()
        with self._beam.lit():
            self._beam.settle_exposure()
            self._check_covered()
            with closing(self._beam.lit_frames()) as frames:
                yield from (frame.pixels for frame in islice(frames, count))
            self._check_covered()

    def _unlit(self, exposure_ms: float | None, count: int) -> Iterator[Pixels]:
        self._beam.expose(exposure_ms or self._beam.exposure_ms)
        with closing(self._beam.frames()) as frames:
            yield from (frame.pixels for frame in islice(frames, count))

    def _check_covered(self) -> None:
        if not self._beam.was_covered:
            raise InputError(f"The camera sees no diffuser. {INSTRUCTIONS[self._request.step]}")

    def _keep(self, calibration: Calibration, changes_light: bool = False) -> None:
        if changes_light and (check := self._store.daily_check):
            self._cancels_check = check.counts_on([self._now.date()])
            with self._archive.act(self._request.operator) as act:
                act.choose(DAILY_CHECK, None)
        make_folder(self._store.own.folder)
        self._store.own.add(calibration)
        self._last = calibration

    def _keep_reference(self, reference: PhantomReference) -> None:
        self._keep(self._last.revised(self._now, reference=reference))
        check = reference.check(reference.parts, reference.brightness, self._now)
        keep_check(self._archive, check, self._setup, self._request.operator)


def _pixels(frames: list[Frame]) -> list[Pixels]:
    return [frame.pixels for frame in frames]
