"""What a stored scan looks like: a small image and its curve, both in the unit of `peak`."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from rascan.acquisition import scan_file
from rascan.acquisition.archive import Archive
from rascan.acquisition.calibrations import measure_on
from rascan.acquisition.records import Basis, Exposure, Scan, Setup
from rascan.core.frame import Floats, Pixels
from rascan.features import Measurement

PICTURE_WIDTH_PX = 480
CURVE_POINTS = 160


@dataclass(frozen=True, eq=False)
class Appearance:
    image: Pixels
    """Upright, float32, and at most PICTURE_WIDTH_PX wide."""
    size_px: tuple[int, int]
    """(height, width) of the upright frame that positions refer to."""
    measurement: Measurement


def appearance(archive: Archive, scan: Scan) -> Appearance:
    basis = scan.result.basis
    details = (part.model_dump_json() for part in (scan.setup, scan.exposure, basis))
    return _appearance(
        scan.file, scan.sha256, archive.calibrations.file_of(scan.setup, basis), *details
    )


def shrunk(upright: Pixels) -> Pixels:
    """By a whole factor, for which OpenCV's averaging is several times as fast."""
    height_px, width_px = upright.shape
    factor = min(-(-width_px // PICTURE_WIDTH_PX), height_px)
    size = (width_px // factor, height_px // factor)
    whole = upright[: size[1] * factor, : size[0] * factor]
    return cv2.resize(whole, size, interpolation=cv2.INTER_AREA)


def thinned(curve: Floats, points: int = CURVE_POINTS) -> Floats:
    """Evenly spaced means across the frame's width."""
    row = cv2.resize(curve[None], (points, 1), interpolation=cv2.INTER_AREA)
    return np.asarray(row[0], np.float64)


@lru_cache(maxsize=32)
def _appearance(
    file: str,
    sha256: str,
    calibration: Path | None,
    setup_json: str,
    exposure_json: str,
    basis_json: str,
) -> Appearance:
    setup = Setup.model_validate_json(setup_json)
    recording = scan_file.read_checked(
        Path(file), sha256, Exposure.model_validate_json(exposure_json)
    )
    measurement = measure_on(recording, setup, Basis.model_validate_json(basis_json), calibration)

    def mean(burst: Pixels) -> Pixels:
        return shrunk(setup.orientation.upright(burst.mean(axis=0, dtype=np.float32)))

    image = mean(recording.lit)
    image -= image.min() if recording.dark is None else mean(recording.dark)
    height_px, width_px = setup.orientation.upright(recording.lit[0]).shape
    if measurement.curve is not None and measurement.line_y_px is not None:
        # Counts become the curve's unit by the ratio of the two along the line.
        line = image[min(int(measurement.line_y_px / height_px * len(image)), len(image) - 1)]
        image *= measurement.curve.mean() / max(float(line.mean()), 1e-9)
    return Appearance(image, (height_px, width_px), measurement)
