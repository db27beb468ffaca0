"""A joint's change as a sign and a number, which read without colour too."""

import math
from dataclasses import dataclass
from string import ascii_lowercase

from rascan.acquisition.followup.comparison import Comparison, verdict_word
from rascan.acquisition.followup.pairs import BLINDED, is_like_for_like

SIGNS = {
    "improved": "▼",
    "worsened": "▲",
    "not improved": "=",
    "inconclusive": "?",
    "withheld": "×",
    "hidden": "…",
    "baseline": "○",
    "not scanned": "–",
}
"""By kind of mark, in the order of the legend."""
KIND_OF_RESPONSE = {
    "better": "improved",
    "worse": "worsened",
    "not clearly changed": "not improved",
}
_BRIGHTER, _DARKER = "#fbd25a", "#b79ad1"
_STRONG_STEPS = 1.5
"""A change of this many grades, or steps of the model's scale, gets the full colour."""


@dataclass(frozen=True)
class Mark:
    kind: str
    change: float | None = None
    """The model's estimate."""
    brightness: float | None = None
    """The peak's change in percent, where it is the joint's and not the instrument's."""
    is_strong: bool = False

    @property
    def sign(self) -> str:
        return SIGNS[self.kind]

    @property
    def figure(self) -> str:
        """The estimate or, failing that, what was measured."""
        if self.change is not None:
            return signed(self.change)
        return "" if self.brightness is None else f"{signed(self.brightness, 0)}%"

    @property
    def shade(self) -> str | None:
        """The colour of a measured change without a verdict: the images' own, and no verdict's."""
        if self.kind != "withheld" or self.brightness is None:
            return None
        doublings = math.log2(max(1 + self.brightness / 100, 0.5))
        tone = _BRIGHTER if doublings > 0 else _DARKER
        return f"color-mix(in srgb, {tone} {min(abs(doublings), 1):.0%}, #fff)"


def mark_of(comparison: Comparison) -> Mark:
    if BLINDED in comparison.withheld:
        return Mark("hidden")
    verdict, model = comparison.verdict, comparison.model
    peaks = (row.change for row in comparison.rows if row.name == "peak")
    pair = (comparison.baseline, comparison.followup)
    brightness = next(peaks, None) if is_like_for_like(pair, model or comparison.withheld) else None
    if verdict is None or model is None or verdict.change_grades is None:
        return Mark(verdict_word(verdict), brightness=brightness)
    if verdict.odd_input:
        return Mark(verdict.outcome, brightness=brightness)
    is_strong = abs(verdict.change_grades) >= _STRONG_STEPS * model.step
    return Mark(verdict_word(verdict), verdict.change_grades, brightness, is_strong)


def signed(value: float, digits: int = 1) -> str:
    """The number with a true minus sign, and with no sign where it rounds to zero."""
    size = f"{abs(value):.{digits}f}"
    return size if float(size) == 0 else f"{'−' if value < 0 else '+'}{size}"


class Footnotes(dict[str, int]):
    """Each remark with its place. They are lettered, as a number would pass for an exponent."""

    def letters(self, *remarks: str | None) -> str:
        found = {self.setdefault(remark, len(self)) for remark in remarks if remark}
        return ",".join(map(_letters, sorted(found)))


def _letters(place: int) -> str:
    """A number in letters, as a browser counts a list: a to z, then aa."""
    rounds, letter = divmod(place, len(ascii_lowercase))
    return (_letters(rounds - 1) if rounds else "") + ascii_lowercase[letter]
