"""What all our classifiers share: checked input, scaling and one BLAS thread."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from rascan.classify.estimators.kernel import logistic
from rascan.core.errors import InputError
from rascan.core.frame import Floats
from rascan.core.scaling import Scaling
from rascan.core.threads import blas_threads_for

Groups = NDArray[np.intp]
"""Each row's group, numbered from 0."""

MAX_COLUMNS = 2000


class TwoClassEstimator(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A two-class scikit-learn classifier that scales its own inputs."""

    MAX_ROWS: ClassVar[int] = 5000
    """Memory grows with the square of the rows, and time with their cube."""

    @abstractmethod
    def _fit(self, points: Floats, targets: Floats, groups: Groups | None) -> None:
        """Learn from scaled rows and targets of ±1."""

    @abstractmethod
    def _log_odds(self, rows: Floats) -> Floats:
        """The log odds of the second class, for rows as the user gave them."""

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the classifier.

        `groups` names each row's patient, whose rows are then always held out together.
        """
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        if len(rows) > self.MAX_ROWS:
            raise InputError(
                f"{type(self).__name__} takes at most {self.MAX_ROWS:,} rows, not {len(rows):,}. "
                "Use a sample of them, or a linear method."
            )
        if rows.shape[1] > MAX_COLUMNS:
            raise InputError(
                f"{type(self).__name__} takes at most {MAX_COLUMNS:,} columns, "
                f"not {rows.shape[1]:,}."
            )
        if labels.dtype != bool:
            check_classification_targets(labels)
        classes, codes = np.unique(labels, return_inverse=True)
        if len(classes) == 1:
            raise InputError(f"All rows are of one class ({classes[0]}); two are needed.")
        if len(classes) > 2:
            raise InputError(
                f"Only binary classification is supported, and there are {len(classes)} classes."
            )
        numbered_groups = _numbered(groups, len(rows))
        self.classes_ = classes
        self.scaling_ = Scaling.of(rows)
        with blas_threads_for(len(rows)):
            self._fit(self.scaling_(rows), 2.0 * codes - 1, numbered_groups)
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """The log odds of `classes_[1]`."""
        return self._log_odds(self._checked(X))

    def predict_proba(self, X: ArrayLike) -> Floats:
        log_odds = self.decision_function(X)
        return logistic(np.column_stack([-log_odds, log_odds]))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        is_second = self.decision_function(X) > 0
        return np.asarray(self.classes_[is_second.astype(int)])

    def _checked(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def best_candidate(outputs: Floats, targets: Floats, losses: Floats, count_errors: bool) -> int:
    """The row of held-out `outputs` with the least loss, or with the fewest errors and then so."""
    errors = (outputs * targets <= 0).sum(axis=1)
    return int(np.lexsort((losses, errors * count_errors))[0])


def _numbered(groups: ArrayLike | None, rows: int) -> Groups | None:
    if groups is None:
        return None
    names = np.asarray(groups)
    if names.shape != (rows,):
        raise InputError(f"There are {rows} rows but {names.size} group names.")
    distinct, numbers = np.unique(names.astype(str), return_inverse=True)
    # With one patient only, holding out the patient would leave nothing to learn from.
    return numbers if len(distinct) > 1 else None
