"""The patient's score: the joints' mean change since a baseline, at each visit."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from statistics import fmean
from typing import Any

import numpy as np

from rascan.acquisition.followup.comparison import DIGITS, change_text
from rascan.acquisition.followup.judging import Judging
from rascan.acquisition.followup.pairing import Pairing, Since
from rascan.acquisition.followup.pairs import (
    BLINDED,
    Judge,
    Pair,
    change_between,
    has_seen,
    is_like_for_like,
    verdicts_by_model,
)
from rascan.classify import Model, measured_change, score_visits
from rascan.classify.score import MeasuredChange
from rascan.core.plain import number_of

_TWO_CLASSES = "The model says only yes or no. `rascan train` makes one that gives a score."


@dataclass(frozen=True)
class Score:
    """One patient's at one visit. Without a model's estimates it has only what was measured."""

    since: str
    """The visit that the change is counted from."""
    joints: tuple[str, ...] = ()
    """Those that it rests on."""
    missing_joints: tuple[str, ...] = ()
    """Those that have a baseline, and no usable reading at this visit."""
    score: float | None = None
    score_low: float | None = None
    score_high: float | None = None
    model: Model | None = None
    in_training: bool = False
    measured: tuple[MeasuredChange, ...] = ()
    withheld: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def response(self) -> str | None:
        if self.score_low is None or self.score_high is None:
            return None
        return (
            "better"
            if self.score_high < 0
            else "worse"
            if self.score_low > 0
            else "not clearly changed"
        )

    @property
    def summary(self) -> str:
        """The answer in one sentence."""
        joints = number_of(len(self.joints), "joint")
        if self.model and self.score is not None and self.response:
            interval = (self.score_low or 0.0, self.score_high or 0.0)
            size = change_text(self.score, *interval, self.model.scale)
            return f"{self.response.capitalize()} since visit {self.since}, over {joints}: {size}."
        if self.measured:
            parts = ", ".join(map(_measured_text, self.measured))
            return f"Measured since visit {self.since}, over {joints}: {parts}."
        return f"There is no score since visit {self.since}."

    def to_json(self) -> dict[str, Any]:
        model = self.model
        return vars(self) | {
            "response": self.response,
            "summary": self.summary,
            "model": model and model.name,
            "scale": model and model.scale,
            "demonstration": bool(model and model.simulated),
        }


@dataclass(frozen=True)
class _Panel:
    """A follow-up visit's joints, beside their scans at the visit that the change is from."""

    visit_id: str
    since: str
    joints: tuple[str, ...]
    """All that have a baseline there."""
    pairs: dict[str, Pair]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Estimates:
    model: Model
    whole: tuple[float, float, float]
    """The score and its interval."""
    of_joints: dict[str, float]
    """Without those that have an odd input."""
    reasons: tuple[str, ...]
    """Why there is no score, if no joint has an estimate."""


def scores(judging: Judging, pairing: Pairing, since: Since = "first") -> dict[str, Score]:
    """Each follow-up visit's score, by visit id."""
    return scores_of_all(judging, [pairing], since)[0]


def scores_of_all(
    judging: Judging, pairings: Sequence[Pairing], since: Since = "first", by_model: bool = True
) -> list[dict[str, Score]]:
    """Each subject's `scores`, judged in one batch. Without `by_model`, only what was measured."""
    of_subjects = [list(_panels(pairing, since)) for pairing in pairings]
    panels = [panel for each in of_subjects for panel in each]
    judges = judging.judges_of([pair for panel in panels for pair in panel.pairs.values()])
    estimates, waiting = _estimates(panels, judges) if by_model else {}, iter(judges)
    found: list[dict[str, Score]] = []
    for own in of_subjects:
        found.append({})
        carried = defaultdict[str, dict[str, float]](dict)
        for panel in own:
            estimated = estimates.get(panel.visit_id)
            score = _score(judging, panel, list(islice(waiting, len(panel.pairs))), estimated)
            now = estimated.of_joints if estimated else {}
            found[-1][panel.visit_id] = _allowing_for_dropouts(score, now, carried[panel.since])
    return found


def _panels(pairing: Pairing, since: Since) -> Iterator[_Panel]:
    for visit in pairing.history.visits:
        earlier, accepted = pairing.before(visit.id), visit.accepted
        if not (accepted and (baselines := earlier.scans(since))):
            continue
        start = min(baselines.values(), key=lambda scan: pairing.position(scan.visit_id))
        # A joint whose baseline is a later visit has had less time to change, and stays out.
        joints = tuple(j for j, scan in baselines.items() if scan.visit_id == start.visit_id)
        notes = [note] if (note := earlier.stand_in(since, start)) else []
        if late := [joint for joint in accepted if joint not in joints]:
            notes.append(
                f"Left out, with no accepted scan at visit {start.visit}: {', '.join(late)}."
            )
        pairs: dict[str, Pair] = {j: (baselines[j], accepted[j]) for j in joints if j in accepted}
        if doubted := [j for j in pairs if baselines[j].is_in_doubt or accepted[j].is_in_doubt]:
            notes.append(
                f"May be of another finger, and nobody has answered: {', '.join(doubted)}."
            )
        yield _Panel(visit.id, start.visit, joints, pairs, tuple(notes))


