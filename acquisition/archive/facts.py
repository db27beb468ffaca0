"""What a set of entries says. Nothing here depends on the order in which they arrived."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from rascan.acquisition.archive.entries import Entry, facts_of
from rascan.acquisition.history import Claim

_NEVER_IN_CONFLICT = {
    "began_s",
    "rank_s",
    "joints",
    "is_skipped",
    "doubt",
    "placements",
    "grade",
    "grader",
    "retakes",
    "same_as",
    "taking",
}
"""Plans and bookkeeping, where the later word is as good as any. Grades have their own rule."""


def in_order(entries: Iterable[Entry]) -> list[Entry]:
    """Earliest first, in an order that every home agrees on."""
    return sorted(entries, key=moment_of)


def moment_of(entry: Entry) -> tuple[datetime, str]:
    return entry.at, entry.id


def standing(entries: Sequence[Entry]) -> list[Entry]:
    """Of entries that all state one fact, those that none of them replaces, earliest first."""
    if len(entries) == 1:
        return list(entries)
    replaced = {earlier for entry in entries for earlier in entry.replaces}
    return in_order(entry for entry in entries if entry.id not in replaced)


def claims(entries: Sequence[Entry], fact: str) -> tuple[Claim, ...]:
    """The rival values in standing entries; none if they agree."""
    values = [facts_of(entry)[fact] for entry in entries]
    if all(value == values[0] for value in values):
        return ()
    return tuple(
        Claim(value, entry.by, entry.station, entry.at)
        for value, entry in zip(values, entries, strict=True)
    )


class Facts:
    """The facts of one thing. Where two stand against each other, the later is shown."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = entries
        self._standing: dict[str, list[Entry]] = {}
        if len(entries) == 1:  # most things are never corrected
            self.values: Mapping[str, Any] = entries[0].facts
            return
        stating = defaultdict(list)
        for entry in entries:
            for fact in entry.facts:
                stating[fact].append(entry)
        self._standing = {fact: kept for fact, each in stating.items() if (kept := standing(each))}
        self.values = {fact: facts_of(kept[-1])[fact] for fact, kept in self._standing.items()}

    def standing(self, fact: str) -> list[Entry]:
        if len(self.entries) == 1:
            return list(self.entries) if fact in self.values else []
        return self._standing.get(fact, [])

    def conflicts(self) -> list[tuple[str, tuple[Claim, ...]]]:
        """Each fact that was corrected in two ways, with the rival values."""
        if len(self.entries) == 1:
            return []
        stated_twice = (fact for fact, kept in self._standing.items() if len(kept) > 1)
        return [
            (fact, rivals)
            for fact in sorted(stated_twice)
            if fact not in _NEVER_IN_CONFLICT and (rivals := claims(self._standing[fact], fact))
        ]
