"""Steady diffusion of light through a slab whose optics vary with depth and along its length.

Solves -div(D grad fluence) + absorption * fluence = source, D = 1 / (3 (absorption + scattering)).
Across the slab the fluence is a sum of sines that vanish just outside its sides. Each sine leaves a
problem in depth and length alone, which finite volumes turn into one banded system.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solveh_banded

from rascan.core.frame import Floats

DEPTH_CELLS = 16
STEP_MM = 1.0
ALONG_MM = np.arange(-40, 41) * STEP_MM
"""Cell centres along the slab, with the beam at zero."""

_REFRACTIVE_INDEX = 1.4
_ENTERING = 1 - ((_REFRACTIVE_INDEX - 1) / (_REFRACTIVE_INDEX + 1)) ** 2
_INTERNAL_REFLECTION = 0.493
"""Effective Fresnel reflectance of diffuse light at the boundary from index 1.4 to air."""
_MISMATCH = (1 + _INTERNAL_REFLECTION) / (1 - _INTERNAL_REFLECTION)
_LAST_SINE_DECAY = 16.0
"""Sines that fade by more than exp(-16) on their way through are left out."""


@dataclass(frozen=True)
class Optics:
    """Absorption and reduced scattering: numbers, or maps of shape (along, depth)."""

    absorption_per_mm: float | Floats
    scattering_per_mm: float | Floats

    def mixed_with(self, other: "Optics", share: float | Floats) -> "Optics":
        return Optics(
            (1 - share) * self.absorption_per_mm + share * other.absorption_per_mm,
            (1 - share) * self.scattering_per_mm + share * other.scattering_per_mm,
        )

    def scaled(self, absorption: float, scattering: float = 1.0) -> "Optics":
        return Optics(self.absorption_per_mm * absorption, self.scattering_per_mm * scattering)


@dataclass(frozen=True, eq=False)
class Transmission:
    """The light on a slab's far face."""

    amplitudes: Floats
    """(sines, along)."""
    span_mm: float
    """The width over which the sines run: the slab's and a margin on either side."""

    def per_mm2(self, along_mm: Floats, across_mm: Floats) -> Floats:
        """Share of the beam's power leaving per mm², shaped (across, along), from the middle."""
        # A cubic between cells, since straight lines would give the peak a corner.
        position = np.clip((along_mm - ALONG_MM[0]) / STEP_MM, 1, len(ALONG_MM) - 2.001)
        cell, t = position.astype(int), position % 1
        a, b, c, d = (self.amplitudes[:, cell + offset] for offset in (-1, 0, 1, 2))
        cubic = b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))
        light: Floats = _sines(across_mm, len(cubic), self.span_mm) @ cubic
        return np.maximum(light, 0, out=light)


def through_slab(
    optics: Optics,
    thickness_mm: float,
    width_mm: float = 100.0,
    beam_sigma_mm: float = 0.0,
    beam_across_mm: float = 0.0,
) -> Transmission:
    """Shine a Gaussian beam on a slab in air, `beam_across_mm` from its middle."""
    shape = (len(ALONG_MM), DEPTH_CELLS)
    absorption = np.broadcast_to(optics.absorption_per_mm, shape)
    diffusion_mm = 1 / (3 * (absorption + optics.scattering_per_mm))
    cell_mm = thickness_mm / DEPTH_CELLS
    at_entry_mm = float(diffusion_mm[len(ALONG_MM) // 2, 0])
    span_mm = width_mm + 4 * _MISMATCH * at_entry_mm
    count = math.ceil(_LAST_SINE_DECAY * span_mm / (math.pi * thickness_mm))
    waves_per_mm = np.arange(1, count + 1) * math.pi / span_mm

    deeper, onward = np.zeros(shape), np.zeros(shape)
    deeper[:, :-1] = 2 / (1 / diffusion_mm[:, :-1] + 1 / diffusion_mm[:, 1:]) / cell_mm**2
    onward[:-1] = 2 / (1 / diffusion_mm[:-1] + 1 / diffusion_mm[1:]) / STEP_MM**2
    # Flux out of a face per unit fluence in the cell beneath it (the partial-current condition).
    escape = 1 / (2 * _MISMATCH + cell_mm / 2 / diffusion_mm[:, [0, -1]])
    loss = absorption + deeper + np.roll(deeper, 1, 1) + onward + np.roll(onward, 1, 0)
    loss[:, [0, -1]] += escape / cell_mm

    bands = np.zeros((count, *shape, DEPTH_CELLS + 1))
    bands[..., 0] = loss + diffusion_mm * waves_per_mm[:, None, None] ** 2
    bands[..., 1], bands[..., -1] = -deeper, -onward

    across = _sines(np.array([beam_across_mm]), count, span_mm)[0] * 2 / span_mm
    across *= np.exp(-((waves_per_mm * beam_sigma_mm) ** 2) / 2)
    along = np.exp(-((ALONG_MM / max(beam_sigma_mm, STEP_MM / 10)) ** 2) / 2)
    # The beam turns diffuse one transport length in; the two nearest cells share it.
    source_cell = np.clip(3 * at_entry_mm / cell_mm - 0.5, 0, DEPTH_CELLS - 1)
    depth = np.maximum(1 - np.abs(np.arange(DEPTH_CELLS) - source_cell), 0)
    source = np.einsum("s,a,d->sad", across, along / along.sum(), depth)
    source *= _ENTERING / (STEP_MM * cell_mm)

    fluence = solveh_banded(
        bands.reshape(-1, DEPTH_CELLS + 1).T,
        source.ravel(),
        lower=True,
        overwrite_ab=True,
        check_finite=False,
    ).reshape(count, *shape)
    return Transmission(fluence[..., -1] * escape[:, 1], span_mm)


def _sines(across_mm: Floats, count: int, span_mm: float) -> Floats:
    phase = np.clip(across_mm / span_mm + 0.5, 0, 1) * math.pi
    sines: Floats = np.sin(np.outer(phase, np.arange(1, count + 1)))
    return sines
