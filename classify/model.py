"""A fitted model: plain numbers, from which NumPy alone predicts."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from rascan.classify.change import Change, Form, LengthUnit
from rascan.classify.familiarity import distance_to_nearest
from rascan.classify.kernel import KernelSum, logistic
from rascan.classify.probability import Sigmoid
from rascan.classify.repeatability import Repeatability
from rascan.core.errors import InputError
from rascan.core.frame import Floats
from rascan.features import FEATURE_VERSION

DEMO_PATH = Path(__file__).with_name("demo.json")


@dataclass(frozen=True, eq=False)
class Model:
    """Made by `fit_model` or `Model.load`. `dataclasses.replace` adds an evaluation or a name."""

    name: str
    feature_version: int
    form: Form
    length_unit: LengthUnit | None
    """Of the training scans; None if they were mixed, which only the log form allows."""
    simulated: bool
    patients: tuple[str, ...]
    """Verdicts on these flatter the model, and are to be marked."""
    improved: int
    """How many of the training joints improved."""
    left_out: Mapping[str, int]
    relevance: Mapping[str, float]
    """Each input's share, summing to 1."""
    mean: KernelSum
    sigmoid: Sigmoid
    reach: float
    """How far from the nearest training change, in standard deviations, the model still judges."""
    repeatability: Repeatability | None
    inferred_repeatability: Repeatability
    """From the training changes themselves, for when nobody has taken repeat scans."""
    evaluation: Mapping[str, Any] | None = None
    """Any plain JSON object: how the model did on patients that it had not seen."""

    @property
    def joints(self) -> int:
        return len(self.mean.points)

    def inputs(self, change: Change) -> Floats:
        """The change in this model's form, or a refusal if the model cannot read it."""
        if self.feature_version != FEATURE_VERSION:
            raise InputError(
                f"Model {self.name!r} was trained on version {self.feature_version} of the "
                f"features, and this rascan measures version {FEATURE_VERSION}. Train it again."
            )
        if self.form == "plain" and change.length_unit != self.length_unit:
            raise InputError(
                f"Model {self.name!r} takes plain differences in {self.length_unit}, and these "
                f"scans are measured in {change.length_unit}. Use a model of the log form, which "
                "needs no unit."
            )
        return change.inputs(self.form)

    def probability(self, change: Change) -> float:
        """That the joint improved, before the rules of the verdict. Users are shown `judge`'s."""
        return float(logistic(self.sigmoid.log_odds(self.mean(self.inputs(change)[None])))[0])

    def is_familiar(self, change: Change) -> bool:
        """Whether some training change was like this one, in every input, relevant or not."""
        scaled = self.mean.scaling(self.inputs(change))
        return distance_to_nearest(scaled, self.mean.points) <= self.reach

    def save(self, path: Path | str) -> None:
        from rascan.classify.model_file import write_model

        write_model(self, Path(path))

    @staticmethod
    def load(path: Path | str) -> "Model":
        from rascan.classify.model_file import read_model

        return read_model(Path(path))

    def to_json(self) -> dict[str, Any]:
        """What the model is and what it was trained on, without its numbers or its patients."""
        return {
            "name": self.name,
            "simulated": self.simulated,
            "feature_version": self.feature_version,
            "form": self.form,
            "length_unit": self.length_unit,
            "patients": len(self.patients),
            "joints": self.joints,
            "improved": self.improved,
            "left_out": self.left_out,
            "relevance": self.relevance,
            "evaluation": self.evaluation,
        }


@cache
def demo_model() -> Model:
    """The model that ships with rascan. It has seen simulated fingers only."""
    return Model.load(DEMO_PATH)
