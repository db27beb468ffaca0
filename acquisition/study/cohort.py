"""A trial's randomised patients as arrays: who is analysed at a visit, and who is not, and why."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal, get_args

import numpy as np

from rascan.acquisition.fields import name_key
from rascan.acquisition.protocol import Protocol
from rascan.acquisition.study.arms import Allocation
from rascan.acquisition.study.contrasts import Patients
from rascan.acquisition.study.outcomes import Outcomes
from rascan.core.errors import InputError
from rascan.core.frame import Floats
from rascan.core.tables.table import listed

Fate = Literal[
    "no records", "no baseline", "withdrew", "no such visit", "nothing usable", "analysed"
]
FATES: tuple[Fate, ...] = get_args(Fate)
"""In the order in which patients leave the flow."""

_COMMON_SHARE = 0.1
"""Without a protocol, a visit is the trial's if this share of the patients had it."""


@dataclass(frozen=True)
class TrialVisit:
    name: str
    day: float
    """The patients' median, since their baselines."""


@dataclass(frozen=True)
class Patient:
    """One name of the randomisation list, and what became of it."""

    subject: str
    arm: str
    site: str | None
    fate: Fate
    severity: float | None = None
    change: float | None = None
    withdrawn: bool = False


class Cohort:
    """The patients who have a baseline. Every array has a row for each, in one order."""

    def __init__(
        self, everybody: Sequence[Outcomes], allocation: Allocation, protocol: Protocol, visit: str
    ) -> None:
        self._everybody, self._allocation = everybody, allocation
        late = _late_baselines(everybody, protocol)
        self.members = [p for p in everybody if p.baseline and name_key(p.baseline) not in late]
        self.visits = _trial_visits(self.members, protocol, visit)
        self.place = [name_key(each.name) for each in self.visits].index(name_key(visit))
        """Of the visit that is asked about."""
        self._keys = [name_key(each.name) for each in self.visits]
        self.arms = np.array([allocation.of_subjects[p.subject_id] for p in self.members], np.intp)
        self._sites = np.unique([each.site for each in self.members], return_inverse=True)[1]

    def changes(self, measure: str) -> Floats:
        """(patients, visits), with NaN where a patient has none."""
        rows = (
            [at.changes.get(measure) if (at := p.followups.get(k)) else None for k in self._keys]
            for p in self.members
        )
        return np.array(list(rows), np.float64)

    def levels(self, measure: str) -> Floats:
        """Each patient's level at the baseline, or NaN where they have none."""
        return np.array([each.levels.get(measure) for each in self.members], np.float64)

    def patients(self, severity: str) -> Patients:
        return Patients(self.arms, self._sites, self.levels(severity))

    def fates(self, measure: str, severity: str) -> Iterator[Patient]:
        """What became of everybody on the list."""
        allocation, members = self._allocation, {each.subject_id for each in self.members}
        for each in self._everybody:
            at = each.followups.get(self._keys[self.place]) if each.subject_id in members else None
            change = at.changes.get(measure) if at else None
            fate: Fate
            if each.subject_id not in members:
                fate = "no baseline"
            elif at is None:
                fate = "withdrew" if each.is_withdrawn else "no such visit"
            else:
                fate = "nothing usable" if change is None else "analysed"
            arm = allocation.arms[allocation.of_subjects[each.subject_id]]
            site, level = each.site or None, each.levels.get(severity)
            yield Patient(each.subject, arm, site, fate, level, change, each.is_withdrawn)
        for name, place in allocation.unknown.items():
            yield Patient(name, allocation.arms[place], None, "no records")


def _late_baselines(everybody: Sequence[Outcomes], protocol: Protocol) -> set[str]:
    """The visits that cannot stand in for a baseline that was missed: treatment had begun."""
    firsts = Counter(name_key(each.baseline) for each in everybody if each.baseline)
    later = Counter(key for each in everybody for key in each.followups)
    last_untreated = max(0, protocol.visits[0].day) if protocol.visits else 0
    # Where most are scanned at screening too, the visit after it is still a baseline.
    return {
        key
        for key in firsts
        if (
            planned.day > last_untreated
            if (planned := protocol.planned(key))
            else later[key] > firsts[key] and key != "baseline"
        )
    }


def _trial_visits(members: Sequence[Outcomes], protocol: Protocol, asked: str) -> list[TrialVisit]:
    """The follow-ups that the patients have in common, earliest first."""
    days, names = defaultdict[str, list[int]](list), dict[str, str]()
    for key, followup in (item for each in members for item in each.followups.items()):
        days[key].append(followup.days)
        names.setdefault(key, followup.name)
    fewest = max(2, _COMMON_SHARE * len(members))
    common = [k for k in days if protocol.planned(k) or len(days[k]) >= fewest]
    common.sort(key=lambda key: median(days[key]))
    if (key := name_key(asked)) not in days:
        raise _no_such_visit(asked, members, protocol, [names[k] for k in common], len(days))
    keys = sorted(dict.fromkeys([*common, key]), key=lambda each: median(days[each]))
    return [TrialVisit(names[each], median(days[each])) for each in keys]


def _no_such_visit(
    asked: str, members: Sequence[Outcomes], protocol: Protocol, common: list[str], visits: int
) -> InputError:
    if not visits:
        return InputError("No patient on the list has a follow-up yet.")
    if any(each.baseline and name_key(each.baseline) == name_key(asked) for each in members):
        cause = f"Visit {asked!r} is the baseline, from which the change is counted."
    else:
        cause = f"No patient on the list has had a visit {asked!r} after their baseline."
    if common:
        return InputError(f"{cause} The follow-ups are {listed(common)}.")
    remedy = "Check their dates against" if protocol.visits else "Declare the visits' days in"
    return InputError(
        f"{cause} Their follow-ups have no name in common. {remedy} the protocol, under [study] "
        "in station.toml: a visit then counts as the planned one in whose window it lies."
    )
