"""Graded changes: what a model is trained and evaluated on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rascan.classify.change import DEFAULT_FORM, INPUT_NAMES, Change, Form, LengthUnit
from rascan.core.errors import InputError
from rascan.core.frame import Floats


@dataclass(frozen=True)
class Study:
    """One entry in `changes`, `improved` and `patients` for each pair of visits of a joint."""

    changes: Sequence[Change]
    improved: Sequence[bool]
    """Whether the rheumatologist's grade fell."""
    patients: Sequence[str]
    repeats: Sequence[Sequence[Mapping[str, float]]] = ()
    """Each group holds the scans of one joint at one visit."""
    simulated: bool = False
    left_out: Mapping[str, int] = field(default_factory=dict)
    """How many pairs could not be used, by reason."""
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not len(self.changes) == len(self.improved) == len(self.patients):
            raise InputError(
                f"A study needs one label and one patient for each change, but has "
                f"{len(self.changes)} changes, {len(self.improved)} labels and "
                f"{len(self.patients)} patients."
            )

    def __len__(self) -> int:
        return len(self.changes)

    @property
    def length_unit(self) -> LengthUnit | None:
        """The unit that all changes share; None if they differ."""
        units = {change.length_unit for change in self.changes}
        return units.pop() if len(units) == 1 else None

    def inputs(self, form: Form = DEFAULT_FORM) -> Floats:
        """(changes, inputs), with columns in the order of INPUT_NAMES."""
        if form == "plain" and self.changes and self.length_unit is None:
            raise InputError(
                "Some of these scans are measured in mm and some in pixels, so their plain "
                "differences cannot be pooled. Give every scan a scale, or use the log form."
            )
        rows = [change.inputs(form) for change in self.changes]
        return np.array(rows, dtype=np.float64).reshape(-1, len(INPUT_NAMES))

    def subset(self, rows: Iterable[int]) -> "Study":
        """These changes only. The repeats stay: they describe the station, and carry no label."""
        chosen = list(rows)
        return replace(
            self,
            changes=tuple(self.changes[row] for row in chosen),
            improved=tuple(self.improved[row] for row in chosen),
            patients=tuple(self.patients[row] for row in chosen),
        )
