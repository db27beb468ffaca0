"""Every figure of docs/measurement.md. All frames are synthetic, and 1280x1024 unless said."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from benchmarks.analytic_finger import AnalyticFinger
from benchmarks.analytic_joint import SHAPES, AnalyticJoint
from rascan.acquisition.sequence import record
from rascan.core.frame import Floats
from rascan.device.simulated import Fault, Finger, Placement, Sensor, SimulatedRig, cohort
from rascan.features import FEATURE_NAMES, Measurement, measure
from rascan.features.bell import Cells, fit_bell, outline
from rascan.features.moments import Window

DISTURBANCES = {
    "moved 3 mm right, 2 mm down": {"x_mm": 3.0, "y_mm": 2.0},
    "moved 2 mm left, 4 mm up": {"x_mm": -2.0, "y_mm": -4.0},
    "half the exposure": {"exposure": 0.5},
    "room light, 20% of the peak": {"room_light": 500.0},
    "1 hot pixel in 1,000": {"hot_share": 1e-3},
}
_IN_PERCENT = [name not in ("offset", "skewness", "moment5") for name in FEATURE_NAMES]


def measured(joint: AnalyticJoint, seeds: Iterable[int], with_dark: bool) -> list[Measurement]:
    return [
        measure(
            joint.frames(seed),
            dark=joint.dark_frames(seed) if with_dark else None,
            exposure_ms=joint.exposure,
            mm_per_px=joint.mm_per_px,
        )
        for seed in seeds
    ]


def table(measurements: Sequence[Measurement]) -> Floats:
    """(measurements, features). A refusal is an error here."""
    assert all(one.ok for one in measurements), [one.problems for one in measurements]
    return np.array([[one.features[name] for name in FEATURE_NAMES] for one in measurements])


def errors(joint: AnalyticJoint, measurements: Sequence[Measurement]) -> Floats:
    """Of peak, width at half height and curvature, as shares of the truth."""
    peak, curvature = table(measurements).T[:2]
    fwhm_mm = np.array([one.fwhm_px for one in measurements]) * joint.mm_per_px
    return np.c_[peak / joint.peak, fwhm_mm / joint.fwhm_mm, curvature / joint.curvature] - 1


def shift(before: Floats, after: Floats) -> Floats:
    """Of each feature's mean, over the larger of one repeat's standard deviation and 1%."""
    allowed = np.maximum(before.std(axis=0, ddof=1), 0.01 * np.abs(before.mean(axis=0)))
    return np.abs(after.mean(axis=0) - before.mean(axis=0)) / allowed


def accuracy() -> None:
    print("Worst error of 5 shapes x 3 widths x 2 seeds x (dark, no dark): peak, FWHM, curvature")
    conditions = {
        "sensor noise": {},
        "5% speckle": {"speckle": 0.05},
        "5% speckle, 10% veins": {"speckle": 0.05, "vein_depth": 0.1},
        "20% speckle, 30% veins": {"speckle": 0.2, "vein_depth": 0.3},
    }
    for name, condition in conditions.items():
        joints = [
            AnalyticJoint(shape, fwhm_mm, 0.7 * fwhm_mm, width_px=1280, **condition)
            for shape in SHAPES
            for fwhm_mm in (14, 20, 26)
        ]
        found = np.vstack(
            [
                errors(joint, measured(joint, (2 * n, 2 * n + 1), dark))
                for n, joint in enumerate(joints)
                for dark in (True, False)
            ]
        )
        print(f"  {name:24}", *(f"{error:6.1%}" for error in np.abs(found).max(axis=0)))


def invariance() -> None:
    print("Largest shift of a mean over 50 seeds, as a share of what is allowed")
    for speckle in (0.0, 0.05):
        joint = AnalyticJoint("skewed", speckle=speckle, width_px=1280)
        for dark in (True, False):
            before = table(measured(joint, range(50), dark))
            for name, change in DISTURBANCES.items():
                after = table(measured(replace(joint, **change), range(50, 100), dark))
                shifts = shift(before, after)
                worst = FEATURE_NAMES[shifts.argmax()]
                print(f"  {speckle=} {dark=!s:5} {name:28} {shifts.max():.2f} {worst}")


def scan(rig: SimulatedRig, finger: Finger, placement: Placement | None = None) -> Measurement:
    rig.place(finger, placement=placement)
    return record(rig.camera, rig.laser, 2.0).measure(rig.mm_per_px)


def repeatability() -> None:
    rig, fingers = SimulatedRig(), [case.baseline.finger for case in cohort(12, 12)]
    placements = {
        "fixed": lambda _: Placement(),
        "fixed, new speckle": lambda seed: Placement(speckle_seed=seed),
        "placed anew": lambda _: None,
    }
    print("SD of 8 scans, pooled over 12 joints:", *FEATURE_NAMES)
    for name, placement in placements.items():
        scans = [[scan(rig, finger, placement(n)) for n in range(8)] for finger in fingers]
        values = np.array([table(repeats) for repeats in scans])
        scaled = values / np.where(_IN_PERCENT, values.mean(axis=1, keepdims=True) / 100, 1)
        pooled = scaled.var(axis=1, ddof=1).mean(axis=0) ** 0.5
        print(
            f"  {name:20}",
            *(f"{sd:.2g}{'%' * pc}" for sd, pc in zip(pooled, _IN_PERCENT, strict=True)),
        )
    _windows(scans)


def _windows(scans: list[list[Measurement]]) -> None:
    print("SD between placements over SD between joints: width, skewness, kurtosis, 5th, 6th")
    for reach in (0.6, 0.8, 1.0, 1.2, 1.5):
        window = Window(reach)

        def shape(one: Measurement, window: Window = window) -> list[float]:
            cells = Cells(one.curve)
            moments = window.moments(cells, fit_bell(cells, outline(cells, one.fwhm_px)))
            return list(moments[2:])

        values = np.array([[shape(one) for one in repeats] for repeats in scans])
        within = values.var(axis=1, ddof=1).mean(axis=0) ** 0.5
        print(f"  reach {reach}:", (within / values.mean(axis=1).std(axis=0, ddof=1)).round(2))


def refusals() -> None:
    print("Outcomes of whole scans at 320x256")
    rig = SimulatedRig(sensor=Sensor(320, 256))
    fingers = [case.baseline.finger for case in cohort(100, 1000)]
    for fault in (None, *Fault):
        outcomes: Counter[str] = Counter()
        for finger in fingers if fault is None else fingers[::10]:
            rig.place(finger, fault)
            problems = record(rig.camera, rig.laser, 2.0).measure(rig.mm_per_px).problems
            outcomes[" + ".join(problem.kind for problem in problems) or "measured"] += 1
        print(f"  {fault or 'no fault':14}", dict(outcomes))
    offsets_mm = np.random.default_rng(0).uniform(-4, 4, (1000, 2))
    frames = (AnalyticFinger(person, *mm).frame() for person, mm in enumerate(offsets_mm))
    print(
        "  analytic fingers with bright bands:", sum(not measure(f).ok for f in frames), "refused"
    )


if __name__ == "__main__":
    refusals()
    repeatability()
    accuracy()
    invariance()
