"""Where a subject stands in the protocol's schedule of visits."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from rascan.acquisition.history import History, Visit
from rascan.acquisition.protocol import PlannedVisit, Protocol

State = Literal["held", "out of window", "upcoming", "due", "overdue", "missed"]


@dataclass(frozen=True)
class ScheduledVisit:
    """One planned visit of one subject."""

    name: str
    state: State
    planned_on: date
    opens: date
    closes: date
    held_on: date | None = None
    held_as: str | None = None
    """The name that it has in the archive."""


def schedule(history: History | None, protocol: Protocol, today: date) -> list[ScheduledVisit]:
    """Each planned visit. A subject who has had none yet is taken to begin today.

    One whose window has closed is overdue, and missed once the next one's has opened or a later
    one has been held. Of a subject who has withdrawn, only those that were held are listed.
    """
    if not protocol.visits:
        return []
    visits = [visit for visit in history.visits if _was_held(visit, today)] if history else []
    day_zero = _day_zero(visits, protocol, today)
    held = _matched(visits, protocol, day_zero)
    found = list(_states(protocol.visits, held, day_zero, today))
    is_withdrawn = history is not None and history.subject.is_withdrawn
    return [each for each in found if each.held_on] if is_withdrawn else found


def usual_joints(
    history: History, protocol: Protocol, visit: Visit | None = None
) -> tuple[str, ...]:
    """The joints to plan for a visit: those of the subject's baseline, or else the protocol's."""
    visits = history.visits
    since = max((n for n, each in enumerate(visits) if each.set_as_baseline), default=0)
    earlier = (each for each in visits[since:] if each.accepted and each is not visit)
    return next((tuple(each.accepted) for each in earlier), protocol.joints)


def offered_visit(history: History | None, protocol: Protocol) -> str:
    """The name for a visit today: of the one going on, else of the one due, else today's date."""
    today = date.today()
    if history and (current := [visit.name for visit in history.visits if visit.is_current]):
        return current[-1]
    due = (each for each in schedule(history, protocol, today) if each.state in ("due", "overdue"))
    nearest = min(due, key=lambda each: abs(each.planned_on - today), default=None)
    return nearest.name if nearest else today.isoformat()


def _was_held(visit: Visit, today: date) -> bool:
    """One that has only clinical values still waits for its scans, for as long as they fit it."""
    if visit.accepted:
        return True
    return bool(visit.values) and visit.date < today and not visit.spans(today)


def _day_zero(visits: list[Visit], protocol: Protocol, today: date) -> date:
    """The date of the schedule's day 0.

    As the first scanned visit gives it: by its name, or else as the first of the schedule.
    """
    first = protocol.visits[0]
    if named := next((visit for visit in visits if visit.is_named(first.name)), None):
        return named.date - timedelta(first.day)
    for visit in visits:
        if (planned := protocol.planned(visit.name)) or visit.accepted:
            return visit.date - timedelta((planned or first).day)
    return today - timedelta(first.day)


def _matched(visits: list[Visit], protocol: Protocol, day_zero: date) -> dict[str, Visit]:
    """The visit held for each planned name: its namesake, or else the nearest in its window."""
    held, others = dict[str, Visit](), []
    for visit in visits:
        if planned := protocol.planned(visit.name):
            held.setdefault(planned.name, visit)
        elif visit.accepted:
            others.append(visit)
    for planned in protocol.visits if others else ():
        opens, closes = planned.window(day_zero)
        fitting = [visit for visit in others if opens <= visit.date <= closes]
        if fitting and planned.name not in held:
            nearest = min(
                fitting, key=lambda visit: abs((visit.date - day_zero).days - planned.day)
            )
            held[planned.name] = nearest
            others = [visit for visit in others if visit is not nearest]
    return held


def _states(
    plan: tuple[PlannedVisit, ...], held: dict[str, Visit], day_zero: date, today: date
) -> Iterator[ScheduledVisit]:
    last_held = max((place for place, each in enumerate(plan) if each.name in held), default=-1)
    for place, planned in enumerate(plan):
        opens, closes = planned.window(day_zero)
        days = (day_zero + timedelta(planned.day), opens, closes)
        state: State
        if visit := held.get(planned.name):
            state = "held" if opens <= visit.date <= closes else "out of window"
            yield ScheduledVisit(planned.name, state, *days, visit.date, visit.name)
            continue
        is_overtaken = place + 1 < len(plan) and plan[place + 1].window(day_zero)[0] <= today
        if place < last_held or (today > closes and is_overtaken):
            state = "missed"
        else:
            state = "upcoming" if today < opens else "due" if today <= closes else "overdue"
        yield ScheduledVisit(planned.name, state, *days)
