"""Finger joints, their names, and the circumferences that they can have."""

import re
from dataclasses import dataclass

from rascan.core.errors import InputError

CIRCUMFERENCE_RANGE_MM = (25.0, 150.0)
"""From a child's fingertip joint to a badly swollen thumb; a slip of the unit falls outside."""

_DIGITS_OF_KIND = {"MCP": (1, 2, 3, 4, 5), "PIP": (1, 2, 3, 4, 5), "DIP": (2, 3, 4, 5)}
_NAME = re.compile(r"(L|R|LEFT|RIGHT)(MCP|PIP|DIP|IP)([0-9])")
_SEPARATORS = re.compile(r"[\s_.\-–]+")


@dataclass(frozen=True, order=True)
class Joint:
    """A joint such as R-PIP2: side, kind, and digit from 1 (thumb) to 5.

    The thumb's one interphalangeal joint is PIP1, as the 28-joint count has it.
    """

    side: str
    kind: str
    digit: int

    def __str__(self) -> str:
        return f"{self.side}-{self.kind}{self.digit}"

    def to_json(self) -> str:
        return str(self)

    @classmethod
    def parse(cls, text: str) -> "Joint":
        """Read a name in any letter case and spacing: `R-PIP2`, `r pip 2`, `left_mcp3`."""
        if match := _NAME.fullmatch(_SEPARATORS.sub("", text).upper()):
            side, kind, digit = match[1][0], match[2], int(match[3])
            if (kind, digit) == ("IP", 1):
                kind = "PIP"
            if digit in _DIGITS_OF_KIND.get(kind, ()):
                return cls(side, kind, digit)
        raise InputError(
            f"{text!r} is not a joint. Give the side (L or R), the kind (MCP, PIP or DIP) and "
            "the finger (1 to 5), like R-PIP2."
        )


ALL_JOINTS = tuple(
    Joint(side, kind, digit)
    for side in "LR"
    for kind, digits in _DIGITS_OF_KIND.items()
    for digit in digits
)


def checked_circumference_mm(circumference_mm: float) -> float:
    """The same number, or a refusal if no finger joint is that size."""
    low_mm, high_mm = CIRCUMFERENCE_RANGE_MM
    if not low_mm <= circumference_mm <= high_mm:
        raise InputError(
            f"A circumference of {circumference_mm:g} mm is not that of a finger joint "
            f"({low_mm:g} to {high_mm:g} mm). Check the unit and the decimal point."
        )
    return circumference_mm
