"""A fitted model: plain numbers, from which NumPy alone predicts."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from rascan.classify.change import INPUT_NAMES, Changes, Form, LengthUnit
from rascan.classify.regression import Regression
from rascan.classify.repeatability import Repeatability
from rascan.classify.two_class import TwoClass
from rascan.core.errors import InputError
from rascan.core.frame import SAME_WAVELENGTH_NM, Floats
from rascan.features import FEATURE_VERSION

DEMO_PATH = Path(__file__).with_name("demo.json")

Kind = Literal["regression", "two-class", "withdrawn"]


class TrainingRow(NamedTuple):
    patient: str
    scan_ids: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Model:
    """A trained model of a joint's change, as `fit_model` makes it and `Model.load` reads it."""

    name: str
    feature_version: int
    form: Form
    length_unit: LengthUnit | None
    """Of the training scans; None if they were mixed, which only the log form allows."""
    simulated: bool
    patients: tuple[str, ...]
    joints: int
    followups: int
    improved: int
    """How many of the training follow-ups improved."""
    left_out: Mapping[str, int]
    relevance: Mapping[str, float]
    """Each input's share, summing to 1."""
    repeatability: Repeatability | None
    """The scatter that it was trained with; None if there were too few repeats."""
    predictor: Regression | TwoClass | None
    """None once a training patient has been taken out."""
    wavelength_nm: float | None = None
    scale: str = "grade"
    """The graded field whose change it estimates."""
    step: float = 1.0
    """What on the scale amounts to one grade. Half of it is a change that counts."""
    training: tuple[TrainingRow, ...] = ()
    """One for each follow-up. Files of format 1 have none."""
    evaluation: Mapping[str, Any] | None = None
    """Any plain JSON object: how the model did on patients that it had not seen."""

    @property
    def kind(self) -> Kind:
        if self.predictor is None:
            return "withdrawn"
        return "regression" if isinstance(self.predictor, Regression) else "two-class"

    @cached_property
    def scan_ids(self) -> frozenset[str]:
        """The training scans. Verdicts on them flatter the model, and are to be marked."""
        return frozenset(scan for row in self.training for scan in row.scan_ids)

    def has_seen(self, patient: str | None, scan_ids: Collection[str]) -> bool:
        """Whether it was trained on any of these scans; if it names no scans, on this patient."""
        if self.scan_ids:
            return not self.scan_ids.isdisjoint(scan_ids)
        return patient is not None and patient.casefold() in self._patient_keys

    @cached_property
    def _patient_keys(self) -> frozenset[str]:
        return frozenset(patient.casefold() for patient in self.patients)

    def without(self, patients: Collection[str] = (), scan_ids: Collection[str] = ()) -> "Model":
        """The model less these patients and the owners of these scans; itself if it has none.

        Every fitted number owes something to every patient, so all of them go, and what is left
        refuses to judge.
        """
        scans = set(scan_ids)
        gone = {patient.casefold() for patient in patients} & self._patient_keys
        gone |= {row.patient.casefold() for row in self.training if scans & set(row.scan_ids)}
        if not gone:
            return self
        return replace(
            self,
            patients=tuple(name for name in self.patients if name.casefold() not in gone),
            training=tuple(row for row in self.training if row.patient.casefold() not in gone),
            relevance=dict.fromkeys(self.relevance, 0.0),
            repeatability=None,
            predictor=None,
            evaluation=None,
        )

    def inputs(self, changes: Changes) -> Floats:
        """The changes in this model's form, or a refusal if the model cannot judge them."""
        if self.predictor is None:
            raise InputError(
                f"Model {self.name!r} was trained on a patient who has since withdrawn, and can "
                "no longer judge. Train it again with `rascan train`."
            )
        if self.feature_version != FEATURE_VERSION:
            raise InputError(
                f"Model {self.name!r} was trained on version {self.feature_version} of the "
                f"features, and this rascan measures version {FEATURE_VERSION}. Train it again."
            )
        for wavelength_nm in changes.wavelengths_nm:
            if self.wavelength_nm and abs(wavelength_nm - self.wavelength_nm) > SAME_WAVELENGTH_NM:
                raise InputError(
                    f"Model {self.name!r} was trained at {self.wavelength_nm:g} nm, and these "
                    f"scans were taken at {wavelength_nm:g} nm. Train a model on scans of that "
                    "wavelength."
                )
        if self.form == "plain" and len(changes) and changes.length_unit != self.length_unit:
            raise InputError(
                f"Model {self.name!r} takes plain differences in {self.length_unit}, and these "
                f"scans are measured in {changes.length_unit or 'both mm and px'}. Use a model of "
                "the log form, which needs no unit."
            )
        return changes.inputs(self.form)

    def save(self, path: Path | str) -> None:
        from rascan.classify.model_file import write_fields

        write_fields(Path(path), _fields_of(self), _model_from)

    @staticmethod
    def load(path: Path | str) -> "Model":
        from rascan.classify.model_file import read_fields

        return read_fields(Path(path), _model_from)

    def to_json(self) -> dict[str, Any]:
        """What the model is and what it was trained on, without its numbers or its patients."""
        return {
            "name": self.name,
            "kind": self.kind,
            "scale": self.scale,
            "simulated": self.simulated,
            "feature_version": self.feature_version,
            "form": self.form,
            "length_unit": self.length_unit,
            "wavelength_nm": self.wavelength_nm,
            "patients": len(self.patients),
            "joints": self.joints,
            "followups": self.followups,
            "improved": self.improved,
            "repeats": self.repeatability.repeats if self.repeatability else 0,
            "left_out": self.left_out,
            "relevance": self.relevance,
            "evaluation": self.evaluation,
        }


