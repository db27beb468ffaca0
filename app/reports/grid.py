"""A table of finished text, which the terminal and the `grid.html` macro show alike."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Grid:
    header: list[str]
    rows: list[list[str]]
    words: tuple[int, ...] = (0,)
    """The columns that hold words, perhaps a user's. The others hold figures."""

    @classmethod
    def of(
        cls, header: list[str], rows: Iterable[Iterable[object]], words: tuple[int, ...] = (0,)
    ) -> Self:
        """A grid of plain values. None is an empty cell, and a float gets four decimals."""
        return cls(header, [list(map(_text, row)) for row in rows], words)


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:+z.4f}"
    return "" if value is None else str(value)
