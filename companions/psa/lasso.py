"""The exact minimum of a quadratic plus a weighted L1 norm, by an active-set method."""

import numpy as np
from scipy.linalg.lapack import dposv

from rascan.core.frame import Floats

_FEW = 1 / 8
"""If a larger share of the signs flips, collinear columns have probably thrown the solution far."""


def minimise_quadratic(hessian: Floats, gradient: Floats, penalty: Floats, start: Floats) -> Floats:
    """Minimise `penalty'|w|` plus the quadratic that has this gradient at `start`.

    The Hessian must be positive definite. With the signs of the weights fixed this is a linear
    system. Signs are guessed and, after the first round, corrected only in ways that lower the
    objective. Unlike coordinate descent, this takes no longer on collinear columns, and a good
    `start` often needs one solve.
    """
    # These arrays are short, so the time goes by the number of NumPy calls.
    weights, signs, limit = start, np.sign(start), penalty * (1 + 1e-9)
    pull, force = hessian.dot(start) - gradient, -gradient
    settled: set[bytes] = set()
    for _ in range(50 + 10 * len(start)):
        entering = ((np.abs(force) > limit) > signs.astype(bool)).nonzero()[0]
        if len(entering):
            signs[entering] = np.sign(force[entering])
        elif settled:
            break
        weights = _descend(hessian, pull, penalty, weights, signs, bold=not settled)
        if (pattern := signs.tobytes()) in settled:
            break  # only rounding made those weights look worth adding
        settled.add(pattern)
        force = pull - hessian.dot(weights)
    return weights


def _descend(
    hessian: Floats, pull: Floats, penalty: Floats, weights: Floats, signs: Floats, bold: bool
) -> Floats:
    """The minimum with these signs, of which it clears those that the weights will not keep.

    If `bold`, a few may go at once, though the objective could rise. Any start is a valid one.
    """
    while True:
        target, push = np.zeros(len(signs)), penalty * signs
        if len(active := signs.nonzero()[0]):
            block = hessian.take(active, 0).take(active, 1)
            _, target[active], failed = dposv(block.T, (pull - push)[active], True, True)
            if failed:
                raise np.linalg.LinAlgError("The Hessian is not positive definite.")
        if not len(flipped := (target * push < 0).nonzero()[0]):
            return target
        if bold and len(flipped) <= _FEW * len(active):
            weights = target
            weights[flipped] = signs[flipped] = 0
        elif len(mistaken := flipped[weights[flipped] == 0]):
            signs[mistaken] = 0
        else:  # go as far as the first weight that reaches zero
            shares = weights[flipped] / (weights[flipped] - target[flipped])
            first = shares.argmin()
            weights = weights + shares[first] * (target - weights)
            weights[flipped[first]] = signs[flipped[first]] = 0
