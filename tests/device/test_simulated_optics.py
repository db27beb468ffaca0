"""The diffusion model against Monte Carlo, and against a closed form that needs no data."""

import math
from dataclasses import replace

import numpy as np
import pytest

from rascan.device.simulated import Finger, Optics
from rascan.device.simulated.diffusion import through_slab

MIDDLE = np.zeros(1)
X_MM = np.linspace(-30, 30, 1201)


def half_height_width(x, curve):
    fine = np.linspace(x[0], x[-1], 6001)
    return np.ptp(fine[np.interp(fine, x, curve) > curve.max() / 2])


def curve_of(finger, **placed):
    size_mm = finger.diameter_mm
    return through_slab(finger.optics(**placed), size_mm, size_mm).per_mm2(X_MM, MIDDLE)[0]


@pytest.mark.parametrize(
    ("thickness_mm", "absorption", "total"),
    [(15, 0.01, 0.04187), (15, 0.03, 0.00756), (20, 0.01, 0.01754)],
)
def test_slab_meets_monte_carlo(reference_data, thickness_mm, absorption, total):
    path = reference_data / "optics" / f"slab_{thickness_mm}mm_mua{absorption}.csv"
    r_mm, theirs = np.loadtxt(path, delimiter=",", skiprows=1, unpack=True)
    slab = through_slab(Optics(absorption, 1.0), thickness_mm)

    def rings(profile):
        """Power in each 4 mm ring out to 24 mm; beyond, Monte Carlo has few photons."""
        return (2 * math.pi * r_mm * 0.5 * profile).reshape(-1, 8).sum(axis=1)[:6]

    def rms_radius(profile):
        return math.sqrt(np.average(r_mm**2, weights=r_mm * profile))

    # The model treats the two directions differently, so both must be right.
    for ours in (slab.per_mm2(r_mm, MIDDLE)[0], slab.per_mm2(MIDDLE, r_mm)[:, 0]):
        assert rings(ours) == pytest.approx(rings(theirs), rel=0.07)
        assert rms_radius(ours) == pytest.approx(rms_radius(theirs), rel=0.01)
        assert (math.pi * r_mm * ours).sum() == pytest.approx(total, rel=0.025)


@pytest.mark.parametrize(("name", "bone_share"), [("homogeneous", 0), ("two_bones", 5 / 9)])
def test_finger_is_close_to_a_monte_carlo_cylinder(reference_data, name, bone_share):
    path = reference_data / "optics" / f"cylinder_{name}.csv"
    z_mm, theirs, _ = np.loadtxt(path, delimiter=",", skiprows=1, unpack=True)
    soft = Optics(0.01, 1.0)
    finger = Finger(
        18 * math.pi,
        bone_share=bone_share,
        skew=0,
        soft_tissue=soft,
        bone=Optics(0.02, 2.0),
        fluid=soft,
    )
    within_30_deg = np.linspace(-4.5, 4.5, 9)
    ours = through_slab(finger.optics(), 18, 18).per_mm2(z_mm, within_30_deg).mean(axis=0)
    assert ours.sum() == pytest.approx(theirs.sum(), rel=0.1)
    assert ours.max() == pytest.approx(theirs.max(), rel=0.1)
    assert half_height_width(z_mm, ours) == pytest.approx(half_height_width(z_mm, theirs), rel=0.1)


def test_slab_meets_the_method_of_images():
    absorption, scattering, thickness_mm = 0.012, 1.3, 17.0
    diffusion_mm = 1 / (3 * (absorption + scattering))
    decay, margin_mm = math.sqrt(absorption / diffusion_mm), 2 * 2.945 * diffusion_mm
    r_mm = np.arange(0.0, 20.0)
    expected = 0
    for m in range(-3, 4):
        centre_mm = 2 * m * (thickness_mm + 2 * margin_mm)
        for sign, at_mm in ((1, 3 * diffusion_mm), (-1, -2 * margin_mm - 3 * diffusion_mm)):
            depth_mm = thickness_mm - centre_mm - at_mm
            far_mm = np.hypot(r_mm, depth_mm)
            flux = depth_mm * (1 + decay * far_mm) * np.exp(-decay * far_mm) / far_mm**3
            expected += sign * flux / (4 * math.pi)
    ours = through_slab(Optics(absorption, scattering), thickness_mm).per_mm2(r_mm, MIDDLE)[0]
    assert ours == pytest.approx(expected, rel=0.1)


def test_inflammation_darkens_widens_and_swells():
    fingers = [Finger(inflammation=grade) for grade in range(4)]
    curves = [curve_of(finger) for finger in fingers]
    assert (np.diff([curve.max() for curve in curves]) < 0).all()
    assert (np.diff([half_height_width(X_MM, curve) for curve in curves]) > 0).all()
    assert (np.diff([finger.circumference_mm for finger in fingers]) > 0).all()


def test_thicker_bone_at_the_palm_skews_the_light_toward_the_tip():
    even = Finger(skew=0)
    assert np.average(X_MM, weights=curve_of(even)) == pytest.approx(0, abs=1e-6)
    assert np.average(X_MM, weights=curve_of(replace(even, skew=0.2))) > 0.2
