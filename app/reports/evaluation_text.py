"""An evaluation in words and tables, the same on the terminal and on the page."""

import math

from rascan.classify.evaluation import Evaluation
from rascan.classify.evaluation.cases import counted
from rascan.classify.evaluation.results import Contrast, Reliability, VerdictScore
from rascan.core.stats import Estimate
from rascan.reports.grid import Grid

SIGNIFICANT = 0.05
_CLEAR_OF_CHANCE = 0.55
SIMULATED = "These scans are simulated. No figure here says how the scanner does on patients."
_FLATTERS = (
    "The paper's protocol flatters: one patient's joints fall on both sides of a split, and the "
    "threshold and the three features are chosen with the test rows. Pooling tiny folds biases the "
    "ROC area too. Quote the default protocol."
)


def overview(result: Evaluation) -> str:
    data, words = result.data, result.data.wording
    owners = f" of {data.n_groups:,} {words.groups}" if words.groups != words.rows else ""
    form = {"log": " Changes in log form.", "plain": " Plain differences.", None: ""}[data.form]
    return (
        f"{len(data):,} {words.rows}{owners} from {data.source}: {data.labels.sum():,} "
        f"{words.positive}, {(~data.labels).sum():,} {words.negative}.{form}"
    )


def protocol(result: Evaluation) -> str:
    words = result.data.wording
    intervals = f"In brackets, 95% intervals from resampling {words.groups}."
    if result.protocol == "paper":
        return (
            f"The paper's protocol: {result.folds}-fold cross-validation, outputs pooled, errors "
            f"counted where sensitivity equals specificity. {intervals}"
        )
    whole = f", with {words.groups} kept whole" if words.groups != words.rows else ""
    return (
        f"{result.repeats} × {result.folds}-fold stratified cross-validation{whole}. ROC areas are "
        f"averaged over folds; features and thresholds are chosen inside them. {intervals}"
    )


def cautions(result: Evaluation) -> list[str]:
    data = result.data
    return [
        *([SIMULATED] if data.simulated else []),
        *([_FLATTERS] if result.protocol == "paper" else []),
        *([f"Left out: {counted(data.left_out)}."] if data.left_out else []),
        *result.notes,
        *(f"Not run: {name} {reason}." for name, reason in result.skipped.items()),
        *(
            f"{row.name} did not converge in {row.unconverged_fits} of its fits."
            for row in result.methods + result.baselines
            if row.unconverged_fits
        ),
    ]


def conclusion(result: Evaluation) -> str:
    """About the lead method, not the best: the best of eight owes some of its lead to luck."""
    lead = result.methods[0]
    chance = "better than chance" if lead.auc.low > 0.5 else "which may be no better than chance"
    if 0.5 < lead.auc.low < _CLEAR_OF_CHANCE:
        chance = "only just shown to be better than chance"
    sentences = [f"{lead.name} has a ROC area of {interval(lead.auc)}, {chance}."]
    for contrast in result.added_value:
        if "circumference" in (contrast.first, contrast.second):
            other = result.row("circumference")
            gain = lead.auc.value - other.auc.value
            tested = " for the errors" if result.protocol == "paper" else ""
            shown = contrast.first == lead.key and contrast.p < SIGNIFICANT
            sentences.append(
                f"The laser {'adds' if shown else 'is not shown to add'} to the tape measure "
                f"(ROC area {gain:+.2f} over {other.name.lower()}, "
                f"{_p_phrase(contrast.p)}{tested})."
            )
    if result.significance:
        differing = sum(contrast.p < SIGNIFICANT for contrast in result.significance)
        sentences.append(
            f"Pairs of methods that differ significantly: {differing or 'none'} of "
            f"{len(result.significance)}."
        )
    return " ".join(sentences)


def methods_grid(result: Evaluation) -> Grid:
    pooled = result.protocol == "paper"
    header = ["Method", "ROC area", "Error", "Sensitivity", "Specificity", "Brier"]
    rows = [
        [
            row.name,
            interval(row.auc),
            percent(row.error),
            percent(row.sensitivity),
            percent(row.specificity),
            f"{row.brier:.3f}",
            *([f"{row.sensitivity_at_90:.0%}"] if pooled else []),
        ]
        for row in result.methods + result.baselines
    ]
    return Grid(header + ["Sens. at 90% spec."] * pooled, rows)


def convergence(result: Evaluation) -> str:
    return "".join(
        f"In every fit of {row.name}, R-hat was at most {row.mcmc.r_hat:.3f}, with at least "
        f"{row.mcmc.effective_samples:.0f} effective samples."
        for row in result.methods
        if row.mcmc
    )


def contrasts_grid(result: Evaluation, contrasts: tuple[Contrast, ...]) -> Grid:
    rows = [
        [result.row(c.first).name, result.row(c.second).name, gain(c.auc_gain), p_value(c.p)]
        for c in contrasts
    ]
    return Grid(["Ahead", "Behind", "Gain in ROC area", "p"], rows)


def significance_test(result: Evaluation) -> str:
    if result.protocol == "paper":
        return (
            "The paper's one-sided binomial test, on the rows that only one of the two gets right. "
            "It is not adjusted for the number of comparisons."
        )
    return (
        f"Two-sided tests of the ROC areas, by resampling {result.data.wording.groups}. The "
        "p values are adjusted for all comparisons in this table by Holm's method."
    )


def verdict_summary(score: VerdictScore) -> str:
    return (
        f"On unseen patients the station's verdict is inconclusive for "
        f"{percent(score.inconclusive)} of joints, and wrong for {percent(score.error)} of the "
        f"others. It recognises {percent(score.sensitivity)} of the joints that improved "
        f"and {percent(score.specificity)} of those that did not."
    )


def verdict_grid(score: VerdictScore) -> Grid:
    rows = [
        [grade.capitalize(), *(f"{count:.1f}" for count in counts.values())]
        for grade, counts in score.counts.items()
    ]
    return Grid(["By the grades", *(f"Verdict: {name}" for name in score.counts["improved"])], rows)


def outlook(result: Evaluation) -> str:
    curve, more = result.learning_curve, f"More {result.data.wording.groups}"
    advice = {
        "rising": f"{more} would help",
        "perhaps rising": f"{more} would probably help",
        "level": f"{more} would narrow the intervals, but no gain for the model shows so far",
        "no signal": f"{more} are needed to tell whether there is anything to learn",
    }[curve.outlook]
    return (
        f"{advice}. From half of the training data to all of it, the ROC area changed by "
        f"{gain(curve.gain)}."
    )


def repeatability_grid(features: tuple[Reliability, ...]) -> Grid:
    rows = [
        [row.feature, "not measured anew", "–"]
        if math.isnan(row.smallest_detectable)
        else [
            row.feature,
            interval(row.icc, ".3f"),
            f"{row.smallest_detectable:#.3g} {row.unit}".strip().replace(" %", "%"),
        ]
        for row in features
    ]
    return Grid(["Feature", "ICC", "Smallest detectable change"], rows)


def interval(estimate: Estimate, form: str = ".2f") -> str:
    if math.isnan(estimate.value):
        return "–"
    if estimate.low == estimate.high:
        return f"{estimate.value:{form}}"
    return f"{estimate.value:{form}} ({estimate.low:{form}} to {estimate.high:{form}})"


def gain(estimate: Estimate) -> str:
    return interval(estimate, "+z.2f")


def percent(estimate: Estimate) -> str:
    if math.isnan(estimate.value):
        return "–"
    return f"{estimate.value:.1%} ({100 * estimate.low:.0f} to {100 * estimate.high:.0f})"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def _p_phrase(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
