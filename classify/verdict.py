"""Improved or not: the model's probability, held to rules that no training set can bend."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rascan.classify.change import INPUT_NAMES, Change
from rascan.classify.model import Model
from rascan.classify.repeatability import Repeatability
from rascan.core.frame import Floats

Outcome = Literal["improved", "not improved", "inconclusive"]

NOT_IMPROVED_UP_TO = 0.4
IMPROVED_FROM = 0.6
_EVEN = 0.5

# How sure we must be that repeat scans alone would not have moved the model's score this far.
_TO_SUSPECT_CHANGE = 0.95
_TO_CALL_IMPROVED = 0.995

_MOST_DRIVERS = 3
_LEAST_SHARE = 0.1


@dataclass(frozen=True)
class Driver:
    """An input that moved the model's score away from that of no change."""

    name: str
    direction: Literal["rose", "fell"]
    """For the curvature, which is negative, that of its size."""
    towards: Literal["improved", "not improved"]
    log_odds: float
    """What it added to the log odds of improvement."""

    def __str__(self) -> str:
        side = "for" if self.towards == "improved" else "against"
        return f"{self.name} {self.direction} ({side} improvement)"


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    probability: float
    """Of improvement: at most 0.4 if not improved, at least 0.6 if improved, else between."""
    drivers: tuple[Driver, ...]
    """The strongest first; none if nothing changed detectably, or the model is out of its depth."""
    reason: str


def judge(change: Change, model: Model, repeatability: Repeatability | None = None) -> Verdict:
    """The verdict on one joint. `repeatability` is the station's own, if it has been measured."""
    inputs, probability = model.inputs(change), model.probability(change)
    spread, shown_by = _yardstick(repeatability, model)
    # A spread that is only inferred may cast doubt on an improvement, but never deny one.
    is_measured = bool(repeatability or model.repeatability)
    if not inputs.any():
        return _verdict(min(probability, NOT_IMPROVED_UP_TO), (), "Nothing changed at all.")
    if is_measured and not any(row.detectable for row in change.rows(spread)):
        reason = f"Nothing changed by more than {shown_by}."
        return _verdict(min(probability, NOT_IMPROVED_UP_TO), (), reason)
    if not model.is_familiar(change):
        reason = "The change is unlike any that the model was trained on, so it cannot judge."
        return _verdict(_EVEN, (), reason)

    gradient = model.sigmoid.slope * model.mean.mean_gradient(inputs)
    # Among ten inputs one often passes its own limit by chance, so the test that counts is a
    # single one, along the direction in which the model looks.
    gain = float(gradient @ inputs)
    weights = gradient if model.form == "log" else gradient * change.levels()
    if probability <= NOT_IMPROVED_UP_TO:
        reason = "The change is like that of joints that stayed the same or got worse."
    elif gain <= (spread.chance_limit(weights, _TO_SUSPECT_CHANGE) if is_measured else 0):
        probability = NOT_IMPROVED_UP_TO
        reason = f"The joint moved no further towards improvement than {shown_by}."
    elif probability < IMPROVED_FROM:
        reason = "Joints that changed like this improved about as often as not."
    elif gain <= spread.chance_limit(weights, _TO_CALL_IMPROVED):
        probability = _EVEN
        reason = f"The change points to improvement, but is not clearly larger than {shown_by}."
    else:
        reason = f"The change is like that of joints that improved, and larger than {shown_by}."
    return _verdict(probability, _drivers(change, gradient * inputs), reason)


def _yardstick(own: Repeatability | None, model: Model) -> tuple[Repeatability, str]:
    """The best repeatability to be had, and the words that end a sentence about it."""
    if own:
        return own, "this station's repeat scans show"
    if model.repeatability:
        kind = "simulated" if model.simulated else "training"
        return model.repeatability, f"the model's {kind} repeat scans show"
    words = "the scatter inferred from the training joints (there are no repeat scans yet)"
    return model.inferred_repeatability, words


def _verdict(probability: float, drivers: tuple[Driver, ...], reason: str) -> Verdict:
    """The outcome follows from the probability alone, so the two cannot disagree."""
    if probability >= IMPROVED_FROM:
        return Verdict("improved", probability, drivers, reason)
    if probability <= NOT_IMPROVED_UP_TO:
        return Verdict("not improved", probability, drivers, reason)
    return Verdict("inconclusive", probability, drivers, reason)


def _drivers(change: Change, log_odds: Floats) -> tuple[Driver, ...]:
    sizes = np.abs(log_odds)
    # In the log form, as the plain curvature falls when its size rises.
    rose = change.inputs("log") > 0
    return tuple(
        Driver(
            INPUT_NAMES[index],
            "rose" if rose[index] else "fell",
            "improved" if log_odds[index] > 0 else "not improved",
            float(log_odds[index]),
        )
        for index in np.argsort(-sizes)[:_MOST_DRIVERS]
        if sizes[index] > _LEAST_SHARE * sizes.sum()
    )
