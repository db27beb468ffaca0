"""A score as a clinic uses it: a start, plus points for each finding. And its file."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, FiniteFloat, TypeAdapter, ValidationError

from rascan.companions.psa.rating import Direction, Scale
from rascan.core.errors import InputError
from rascan.core.files import write_atomically
from rascan.core.plain import plain

FORMAT, VERSION = "rascan psa model", 1


@dataclass(frozen=True)
class NumberTerm:
    """Worth `points_per_unit * (value - reference)`."""

    finding: str
    points_per_unit: FiniteFloat
    reference: FiniteFloat
    points_if_empty: FiniteFloat
    lowest_seen: FiniteFloat
    highest_seen: FiniteFloat
    kind: Literal["number"] = "number"


@dataclass(frozen=True)
class CategoryTerm:
    """Points for every category seen in training. Yes/no is a category too."""

    finding: str
    points: dict[str, FiniteFloat]
    points_if_empty: FiniteFloat
    ticked: bool = False
    """Training had only ticks and empty cells, so an empty cell means no."""
    kind: Literal["category"] = "category"


Term = NumberTerm | CategoryTerm


@dataclass(frozen=True)
class Score:
    """An estimate of one rating, on that rating's scale and in its direction."""

    rating: str
    scale: Scale
    higher_is: Direction | None
    start: FiniteFloat
    terms: tuple[Annotated[Term, Field(discriminator="kind")], ...]
    identifier: str | None
    """The column that named the patients in training; it labels scored rows."""
    trained_on: str
    patients: int
    synthetic: bool


_SCORES: TypeAdapter[tuple[Score, ...]] = TypeAdapter(
    Annotated[tuple[Score, ...], Field(min_length=1)]
)


def save_model(path: Path, scores: tuple[Score, ...]) -> None:
    content = {"format": FORMAT, "version": VERSION, "scores": plain(scores)}
    write_atomically(path, json.dumps(content, indent=2).encode() + b"\n")


def load_model(path: Path) -> tuple[Score, ...]:
    """The scores in a model file, one for each rating that it was fitted to."""
    try:
        content = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise InputError(
            f"There is no model file {path}. Make one with `rascan psa fit`, "
            "or name another with --model."
        ) from None
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{path} is not a model file from `rascan psa fit`.")
    if (version := content.get("version")) != VERSION:
        raise InputError(
            f"{path} has format version {version}, and this rascan reads version {VERSION}. "
            "A file from a newer rascan needs that version."
        )
    try:
        return _SCORES.validate_python(content.get("scores"))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, ("scores", *first["loc"])))
        raise InputError(f"{path} is damaged at {place}: {first['msg']}.") from None
