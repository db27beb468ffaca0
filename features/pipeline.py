"""From a frame or burst to a `Measurement`."""

import cv2
import numpy as np

from rascan.calibration import SensorCorrection
from rascan.core.frame import UPRIGHT, Orientation, Pixels
from rascan.features.result import FEATURE_NAMES, Guide, Measurement, Problem, ProblemKind


def measure(
    pixels: Pixels,
    *,
    dark: Pixels | None = None,
    full_scale: float | None = None,
    exposure_ms: float | None = None,
    gain_db: float = 0.0,
    power_mw: float | None = None,
    mm_per_px: float | None = None,
    correction: SensorCorrection | None = None,
    orientation: Orientation = UPRIGHT,
) -> Measurement:
    """The nine features of a frame or burst."""
    lit = orientation.upright(pixels.reshape(-1, *pixels.shape[-2:]))
    rows = cv2.blur(lit[0, :, ::16].mean(axis=1), (1, 31)).ravel()
    y = int(np.flatnonzero(rows >= (rows.max() + rows.min()) / 2).mean())
    band = slice(max(y - 20, 0), y + 21)
    curve = lit[:, band].mean(axis=(0, 1)) - rows.min()
    if dark is not None:
        off = orientation.upright(dark.reshape(-1, *dark.shape[-2:]))
        curve += rows.min() - off[:, band].mean(axis=(0, 1))
    if curve.max() < 10:
        return Measurement((Problem(ProblemKind.TOO_DARK, "Too dark."),))
    curve /= (exposure_ms or 1) * (power_mw or 1) * 10 ** (gain_db / 20)
    unit = mm_per_px or 1
    top = np.flatnonzero(curve > curve.max() / 2)
    x = np.arange(curve.size)
    a, b, c = np.polyfit(top, curve[top], 2)
    weights = np.clip(curve - 0.2 * curve.max(), 0, None)
    centre = np.average(x, weights=weights)
    m = [np.average((x - centre) ** k, weights=weights) for k in range(7)]
    values = [c - b * b / 4 / a, 2 * a / unit**2, curve.sum() * unit, (centre + b / 2 / a) * unit]
    values += [m[2] ** 0.5 * unit, *(m[k] / m[2] ** (k / 2) for k in range(3, 7))]
    features = dict(zip(FEATURE_NAMES, map(float, values), strict=True))
    guide = Guide(float(centre), y, (band.start, band.stop))
    return Measurement((), features, float(centre), y, top.size, curve, mm_per_px, guide=guide)


def brightness(
    pixels: Pixels, full_scale: float, orientation: Orientation = UPRIGHT
) -> float:
    """The top of the glow as a fraction of full scale."""
    return float(cv2.medianBlur(pixels[::16, ::16].astype(np.float32), 3).max() / full_scale)


def finger_present(
    pixels: Pixels, full_scale: float, *, exposure_ms: float, power_mw: float, gain_db: float = 0.0
) -> bool:
    """Whether a broad glow is seen."""
    view = pixels[::16, ::16].astype(np.float32)
    return bool(np.quantile(view, 0.9) - np.quantile(view, 0.05) > 0.01 * full_scale)
