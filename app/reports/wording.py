"""How a change and a verdict are put, on the terminal and on paper. Takes the API's JSON."""

from collections.abc import Mapping
from typing import Any

Json = Mapping[str, Any]


def change_text(row: Json) -> str:
    return f"{row['change']:+.1f}%" if row["in_percent"] else f"{row['change']:+.3f}"


def limit_text(row: Json) -> str:
    if (limit := row["smallest_detectable"]) is None:
        return "not yet measured"
    size = f"{limit:.1f}%" if row["in_percent"] else f"{limit:.3f}"
    return f"{size}, exceeded" if row["detectable"] else size


def verdict_text(comparison: Json) -> str:
    if comparison["verdict"] is None:
        return "withheld"
    return f"{comparison['verdict']} (probability of improvement {probability_text(comparison)})"


def probability_text(comparison: Json) -> str:
    """Never 0% or 100%, which no study is large enough to show."""
    probability = comparison["probability"]
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"
