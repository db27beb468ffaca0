import math
import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from rascan.core.errors import InputError
from rascan.core.joint import ALL_JOINTS
from rascan.device.simulated import cohort, finger_of
from rascan.device.simulated.placement import PlacedFinger
from rascan.device.simulated.scenes import View


def log_brightness(finger):
    return math.log(PlacedFinger(finger).light_per_mm2(View(8, 8, 0.5)).mean())


def test_a_pseudonym_has_the_same_finger_in_another_process():
    code = "from rascan.device.simulated import finger_of; print(finger_of('P-17', 'R-PIP2', 1))"
    environment = os.environ | {"PYTHONHASHSEED": "99"}
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, env=environment)
    assert printed.strip() == str(finger_of("P-17", "r pip 2", 1))


def test_every_person_and_joint_differs():
    fingers = {finger_of(subject, joint) for subject in ("A", "Å") for joint in ALL_JOINTS}
    assert len(fingers) == 2 * len(ALL_JOINTS)


@pytest.mark.parametrize("circumference_mm", [25, 61.5, 150])
def test_a_typed_circumference_is_the_fingers(circumference_mm):
    finger = finger_of("A", "L-MCP3", 2, circumference_mm)
    assert finger.circumference_mm == pytest.approx(circumference_mm)
    assert math.isfinite(log_brightness(finger))


def test_impossible_fingers_and_studies_are_refused():
    with pytest.raises(InputError, match="620 mm"):
        finger_of("A", "L-MCP3", circumference_mm=620)
    with pytest.raises(InputError, match="0 to 3"):
        finger_of("A", "L-MCP3", inflammation=math.nan)
    for patients, joints in ((0, 0), (5, 4), (1, 29), (10**6, 10**6)):
        with pytest.raises(InputError, match="cannot have"):
            cohort(patients, joints)


def test_a_visit_changes_blood_flow_in_the_whole_hand():
    days = [str(day) for day in range(60)]
    one, other = (
        np.log([finger_of("A", joint, visit=day).perfusion for day in days])
        for joint in ("R-PIP2", "R-PIP3")
    )
    assert 0.05 < one.std() < 0.13
    assert 0.4 < np.corrcoef(one, other)[0, 1] < 0.9


def test_people_differ_more_than_inflammation_changes_them():
    cases = cohort(60, 60)
    before = np.array([log_brightness(case.baseline.finger) for case in cases])
    after = np.array([log_brightness(case.followup.finger) for case in cases])
    assert before.std() > 1.5 * np.sqrt(np.mean((after - before) ** 2))


def test_the_default_study_is_shaped_like_the_papers():
    cases = cohort()
    assert cases == cohort() != cohort(seed=1)
    assert len({(case.subject, case.joint) for case in cases}) == len(cases) == 72
    assert len({case.subject for case in cases}) == 22
    assert 42 <= sum(case.improved for case in cases) <= 50


def test_grades_and_tape_are_noisy_and_unbiased():
    cases = cohort(250, 500)
    assert np.mean([case.improved for case in cases]) == pytest.approx(46 / 72, abs=0.07)
    seen = [visit for case in cases for visit in (case.baseline, case.followup)]
    tape_mm = [visit.circumference_mm - visit.finger.circumference_mm for visit in seen]
    assert (np.mean(tape_mm), np.std(tape_mm)) == pytest.approx((0, 0.7), abs=0.08)
    assert {visit.grade for visit in seen} == {0, 1, 2, 3}
    assert 0.1 < np.mean([visit.grade != round(visit.finger.inflammation) for visit in seen]) < 0.35


@pytest.mark.parametrize(("patients", "joints"), [(1, 1), (2, 56), (7, 9)])
def test_a_study_of_any_size(patients, joints):
    counts = Counter(case.subject for case in cohort(patients, joints))
    assert (len(counts), counts.total()) == (patients, joints)
