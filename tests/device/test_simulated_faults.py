"""The rig through a whole scan, automatic exposure included."""

import pytest

from rascan.acquisition.sequence import record
from rascan.core.joint import ALL_JOINTS
from rascan.device.simulated import Fault, Sensor, SimulatedRig, finger_of

SMALL = Sensor(320, 256)


def scan(finger, fault=None, seed=0):
    rig = SimulatedRig(seed, SMALL)
    rig.place(finger, fault)
    return record(rig.camera, rig.laser, 2.0).measure(rig.mm_per_px)


@pytest.mark.parametrize("fault", Fault)
def test_each_fault_fails_its_own_check(fault):
    for seed, circumference_mm in enumerate((48, 62, 80)):
        finger = finger_of(f"P{seed}", "R-PIP2", seed, circumference_mm)
        problems = scan(finger, fault, seed).problems
        assert fault.name in [problem.kind.name for problem in problems], circumference_mm


@pytest.mark.parametrize("inflammation", [0, 3])
@pytest.mark.parametrize("circumference_mm", [45, 65, 85])
def test_ordinary_fingers_can_be_measured(circumference_mm, inflammation):
    for seed, joint in enumerate(ALL_JOINTS[::7]):
        finger = finger_of(f"P{seed}", joint, inflammation, circumference_mm)
        assert scan(finger, seed=seed).problems == ()
