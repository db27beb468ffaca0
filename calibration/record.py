"""A calibration: what is known of one camera in one geometry. It is revised, never changed."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np

from rascan.calibration.correction import SensorCorrection
from rascan.calibration.dark import DarkField
from rascan.calibration.drift import PhantomReference
from rascan.calibration.flat import FlatField
from rascan.calibration.linearity import Linearity
from rascan.calibration.scale import Scale
from rascan.core.errors import InputError
from rascan.core.frame import UPRIGHT, Orientation
from rascan.core.plain import plain


@dataclass(frozen=True)
class Geometry:
    """The camera, the frames it delivers, and how it is mounted."""

    camera: str
    """Model and serial number."""
    width_px: int
    height_px: int
    full_scale: int
    orientation: Orientation = UPRIGHT

    def described(self) -> tuple[str, ...]:
        mirrored = " and mirrored" if self.orientation.mirrored else ""
        return (
            f"camera {self.camera}",
            f"{self.width_px}x{self.height_px} pixels",
            f"a full scale of {self.full_scale}",
            f"a mounting turned by {self.orientation.rotation_deg}°{mirrored}",
        )


@dataclass(frozen=True, eq=False)
class Calibration:
    """The steps done so far. One that is None has not been done."""

    version: int
    """Counts a station's calibrations from 1. Each scan names its own by this."""
    created_at: datetime
    geometry: Geometry
    dark: DarkField | None = None
    flat: FlatField | None = None
    scale: Scale | None = None
    linearity: Linearity | None = None
    reference: PhantomReference | None = None

    def __post_init__(self) -> None:
        if self.dark:
            self._adopt("dark", self.dark.offset, self.dark.bad_pixels)
        if self.flat:
            self._adopt("flat field", self.flat.response, self.flat.bad_pixels)

    @property
    def mm_per_px(self) -> float | None:
        return self.scale.mm_per_px if self.scale else None

    @property
    def missing_steps(self) -> tuple[str, ...]:
        steps = ("dark", "flat", "scale", "linearity", "reference")
        return tuple(step for step in steps if getattr(self, step) is None)

    @cached_property
    def correction(self) -> SensorCorrection:
        found = [step.bad_pixels for step in (self.dark, self.flat) if step]
        bad_pixels = np.unique(np.concatenate([np.empty((0, 2), np.intp), *found]), axis=0)
        bad_pixels.flags.writeable = False
        return SensorCorrection(
            self.dark.offset if self.dark else None,
            self.flat.response if self.flat else None,
            bad_pixels,
        )

    def require(self, geometry: Geometry) -> None:
        """Refuse any camera or geometry but this calibration's own."""
        for own, other in zip(self.geometry.described(), geometry.described(), strict=True):
            if own != other:
                raise InputError(
                    f"Calibration {self.version} was made for {own}, not for {other}. Restore "
                    "that, or calibrate again."
                )

    def revised(
        self,
        created_at: datetime,
        geometry: Geometry | None = None,
        *,
        dark: DarkField | None = None,
        flat: FlatField | None = None,
        scale: Scale | None = None,
        linearity: Linearity | None = None,
        reference: PhantomReference | None = None,
    ) -> "Calibration":
        """The next version, with the steps given done anew.

        Another geometry keeps only the phantom's reference, which a bridge can carry over.
        """
        kept = self
        if geometry not in (None, self.geometry):
            kept = Calibration(self.version, created_at, geometry, reference=self.reference)
        return replace(
            kept,
            version=self.version + 1,
            created_at=created_at,
            dark=dark or kept.dark,
            flat=flat or kept.flat,
            scale=scale or kept.scale,
            linearity=linearity or kept.linearity,
            reference=reference or kept.reference,
        )

    def to_json(self) -> dict[str, object]:
        """Everything but the arrays."""
        dark, flat = self.dark, self.flat
        return {
            "version": self.version,
            "created_at": plain(self.created_at),
            "geometry": plain(self.geometry),
            "dark": dark and {"read_noise": dark.read_noise, "clipped_share": dark.clipped_share},
            "flat": flat and {"noise": flat.noise},
            "bad_pixels": len(self.correction.bad_pixels),
            "scale": plain(self.scale),
            "linearity": plain(self.linearity),
            "reference": plain(self.reference),
        }

    def _adopt(self, step: str, image: np.ndarray, bad_pixels: np.ndarray) -> None:
        """Check that a step's arrays fit the sensor, and make them read-only."""
        shape = (self.geometry.height_px, self.geometry.width_px)
        if image.shape != shape or ((bad_pixels < 0) | (bad_pixels >= shape)).any():
            raise InputError(
                f"The {step} was not measured on this camera's {shape[1]}x{shape[0]} pixels."
            )
        image.flags.writeable = bad_pixels.flags.writeable = False
