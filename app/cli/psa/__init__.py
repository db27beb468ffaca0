"""`rascan psa`: align a physician's rating with objective findings."""

import click

from rascan.cli.psa.evaluate import evaluate
from rascan.cli.psa.example import example
from rascan.cli.psa.fit import fit
from rascan.cli.psa.score import score


@click.group(commands=[example, evaluate, fit, score])
def main() -> None:
    """Align a physician's rating with objective findings.

    A TABLE is a CSV or Excel file with one row for each patient or visit. Start with `example`
    to get one, `evaluate` to see whether the method suits it, `fit` to make a score, and `score`
    to apply that to new patients.
    """
