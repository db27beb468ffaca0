"""One plain instruction at a time, to bring the finger to where it lay at baseline."""

import math
from dataclasses import dataclass

from rascan.acquisition.records import Scan
from rascan.features import Measurement, ProblemKind

_NEAR_ENOUGH = 0.04
"""Of the frame's width: 1.5 mm in the usual field."""

_FOR_PROBLEM = {
    ProblemKind.NO_FINGER: "Place the finger in the rest",
    ProblemKind.LIGHT_LEAK: "Centre the finger: light passes beside it",
    ProblemKind.SATURATED: "Too bright: shade the scanner",
    ProblemKind.TOO_DARK: "Too dark: is anything covering the finger?",
    ProblemKind.NOT_ONE_BELL: "Take off any ring, and put the joint over the light",
    ProblemKind.MOVEMENT: "Hold still",
}


@dataclass(frozen=True)
class Guidance:
    instruction: str
    ready: bool = False
    along_mm: float | None = None
    """From where the glow lay at baseline, toward the fingertip."""
    across_mm: float | None = None
    """The same, down the picture."""


def guidance(measurement: Measurement, size_px: tuple[int, int], baseline: Scan | None) -> Guidance:
    """`size_px` is the upright frame's (height, width). With no baseline, aim for its middle."""
    kinds = [problem.kind for problem in measurement.problems]
    for kind, instruction in _FOR_PROBLEM.items():
        if kind in kinds:
            return Guidance(instruction)
    x_px = measurement.center_x_px or measurement.guide.spot_x_px
    y_px = measurement.line_y_px or measurement.guide.spot_y_px
    if x_px is None or y_px is None:
        return Guidance(_FOR_PROBLEM[ProblemKind.NO_FINGER])

    height_px, width_px = size_px
    before = baseline.result if baseline and measurement.ok else None
    along_px = x_px - ((before and before.center_x_px) or width_px / 2)
    across_px = y_px - ((before and before.line_y_px) or height_px / 2)
    leeway_px = _NEAR_ENOUGH * width_px * (1 if before else 2)
    ready = measurement.ok and math.hypot(along_px, across_px) <= leeway_px
    if ready:
        instruction = "Hold still, and scan"
    elif abs(along_px) >= abs(across_px):
        instruction = "Move toward the palm" if along_px > 0 else "Move toward the fingertip"
    else:
        instruction = "Move up in the picture" if across_px > 0 else "Move down in the picture"
    if before and (mm_per_px := measurement.mm_per_px):
        return Guidance(instruction, ready, along_px * mm_per_px, across_px * mm_per_px)
    return Guidance(instruction, ready)
