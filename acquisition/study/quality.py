"""How well each site and operator scans, month by month: refusals, repeatability and drift."""

import math
from collections import defaultdict
from dataclasses import astuple, dataclass
from statistics import fmean

from rascan.acquisition.history import Visit
from rascan.acquisition.records import Scan, repeat_groups

UNNAMED = "(unnamed)"

_Key = tuple[str, str | None, str | None]


@dataclass(frozen=True)
class Quality:
    site: str
    operator: str | None
    """None for all of the site's together."""
    month: str | None
    """Like 2027-03; None for all time."""
    scans: int
    refused: int
    unchecked: int
    """Scans whose daily check failed or is missing."""
    repeats: int
    repeatability_percent: float | None
    """The standard deviation of the peak between placements of one joint."""
    drift_percent: float | None
    """The light against the reference phantom's, as the mean over the checked scans."""


@dataclass
class _Sums:
    scans: int = 0
    refused: int = 0
    unchecked: int = 0
    repeats: int = 0
    squares: float = 0.0
    checked: int = 0
    light: float = 0.0

    def __add__(self, other: "_Sums") -> "_Sums":
        return _Sums(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


class QualityTally:
    """Running counts of scan quality. It takes one visit at a time, and keeps no scan."""

    def __init__(self) -> None:
        self._sums = defaultdict[_Key, _Sums](_Sums)

    def add(self, visit: Visit) -> None:
        month, repeated = month_of(visit), set()
        for scan in visit.scans:
            sums, basis = self._sums[_key(scan, month)], scan.result.basis
            sums.scans += 1
            sums.refused += not scan.result.ok
            sums.unchecked += is_unchecked(scan)
            if basis.daily_check == "passed":
                sums.checked += 1
                sums.light += basis.light_factor
            if scan.status == "repeat":
                repeated.add(scan.joint)
        for joint in repeated:
            sums = self._sums[_key(visit.accepted[joint], month)]
            for group in repeat_groups(scan for scan in visit.scans if scan.joint == joint):
                mean = fmean(logs := [math.log(values["peak"]) for values in group])
                sums.repeats += len(group) - 1
                sums.squares += sum((each - mean) ** 2 for each in logs)

    def rows(self) -> list[Quality]:
        """Rows for each site and each of its operators: the whole time, and then each month."""
        totals = defaultdict[_Key, _Sums](_Sums)
        for (site, operator, month), sums in self._sums.items():
            for who in (None, operator):
                for when in (None, month):
                    totals[site, who, when] += sums
        return [
            Quality(
                *key,
                *(sums.scans, sums.refused, sums.unchecked, sums.repeats),
                100 * math.sqrt(sums.squares / sums.repeats) if sums.repeats else None,
                100 * (sums.light / sums.checked - 1) if sums.checked else None,
            )
            for key, sums in sorted(totals.items(), key=lambda item: [k or "" for k in item[0]])
        ]


def is_unchecked(scan: Scan) -> bool:
    return scan.result.basis.daily_check in ("failed", "missing") and scan.status != "void"


def month_of(visit: Visit) -> str:
    return visit.date.isoformat()[:7]


def _key(scan: Scan, month: str) -> _Key:
    return scan.site, scan.operator or UNNAMED, month
