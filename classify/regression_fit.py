"""Fitting the estimator of the change in grade, and finding how far its estimates scatter."""

import numpy as np

from rascan.classify.change import INPUT_NAMES
from rascan.classify.estimators.odd_gp import OddGP
from rascan.classify.oddness import Direction
from rascan.classify.regression import PERSONAL_SLOPE_SD, SHARED_DAY, Regression
from rascan.classify.repeatability import Repeatability
from rascan.core.folds import Rows
from rascan.core.frame import Floats
from rascan.core.scaling import Scaling

_PRIOR_REPEATS = 5
"""The scatter inferred from the changes counts for so many repeats, which steadies a handful."""
_SHRINKAGE = 0.04
"""Of its diagonal is added to the scatter, so that no mix of inputs is taken to be free of it."""
_DAYS_LIGHT = np.array([0.05 * (name in ("peak", "curvature", "area")) for name in INPUT_NAMES])
"""Skin, blood flow and the instrument move all the light by some 5% from day to day, which repeats
on one day cannot show. Assumed; it only tilts the first guess at the slopes toward shape."""
_USUAL_CROWDING = 1.5

# What repeats do not show, in steps of the scale: the medians of log-normal priors. Assumed.
_DAY_SD = 0.11
_DAY_AND_PLACING_SD = 0.27
_PLACING_SHARE = 0.6
"""Of the latter's variance."""
_MARGIN_WITHOUT_REPEATS = 1.3
"""A variance that is only inferred may well be too low, which would call scatter a change."""
_PRIOR_GRID = np.linspace(-3, 4, 57)


def fit_regression(
    inputs: Floats,
    labels: Floats,
    patients: Rows,
    joints: Rows,
    *,
    visits: Rows,
    direction: Direction,
    repeatability: Repeatability | None,
    scatter_share: float,
    step: float,
) -> Regression:
    """The regression of changes in grade on unit-free changes in the inputs.

    `scatter_share` is the mean of the changes' `scatter_shares`.
    """
    scaling = Scaling.of(inputs, centred=False)
    rows = scaling(inputs)
    to_rows = scaling.factor * scaling.factor[:, None]
    scatter = _inferred_scatter(rows, labels, step)
    repeats = repeatability.repeats if repeatability else 0
    if repeatability:
        measured = repeatability.of_change(scatter_share) * to_rows
        scatter = (repeats * measured + _PRIOR_REPEATS * scatter) / (repeats + _PRIOR_REPEATS)
    between_days = scatter + np.outer(_DAYS_LIGHT, _DAYS_LIGHT) * to_rows
    gp = OddGP.tuned(rows, labels, patients, joints, linear_terms(rows, labels, between_days))
    posterior = gp.posterior(rows, labels, patients, joints)

    optics, tape = np.append(posterior.slopes[:-1], 0.0), posterior.slopes[-1]
    taping = float(tape**2 * scatter[-1, -1])
    # The slopes were chosen to make these very repeats' scatter small.
    placing = float(optics @ scatter @ optics) * (1 + 6 / (repeats + _PRIOR_REPEATS))
    placing *= repeats > 0
    misfit = gp.noise_variance + gp.patient_variance
    unseen = _unseen_variance(
        rows @ optics,
        rows[:, -1],
        labels,
        visits,
        shared=SHARED_DAY * (1 if repeats else 1 - _PLACING_SHARE),
        seen=placing,
        typical=(step * (_DAY_SD if repeats else _DAY_AND_PLACING_SD)) ** 2,
        misfit=misfit,
    )
    unseen *= 1 if repeats else _MARGIN_WITHOUT_REPEATS
    day = unseen if repeats else (1 - _PLACING_SHARE) * unseen
    total = placing + taping + unseen
    estimates = rows @ posterior.slopes
    reliability = 1 - total / max(float(np.square(estimates).mean()), total)
    return Regression(
        scaling,
        posterior,
        direction,
        placing_variance=max((placing + unseen - day) / scatter_share, 1e-12),
        taping_variance=taping,
        day_variance=day,
        # However poor the scans, the truth is no further from the estimate than the grades are.
        reliability=min(max(reliability, total / misfit), 1.0),
        crowding=_crowding(-estimates / step) / step,
    )


