"""Results as the plain values that JSON can hold, and counts as plain words."""

import dataclasses
import math
from collections.abc import Mapping
from datetime import date
from typing import Any

_AS_THEY_ARE = frozenset((type(None), str, int, bool))


def plain(value: Any) -> Any:
    """Dataclasses become objects, arrays lists, NaN null, and anything else its text.

    A class whose public form differs from its fields defines `to_json`.
    """
    if type(value) in _AS_THEY_ARE:
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, (str, int)):
        return value
    if isinstance(value, date):
        return value.isoformat()
    if hasattr(value, "to_json"):
        return plain(value.to_json())
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {
            str(key): item if type(item) in _AS_THEY_ARE else plain(item)
            for key, item in value.items()
        }
    if dataclasses.is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return str(value)


def number_of(count: int, noun: str) -> str:
    """A count with its noun, such as `1 joint` or `1,200 joints`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
