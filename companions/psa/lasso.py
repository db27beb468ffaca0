"""The exact minimum of a quadratic plus a weighted L1 norm, by an active-set method."""

import numpy as np
from scipy.linalg.lapack import dposv

from rascan.core.frame import Floats


def minimise_quadratic(hessian: Floats, pull: Floats, penalty: Floats, start: Floats) -> Floats:
    """Minimise `w'Hw / 2 - pull'w + penalty'|w|` for a positive definite H.

    With the signs of the weights fixed this is a linear system. Signs are guessed, and corrected
    only in ways that lower the objective, so no guess comes back. Unlike coordinate descent, this
    takes no longer on collinear columns, and a good `start` often needs one solve.
    """

    def objective(weights: Floats) -> float:
        return float(weights @ (hessian @ weights / 2 - pull) + penalty @ np.abs(weights))

    weights, signs = start, np.sign(start)
    settled = False
    for _ in range(50 + 10 * len(start)):
        force = pull - hessian @ weights
        entering = (signs == 0) & (np.abs(force) > penalty * (1 + 1e-9))
        if settled and not entering.any():
            break
        signs[entering] = np.sign(force[entering])
        before = weights
        while True:
            target = np.zeros(len(start))
            if len(active := signs.nonzero()[0]):
                block = hessian.take(active, 0).take(active, 1)
                right = (pull - penalty * signs)[active]
                _, target[active], failed = dposv(block.T, right, lower=True, overwrite_a=True)
                if failed:
                    raise np.linalg.LinAlgError("The Hessian is not positive definite.")
            flipped = target * signs < 0
            if not flipped.any():
                weights = target
                break
            if (mistaken := flipped & (weights == 0)).any():
                signs[mistaken] = 0
                continue
            clipped = np.where(flipped, 0.0, target)
            if objective(clipped) < objective(weights):
                weights = clipped
            else:  # go as far as the first weight that reaches zero
                crossing = flipped.nonzero()[0]
                shares = weights[crossing] / (weights[crossing] - target[crossing])
                weights = weights + shares.min() * (target - weights)
                weights[crossing[shares.argmin()]] = 0.0
            signs = np.sign(weights)
        if settled and objective(weights) >= objective(before):
            break  # only rounding made those weights look worth adding
        signs, settled = np.sign(weights), True
    return weights
