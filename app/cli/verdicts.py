"""A comparison as terminal text, from the JSON that the API gives too."""

from typing import Any

import click

from rascan.cli.output import print_table
from rascan.reports.wording import change_text, limit_text, verdict_text


def print_comparison(comparison: dict[str, Any]) -> None:
    if (days := comparison["interval_days"]) is not None:
        click.echo(f"{comparison['joint']} against {comparison['baseline']}, {days} days before:")
    if comparison["inputs"]:
        print_table(
            ("feature", "baseline", "follow-up", "change", "repeats differ by up to"),
            (
                (row["name"], row["baseline"], row["followup"], change_text(row), limit_text(row))
                for row in comparison["inputs"]
            ),
        )
    click.echo(f"\nVerdict: {verdict_text(comparison)}")
    for towards, side in (("improved", "For"), ("not improved", "Against")):
        drivers = [each for each in comparison["drivers"] if each["towards"] == towards]
        if words := ", ".join(f"{each['name']} {each['direction']}" for each in drivers):
            click.echo(f"{side} improvement: {words}.")
    for line in (comparison["reason"], *comparison["withheld"], *comparison["cautions"]):
        if line:
            click.echo(line)