@cache
def demo_model() -> Model:
    """The model that ships with rascan. It has seen simulated fingers only."""
    return Model.load(DEMO_PATH)


def _model_from(fields: dict[str, Any]) -> Model:
    from rascan.classify.model_schema import checked

    common, origin, predictor = checked(fields)
    covariance = np.array(common.repeat_covariance)
    return Model(
        name=common.name,
        feature_version=common.feature_version,
        form=common.form,
        length_unit=common.length_unit,
        simulated=common.simulated,
        patients=tuple(common.patients),
        joints=common.joints,
        followups=origin.followups,
        improved=common.improved,
        left_out=common.left_out,
        relevance=dict(zip(INPUT_NAMES, common.relevance, strict=True)),
        repeatability=Repeatability(covariance, common.repeats) if common.repeats else None,
        predictor=predictor,
        wavelength_nm=origin.wavelength_nm,
        scale=origin.scale,
        step=origin.step,
        training=tuple(TrainingRow(row.patient, tuple(row.scan_ids)) for row in origin.training),
        evaluation=common.evaluation,
    )


def _fields_of(model: Model) -> dict[str, Any]:
    """A file's fields, in order. A model read from format 1 is written as it was."""
    from rascan.classify.model_file import FORMAT_VERSION
    from rascan.classify.model_schema import numbers_of

    scatter, is_format_1 = model.repeatability, model.kind == "two-class" and not model.training
    fields: dict[str, Any] = {
        "format_version": 1 if is_format_1 else FORMAT_VERSION,
        "name": model.name,
        "feature_version": model.feature_version,
        "inputs": INPUT_NAMES,
        "form": model.form,
        "length_unit": model.length_unit,
        "simulated": model.simulated,
        "patients": model.patients,
        "joints": model.joints,
        "improved": model.improved,
        "left_out": model.left_out,
        "evaluation": model.evaluation,
        "relevance": [model.relevance[name] for name in INPUT_NAMES],
        "repeats": scatter.repeats if scatter else None,
        "repeat_covariance": scatter.covariance if scatter else None,
    }
    if not is_format_1:
        fields |= {
            "kind": model.kind,
            "followups": model.followups,
            "wavelength_nm": model.wavelength_nm and float(model.wavelength_nm),
            "scale": model.scale,
            "step": model.step,
            "training": [row._asdict() for row in model.training],
        }
    return fields | numbers_of(model.predictor)
