"""Models as JSON files. Nothing in a file is trusted until it has been checked."""

import hashlib
import json
import math
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from rascan.classify.change import FORMS, INPUT_NAMES, LENGTH_UNITS
from rascan.classify.kernel import KernelSum, Scaling
from rascan.classify.model import Model
from rascan.classify.probability import Sigmoid
from rascan.classify.repeatability import MIN_REPEATS, Repeatability
from rascan.core.errors import InputError, NotFoundError
from rascan.core.files import write_atomically
from rascan.core.frame import Floats
from rascan.core.plain import plain

FORMAT = "rascan model"
FORMAT_VERSION = 1
MAX_BYTES = 8_000_000
"""A model of the most rows that can be fitted takes a sixth of this."""

_LARGEST = 1e30
_INPUTS = len(INPUT_NAMES)
_KINDS: dict[type, str] = {
    str: "text",
    int: "a whole number",
    bool: "true or false",
    list: "a list",
    dict: "an object",
}
T = TypeVar("T")


class _Damage(Exception):
    """Says what is wrong; the caller adds which file."""


def write_model(model: Model, path: Path) -> None:
    """Write the model, unless it is one that could not be read back."""
    repeatability = model.repeatability
    fields = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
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
        "repeats": repeatability.repeats if repeatability else None,
        "repeat_covariance": repeatability.covariance if repeatability else None,
        "inferred_covariance": model.inferred_repeatability.covariance,
        "reach": model.reach,
        "slope": model.sigmoid.slope,
        "intercept": model.sigmoid.intercept,
        "center": model.mean.scaling.center,
        "factor": model.mean.scaling.factor,
        "length_scales": model.mean.length_scales,
        "weights": model.mean.weights,
        "points": model.mean.points,
    }
    fields = plain(fields)
    fields["checksum"] = _checksum(fields)
    lines = (f' "{key}": {json.dumps(value)}' for key, value in fields.items())
    content = ("{\n" + ",\n".join(lines) + "\n}\n").encode()
    _parse(content, f"Model {model.name!r}")
    write_atomically(path, content)


def read_model(path: Path) -> Model:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise NotFoundError(f"There is no model file {path}.") from None
    except OSError as error:
        raise InputError(f"The model file {path} cannot be read: {error.strerror}.") from error
    return _parse(content, str(path))


def _parse(content: bytes, source: str) -> Model:
    if len(content) > MAX_BYTES:
        raise InputError(f"{source} is too large for a model: over {MAX_BYTES // 10**6} MB.")
    try:
        fields = json.loads(content, parse_float=_finite, parse_constant=_finite)
        if not isinstance(fields, dict) or fields.get("format") != FORMAT:
            raise InputError(f"{source} is not a rascan model.")
        if (version := _count(fields, "format_version", least=1)) > FORMAT_VERSION:
            raise InputError(
                f"{source} is from a newer rascan (model format {version}; this one reads "
                f"{FORMAT_VERSION}). Upgrade rascan to use it."
            )
        model = _model(fields)
        if _field(fields, "checksum", str) != _checksum(fields):
            raise _Damage("its checksum does not match, so it has changed since it was saved")
        return model
    except InputError:
        raise
    except _Damage as damage:
        raise InputError(f"{source} is a damaged model: {damage}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{source} is not a rascan model, or is cut short: it is not valid JSON."
        ) from error


def _checksum(fields: dict[str, Any]) -> str:
    """Of the values and not the bytes, since an editor or git may lay the file out anew.

    Some JSON tools write 1.0 as 1 and -0.0 as 0, so every number counts as a float plus zero.
    """

    def number(text: str) -> float:
        return float(text) + 0.0

    covered = {key: value for key, value in fields.items() if key != "checksum"}
    values = json.loads(json.dumps(covered), parse_int=number, parse_float=number)
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise _Damage(f"it holds {text[:20]}, which is not a finite number")
    return number


