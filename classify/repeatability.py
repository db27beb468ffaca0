"""How much the inputs move when an unchanged joint is scanned again."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from rascan.classify.change import INPUT_NAMES, as_measured, unit_free
from rascan.core.frame import Floats

MIN_REPEATS = 5
"""With fewer, the spread is so uncertain that no real change would count as detectable."""

# A repeat often carries the first scan's circumference, and a file can be imported twice. Neither
# makes the tape (good to about 0.6 mm in 60) or the camera perfect.
LEAST_SD = np.array([0.01 if name == "circumference" else 0.001 for name in INPUT_NAMES])

_NO_REPEATS = np.empty((0, len(INPUT_NAMES)))
_STRAY_SD = 7.0
"""Beyond this in any input, a repeat is taken to be of another finger, or mistyped."""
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
        """The scatter within groups, each one joint at one visit; None below MIN_REPEATS repeats.

        A group with a stray is left out, so one mislabelled repeat changes nothing.
        """
        deviations = np.vstack([_NO_REPEATS, *believable(repeat_deviations(groups))])
        if len(deviations) < MIN_REPEATS:
            return None
        return cls.floored(deviations.T @ deviations / len(deviations), len(deviations))

    @classmethod
    def floored(cls, covariance: Floats, repeats: int) -> "Repeatability":
        np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), LEAST_SD**2))
        return cls(covariance, repeats)

    @property
    def sd(self) -> dict[str, float]:
        """Each input's standard deviation in one scan. For a scale input, 0.02 is about 2%."""
        return dict(zip(INPUT_NAMES, np.sqrt(self.covariance.diagonal()).tolist(), strict=True))

    def smallest_detectable(self, placements: tuple[int, int] = (1, 1)) -> dict[str, float]:
        """The unit-free difference that an unchanged joint's readings exceed 5% of the time."""
        variances = self.of_change(sum(1 / count for count in placements) / 2).diagonal()
        limits = t_quantile(0.975, self.repeats) * np.sqrt(variances)
        return dict(zip(INPUT_NAMES, limits.tolist(), strict=True))

    def of_change(self, share: float = 1.0) -> Floats:
        """The covariance of a change whose scatter from placing is cut to this share.

        The circumference's is not cut: a joint is taped once, however often it is placed.
        """
        factors = np.append(np.full(len(INPUT_NAMES) - 1, share**0.5), 1.0)
        return np.asarray(2 * self.covariance * factors * factors[:, None])

    def stray(self, placements: Sequence[Mapping[str, float]]) -> str | None:
        """The input in which the last placement is far from the median of the others, if any."""
        *others, last = unit_free(np.array([as_measured(scan) for scan in placements]))
        if not others:
            return None
        sd = np.sqrt(self.covariance.diagonal() * (1 + 1 / len(others)))
        distances = np.nan_to_num(np.abs(last - np.median(others, axis=0)) / sd)
        limit = t_quantile(0.9998, min(self.repeats, _HEAVY_TAILS))
        return INPUT_NAMES[distances.argmax()] if distances.max() > limit else None

    def chance_limit(self, weights: Floats, confidence: float) -> float:
        """What a weighted sum of two repeats' differences stays below, with this confidence."""
        variance = max(float(weights @ self.covariance @ weights), 0.0)
        factor = t_quantile(confidence, min(self.repeats, _HEAVY_TAILS))
        return float(factor * (2 * variance) ** 0.5)

    def to_json(self) -> dict[str, object]:
        return {"repeats": self.repeats, "sd": self.sd}


def repeat_deviations(groups: Iterable[Sequence[Mapping[str, float]]]) -> list[Floats]:
    """The differences among repeated scans.

    For each group with repeats, (repeats, inputs): independent, and each as spread as one scan.

    They are Helmert's contrasts: each scan against the mean of those before it.
    """
    found = []
    for group in groups:
        if len(group) > 1:
            values = unit_free(np.array([as_measured(scan) for scan in group]))
            before = np.arange(1, len(group))[:, None]
            gaps = values[1:] - values.cumsum(axis=0)[:-1] / before
            found.append(np.nan_to_num(gaps * np.sqrt(before / (before + 1))))
    return found


def believable(deviations: Sequence[Floats]) -> list[Floats]:
    """The groups of `repeat_deviations` without a stray. Fewer than three cannot show one."""
    if len(deviations) < 3:
        return list(deviations)
    sd = np.maximum(robust_sd(np.vstack(deviations)), LEAST_SD)
    # From few repeats the spread is itself uncertain.
    limit = _STRAY_SD * (1 + 5 / sum(map(len, deviations))) * sd
    return [group for group in deviations if (np.abs(group) <= limit).all()]


def robust_sd(values: Floats) -> Floats:
    """Each column's standard deviation about zero, from the size that a quarter of rows exceed."""
    rank = int(0.75 * (len(values) - 1))
    return np.asarray(np.partition(np.abs(values), rank, axis=0)[rank] / 1.15)


def t_quantile(confidence: float, freedom: int) -> float:
    """Student's t without SciPy, by its series in 1/df (Abramowitz and Stegun 26.7.5)."""
    z = NormalDist().inv_cdf(confidence)
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term * (1 / freedom) ** power for power, term in enumerate(terms, 1))
