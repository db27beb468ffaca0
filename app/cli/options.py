"""Options and parameter types that commands share."""

import inspect
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Function = TypeVar("Function", bound=Callable[..., Any])

PATH = click.Path(path_type=Path, readable=False)
"""Unchecked here: a missing file is a refusal (status 1) by its reader, not wrong usage."""


class _PositiveNumber(click.types.FloatParamType):
    name = "number"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number: float = super().convert(value, param, ctx)
        if not 0 < number < math.inf:
            self.fail(f"{value} is not a positive number.", param, ctx)
        return number


POSITIVE = _PositiveNumber()


def common_options(function: Function) -> Function:
    """Add `--json` and `--home`, passed on as `as_json` and `home`. Apply it first (lowest).

    Every command accepts both, so that a script can give them to all; one that takes no such
    parameter leaves the option out of its help.
    """
    wanted = inspect.signature(function).parameters
    click.option(
        "--json",
        "as_json",
        is_flag=True,
        expose_value="as_json" in wanted,
        hidden="as_json" not in wanted,
        help="Print the result as JSON.",
    )(function)
    click.option(
        "--home",
        type=PATH,
        envvar="RASCAN_HOME",
        default=_default_home if "home" in wanted else None,
        expose_value="home" in wanted,
        hidden="home" not in wanted,
        help="The station's folder.  [default: $RASCAN_HOME, else the user's data folder]",
    )(function)
    return function


def _default_home() -> Path:
    import platformdirs

    return platformdirs.user_data_path("rascan", appauthor=False)