def linear_terms(rows: Floats, labels: Floats, scatter: Floats) -> list[Floats]:
    """The linear kernel's two terms: the best guess at the slopes, and any departure from it.

    The guess weighs the disease's direction against the scatter, as generalised least squares
    does. Both are known far better than a few dozen noisy grades could tell ten slopes.
    """
    steadied = scatter + np.diag(_SHRINKAGE * scatter.diagonal() + 1e-6)
    whitening = np.linalg.inv(np.linalg.cholesky(steadied)).T
    white = rows @ whitening
    guess = white.T @ (white @ (white.T @ labels))
    return [whitening @ guess[:, None], whitening]


def _inferred_scatter(rows: Floats, labels: Floats, step: float) -> Floats:
    """A change's scatter without repeats: all that lies across the disease, and a guess along."""
    ridge = 0.1 * len(rows) * np.eye(rows.shape[1])
    size = rows @ np.linalg.solve(rows.T @ rows + ridge, rows.T @ labels)
    per_step = size @ rows / max(float(size @ size), 1e-12)
    across = rows - np.outer(size, per_step)
    along = min((step * _DAY_AND_PLACING_SD) ** 2, float(np.square(size).mean()))
    return np.asarray(across.T @ across / len(rows) + along * np.outer(per_step, per_step))


def _unseen_variance(
    optics: Floats,
    tape: Floats,
    labels: Floats,
    visits: Rows,
    *,
    shared: float,
    seen: float,
    typical: float,
    misfit: float,
) -> float:
    """The variance that the optical estimate has beyond what is `seen` in repeats.

    Camera, tape and grader err independently, so what the camera's estimate shares with neither
    of the others is its own error (triple collocation). Between two joints of one visit, the same
    gives the `shared` part of it. In a small study these are weak witnesses, and so they only
    update a prior about the `typical` variance.
    """
    candidates = typical * np.exp(_PRIOR_GRID)
    # The estimate cannot scatter much more than it differs from the grades.
    excess = np.maximum((seen + candidates) / misfit - 1, 0)
    heights = -0.5 * (_PRIOR_GRID**2 + np.square(excess / 0.2))
    link = float(tape @ labels)
    if link**2 > 4 * np.square(tape * labels).sum():
        off_grade = optics - optics @ tape / link * labels
        off_tape = optics - optics @ labels / link * tape
        errors = off_grade * off_tape
        doubt = errors.var() / len(errors) + (0.2 * seen) ** 2 + (0.1 * typical) ** 2
        heights -= 0.5 * (errors.mean() - seen - candidates) ** 2 / doubt
        sizes = np.bincount(visits)
        if pairs := int(sizes @ (sizes - 1)):
            together = np.bincount(visits, off_grade) @ np.bincount(visits, off_tape) - errors.sum()
            expected = shared * candidates + PERSONAL_SLOPE_SD**2 * np.square(optics).mean()
            doubts = off_grade.var() * off_tape.var() / pairs + (0.1 * typical) ** 2
            doubts += 2 * expected**2 / np.count_nonzero(sizes > 1)
            heights -= 0.5 * ((together / pairs - expected) ** 2 / doubts + np.log(doubts))
    weights = np.exp(heights - heights.max())
    return float(weights @ candidates / weights.sum())


def _crowding(improvements: Floats) -> float:
    """The slope of the log density at half a step, from a smooth histogram of improvements.

    A few dozen rows tell a slope poorly, so it is averaged with a treated cohort's usual one.
    """
    gaps, bandwidth = improvements - 0.5, 0.25
    weights = np.exp(-0.5 * np.square(gaps / bandwidth))
    slope = weights @ gaps / (weights.sum() + 1) / bandwidth**2
    return float((len(gaps) * slope + 100 * _USUAL_CROWDING) / (len(gaps) + 100))
