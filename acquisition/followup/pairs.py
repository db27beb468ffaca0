"""Many pairs of readings at once: which model may judge each, and what that model estimates.

A joint's verdict and a patient's score both come from here.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

import numpy as np

from rascan.acquisition.followup.comparability import averaged, obstacles, share_units
from rascan.acquisition.records import Labelled, Reading, Scan
from rascan.classify import (
    INPUT_NAMES,
    Change,
    Changes,
    Model,
    Verdicts,
    demo_model,
    judge_all,
    mean_reading,
)
from rascan.core.errors import InputError

NO_SITE_MODEL = (
    "No model for real frames is active here, and one trained on simulated fingers does not judge "
    "them. Enter your rheumatologist's grades, run `rascan train`, and `rascan model activate`."
)
BLINDED = "The study is blinded."
_FEW_PAIRS = 32
"""No more than a visit has, and too few for BLAS to start its threads."""

Pair = tuple[Reading, Reading]
"""The baseline and the follow-up."""
Judge = Model | tuple[str, ...]
"""The model that judges a pair, or the reasons why none does."""


def judges_of(pairs: Iterable[Pair], asked_for: Model | None, active: Model | None) -> list[Judge]:
    """A simulated model judges real frames only if it is asked for."""
    found: list[Judge] = []
    tried: dict[object, Judge] = {}
    for pair in pairs:
        followup = pair[1]
        if hidden := [s.hidden_because for s in pair if isinstance(s, Scan) and s.hidden_because]:
            found.append((BLINDED, *dict.fromkeys(hidden)))
            continue
        model, withheld = asked_for or _default_model(followup, active), obstacles(*pair)
        if model is None or withheld:
            found.append(withheld + (() if model else (NO_SITE_MODEL,)))
            continue
        # What a model refuses, it refuses for all changes of one wavelength and unit.
        kind = (model, followup.setup.wavelength_nm, followup.length_unit)
        found.append(tried.get(kind) or tried.setdefault(kind, _tried(model, pair)))
    return found


def verdicts_by_model(
    pairs: Sequence[Pair], judges: Sequence[Judge]
) -> Iterator[tuple[list[int], Verdicts]]:
    """The places of the pairs that each model judges, with its verdicts on them."""
    places = defaultdict[Model, list[int]](list)
    for place, judge in enumerate(judges):
        if isinstance(judge, Model):
            places[judge].append(place)
    for model, rows in places.items():
        with _one_blas_thread() if len(rows) > _FEW_PAIRS else nullcontext():
            verdicts = judge_all(_changes_between([pairs[row] for row in rows]), model)
        yield rows, verdicts


def change_between(baseline: Reading, followup: Reading) -> Change:
    """Between the means of their joints' planned placements; within one visit, scan by scan."""
    is_averaged = _spans_visits(baseline, followup)
    (before, first), (after, second) = (_side(each, is_averaged) for each in (baseline, followup))
    unit, wavelength_nm = followup.length_unit, followup.setup.wavelength_nm
    return Change(before, after, unit, (first, second), wavelength_nm)


def is_like_for_like(pair: Pair, judge: Judge) -> bool:
    """Whether the measured change is the joint's, even if no verdict can be given on it."""
    if isinstance(judge, Model) or judge == (NO_SITE_MODEL,):
        return True
    if BLINDED in judge or not share_units(*pair):
        return False
    return not obstacles(*(replace(side, circumference_mm=1.0) for side in pair))


def has_seen(model: Model, readings: Iterable[Reading]) -> bool:
    """Whether the model was trained on any of one subject's readings."""
    scans = [each for each in readings if isinstance(each, Labelled)]
    ids = [scan.id for scan in scans]
    names = {name for scan in scans for name in (scan.subject, scan.pseudonym)}
    return any(model.has_seen(name, ids) for name in names)


def _one_blas_thread() -> AbstractContextManager[object]:
    """Between the batches of a study, its other threads would spin and double the CPU time."""
    from rascan.core.threads import blas_threads_for

    return blas_threads_for()


def _changes_between(pairs: Sequence[Pair]) -> Changes:
    """What `change_between` gives for each, as arrays. A baseline is averaged only once."""
    places: dict[tuple[int, bool], int] = {}
    values, counts, ends = list[list[float | None]](), [], []
    for pair in pairs:
        is_averaged = _spans_visits(*pair)
        for reading in pair:
            if (key := (id(reading), is_averaged)) not in places:
                places[key] = len(values)
                mean, count = _side(reading, is_averaged)
                values.append(list(map(mean.get, INPUT_NAMES)))
                counts.append(count)
            ends.append(places[key])
    rows = np.reshape(ends, (-1, 2))
    before, after = np.array(values, np.float64)[rows.T]
    units = {followup.length_unit for _, followup in pairs}
    wavelengths_nm = {followup.setup.wavelength_nm for _, followup in pairs}
    return Changes(
        before,
        after,
        np.array(counts, np.float64)[rows],
        units.pop() if len(units) == 1 else None,
        tuple(sorted(filter(None, wavelengths_nm))),
    )


def _side(reading: Reading, is_averaged: bool) -> tuple[dict[str, float], int]:
    """Its values, and how many placements they are the mean of."""
    if not (is_averaged and reading.fellows):
        return reading.values, 1
    placements = averaged(reading)
    return mean_reading([each.values for each in placements]), len(placements)


def _spans_visits(baseline: Reading, followup: Reading) -> bool:
    return getattr(baseline, "visit_id", None) != getattr(followup, "visit_id", None)


def _tried(model: Model, pair: Pair) -> Judge:
    try:
        model.inputs(_changes_between([pair]))
    except InputError as error:
        return (str(error),)
    return model


def _default_model(followup: Reading, active: Model | None) -> Model | None:
    if followup.setup.origin == "simulated":
        return active or demo_model()
    return active if active and not active.simulated else None
