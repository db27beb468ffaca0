"""Proximal Newton's method for a piecewise quadratic loss of linear scores plus an L1 penalty."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from rascan.companions.psa.lasso import minimise_quadratic
from rascan.core.frame import Floats

_DAMPINGS = (5e1, 5e4, 5e7, 5e10)
"""Collinear columns make the Hessian singular. It gets the least of these multiples of its
rounding error that mends that."""

_FEWEST_CANDIDATES = 128
_NEARLY = 0.88
"""A weight that is pulled by this share of its penalty may enter once the others have moved."""
_UNCHECKED_TRIES = 3
"""The Newton steps that a guess gets, before the solver takes the careful way."""
_PATIENCE = 25
_LOOSEST = 0.01
"""The widest tolerance that will do without a good guess."""
_TRUSTED_STEP = 1.0
"""As a share of the weights. A longer step may leave the piece on which the loss is quadratic."""


class LossAtScores(Protocol):
    @property
    def value(self) -> float: ...

    @property
    def slope(self) -> Floats:
        """The derivative by each row's score."""

    def hessian(self, columns: Floats) -> Floats:
        """The second derivative by the weights of these columns."""


Loss = Callable[[Floats], LossAtScores]


class Solver:
    """Minimises `loss(X w) + penalty'|w|`, each time starting from the last solution.

    The columns of X should be of like size; differences in their units belong in the penalty.
    """

    def __init__(self, columns: Floats, loss: Loss) -> None:
        self._columns, self._loss = columns, loss
        self._rounding = float(np.finfo(columns.dtype).eps)
        self.n_steps = 0
        self.start_at(np.zeros(columns.shape[1]))

    def start_at(self, weights: Floats) -> None:
        self._settle(weights, self._loss_at(weights))

    def corrected(self, guess: Floats, penalty: Floats, tolerance: float, max_steps: int) -> Floats:
        """The minimum near a guess. A good one needs one Newton step, which goes unchecked."""
        if guess is not self.weights:
            self.start_at(guess)
        for _ in range(_UNCHECKED_TRIES):
            target, promised, complete = self._newton_step(penalty)
            step = target - self.weights
            is_short = step.dot(step) <= _TRUSTED_STEP**2 * target.dot(target)
            if complete and is_short and promised <= tolerance * self.objective(penalty):
                return target
            self._search_line(target, penalty, promised)
            tolerance = min(tolerance, _LOOSEST)
        self.solve(penalty, tolerance, max_steps)
        return self.weights

    def objective(self, penalty: Floats) -> float:
        return self._at.value + float(penalty.dot(np.abs(self.weights)))

    def solve(self, penalty: Floats, tolerance: float, max_steps: int) -> bool:
        """Whether a step came to promise less than `tolerance` of the objective.

        Where the patients can be put in almost perfect order, a weak penalty leaves few terms in
        the loss, and those change with every step. If the direct way is slow, the solver
        therefore goes to a strong penalty and relaxes it gradually.
        """
        last_step = self.n_steps + max_steps
        if self._iterate(penalty, tolerance, min(self.n_steps + _PATIENCE, last_step)):
            return True
        for factor in 10.0 ** np.arange(8, 0, -1):
            self._iterate(factor * penalty, _LOOSEST, last_step)
        return self._iterate(penalty, tolerance, last_step)

    def _iterate(self, penalty: Floats, tolerance: float, last_step: int) -> bool:
        while self.n_steps < last_step:
            self.n_steps += 1
            objective = self.objective(penalty)
            target, promised, complete = self._newton_step(penalty)
            if complete and promised <= tolerance * objective:
                self._move(target, penalty, objective * (1 + tolerance))
                return True
            if not self._search_line(target, penalty, promised):
                return False
        return False

    def _newton_step(self, penalty: Floats) -> tuple[Floats, float, bool]:
        """The local quadratic model's minimum, its gain, and whether every candidate took part.

        Only weights that are nonzero, or pulled nearly as hard as their penalty, can move. Of the
        latter the most pulled come first, which keeps the Hessian small on wide tables.
        """
        force, in_use = np.abs(self.gradient), self.weights.astype(bool)
        working = ((force > _NEARLY * penalty) | in_use).nonzero()[0]
        room = max(2 * int(np.count_nonzero(in_use)), _FEWEST_CANDIDATES)
        if not (complete := len(working) <= room):
            excess = np.where(in_use, np.inf, force - _NEARLY * penalty)
            working = np.argpartition(-excess, room)[:room]
        target = np.zeros(len(self.weights))
        if not len(working):
            return target, 0.0, True
        everything = complete and len(working) == len(target)
        hessian = self._at.hessian(self._columns if everything else self._columns.take(working, 1))
        weights, gradient, penalty = self.weights[working], self.gradient[working], penalty[working]
        target[working] = moved = self._damped_minimum(hessian, gradient, penalty, weights)
        promised = gradient.dot(weights - moved) + penalty.dot(np.abs(weights) - np.abs(moved))
        return target, float(promised), complete

    def _damped_minimum(
        self, hessian: Floats, gradient: Floats, penalty: Floats, weights: Floats
    ) -> Floats:
        hessian = np.ascontiguousarray(hessian, float)
        diagonal = hessian.ravel()[:: len(hessian) + 1]
        rounding = self._rounding * (diagonal[diagonal.argmax()] + len(self._columns))
        for damping in _DAMPINGS:
            diagonal += damping * rounding
            try:
                return minimise_quadratic(hessian, gradient, penalty, weights)
            except np.linalg.LinAlgError:
                continue
        raise np.linalg.LinAlgError("The findings are too large or too small to compute with.")

    def _search_line(self, target: Floats, penalty: Floats, promised: float) -> bool:
        """Armijo's rule: shorten the step until it gives a fair share of what it promised."""
        objective, step, share = self.objective(penalty), target - self.weights, 1.0
        while share > 1e-12:
            if self._move(target - (1 - share) * step, penalty, objective - share * promised / 100):
                return True
            share /= 2
        return False

    def _move(self, weights: Floats, penalty: Floats, ceiling: float) -> bool:
        at = self._loss_at(weights)
        if at.value + penalty.dot(np.abs(weights)) > ceiling:
            return False
        self._settle(weights, at)
        return True

    def _loss_at(self, weights: Floats) -> LossAtScores:
        return self._loss(self._columns.dot(weights.astype(self._columns.dtype)))

    def _settle(self, weights: Floats, at: LossAtScores) -> None:
        self.weights, self._at = weights, at
        self.gradient = np.asarray(at.slope, self._columns.dtype).dot(self._columns).astype(float)