def _estimates(panels: Sequence[_Panel], judges: Sequence[Judge]) -> dict[str, _Estimates]:
    """The estimated changes, by the id of each visit that a model judges."""
    pairs = [pair for panel in panels for pair in panel.pairs.values()]
    joints = [joint for panel in panels for joint in panel.pairs]
    owners = np.repeat(np.arange(len(panels)), [len(panel.pairs) for panel in panels])
    found: dict[str, _Estimates] = {}
    for rows, verdicts in verdicts_by_model(pairs, judges):
        model, visits = verdicts.model, owners[rows]
        whole = score_visits(verdicts, visits)
        figures = np.round([whole.score, whole.low, whole.high], DIGITS).T.tolist()
        used, values = whole.used.tolist(), verdicts.change_grades.tolist()
        for visit, group in groupby(range(len(rows)), visits.tolist().__getitem__):
            own = list(group)
            of_joints = {joints[rows[each]]: values[each] for each in own if used[each]}
            odd = () if of_joints else tuple(dict.fromkeys(map(verdicts.reason, own)))
            reasons = odd if model.kind == "regression" else (_TWO_CLASSES,)
            estimated = _Estimates(model, tuple(figures[visit]), of_joints, reasons)
            found.setdefault(panels[visit].visit_id, estimated)
    return found


def _score(
    judging: Judging, panel: _Panel, judges: Sequence[Judge], estimated: _Estimates | None
) -> Score:
    def missing(joints: Collection[str]) -> tuple[str, ...]:
        return tuple(joint for joint in panel.joints if joint not in joints)

    since, notes = panel.since, panel.notes
    reasons = tuple({why: 0 for judge in judges if isinstance(judge, tuple) for why in judge})
    if BLINDED in reasons:
        hidden = (judge for judge in judges if isinstance(judge, tuple) and BLINDED in judge)
        return Score(since, withheld=tuple({w: 0 for each in hidden for w in each}), notes=notes)
    if estimated and (joints := tuple(estimated.of_joints)):
        model = estimated.model
        is_seen = has_seen(model, (side for joint in joints for side in panel.pairs[joint]))
        return Score(since, joints, missing(joints), *estimated.whole, model, is_seen, notes=notes)
    sound = {
        joint: pair
        for (joint, pair), judge in zip(panel.pairs.items(), judges, strict=True)
        if is_like_for_like(pair, judge)
    }
    measured: tuple[MeasuredChange, ...] = ()
    if sound:
        setup = next(iter(sound.values()))[1].setup
        spread = judging.repeatability(setup.station, setup.is_real)
        measured = measured_change([change_between(*pair) for pair in sound.values()], spread)
    reasons += estimated.reasons if estimated else ()
    return Score(
        since, tuple(sound), missing(sound), measured=measured, withheld=reasons, notes=notes
    )


def _allowing_for_dropouts(score: Score, now: dict[str, float], carried: dict[str, float]) -> Score:
    """The score with each missing joint kept at its last distance from the others.

    Else the loss of the joint that had recovered most would pass for a relapse. The interval
    covers the mean with those joints and without them. `now` holds each joint's estimate, and
    `carried` its last one.
    """
    if score.score is None or score.score_low is None or score.score_high is None:
        if not score.missing_joints or not score.measured:
            return score
        note = f"Missing: {', '.join(score.missing_joints)}. Other visits may rest on other joints."
        return replace(score, notes=(*score.notes, note))
    if not score.missing_joints:
        carried |= now
        return score
    common = [joint for joint in now if joint in carried]
    moved = fmean(now[joint] - carried[joint] for joint in common) if common else 0.0
    kept = {joint: carried[joint] + moved for joint in score.missing_joints if joint in carried}
    carried |= now | kept
    shift = fmean((now | kept).values()) - fmean(now.values())
    notes = list(score.notes)
    if kept:
        notes.append(f"Missing, and taken to have moved like the others: {', '.join(kept)}.")
    if never := [joint for joint in score.missing_joints if joint not in kept]:
        notes.append(f"Left out, with no usable follow-up yet: {', '.join(never)}.")
    return replace(
        score,
        score=score.score + shift,
        score_low=score.score_low + min(shift, 0),
        score_high=score.score_high + max(shift, 0),
        notes=tuple(notes),
    )


def _measured_text(change: MeasuredChange) -> str:
    limit = change.smallest_detectable
    detectable = "" if limit is None else f" (smallest detectable {limit:.1f}%)"
    return f"{change.name} {change.percent:+z.1f}%{detectable}"
