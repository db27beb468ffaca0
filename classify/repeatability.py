"""How much the inputs move when an unchanged joint is scanned again."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from rascan.classify.change import INPUT_NAMES, as_measured, unit_free
from rascan.core.frame import Floats

MIN_REPEATS = 5
"""With fewer, the spread is so uncertain that no real change would count as detectable."""

# A repeat often carries the first scan's circumference, and a file can be imported twice. Neither
# makes the tape (good to about 0.6 mm in 60) or the camera perfect.
_LEAST_SD = np.array([0.01 if name == "circumference" else 0.001 for name in INPUT_NAMES])

_SCATTER_SHARE = 1 / 3
"""Of how far unimproved joints move along the disease's direction. Assumed; the rest is real."""
_HEAVY_TAILS = 12
"""Degrees of freedom. Now and then a finger lands badly, more often than a normal curve allows."""


@dataclass(frozen=True, eq=False)
class Repeatability:
    """The spread of one scan's unit-free inputs about its joint's own mean."""

    covariance: Floats
    """(inputs, inputs), pooled over joints."""
    repeats: int
    """Scans beyond each joint's first, which is the degrees of freedom."""

    @classmethod
    def from_repeats(
        cls, groups: Iterable[Sequence[Mapping[str, float]]]
    ) -> "Repeatability | None":
        """Each group is one joint at one visit. None until they hold MIN_REPEATS repeats."""
        scatter = np.zeros((len(INPUT_NAMES), len(INPUT_NAMES)))
        repeats = 0
        for group in groups:
            if len(group) > 1:
                values = np.array([unit_free(as_measured(scan)) for scan in group])
                deviations = np.nan_to_num(values - values.mean(axis=0))
                scatter += deviations.T @ deviations
                repeats += len(group) - 1
        return cls._floored(scatter / repeats, repeats) if repeats >= MIN_REPEATS else None

    @classmethod
    def inferred(cls, changes: Floats, improved: NDArray[np.bool_]) -> "Repeatability":
        """From a study without repeats: its unit-free changes, (changes, inputs), and labels.

        Disease moves the inputs together, in one direction, and whatever lies across it is
        scatter. Along it the two cannot be told apart, so a share is assumed.
        """
        direction = changes[improved].mean(axis=0) - changes[~improved].mean(axis=0)
        # Least squares on the labels gives Fisher's discriminant, even of too few changes.
        gauge = np.linalg.lstsq(changes - changes.mean(axis=0), improved - improved.mean())[0]
        progress = changes @ gauge / max(float(direction @ gauge), 1e-9)
        across = changes - np.outer(progress, direction)
        along = _SCATTER_SHARE * np.outer(progress[~improved], direction)
        of_a_change = across.T @ across / len(across) + along.T @ along / len(along)
        return cls._floored(of_a_change / 2, len(along))

    @classmethod
    def _floored(cls, covariance: Floats, repeats: int) -> "Repeatability":
        np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), _LEAST_SD**2))
        return cls(covariance, repeats)

    @property
    def sd(self) -> dict[str, float]:
        """Of one scan. For a scale input, 0.02 is about 2%."""
        return dict(zip(INPUT_NAMES, np.sqrt(self.covariance.diagonal()).tolist(), strict=True))

    def smallest_detectable(self) -> dict[str, float]:
        """The unit-free difference that two scans of an unchanged joint exceed 5% of the time."""
        factor = _t_quantile(0.975, self.repeats) * 2**0.5
        return {name: factor * sd for name, sd in self.sd.items()}

    def chance_limit(self, weights: Floats, confidence: float) -> float:
        """What a weighted sum of two repeats' differences stays below, with this confidence."""
        variance = max(float(weights @ self.covariance @ weights), 0.0)
        factor = _t_quantile(confidence, min(self.repeats, _HEAVY_TAILS))
        return float(factor * (2 * variance) ** 0.5)

    def to_json(self) -> dict[str, object]:
        return {"repeats": self.repeats, "sd": self.sd}


def _t_quantile(confidence: float, freedom: int) -> float:
    """Student's t without SciPy, by its series in 1/df (Abramowitz and Stegun 26.7.5)."""
    z = NormalDist().inv_cdf(confidence)
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term * (1 / freedom) ** power for power, term in enumerate(terms, 1))
