"""A site's own model, with the evidence for it stored inside."""

from dataclasses import replace

from rascan.classify.change import DEFAULT_FORM, Form
from rascan.classify.evaluation import Cases, Evaluation, evaluate
from rascan.classify.fitting import fit_model
from rascan.classify.model import Model
from rascan.classify.study import Study
from rascan.core.plain import plain
from rascan.core.progress import Progress, no_progress

MIN_PATIENTS = 10
MIN_JOINTS_PER_CLASS = 10
MIN_PATIENTS_PER_CLASS = 5


def train_model(
    study: Study, name: str, form: Form = DEFAULT_FORM, progress: Progress = no_progress
) -> tuple[Model, Evaluation]:
    """There is no seed to choose: the evaluation decides on activation, and cannot be rerolled."""
    Cases.of(study, form).require(
        "A model", MIN_PATIENTS, MIN_JOINTS_PER_CLASS, MIN_PATIENTS_PER_CLASS
    )
    evaluation = evaluate(study, methods=["gpr"], form=form, progress=progress)
    own = evaluation.row("gpr")
    stored = {
        "protocol": evaluation.protocol,
        "folds": evaluation.folds,
        "repeats": evaluation.repeats,
        "auc": own.auc,
        "brier": own.brier,
        "verdict": evaluation.verdict,
        "baseline_auc": {row.key: row.auc for row in evaluation.baselines},
        "learning_curve": evaluation.learning_curve,
    }
    return replace(fit_model(study, name, form), evaluation=plain(stored)), evaluation
