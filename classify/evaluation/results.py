"""What an evaluation finds. These are also the fields of its JSON."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from rascan.classify.evaluation.cases import Cases
from rascan.classify.evaluation.protocols import Protocol
from rascan.core.frame import Floats
from rascan.core.stats import Estimate


@dataclass(frozen=True)
class Bin:
    """Held-out rows with like probabilities."""

    predicted: float
    observed: Estimate
    rows: float


@dataclass(frozen=True, eq=False)
class Roc:
    false_positive_rate: Floats
    true_positive_rate: Floats


@dataclass(frozen=True)
class Convergence:
    """The worst of all fits."""

    r_hat: float
    effective_samples: float


@dataclass(frozen=True)
class Performance:
    key: str
    name: str
    auc: Estimate
    error: Estimate
    sensitivity: Estimate
    specificity: Estimate
    brier: float
    """The mean squared error of the probabilities."""
    sensitivity_at_90: float | None
    """At 90% specificity. Only the paper's pooled curve has the negatives to read it from."""
    paper_error: float | None
    roc: Roc
    calibration: tuple[Bin, ...]
    mcmc: Convergence | None
    unconverged_fits: int


@dataclass(frozen=True)
class Contrast:
    """Two rows of the table, by key. The first did at least as well."""

    first: str
    second: str
    auc_gain: Estimate
    p: float
    """Paper: one-sided binomial on the errors. Else two-sided on ROC areas, Holm-adjusted."""


@dataclass(frozen=True)
class Relevance:
    feature: str
    auc_alone: float
    """Below 0.5 if the positive rows have the lower values."""
    share: float | None
    """In GPR Bayesian's kernel, averaged over the folds."""
    kept: Mapping[str, float]
    """For each three-feature method, the share of folds that kept it."""


@dataclass(frozen=True)
class LearningPoint:
    groups: float
    rows: float
    auc: Estimate


@dataclass(frozen=True)
class LearningCurve:
    points: tuple[LearningPoint, ...]
    gain: Estimate
    """In ROC area, from half of the training patients to all of them."""
    outlook: Literal["rising", "perhaps rising", "level", "no signal"]


@dataclass(frozen=True)
class VerdictScore:
    """The three-way verdict as a station gives it."""

    inconclusive: Estimate
    error: Estimate
    """Among the conclusive verdicts."""
    sensitivity: Estimate
    """Improved joints called improved; an inconclusive one counts against it."""
    specificity: Estimate
    counts: Mapping[str, Mapping[str, float]]
    """By grade, then by verdict; the mean of the repeats."""


@dataclass(frozen=True)
class Reliability:
    feature: str
    icc: Estimate
    smallest_detectable: float
    """The rise that two scans of an unchanged joint exceed, either way, 5% of the time."""
    unit: str


@dataclass(frozen=True)
class Evaluation:
    data: Cases
    protocol: Protocol
    folds: int
    repeats: int
    seed: int
    methods: tuple[Performance, ...]
    """The first leads: the baselines and the learning curve use it."""
    baselines: tuple[Performance, ...]
    skipped: Mapping[str, str]
    significance: tuple[Contrast, ...]
    """Every pair of methods."""
    added_value: tuple[Contrast, ...]
    """The lead method and each baseline."""
    relevance: tuple[Relevance, ...]
    learning_curve: LearningCurve
    verdict: VerdictScore | None
    repeatability: tuple[Reliability, ...] | None
    notes: tuple[str, ...]

    def row(self, key: str) -> Performance:
        return {row.key: row for row in self.methods + self.baselines}[key]
