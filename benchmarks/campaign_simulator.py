"""The figures of docs/simulator.md."""

import math
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.harness import REFERENCE_DATA
from rascan.acquisition.sequence import record
from rascan.calibration.dark import DARK_FRAMES
from rascan.calibration.drift import Parts, PhantomReference
from rascan.calibration.flat import FLAT_FRAMES, measure_flat
from rascan.calibration.scale import measure_scale
from rascan.device.simulated import (
    Finger,
    FlatTarget,
    Optics,
    Phantom,
    Placement,
    ScaleTarget,
    Sensor,
    SimulatedRig,
    cohort,
)
from rascan.device.simulated.diffusion import through_slab

MIDDLE = np.zeros(1)


def slabs(folder: Path) -> None:
    for thickness_mm, absorption in ((15, 0.01), (15, 0.03), (20, 0.01)):
        path = folder / f"slab_{thickness_mm}mm_mua{absorption}.csv"
        r_mm, theirs = np.loadtxt(path, delimiter=",", skiprows=1, unpack=True)
        slab = through_slab(Optics(absorption, 1.0), thickness_mm)
        along, across = slab.per_mm2(r_mm, MIDDLE)[0], slab.per_mm2(MIDDLE, r_mm)[:, 0]
        power = r_mm * np.array([theirs, along, across])
        total, rings = power.sum(axis=1), power.reshape(3, -1, 8).sum(axis=2)[:, :6]
        radius = np.sqrt(power @ r_mm**2 / total)
        total, rings, radius = (abs(x[1:] / x[0] - 1).max() for x in (total, rings, radius))
        print(f"{path.stem}: total {total:.1%}, worst ring {rings:.1%}, RMS radius {radius:.1%}")


def cylinders(folder: Path) -> None:
    soft, bone = Optics(0.01, 1.0), Optics(0.02, 2.0)
    for name, share in (("homogeneous", 0), ("two_bones", 5 / 9)):
        path = folder / f"cylinder_{name}.csv"
        z_mm, theirs, _ = np.loadtxt(path, delimiter=",", skiprows=1, unpack=True)
        finger = Finger(
            18 * math.pi, bone_share=share, skew=0, soft_tissue=soft, bone=bone, fluid=soft
        )
        ours = (
            through_slab(finger.optics(), 18, 18).per_mm2(z_mm, np.linspace(-4.5, 4.5, 9)).mean(0)
        )
        fine_mm = np.linspace(-20, 20, 4001)
        widths = [np.sum(np.interp(fine_mm, z_mm, y) > y.max() / 2) for y in (ours, theirs)]
        print(
            f"{path.stem}: total {ours.sum() / theirs.sum() - 1:+.1%}, "
            f"peak {ours.max() / theirs.max() - 1:+.1%}, width {widths[0] / widths[1] - 1:+.1%}"
        )


def people() -> None:
    x_mm = np.linspace(-30, 30, 601)

    def curve(finger: Finger) -> np.ndarray:
        slab = through_slab(finger.optics(), finger.diameter_mm, finger.diameter_mm, 1.5)
        return finger.skin_transmission * slab.per_mm2(x_mm, MIDDLE)[0]

    cases = cohort(500, 1000)
    curves = np.array([[curve(c.baseline.finger), curve(c.followup.finger)] for c in cases])
    before, after = np.log(curves.max(axis=2)).T
    widths_mm = 0.1 * (curves > curves.max(axis=2, keepdims=True) / 2).sum(axis=2)
    change = np.sqrt(np.mean((after - before) ** 2))
    print(f"log peak: SD {before.std():.2f} between joints, RMS change {change:.2f}")
    print("half-height width, mm, 5/50/95%:", np.percentile(widths_mm, (5, 50, 95)).round(1))
    improved = [sum(case.improved for case in cohort(seed=seed)) for seed in range(100)]
    print(f"improved of 72, 100 seeds: {np.mean(improved):.1f}, SD {np.std(improved):.1f}")


def calibration() -> None:
    rig, now, parts = SimulatedRig(), datetime.now(UTC), Parts("A", "laser", "camera", 785)

    def burst(thing, count: int, exposure_ms: float, lit: bool = True) -> list:
        rig.place(thing)
        rig.camera.set_exposure(exposure_ms)
        rig.laser.on(2, 10) if lit else rig.laser.off()
        return [frame.pixels for frame in islice(rig.camera.frames(), count)]

    def peak(thing, light_factor: float = 1.0) -> float:
        rig.place(thing, placement=Placement())
        return record(rig.camera, rig.laser, 2).measure(light_factor=light_factor).features["peak"]

    dark = burst(FlatTarget(), DARK_FRAMES, 7.5, lit=False)
    flat = measure_flat(burst(FlatTarget(), FLAT_FRAMES, 7.5), dark, 4095)
    good = np.ones(rig.sensor.shape, bool)
    good[tuple(flat.bad_pixels.T)] = False
    truth = rig.sensor.response[good]
    error = flat.response[good] / truth * truth.mean() - 1
    print(f"flat field: RMS {error.std():.2%}, worst pixel {abs(error).max():.2%}")

    scales = [measure_scale(burst(ScaleTarget(turn), 1, 18)).mm_per_px for turn in range(0, 90, 5)]
    print(f"scale, worst of 18 turns: {abs(np.divide(scales, Sensor().mm_per_px) - 1).max():.3%}")

    reference, before = PhantomReference.first(parts, peak(Phantom()), now), peak(Finger())
    rig.throughput = 0.85
    factor = reference.check(parts, peak(Phantom()), now).light_factor
    print(f"peak after a corrected 15% loss: {peak(Finger(), factor) / before - 1:+.2%}")


if __name__ == "__main__":
    if (optics := REFERENCE_DATA / "optics").is_dir():
        slabs(optics)
        cylinders(optics)
    people()
    calibration()
