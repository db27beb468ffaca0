"""Frames whose true curve is a formula, and which share no code with the simulator."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from scipy.special import ndtr

from rascan.core.frame import Floats, Pixels

FIELD_MM = 38.4
FULL_SCALE = 4095
_OFFSET = 64.0
_ELECTRONS_PER_COUNT = 2.5
_READ_NOISE = 3.0

SHAPES: dict[str, Callable[[Floats], Floats]] = {
    "Gaussian": lambda u: np.exp(-(u**2) / 2),
    "skewed": lambda u: np.exp(-(u**2) / 2) * ndtr(2 * u),
    "heavy tails": lambda u: (1 + u**2 / 3) ** -2,
    "skewed, heavy tails": lambda u: 1 / (np.exp(-1.6 * u) + np.exp(u)),
    "blunt": lambda u: np.exp(-(u**2) / 2 - u**4 / 8),
}


@cache
def _landmarks(shape: str) -> tuple[float, float, float, float]:
    """Mode, height, width at half height and second derivative, by brute force."""
    u, step = np.linspace(-5, 5, 200_001, retstep=True)
    curve = SHAPES[shape](u)
    top = int(curve.argmax())
    bend = (curve[top - 20] - 2 * curve[top] + curve[top + 20]) / (20 * step) ** 2
    return u[top], curve[top], np.count_nonzero(curve > curve[top] / 2) * step, bend


@dataclass(frozen=True)
class AnalyticJoint:
    """A glow on a 12-bit sensor with shot and read noise. Positions are from the frame's middle."""

    shape: str = "Gaussian"
    fwhm_mm: float = 20.0
    height_mm: float = 14.0
    peak: float = 2400.0
    """Counts at an exposure of 1."""
    x_mm: float = 0.0
    y_mm: float = 0.0
    speckle: float = 0.0
    """Contrast, in grains of 0.12 mm."""
    vein_depth: float = 0.0
    """Of two veins, each 1.2 mm wide, that cross the line."""
    exposure: float = 1.0
    room_light: float = 0.0
    """Counts in the middle of the frame; 20% less on the left, and more on the right."""
    hot_share: float = 0.0
    width_px: int = 320

    @property
    def mm_per_px(self) -> float:
        return FIELD_MM / self.width_px

    @property
    def curvature(self) -> float:
        _, height, width, bend = _landmarks(self.shape)
        return self.peak * bend / height * (width / self.fwhm_mm) ** 2

    def light(self) -> Floats:
        """Counts that the laser adds, before speckle and noise."""
        x, y = (
            (np.arange(size) - (size - 1) / 2) * self.mm_per_px - middle
            for size, middle in ((self.width_px, self.x_mm), (self.width_px * 4 // 5, self.y_mm))
        )
        mode, height, width, _ = _landmarks(self.shape)
        along = SHAPES[self.shape](mode + x * width / self.fwhm_mm) / height
        light = np.outer(0.5 ** ((2 * y / self.height_mm) ** 2), along * self.peak * self.exposure)
        for at_mm, slant in ((-1.5, 0.5), (6.0, -0.3)) if self.vein_depth else ():
            from_vein_mm = x - at_mm - slant * y[:, None]
            light *= 1 - self.vein_depth * 0.5 ** np.minimum((from_vein_mm / 0.6) ** 2, 40)
        return light

    def frames(self, seed: int, count: int = 1) -> Pixels:
        rng = np.random.default_rng([seed, 0])
        light = self.light()
        if self.speckle:
            grains = rng.gamma(self.speckle**-2, self.speckle**2, (256, 320))
            light *= cv2.resize(grains, light.shape[::-1], interpolation=cv2.INTER_NEAREST)
        return self.read_out(light, rng, count)

    def dark_frames(self, seed: int, count: int = 1) -> Pixels:
        nothing = np.zeros((self.width_px * 4 // 5, self.width_px))
        return self.read_out(nothing, np.random.default_rng([seed, 1]), count)

    def read_out(self, light: Floats, rng: np.random.Generator, count: int = 1) -> Pixels:
        """(count, height, width)."""
        light = light + self.room_light * self.exposure * np.linspace(0.8, 1.2, self.width_px)
        counts = rng.standard_normal((count, *light.shape), np.float32)
        counts *= np.sqrt(light / _ELECTRONS_PER_COUNT + _READ_NOISE**2)
        counts += light + _OFFSET
        hot = np.random.default_rng(0).integers(0, light.size, int(self.hot_share * light.size))
        counts.reshape(count, -1)[:, hot] = FULL_SCALE
        return np.rint(counts).clip(0, FULL_SCALE).astype(np.uint16)
