"""Align a physician's rating with objective findings, after Pick et al. (2020)."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rascan.companions.psa.estimator import RankingSVM

__all__ = ["RankingSVM"]


def __getattr__(name: str) -> object:
    """Load scikit-learn only for those who ask for the estimator."""
    if name != "RankingSVM":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from rascan.companions.psa.estimator import RankingSVM

    return RankingSVM
