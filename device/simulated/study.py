"""A simulated study: who takes part, how their joints change, and what the clinic writes down."""

from dataclasses import dataclass

import numpy as np

from rascan.core.errors import InputError
from rascan.core.joint import ALL_JOINTS, Joint
from rascan.device.simulated.finger import Finger
from rascan.device.simulated.people import finger_of

MAX_JOINTS = 100_000

_JOINTS_IN_ORDER_OF_USE = [
    [joint for joint in ALL_JOINTS if joint.kind == kind] for kind in ("PIP", "MCP", "DIP")
]
_GRADING_ERROR = 0.3
"""Standard deviation, in grades, before the rheumatologist rounds."""
_TAPE_ERROR_MM = 0.7
_RESPONDERS = 0.8


@dataclass(frozen=True)
class Examination:
    """One joint at one visit."""

    finger: Finger
    """The truth."""
    circumference_mm: float
    """As read from the tape, to the nearest half millimetre."""
    grade: int
    """As the rheumatologist judged it."""


@dataclass(frozen=True)
class Case:
    """One joint, at baseline and six weeks later."""

    subject: str
    joint: Joint
    baseline: Examination
    followup: Examination

    @property
    def improved(self) -> bool:
        """The study's label, which is as fallible as the grades."""
        return self.followup.grade < self.baseline.grade


def cohort(patients: int = 22, joints: int = 72, seed: int = 0) -> tuple[Case, ...]:
    """`joints` cases in all, ordered by patient. Nearly two in three are labelled improved."""
    if not 1 <= patients <= joints <= min(patients * len(ALL_JOINTS), MAX_JOINTS):
        raise InputError(
            f"A study cannot have {joints} joints from {patients} patients: each patient gives 1 "
            f"to {len(ALL_JOINTS)} joints, and the limit is {MAX_JOINTS:,} in all."
        )
    rng = np.random.default_rng(seed)
    spare = np.full(patients, len(ALL_JOINTS) - 1)
    counts = 1 + rng.multivariate_hypergeometric(spare, joints - patients)
    return tuple(
        case
        for number, count in enumerate(counts, 1)
        for case in _patient(f"SIM{seed}-{number:03d}", count, rng)
    )


def _patient(subject: str, count: int, rng: np.random.Generator) -> list[Case]:
    """A drug works on the whole patient or hardly at all, so one's joints tend to go together."""
    joints = [kind[i] for kind in _JOINTS_IN_ORDER_OF_USE for i in rng.permutation(len(kind))]
    activity = rng.normal(2.0, 0.35)
    relief = rng.normal(1.05, 0.3) if rng.random() < _RESPONDERS else rng.normal(-0.1, 0.2)
    cases = []
    for joint in sorted(joints[:count]):
        before = float(np.clip(rng.normal(activity, 0.45), 0.5, 3))
        after = float(np.clip(before - rng.normal(relief, 0.35), 0, 3))
        baseline = examined(finger_of(subject, joint, before, visit="baseline"), rng)
        followup = examined(finger_of(subject, joint, after, visit="follow-up"), rng)
        cases.append(Case(subject, joint, baseline, followup))
    return cases


def examined(finger: Finger, rng: np.random.Generator) -> Examination:
    """The finger as taped and graded once."""
    tape_mm = round(2 * rng.normal(finger.circumference_mm, _TAPE_ERROR_MM)) / 2
    grade = round(rng.normal(finger.inflammation, _GRADING_ERROR))
    return Examination(finger, tape_mm, min(max(grade, 0), 3))
