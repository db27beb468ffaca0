import numpy as np

from rascan.features.registration import Landmarks
from tests.acquisition.placements import misplacements


def test_the_offset_is_the_fingers_and_the_instruction_leads_back():
    trials = list(misplacements(25, seed=1))
    errors_mm = np.abs([np.subtract(told.offset_mm, true_mm) for true_mm, told in trials])
    assert np.median(errors_mm[:, 0]) < 0.5
    assert errors_mm[:, 1].max() < 0.2
    led_back = [
        told.instruction == f"Move toward the {'palm' if along_mm > 0 else 'fingertip'}"
        for (along_mm, _), told in trials
        if abs(along_mm) > 2.5
    ]
    assert np.mean(led_back) > 0.7


def test_frames_with_nothing_in_common_give_no_offset():
    y, x = np.mgrid[-1:1:256j, -1:1:320j]
    glow = 1000 * np.exp(-3 * x**2 - 2 * y**2) * (abs(y) < 0.6)
    first, second = (np.random.default_rng(seed).poisson(glow) for seed in (0, 1))
    assert Landmarks.of(first).offset_along(Landmarks.of(second)) is None
    assert Landmarks.of(first).offset_along(Landmarks.of(np.zeros((256, 320)))) is None