def _model(fields: dict[str, Any]) -> Model:
    if _field(fields, "inputs", list) != list(INPUT_NAMES):
        raise _Damage(f"its inputs are not {', '.join(INPUT_NAMES)}")
    form = _choice(fields, "form", FORMS)
    patients = _field(fields, "patients", list)
    if not all(isinstance(patient, str) for patient in patients):
        raise _Damage("'patients' is not a list of names")
    joints, improved = _count(fields, "joints", least=2), _count(fields, "improved", least=1)
    if improved >= joints:
        raise _Damage("'improved' is not less than 'joints'")
    left_out = _field(fields, "left_out", dict)
    relevance = _numbers(fields, "relevance", _INPUTS, least=0)
    evaluated = fields.get("evaluation") is not None
    return Model(
        name=_field(fields, "name", str),
        feature_version=_count(fields, "feature_version"),
        form=form,
        length_unit=_choice(
            fields, "length_unit", LENGTH_UNITS if form == "plain" else (*LENGTH_UNITS, None)
        ),
        simulated=_field(fields, "simulated", bool),
        patients=tuple(patients),
        improved=improved,
        left_out={reason: _count(left_out, reason) for reason in left_out},
        relevance=dict(zip(INPUT_NAMES, relevance.tolist(), strict=True)),
        mean=KernelSum(
            Scaling(
                _numbers(fields, "center", _INPUTS), _numbers(fields, "factor", _INPUTS, least=0)
            ),
            _numbers(fields, "points", joints, _INPUTS),
            _numbers(fields, "length_scales", _INPUTS, least=1e-6),
            _numbers(fields, "weights", joints),
        ),
        sigmoid=Sigmoid(
            float(_numbers(fields, "slope", least=0)), float(_numbers(fields, "intercept"))
        ),
        reach=float(_numbers(fields, "reach", least=0)),
        repeatability=_repeatability(fields),
        inferred_repeatability=Repeatability(
            _covariance(fields, "inferred_covariance"), joints - improved
        ),
        evaluation=_field(fields, "evaluation", dict) if evaluated else None,
    )


def _repeatability(fields: dict[str, Any]) -> Repeatability | None:
    if fields.get("repeats") is None and fields.get("repeat_covariance") is None:
        return None
    repeats = _count(fields, "repeats", least=MIN_REPEATS)
    return Repeatability(_covariance(fields, "repeat_covariance"), repeats)


def _covariance(fields: dict[str, Any], key: str) -> Floats:
    covariance = _numbers(fields, key, _INPUTS, _INPUTS)
    if (
        covariance.diagonal().min() <= 0
        or not np.allclose(covariance, covariance.T)
        or np.linalg.eigvalsh(covariance)[0] < -1e-9 * covariance.trace()
    ):
        raise _Damage(f"{key!r} is not a covariance")
    return covariance


def _field(fields: dict[str, Any], key: str, kind: type[T]) -> T:
    value = fields.get(key)
    if value is None:
        raise _Damage(f"{key!r} is missing")
    # Not isinstance, to which true is a whole number.
    if type(value) is not kind:
        raise _Damage(f"{key!r} is not {_KINDS[kind]}")
    return value


def _choice(fields: dict[str, Any], key: str, choices: tuple[T, ...]) -> T:
    if fields.get(key) not in choices:
        raise _Damage(f"{key!r} is not one of {json.dumps(choices)}")
    return choices[choices.index(fields.get(key))]


def _count(fields: dict[str, Any], key: str, least: int = 0) -> int:
    if (count := _field(fields, key, int)) < least:
        raise _Damage(f"{key!r} is less than {least}")
    return count


def _numbers(fields: dict[str, Any], key: str, *shape: int, least: float = -_LARGEST) -> Floats:
    if key not in fields:
        raise _Damage(f"{key!r} is missing")
    cells = np.array(fields[key], dtype=object)
    if cells.shape != shape or not all(type(cell) in (int, float) for cell in cells.flat):
        size = " by ".join(map(str, shape))
        raise _Damage(f"{key!r} is not {f'{size} finite numbers' if shape else 'a finite number'}")
    if not all(least <= cell <= _LARGEST for cell in cells.flat):
        raise _Damage(f"{key!r} is out of range")
    return cells.astype(np.float64)
