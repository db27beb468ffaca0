"""What a measurement gives: nine features, or the causes of a refusal."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from rascan.core.frame import Floats

FEATURE_NAMES = (
    "peak",
    "curvature",
    "area",
    "offset",
    "width",
    "skewness",
    "kurtosis",
    "moment5",
    "moment6",
)

FEATURE_VERSION = 1
"""Raised whenever the same frames would give other numbers; models and scans record it.

Replay compares features to the bit, so within a version even the order of a sum must stay.
"""


class ProblemKind(StrEnum):
    SATURATED = "saturated"
    TOO_DARK = "too dark"
    NO_FINGER = "no finger"
    CUT_OFF = "cut off"
    NOT_ONE_BELL = "not one bell"
    LIGHT_LEAK = "light leak"
    MOVEMENT = "movement"
    UNUSABLE = "unusable"
    """A file among several that holds no image to measure."""


@dataclass(frozen=True)
class Problem:
    """One cause of a refusal. The message names it and says what to do."""

    kind: ProblemKind
    message: str

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class Guide:
    """Whatever is known for placing the finger, refused or not. Rough: never a result.

    Positions are in the upright frame, and None where no light was found.
    """

    spot_x_px: float | None = None
    spot_y_px: float | None = None
    band_rows: tuple[int, int] | None = None
    """The first row of the band, and the one after its last."""
    brightness: float | None = None
    """The top of the glow as a fraction of full scale, as `brightness` gives it."""
    saturated_share: float = 0.0
    """Of the pixels at the top of the curve."""
    cut_off_edges: tuple[str, ...] = ()
    """Of "left", "right", "top" and "bottom"."""


@dataclass(frozen=True)
class Measurement:
    """One frame or burst, measured or refused. Positions are in the upright frame."""

    problems: tuple[Problem, ...] = ()
    features: Mapping[str, float] | None = None
    center_x_px: float | None = None
    """The curve's centroid."""
    line_y_px: float | None = None
    fwhm_px: float | None = None
    curve: Floats | None = field(default=None, compare=False, repr=False)
    """The corrected line in the unit of `peak`, one value a column. A refusal may have one too."""
    mm_per_px: float | None = None
    intensity_unit: str = "counts"
    guide: Guide = Guide()
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.problems

    @property
    def length_unit(self) -> str:
        return "px" if self.mm_per_px is None else "mm"

    @property
    def feature_units(self) -> dict[str, str]:
        light, length = self.intensity_unit, self.length_unit
        units = (light, f"{light}/{length}²", f"{light}·{length}", length, length, "", "", "", "")
        return dict(zip(FEATURE_NAMES, units, strict=True))

    def to_json(self) -> dict[str, object]:
        return {
            "ok": self.ok,
            "problems": [problem.message for problem in self.problems],
            "center_x_px": self.center_x_px,
            "line_y_px": self.line_y_px,
            "fwhm_px": self.fwhm_px,
            "features": None if self.features is None else dict(self.features),
            "length_unit": self.length_unit,
            "intensity_unit": self.intensity_unit,
            "notes": list(self.notes),
        }
