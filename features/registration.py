"""How far a finger lies from where it lay in another frame.

The glow is no guide to that: it stays over the beam, wherever the finger is. The finger's edges
give the offset across it, and its veins and creases the offset along it.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from rascan.core.frame import Pixels

_COLUMNS = 128
_REACH_ALONG, _REACH_ACROSS = 18, 6
"""In those columns: 5.4 and 1.8 mm in the usual field. Across, it allows for a rolled finger."""
_LEAST_LIKENESS = 0.6
_GLOW_TERMS = np.linalg.qr(np.vander(np.linspace(-1, 1, _COLUMNS), 7))[0].astype(np.float32)
"""An orthonormal basis of the smooth curves that a row of the glow may follow."""


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Lengths are shares of the frame's width."""

    edges: tuple[float, float]
    """Where the light falls off most steeply above and below the glow."""
    texture: Pixels
    """The logarithm of the light, less the glow's own shape."""

    @classmethod
    def of(cls, upright: Pixels) -> "Landmarks":
        height_px, width_px = upright.shape
        size = (_COLUMNS, max(round(_COLUMNS * height_px / width_px), 8))
        light = cv2.resize(upright.astype(np.float32), size, interpolation=cv2.INTER_AREA)
        light -= light.min()
        rows = light.mean(axis=1)
        # The constants keep the noise of dark parts from dominating the logarithms.
        slope = np.gradient(np.log(rows / max(rows.max(), 1e-30) + 0.05))
        top = int(rows.argmax())
        above, below = _steepest(slope[: top + 1]), top + _steepest(-slope[top:])
        smooth = cv2.GaussianBlur(np.log(light / max(light.max(), 1e-30) + 0.03), (0, 0), 1)
        texture = smooth - smooth @ _GLOW_TERMS @ _GLOW_TERMS.T
        return cls(((above + 0.5) / _COLUMNS, (below + 0.5) / _COLUMNS), texture)

    @property
    def middle(self) -> float:
        return sum(self.edges) / 2

    def offset_along(self, earlier: "Landmarks") -> float | None:
        """Toward the fingertip. None if the two have no pattern in common."""
        rows = round(0.72 * _COLUMNS * (earlier.edges[1] - earlier.edges[0]))
        if rows < 3 * _REACH_ACROSS:
            return None
        known = earlier._strip(rows)[_REACH_ACROSS:-_REACH_ACROSS, _REACH_ALONG:-_REACH_ALONG]
        likeness = cv2.matchTemplate(self._strip(rows), known, cv2.TM_CCOEFF_NORMED)
        _, best, _, (column, _) = cv2.minMaxLoc(likeness)
        return (column - _REACH_ALONG) / _COLUMNS if best >= _LEAST_LIKENESS else None

    def _strip(self, rows: int) -> Pixels:
        """The inside of the finger: its edges would match at any offset along it."""
        centre = ((_COLUMNS - 1) / 2, self.middle * _COLUMNS - 0.5)
        strip = cv2.getRectSubPix(self.texture, (_COLUMNS, rows), centre)
        return cv2.subtract(strip, cv2.GaussianBlur(strip, (0, 0), 5))


def _steepest(slope: Pixels) -> float:
    weights = np.clip(slope - slope.max() / 2, 0, None) + 1e-12
    return float(np.average(np.arange(len(slope)), weights=weights))
